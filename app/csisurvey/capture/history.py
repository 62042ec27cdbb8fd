"""The latest packets of one receiver, sender by sender, in bounded memory."""

import math
from collections import OrderedDict, defaultdict
from collections.abc import Collection

import numpy as np

from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import PASSER_BY_PACKETS

# These trade memory against how much of a crowded channel is remembered. The arrays have twice the room that is kept.
KEPT = 4096  # packets, divided equally among a receiver's senders
FEWEST_KEPT = 256  # packets of one sender, however many there are
KEPT_BYTES = 16 << 20  # likewise divided; wide packets reach this first
FEWEST_WIDE_KEPT = 20  # packets of one sender, however wide: two windows
MOST_SENDERS = 32  # beside those that are protected
MOST_TURNED_AWAY = 8192  # addresses

LONGEST_PAUSE_S = 15.0  # a sender that is quiet for longer has gone, however slowly it sends
PAUSE_GAPS = 5  # a sender that is quiet for this many of its usual gaps has paused; fewer may be lost packets
PACE_PACKETS = 10  # the usual gap is the median among this many


class SenderHistory:
    """One sender's latest packets. What `packets` returned never changes, so readers need no lock."""

    def __init__(self, first: Packets) -> None:
        self._store = first[:0]
        self._used = 0
        self.trimmed = False  # whether older packets have been dropped
        self.newest = -math.inf

    def __len__(self) -> int:
        return self._used

    @property
    def packets(self) -> Packets:
        return self._store[: self._used]

    @property
    def usual_gap_s(self) -> float:
        """The usual time between its packets, or 0 where too few of them are dated."""
        times = self._store.meta["time_s"][max(0, self._used - PACE_PACKETS) : self._used]
        gaps = np.sort(np.diff(times[np.isfinite(times)]))
        return float(gaps[(len(gaps) - 1) // 2]) if len(gaps) else 0.0

    @property
    def longest_gap_s(self) -> float:
        """How long it may be quiet and still be sending at its usual pace."""
        return min(PAUSE_GAPS * self.usual_gap_s, LONGEST_PAUSE_S)

    def append(self, batch: Packets, senders: int) -> None:
        """Add packets, and keep at least the share of one among so many senders."""
        shape, room = batch.raw.shape[1:], self._store.raw.shape[1:]
        values_each = math.prod(map(max, shape, room))
        bytes_each = values_each * max(batch.raw.itemsize, self._store.raw.itemsize)
        kept = min(max(KEPT // senders, FEWEST_KEPT), max(KEPT_BYTES // senders // bytes_each, FEWEST_WIDE_KEPT))
        if len(batch) > kept:
            batch = batch[-kept:]
            self._used = 0
            self._store = batch[:0]
            self.trimmed = True
        shape, room = batch.raw.shape[1:], self._store.raw.shape[1:]
        too_wide = shape != room and any(np.greater(shape, room))
        too_precise = not np.can_cast(batch.raw.dtype, self._store.raw.dtype)
        if too_wide or too_precise or self._used + len(batch) > len(self._store):
            self._reallocate(batch, kept)
        _write(self._store, self._used, batch)
        self._used += len(batch)
        self.newest = float(batch.meta["time_s"][-1])

    def _reallocate(self, coming: Packets, kept: int) -> None:
        """Move to fresh arrays, shaped to hold the coming batch too. They start small, as most senders pass by."""
        old = self.packets[-kept:]
        self.trimmed = self.trimmed or len(old) < self._used
        size = min(2 * (len(old) + len(coming)), 2 * kept)
        shape = np.maximum(old.raw.shape[1:], coming.raw.shape[1:])
        raw = np.zeros((size, *shape), np.result_type(old.raw, coming.raw))
        self._store = Packets(old.hardware, raw, np.zeros(size, old.meta.dtype), np.zeros(size, old.header.dtype))
        _write(self._store, 0, old)
        self._used = len(old)


class History:
    """Each sender has its own packets, so a fast one cannot push out a slow one.

    Once it is full, a new sender gets in only with its second packet, so one-off addresses push out nobody.
    """

    def __init__(self) -> None:
        self.senders: dict[int, SenderHistory] = {}  # 0 stands for packets that name no sender
        self._turned_away: OrderedDict[int, None] = OrderedDict()

    def append(self, batch: Packets, protected: Collection[int] = ()) -> None:
        """Add a batch that is not empty. The `protected` senders always have a place."""
        rows_of = defaultdict(list)
        for row, sender in enumerate(batch.meta["sender"].tolist()):  # on short batches, quicker than numpy
            rows_of[sender].append(row)
        for sender, rows in rows_of.items():
            if sender not in self.senders:
                if not self._make_room(sender, batch.meta["time_s"][rows], protected):
                    continue
                self.senders[sender] = SenderHistory(batch)
            own = batch if len(rows_of) == 1 else batch[np.array(rows)]
            self.senders[sender].append(own, len(self.senders))

    def _make_room(self, sender: int, times: np.ndarray, protected: Collection[int]) -> bool:
        """Say whether a new sender may have a place, and if need be, forget another."""
        if len(self.senders) < MOST_SENDERS:
            return True
        if sender not in protected and len(times) == 1 and sender not in self._turned_away:
            self._turned_away[sender] = None
            if len(self._turned_away) > MOST_TURNED_AWAY:
                self._turned_away.popitem(last=False)
            return False

        def worth(other: int) -> tuple[bool, int, float]:
            held = self.senders[other]
            return held.newest > times[-1] - LONGEST_PAUSE_S, min(len(held), PASSER_BY_PACKETS), held.newest

        unprotected = [other for other in self.senders if other not in protected]
        if len(unprotected) >= MOST_SENDERS:
            del self.senders[min(unprotected, key=worth)]
        return True


def _write(store: Packets, start: int, batch: Packets) -> None:
    rows = slice(start, start + len(batch))
    if batch.raw.shape[1:] == store.raw.shape[1:]:
        store.raw[rows] = batch.raw
    else:  # the store has room for larger packets
        store.raw[(rows, *map(slice, batch.raw.shape[1:]))] = batch.raw
    store.meta[rows] = batch.meta
    store.header[rows] = batch.header
