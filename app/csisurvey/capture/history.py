"""The latest packets of one receiver, sender by sender, in bounded memory."""

import math
from array import array
from collections import OrderedDict
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import PASSER_BY_PACKETS

# These trade memory against how much of a crowded channel is remembered. The arrays have twice the room that is kept.
KEPT = 4096  # packets, divided equally among a receiver's senders
FEWEST_KEPT = 128  # packets of one sender, however many there are
KEPT_BYTES = 16 << 20  # likewise divided; wide packets reach this first
FEWEST_WIDE_KEPT = 20  # packets of one sender, however wide: two windows
MOST_SENDERS = 128  # beside those that are protected
MOST_TURNED_AWAY = 8192  # addresses

LONGEST_PAUSE_S = 15.0  # a sender that is quiet for longer has gone, however slowly it sends
PAUSE_GAPS = 5  # a sender that is quiet for this many of its usual gaps has paused; fewer may be lost packets
PACE_PACKETS = 10  # the usual gap is the median among this many


class Held(NamedTuple):
    """Some packets, not yet copied out. A row of a store never changes once written, so reading them needs no lock."""

    store: Packets
    rows: np.ndarray

    @property
    def packets(self) -> Packets:
        return self.store.take(self.rows)


class SenderHistory:
    """Where one sender's latest packets are in its receiver's store."""

    def __init__(self, store: Packets) -> None:
        self.store = store
        self.rows = array("q")
        self.times = array("d")
        self.count = 0  # of its packets, kept or not

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def newest(self) -> float:
        return self.times[-1] if self.times else -math.inf

    @property
    def packets(self) -> Packets:
        return self.from_number(0).packets

    def from_number(self, first: int) -> Held:
        """Return its packets from the `first` of those kept."""
        return Held(self.store, np.frombuffer(self.rows[first:], np.int64))

    def after(self, start: float) -> Held:
        """Return its packets that were heard after a time."""
        return Held(self.store, np.frombuffer(self.rows[:], np.int64)[np.frombuffer(self.times[:]) > start])

    @property
    def usual_gap_s(self) -> float:
        """The usual time between its packets, or 0 where too few of them are dated."""
        times = filter(math.isfinite, self.times[-PACE_PACKETS:])
        gaps = sorted(later - earlier for earlier, later in pairwise(times))
        return gaps[(len(gaps) - 1) // 2] if gaps else 0.0

    @property
    def longest_gap_s(self) -> float:
        """How long it may be quiet and still be sending at its usual pace."""
        return min(PAUSE_GAPS * self.usual_gap_s, LONGEST_PAUSE_S)


class History:
    """Each sender has its own share, so a fast one cannot push out a slow one.

    All packets are appended to one store, which costs the same however many send. When that is full, each sender's
    latest move to a new one. Once there are too many senders, a new one gets in only with its second packet, so one-off
    addresses push out nobody.
    """

    def __init__(self) -> None:
        self.senders: dict[int, SenderHistory] = {}  # 0 stands for packets that name no sender
        self._turned_away: OrderedDict[int, None] = OrderedDict()
        self._store: Packets | None = None
        self._used = 0

    def append(self, batch: Packets, protected: Collection[int] = ()) -> None:
        """Add a batch that is not empty. The `protected` senders always have a place."""
        store = self._store = self._with_room_for(batch)
        store.write(self._used, batch)
        rows = range(self._used, self._used + len(batch))
        self._used += len(batch)
        senders, times = batch.meta["sender"].tolist(), batch.meta["time_s"].tolist()
        for row, sender, time_s in zip(rows, senders, times, strict=True):
            if (held := self.senders.get(sender)) is None:
                if not self._make_room(sender, time_s, protected):
                    continue
                held = self.senders[sender] = SenderHistory(store)
            held.rows.append(row)
            held.times.append(time_s)
            held.count += 1

    def _with_room_for(self, coming: Packets) -> Packets:
        """Return the store, or a new one if a batch is too long, too wide or too precise for it."""
        old = coming[:0] if self._store is None else self._store
        shape = tuple(map(max, old.raw.shape[1:], coming.raw.shape[1:]))
        dtype = np.promote_types(old.raw.dtype, coming.raw.dtype)
        if (shape, dtype) == (old.raw.shape[1:], old.raw.dtype) and self._used + len(coming) <= len(old):
            return old
        kept = old.take(self._trim(math.prod(shape) * dtype.itemsize))
        size = len(kept) + max(len(kept), len(coming))
        meta, header = np.zeros(size, old.meta.dtype), np.zeros(size, old.header.dtype)
        store = Packets(old.hardware, np.zeros((size, *shape), dtype), meta, header)
        store.write(0, kept)
        self._used = 0
        for held in self.senders.values():
            held.store, held.rows = store, array("q", np.arange(self._used, self._used + len(held)).tobytes())
            self._used += len(held)
        return store

    def _trim(self, bytes_each: int) -> np.ndarray:
        """Cut each sender down to its share. Return the rows of the store that are left, sender after sender."""
        senders = max(len(self.senders), 1)
        share = min(max(KEPT // senders, FEWEST_KEPT), max(KEPT_BYTES // senders // bytes_each, FEWEST_WIDE_KEPT))
        rows = array("q")
        for held in self.senders.values():
            held.rows, held.times = held.rows[-share:], held.times[-share:]
            rows += held.rows
        return np.frombuffer(rows, np.int64)

    def _make_room(self, sender: int, time_s: float, protected: Collection[int]) -> bool:
        """Say whether a new sender may have a place, and if need be, forget another."""
        if len(self.senders) < MOST_SENDERS:
            return True
        if sender not in protected and sender not in self._turned_away:
            self._turned_away[sender] = None
            if len(self._turned_away) > MOST_TURNED_AWAY:
                self._turned_away.popitem(last=False)
            return False

        def worth(other: int) -> tuple[bool, int, float]:
            held = self.senders[other]
            return held.newest > time_s - LONGEST_PAUSE_S, min(len(held), PASSER_BY_PACKETS), held.newest

        unprotected = [other for other in self.senders if other not in protected]
        if len(unprotected) >= MOST_SENDERS:
            del self.senders[min(unprotected, key=worth)]
        return True
