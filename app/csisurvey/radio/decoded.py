"""What the codecs share: their result, how it is gathered, and the hardware's microsecond clock."""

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


class Gatherer:
    """Collect a log's batches in arrays sized once, from how many packets the log has given so far."""

    def __init__(self) -> None:
        self._parts: list[Packets] = []
        self._used = 0  # of the last part

    def add(self, batch: Packets, share: float) -> None:
        """Take the batch that ends at this `share` of the log."""
        if self._parts and not len(batch):
            return
        room = self._parts[-1][self._used : self._used + len(batch)] if self._parts else None
        if room is None or len(room) < len(batch) or room.raw.shape[1] < batch.raw.shape[1]:
            self._trim()
            so_far = sum(map(len, self._parts)) + len(batch)
            count = len(batch) + (int(1.2 * so_far * (1 - share) / share) if so_far else 0)
            arrays = (
                np.zeros((count, *array.shape[1:]), array.dtype) for array in (batch.raw, batch.meta, batch.header)
            )
            self._parts.append(Packets(batch.hardware, *arrays))
            room, self._used = self._parts[-1][: len(batch)], 0
        room.raw[:, : batch.raw.shape[1]] = batch.raw
        # As bytes, because NumPy copies a structure one field at a time.
        room.meta.view(np.uint8)[:], room.header.view(np.uint8)[:] = (
            batch.meta.view(np.uint8),
            batch.header.view(np.uint8),
        )
        self._used += len(batch)

    def packets(self) -> Packets:
        self._trim()
        return Packets.join(self._parts)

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
