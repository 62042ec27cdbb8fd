"""Values at surveyed positions, spread over the floor as far as they can be trusted and never through a wall."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from csisurvey.site.geometry import walkable, wall_segments
from csisurvey.site.layout import XY, Site

CELLS = 160_000
LONGEST_SIDE = 2000
STRETCH_M = 0.5  # of a walk that counts as one spot
LEAST_REACH_M, MOST_REACH_M = 0.3, 3.0
TO_THE_WALLS_M = 0.75  # surveyors keep about this far from walls
BLEND = 1.5  # a spot tints its neighbours' cells out to this many reaches

Patch = tuple[slice, slice]


@dataclass(frozen=True)
class Heatmap:
    values: np.ndarray  # [row, column]; row 0 is at the lowest y; NaN where there is no colour
    origin: XY  # the lower left corner
    cell_m: float

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """Left, right, bottom and top, as matplotlib's `imshow` takes them with `origin="lower"`."""
        (x, y), (rows, columns) = self.origin, self.values.shape
        return x, x + columns * self.cell_m, y, y + rows * self.cell_m

    def at(self, xy: XY) -> float:
        """Return the value at a position, or NaN."""
        column, row = np.floor((np.array(xy) - self.origin) / self.cell_m).astype(int)
        inside = 0 <= row < self.values.shape[0] and 0 <= column < self.values.shape[1]
        return float(self.values[row, column]) if inside else np.nan


def spot_numbers(xy: np.ndarray, walking: np.ndarray) -> np.ndarray:
    """Number positions [n, 2] so that those at one point, or in one stretch of a walk, share a number."""
    cell = np.round(xy / np.where(walking, STRETCH_M, 0.01)[:, None])
    return np.unique(cell[:, 0] + walking / 2 + 1j * cell[:, 1], return_inverse=True)[1]  # far quicker than by rows


def heatmap(site: Site, floor: int, xy: np.ndarray, values: np.ndarray) -> Heatmap | None:
    """Blend values [n] at positions [n, 2] by inverse distance. NaN is unknown. Return None if all are."""
    if not np.isfinite(values).any():
        return None
    raster, reach = _Raster(site, floor, xy, MOST_REACH_M), _reaches(xy)
    total, weights, near = np.zeros(raster.shape), np.zeros(raster.shape), np.zeros(raster.shape, bool)
    to_known, to_unknown = np.full((2, *raster.shape), np.inf, np.float32)
    for (patch, distance), value, radius in zip(raster.views(xy, BLEND * reach), values, reach.tolist(), strict=True):
        nearest = (to_known if np.isfinite(value) else to_unknown)[patch]
        np.minimum(nearest, distance, out=nearest)
        if not np.isfinite(value):
            continue
        weight = np.maximum(1 / (distance + radius / 20) - 1 / ((BLEND + 1 / 20) * radius), 0) ** 2
        total[patch] += weight * value
        weights[patch] += weight
        near[patch] |= distance <= radius
    return raster.clip(
        np.divide(total, weights, out=np.full(raster.shape, np.nan), where=near & (to_known <= to_unknown))
    )


def coverage(site: Site, floor: int, xy: np.ndarray) -> Heatmap | None:
    """Return the metres from each indoor cell to the nearest position in sight, up to MOST_REACH_M."""
    if not len(xy):
        return None
    raster = _Raster(site, floor, xy, np.inf)
    nearest = np.full(raster.shape, MOST_REACH_M, np.float32)
    for patch, distance in raster.views(xy, np.full(len(xy), MOST_REACH_M)):
        np.minimum(nearest[patch], distance, out=nearest[patch])
    return raster.clip(nearest)


def _reaches(xy: np.ndarray) -> np.ndarray:
    """Return how far each position speaks for: enough to meet its neighbours, and no further."""
    if len(xy) == 1:
        return np.ones(1)
    z, neighbour = (xy - xy[0]) @ np.array([1, 1j]), min(3, len(xy) - 1)
    blocks = np.array_split(z.astype(np.complex64), len(z) // 64 + 1)
    gaps = np.vstack([np.sort(np.partition(abs(b[:, None] - z), neighbour)[:, : neighbour + 1]) for b in blocks])
    spacing = np.median(gaps[:, 1])
    least = np.clip(1.5 * spacing, LEAST_REACH_M, TO_THE_WALLS_M)
    return np.clip(0.8 * np.minimum(gaps[:, -1], 2 * spacing), least, MOST_REACH_M)


class _Raster:
    """Cells over the walkable area within `margin` of some positions."""

    def __init__(self, site: Site, floor: int, xy: np.ndarray, margin: float) -> None:
        self.area = walkable(site, floor, xy)
        self.walls = wall_segments(site, floor)
        corners = np.vstack([shapely.get_coordinates(self.area), xy])
        self.origin = np.maximum(corners.min(axis=0), xy.min(axis=0) - margin)
        size = np.maximum(np.minimum(corners.max(axis=0), xy.max(axis=0) + margin) - self.origin, LEAST_REACH_M)
        self.cell_m = float(max(np.sqrt(size.prod() / CELLS), size.max() / LONGEST_SIDE))
        self.x, self.y = (self.origin[n] + np.arange(self.cell_m / 2, size[n], self.cell_m) for n in (0, 1))
        self.shape = len(self.y), len(self.x)

    def views(self, xy: np.ndarray, radius: np.ndarray) -> Iterator[tuple[Patch, np.ndarray]]:
        """Yield the cells around each position, and their distances from it: infinite behind a wall."""
        wall_low, wall_high = self.walls.min(axis=1), self.walls.max(axis=1)
        lows, highs = xy - radius[:, None], xy + radius[:, None]
        columns = np.searchsorted(self.x, np.column_stack([lows[:, 0], highs[:, 0]])).tolist()
        rows = np.searchsorted(self.y, np.column_stack([lows[:, 1], highs[:, 1]])).tolist()
        for n, position in enumerate(xy):
            patch = slice(*rows[n]), slice(*columns[n])
            dx = (self.x[patch[1]] - position[0]).astype(np.float32)
            dy = (self.y[patch[0], None] - position[1]).astype(np.float32)
            distance = np.sqrt(dx * dx + dy * dy)
            nearby = self.walls[((wall_low <= highs[n]) & (wall_high >= lows[n])).all(axis=1)] - position
            for (ax, ay), (bx, by) in nearby.tolist():
                # A wall's shadow is the wedge between its ends, beyond its line.
                turn = ax * by - ay * bx
                if turn < 0:
                    ax, ay, bx, by, turn = bx, by, ax, ay, -turn
                if turn > 1e-9:
                    beyond = (by - ay) * dx - turn > (bx - ax) * dy
                    distance[beyond & (ax * dy >= ay * dx) & (bx * dy <= by * dx)] = np.inf
            yield patch, distance

    def clip(self, values: np.ndarray) -> Heatmap:
        values = values.astype(np.float32)
        rows, columns = np.nonzero(np.isfinite(values))
        shapely.prepare(self.area)
        outside = ~shapely.intersects_xy(self.area, self.x[columns], self.y[rows])
        values[rows[outside], columns[outside]] = np.nan
        return Heatmap(values, (float(self.origin[0]), float(self.origin[1])), self.cell_m)
