"""Line up several receivers' packets, so that one transmission gets one row.

Streams join a common timeline one at a time. Packets match by sender and key where they have them, and else by time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csisurvey.radio.clocks import CLOSE_S, offset_from_keys, offset_from_spans, steady_times
from csisurvey.radio.packets import Packets

HALF_PERIOD_S = 10.0  # of the usual injector's payloads: the furthest apart that two copies of a packet may seem
SAME_SLOT = 0.6  # of the interval between packets
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class _Stream:
    """A receiver's packets, or the rows made so far."""

    time_s: np.ndarray
    identity: np.ndarray  # numbers each (sender, key); 0 where there is no usable key
    sender: np.ndarray


def match(streams: Sequence[Packets]) -> list[np.ndarray]:
    """Return each packet's row, for each stream. Rows count from 0 in time order, and a stream uses each at most once.

    Streams with no sender in common, as when one receiver hears several access points, share rows by time.
    """
    rows = [np.arange(len(packets)) for packets in streams]
    waiting = sorted((n for n, packets in enumerate(streams) if len(packets)), key=lambda n: -len(streams[n]))
    if len(waiting) < 2:
        return rows
    heard = [streams[n] for n in waiting]
    identities = _identities(heard)
    parts = zip(waiting, steady_times(heard), identities, strict=True)
    joining = {n: _Stream(time_s, identity, streams[n].meta["sender"]) for n, time_s, identity in parts}
    timeline = joining.pop(waiting[0])
    seen = np.zeros(sum(map(len, heard)) + 1, bool)
    while joining:
        seen[timeline.identity] = True
        seen[0] = False
        # A stream that shares no key with the timeline yet may do so once the others have joined.
        number = next((n for n, stream in joining.items() if seen[stream.identity].any()), next(iter(joining)))
        timeline, rows[number] = _join(timeline, joining.pop(number), seen)
    rank = np.empty(len(timeline.time_s), int)
    rank[np.argsort(timeline.time_s, kind="stable")] = np.arange(len(rank))
    return [rank[row] for row in rows]


def _identities(streams: Sequence[Packets]) -> list[np.ndarray]:
    sender = np.concatenate([packets.meta["sender"] for packets in streams])
    key = np.concatenate([packets.meta["key"] for packets in streams])
    sizes = [len(packets) for packets in streams]
    usable = (key != 0) & ~_never_changes(sender, key, np.repeat(np.arange(len(sizes)), sizes))
    identity = np.zeros(len(key), int)
    identity[usable] = np.unique((key + sender * _MIX)[usable], return_inverse=True)[1] + 1
    return np.split(identity, np.cumsum(sizes)[:-1])


def _never_changes(sender: np.ndarray, key: np.ndarray, stream: np.ndarray) -> np.ndarray:
    """Flag the packets of senders whose key mostly stays the same from one packet to the next."""
    order = np.argsort(sender, kind="stable")
    sender, key, stream = sender[order], key[order], stream[order]
    same_sender = sender[1:] == sender[:-1]
    group = np.concatenate([[0], np.cumsum(~same_sender)])
    pair = same_sender & (stream[1:] == stream[:-1])
    votes = np.where(key[1:] == key[:-1], 1, -9) * pair  # retries repeat a key too, but not nine times in ten
    flags = np.empty(len(key), bool)
    flags[order] = (np.bincount(group[1:], votes, group[-1] + 1) > 0)[group]
    return flags


def _join(timeline: _Stream, stream: _Stream, seen: np.ndarray) -> tuple[_Stream, np.ndarray]:
    """Return the timeline with a stream's packets in it, and their rows."""
    row = np.full(len(stream.time_s), -1)
    shared = np.flatnonzero(seen[stream.identity])
    if len(shared):
        packets, rows = _pair_by_key(timeline, stream.identity[shared], stream.time_s[shared])
        packets = shared[packets]
        row[packets] = rows
        own = stream.time_s[packets]
        time_s = stream.time_s + np.interp(stream.time_s, own, timeline.time_s[rows] - own)
        foreign = False
    else:
        known = stream.sender[stream.sender != 0]
        foreign = bool(len(known) and timeline.sender.any() and not np.isin(known, timeline.sender).any())
        time_s = stream.time_s + offset_from_spans(timeline.time_s, stream.time_s, foreign)
    if foreign or not (stream.identity.all() and timeline.identity.all()):
        _pair_by_time(timeline, _Stream(time_s, stream.identity, stream.sender), row, foreign)
    new = np.flatnonzero(row < 0)
    row[new] = len(timeline.time_s) + np.arange(len(new))
    timeline = _Stream(
        np.concatenate([timeline.time_s, time_s[new]]),
        np.concatenate([timeline.identity, stream.identity[new]]),
        np.concatenate([timeline.sender, stream.sender[new]]),
    )
    nameless = timeline.identity[row] == 0
    timeline.identity[row[nameless]] = stream.identity[nameless]
    timeline.sender[row[nameless]] = stream.sender[nameless]
    return timeline, row


