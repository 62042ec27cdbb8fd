"""Receivers' clocks: steadying each one, and estimating the offset between two."""

from collections.abc import Sequence

import numpy as np

from csisurvey.radio.decoded import WALL_CLOCK_S
from csisurvey.radio.packets import Packets

CLOSE_S = 0.25  # two receivers' times for one packet differ by less than this, once the offset is out
CLOCK_JUMP_S = 30.0
NOMINAL_INTERVAL_S = 1e-3
SAMPLE_RUNS, SAMPLE_RUN = 64, 8
MOST_COPIES = 2048  # of one key that are weighed as its partner


def steady_times(streams: Sequence[Packets]) -> list[np.ndarray]:
    """Return a rising time for every packet, with any backlog's delay taken out.

    A stream that has no times is spread evenly over the span of the first that has.
    """
    times = [_steady(packets) for packets in streams]
    timed = next((time_s for time_s in times if time_s is not None), None)
    start, stop = (0.0, NOMINAL_INTERVAL_S * len(streams[0])) if timed is None else (timed[0], timed[-1])
    return [
        np.linspace(start, stop, len(p)) if time_s is None else time_s for p, time_s in zip(streams, times, strict=True)
    ]


def _steady(packets: Packets) -> np.ndarray | None:
    arrival = packets.meta["time_s"]
    if not np.isfinite(arrival).all():
        return None
    if packets.hardware != "dataset":
        # The card stamps a packet when it hears it, however late the packet reaches us.
        stamp = packets.header["timestamp_us"]
        step, waited = (stamp[1:] - stamp[:-1]) / 1e6, np.maximum(arrival[1:] - arrival[:-1], 0)
        card = np.zeros(len(stamp))
        np.where((step > 0) & (step < waited + CLOCK_JUMP_S), step, waited).cumsum(out=card[1:])
        arrival = card + np.minimum.accumulate((arrival - card)[::-1])[::-1]
    return arrival if len(arrival) == 1 or arrival[-1] > arrival[0] else None


def times_of_rows(times: Sequence[np.ndarray], rows: Sequence[np.ndarray]) -> np.ndarray:
    """Return each matched row's time on the clock of the longest stream; NaN where there is none.

    A stream that no chain of shared rows joins to it keeps its own times.
    """
    common = np.full(max((int(row.max(initial=-1)) + 1 for row in rows), default=0), np.nan)
    waiting = sorted(zip(times, rows, strict=True), key=lambda stream: -len(stream[1]))
    while waiting and np.isnan(common).any():
        own, row = waiting.pop(next((n for n, (_, row) in enumerate(waiting) if np.isfinite(common[row]).any()), 0))
        missing, ahead = np.isnan(common[row]), own - common[row]
        if missing.any():
            ahead = ahead[np.isfinite(ahead)]
            common[row[missing]] = own[missing] - (np.median(ahead) if len(ahead) else 0)
    return common


def offset_from_keys(
    sorted_identity: np.ndarray, reference_s: np.ndarray, identity: np.ndarray, time_s: np.ndarray
) -> float:
    """Return what to add to a stream's times to put them on the reference's clock.

    Keys repeat, so every copy of a key votes for an offset, and several offsets may do about as well. Of those, the
    true one shows the transmitter's own jitter at both receivers; failing that, it lines up the streams' ends.
    """
    sample = np.arange(len(identity))
    if len(sample) > SAMPLE_RUNS * SAMPLE_RUN:
        runs = np.linspace(0, len(sample) - SAMPLE_RUN, SAMPLE_RUNS).astype(int)
        sample = (runs[:, None] + np.arange(SAMPLE_RUN)).ravel()
    first = sorted_identity.searchsorted(identity[sample])
    copies = np.minimum(sorted_identity.searchsorted(identity[sample], "right") - first, MOST_COPIES)
    partner = np.repeat(first - copies.cumsum() + copies, copies) + np.arange(copies.sum())
    votes = reference_s[partner] - np.repeat(time_s[sample], copies)
    order = votes.argsort()
    ranked = votes[order]
    if ranked[-1] - ranked[0] <= CLOSE_S:
        return float(ranked[len(ranked) // 2])
    support = ranked.searchsorted(ranked + CLOSE_S, "right") - np.arange(len(ranked))
    strong = np.flatnonzero(support >= 0.8 * support.max())
    peaks = [
        run[support[run].argmax()] for run in np.split(strong, np.flatnonzero(np.diff(ranked[strong]) > CLOSE_S) + 1)
    ]
    offsets = np.array([ranked[peak + support[peak] // 2] for peak in peaks])
    steps = [np.abs(np.diff(votes[np.sort(order[peak : peak + support[peak]])])) for peak in peaks]
    jitter = np.array([np.median(step) if len(step) > SAMPLE_RUN else np.inf for step in steps])
    offsets = offsets[jitter <= 3 * jitter.min() + 2e-6]
    early, late = np.abs(reference_s.min() - time_s[0] - offsets), np.abs(reference_s.max() - time_s[-1] - offsets)
    # The sum is the same for every offset that puts one stream inside the other; then a shared end or clock decides.
    return float(offsets[np.argmin(early + late + np.minimum(np.minimum(early, late), np.abs(offsets)) / 10)])


def offset_from_spans(reference_s: np.ndarray, time_s: np.ndarray, one_receiver: bool) -> float:
    """Return a stream's offset where no key helps: 0 if the clocks seem to agree, else what lines up the starts."""
    start, stop = reference_s.min(), reference_s.max()
    early, late = start - time_s[0], stop - time_s[-1]
    shift, gap = min(abs(early), abs(late)), max(time_s[0] - stop, start - time_s[-1])
    if early * late <= 0 or shift < 2 * CLOSE_S:
        return 0.0
    if one_receiver and (gap < CLOCK_JUMP_S or min(start, time_s[0]) > WALL_CLOCK_S):
        return 0.0
    return float(early) if gap > 0 or abs(early - late) < shift / 5 else 0.0
