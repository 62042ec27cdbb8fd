from other_logs import HE, HT, LEGACY, VHT, feitcsi_record, random_csi


def sample():
    forms = [(52, 20, LEGACY, 1), (114, 40, HT, 2), (498, 160, VHT, 1), (484, 40, HE, 1)] + [(242, 80, VHT, 1)] * 36
    return b"".join(
        feitcsi_record(random_csi(n, tones, streams=streams), 1000 * n + 7, width_mhz, form)
        for n, (tones, width_mhz, form, streams) in enumerate(forms)
    )
