"""Line up several receivers' packets, so that one transmission gets one row.

Streams join a common timeline one at a time. Packets match by sender and key where they have them, and else by time.

Two cases are beyond it. Matching by time can be off by a packet or more. Logs that do not overlap but hold the same
keys, because an injector's payloads came round again, look like one moment on two clocks, and are paired.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from csisurvey.radio.clocks import CLOCK_JUMP_S, CLOSE_S, NOMINAL_INTERVAL_S, middle, steady_readings
from csisurvey.radio.counters import keys_with_counts
from csisurvey.radio.decoded import WALL_CLOCK_S
from csisurvey.radio.gaps import Gaps
from csisurvey.radio.packets import Packets
from csisurvey.radio.pairing import Stream, nearest, nearest_pairs, pair_by_key

SAME_SLOT = 0.6  # of the interval between packets: over a half, so that a packet midway still finds a row
CONSTANT_KEY_SHARE = 0.9  # of packets that repeat the last key; retries repeat keys too, but not so often
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which spreads senders over all keys


def match(streams: Sequence[Packets]) -> list[np.ndarray]:
    """Return each packet's row, for each stream. Rows count from 0 in time order, and a stream uses each at most once.

    Streams with no sender in common, as when one receiver hears several access points, share rows by time.
    """
    rows = [np.arange(len(packets)) for packets in streams]
    numbers = [number for number, packets in enumerate(streams) if len(packets)]
    if len(numbers) < 2:
        return rows
    heard = [streams[number] for number in numbers]
    readings = steady_readings(heard)
    identities = _identities(heard, keys_with_counts(heard, readings))
    prepared = {
        number: Stream(reading.seconds, identity, streams[number].meta["sender"], Gaps.find(reading))
        for number, reading, identity in zip(numbers, readings, identities, strict=True)
    }
    joining = dict(sorted(prepared.items(), key=lambda entry: -_longest_stretch(entry[1])))
    timeline = joining.pop(next(iter(joining)))
    seen = np.zeros(sum(map(len, heard)) + 1, bool)
    while joining:
        seen[timeline.identity] = True
        seen[0] = False
        # A stream that shares no key with the timeline yet may do so once the others have joined.
        sharing = (number for number, stream in joining.items() if seen[stream.identity].any())
        number = next(sharing, next(iter(joining)))
        timeline, rows[number] = _join(timeline, joining.pop(number), seen)
    rank = np.empty(len(timeline.time_s), int)
    rank[np.argsort(timeline.time_s, kind="stable")] = np.arange(len(rank))
    return [rank[row] for row in rows]


def _longest_stretch(stream: Stream) -> int:
    """Count the most packets with no gap between them. The stream with most has the best clock to start from."""
    return int(np.bincount(stream.gaps.stretch(stream.time_s)).max()) if len(stream.gaps) else len(stream.time_s)


def _identities(streams: Sequence[Packets], keys: Sequence[np.ndarray]) -> list[np.ndarray]:
    sender = np.concatenate([packets.meta["sender"] for packets in streams])
    key = np.concatenate(keys)
    sizes = [len(packets) for packets in streams]
    usable = (key != 0) & ~_never_changes(sender, key, np.repeat(np.arange(len(sizes)), sizes))
    identity = np.zeros(len(key), int)
    identity[usable] = np.unique((key + sender * _HASH_FACTOR)[usable], return_inverse=True)[1] + 1
    return np.split(identity, np.cumsum(sizes)[:-1])


def _never_changes(sender: np.ndarray, key: np.ndarray, stream: np.ndarray) -> np.ndarray:
    """Flag the packets of senders whose key mostly stays the same from one packet to the next."""
    order = np.argsort(sender, kind="stable")
    sender, key, stream = sender[order], key[order], stream[order]
    same_sender = sender[1:] == sender[:-1]
    group = np.concatenate([[0], np.cumsum(~same_sender)])
    consecutive = same_sender & (stream[1:] == stream[:-1])
    steps = np.bincount(group[1:], consecutive, group[-1] + 1)
    repeats = np.bincount(group[1:], consecutive & (key[1:] == key[:-1]), group[-1] + 1)
    flags = np.empty(len(key), bool)
    flags[order] = (repeats > CONSTANT_KEY_SHARE * steps)[group]
    return flags


def _join(timeline: Stream, stream: Stream, seen: np.ndarray) -> tuple[Stream, np.ndarray]:
    """Return the timeline with a stream's packets in it, and their rows."""
    row = np.full(len(stream.time_s), -1)
    shared = np.flatnonzero(seen[stream.identity])
    all_keyed = stream.identity.all() and timeline.identity.all()
    other_senders = False
    if len(shared):
        packets, rows = pair_by_key(timeline, stream, shared)
        row[packets] = rows
        timeline = _with_gaps_measured(timeline, stream, packets, rows)
        time_s = _times_from_pairs(stream, packets, timeline.time_s[rows])
    else:
        known = stream.sender[stream.sender != 0]
        other_senders = bool(len(known) and timeline.sender.any() and not np.isin(known, timeline.sender).any())
        if other_senders:
            time_s = stream.time_s + _offset_from_spans(timeline.time_s, stream.time_s, one_receiver=True)
        elif stream.identity.any() and timeline.identity.any():
            time_s = _times_without_overlap(timeline, stream)
        else:
            time_s = _times_without_keys(timeline, stream)
    if other_senders or not all_keyed:
        _pair_by_time(timeline, replace(stream, time_s=time_s), row, other_senders)

    new = np.flatnonzero(row < 0)
    row[new] = len(timeline.time_s) + np.arange(len(new))
    gaps = stream.gaps.moved(stream.time_s, time_s)
    if len(gaps):  # within the timeline's span, its own clock says how long they were
        gaps = gaps[(gaps.stop_s > timeline.time_s.max()) | (gaps.start_s < timeline.time_s.min())]
    timeline = Stream(
        np.concatenate([timeline.time_s, time_s[new]]),
        np.concatenate([timeline.identity, stream.identity[new]]),
        np.concatenate([timeline.sender, stream.sender[new]]),
        timeline.gaps.joined(gaps),
    )
    keyless = timeline.identity[row] == 0
    timeline.identity[row[keyless]] = stream.identity[keyless]
    timeline.sender[row[keyless]] = stream.sender[keyless]
    return timeline, row


