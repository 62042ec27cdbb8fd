from radio_samples import log_records


def sample():
    return b"".join(log_records(40))
