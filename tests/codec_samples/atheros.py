from other_logs import atheros_record, data_frame, random_csi


def sample():
    forms = [(114, 3, 3), (56, 3, 2), (114, 2, 1)] + [(56, 3, 1)] * 37
    records = [atheros_record(random_csi(n, *form), 1000 * n + 7, data_frame(n), ">") for n, form in enumerate(forms)]
    return b"\xff" + b"".join(records)
