"""The exact spots that a model recognised in a window, taken apart from what it says of the space around them."""

from typing import NamedTuple

import numpy as np

from csisurvey.models.grid import Grid

DEEPEST_NATS = 40  # the most that one window can count against a cell
OFF_CENTRE_M = 1e-4
LEAST_NATS = 1.0  # by which a cell stands out: a smooth likelihood's own peak does so by less


class Matches(NamedTuple):
    """Best first."""

    cell: np.ndarray  # [match]
    position: np.ndarray  # [match] x + iy
    log: np.ndarray  # [match] log-likelihood, on the scale of the rest


def split(grid: Grid, log: np.ndarray, xy: np.ndarray) -> tuple[np.ndarray, Matches]:
    """Return a window's log-likelihood [cell] with its matches levelled and its peak at 0, and the matches.

    A match is a cell that stands out from those beside it, and is the best or has a spot `xy` away from its centre.
    """
    off_centre = np.abs(xy - grid.xy) > OFF_CENTRE_M
    named = off_centre[:, 0] | off_centre[:, 1]
    named[log.argmax()] = True
    cells = np.flatnonzero(named)
    beside = grid.neighbours[cells]
    around = np.where(named[beside], -np.inf, log[beside]).max(axis=1)
    if np.isinf(around).any():  # amid other matches
        around[np.isinf(around)] = log[~named].max() if not named.all() else log.min()
    stands_out = log[cells] > around + LEAST_NATS
    levelled = log.astype(np.float32)
    levelled[cells[stands_out]] = around[stands_out]
    peak = levelled.max()
    cells = cells[stands_out]
    cells = cells[np.argsort(-log[cells])]
    matches = Matches(
        cells, xy[cells, 0] + 1j * xy[cells, 1].astype(float), np.minimum(log[cells] - peak, DEEPEST_NATS)
    )
    return np.maximum(levelled - peak, -DEEPEST_NATS), matches
