"""The walkable space of every floor, as square cells that know which of their neighbours a wall shuts off."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from csisurvey.errors import SurveyError
from csisurvey.site import geometry
from csisurvey.site.layout import Site

STEPS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
"""The eight ways out of a cell, anticlockwise from east. Step k + 4 undoes step k."""

USUAL_CELLS = 4000
MOST_CELLS = 200_000
FINEST_M, COARSEST_M = 0.05, 0.5  # the coarsest still fits through a door
WIDEST_SITE_M = 100_000
WALL_CLEARANCE_M = 0.005


class Image(NamedTuple):
    values: np.ndarray  # [row, column], the first row at the lowest y; NaN outside walkable space
    bounds: tuple[float, float, float, float]  # of the outer edges, in metres: x0, y0, x1, y1


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells are sorted by floor. Their centres lie on multiples of `cell_m`."""

    xy: np.ndarray  # [cell, 2] centres, metres
    floor: np.ndarray  # [cell] the floor's id
    neighbours: np.ndarray  # [cell, 8] the cell that each of STEPS leads to; the cell itself where the way is shut
    cell_m: float

    def __len__(self) -> int:
        return len(self.xy)

    @staticmethod
    def over(site: Site, xy: np.ndarray, floor: np.ndarray, cell_m: float | None = None) -> Grid:
        """Cover every floor that has a surveyed position, given as `xy` [n, 2] and `floor` [n]."""
        if not len(xy) or not np.isfinite(xy).all():
            raise SurveyError("There are no surveyed positions to train on.")
        # Centimetres: a walk has a position for each packet, and the outline needs far fewer.
        surveyed = {int(f): np.unique(xy[floor == f].round(2), axis=0) for f in np.unique(floor)}
        areas = {f: geometry.walkable(site, f, positions) for f, positions in surveyed.items()}
        if any(np.ptp(positions, axis=0).max() > WIDEST_SITE_M for positions in surveyed.values()):
            raise SurveyError(f"The survey is over {WIDEST_SITE_M // 1000} km wide. Positions must be in metres.")
        if empty := [f for f, area in areas.items() if area.is_empty]:
            name = next((f.name for f in site.floors if f.id == empty[0]), "a floor")
            raise SurveyError(f"No-go areas cover all of {name}, so there is nowhere to place a device.")
        cell_m = cell_m or _cell_size(list(areas.values()))
        centres, floors, neighbours, count = [], [], [], 0
        for f, area in areas.items():
            barriers = geometry.walls(site, f)
            lattice = _lattice(area, barriers, cell_m)
            centres.append(lattice * cell_m)
            floors.append(np.full(len(lattice), f))
            no_go = [geometry.polygon(shape.vertices) for shape in geometry.shapes_of(site, f, "no-go")]
            neighbours.append(_neighbours(lattice, cell_m, [*shapely.get_parts(barriers), *no_go]) + count)
            count += len(lattice)
        return Grid(np.concatenate(centres), np.concatenate(floors), np.concatenate(neighbours), cell_m)

    def to_state(self, prefix: str = "grid.") -> dict[str, np.ndarray]:
        return {
            f"{prefix}xy": self.xy,
            f"{prefix}floor": self.floor,
            f"{prefix}neighbours": self.neighbours.astype(np.int32),
            f"{prefix}cell_m": np.array([self.cell_m]),
        }

    @staticmethod
    def from_state(state: Mapping[str, np.ndarray], prefix: str = "grid.") -> Grid:
        """Undo `to_state`. Raise ValueError or KeyError where the arrays are not a grid."""
        xy, floor, neighbours = (state[prefix + name] for name in ("xy", "floor", "neighbours"))
        cell_m, count = float(state[f"{prefix}cell_m"].item()), len(xy)
        shaped = (xy.shape, floor.shape, neighbours.shape) == ((count, 2), (count,), (count, len(STEPS)))
        if not (shaped and count and cell_m > 0 and np.isfinite(xy).all()):
            raise ValueError("its grid has the wrong shape")
        if neighbours.min() < 0 or neighbours.max() >= count:
            raise ValueError("its grid refers to cells that do not exist")
        return Grid(xy.astype(float), floor.astype(int), neighbours.astype(np.intp), cell_m)

    @cached_property
    def _trees(self) -> dict[int, tuple[np.ndarray, shapely.STRtree]]:
        cells = {int(f): np.flatnonzero(self.floor == f) for f in np.unique(self.floor)}
        return {f: (index, shapely.STRtree(np.asarray(shapely.points(self.xy[index])))) for f, index in cells.items()}

    def nearest(self, xy: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Return the cell nearest to each position [n, 2] on its floor [n], which must be one of the grid's."""
        found = np.zeros(len(xy), np.intp)
        for f in np.unique(floor):
            cells, tree = self._trees[int(f)]
            found[floor == f] = cells[tree.nearest(shapely.points(xy[floor == f]))]
        return found

    def confine(self, xy: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Move positions [n, 2] the little that it takes to lie among connected cells. Return them and their cells."""
        cells = self.nearest(xy, floor)
        offset = np.clip(xy - self.xy[cells], -self.cell_m / 2, self.cell_m / 2)
        east, north = (offset >= 0).T
        ways = [np.where(east, 0, 4), np.where(north, 2, 6), np.where(north, 3 - 2 * east, 5 + 2 * east)]
        along_x, along_y, diagonal = (self.neighbours[cells, way] != cells for way in ways)
        offset *= np.stack([along_x, along_y], axis=1)
        offset[~diagonal, np.abs(offset[~diagonal]).argmin(axis=1)] = 0
        return self.xy[cells] + offset, cells

    def image(self, values: np.ndarray, floor: int) -> Image:
        """Lay out a value for each cell [cell] as a picture of one of the grid's floors."""
        here = self.floor == floor
        lattice = np.rint(self.xy[here] / self.cell_m).astype(int)
        low, high = lattice.min(axis=0), lattice.max(axis=0)
        picture = np.full((high - low + 1)[::-1], np.nan, np.float32)
        picture[tuple((lattice - low).T[::-1])] = values[here]
        (x0, y0), (x1, y1) = (low - 0.5) * self.cell_m, (high + 0.5) * self.cell_m
        return Image(picture, (float(x0), float(y0), float(x1), float(y1)))


def _cell_size(areas: list[BaseGeometry]) -> float:
    """Return a multiple of FINEST_M: fine on a small site, and never so fine that a huge one exhausts memory."""
    usual = np.clip(np.sqrt(sum(area.area for area in areas) / USUAL_CELLS), FINEST_M, COARSEST_M)
    least = np.sqrt(sum(area.envelope.area for area in areas) / MOST_CELLS)
    return round(float(np.ceil(max(usual, least) / FINEST_M - 1e-9) * FINEST_M), 6)


def _lattice(area: BaseGeometry, walls: BaseGeometry, cell_m: float) -> np.ndarray:
    """Return the whole numbers [cell, 2] whose multiples of `cell_m` are in the area and clear of the walls."""
    x0, y0, x1, y1 = np.array(area.bounds) / cell_m
    columns, rows = np.arange(np.floor(x0), x1 + 1), np.arange(np.floor(y0), y1 + 1)
    lattice = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2).astype(int)
    clear = area.difference(walls.buffer(WALL_CLEARANCE_M))
    shapely.prepare(clear)
    inside = lattice[shapely.contains_xy(clear, *(lattice * cell_m).T)]
    if not len(inside):  # an area narrower than a cell
        return np.rint(shapely.get_coordinates(area.representative_point()) / cell_m).astype(int)
    return inside


def _neighbours(lattice: np.ndarray, cell_m: float, barriers: list[BaseGeometry]) -> np.ndarray:
    own = np.arange(len(lattice))
    place = lattice - lattice.min(axis=0) + 1
    table = np.full(place.max(axis=0) + 2, -1)
    table[tuple(place.T)] = own
    neighbours = np.repeat(own[:, None], len(STEPS), axis=1)
    tree = shapely.STRtree(barriers)
    for k, step in enumerate(STEPS[:4]):
        other = table[tuple((place + step).T)]
        start, end = own[other >= 0], other[other >= 0]
        if barriers:
            moves = shapely.linestrings(np.stack([lattice[start], lattice[end]], axis=1) * cell_m)
            shut = tree.query(moves, predicate="intersects")[0]
            start, end = np.delete(start, shut), np.delete(end, shut)
        neighbours[start, k], neighbours[end, k + 4] = end, start
    return neighbours
