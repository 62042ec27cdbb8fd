"""The cells in which a model weighs a window: the squares of a lattice or, on a large site, groups of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.models.lattice import STEPS, Image, Lattice
from csisurvey.models.merging import cell_numbers
from csisurvey.models.record import Axes, Record, SavedAs
from csisurvey.site import geometry
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.places import ON_A_WALK
from csisurvey.survey.windows import mean_positions

WIDEST_SITE_M = 100_000


@dataclass(frozen=True, eq=False)
class Squares(Record):
    """The lattice under merged cells, in few bytes."""

    prefix = "grid.squares."

    corner: Annotated[np.ndarray, Axes(2)]
    steps: Annotated[np.ndarray, Axes("square", 2)]  # from `corner`
    open_ways: Annotated[np.ndarray, Axes("square", 1)]  # a bit for each of STEPS
    cell: Annotated[np.ndarray, Axes("square")]

    @staticmethod
    def of(lattice: Lattice, cell: np.ndarray) -> Squares:
        corner = lattice.steps.min(axis=0)
        steps, cell = (each.astype(np.min_scalar_type(each.max())) for each in (lattice.steps - corner, cell))
        return Squares(corner, steps, np.packbits(lattice.open_ways, axis=1), cell)


@dataclass(frozen=True, eq=False)
class Grid(Record):
    """Cells are sorted by floor."""

    prefix = "grid."

    xy: Annotated[np.ndarray, Axes("cell", 2)]  # centres, metres
    floor: Annotated[np.ndarray, Axes("cell")]  # the floor's id
    # A cell that each of STEPS leads to; the cell itself where the way is shut.
    neighbours: Annotated[np.ndarray, Axes("cell", len(STEPS))]
    square_m: Annotated[float, SavedAs("cell_m")]
    squares: Squares | None = None  # None where each cell is one square
    spacing_m: float | None = None  # of the survey; None where it was not made for one, or by an earlier version

    def __post_init__(self) -> None:
        if not (len(self) and self.square_m > 0 and np.isfinite(self.xy).all()):
            raise ValueError("its grid has no cells")
        if any(cells.min() < 0 or cells.max() >= len(self) for cells in (self.neighbours, self.cell_of)):
            raise ValueError("its grid refers to cells that do not exist")

    def __len__(self) -> int:
        return len(self.xy)

    @staticmethod
    def over_survey(site: Site, data: Dataset) -> Grid:
        """Cover a survey. The visits to a place count as one position, or they would pass for a fine spacing."""
        xy, stands = data.xy.astype(float), data.place != ON_A_WALK
        xy[stands] = mean_positions(xy[stands], data.place[stands])[data.place[stands]]
        moved = np.r_[True, (np.diff(xy, axis=0) != 0).any(axis=1) | (np.diff(data.floor) != 0)][: len(xy)]
        xy, floor = xy[moved], data.floor[moved]
        grid = Grid.over(site, xy, floor)
        spacings = [geometry.spacing(xy[floor == level].round(2)) for level in np.unique(floor)]
        return replace(grid, spacing_m=float(np.median(spacings)))

    @staticmethod
    def over(site: Site, xy: np.ndarray, floor: np.ndarray, square_m: float | None = None) -> Grid:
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
        lattice = Lattice.over(site, areas, square_m)
        return Grid._of_squares(lattice, cell_numbers(lattice, surveyed))

    @staticmethod
    def _of_squares(lattice: Lattice, cell: np.ndarray) -> Grid:
        count = cell.max() + 1
        if count == len(lattice):
            return Grid(lattice.xy, lattice.floor, lattice.neighbours, lattice.square_m)
        floor = np.empty(count, int)
        floor[cell] = lattice.floor
        neighbours = np.repeat(np.arange(count, dtype=np.int32)[:, None], len(STEPS), axis=1)
        reached = cell[lattice.neighbours]
        square, way = np.nonzero(reached != cell[:, None])
        neighbours[cell[square], way] = reached[square, way]
        return Grid(mean_positions(lattice.xy, cell), floor, neighbours, lattice.square_m, Squares.of(lattice, cell))

    @cached_property
    def lattice(self) -> Lattice:
        """The squares, which say where one can stand and walk."""
        if (squares := self.squares) is None:
            return Lattice(np.rint(self.xy / self.square_m).astype(int), self.floor, self.neighbours, self.square_m)
        open_ways = np.unpackbits(squares.open_ways, axis=1).astype(bool)
        return Lattice.joined(
            squares.corner + squares.steps.astype(int), self.floor[self.cell_of], open_ways, self.square_m
        )

    @cached_property
    def cell_of(self) -> np.ndarray:
        """Each square's cell, [square]."""
        return np.arange(len(self)) if self.squares is None else self.squares.cell.astype(np.intp)

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many squares each cell has, [cell]. A device is as likely in any square, so this is the cells' prior."""
        return np.bincount(self.cell_of).astype(np.float32)

    @cached_property
    def widths_m(self) -> np.ndarray:
        """The side of a square with each cell's area, [cell]."""
        return np.sqrt(self.sizes, dtype=float) * self.square_m

    @cached_property
    def cell_m(self) -> float:
        """The usual cell's width."""
        return float(np.median(self.widths_m))

    def nearest(self, xy: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Return the cell of each position [n, 2] on its floor [n], which must be one of the grid's."""
        return self.cell_of[self.lattice.nearest(xy, floor)]

    def image(self, values: np.ndarray, floor: int) -> Image:
        """Lay out a value for each cell [cell] as a picture of one of the floors, with a pixel for each square."""
        return self.lattice.image(values.take(self.cell_of), floor)
