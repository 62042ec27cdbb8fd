"""Pair a stream's packets with a timeline's rows by their keys, which repeat, on clocks that differ and may break.

Every pair of equal keys votes for an offset between the clocks. One offset holds only while neither clock has a gap,
so the best pair of stretches is settled first, and then what lies before it and after it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from csisurvey.radio.clocks import CLOSE_S, middle
from csisurvey.radio.gaps import Gaps

HALF_PERIOD_S = 10.0  # of the usual injector's payloads: the furthest apart that two copies of a packet may seem
SAMPLE_RUNS, SAMPLE_RUN = 64, 8  # only this many runs of this many packets vote, which bounds the work
MOST_COPIES = 2048  # of one key that are weighed as its partner
NEARLY_AS_MANY = 0.8  # of the most votes; losses alone can cost the true offset the rest
# An offset with fewer votes, as from logs that overlap little, needs this many, and jitter this many times lower.
# Lower values would find smaller overlaps, but let chance win more often.
FEWEST_VOTES, CLEARLY_LOWER = 24, 5
MOST_STRETCH_PAIRS = 64  # that vote apart; with more, each would have too few votes, and be slow to weigh
SIMILAR_JITTER, RESOLUTION_S = 3, 2e-6  # a ratio, and two ticks of a radio's clock


@dataclass
class Stream:
    """A receiver's packets, or the timeline's rows so far."""

    time_s: np.ndarray
    identity: np.ndarray  # numbers each (sender, key); 0 where there is no usable key
    sender: np.ndarray
    gaps: Gaps


class _Offset(NamedTuple):
    seconds: float  # to add to the stream's times
    votes: int
    jitter_s: float  # how much the votes of neighbouring packets differ; infinite where there are too few to tell
    stretches: int  # the pair of stretches that it holds for, as `_stretch_pairs` numbers them


class _Anchor(NamedTuple):
    """A settled pair, next to the packets that are being paired."""

    packet_s: float
    row_s: float
    jitter_s: float


def pair_by_key(timeline: Stream, stream: Stream, packets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return those of `packets` that have a copy on the timeline, in order, and their rows."""
    row_of = np.full(len(stream.time_s), -1)
    # Each entry holds packets, rows, and the anchors just before and just after them.
    waiting: list[tuple[np.ndarray, np.ndarray, _Anchor | None, _Anchor | None]]
    waiting = [(packets, np.arange(len(timeline.time_s)), None, None)]
    while waiting:
        packets, rows, before, after = waiting.pop()
        if not (len(packets) and len(rows)):
            continue
        anchors = [anchor for anchor in (before, after) if anchor]
        paired, paired_rows, jitter_s = _pair_one_stretch(timeline, stream, packets, rows, anchors)
        row_of[paired] = paired_rows
        if len(paired) and (len(stream.gaps) or len(timeline.gaps)):
            row_s, paired_s = timeline.time_s[rows], timeline.time_s[paired_rows]
            first = _Anchor(stream.time_s[paired[0]], paired_s.min(), jitter_s)
            last = _Anchor(stream.time_s[paired[-1]], paired_s.max(), jitter_s)
            waiting.append((packets[packets < paired[0]], rows[row_s < first.row_s], before, first))
            waiting.append((packets[packets > paired[-1]], rows[row_s > last.row_s], last, after))
    paired = np.flatnonzero(row_of >= 0)
    return paired, row_of[paired]


def _pair_one_stretch(
    timeline: Stream, stream: Stream, packets: np.ndarray, rows: np.ndarray, anchors: list[_Anchor]
) -> tuple[np.ndarray, np.ndarray, float]:
    """Pair packets at one offset, each with the nearest copy of its key. Return them, their rows and the jitter."""
    packet_s, identity = stream.time_s[packets], stream.identity[packets]
    row_s = timeline.time_s[rows]
    origin = row_s.min()
    # One axis holds both: keys lie far apart on it, and the copies of a key are in time order.
    stride = 2 * (row_s.max() - origin + np.ptp(packet_s) + HALF_PERIOD_S)
    axis = timeline.identity[rows] * stride + (row_s - origin)
    order = axis.argsort()
    rows, row_s, axis = rows[order], row_s[order], axis[order]

    voters, copies = _equal_keys(timeline.identity[rows], identity)
    if anchors:
        offset = _offset_beyond_gap(anchors, timeline.gaps, stream.gaps, row_s[copies], packet_s[voters])
    else:
        offsets = _likely_offsets(timeline.gaps, stream.gaps, row_s[copies], packet_s[voters])
        offset = _first_offset(offsets, timeline.time_s, stream.time_s)
    if offset is None:
        return packets[:0], rows[:0], np.inf

    paired, found = nearest_pairs(axis, identity * stride + (packet_s + offset.seconds - origin), HALF_PERIOD_S)
    packet_s, row_s = packet_s[paired], row_s[found]
    keep = close = np.abs(row_s - packet_s - offset.seconds) <= CLOSE_S
    if not close.all():
        # A late packet keeps its place in the order; the same payload from another run of the injector does not.
        earliest = np.maximum.accumulate(np.where(close, row_s, -np.inf))
        latest = np.minimum.accumulate(np.where(close, row_s, np.inf)[::-1])[::-1]
        keep = close | ((earliest <= row_s) & (row_s <= latest))
    if len(stream.gaps) or len(timeline.gaps):
        keep = keep & (_stretch_pairs(timeline.gaps, stream.gaps, row_s, packet_s) == offset.stretches)
    return packets[paired[keep]], rows[found[keep]], offset.jitter_s


