"""Values at surveyed positions, spread over the floor as far as they can be trusted and never through a wall."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from csisurvey.site.geometry import enclosures, polygons, shapes_of, walkable, wall_segments
from csisurvey.site.layout import XY, Site
from csisurvey.survey.places import ON_A_WALK, place_numbers, spot_numbers

CELLS = 160_000  # in one picture: more are sharper, and slower to compute
LONGEST_SIDE = 2000  # in cells
STRETCH_M = 0.5  # of a walk that counts as one spot
LEAST_REACH_M, MOST_REACH_M = 0.3, 3.0  # about how far from a spot its colour may extend
TO_THE_WALLS_M = 1.0  # surveyors keep up to this far from walls, so a walk or a dense grid reaches that far
# A spot tints cells out to BLEND spacings. With this pair, a row of spots has a straight edge about one spacing away,
# and a lone one a disc of 0.8 spacings. A smaller BLEND is quicker, and brings back the scallops.
BLEND, LEAST_SUPPORT = 1.75, 0.6
WIDEST_WALK_SPACING_M = 2.0  # its many spots add up their support, so that a walk then reaches MOST_REACH_M
SOFTENING_M = 0.03  # keeps a spot's weight finite on the spot itself
MOST_UNREACHED = 0.02  # of a room that is still filled to its walls: its corners, and the shadow of a pillar
AXES = 4  # east to west, north to south and the diagonals
SEARCH_RADII_M = 0.75, 2.0, 2 * MOST_REACH_M  # widening step by step keeps a dense survey from pairing all its spots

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


def spots_on_floor(xy: np.ndarray, walking: np.ndarray, stretch_m: float = STRETCH_M) -> np.ndarray:
    """Number one floor's positions [n, 2] so that those at one place, or in one stretch of a walk, share a number."""
    floor = np.zeros(len(xy), int)
    place = np.full(len(xy), ON_A_WALK)
    place[~walking] = place_numbers(xy[~walking], floor[~walking])
    return spot_numbers(place, xy, floor, stretch_m)


def heatmap(site: Site, floor: int, xy: np.ndarray, values: np.ndarray) -> Heatmap | None:
    """Blend values [n] at positions [n, 2] by inverse distance. NaN is unknown. Return None if all are.

    Colour ends where the support of all spots together, Σ (1 - d² / radius²)², falls below LEAST_SUPPORT. That is a
    smooth line about one spacing beyond the outermost spots, where a disc for each would leave scallops.
    """
    if not np.isfinite(values).any():
        return None
    spacing, nearest_m = _local_spacing(xy)
    radii = BLEND * spacing
    area = walkable(site, floor, xy)
    apart = nearest_m > 2 * STRETCH_M
    if apart.any() and not apart.all():  # where nothing is drawn, a walk's close spots would narrow the points' margin
        area = area.union(walkable(site, floor, xy[apart]))
    raster = _Raster(area, wall_segments(site, floor), xy, radii.max())
    total, weights, support = np.zeros((3, *raster.shape), np.float32)
    to_known, to_unknown = np.full((2, *raster.shape), np.inf, np.float32)
    some_unknown = not np.isfinite(values).all()
    for (patch, distance), value, radius in zip(raster.views(xy, radii), values.tolist(), radii.tolist(), strict=True):
        if some_unknown:
            nearest = (to_known if math.isfinite(value) else to_unknown)[patch]
            np.minimum(nearest, distance, out=nearest)
        np.minimum(distance, radius, out=distance)
        support[patch] += np.square(1 - np.square(distance / radius))
        if math.isfinite(value):
            weight = np.square((radius - distance) / (radius * (distance + SOFTENING_M)))  # Shepard's, (1/d - 1/r)²
            total[patch] += weight * value
            weights[patch] += weight
    supported, reached = support >= LEAST_SUPPORT, support > 0
    for room in [*enclosures(site, floor), *polygons([each.vertices for each in shapes_of(site, floor, "room")])]:
        raster.fill(room, supported, reached)
    coloured = supported & (weights > 0) & (to_known <= to_unknown)
    return raster.clip(np.divide(total, weights, out=np.full(raster.shape, np.nan, np.float32), where=coloured))


def coverage(site: Site, floor: int, xy: np.ndarray) -> Heatmap | None:
    """Return the metres from each indoor cell to the nearest position in sight, up to MOST_REACH_M."""
    if not len(xy):
        return None
    raster = _Raster(walkable(site, floor, xy), wall_segments(site, floor), xy, np.inf)
    nearest = np.full(raster.shape, MOST_REACH_M, np.float32)
    for patch, distance in raster.views(xy, np.full(len(xy), MOST_REACH_M)):
        np.minimum(nearest[patch], distance, out=nearest[patch])
    return raster.clip(nearest)


