"""From a probability for every cell to one position, its floor and its radius."""

import numpy as np

from csisurvey.models.fixes import Fixes
from csisurvey.models.grid import Grid

DRAWS = 509  # a prime, so that evenly spaced draws do not line up with the grid's rows
MEDIAN_ROUNDS = 16  # more come nearer to the median, and slow every fix
MEDIAN_SOFTNESS_M = 0.002  # keeps the weight of a point finite when the median is on it
DEEPEST_NATS = 50  # below the best cell; keeps exp() from underflowing, which is slow
_QUANTILES = (np.arange(DRAWS) + 0.5) / DRAWS


def normalise(log_likelihood: np.ndarray) -> np.ndarray:
    """Return probabilities that sum to 1 along the last axis."""
    weights = np.exp(log_likelihood - log_likelihood.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def summarise(grid: Grid, belief: np.ndarray, xy: np.ndarray | None = None) -> Fixes:
    """Return each row's likeliest floor, its geometric median there, and the radius that holds nine tenths of it.

    `belief` is [window, cell], for any one square of the cell. `xy` [window, cell, 2] says where in each cell the
    device would be; by default, at the centre. The position is kept in walkable space.
    """
    belief = belief * grid.sizes
    floors, starts = np.unique(grid.floor, return_index=True)
    floor = floors[np.add.reduceat(belief, starts, axis=1).argmax(axis=1)]
    if len(floors) > 1:
        belief = np.where(grid.floor == floor[:, None], belief, 0)
    cells = draw(belief)
    centres = grid.xy[cells]
    drawn = centres if xy is None else xy[np.arange(len(cells))[:, None], cells]
    # A centre stands for the whole of its cell, and any other position for one square.
    width_m = np.where(drawn[..., 0] == centres[..., 0], grid.widths_m[cells], grid.square_m)
    return _fixes(grid, drawn[..., 0] + 1j * drawn[..., 1].astype(float), floor, width_m)


def summarise_points(grid: Grid, points: np.ndarray, cells: np.ndarray) -> Fixes:
    """As `summarise`, for equally likely positions x + iy and their cells, both [window, draw]."""
    floors = grid.floor[cells]
    floor = floors[:, 0]
    for row in (floors != floors[:, :1]).any(axis=1).nonzero()[0]:
        ids, counts = np.unique(floors[row], return_counts=True)
        likeliest = ids[counts.argmax()]
        points[row] = np.resize(points[row, floors[row] == likeliest], DRAWS)
        floor[row] = likeliest
    return _fixes(grid, points, floor, grid.square_m)


def _fixes(grid: Grid, points: np.ndarray, floor: np.ndarray, width_m: np.ndarray | float) -> Fixes:
    median = _geometric_median(points)
    position = grid.lattice.confine(median[:, None].view(float), floor)
    squared = np.square(points.real - position[:, :1]) + np.square(points.imag - position[:, 1:]) + (width_m / 2) ** 2
    rank = int(0.9 * DRAWS)
    return Fixes(position, floor, np.sqrt(np.partition(squared, rank, axis=1)[:, rank]))


def draw(belief: np.ndarray) -> np.ndarray:
    """Return cells at evenly spaced quantiles of each row, [window, draw], so that no later step visits every cell."""
    cells = np.empty((len(belief), DRAWS), np.intp)
    for row, total in enumerate(belief.cumsum(axis=1, dtype=float)):
        cells[row] = total.searchsorted(_QUANTILES * total[-1])
    return cells


def _geometric_median(points: np.ndarray) -> np.ndarray:
    """Run Weiszfeld's iteration on each row of complex points: median ← Σ w p / Σ w, with w = 1 / |p - median|."""
    mean = points.sum(axis=1, keepdims=True) / points.shape[1]
    apart = (points - mean).astype(np.complex64)  # so that single precision will do, however far the origin is
    median = np.zeros((len(points), 1), np.complex64)
    terms = np.ones((*points.shape, 3), np.float32)  # x, y and 1, so that one product gives all three sums
    terms[..., 0], terms[..., 1] = apart.real, apart.imag
    weights = np.empty((len(points), 1, points.shape[1]), np.float32)
    distance, median_xy = weights[:, 0], median.view(np.float32)[:, None]  # views, for the loop to work in place
    for _ in range(MEDIAN_ROUNDS):
        np.abs(apart - median, out=distance)
        distance += MEDIAN_SOFTNESS_M
        sums = np.reciprocal(weights, out=weights) @ terms
        np.divide(sums[..., :2], sums[..., 2:], out=median_xy)
    return (mean + median)[:, 0]


def tempered(log: np.ndarray, temperature: float) -> np.ndarray:
    """Return log-likelihoods [window, cell] over a temperature, from 0 at each window's best cell down to a floor."""
    return np.maximum((log - log.max(axis=1, keepdims=True)) / temperature, -DEEPEST_NATS)
