"""What windows from unknown positions say about the offsets, by comparison with the radio map."""

from typing import NamedTuple

import numpy as np

from csisurvey.models.radiomap.coarse import DEGREES_OF_FREEDOM
from csisurvey.models.radiomap.field import site_coordinates
from csisurvey.models.radiomap.model import RadioMap
from csisurvey.models.radiomap.reading import Reading, correlation_features
from csisurvey.models.radiomap.thinned import cell_posterior
from csisurvey.survey.dataset import Windows
from csisurvey.tracking.calibration.offsets import DEVICE_TERMS, POWER, SHAPE, SHAPE_TERMS, Layout, band_shapes
from csisurvey.tracking.calibration.phases import PhaseGrid

LEAST_INFORMATION_SHARE = 0.05  # of what a known position would give; where two places compete, the formula is negative
WEAKER_DB = 3.0  # a link that has lost this much is silent in places where the survey heard it
CHANNELS, ECHOES = 256, 8  # on which a shape's effect is averaged; more are steadier, and slow the first fix


class Compared(NamedTuple):
    """A row for each window."""

    information: np.ndarray  # [window, term, term] H, as in gains.py
    linear: np.ndarray  # [window, term] b
    phase_weights: np.ndarray  # [window, link, weight], as in `PhaseGrid`
    confounded: np.ndarray  # [window, term, term] the information that is lost because the position is unknown
    position: np.ndarray  # [window, 3] site coordinates: the expected position, on the likeliest floor
    residual: np.ndarray  # [window, link] its mean square over the features, ideally 1; NaN where unheard


