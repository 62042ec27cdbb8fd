"""Where a device changes floor: the stairs and lifts that are drawn, as squares of the lattice."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import permutations
from typing import NamedTuple

import numpy as np
import shapely

from csisurvey.models.grid import Grid
from csisurvey.models.lattice import Lattice
from csisurvey.site.geometry import polygon
from csisurvey.site.layout import Shape
from csisurvey.site.passages import passages
from csisurvey.tracking.motion import LONGEST_WALK_S, Particles

# These were chosen on simulated walks, as in benchmarks/stairs.py but with another seed.
CHANGES_A_SECOND = 0.3  # of a device on stairs or in a lift: more follows it sooner, and misleads more in passing
THROUGH_SLAB = 1e-3  # multiplies the odds of a restart on a joined floor: less is steadier, and slower to recover
LONGEST_HELD_BACK_S = 2.0  # by those odds, since some stairs are not drawn: the most that they delay a recovery
NEAR_M = 2.0  # from an end, within which a dot is taken to have used it: about the error of a poor fix


class Crossing(NamedTuple):
    """The positions [xy] at which a device leaves one floor and reaches another."""

    entry: np.ndarray
    exit: np.ndarray


class FloorChanges:
    """It holds nothing of any one device, and does nothing on a site with no joined ends."""

    def __init__(self, grid: Grid, shapes: Iterable[Shape]) -> None:
        self._grid = grid
        floors, self._floor_index = np.unique(grid.floor, return_inverse=True)
        self._restart_odds = np.ones((len(floors), len(floors)))  # [from, to]
        # By the floors that they lead from and to: the squares of an entry, and those of its exit.
        self._ways: dict[tuple[int, int], list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
        moves = [np.empty((0, 2), int)]  # [move, from and to] squares
        for ends in passages(shape for shape in shapes if shape.floor in floors):
            placed = [(end.floor, _squares_of(grid.lattice, end)) for end in ends]
            for (start, entry), (goal, exit_) in permutations(placed, 2):
                if start != goal:
                    self._ways[start, goal].append((entry, exit_))
                    self._restart_odds[tuple(np.searchsorted(floors, (start, goal)))] = THROUGH_SLAB
                    moves.append(np.column_stack([entry, _matching_squares(grid.lattice, entry, exit_)]))
        # The squares that square s leads to are `_leads_to[_first[s] : _first[s] + _count[s]]`.
        origins, self._leads_to = np.unique(np.concatenate(moves), axis=0).T
        self._count = np.bincount(origins, minlength=len(grid.lattice))
        self._first = np.cumsum(self._count) - self._count

    def __bool__(self) -> bool:
        return bool(self._ways)

    def carry(self, particles: Particles, seconds: float, log: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Take some of the particles that are on stairs or in a lift to another end.

        Return what that adds to each one's log weight [particle], which has counted the log-likelihood `log` [cell].
        """
        chance = -math.expm1(-CHANGES_A_SECOND * min(seconds, LONGEST_WALK_S))
        moved = np.flatnonzero(self._count.take(particles.square))
        moved = moved[random.random(len(moved)) < chance]
        before = particles.square[moved]
        after = self._leads_to[self._first[before] + random.integers(self._count[before])]
        particles.square[moved] = after
        particles.position[moved] += (self._grid.lattice.xy[after] - self._grid.lattice.xy[before]) @ (1, 1j)
        gain = np.zeros(len(particles))
        gain[moved] = log[self._grid.cell_of[after]] - log[self._grid.cell_of[before]]
        return gain

    def restart_odds(self, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return what multiplies the odds of a restart in each cell [cell], for particles in `cells`."""
        floor = np.bincount(self._floor_index.take(cells), weights).argmax()
        return self._restart_odds[floor].take(self._floor_index)

    def crossing(self, start: int, start_xy: np.ndarray, goal: int, goal_xy: np.ndarray) -> Crossing | None:
        """Return the shortest way between positions on two floors, if each is near an end of one passage."""
        shortest_m, shortest = math.inf, None
        for entry, exit_ in self._ways.get((start, goal), ()):
            way = Crossing(self._nearest(entry, start_xy), self._nearest(exit_, goal_xy))
            walks_m = math.dist(start_xy, way.entry), math.dist(way.exit, goal_xy)
            if max(walks_m) <= NEAR_M and sum(walks_m) < shortest_m:
                shortest_m, shortest = sum(walks_m), way
        return shortest

    def _nearest(self, squares: np.ndarray, xy: np.ndarray) -> np.ndarray:
        centres = self._grid.lattice.xy[squares]
        return centres[np.hypot(*(centres - xy).T).argmin()]


def _squares_of(lattice: Lattice, end: Shape) -> np.ndarray:
    """Return the squares inside an end or, where it lies outside walkable space, those nearest to it."""
    squares = np.flatnonzero(lattice.floor == end.floor)
    area = polygon(end.vertices)
    distance = shapely.distance(
        shapely.multipoints(end.vertices) if area.is_empty else area, shapely.points(lattice.xy[squares])
    )
    inside = distance == 0
    return squares[inside if inside.any() else distance <= distance.min() + lattice.square_m]


def _matching_squares(lattice: Lattice, entry: np.ndarray, exit_: np.ndarray) -> np.ndarray:
    """Return for each square of one end the square that lies alike in the other, whatever the two floors' origins."""
    shifted = lattice.xy[entry] - lattice.xy[entry].mean(axis=0) + lattice.xy[exit_].mean(axis=0)
    return exit_[shapely.STRtree(np.asarray(shapely.points(lattice.xy[exit_]))).nearest(shapely.points(shifted))]