def _pair_by_key(timeline: _Stream, identity: np.ndarray, time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair packets, each of whose keys is on the timeline, with the copy of that key that is nearest in time."""
    origin = timeline.time_s.min()
    reference = timeline.time_s - origin
    # One axis holds both: keys lie far apart on it, and the copies of a key are in time order.
    stride = 2 * (reference.max() + np.ptp(time_s) + HALF_PERIOD_S)
    axis = timeline.identity * stride + reference
    order = axis.argsort()
    time_s = time_s - origin
    time_s = time_s + offset_from_keys(timeline.identity[order], reference[order], identity, time_s)
    packets, found = _nearest_pairs(axis[order], identity * stride + time_s, HALF_PERIOD_S)
    rows = order[found]
    when = reference[rows]
    close = np.abs(when - time_s[packets]) <= CLOSE_S
    if not close.all():
        # A late packet keeps its place in the order; the same payload from another run of the injector does not.
        earliest = np.maximum.accumulate(np.where(close, when, -np.inf))
        latest = np.minimum.accumulate(np.where(close, when, np.inf)[::-1])[::-1]
        keep = close | ((earliest <= when) & (when <= latest))
        packets, rows = packets[keep], rows[keep]
    return packets, rows


def _pair_by_time(timeline: _Stream, stream: _Stream, row: np.ndarray, foreign: bool) -> None:
    """Give packets that have no row yet the nearest free one, unless their keys or senders say otherwise."""
    free = np.ones(len(timeline.time_s), bool)
    free[row[row >= 0]] = False
    left, rows = np.flatnonzero(row < 0), np.flatnonzero(free)
    if not (len(left) and len(rows)):
        return
    rows = rows[timeline.time_s[rows].argsort(kind="stable")]
    reference, time_s = timeline.time_s[rows], stream.time_s[left]
    interval = max(_middle(np.diff(np.sort(timeline.time_s))), _middle(np.diff(stream.time_s))) or CLOSE_S
    if len(left) == len(row):
        lag = reference[_nearest(reference, time_s)] - time_s
        time_s = time_s + _middle(lag[np.abs(lag) <= interval])
    packets, found = _nearest_pairs(reference, time_s, SAME_SLOT * interval)
    packets, rows = left[packets], rows[found]
    ours, theirs = stream.sender[packets], timeline.sender[rows]
    keyless = (stream.identity[packets] == 0) | (timeline.identity[rows] == 0)
    allowed = foreign | (keyless & ((ours == theirs) | (ours == 0) | (theirs == 0)))
    row[packets[allowed]] = rows[allowed]


def _middle(values: np.ndarray) -> float:
    """Return a median that is one of the values, never a point between two clusters; 0 for no values."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2]) if len(values) else 0.0


def _nearest(ascending: np.ndarray, values: np.ndarray) -> np.ndarray:
    return ((ascending[1:] + ascending[:-1]) / 2).searchsorted(values)


def _nearest_pairs(ascending: np.ndarray, values: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Pair values with their nearest entries within reach. An entry that several want goes to the closest."""
    order = values.argsort()  # searching in order is several times faster on long arrays
    entry = np.empty(len(values), int)
    entry[order] = _nearest(ascending, values[order])
    distance = np.abs(ascending[entry] - values)
    least = np.full(len(ascending), reach)
    np.minimum.at(least, entry, distance)
    paired = np.flatnonzero(distance == least[entry])
    winner = np.empty(len(ascending), int)
    winner[entry[paired]] = paired
    paired = paired[winner[entry[paired]] == paired]
    return paired, entry[paired]
