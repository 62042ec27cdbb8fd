"""The walkable space of every floor, as small squares that know which of their neighbours a wall shuts off."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from csisurvey.site import geometry
from csisurvey.site.layout import Site

STEPS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
"""The eight ways out of a square, anticlockwise from east. Step k + 4 undoes step k."""

USUAL_SQUARES = 4000  # more are finer, and slow every fix on a small site
MOST_SQUARES = 200_000  # bounds the memory of a huge site
FINEST_M, COARSEST_M = 0.05, 0.5  # the coarsest still fits through a door
WALL_CLEARANCE_M = 0.005  # a centre on a wall would be on both sides of it
NO_SQUARE = -1
LARGEST_TABLE = 50 * MOST_SQUARES  # only a damaged model comes near it


class Image(NamedTuple):
    values: np.ndarray  # [row, column], the first row at the lowest y; NaN outside walkable space
    bounds: tuple[float, float, float, float]  # of the outer edges, in metres: x0, y0, x1, y1


class _Table:
    """One floor's squares by column and row, with an empty border."""

    def __init__(self, steps: np.ndarray, numbers: np.ndarray) -> None:
        self.corner = steps.min(axis=0) - 1
        shape = steps.max(axis=0) - self.corner + 2
        if shape.prod(dtype=float) > LARGEST_TABLE:
            raise ValueError("its grid is too wide")
        self.squares = np.full(shape, NO_SQUARE)
        self.squares[tuple((steps - self.corner).T)] = numbers
        self._last = np.array(self.squares.shape) - 1

    def at(self, steps: np.ndarray) -> np.ndarray:
        """Return the square at each of `steps` [n, 2], or NO_SQUARE."""
        column, row = np.minimum(np.maximum(steps - self.corner, 0), self._last).T
        return self.squares[column, row]


