"""Where a click lands when drawing: on a corner, on a line, or square to the last vertex.

What the user drew comes before the picture's own lines. Round numbers attract only where the metre grid is on show.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from csisurvey.site.layout import AREAS, XY, Shape

LEAST_CORNER_SINE = 0.3  # lines that meet more shallowly than 17° cross at no definite spot
GRID_STEPS_M = (0.01, 0.05, 0.1, 0.5, 1.0)


class Snap(NamedTuple):
    xy: XY
    to: Literal["corner", "line", "grid", "nothing"]


def outline(shape: Shape) -> tuple[XY, ...]:
    """Return a shape's vertices, with the first repeated at the end if it is an area."""
    return shape.vertices + shape.vertices[:1] if shape.kind in AREAS else shape.vertices


class _Lines:
    """Positions are held as complex numbers, x + iy, which makes distances and projections one operation each."""

    def __init__(self, sides: object) -> None:
        self.start, self.end = (np.array(sides).reshape(-1, 2, 2) @ (1, 1j)).T

    def nearest_points(self, spot: complex) -> np.ndarray:
        """Return the nearest point of each side."""
        along = self.end - self.start
        share = ((spot - self.start) / np.where(along == 0, 1, along)).real  # of the way from start to end
        return self.start + along * share.clip(0, 1)

    def within(self, spot: complex, reach: float) -> np.ndarray:
        return np.flatnonzero(np.abs(self.nearest_points(spot) - spot) <= reach)

    def crossings(self, sides: np.ndarray) -> np.ndarray:
        """Return where these sides would cross each other, if continued. Nearly parallel ones do not."""
        start, along = self.start[sides], self.end[sides] - self.start[sides]
        # start₁ + share × along₁ is on line 2 where its cross product with along₂, Im(z × conj along₂), is start₂'s.
        sine = (along[:, None] * along.conj()).imag
        one, other = np.nonzero(np.abs(sine) > LEAST_CORNER_SINE * np.abs(along[:, None] * along))
        return start[one] + along[one] * ((start[other] - start[one]) * along[other].conj()).imag / sine[one, other]


class Snapper:
    def __init__(self, shapes: Sequence[Shape], picture: np.ndarray | None = None) -> None:
        """`picture` holds the lines [piece, end, xy] of the floor's picture, and is None where it has no picture."""
        lines = [outline(shape) for shape in shapes]
        self._drawn = _Lines([side for line in lines for side in pairwise(line)])
        self._picture = _Lines([] if picture is None else picture)
        self._on_grid = picture is None
        self._owner = [
            (shape, side) for shape, line in zip(shapes, lines, strict=True) for side in range(len(line) - 1)
        ]

    def side_near(self, xy: XY, reach: float) -> tuple[Shape, int] | None:
        """Return the shape with a side within reach, and that side's number. Doors come first, then walls."""
        distance = np.abs(self._drawn.nearest_points(complex(*xy)) - complex(*xy))
        rank = {"door": 0, "wall": 1}
        near = np.flatnonzero(distance <= reach).tolist()

        def ranked_distance(side: int) -> float:
            shape, _ = self._owner[side]
            return distance[side] + rank.get(shape.kind, 2) * reach / 4

        best = min(near, key=ranked_distance, default=None)
        return None if best is None else self._owner[best]

    def snap(self, xy: XY, reach: float, drawn: Sequence[XY] = ()) -> Snap:
        """Snap to what is within `reach` metres. `drawn` holds the vertices of the shape under way."""
        spot = complex(*xy)
        own_corners = np.concatenate([self._drawn.start, self._drawn.end, [complex(*vertex) for vertex in drawn]])
        picture = self._picture
        crossings = picture.crossings(picture.within(spot, reach))
        for corners in (own_corners, crossings, np.r_[picture.start, picture.end]):
            if (corner := _closest(corners, spot, reach)) is not None:
                return Snap((corner.real, corner.imag), "corner")
        step = next((step for step in GRID_STEPS_M if step > reach / 2), GRID_STEPS_M[-1])
        free = [round(round(value / step) * step, 6) for value in xy] if self._on_grid else xy
        ends = [*drawn[-1:], *drawn[:1]]
        x, y = (next((end[axis] for end in ends if abs(end[axis] - xy[axis]) <= reach), free[axis]) for axis in (0, 1))
        for lines in (self._drawn, picture):
            on_lines = lines.nearest_points(complex(x, y))[lines.within(spot, reach)]
            if (on_line := _closest(on_lines, spot, math.inf)) is not None:
                return Snap((on_line.real, on_line.imag), "line")
        return Snap((x, y), "grid" if self._on_grid else "nothing")


def _closest(candidates: np.ndarray, spot: complex, reach: float) -> complex | None:
    distance = np.abs(candidates - spot)
    return complex(candidates[distance.argmin()]) if len(distance) and distance.min() <= reach else None
