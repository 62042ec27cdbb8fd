"""Putting a picture into metres: a first guess, a scale or an origin."""

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.site.layout import XY, Affine, Plan

GUESSED_WIDTH_M = 20.0
SMALLEST_SIDE_M, LARGEST_SIDE_M = 0.5, 5000.0
SAME_SHAPE = 0.005  # proportions that differ by less than this share are taken to differ only by rounding


def as_matrix(affine: Affine) -> np.ndarray:
    """Return the 3 × 3 form of x' = a x + b y + x0, y' = d x + e y + y0."""
    a, b, d, e, x0, y0 = affine
    return np.array([[a, b, x0], [d, e, y0], [0, 0, 1]])


def _affine(matrix: np.ndarray) -> Affine:
    (a, b, x0), (d, e, y0) = matrix[:2].tolist()
    return a, b, d, e, x0, y0


def apply(affine: Affine, xy: object) -> np.ndarray:
    """Transform positions, [..., xy]."""
    matrix = as_matrix(affine)
    return np.asarray(xy, float) @ matrix[:2, :2].T + matrix[:2, 2]


def then(first: Affine, second: Affine) -> Affine:
    return _affine(as_matrix(second) @ as_matrix(first))


def inverse(affine: Affine) -> Affine:
    return _affine(np.linalg.inv(as_matrix(affine)))


def scaling(factor: float, about: XY = (0, 0)) -> Affine:
    return factor, 0, 0, factor, about[0] * (1 - factor), about[1] * (1 - factor)


def origin_at(xy: XY) -> Affine:
    return 1, 0, 0, 1, -xy[0], -xy[1]


def corners(plan: Plan) -> np.ndarray:
    width, height = plan.size
    return apply(plan.to_metres, [(0, 0), (width, 0), (width, height), (0, height)])


def checked_size(plan: Plan, to_metres: Affine) -> XY:
    """Return the width and height that a transform would give a picture, if a building could have them."""
    width, height = (np.hypot(*as_matrix(to_metres)[:2, :2]) * plan.size).tolist()
    if not SMALLEST_SIDE_M <= max(width, height) <= LARGEST_SIDE_M:
        raise SurveyError(f"That would make the picture {max(width, height):,.2f} m across. Check the unit.")
    return width, height


def guess(size: XY, around: np.ndarray) -> Affine:
    """Lay a picture of unknown scale over positions [n, xy], or with none, with its lower left corner at the origin."""
    if len(around) < 2 or not np.ptp(around, axis=0).any():
        pixel = GUESSED_WIDTH_M / max(size)
        return pixel, 0, 0, -pixel, 0, size[1] * pixel
    pixel = 1.2 * float((np.ptp(around, axis=0) / size).max())
    x, y = ((around.min(axis=0) + around.max(axis=0)) / 2).tolist()
    return pixel, 0, 0, -pixel, x - size[0] * pixel / 2, y + size[1] * pixel / 2


def same_footprint(old: Plan, size: XY) -> Affine | None:
    """Return what lays a new picture exactly over the old, or None if their proportions differ."""
    across, down = old.size[0] / size[0], old.size[1] / size[1]
    return then((across, 0, 0, down, 0, 0), old.to_metres) if abs(across / down - 1) < SAME_SHAPE else None