@dataclass(frozen=True, eq=False)
class Lattice:
    """Squares are sorted by floor."""

    steps: np.ndarray  # [square, 2] whole numbers, which `square_m` multiplies to give the centres
    floor: np.ndarray  # [square] the floor's id
    neighbours: np.ndarray  # [square, way] where each of STEPS leads; the square itself where the way is shut
    square_m: float

    def __len__(self) -> int:
        return len(self.steps)

    @cached_property
    def xy(self) -> np.ndarray:
        """The centres in metres, [square, 2]."""
        return self.steps * self.square_m

    @staticmethod
    def over(site: Site, areas: dict[int, BaseGeometry], square_m: float | None = None) -> Lattice:
        """Cover the walkable `areas` of some floors, which are keyed by their ids in rising order."""
        square_m = square_m or _square_size(list(areas.values()))
        steps, floors, open_ways = [], [], []
        for floor, area in areas.items():
            walls = geometry.walls(site, floor)
            no_go = geometry.polygons_of(site, floor, "no-go")
            steps.append(_steps_within(area, walls, square_m))
            floors.append(np.full(len(steps[-1]), floor))
            open_ways.append(_open_ways(steps[-1], square_m, [*shapely.get_parts(walls), *no_go]))
        return Lattice.joined(np.concatenate(steps), np.concatenate(floors), np.concatenate(open_ways), square_m)

    @staticmethod
    def joined(steps: np.ndarray, floor: np.ndarray, open_ways: np.ndarray, square_m: float) -> Lattice:
        """Join squares to those beside them, wherever `open_ways` [square, way] allows."""
        neighbours = np.empty(open_ways.shape, np.int32)
        for level in np.unique(floor):
            own = np.flatnonzero(floor == level)
            table = _Table(steps[own], own)
            beside = np.stack([table.at(steps[own] + step) for step in STEPS], axis=1)
            neighbours[own] = np.where(open_ways[own] & (beside != NO_SQUARE), beside, own[:, None])
        return Lattice(steps, floor, neighbours, square_m)

    @property
    def open_ways(self) -> np.ndarray:
        """Whether each of STEPS leads out of each square, [square, way]."""
        return self.neighbours != np.arange(len(self))[:, None]

    def nearest(self, xy: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Return the square nearest to each position [n, 2] on its floor [n], which must be one of the lattice's."""
        found = np.zeros(len(xy), np.intp)
        steps = np.rint(xy / self.square_m).astype(int)
        for level in set(floor.tolist()):
            here = floor == level
            found[here] = self._tables[level].at(steps[here])
            if (outside := here & (found == NO_SQUARE)).any():
                edge, tree = self._edges[level]
                found[outside] = edge[tree.nearest(shapely.points(xy[outside]))]
        return found

    def confine(self, xy: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Move positions [n, 2] the little that it takes to lie among connected squares."""
        squares = self.nearest(xy, floor)
        offset = np.clip(xy - self.xy[squares], -self.square_m / 2, self.square_m / 2)
        east, north = (offset >= 0).T
        # The numbers in STEPS of the ways towards the offset: along x, along y, and along both.
        corner = np.where(north, np.where(east, 1, 3), np.where(east, 7, 5))
        ways = [np.where(east, 0, 4), np.where(north, 2, 6), corner]
        along_x, along_y, diagonal = (self.neighbours[squares, way] != squares for way in ways)
        offset[~np.stack([along_x, along_y], axis=1)] = 0
        offset[~diagonal, np.abs(offset[~diagonal]).argmin(axis=1)] = 0
        return self.xy[squares] + offset

    def image(self, values: np.ndarray, floor: int) -> Image:
        """Lay out a value for each square [square] as a picture of one of the floors."""
        table = self._tables[floor]
        squares = table.squares[1:-1, 1:-1].T
        picture = np.where(squares == NO_SQUARE, np.nan, values.take(squares)).astype(np.float32)
        low = (table.corner + 0.5) * self.square_m
        (x0, y0), (x1, y1) = low.tolist(), (low + np.array(picture.shape[::-1]) * self.square_m).tolist()
        return Image(picture, (x0, y0, x1, y1))

    @cached_property
    def _tables(self) -> dict[int, _Table]:
        squares = {floor: np.flatnonzero(self.floor == floor) for floor in np.unique(self.floor).tolist()}
        return {floor: _Table(self.steps[own], own) for floor, own in squares.items()}

    @cached_property
    def _edges(self) -> dict[int, tuple[np.ndarray, shapely.STRtree]]:
        """Each floor's squares that have a side shut. One of them is the nearest to any position outside all."""
        on_edge = ~self.open_ways[:, ::2].all(axis=1)
        squares = {floor: np.flatnonzero(on_edge & (self.floor == floor)) for floor in self._tables}
        return {
            floor: (own, shapely.STRtree(np.asarray(shapely.points(self.xy[own])))) for floor, own in squares.items()
        }


def _square_size(areas: list[BaseGeometry]) -> float:
    """Return a multiple of FINEST_M: fine on a small site, and never so fine that a huge one exhausts memory."""
    usual = np.clip(np.sqrt(sum(area.area for area in areas) / USUAL_SQUARES), FINEST_M, COARSEST_M)
    least = np.sqrt(sum(area.envelope.area for area in areas) / MOST_SQUARES)
    return round(float(np.ceil(max(usual, least) / FINEST_M - 1e-9) * FINEST_M), 6)


def _steps_within(area: BaseGeometry, walls: BaseGeometry, square_m: float) -> np.ndarray:
    """Return the whole numbers [square, 2] whose multiples of `square_m` are in the area and clear of the walls."""
    x0, y0, x1, y1 = np.array(area.bounds) / square_m
    columns, rows = np.arange(np.floor(x0), x1 + 1), np.arange(np.floor(y0), y1 + 1)
    steps = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2).astype(int)
    clear = area.difference(walls.buffer(WALL_CLEARANCE_M))
    shapely.prepare(clear)
    inside = steps[shapely.contains_xy(clear, *(steps * square_m).T)]
    if not len(inside):  # an area narrower than a square
        return np.rint(shapely.get_coordinates(area.representative_point()) / square_m).astype(int)
    return inside


def _open_ways(steps: np.ndarray, square_m: float, barriers: list[BaseGeometry]) -> np.ndarray:
    """Say which of STEPS meet no barrier on their way to another square of one floor, [square, way]."""
    open_ways = np.ones((len(steps), len(STEPS)), bool)
    if not barriers:
        return open_ways
    # No step is longer than 1.5 squares, so only those that start so near a barrier need trying.
    beside = shapely.union_all(shapely.buffer(barriers, 1.5 * square_m, quad_segs=4))
    shapely.prepare(beside)
    near = np.flatnonzero(shapely.contains_xy(beside, *(steps * square_m).T))
    table, tree = _Table(steps, np.arange(len(steps))), shapely.STRtree(barriers)
    for way, step in enumerate(STEPS[:4]):
        other = table.at(steps[near] + step)
        start, end = near[other != NO_SQUARE], other[other != NO_SQUARE]
        moves = shapely.linestrings(np.stack([steps[start], steps[end]], axis=1) * square_m)
        shut = tree.query(moves, predicate="intersects")[0]
        open_ways[start[shut], way] = open_ways[end[shut], way + 4] = False
    return open_ways