def _equal_keys(sorted_identity: np.ndarray, identity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of equal keys: in `identity`, for a sample of it, and in `sorted_identity`."""
    sample = np.arange(len(identity))
    if len(sample) > SAMPLE_RUNS * SAMPLE_RUN:
        runs = np.linspace(0, len(sample) - SAMPLE_RUN, SAMPLE_RUNS).astype(int)
        sample = (runs[:, None] + np.arange(SAMPLE_RUN)).ravel()
    first = sorted_identity.searchsorted(identity[sample])
    copies = np.minimum(sorted_identity.searchsorted(identity[sample], "right") - first, MOST_COPIES)
    earlier_copies = copies.cumsum() - copies
    return np.repeat(sample, copies), np.repeat(first - earlier_copies, copies) + np.arange(copies.sum())


def _stretch_pairs(row_gaps: Gaps, packet_gaps: Gaps, row_s: np.ndarray, packet_s: np.ndarray) -> np.ndarray:
    """Give each combination of a packet's stretch and a row's stretch its own number."""
    return packet_gaps.stretch(packet_s) * (len(row_gaps) + 1) + row_gaps.stretch(row_s)


def _likely_offsets(row_gaps: Gaps, packet_gaps: Gaps, row_s: np.ndarray, packet_s: np.ndarray) -> list[_Offset]:
    """Return the offsets that enough pairs of equal keys vote for, given each pair's two times."""
    votes = row_s - packet_s
    if not (len(row_gaps) or len(packet_gaps)):
        if votes.max() - votes.min() <= CLOSE_S:  # usual for short captures: with no choice, jitter is not needed
            return [_Offset(middle(votes), len(votes), np.inf, stretches=0)]
        return [_offset(votes[cluster], stretches=0) for cluster in _clusters(votes)]
    stretches = _stretch_pairs(row_gaps, packet_gaps, row_s, packet_s)
    present = np.unique(stretches)
    groups = [np.arange(len(votes))]
    if len(present) <= MOST_STRETCH_PAIRS:
        groups = [np.flatnonzero(stretches == number) for number in present]
    clusters = [group[cluster] for group in groups for cluster in _clusters(votes[group])]
    return [_offset(votes[cluster], int(np.bincount(stretches[cluster]).argmax())) for cluster in clusters]


def _clusters(votes: np.ndarray) -> list[np.ndarray]:
    """Return the indices of each set of agreeing votes that is large enough to be the true one."""
    order = votes.argsort()
    ranked = votes[order]
    support = ranked.searchsorted(ranked + CLOSE_S, "right") - np.arange(len(ranked))
    strong = np.flatnonzero(support >= min(NEARLY_AS_MANY * support.max(), FEWEST_VOTES))
    runs = np.split(strong, np.flatnonzero(np.diff(ranked[strong]) > CLOSE_S) + 1)
    peaks = [run[support[run].argmax()] for run in runs]
    return [np.sort(order[peak : peak + support[peak]]) for peak in peaks]


def _offset(votes: np.ndarray, stretches: int) -> _Offset:
    steps = np.abs(votes[1:] - votes[:-1])
    return _Offset(middle(votes), len(votes), middle(steps) if len(steps) > SAMPLE_RUN else np.inf, stretches)


def _first_offset(offsets: list[_Offset], timeline_s: np.ndarray, stream_s: np.ndarray) -> _Offset:
    """Choose among offsets that do about as well.

    At the true one, the transmitter's own jitter is the same at both receivers, and cancels. Failing that, the true
    one lines up the recordings' ends.
    """
    if len(offsets) == 1:
        return offsets[0]
    most = max(offset.votes for offset in offsets)
    leading = [offset for offset in offsets if offset.votes >= NEARLY_AS_MANY * most]
    lowest_s = min(offset.jitter_s for offset in leading)
    clearly_better = [offset for offset in offsets if CLEARLY_LOWER * (offset.jitter_s + RESOLUTION_S) < lowest_s]
    early_s, late_s = timeline_s.min() - stream_s[0], timeline_s.max() - stream_s[-1]

    def misfit(offset: _Offset) -> float:
        starts, ends = abs(early_s - offset.seconds), abs(late_s - offset.seconds)
        # The sum is the same for all offsets that put one stream inside the other; then a shared end or clock decides.
        return starts + ends + min(starts, ends, abs(offset.seconds)) / 10

    return min(clearly_better or [offset for offset in leading if _as_steady(offset, lowest_s)], key=misfit)


def _fits_anchor(
    anchor: _Anchor, row_gaps: Gaps, packet_gaps: Gaps, row_s: np.ndarray, packet_s: np.ndarray
) -> np.ndarray:
    """Flag the possible pairs. A clock with no gap since the anchor is right, and the other's stretches must fit in."""
    packet_elapsed = packet_gaps.least_elapsed(anchor.packet_s, packet_s)
    row_elapsed = row_gaps.least_elapsed(anchor.row_s, row_s)
    packet_has_gap = packet_gaps.stretch(packet_s) != packet_gaps.stretch(anchor.packet_s)
    row_has_gap = row_gaps.stretch(row_s) != row_gaps.stretch(anchor.row_s)
    rows_fit = packet_has_gap | (row_elapsed <= packet_elapsed + CLOSE_S)
    packets_fit = row_has_gap | (packet_elapsed <= row_elapsed + CLOSE_S)
    return rows_fit & packets_fit


def _offset_beyond_gap(
    anchors: list[_Anchor], row_gaps: Gaps, packet_gaps: Gaps, row_s: np.ndarray, packet_s: np.ndarray
) -> _Offset | None:
    """Choose an offset from the times of equal keys: of those that can be true, the nearest to an anchor's."""
    possible = np.all([_fits_anchor(anchor, row_gaps, packet_gaps, row_s, packet_s) for anchor in anchors], axis=0)
    if not possible.any():
        return None
    row_s, packet_s = row_s[possible], packet_s[possible]
    anchor = anchors[0]
    broken = np.any(
        packet_gaps.broken_between(anchor.packet_s, packet_s) | row_gaps.broken_between(anchor.row_s, row_s)
    )

    def change_s(offset: _Offset) -> float:
        return min(abs(offset.seconds - (each.row_s - each.packet_s)) for each in anchors)

    def is_credible(offset: _Offset) -> bool:
        if np.isfinite(offset.jitter_s) and not _as_steady(offset, CLEARLY_LOWER * anchor.jitter_s):
            return False
        if broken or change_s(offset) <= CLOSE_S:
            return True
        # A pause is most likely true, so to overrule its length takes strong evidence.
        return offset.votes >= FEWEST_VOTES and _as_steady(offset, anchor.jitter_s)

    offsets = list(filter(is_credible, _likely_offsets(row_gaps, packet_gaps, row_s, packet_s)))
    lowest_s = min((offset.jitter_s for offset in offsets), default=np.inf)
    return min((offset for offset in offsets if _as_steady(offset, lowest_s)), key=change_s, default=None)


def _as_steady(offset: _Offset, jitter_s: float) -> bool:
    return offset.jitter_s <= SIMILAR_JITTER * jitter_s + RESOLUTION_S


def nearest(ascending: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the index of each value's nearest entry."""
    return ((ascending[1:] + ascending[:-1]) / 2).searchsorted(values)


def nearest_pairs(ascending: np.ndarray, values: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Pair values with their nearest entries within reach. An entry that several want goes to the closest."""
    order = values.argsort()  # searching in order is several times faster on long arrays
    entry = np.empty(len(values), int)
    entry[order] = nearest(ascending, values[order])
    distance = np.abs(ascending[entry] - values)
    least = np.full(len(ascending), reach)
    np.minimum.at(least, entry, distance)
    paired = np.flatnonzero(distance == least[entry])
    winner = np.empty(len(ascending), int)
    winner[entry[paired]] = paired
    paired = paired[winner[entry[paired]] == paired]
    return paired, entry[paired]
