"""The columns that each ESP32 firmware prints. A variant is known by its number of columns.

The firmware is that of StevenMHernandez/ESP32-CSI-Tool and espressif/esp-csi on GitHub. esp-radar is in the latter's
`console_test`.
"""

from itertools import chain

import numpy as np

CSI_TOOL, ESP_CSI, ESP_CSI_C5, OLD_RADAR, RADAR = 26, 25, 15, 28, 30
RADARS = (OLD_RADAR, RADAR)  # these print a time and two labels before the address

_COMMON = (
    *("rssi", "rate", "sig_mode", "mcs", "bandwidth", "smoothing", "not_sounding", "aggregation", "stbc"),
    *("fec_coding", "sgi", "noise_floor", "ampdu_cnt", "channel", "secondary_channel", "timestamp_us", "ant"),
    *("sig_len", "rx_state"),
)
_SHORT = ("rssi", "rate", "noise_floor", "fft_gain", "agc_gain", "channel", "timestamp_us", "sig_len", "rx_state")
COLUMNS = {
    CSI_TOOL: (*_COMMON, "real_time_set", "real_timestamp", "len"),
    ESP_CSI: (*_COMMON, "len", "first_word"),
    ESP_CSI_C5: (*_SHORT, "len", "first_word"),
    OLD_RADAR: (*_COMMON, "len", "first_word"),
    RADAR: (*_COMMON, "agc_gain", "fft_gain", "len", "first_word"),
}
"""By variant, the numbers between the address and the array."""

_WIDE = {"timestamp_us": "<u4", "id": "<i8", "real_timestamp": "<f8"}
HEADER = np.dtype(
    [(name, _WIDE.get(name, "<i2")) for name in dict.fromkeys(("variant", "id", "pairs", *chain(*COLUMNS.values())))]
)
"""Every variant's columns; `pairs` counts the values printed, which `len` does not always do."""

NOT_TOLD = -1  # the secondary channel of a table that lacks that column


def line_of(variant: int, number: object, address: str, numbers: str, values: list[str]) -> str:
    """Spell a line as its firmware does, up to the end of the array."""
    if variant == CSI_TOOL:
        return f"CSI_DATA,PASSIVE,{address},{numbers},[{' '.join(values)} ]"
    labels = "0,0,unknown," if variant in RADARS else ""
    return f'CSI_DATA,{number},{labels}{address},{numbers},"[{",".join(values)}]"'
