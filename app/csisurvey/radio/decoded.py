"""What the codecs share: their result, and how it is gathered."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from csisurvey.radio.packets import Packets

WALL_CLOCK_S = 1e9  # times above this (the year 2001) are Unix times; no receiver's own clock gets there
LATEST_WALL_CLOCK_S = 2**32  # the year 2106, beyond which logs cannot hold a time
SPARE = 1.2  # untouched pages cost no memory, while too small an array costs a copy of the log
Allocate = Callable[[int, int], Packets]  # zeroed packets, given their count and streams


@dataclass(frozen=True)
class Decoded:
    """A whole log, or a piece of one that is described as if it were the whole."""

    packets: Packets
    skipped_bytes: int  # of damage; records and lines that are whole but hold no CSI do not count
    record: np.ndarray  # [packet] its number among the log's records of any kind
    records: int


def is_wall_time(time_s: np.ndarray | float) -> np.ndarray:
    """Flag the times that are Unix times."""
    return np.logical_and(time_s > WALL_CLOCK_S, time_s < LATEST_WALL_CLOCK_S)


def keep_freed_pages(size: int) -> None:
    """Spare temporaries of up to this many bytes most of their page faults."""
    np.empty(size, np.uint8)  # after freeing this much at once, glibc keeps freed pages in its heap
    np.empty(size, np.uint8)  # so this comes from the heap, for which NumPy then asks for huge pages


class Gatherer:
    """Hold a log's batches in arrays sized once, from how many packets the log has given so far."""

    def __init__(self, allocate: Allocate) -> None:
        self._allocate = allocate
        self._parts: list[Packets] = []
        self._used = 0  # of the last part

    def reserve(self, share: float, count: int, streams: int) -> Packets:
        """Return the place of the next batch, which ends at this `share` of the log."""
        if not self._parts or len(self._parts[-1]) < self._used + count or self._parts[-1].raw.shape[1] < streams:
            self._trim()
            so_far = sum(map(len, self._parts)) + count
            expected = so_far * (1 - share) / share  # in the rest of the log
            self._parts.append(self._allocate(count + int(SPARE * expected), streams))
            self._used = 0
        self._used += count
        return self._parts[-1][self._used - count : self._used]

    def start_part(self) -> None:
        """Allocate afresh for the next batch, as when it is larger in another way than its streams."""
        self._trim()

    def packets(self) -> Packets:
        self._trim()
        return Packets.join(self._parts or [self._allocate(0, 1)])

    def _trim(self) -> None:
        if self._parts:
            self._parts[-1] = self._parts[-1][: self._used]
