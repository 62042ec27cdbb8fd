"""Smoothing: where a device was, judged by where the particles that fit what came next had been."""

from collections import deque
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from csisurvey.models.posterior import draw, summarise_points
from csisurvey.tracking.belief import Cloud
from csisurvey.tracking.dot import Dot, Place
from csisurvey.tracking.filter import Tracked, Tracker
from csisurvey.tracking.movement import Movement

LAG_S = 4.0  # of hindsight: later windows add little, and by then the particles have few ancestors
REVISE_EVERY_S = 1.0  # more often keeps a recording nearer its final form, and takes longer
POOLED = 4  # revisions whose ancestors are pooled, since those of one are few
MOST_WINDOWS = 200  # in LAG_S; at a higher rate the lag is shorter, which bounds the memory
# These two were chosen so that about nine fixes in ten lie inside the radius, on traced and simulated walks.
SPREAD_SHARE = 0.95  # of the ancestors' spread
RADIUS_SHARE = 0.85  # of the tracked radius, most of which is the map's own error, which no hindsight removes


@dataclass
class _Past:
    """One window's particles, and the draws from them that hindsight has made."""

    time_s: float  # the window's own, which may be unknown
    clock_s: float
    tracked: Tracked
    movement: Movement
    cloud: Cloud
    drawn: np.ndarray  # [draw] numbers of particles
    revisions: int = 0


class Revision(NamedTuple):
    """Better fixes for a device's latest windows, in the order in which they were added."""

    time_s: list[float]
    tracked: list[Tracked]


class Hindsight:
    """A fixed-lag smoother. It keeps the last few seconds of one tracker's particles."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._past: deque[_Past] = deque()
        self._dot = Dot(tracker.barriers)  # as it stood before the oldest window that is kept
        self._clock_s = 0.0
        self._revised_s = 0.0

    def add(self, time_s: float, tracked: Tracked) -> None:
        """Keep the tracker's latest window, with its fix. Call it after every one."""
        cloud, movement = self._tracker.cloud, self._tracker.movement
        # A pause takes little of the lag, or a slow stream would have no hindsight at all.
        self._clock_s += min(max(movement.seconds, LAG_S / MOST_WINDOWS), REVISE_EVERY_S)
        self._past.append(_Past(time_s, self._clock_s, tracked, movement, cloud, draw(cloud.weights[None])[0]))

    @property
    def is_due(self) -> bool:
        return self._clock_s - self._revised_s >= REVISE_EVERY_S

    def revise(self) -> Revision:
        """Return fixes for all the windows that are kept, and then let go of those that have had their hindsight."""
        self._revised_s = self._clock_s
        self._trace_back()
        kept = list(self._past)
        points = np.array([past.cloud.position[past.drawn] for past in kept])
        fixes = summarise_points(self._tracker.grid, points, np.array([past.cloud.cell[past.drawn] for past in kept]))
        dot = copy(self._dot)
        revised = []
        for past, xy, floor, spread in zip(kept, fixes.xy, fixes.floor.tolist(), fixes.radius90, strict=True):
            radius90 = max(SPREAD_SHARE * spread, RADIUS_SHARE * past.tracked.radius90)
            shown = dot.follow(Place(xy, floor), radius90, past.movement)
            revised.append(past.tracked._replace(**shown._asdict()))
            if past.clock_s < self._clock_s - LAG_S:
                self._past.popleft()
                self._dot = copy(dot)
        return Revision([past.time_s for past in kept], revised)

    def _trace_back(self) -> None:
        """Put the ancestors of the newest particles among each window's draws."""
        ancestors = self._past[-1].drawn
        for past in reversed(self._past):
            # A window's first revision comes too soon after it to be worth keeping in the pool.
            replaced = slice(None) if past.revisions < 2 else slice(past.revisions % POOLED, None, POOLED)
            past.drawn[replaced] = ancestors[replaced]
            past.revisions += 1
            ancestors = past.cloud.parent[ancestors]
