"""What the hub knows of one live receiver."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from csisurvey.capture.history import History
from csisurvey.capture.source import Receiver, Source
from csisurvey.radio.packets import Packets

OFFLINE_AFTER_S = 3.0
STATUS_WINDOW_S = 2.0


class SenderStatus(NamedTuple):
    sender: int
    rate_hz: float
    rss_dbm: float


class Station:
    """A receiver's recent packets, its counts, and for how long it has been listening."""

    def __init__(self, receiver: Receiver, source: Source, now: float) -> None:
        self.receiver, self.source = receiver, source
        self.history = History()
        self.packets = 0
        self.since = now  # the start of its present unbroken spell online
        self.vouched = -math.inf  # all that it heard up to this time has arrived
        self.newest = -math.inf  # when it heard its latest packet
        self.lost_at = -math.inf
        self.identifies = False  # whether its packets name their senders
        self.reason = ""  # why it is offline, where its source said
        self._sign = now
        self._reported_lost = self._skipped_counts = 0
        self._last_count: int | None = None

    def online(self, now: float) -> bool:
        return not self.reason and now - self._sign < OFFLINE_AFTER_S

    @property
    def lost(self) -> int:
        """Packets heard but not delivered. The source's count and the driver's counter see the same losses."""
        return max(self._reported_lost, self._skipped_counts)

    def touch(self, now: float) -> None:
        if not self.online(now):
            self.since = now
        self._sign, self.reason = now, ""

    def add(self, batch: Packets) -> None:
        self.history.append(batch)
        self.packets += len(batch)
        self.newest = float(batch.meta["time_s"][-1])
        self.identifies = self.identifies or bool(batch.meta["sender"].any())
        if batch.hardware == "intel5300":
            self._count_gaps(batch.header["count"])

    def add_lost(self, packets: int, now: float) -> None:
        self._reported_lost += packets
        self.lost_at = now

    def _count_gaps(self, counts: np.ndarray) -> None:
        previous, self._last_count = self._last_count, int(counts[-1])
        if previous is None or (self._last_count - previous) % 2**16 == len(counts):
            return
        steps = np.diff(counts.astype(int), prepend=previous) % 2**16
        # A step back, or to the first count, is a reloaded driver.
        self._skipped_counts += int(np.sum(steps - 1, where=(steps > 1) & (steps < 2**15) & (counts != 1)))

    def window(self) -> tuple[Packets | None, float]:
        """Return the packets of the last moments that are known about, and how many seconds those cover."""
        packets = self.history.packets
        if packets is None or self.newest == -math.inf:
            return None, STATUS_WINDOW_S
        times, end = packets.meta["time_s"], max(self.vouched, self.newest)
        start = max(end - STATUS_WINDOW_S, times[0])
        return packets[bisect_left(times, start) :], max(end - start, 0.1)

    def senders(self) -> list[SenderStatus]:
        packets, seconds = self.window()
        if packets is None:
            return []
        every, level = packets.meta["sender"], packets.meta["rss_dbm"]
        if len(every) and (every == every[0]).all():  # usual, and far quicker than sorting
            senders, counts, levels = every[:1], np.array([len(every)]), level.mean(keepdims=True)
        else:
            senders, which, counts = np.unique(every, return_inverse=True, return_counts=True)
            levels = np.bincount(which, level) / counts
        found = map(SenderStatus, senders.tolist(), (counts / seconds).tolist(), levels.tolist())
        return [status for status in found if status.sender or not self.identifies]