def _with_gaps_measured(timeline: Stream, stream: Stream, packets: np.ndarray, rows: np.ndarray) -> Stream:
    """Correct the timeline's gaps that have a pair on either side, by the stream's clock between those pairs."""
    gaps = timeline.gaps
    if not len(gaps):
        return timeline
    packet_s, row_s = stream.time_s[packets], timeline.time_s[rows]
    row_stretch, packet_stretch = gaps.stretch(row_s), stream.gaps.stretch(packet_s)
    start_s, stop_s = gaps.start_s.copy(), gaps.stop_s.copy()
    missing_s = np.zeros(len(gaps))
    remains = np.ones(len(gaps), bool)
    for before in np.flatnonzero(np.diff(row_stretch) == 1):
        after, gap = before + 1, row_stretch[before]
        longer_by_s = (packet_s[after] - packet_s[before]) - (row_s[after] - row_s[before])
        if packet_stretch[before] == packet_stretch[after]:
            missing_s[gap] = longer_by_s
            remains[gap] = False
            continue
        # The stream has a gap here too. What stays unknown is the part that both missed.
        own = stream.gaps[np.arange(packet_stretch[before], packet_stretch[after])]
        start_s[gap] = max(start_s[gap], row_s[before] + own.start_s[0] - packet_s[before])
        stop_s[gap] = min(stop_s[gap], row_s[after] + own.stop_s[-1] - packet_s[after])
        missing_s[gap] = max(start_s[gap] + NOMINAL_INTERVAL_S - stop_s[gap], 0)
        if gaps.is_break[gap] and not own.is_break.any():
            missing_s[gap] = max(missing_s[gap], longer_by_s)
    shift_s = np.append(0, missing_s.cumsum())  # [stretch]
    time_s = timeline.time_s + shift_s[gaps.stretch(timeline.time_s)]
    gaps = Gaps(start_s + shift_s[:-1], stop_s + shift_s[1:], gaps.is_break)
    return replace(timeline, time_s=time_s, gaps=gaps[remains])


def _times_from_pairs(stream: Stream, packets: np.ndarray, row_s: np.ndarray) -> np.ndarray:
    """Put a stream on the timeline's clock, given the times there of some of its packets."""
    own_s = stream.time_s
    paired_s = own_s[packets]
    offsets = row_s - paired_s
    smooth_s = own_s + np.interp(own_s, paired_s, offsets)
    if not len(stream.gaps):
        return smooth_s
    stretch = stream.gaps.stretch(own_s)
    stepped_s = smooth_s.copy()
    for number in np.unique(stretch[packets]):
        inside, pairs = stretch == number, stretch[packets] == number
        stepped_s[inside] = own_s[inside] + np.interp(own_s[inside], paired_s[pairs], offsets[pairs])
    # Where the timeline has a gap at the same place, there may be no room for the stretches' ends.
    in_order = (np.diff(stepped_s)[np.diff(stretch) > 0] >= 0).all()
    return stepped_s if in_order else smooth_s


