"""The carrier's body, which weakens the links whose nodes are behind it. That tells which way the carrier faces.

Along a walk, each link's level in dB is taken to be

    level = map(position) + depth × shade(angle from the heading to the node) + error + fading
    shade = 1/4 - min(cos angle, 0)²

The shade averages 0 over all headings, as the survey did. The depth is learned from the track, and falls to 0 where
nobody carries the device. The map's error changes over about a metre, and each particle follows its own with a Kalman
filter, so that it is judged by how the levels change along its path.
"""

from __future__ import annotations

import math

import numpy as np

from csisurvey.models.radiomap.model import RadioMap
from csisurvey.tracking.motion import Particles

ERROR_M = 1.2  # the distance over which the map's error changes
FADING_DB2_M = 0.3  # the variance that fading leaves in a mean level, times the distance that it was taken over
DEGREES_OF_FREEDOM = 8  # so that one link may be far off
WEIGHT_BESIDE_MAP = 0.3  # of the changes in level, where the evidence is the map's own and has counted the levels too
NEAR_M = 0.5  # under a node, it lies in no direction
DEPTH_DB, DEPTH_SPREAD_DB = 2.0, 3.0  # before anything is learned
REMEMBERED_M = 100.0  # of walking, after which the device may have changed hands
MOST_DEVIATIONS = 2.0  # of a level from the map, beyond which it says no more about the heading


class LevelMap:
    """What each link's level should be in every cell, how far that can be trusted, and which way its node lies."""

    def __init__(self, radio_map: RadioMap, is_model: bool) -> None:
        self.is_model = is_model  # whether the evidence comes from this map, and so weighs levels by `variance`
        self.read = radio_map.read
        self.cell_of = radio_map.grid.cell_of
        coarse, grid = radio_map.coarse, radio_map.grid
        # The maps are whitened. The level is the first feature, so the first column of the inverse restores it.
        weights = np.linalg.pinv(coarse.whitener)[:, :, 0]
        link = np.nonzero(coarse.mapped)[0]
        by_link = np.where(link[:, None] == np.arange(len(weights)), weights[coarse.mapped][:, None], 0)
        level = coarse.maps.T @ by_link + coarse.centre[:, 0]  # [cell, link]
        self.mapped = coarse.mapped[:, 0]
        # The variance in dB² that the map's tempered likelihood allows a link's gain, [link]
        squares = np.where(self.mapped, np.square(coarse.decibel).sum(axis=1), 1)
        self.variance = (radio_map.calibration.temperature / squares).astype(np.float32)
        towards = radio_map.node_xy - grid.xy[:, None]  # [cell, link, 2]
        towards /= np.sqrt(np.square(towards).sum(axis=-1, keepdims=True) + NEAR_M**2)
        towards[grid.floor[:, None] != radio_map.node_floor] = 0
        east, north = np.nan_to_num(towards).transpose(2, 0, 1)
        # [cell, 3, link]: the level, and the direction of the node. A particle reads them together.
        self.by_cell = np.stack([level, east, north], axis=1).astype(np.float32)


class Body:
    """Weighs the particles of one device by its levels."""

    def __init__(self, levels: LevelMap) -> None:
        self._levels = levels
        self._variance = levels.variance  # [link] of the particles' level errors
        # depth = Σ residual × shade / Σ shade², by least squares. These are the two sums, without the prior.
        self._products = 0.0
        self._squares = 0.0

    @property
    def depth_db(self) -> float:
        prior = DEPTH_SPREAD_DB**-2
        return max((prior * DEPTH_DB + self._products) / (prior + self._squares), 0.0)

    def weigh(
        self, particles: Particles, weights: np.ndarray, level: np.ndarray, distance: float, evidence_weight: float
    ) -> np.ndarray:
        """Return each particle's log-likelihood for a window's levels [link], `distance` metres after the last.

        `evidence_weight` is what the model's log-likelihood for this window is multiplied by.
        """
        levels = self._levels
        usable = np.isfinite(level) & levels.mapped
        precision = usable / levels.variance
        cells = levels.cell_of.take(particles.square)
        expected, east, north = np.ascontiguousarray(levels.by_cell.take(cells, axis=0).transpose(1, 2, 0))
        residual = np.where(usable, level, 0)[:, None] - expected
        behind = np.minimum(east * np.cos(particles.heading) + north * np.sin(particles.heading), 0)
        # Near a node, or on another floor, the direction is shorter than 1. So the mean over headings is under 1/4.
        shade = (np.square(east) + np.square(north)) / 4 - np.square(behind)
        shadow = self.depth_db * shade
        self._learn_depth(residual, shade, weights, precision, distance)
        log = self._follow_errors(particles, residual - shadow, usable, distance)
        if levels.is_model:
            # The map knows nothing of the body, and so places a walker ahead, away from the links that are weakened.
            # This turns its likelihood of the residual r into that of r - shadow: (r² - (r - shadow)²) / 2σ².
            most = MOST_DEVIATIONS * np.sqrt(levels.variance)[:, None]
            correction = precision @ ((np.maximum(np.minimum(residual, most), -most) - shadow / 2) * shadow)
            log = WEIGHT_BESIDE_MAP * log + evidence_weight * correction
        return log

    def _follow_errors(
        self, particles: Particles, found: np.ndarray, usable: np.ndarray, distance: float
    ) -> np.ndarray:
        """Update the Kalman filters with the errors `found` [link, particle]. Return the log-likelihood of those."""
        kept = math.exp(-distance / ERROR_M)
        particles.level_error *= kept
        self._variance = kept**2 * self._variance + (1 - kept**2) * self._levels.variance
        variance = self._variance + FADING_DB2_M / min(distance, ERROR_M)
        innovation = found - particles.level_error
        gain = self._variance / variance * usable
        particles.level_error += gain[:, None] * innovation
        self._variance *= 1 - gain
        surprise = np.square(innovation, out=innovation)
        surprise *= (usable / (DEGREES_OF_FREEDOM * variance))[:, None]
        surprise += 1
        return -(DEGREES_OF_FREEDOM + 1) / 2 * np.log(surprise, out=surprise).sum(axis=0)

    def _learn_depth(
        self, residual: np.ndarray, shade: np.ndarray, weights: np.ndarray, precision: np.ndarray, distance: float
    ) -> None:
        """Add to the sums, counting one independent reading of each link for every ERROR_M walked."""
        weighted = shade * weights.astype(np.float32)
        by_link = min(distance / ERROR_M, 1) * precision
        remembered = math.exp(-distance / REMEMBERED_M)
        self._products = remembered * self._products + float(by_link @ np.vecdot(weighted, residual))
        self._squares = remembered * self._squares + float(by_link @ np.vecdot(weighted, shade))