class Comparison:
    """A thinned copy of the map's coarse layer. It never changes, so all devices share it."""

    def __init__(self, radio_map: RadioMap, layout: Layout) -> None:
        self.layout = layout
        self.phase_grid = PhaseGrid(layout, radio_map.phase_folds)
        self._coarse = coarse = radio_map.coarse
        self._folds = radio_map.phase_folds
        self._read = radio_map.read
        self._temperature = radio_map.calibration.temperature
        self._thinned = radio_map.thinned
        grid, cells = radio_map.grid, self._thinned.cells
        self._positions = site_coordinates(grid.xy[cells], grid.floor[cells])
        self._maps = self._thinned.expected  # [link, feature, cell]
        self._correlations = correlation_features(layout.antennas, coarse.mapped.shape[1])
        self._correlation_squares = np.square(self._maps[:, self._correlations.ravel()]).sum(axis=1, keepdims=True)
        self._effects = self._effects_of_a_decibel()

    def read(self, window: Windows, shape_db: np.ndarray) -> np.ndarray:
        """Return how a window's whitened signature depends on the offsets, [link, part, feature]; 0 where offline.

        The corrected signature is the sum of the parts, weighted by (1, -level, -shape, φ), with φ as in
        `PhaseGrid`. That is exact for all but the shape, which is linearised at `shape_db`.
        """
        signature = self._read(_with_shapes(window.csi[0], -shape_db[None])).signature(self._folds)[0]
        pairs = self._correlations.shape[-1]
        parts = np.zeros((1 + DEVICE_TERMS + 2 * pairs, *signature.shape), np.float32)
        fixed, effects, rotated = np.split(parts, [1, 1 + DEVICE_TERMS])  # views
        effects[:] = self._effects
        fixed[:] = signature + np.tensordot(shape_db, self._effects[SHAPE], 1)
        fixed[..., self._correlations] = 0
        fixed -= self._coarse.centre
        for pair in range(pairs):
            # (a + ib) exp(-iψ) = (a + ib) cos ψ + (b - ia) sin ψ
            real, imaginary = self._correlations[..., pair].T
            cosine, sine = rotated[pair], rotated[pairs + pair]
            cosine[:, real] = signature[:, real]
            cosine[:, imaginary] = signature[:, imaginary]
            sine[:, real] = signature[:, imaginary]
            sine[:, imaginary] = -signature[:, real]
        # Silence helps to place a window, but says nothing about the offsets.
        silent = np.isnan(signature[:, 0])
        parts[:, silent] = 0
        fixed[0, silent] = (self._coarse.silent - self._coarse.centre)[silent]
        parts[:, ~window.online[0]] = 0
        return parts.swapaxes(0, 1) @ self._coarse.whitener

    def _effects_of_a_decibel(self) -> np.ndarray:
        """Return how the level and each term of the shape change a signature, [DEVICE_TERMS, link, feature].

        They are averaged over made-up channels with echoes. A flat channel would overstate the effect on the late
        taps, and a window's own would let a tilt of either sign explain away the smoother spectrum of a walking device.
        """
        antennas, subcarriers = self.layout.record_shape
        delays = np.arange(ECHOES) / 2  # in units of 1 / bandwidth
        paths = np.random.default_rng(0).normal(size=(CHANNELS, antennas, ECHOES, 2)) @ [1, 1j] * np.exp(-delays / 2)
        csi = paths @ np.exp(-2j * np.pi * np.outer(delays, np.arange(subcarriers) / subcarriers))
        csi = (csi if self.layout.dtype is np.complex64 else np.abs(csi)).astype(self.layout.dtype)
        more, less = (
            Reading(_with_shapes(csi[None], step * np.eye(SHAPE_TERMS))).signature(np.ones(CHANNELS, int))
            for step in (0.5, -0.5)
        )
        effects = np.zeros((DEVICE_TERMS, len(self._maps), more.shape[-1]), np.float32)
        effects[POWER, :, : self._coarse.powers] = 1
        effects[SHAPE] = (more - less).mean(axis=1, keepdims=True)
        effects[..., self._correlations] = 0
        return effects

    def corrected(self, parts: np.ndarray, decibels: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        """Return the whitened signatures of windows [window, link, part, feature] with the offsets taken out."""
        shares = np.column_stack([np.ones(len(rotation)), -self.layout.link_terms @ decibels, rotation])
        return (shares[:, None].astype(np.float32) @ parts)[:, :, 0]

    def compare(self, parts: np.ndarray, decibels: np.ndarray, rotation: np.ndarray) -> Compared:
        """Place windows [window, link, part, feature] under the given offsets, and say how those could be better."""
        parts = parts.swapaxes(0, 1)  # links lead from here on, so that each product is one matrix for each link
        features = parts.shape[-1]
        heard = parts[:, :, 1].any(axis=-1)
        signature = self.corrected(parts.swapaxes(0, 1), decibels, rotation).swapaxes(0, 1)

        distance = self._thinned.squared_distances(signature)  # [link, window, cell]
        log = self._thinned.log_likelihood(distance)
        gains = self.layout.link_terms[:, POWER] @ decibels
        counted = heard | (parts[:, :, 0].any(axis=-1) & (gains > -WEAKER_DB)[:, None])
        log *= np.where(counted, 1 / self._temperature, 0).astype(np.float32)[..., None]
        posterior = cell_posterior(log.sum(axis=0))
        distance = np.vecdot(distance, posterior)
        # Near the present offsets, the Student t acts like a Gaussian of this precision, [link, window].
        precision = (DEGREES_OF_FREEDOM + features) / (DEGREES_OF_FREEDOM + distance)
        precision = np.where(heard, precision / self._temperature, 0)

        information, confounded, slope = self._gain_evidence(parts, signature, posterior, precision)
        phase_weights = self._phase_evidence(parts, signature, rotation, log, precision)
        residual = np.where(heard, distance / features, np.nan)
        linear = slope + information @ decibels
        position = np.c_[posterior @ self._positions[:, :2], self._positions[posterior.argmax(axis=1), 2]]
        return Compared(information, linear, phase_weights.swapaxes(0, 1), confounded, position, residual.T)

    def _gain_evidence(
        self, parts: np.ndarray, signature: np.ndarray, posterior: np.ndarray, precision: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the log-likelihood's curvature in the terms, what that lost to the unknown position, and its slope.

        The slope is the mean over cells of each cell's own. The curvature is that at a known position, less the
        covariance of the cells' slopes: what a move of the device could explain says nothing about the gains.
        """
        link_terms = self.layout.link_terms
        effects = parts[:, :, 1 : 1 + DEVICE_TERMS]
        weighted = effects * precision[..., None, None]
        residual = signature - posterior @ self._maps.swapaxes(1, 2)
        slope = ((weighted @ residual[..., None])[..., 0] @ link_terms).sum(axis=0)
        by_link = link_terms.swapaxes(1, 2)[:, None] @ (weighted @ effects.swapaxes(2, 3)) @ link_terms[:, None]
        known = by_link.sum(axis=0, dtype=float)
        # A move changes the levels, and hardly the shape.
        by_cell = (weighted[:, :, POWER] @ self._maps).swapaxes(0, 1)  # [window, link, cell]
        by_cell = by_cell - by_cell @ posterior[..., None]
        covariance = (by_cell * posterior[:, None]) @ by_cell.swapaxes(1, 2)
        missing = link_terms[:, POWER].T @ covariance @ link_terms[:, POWER]
        values, vectors = np.linalg.eigh((1 - LEAST_INFORMATION_SHARE) * known - missing)
        positive = (vectors * np.maximum(values, 0)[:, None]) @ vectors.swapaxes(1, 2)
        # The temperature also makes up for errors that a window's links share, which average out over places. On a real
        # site, with its root alone the gains were learned sooner; with none, unchanged ones were learned too.
        untempered = np.sqrt(self._temperature)
        return untempered * (positive + LEAST_INFORMATION_SHARE * known), untempered * missing, untempered * slope

    def _phase_evidence(
        self, parts: np.ndarray, signature: np.ndarray, rotation: np.ndarray, log: np.ndarray, precision: np.ndarray
    ) -> np.ndarray:
        """Return the weights of `PhaseGrid`, [link, window, weight].

        Each receiver is judged where the others place the device. Otherwise wrong phases would pull the device to
        a cell that suits them, and so confirm themselves.
        """
        links, windows = precision.shape
        if not self._correlations.size:
            return np.zeros((links, windows, 0), np.float32)
        of_others = self.layout.of_other_nodes @ log.reshape(links, -1)
        posterior = cell_posterior(of_others.reshape(log.shape))
        expected = posterior @ self._maps.swapaxes(1, 2)
        # Doubt about the position adds to the noise.
        squares = np.square(expected[..., self._correlations.ravel()]).sum(axis=-1)
        variance = (np.vecdot(posterior, self._correlation_squares) - squares) / rotation.shape[1]
        precision = precision / (1 + self._temperature * precision * np.maximum(variance, 0))
        # -½ |r + B φ|² = -(r·B) φ - ½ φ·BᵀB φ + a constant, where r is the residual without the correlations
        rotated = parts[:, :, 1 + DEVICE_TERMS :]
        rest = signature - expected - (rotation[:, None, None] @ rotated)[:, :, 0]
        linear = (rotated @ rest[..., None])[..., 0]
        quadratic = (rotated @ rotated.swapaxes(2, 3)).reshape(links, windows, -1) / 2
        return -precision[..., None] * np.concatenate([linear, quadratic], axis=-1)


def _with_shapes(csi: np.ndarray, shapes_db: np.ndarray) -> np.ndarray:
    """Return a window [packet, link, antenna, subcarrier] with each of some shapes [shape, term] added to it."""
    factors = (10 ** (shapes_db @ band_shapes(csi.shape[-1]) / 20)).astype(np.float32)
    return csi * factors[:, None, None, None]
