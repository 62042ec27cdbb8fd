"""Which positions are the same place. Models, splits, heatmaps and imports all ask here.

Two clicks for one spot are never equal, so a place is every position within a small distance of its first.
"""

import itertools

import numpy as np
import shapely

from csisurvey.site.layout import XY

# Positions closer than the radius are one place. The narrow radius is a few wavelengths, beyond which the fading is
# unrelated, and keeps a 20 cm grid apart. The wide one also covers a careless click, and is used where it merges
# nothing that was meant to differ: at least so many places remain, typically this many radii from each other.
NARROW_RADIUS_M, WIDE_RADIUS_M = 0.15, 0.3
FEWEST_WIDE_PLACES, WIDE_SPACING_IN_RADII = 5, 3
# A survey may step more finely than the narrow radius on purpose. It has when, for this share of its positions, another
# place is nearly as close as the nearest position: the clicks for one spot leave a gap round them, and a grid does not.
FINEST_STEP_M = 0.04  # under a wavelength, so that closer positions have much the same fading
GRID_SHARE, NEARLY_AS_CLOSE = 0.5, 1.5
ON_A_WALK = -1  # the place number of a position that was walked through
COORDINATE_DIGITS = 4  # what survives float32 and a spreadsheet

Coordinates = tuple[int, float, float]


def coordinates(floor: int, xy: XY) -> Coordinates:
    """Return a key that is equal for positions which were written as the same numbers."""
    return floor, round(xy[0], COORDINATE_DIGITS), round(xy[1], COORDINATE_DIGITS)


def place_radius(xy: np.ndarray, floor: np.ndarray) -> float:
    """Return the distance within which a survey's standing positions, [n, 2] on floors [n], are one place."""
    centres = np.unique(np.c_[floor, xy], axis=0)
    centres = centres[np.unique(_gather(centres, WIDE_RADIUS_M), return_index=True)[1]]
    if len(centres) < FEWEST_WIDE_PLACES:
        return NARROW_RADIUS_M
    spacing = np.median(nearest_distances(centres[:, 1:], centres[:, 0], centres[:, 1:], centres[:, 0], others=True))
    return WIDE_RADIUS_M if spacing >= WIDE_SPACING_IN_RADII * WIDE_RADIUS_M else NARROW_RADIUS_M


def place_numbers(xy: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Number standing positions, [n, 2] on floors [n], from 0 without gaps. The order of the input does not matter."""
    positions, position = np.unique(np.c_[floor, xy], axis=0, return_inverse=True)
    return _gather(positions, place_radius(positions[:, 1:], positions[:, 0]))[position.ravel()]


def grid_point_numbers(xy: np.ndarray, floor: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Return the `place` [n] of standing positions, or on a grid that is finer than its places, number its points."""
    positions, first, position = np.unique(np.c_[floor, xy], axis=0, return_index=True, return_inverse=True)
    point = _gather(positions, FINEST_STEP_M)
    one_of_each = first[np.unique(point, return_index=True)[1]]
    point_xy, point_floor, point_place = xy[one_of_each], floor[one_of_each], place[one_of_each]
    shares_place = np.bincount(point_place)[point_place] > 1
    if not shares_place.any():
        return place
    reach = NEARLY_AS_CLOSE * nearest_distances(point_xy, point_floor, point_xy, point_floor, others=True)
    points = np.asarray(shapely.points(point_xy))
    own, other = shapely.STRtree(points).query(points, "dwithin", np.where(shares_place, reach, 0))
    borders = own[(point_place[own] != point_place[other]) & (point_floor[own] == point_floor[other])]
    on_grid = np.isin(np.flatnonzero(shares_place), borders).mean() >= GRID_SHARE
    return point[position.ravel()] if on_grid else place


def spot_numbers(place: np.ndarray, xy: np.ndarray, floor: np.ndarray, stretch_m: float) -> np.ndarray:
    """Number spots from 0 without gaps, [n]. A spot is a place, or the part of the walks in one square of a lattice."""
    walked = place == ON_A_WALK
    spot = np.empty(len(place), int)
    places, spot[~walked] = np.unique(place[~walked], return_inverse=True)
    squares = np.c_[floor[walked], np.rint(xy[walked] / stretch_m)]
    spot[walked] = len(places) + np.unique(squares, axis=0, return_inverse=True)[1].ravel()
    return spot


def nearest_distances(
    xy: np.ndarray, floor: np.ndarray, known_xy: np.ndarray, known_floor: np.ndarray, others: bool = False
) -> np.ndarray:
    """Return the metres from each position [n, 2] to the nearest known one on its floor, or infinity if it has none.

    With `others`, a known position that is equal to the one asked about does not count.
    """
    distances = np.full(len(xy), np.inf)
    for level in np.intersect1d(floor, known_floor):
        asked = np.flatnonzero(floor == level)
        tree = shapely.STRtree(np.asarray(shapely.points(known_xy[known_floor == level])))
        pairs, found = tree.query_nearest(
            np.asarray(shapely.points(xy[asked])), return_distance=True, exclusive=others, all_matches=False
        )
        distances[asked[pairs[0]]] = found
    return distances


def _gather(positions: np.ndarray, radius: float) -> np.ndarray:
    """Give each of the sorted positions [n, (floor, x, y)] the nearest earlier place in reach, or else a new one.

    Unlike joining neighbours of neighbours, this cannot chain a dense survey into one place.
    """
    first_in_square: dict[tuple[float, int, int], list[tuple[complex, int]]] = {}
    numbers, count = [], 0
    for floor, x, y in positions.tolist():
        here, column, row = complex(x, y), int(x // radius), int(y // radius)
        squares = itertools.product([floor], range(column - 1, column + 2), range(row - 1, row + 2))
        nearby = [(abs(first - here), number) for key in squares for first, number in first_in_square.get(key, ())]
        distance, number = min(nearby, default=(np.inf, 0))
        if distance >= radius:
            number, count = count, count + 1
            first_in_square.setdefault((floor, column, row), []).append((here, number))
        numbers.append(number)
    return np.array(numbers, int)
