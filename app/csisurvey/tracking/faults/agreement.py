"""How well each receiver agrees with the radio map, at the places where the other receivers put the device.

Every link may differ from its map by a constant in each feature, and by a turn of its antennas' phases. That covers all
that calibration corrects. It is fitted here anew, because calibration leaves faulty receivers out, and is misled by
them until then. What remains is how a signature changes from place to place, which only a move or damage alters.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from csisurvey.models.radiomap.field import site_coordinates
from csisurvey.models.radiomap.model import RadioMap
from csisurvey.models.radiomap.reading import antenna_features, correlation_features
from csisurvey.models.radiomap.thinned import ThinnedMap, cell_posterior, spread_evenly
from csisurvey.survey.dataset import Windows
from csisurvey.tracking.calibration.offsets import Layout
from csisurvey.tracking.calibration.places import votes

# More of either took longer, and named no more faults.
ROUNDS = 3  # of placing the device and fitting the offsets
MOST_CELLS = 200
# A weaker device, or the carrier's body, takes a link below all that was surveyed, where noise changes its signature.
CLEAR_DB = 7.0  # above the level that stands for silence, from which a place counts in full
LEAST_CLARITY = 0.05
TINY = 1e-6  # keeps a link that was never heard from dividing by zero

Pause = Callable[[], None]
"""Called between the steps of long work, to let more urgent work go first. It may cancel the work by raising."""


def no_pause() -> None:
    pass


class Agreed(NamedTuple):
    """Some places, compared with the map. Links lead the arrays, and signatures are not whitened."""

    signatures: np.ndarray  # [link, place, feature]; 0 where unheard
    expected: np.ndarray  # [link, place, feature] by the map
    variance: np.ndarray  # [link, place] of the whitened residual, summed over the mapped features
    votes: np.ndarray  # [place], as in calibration
    weights: np.ndarray  # [link, place] the votes; less where it was faint, and 0 where it was unheard
    offsets: np.ndarray  # [link, feature] the signature less the map, on average
    misfit: np.ndarray  # [link] the squared residual over its variance: up to about 1 where the map is right

    def heard_votes(self) -> np.ndarray:
        """Return at how many independent places each link was heard, [link]."""
        return (self.weights > 0) @ self.votes


class Agreement:
    """It never changes, so all devices share it."""

    def __init__(self, radio_map: RadioMap, layout: Layout) -> None:
        self.layout = layout
        self.coarse = coarse = radio_map.coarse
        self.mapped_count = np.maximum(coarse.mapped.sum(axis=1), 1)  # [link]
        self.antenna_features = antenna_features(np.empty(layout.record_shape, layout.dtype))
        self.node_xy = radio_map.node_xy[layout.links_of_node.argmax(axis=1)]  # [node, 2]; NaN where unknown
        self._folds = radio_map.phase_folds
        self._read = radio_map.read
        self._temperature = radio_map.calibration.temperature
        grid = radio_map.grid
        cells = spread_evenly(grid, radio_map.thinned.cells, MOST_CELLS)
        self._thinned = ThinnedMap(coarse, cells)
        self._positions = site_coordinates(grid.xy[cells], grid.floor[cells])
        self._unwhitener = np.linalg.pinv(coarse.whitener)
        self._mapped_whitener = coarse.whitener * coarse.mapped[:, None]
        correlations = correlation_features(layout.antennas, coarse.mapped.shape[1])
        self._real, self._imaginary = correlations.swapaxes(0, 1)  # each [part, pair]
        self._is_correlation = np.isin(np.arange(coarse.mapped.shape[1]), correlations)
        squares = np.square(self._thinned.expected)
        self._squares = squares.sum(axis=1, keepdims=True) + _variance_within_cells(self._thinned, self._positions)
        self._correlation_squares = squares[:, self._is_correlation].sum(axis=1, keepdims=True)

    def read(self, window: Windows) -> np.ndarray:
        """Return one window's signature, [link, feature]; NaN where it was unheard, or has no map."""
        signature = self._read(window.csi).signature(self._folds)[0]
        signature[~(window.online[0] & self._thinned.has_map)] = np.nan
        return signature

    def fit(self, signatures: np.ndarray, placing: np.ndarray, pause: Pause = no_pause) -> Agreed:
        """Compare signatures [place, link, feature] with the map. Only the `placing` links say where the places are."""
        coarse, thinned = self.coarse, self._thinned
        heard = ~np.isnan(signatures[..., 0]).T
        signatures = np.ascontiguousarray(np.nan_to_num(signatures).swapaxes(0, 1))
        centre = coarse.centre[:, None]
        # The first round goes without the phases, and takes the mean level of all links for the device's power.
        centred = np.where(self._is_correlation, 0, signatures - centre)
        centred[..., : coarse.powers] -= centred[heard, 0].sum() / max(heard.sum(), 1)
        whitened = centred @ coarse.whitener
        # On a large site, most links are silent all along a walk. Those place nothing, and share one posterior.
        audible = np.flatnonzero(heard.any(axis=1))
        placers, placed_by = np.unique(self.layout.of_other_nodes[:, audible], axis=0, return_inverse=True)
        distances = thinned.squared_distances(whitened * ~self._is_correlation, audible)
        distances -= self._correlation_squares[audible]
        clarity = heard * np.clip((signatures[..., 0] - coarse.silent[:, :1]) / CLEAR_DB, LEAST_CLARITY, 1)
        influence = np.ones(len(placing))
        for rounds_left in reversed(range(ROUNDS)):
            pause()
            log = thinned.log_likelihood(distances)  # [audible link, place, cell]
            log *= (heard * (placing * influence / self._temperature)[:, None])[audible].astype(np.float32)[..., None]
            posterior = cell_posterior(np.tensordot(placers, log, 1))[placed_by.ravel()]
            mean = posterior @ thinned.expected.swapaxes(1, 2)
            expected = mean @ self._unwhitener + centre
            # Doubt about the position adds to the variance of 1 that each whitened feature has.
            variance = self.mapped_count[:, None] + np.vecdot(posterior, self._squares) - np.vecdot(mean, mean)
            place_votes = votes(cell_posterior(log.sum(axis=0)) @ self._positions).astype(np.float32)
            weights = (clarity * place_votes).astype(np.float32)
            residual = self._residual(signatures, expected, weights)
            misfit = _ratio(self._squared(residual), variance, weights)
            if rounds_left:
                distances = thinned.squared_distances(mean + residual @ coarse.whitener, audible)
                influence = np.minimum(np.median(misfit) / misfit, 1)
        pause()
        offsets = _mean(signatures - expected, weights)[:, 0]
        return Agreed(signatures, expected, variance, place_votes, weights, offsets, misfit)

    def crossed_misfit(self, agreed: Agreed) -> np.ndarray:
        """Return the misfit of each link's signatures against each link's map, [link, map]."""
        weights = agreed.weights[:, None]
        residual = self._residual(agreed.signatures[:, None], agreed.expected, weights)
        return _ratio(self._squared(residual), agreed.variance, weights)

    def misfit_if_restarted(self, agreed: Agreed, link: int) -> float:
        """Return a link's least misfit if its offsets and phases may jump once, between any two of the places."""
        weights = agreed.weights[link]
        before = np.tri(len(weights), dtype=bool)  # [jump, place]
        residuals = self._residual(
            agreed.signatures[link], agreed.expected[link], np.stack([before, ~before]) * weights
        )
        squared = self._squared(np.where(before[..., None], *residuals), link)
        return float(_ratio(squared, agreed.variance[link], weights).min())

    def unexplained(self, agreed: Agreed) -> np.ndarray:
        """Return the share of each link's changes from place to place that the map does not explain, [link]."""
        residual = self._residual(agreed.signatures, agreed.expected, agreed.weights)
        corrected = agreed.expected + residual
        spread = self._squared(corrected - _mean(corrected, agreed.weights))
        return _ratio(self._squared(residual), spread, agreed.weights)

    def _residual(self, signatures: np.ndarray, expected: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return signatures [..., place, feature] less `expected`, under the offsets and turns that fit best."""
        residual = signatures - expected
        residual = residual - _mean(residual, weights)
        seen = signatures[..., self._real] + 1j * signatures[..., self._imaginary]  # [..., place, part, pair]
        mapped = expected[..., self._real] + 1j * expected[..., self._imaginary]
        # Σ w |seen × exp(-iψ) - mapped|² is least where ψ is the angle of Σ w seen × conj(mapped).
        turn = np.angle(_mean((seen * mapped.conj()).sum(axis=-2), weights))
        apart = seen * np.exp(-1j * turn)[..., None, :] - mapped
        residual[..., self._real] = apart.real
        residual[..., self._imaginary] = apart.imag
        return residual

    def _squared(self, residual: np.ndarray, link: int | slice = slice(None)) -> np.ndarray:
        """Return the sum of squares of the whitened features that have a map."""
        whitened = residual @ self._mapped_whitener[link]
        return np.vecdot(whitened, whitened)


def _variance_within_cells(thinned: ThinnedMap, positions: np.ndarray) -> np.ndarray:
    """Return how much the map varies round each of its thinned cells, [link, 1, cell]. On a large site they are wide.

    A slope that changes it by d from one cell to the next gives d² / 12 along each of two axes.
    """
    nearest = np.linalg.norm(positions[:, None] - positions, axis=-1).argsort(axis=1)[:, :5]  # itself, and four more
    steps = thinned.expected[..., nearest] - thinned.expected[..., None]
    return np.square(steps).sum(axis=(1, 3))[:, None] / 4 / 6


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Average [..., place, n] over the places, giving [..., 1, n]."""
    share = weights / np.maximum(weights.sum(axis=-1, keepdims=True), TINY)
    return share[..., None, :] @ values


def _ratio(above: np.ndarray, below: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Divide two weighted sums over the places. It is 1 for a link that was never heard."""
    return (np.vecdot(above, weights) + TINY) / (np.vecdot(below, weights) + TINY)
