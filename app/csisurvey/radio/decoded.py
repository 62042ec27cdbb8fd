"""What the codecs share: their result, and the hardware's microsecond clock."""

from dataclasses import dataclass

import numpy as np

from csisurvey.radio.packets import Packets

WALL_CLOCK_S = 1e9  # times above this (the year 2001) are Unix times; no receiver's own clock gets there


@dataclass(frozen=True)
class Decoded:
    """A whole log."""

    packets: Packets
    skipped_bytes: int  # of damage; records and lines that are whole but hold no CSI do not count
    record: np.ndarray  # [packet] its number among the log's records of any kind
    records: int


class Clock:
    """Turn a 32-bit microsecond counter into seconds that go on rising through its wraps."""

    def __init__(self) -> None:
        self._last_us = 0

    def seconds(self, timestamp_us: np.ndarray) -> np.ndarray:
        if not len(timestamp_us):
            return np.empty(0)
        steps = timestamp_us.copy()
        steps[1:] -= timestamp_us[:-1]
        steps[:1] -= self._last_us & 0xFFFFFFFF
        total = steps.cumsum(dtype=np.int64) + self._last_us
        self._last_us = int(total[-1])
        return total / 1e6


def forget_stopped_clock(packets: Packets) -> None:
    """Mark a whole log's times unknown if its clock never moved, as with early firmware."""
    time_s = packets.meta["time_s"]
    if len(time_s) > 1 and time_s[0] == time_s[-1]:
        time_s[:] = np.nan
