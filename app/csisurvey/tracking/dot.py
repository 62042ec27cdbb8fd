"""The dot that is shown: it follows the filter's estimate, but round walls and not through them."""

import math
from typing import NamedTuple

import numpy as np

from csisurvey.models.grid import Grid
from csisurvey.site import geometry
from csisurvey.site.layout import Site
from csisurvey.tracking.floor_changes import FloorChanges
from csisurvey.tracking.movement import Movement

DETOUR_M = 4.0  # an estimate further than this on foot was not walked to
JUMP_AFTER_S = 0.6  # how long such an estimate must last before the dot starts afresh there
SETTLING_S = 1.5  # the estimate goes on improving for about this long after the device stops
RELEASE_FROM = 0.9  # how surely the device walks, for the dot to be let go at once; a swaying hand stays under it
HOLD_SHARE = 0.6  # of its radius that the estimate of a standing device may wander before the dot moves


class Place(NamedTuple):
    xy: np.ndarray  # [2]
    floor: int


class Shown(NamedTuple):
    xy: np.ndarray  # [2]
    floor: int
    radius90: float  # the estimate's, widened by the dot's distance from it
    jumped: bool  # the dot had to start afresh


class Barriers:
    """The walls of a grid's floors, the ways round them, and the ways between floors."""

    def __init__(self, grid: Grid, site: Site) -> None:
        self._lattice = grid.lattice
        self._solid = {int(floor): geometry.walls(site, floor) for floor in np.unique(grid.floor)}
        self.floor_changes = FloorChanges(grid, site.shapes)

    def towards(self, start: Place, goal: Place) -> np.ndarray | None:
        """Return the furthest point of the walk to `goal` that is in sight of `start`, or None if it is a long way."""
        if start.floor != goal.floor or math.dist(goal.xy, start.xy) > DETOUR_M:
            return None
        walls = self._solid[start.floor]
        if geometry.in_sight(walls, start.xy, goal.xy):
            return goal.xy
        route = self._route(*self._lattice.nearest(np.array([start.xy, goal.xy]), np.full(2, start.floor)))
        if route is None:
            return None
        points = self._lattice.xy[route]
        visible = points[geometry.in_sight(walls, start.xy, points)]
        return visible[-1] if len(visible) else start.xy

    def _route(self, start: int, goal: int) -> list[int] | None:
        """Return the squares of a shortest walk, by a search outwards from the goal."""
        neighbours = self._lattice.neighbours
        onward = np.full(len(neighbours), -1)  # the next square towards the goal; -1 until the search arrives
        onward[goal] = goal
        front = np.array([goal])
        for _ in range(int(DETOUR_M / self._lattice.square_m) + 1):
            if onward[start] >= 0:
                route = [start]
                while route[-1] != goal:
                    route.append(onward[route[-1]])
                return route
            reached = neighbours[front]
            new = onward[reached] < 0
            onward[reached[new]] = front[np.nonzero(new)[0]]
            front = np.unique(reached[new])
        return None


class Dot:
    """One device's shown position. It is held once the estimate has stayed in one spot for a while."""

    def __init__(self, barriers: Barriers) -> None:
        self._barriers = barriers
        self._place: Place | None = None
        self._cut_off_s = 0.0
        self._settled_s = 0.0
        self._held_xy = np.full(2, np.nan)

    def follow(self, estimate: Place, radius90: float, movement: Movement) -> Shown:
        """Move towards the estimate for the next window."""
        place, seconds = self._place or estimate, movement.seconds
        crossing = self._barriers.floor_changes.crossing(place.floor, place.xy, estimate.floor, estimate.xy)
        comes_out = crossing is not None and self._cut_off_s > 0
        step = self._barriers.towards(place, estimate)
        self._cut_off_s = self._cut_off_s + seconds if step is None else 0.0
        jumped = self._place is None or comes_out or self._cut_off_s >= JUMP_AFTER_S
        strayed = math.dist(estimate.xy, self._held_xy) > HOLD_SHARE * radius90
        if jumped or strayed or movement.walking > RELEASE_FROM:
            self._held_xy = estimate.xy
            self._settled_s = 0.0
        if jumped:
            place = Place(crossing.exit, estimate.floor) if crossing else estimate
            self._cut_off_s = 0.0
        elif crossing:  # the dot goes to the stairs or the lift with this fix, and comes out with the next
            to_entry = self._barriers.towards(place, Place(crossing.entry, place.floor))
            place = place if to_entry is None else Place(to_entry, place.floor)
        elif step is not None and self._settled_s < SETTLING_S:
            place = Place(step, estimate.floor)
            self._settled_s += min(seconds, SETTLING_S / 2)  # one long pause does not settle it
            if self._settled_s >= SETTLING_S:
                self._held_xy = step
        self._place = place
        return Shown(place.xy, place.floor, math.hypot(radius90, math.dist(place.xy, estimate.xy)), jumped)
