"""When a receiver is known to have been listening."""

import math
from collections import deque

Intervals = tuple[tuple[float, float], ...]  # each from a start to an end, on the wall clock
THROUGHOUT: Intervals = ((-math.inf, math.inf),)

SLACK_S = 0.5  # how late word of a receiver may come: five heartbeats. More would hide a receiver that has stopped
MOST_INTERVALS = 4096  # bounds memory; the time of older ones counts as unknown


class Listening:
    """A receiver's listening intervals. Its packets and its heartbeat extend the open one, until that is broken."""

    def __init__(self) -> None:
        self.start = math.inf  # of the open interval
        self.end = -math.inf
        self._closed: deque[tuple[float, float]] = deque(maxlen=MOST_INTERVALS)
        self._earliest_start = -math.inf
        self._broken_at = -math.inf

    def extend(self, start: float, end: float) -> None:
        """Note that it listened from `start` to `end`. A time that is unknown is minus infinity, and shows nothing."""
        if end == -math.inf or end < self._earliest_start:
            return
        if start == -math.inf:
            start = end
        self.start = min(self.start, max(start, self._earliest_start))
        self.end = max(self.end, end)

    def interrupt(self, now: float, unknown_until: float = -math.inf) -> None:
        """Close the open interval. The next one cannot start before `unknown_until`."""
        if self.start <= self.end:
            self._closed.append((self.start, self.end))
        self._earliest_start = max(self._earliest_start, self.end, unknown_until)
        self._broken_at = now
        self.start = math.inf
        self.end = -math.inf

    def during(self, started: float, first: float, last: float, online: bool) -> Intervals:
        """Return the intervals within a recording, begun at `started`, whose packets run from `first` to `last`.

        An interval that reaches either end of the packets runs on to infinity there.
        """
        start_slack = SLACK_S if self._broken_at < started else 0.0
        end_slack = SLACK_S if online else 0.0
        intervals = [widen(start, end, first, last) for start, end in self._closed if _meets(start, end, first, last)]
        if _meets(self.start, self.end, first, last):
            intervals.append(widen(self.start, self.end, first + start_slack, last - end_slack))
        return THROUGHOUT if THROUGHOUT[0] in intervals else tuple(intervals)


def widen(start: float, end: float, first: float, last: float) -> tuple[float, float]:
    """Return an interval, with no start if it begins by `first`, and with no end if it lasts until `last`."""
    return (-math.inf if start <= first else start), (math.inf if end >= last else end)


def clip(intervals: Intervals, first: float, last: float) -> Intervals:
    """Return the parts of the intervals that lie from `first` to `last`."""
    return tuple((max(start, first), min(end, last)) for start, end in intervals if _meets(start, end, first, last))


def _meets(start: float, end: float, first: float, last: float) -> bool:
    return start <= last and end >= first
