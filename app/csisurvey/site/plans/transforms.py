"""Putting a picture into metres: a first guess, a scale, an origin, or spots whose coordinates are known."""

from dataclasses import dataclass

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.site.layout import XY, Affine, Plan

GUESSED_WIDTH_M = 20.0
SMALLEST_SIDE_M, LARGEST_SIDE_M = 0.5, 5000.0
NEARLY_IN_LINE = 0.05  # spots whose spread across their line is less than this share of that along it
SAME_SHAPE = 0.005  # proportions that differ by less than this share are taken to differ only by rounding


@dataclass(frozen=True)
class Fit:
    to_metres: Affine
    residual_m: np.ndarray  # [spot]
    stretched: bool  # whether x and y have their own scales
    checked: bool  # False where there were no spots to spare, so that the residual is zero whatever they are


def _matrix(affine: Affine) -> np.ndarray:
    """Return the 3 × 3 form of x' = a x + b y + x0, y' = d x + e y + y0."""
    a, b, d, e, x0, y0 = affine
    return np.array([[a, b, x0], [d, e, y0], [0, 0, 1]])


def _affine(matrix: np.ndarray) -> Affine:
    (a, b, x0), (d, e, y0) = matrix[:2].tolist()
    return a, b, d, e, x0, y0


def apply(affine: Affine, xy: object) -> np.ndarray:
    """Transform positions, [..., xy]."""
    matrix = _matrix(affine)
    return np.asarray(xy, float) @ matrix[:2, :2].T + matrix[:2, 2]


def then(first: Affine, second: Affine) -> Affine:
    return _affine(_matrix(second) @ _matrix(first))


def inverse(affine: Affine) -> Affine:
    return _affine(np.linalg.inv(_matrix(affine)))


def scaling(factor: float, about: XY = (0, 0)) -> Affine:
    return factor, 0, 0, factor, about[0] * (1 - factor), about[1] * (1 - factor)


def origin_at(xy: XY) -> Affine:
    return 1, 0, 0, 1, -xy[0], -xy[1]


def corners(plan: Plan) -> np.ndarray:
    width, height = plan.size
    return apply(plan.to_metres, [(0, 0), (width, 0), (width, height), (0, height)])


def checked_size(plan: Plan, to_metres: Affine) -> XY:
    """Return the width and height that a transform would give a picture, if a building could have them."""
    width, height = (np.hypot(*_matrix(to_metres)[:2, :2]) * plan.size).tolist()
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


def fit(pixels: np.ndarray, metres: np.ndarray) -> Fit:
    """Fit spots [spot, xy] on a picture to their true positions.

    Two spots, or more in a line, give a scale, a turn and a shift. Three or more also stretch, shear and mirror.
    """
    centred, target = pixels - pixels.mean(axis=0), metres - metres.mean(axis=0)
    spread, true_spread = np.linalg.svd(centred, compute_uv=False), np.linalg.svd(target, compute_uv=False)
    if len(pixels) < 2 or spread[0] < 1 or true_spread[0] < 0.01:
        raise SurveyError("Lining up needs two spots that are apart, both on the picture and in metres.")
    stretched = bool(spread[1] > NEARLY_IN_LINE * spread[0] and true_spread[1] > NEARLY_IN_LINE * true_spread[0])
    if stretched:
        linear = np.linalg.lstsq(centred, target)[0].T
    else:
        drawn = centred @ (1, -1j)  # pixels count downwards
        # As complex numbers, target = turn × drawn, and least squares gives turn = Σ conj(drawn) target / Σ |drawn|².
        turn = np.vdot(drawn, target @ (1, 1j)) / np.vdot(drawn, drawn)
        linear = np.array([[turn.real, turn.imag], [turn.imag, -turn.real]])
    if np.linalg.svd(linear, compute_uv=False)[1] * spread[0] < 1e-3 * true_spread[0]:
        raise SurveyError("These spots contradict each other. Check their coordinates.")
    to_metres = _affine(np.column_stack([linear, metres.mean(axis=0) - linear @ pixels.mean(axis=0)]))
    residual = np.hypot(*(apply(to_metres, pixels) - metres).T)
    spots_needed = 3 if stretched else 2
    return Fit(to_metres, residual, stretched, checked=len(pixels) > spots_needed)
