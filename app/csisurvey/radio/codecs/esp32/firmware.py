"""What the lines show of the firmware: whose counter they print, and what must change for a survey."""

import numpy as np

from csisurvey.radio.codecs.codec import Advice, Counts
from csisurvey.radio.codecs.esp32.columns import ESP_CSI, ESP_CSI_C5
from csisurvey.radio.packets import Packets

STOCK_SENDER = 0x1A_00_00_00_00_00
# The frame's length shows csi_send's payload: a counter of 4 bytes, or in older releases of 1, which nothing prints.
COUNTER_FRAME_BYTES, OLD_FRAME_BYTES = 47, 44
FEWEST_JUDGED = 50  # packets; a gain that is free moves within so many, even while the sender stands
WIDE_RANGE_DB = 10  # of RSSI, over which a free gain keeps the CSI's own size nearly the same
FOLLOWS_RSSI = 0.7  # dB of the CSI's size for each dB of RSSI: 1 with a frozen gain, and 0 with a free one
INTERLEAVED_SHARE = 0.1  # of packets at which the count falls; one sender's falls only when it restarts

FREE_THE_GAIN = Advice(
    "The receiver's gain seems frozen, as csi_recv can leave it after its first 100 packets. CSI then clips near the "
    "sender and fades to nothing far from it. Set CONFIG_FORCE_GAIN to 0 in csi_recv/main/app_main.c.",
    "idf.py flash  # in esp-csi/examples/get-started/csi_recv",
)
OWN_ADDRESS = (
    "Give each sender its own CONFIG_CSI_SEND_MAC in csi_send/main/app_main.c. In csi_recv/main/app_main.c, "
    "delete the test `if (memcmp(info->mac, CONFIG_CSI_SEND_MAC, 6))`, which drops all other addresses."
)


def printed_counts(packets: Packets) -> Counts | None:
    """csi_recv prints the sender's count as `id`. csi_recv_router, and csi_recv of 2023, print their own there."""
    header = packets.header
    may_be_senders = np.isin(header["variant"], (ESP_CSI, ESP_CSI_C5)) & (header["sig_len"] != OLD_FRAME_BYTES)
    if not may_be_senders.any():
        return None
    from_csi_send = (header["sig_len"] == COUNTER_FRAME_BYTES) | (packets.meta["sender"] == STOCK_SENDER)
    return Counts(np.where(may_be_senders, header["id"] % 2**32, -1), from_csi_send)


def firmware_advice(packets: Packets) -> list[Advice]:
    """Judge one sender's latest packets."""
    found = [FREE_THE_GAIN] if len(packets) >= FEWEST_JUDGED and _gain_is_frozen(packets) else []
    if packets.meta["sender"][-1] == STOCK_SENDER:
        falls = np.count_nonzero(np.diff(packets.header["id"]) < 0)
        if falls > max(INTERLEAVED_SHARE * len(packets), 1):
            problem = "Several boards send with the stock address, and their packets are mixed."
        else:
            problem = "The sender has the stock address, so any other csi_send in range would be taken for it."
        found.append(Advice(f"{problem} {OWN_ADDRESS}"))
    return found


def _gain_is_frozen(packets: Packets) -> bool:
    gains = np.stack([packets.header["agc_gain"], packets.header["fft_gain"]])
    if gains.any():
        return not np.ptp(gains, axis=1).any()
    # The S3 and C3 do not print their gain.
    rss_dbm = packets.meta["rss_dbm"]
    if not np.ptp(np.percentile(rss_dbm, (10, 90))) >= WIDE_RANGE_DB:
        return False
    power = np.square(packets.raw, dtype=np.float32).sum(axis=(1, 2, 3, 4)) / packets.meta["subcarriers"]
    return bool(np.polyfit(rss_dbm, 10 * np.log10(power + 1), 1)[0] > FOLLOWS_RSSI)
