"""What the codecs share: their result, and how it is gathered."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from csisurvey.radio.packets import MOST_RAW_BYTES, Packets

WALL_CLOCK_S = 1e9  # times above this (the year 2001) are Unix times; no receiver's own clock gets there
SPARE = 1.2  # untouched pages cost no memory, while too small an array costs a copy of the log
Allocate = Callable[[int, int], Packets]  # zeroed packets, given their count and streams


@dataclass(frozen=True)
class Decoded:
    """A whole log."""

    packets: Packets
    skipped_bytes: int  # of damage; records and lines that are whole but hold no CSI do not count
    record: np.ndarray  # [packet] its number among the log's records of any kind
    records: int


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

    def packets(self) -> Packets:
        self._trim()
        return Packets.join(self._parts or [self._allocate(0, 1)])

    def _trim(self) -> None:
        if self._parts:
            self._parts[-1] = self._parts[-1][: self._used]


def gathered(batches: Iterable[tuple[float, Packets]], none: Packets) -> Packets:
    """Join a log's batches of any shapes as they come, each with the share of the log at which it ends."""
    parts: list[Packets] = []
    so_far = used = 0  # packets in all parts, and in the last
    for share, batch in batches:
        so_far += len(batch)
        if not parts or used + len(batch) > len(parts[-1]) or not _holds(parts[-1].raw, batch.raw):
            parts[-1:] = [part[:used] for part in parts[-1:]]
            room = len(batch) + min(int(SPARE * so_far * (1 - share) / share), MOST_RAW_BYTES // batch.bytes_each)
            arrays = (np.zeros((room, *each.shape[1:]), each.dtype) for each in (batch.raw, batch.meta, batch.header))
            parts.append(Packets(batch.hardware, *arrays))
            used = 0
        place = parts[-1][used : used + len(batch)]
        place.raw[tuple(map(slice, batch.raw.shape))] = batch.raw
        place.meta[:], place.header[:] = batch.meta, batch.header
        used += len(batch)
    return Packets.join([*parts[:-1], parts[-1][:used]]) if parts else none


def _holds(larger: np.ndarray, raw: np.ndarray) -> bool:
    return larger.dtype == raw.dtype and all(map(operator.ge, larger.shape[1:], raw.shape[1:]))