def _times_without_overlap(timeline: Stream, stream: Stream) -> np.ndarray:
    """Place a stream that heard the timeline's sender but none of its packets: by the wall clock, or else after it."""
    if min(timeline.time_s.min(), stream.time_s[0]) > WALL_CLOCK_S:
        return stream.time_s
    return stream.time_s - stream.time_s[0] + timeline.time_s.max() + 2 * _interval_s(timeline, stream)


def _times_without_keys(timeline: Stream, stream: Stream) -> np.ndarray:
    """Place a stream by its span alone. What follows its last break is taken to end when the timeline does."""
    own_s, gaps = stream.time_s, stream.gaps
    if not len(gaps) or own_s[0] > WALL_CLOCK_S:
        return own_s + _offset_from_spans(timeline.time_s, own_s, one_receiver=False)
    start_s, stop_s = timeline.time_s.min(), timeline.time_s.max()
    last_gap_s = gaps.stop_s[-1] - gaps.start_s[-1]
    jumped_forward = last_gap_s > max(stop_s - start_s, CLOCK_JUMP_S)
    if not (gaps.is_break[-1] or jumped_forward):
        return own_s + _offset_from_spans(timeline.time_s, own_s, one_receiver=False)
    time_s = own_s - own_s[0] + start_s
    earliest_shift_s = min(_interval_s(timeline, stream) - last_gap_s, 0)
    time_s[gaps.stretch(own_s) == len(gaps)] += max(stop_s - time_s[-1], earliest_shift_s)
    return time_s


def _offset_from_spans(timeline_s: np.ndarray, time_s: np.ndarray, one_receiver: bool) -> float:
    """Return a stream's offset where no key helps: 0 if the clocks seem to agree, else what lines up the starts."""
    start, stop = timeline_s.min(), timeline_s.max()
    early, late = start - time_s[0], stop - time_s[-1]
    shift = min(abs(early), abs(late))
    apart = max(time_s[0] - stop, start - time_s[-1])
    one_holds_the_other = early * late <= 0
    if one_holds_the_other or shift < 2 * CLOSE_S:
        return 0.0
    if one_receiver and (apart < CLOCK_JUMP_S or min(start, time_s[0]) > WALL_CLOCK_S):
        return 0.0
    equally_long = abs(early - late) < shift / 5
    return float(early) if apart > 0 or equally_long else 0.0


def _interval_s(timeline: Stream, stream: Stream) -> float:
    """Return the usual time between packets."""
    return max(middle(np.diff(np.sort(timeline.time_s))), middle(np.diff(stream.time_s))) or CLOSE_S


def _pair_by_time(timeline: Stream, stream: Stream, row: np.ndarray, other_senders: bool) -> None:
    """Give packets that have no row yet the nearest free one, unless their keys or senders say otherwise."""
    unpaired = bool((row < 0).all())  # so that nothing has shown the lag between the two clocks
    for own, their, interval in _by_sender(timeline, stream, other_senders):
        free = their.copy()
        free[row[row >= 0]] = False
        left, rows = np.flatnonzero(own & (row < 0)), np.flatnonzero(free)
        if not (len(left) and len(rows)):
            continue
        rows = rows[timeline.time_s[rows].argsort(kind="stable")]
        reference, time_s = timeline.time_s[rows], stream.time_s[left]
        if unpaired:
            lag = reference[nearest(reference, time_s)] - time_s
            time_s = time_s + middle(lag[np.abs(lag) <= interval])
        packets, found = nearest_pairs(reference, time_s, SAME_SLOT * interval)
        packets, rows = left[packets], rows[found]
        ours, theirs = stream.sender[packets], timeline.sender[rows]
        keyless = (stream.identity[packets] == 0) | (timeline.identity[rows] == 0)
        allowed = other_senders | (keyless & ((ours == theirs) | (ours == 0) | (theirs == 0)))
        row[packets[allowed]] = rows[allowed]


def _by_sender(timeline: Stream, stream: Stream, other_senders: bool) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Yield flags of the packets and of the rows that may pair, and their usual interval.

    Where several senders are heard, each is first paired by itself, or a packet's nearest row could be a neighbour's.
    """
    named = stream.sender[stream.sender != 0]
    usual_s = _interval_s(timeline, stream)
    if not other_senders and (named != named[:1]).any():
        for sender in np.intersect1d(named, timeline.sender):
            own = stream.sender == sender
            yield own, timeline.sender == sender, middle(np.diff(stream.time_s[own])) or usual_s
    yield np.ones(len(stream.sender), bool), np.ones(len(timeline.sender), bool), usual_s
