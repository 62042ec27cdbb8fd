"""Keys from a count that receivers print, where it is the sender's and not each receiver's own.

One packet cannot show which it is. Several can. The sender's count skips the packets that a receiver missed, and at
equal counts two receivers' clocks differ by a constant, since the sender's uneven timing is the same for both.
"""

from collections.abc import Sequence
from enum import IntEnum
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from csisurvey.radio.clocks import CLOSE_S, Reading, middle
from csisurvey.radio.codecs.registry import CODECS
from csisurvey.radio.decoded import WALL_CLOCK_S
from csisurvey.radio.packets import Packets

COUNT_KEY = 1 << 32  # keeps a count of 0 apart from "unknown"
MISSED = 1.6  # intervals in one step, which then holds a missed packet; a sender that waits for the air takes less
FEWEST_MISSES = 3  # that show whether a count skips
FEWEST_SHARED = 8  # counts, over which jitter can be compared
SLIP = 0.5  # intervals by which two clocks' difference moves when just one receiver's own count misses a packet
CANCELS = 3  # times less jitter between two receivers than in each, where they heard the same packets
RARE = 0.002  # share of steps with a slip that is put down to damaged lines, where jitter cancels
LEAST_JITTER_S = 5e-6  # a few ticks of a radio's clock
MOST_RUNS = 8  # of one receiver that are compared; each restart begins another


class Evidence(IntEnum):
    """That a count is the sender's."""

    AGAINST = -1
    NONE = 0
    FOR = 1


class _Run(NamedTuple):
    """Packets between restarts of the sender or the receiver."""

    counts: np.ndarray  # rising
    time_s: np.ndarray


class _Heard(NamedTuple):
    """One sender's packets at one receiver."""

    stream: int
    packets: np.ndarray
    counts: np.ndarray
    runs: list[_Run]  # the longest first
    interval_s: float  # from one packet to the next
    skipped: np.ndarray  # [pause] whether the count skipped a packet there
    presumed: bool


def keys_with_counts(streams: Sequence[Packets], readings: Sequence[Reading]) -> list[np.ndarray]:
    """Return each stream's keys, with the sender's count for packets that have no other, [packet]."""
    keys = [packets.meta["key"].copy() for packets in streams]
    by_sender: dict[int, list[_Heard]] = {}
    for number, (packets, reading) in enumerate(zip(streams, readings, strict=True)):
        counts = CODECS[packets.hardware].printed_counts(packets) if packets.hardware in CODECS else None
        if counts is None:
            continue
        senders = np.where(counts.value >= 0, packets.meta["sender"], 0)
        for sender in np.unique(senders[senders != 0]).tolist():
            these = np.flatnonzero(senders == sender)
            presumed = bool(counts.presumed[these].all())
            by_sender.setdefault(sender, []).append(_heard(number, these, counts.value[these], reading, presumed))
    for sender, receivers in by_sender.items():
        # Other hardware names the same packets by other keys, and the two could then never share a row.
        if any(packets.meta["key"][packets.meta["sender"] == sender].any() for packets in streams):
            continue
        for pair in combinations(receivers, 2):
            if not all(keys[each.stream][each.packets[0]] for each in pair) and _count_alike(*pair):
                for each in pair:
                    keys[each.stream][each.packets] = each.counts + COUNT_KEY
    return keys


def _heard(stream: int, packets: np.ndarray, count: np.ndarray, reading: Reading, presumed: bool) -> _Heard:
    time_s = reading.seconds[packets]
    count_steps, time_steps = np.diff(count), np.diff(time_s)
    unbroken = (count_steps > 0) & (np.diff(np.searchsorted(reading.breaks, packets, "right")) == 0)
    bounds = np.r_[0, np.flatnonzero(~unbroken) + 1, len(count)]
    longest = np.argsort(-np.diff(bounds), kind="stable")[:MOST_RUNS]
    runs = [_Run(count[bounds[run] : bounds[run + 1]], time_s[bounds[run] : bounds[run + 1]]) for run in longest]

    count_steps, time_steps = count_steps[unbroken], time_steps[unbroken]
    usual_step = count_steps.min() if len(count_steps) else 1
    interval_s = middle(time_steps / count_steps) * usual_step
    skipped = count_steps[time_steps > MISSED * interval_s] > usual_step
    return _Heard(stream, packets, count, runs, interval_s, skipped, presumed)


def _count_alike(one: _Heard, other: _Heard) -> bool:
    """Say whether two receivers print the same count for the same packet. The strongest evidence decides."""
    shared = [_times_at_equal_counts(*runs) for runs in product(one.runs, other.runs)]
    most = max(len(own_s) for own_s, _ in shared)
    # Runs between restarts of the sender repeat its counts, so only some of these pairs of runs can be true.
    shared = [(own_s, other_s) for own_s, other_s in shared if len(own_s) >= max(most / 2, 1)]
    interval_s = min(one.interval_s, other.interval_s)
    timing = max((_timing(*times, interval_s) for times in shared), default=Evidence.NONE)
    # With no count in common, to believe the counts is to match nothing, so one pause may speak against that.
    skips = [_skips(each.skipped, FEWEST_MISSES if shared else 1) for each in (one, other)]
    evidence = timing or min(skips) or max(skips)
    if evidence:
        return evidence == Evidence.FOR
    return one.presumed and other.presumed and _wall_clocks_allow(one, other, shared)


def _skips(skipped: np.ndarray, fewest: int) -> Evidence:
    if len(skipped) < fewest:
        return Evidence.NONE
    return Evidence.FOR if skipped.mean() > 0.5 else Evidence.AGAINST


def _times_at_equal_counts(one: _Run, other: _Run) -> tuple[np.ndarray, np.ndarray]:
    at = other.counts.searchsorted(one.counts).clip(max=len(other.counts) - 1)
    equal = other.counts[at] == one.counts
    return one.time_s[equal], other.time_s[at[equal]]


def _timing(own_s: np.ndarray, other_s: np.ndarray, interval_s: float) -> Evidence:
    """Judge two receivers' times for the same counts."""
    if len(own_s) < FEWEST_SHARED:
        return Evidence.NONE
    steps = np.diff(own_s)
    differences = np.abs(steps - np.diff(other_s))
    jitter_s = middle(np.abs(steps - middle(steps)))
    if (
        jitter_s > max(CANCELS * middle(differences), LEAST_JITTER_S)
        and (differences > SLIP * interval_s).mean() < RARE
    ):
        return Evidence.FOR
    return Evidence.AGAINST if _slips(own_s - other_s, interval_s) else Evidence.NONE


def _slips(offset_s: np.ndarray, interval_s: float) -> bool:
    """Say whether the difference between two clocks steps by about an interval or more, and stays there."""
    steady_s = np.median(np.lib.stride_tricks.sliding_window_view(offset_s, 3), axis=1)  # without single late packets
    return bool((np.abs(np.diff(steady_s)) > SLIP * interval_s).any())


def _wall_clocks_allow(one: _Heard, other: _Heard, shared: list[tuple[np.ndarray, np.ndarray]]) -> bool:
    """With Unix times, equal counts must come at equal times, and receivers that share none must not overlap."""
    own_s, other_s = one.runs[0].time_s, other.runs[0].time_s
    if min(own_s[0], other_s[0]) < WALL_CLOCK_S:
        return True
    if not shared:
        return bool(own_s[-1] < other_s[0] or other_s[-1] < own_s[0])
    return any(abs(middle(ours - theirs)) <= CLOSE_S for ours, theirs in shared)
