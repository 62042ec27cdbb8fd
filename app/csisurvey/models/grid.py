"""The walkable space of every floor, as square cells that know which of their neighbours a wall shuts off."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from csisurvey.errors import SurveyError
from csisurvey.models.record import Axes, Record
from csisurvey.site import geometry
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.places import ON_A_WALK
from csisurvey.survey.windows import mean_positions

STEPS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
"""The eight ways out of a cell, anticlockwise from east. Step k + 4 undoes step k."""

USUAL_CELLS = 4000  # more are finer, and slow every fix
MOST_CELLS = 200_000  # bounds the memory of a huge site
FINEST_M, COARSEST_M = 0.05, 0.5  # the coarsest still fits through a door
WIDEST_SITE_M = 100_000
WALL_CLEARANCE_M = 0.005  # a centre on a wall would be on both sides of it


class Image(NamedTuple):
    values: np.ndarray  # [row, column], the first row at the lowest y; NaN outside walkable space
    bounds: tuple[float, float, float, float]  # of the outer edges, in metres: x0, y0, x1, y1


@dataclass(frozen=True, eq=False)
class Grid(Record):
    """Cells are sorted by floor. Their centres lie on multiples of `cell_m`."""

    prefix = "grid."

    xy: Annotated[np.ndarray, Axes("cell", 2)]  # centres, metres
    floor: Annotated[np.ndarray, Axes("cell")]  # the floor's id
    # The cell that each of STEPS leads to; the cell itself where the way is shut.
    neighbours: Annotated[np.ndarray, Axes("cell", len(STEPS))]
    cell_m: float

    def __post_init__(self) -> None:
        if not (len(self) and self.cell_m > 0 and np.isfinite(self.xy).all()):
            raise ValueError("its grid has no cells")
        if self.neighbours.min() < 0 or self.neighbours.max() >= len(self):
            raise ValueError("its grid refers to cells that do not exist")

    def __len__(self) -> int:
        return len(self.xy)

    @staticmethod
    def over_survey(site: Site, data: Dataset) -> Grid:
        """Cover a survey. The visits to a place count as one position, or they would pass for a fine spacing."""
        xy, stands = data.xy.astype(float), data.place != ON_A_WALK
        xy[stands] = mean_positions(xy[stands], data.place[stands])[data.place[stands]]
        return Grid.over(site, xy, data.floor)

    @staticmethod
    def over(site: Site, xy: np.ndarray, floor: np.ndarray, cell_m: float | None = None) -> Grid:
        """Cover every floor that has a surveyed position, given as `xy` [n, 2] and `floor` [n]."""
        if not len(xy) or not np.isfinite(xy).all():
            raise SurveyError("There are no surveyed positions to train on.")
        # Centimetres: a walk has a position for each packet, and the outline needs far fewer.
        surveyed = {int(level): np.unique(xy[floor == level].round(2), axis=0) for level in np.unique(floor)}
        areas = {level: geometry.walkable(site, level, positions) for level, positions in surveyed.items()}
        if any(np.ptp(positions, axis=0).max() > WIDEST_SITE_M for positions in surveyed.values()):
            raise SurveyError(f"The survey is over {WIDEST_SITE_M // 1000} km wide. Positions must be in metres.")
        if empty := [level for level, area in areas.items() if area.is_empty]:
            name = next((item.name for item in site.floors if item.id == empty[0]), "a floor")
            raise SurveyError(f"No-go areas cover all of {name}, so there is nowhere to place a device.")
        cell_m = cell_m or _cell_size(list(areas.values()))
        centres, floors, neighbours = [], [], []
        count = 0
        for level, area in areas.items():
            barriers = geometry.walls(site, level)
            lattice = _lattice(area, barriers, cell_m)
            centres.append(lattice * cell_m)
            floors.append(np.full(len(lattice), level))
            no_go = [geometry.polygon(shape.vertices) for shape in geometry.shapes_of(site, level, "no-go")]
            neighbours.append(_neighbours(lattice, cell_m, [*shapely.get_parts(barriers), *no_go]) + count)
            count += len(lattice)
        return Grid(np.concatenate(centres), np.concatenate(floors), np.concatenate(neighbours, dtype=np.int32), cell_m)

    @cached_property
    def _trees(self) -> dict[int, tuple[np.ndarray, shapely.STRtree]]:
        cells = {int(level): np.flatnonzero(self.floor == level) for level in np.unique(self.floor)}
        return {
            level: (index, shapely.STRtree(np.asarray(shapely.points(self.xy[index]))))
            for level, index in cells.items()
        }

    def nearest(self, xy: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Return the cell nearest to each position [n, 2] on its floor [n], which must be one of the grid's."""
        found = np.zeros(len(xy), np.intp)
        for level in np.unique(floor):
            cells, tree = self._trees[int(level)]
            found[floor == level] = cells[tree.nearest(shapely.points(xy[floor == level]))]
        return found

    def confine(self, xy: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Move positions [n, 2] the little that it takes to lie among connected cells. Return them and their cells."""
        cells = self.nearest(xy, floor)
        offset = np.clip(xy - self.xy[cells], -self.cell_m / 2, self.cell_m / 2)
        east, north = (offset >= 0).T
        # The numbers in STEPS of the ways towards the offset: along x, along y, and along both.
        corner = np.where(north, np.where(east, 1, 3), np.where(east, 7, 5))
        ways = [np.where(east, 0, 4), np.where(north, 2, 6), corner]
        along_x, along_y, diagonal = (self.neighbours[cells, way] != cells for way in ways)
        offset[~np.stack([along_x, along_y], axis=1)] = 0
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
    index = lattice - lattice.min(axis=0) + 1  # into a table with an empty border
    table = np.full(index.max(axis=0) + 2, -1)
    table[tuple(index.T)] = own
    neighbours = np.repeat(own[:, None], len(STEPS), axis=1)
    tree = shapely.STRtree(barriers)
    for way, step in enumerate(STEPS[:4]):
        other = table[tuple((index + step).T)]
        start, end = own[other >= 0], other[other >= 0]
        if barriers:
            moves = shapely.linestrings(np.stack([lattice[start], lattice[end]], axis=1) * cell_m)
            shut = tree.query(moves, predicate="intersects")[0]
            start, end = np.delete(start, shut), np.delete(end, shut)
        neighbours[start, way] = end
        neighbours[end, way + 4] = start
    return neighbours
