from other_logs import AX200, IWL5300, QCA9300, data_frame, picoscenes_frame, random_csi


def sample():
    cards = [(IWL5300, 30, 3, (1, 1, 2)), (QCA9300, 56, 3, (1, 2, 1)), (AX200, 56, 2, (2, 5, 5))]
    cards += [(AX200, 56, 2, (1, 3, 4))] * 37
    return b"".join(
        picoscenes_frame(
            random_csi(n, tones, antennas, largest=127), 1000 * n + 7, data_frame(n), device, versions=form
        )
        for n, (device, tones, antennas, form) in enumerate(cards)
    )