def _local_spacing(xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how far apart the survey is around each position [n, 2], and how far its nearest neighbour is.

    Along a walk the spots are close, which says nothing of the floor on either side. So the gap is taken along each of
    four axes, and the second widest counts: the widest may look out of the survey's corner. On a square grid, that is
    a diagonal, √2 spacings long.
    """
    gaps = np.sort(_gaps_along_axes(xy), axis=1)
    on_a_line = np.isinf(gaps[:, -2])
    nearest = np.nan_to_num(gaps[:, 0], posinf=MOST_REACH_M if len(xy) > 1 else 0)
    spacing = np.where(on_a_line, np.maximum(nearest, TO_THE_WALLS_M), gaps[:, -2] / math.sqrt(2))
    spacing = np.minimum(spacing, np.maximum(2 * nearest, WIDEST_WALK_SPACING_M))
    spacing = np.maximum(spacing, np.minimum(2 * spacing, TO_THE_WALLS_M))
    return spacing.clip(LEAST_REACH_M, MOST_REACH_M), nearest


def _gaps_along_axes(xy: np.ndarray) -> np.ndarray:
    """Return the metres to the nearest other position along each axis, either way, or infinity, [n, axis]."""
    tree = shapely.STRtree(np.asarray(shapely.points(xy)))
    gaps = np.full((len(xy), AXES), np.inf)
    searching = np.arange(len(xy))
    for radius in SEARCH_RADII_M:
        own, other = tree.query(shapely.box(*(xy[searching] - radius).T, *(xy[searching] + radius).T))
        own = searching[own]
        dx, dy = (xy[other] - xy[own]).T
        distance = np.sqrt(dx * dx + dy * dy)
        axis = np.rint(np.arctan2(dy, dx) * AXES / np.pi).astype(int) % AXES
        np.minimum.at(
            gaps.ravel(), own * AXES + axis, np.where((distance > 0) & (distance <= radius), distance, np.inf)
        )
        searching = searching[np.isinf(gaps[searching]).sum(axis=1) > 1]
    return gaps


def _shadows(walls: np.ndarray, xy: np.ndarray, surroundings: np.ndarray) -> list[np.ndarray]:
    """Describe, for each position, the shadows of the walls [wall, end, xy] in its surroundings, as [wall, 7].

    A shadow is the wedge between a wall's ends a and b, beyond its line. The ends are measured from the position, with
    b anticlockwise from a. A row holds a, b, b - a and the cross product a × b.
    """
    position, wall = shapely.STRtree(np.asarray(shapely.linestrings(walls))).query(surroundings)
    ends = walls[wall] - xy[position, None]
    turn = ends[:, 0, 0] * ends[:, 1, 1] - ends[:, 0, 1] * ends[:, 1, 0]
    a, b = np.where(turn[:, None, None] < 0, ends[:, ::-1], ends).swapaxes(0, 1)
    casts = np.abs(turn) > 1e-9  # a wall that is seen end on has none
    rows = np.column_stack([a, b, b - a, np.abs(turn)]).astype(np.float32)[casts]
    return np.split(rows, np.searchsorted(position[casts], np.arange(1, len(xy))))


class _Raster:
    """Cells over an area within `margin` of some positions."""

    def __init__(self, area: BaseGeometry, walls: np.ndarray, xy: np.ndarray, margin: float) -> None:
        self.area = area
        self.walls = walls
        corners = np.vstack([shapely.get_coordinates(self.area), xy])
        self.origin = np.maximum(corners.min(axis=0), xy.min(axis=0) - margin)
        size = np.maximum(np.minimum(corners.max(axis=0), xy.max(axis=0) + margin) - self.origin, LEAST_REACH_M)
        self.cell_m = float(max(np.sqrt(size.prod() / CELLS), size.max() / LONGEST_SIDE))
        self.x, self.y = (self.origin[axis] + np.arange(self.cell_m / 2, size[axis], self.cell_m) for axis in (0, 1))
        self.outline = shapely.box(*self.origin, *(self.origin + size))
        self.shape = len(self.y), len(self.x)

    def views(self, xy: np.ndarray, radius: np.ndarray) -> Iterator[tuple[Patch, np.ndarray]]:
        """Yield the cells around each position, and their distances from it: infinite behind a wall."""
        lows, highs = xy - radius[:, None], xy + radius[:, None]
        columns = np.searchsorted(self.x, np.column_stack([lows[:, 0], highs[:, 0]])).tolist()
        rows = np.searchsorted(self.y, np.column_stack([lows[:, 1], highs[:, 1]])).tolist()
        shadows = _shadows(self.walls, xy, shapely.box(*lows.T, *highs.T))
        for number, position in enumerate(xy):
            patch = slice(*rows[number]), slice(*columns[number])
            dx = (self.x[patch[1]] - position[0]).astype(np.float32)
            dy = (self.y[patch[0], None] - position[1]).astype(np.float32)
            distance = np.sqrt(dx * dx + dy * dy)
            if shadows[number].size:
                ax, ay, bx, by, along_x, along_y, turn = shadows[number].T[..., None, None]  # each [wall, 1, 1]
                beyond = along_y * dx - turn > along_x * dy
                distance[(beyond & (ax * dy >= ay * dx) & (bx * dy <= by * dx)).any(axis=0)] = np.inf
            yield patch, distance

    def fill(self, room: BaseGeometry, flags: np.ndarray, reached: np.ndarray) -> None:
        """Set a room's `flags` [row, column] wherever it is `reached`, if nearly all of it is."""
        left, bottom, right, top = room.bounds
        patch = slice(*np.searchsorted(self.y, [bottom, top])), slice(*np.searchsorted(self.x, [left, right]))
        if not (reached[patch] & ~flags[patch]).any():
            return
        rows, columns = np.nonzero(~flags[patch])
        inside = shapely.intersects_xy(room, self.x[patch[1]][columns], self.y[patch[0]][rows])
        rows, columns = rows[inside], columns[inside]
        spare_m2 = MOST_UNREACHED * room.area - np.count_nonzero(~reached[patch][rows, columns]) * self.cell_m**2
        if spare_m2 >= 0 and spare_m2 >= room.difference(self.outline).area:  # what is beyond the cells is unreached
            flags[patch][rows, columns] = reached[patch][rows, columns]

    def clip(self, values: np.ndarray) -> Heatmap:
        values = values.astype(np.float32)
        rows, columns = np.nonzero(np.isfinite(values))
        shapely.prepare(self.area)
        outside = ~shapely.intersects_xy(self.area, self.x[columns], self.y[rows])
        values[rows[outside], columns[outside]] = np.nan
        return Heatmap(values, (float(self.origin[0]), float(self.origin[1])), self.cell_m)
