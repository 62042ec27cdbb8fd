"""What the codecs share: their result, how it is gathered, and the hardware's microsecond clock."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from csisurvey.radio.packets import Packets

WALL_CLOCK_S = 1e9  # times above this (the year 2001) are Unix times; no receiver's own clock gets there
Room = Callable[[int, int], Packets]  # zeroed packets, given their count and streams


@dataclass(frozen=True)
class Decoded:
    """A whole log."""

    packets: Packets
    skipped_bytes: int  # of damage; records and lines that are whole but hold no CSI do not count
    record: np.ndarray  # [packet] its number among the log's records of any kind
    records: int


class Gatherer:
    """Hold a log's batches in arrays sized once, from how many packets the log has given so far."""

    def __init__(self, allocate: Room) -> None:
        self._allocate = allocate
        self._parts: list[Packets] = []
        self._used = 0  # of the last part

    def room(self, share: float, count: int, streams: int) -> Packets:
        """Return the place of the next batch, which ends at this `share` of the log."""
        if not self._parts or len(self._parts[-1]) < self._used + count or self._parts[-1].raw.shape[1] < streams:
            self._trim()
            so_far = sum(map(len, self._parts)) + count
            self._parts.append(self._allocate(count + int(1.2 * so_far * (1 - share) / share), streams))
            self._used = 0
        self._used += count
        return self._parts[-1][self._used - count : self._used]

    def packets(self) -> Packets:
        self._trim()
        return Packets.join(self._parts or [self._allocate(0, 1)])

    def _trim(self) -> None:
        self._parts[-1:] = [part[: self._used] for part in self._parts[-1:]]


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
