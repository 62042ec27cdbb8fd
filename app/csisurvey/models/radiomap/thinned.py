"""The coarse layer at a few hundred cells, which is enough to ask how well CSI fits the survey, link by link."""

import numpy as np

from csisurvey.models.grid import Grid
from csisurvey.models.posterior import DEEPEST_NATS
from csisurvey.models.radiomap.coarse import DEGREES_OF_FREEDOM, Coarse

MOST_CELLS = 600  # more resolve a large site better, and take longer


def spread_evenly(grid: Grid, cells: np.ndarray, most: int = MOST_CELLS) -> np.ndarray:
    """Return about `most` of some cells' numbers: the middle one of each square block."""
    return np.unique(block_middles(grid, cells, max(np.sqrt(len(cells) / most), 1)))


def block_middles(grid: Grid, cells: np.ndarray, cells_across_block: float) -> np.ndarray:
    """Return for each of some cells the one of them that is nearest to the middle of its square block."""
    in_blocks = np.round(grid.xy[cells] / grid.cell_m) / cells_across_block
    block = np.c_[np.floor(in_blocks), grid.floor[cells]]
    middle_first = np.argsort(np.abs(in_blocks % 1 - 0.5).sum(axis=1), kind="stable")
    _, first_of_block, of_block = np.unique(block[middle_first], axis=0, return_index=True, return_inverse=True)
    middles = np.empty_like(cells)
    middles[middle_first] = cells[middle_first[first_of_block]][of_block.ravel()]
    return middles


def cell_posterior(log: np.ndarray) -> np.ndarray:
    """Turn log-likelihoods [..., cell] into probabilities, of which none is quite 0."""
    weights = log - log.max(axis=-1, keepdims=True)
    np.exp(np.maximum(weights, -DEEPEST_NATS, out=weights), out=weights)
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


class ThinnedMap:
    """It never changes, so any thread may use it. Links lead its arrays, so that each product is a matrix a link."""

    def __init__(self, coarse: Coarse, cells: np.ndarray) -> None:
        self.coarse = coarse
        self.cells = cells
        self.has_map = coarse.mapped.any(axis=1)  # [link]
        self.expected = np.zeros((*coarse.mapped.shape, len(cells)), np.float32)  # [link, feature, cell], whitened
        self.expected[coarse.mapped] = coarse.maps[:, cells]
        self.decibel = coarse.decibel  # [link, feature] the whitened effect of 1 dB
        self._squares = np.square(self.expected).sum(axis=1, keepdims=True)

    def whiten(self, signatures: np.ndarray) -> np.ndarray:
        """Turn signatures [window, link, feature] into z, [link, window, feature]."""
        coarse = self.coarse
        centred = np.where(np.isnan(signatures), coarse.silent, signatures) - coarse.centre
        return centred.swapaxes(0, 1) @ coarse.whitener

    def squared_distances(self, whitened: np.ndarray, links: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return |z - m|² = -2 z·m + |m|² + |z|² for some `links` and each cell's map m, [link, window, cell]."""
        whitened = whitened[links]
        distances = (-2 * whitened) @ self.expected[links]
        distances += self._squares[links]
        distances += np.square(whitened).sum(axis=-1, keepdims=True)
        return distances

    def log_likelihood(self, squared_distances: np.ndarray) -> np.ndarray:
        """Return the Student t of `Coarse.log_likelihood`, for each link and with every variance ratio at 1."""
        features = self.expected.shape[1]
        log = squared_distances / DEGREES_OF_FREEDOM
        log += 1
        np.log(log, out=log)
        log *= -(DEGREES_OF_FREEDOM + features) / 2
        return log
