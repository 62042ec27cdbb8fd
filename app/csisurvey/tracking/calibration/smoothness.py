"""How smooth a survey is over space, and how offsets on some of its captures would change that.

Each feature y is a Gaussian process over the survey's points: log p = -½ yᴴ P y + a constant, with the precision P.
A step between two captures that lie side by side is unlikely under it, so it points to a change of the hardware.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from csisurvey.models.features import decibels, known_mean
from csisurvey.models.propagation import HEIGHT_M
from csisurvey.models.radiomap.coarse import LEAST_LEVEL_SPREAD_DB
from csisurvey.models.radiomap.field import FLOOR_APART_M, floors_of, kernel, site_coordinates
from csisurvey.models.radiomap.pathloss import distance_gains
from csisurvey.models.radiomap.reading import Reading, correlation_features
from csisurvey.models.radiomap.walls import walls_crossed
from csisurvey.parallel import in_parallel
from csisurvey.site.geometry import wall_segments
from csisurvey.site.layout import Node, Site
from csisurvey.survey.dataset import Dataset, Link
from csisurvey.survey.windows import Samples, mean_positions, sample_windows, spread, turns
from csisurvey.tracking.calibration.forms import Forms, Term, real_product
from csisurvey.tracking.calibration.offsets import SHAPE_TERMS, band_shapes

MOST_CAPTURES = 400  # that are read; the time grows with the cube of their points
WALK_POINTS = 200  # that all the walks are cut into, at most
WINDOWS_A_POINT = 2  # more add little but time
WINDOWS_AT_ONCE = 32  # more leave the processor's cache
LEAST_POINTS = 8  # at which a feature is known, to learn how smooth it is
NOISES = np.geomspace(0.02, 2, 5)  # over the signal's variance; with more allowed, mixed-up captures pass for noise
# Fading is noise that visits to one spot share. With less, repeat visits on a real site were grouped wrongly.
FADING = 0.3  # over the signal's variance
FADING_M = 0.05
BEARING_LENGTH = 2.0  # of the kernel between unit vectors from a node: the distance between opposite ones
# How well a bearing's phases on one floor predict those on another. Less misses the restart of a single receiver more
# often, and much more shows restarts in unchanged surveys.
BEARING_SHARED_BY_FLOORS = 0.5
# A correlation's parts overlap. Less misses the restart of a single receiver more often. At 0.6, a fifth of unchanged
# simulated two-floor surveys showed restarts, and half of those whose receivers were not placed.
PART_WEIGHT = 0.45
# Floors on the spread. A feature that is nearly free of noise would otherwise make every bend in it look like a step.
LEAST_SHAPE_SPREAD_DB = 0.05
LEAST_CORRELATION_SPREAD = 0.25


@dataclass(frozen=True)
class Points:
    """A row for each standing capture and each piece of a walk, in order. Features are NaN where unheard."""

    capture: np.ndarray  # [point] numbered from 0, among those that were read
    place: np.ndarray  # [capture] as in `Dataset.place`
    coordinates: np.ndarray  # [point, 3]
    decibels: np.ndarray  # [point, feature] each link's level, and then the terms of the shape that they share
    correlations: np.ndarray  # [point, link × pair, part] between antennas, complex

    @staticmethod
    def read(data: Dataset, folds: np.ndarray, antennas: int) -> tuple[Points, np.ndarray]:
        """Return the points, and the first packet of each capture that was read."""
        samples, point = _windows_by_point(data)

        def measure(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            csi = data.csi[rows]
            return known_mean(decibels(csi), (1, 3)), _correlations(csi, folds, antennas)

        chunks = np.array_split(samples.rows, len(samples) // WINDOWS_AT_ONCE + 1)
        spectra, correlations = zip(*in_parallel(measure, chunks), strict=True)
        first = np.unique(point, return_index=True)[1]
        spectrum, correlation = (
            np.array([known_mean(own, 0) for own in np.split(np.concatenate(values), first[1:])])
            for values in (spectra, correlations)
        )
        levels = known_mean(spectrum, -1)
        shapes = spectrum - levels[..., None]
        shapes = known_mean(shapes - known_mean(shapes, 0), 1)  # [point, subcarrier]
        terms = np.nan_to_num(shapes) @ np.linalg.pinv(band_shapes(shapes.shape[1]))
        _, first_point, capture = np.unique(
            data.capture[samples.rows[first, 0]], return_index=True, return_inverse=True
        )
        coordinates = site_coordinates(mean_positions(samples.xy, point), samples.floor[first])
        first_packets = samples.rows[first[first_point], 0]
        return Points(capture, data.place[first_packets], coordinates, np.c_[levels, terms], correlation), first_packets

    def corrected(self, offsets_db: np.ndarray, angles: np.ndarray) -> Points:
        """Take out each capture's offsets: [capture, feature] in dB, and [capture, link × pair] in radians."""
        correlations = self.correlations * np.exp(-1j * angles[self.capture, :, None])
        return replace(self, decibels=self.decibels - offsets_db[self.capture], correlations=correlations)


def _correlations(csi: np.ndarray, folds: np.ndarray, antennas: int) -> np.ndarray:
    """Return the signatures' complex correlations between antennas, [window, link × pair, part]."""
    if antennas == 1:
        return np.empty((len(csi), 0, 1), np.complex64)
    signatures = Reading(csi).signature(folds)
    real, imaginary = correlation_features(antennas, signatures.shape[-1]).transpose(1, 2, 0)
    return (signatures[..., real] + 1j * signatures[..., imaginary]).reshape(len(csi), -1, real.shape[-1])


def _windows_by_point(data: Dataset) -> tuple[Samples, np.ndarray]:
    """Return a few windows of each point, and the number of each one's point."""
    samples = sample_windows(data, WINDOWS_A_POINT)
    capture = np.unique(data.capture[samples.rows[:, 0]], return_inverse=True)[1]
    windows_a_piece = np.ceil(samples.walking.sum() / WALK_POINTS)
    piece, turn_in_piece = np.divmod(turns(capture), max(windows_a_piece, WINDOWS_A_POINT))
    kept = np.isin(capture, spread(capture.max() + 1, MOST_CAPTURES)) & (turn_in_piece < WINDOWS_A_POINT)
    return samples[kept], np.unique(np.c_[capture, piece][kept], axis=0, return_inverse=True)[1].ravel()


def _seen_from_node(points: Points, link: int, node: Node | None, site: Site) -> tuple[np.ndarray, np.ndarray]:
    """Return a link's gain by distance and the walls in its way, and the direction from its node, both [point, 2].

    Without the first, a survey from room to room would show a change of gains at every door. Without the second, one
    that passes a node, or passes over it on another floor, would show a change of phases. A node that is not on the
    plan is taken to be where it is loudest.
    """
    from scipy.spatial.distance import cdist

    xy, floors = points.coordinates[:, :2], floors_of(points.coordinates)
    loudest = np.nan_to_num(points.decibels[:, link], nan=-np.inf).argmax()
    source, floor = (np.array([node.xy]), node.floor) if node and node.xy else (xy[[loudest]], int(floors[loudest]))
    walls = wall_segments(site, floor)
    crossed = walls_crossed(xy, source, walls) if len(walls) else np.zeros(len(xy))
    direction = (xy - source) / np.hypot(cdist(xy, source), HEIGHT_M)
    return np.c_[distance_gains(xy, source), crossed] * (floors == floor)[:, None], direction


class Smoothness(NamedTuple):
    """The log-likelihood of the points, and how it depends on further corrections of each capture.

    Taking offsets x [capture] out of a feature in dB adds slope·x - ½ x·curvature x.
    Multiplying a correlation by the phasors r [capture] makes its share -rᴴ coupling r.
    """

    level_log: float  # of the links' levels, as if they were independent
    other_log: float
    slope: np.ndarray  # [feature, capture]
    curvature: Forms  # one for each feature
    coupling: Forms  # one for each link × pair
    dependence: float  # how many links' levels err as one, so that their evidence must not be counted as often

    def gain_over(self, other: Smoothness) -> float:
        """Return how much likelier the points are than under other corrections, in nats."""
        return (self.level_log - other.level_log) / self.dependence + self.other_log - other.other_log


class _Fit(NamedTuple):
    """Each is [series]."""

    log: np.ndarray  # the log-likelihood
    noise: np.ndarray  # its number in NOISES
    variance: np.ndarray


class _Process:
    """The Gaussian process on the points where a feature is `known`, with its `trends` [point, n] projected out."""

    def __init__(
        self, covariance: np.ndarray, same_spot: np.ndarray, known: np.ndarray, trends: np.ndarray, least_spread: float
    ) -> None:
        from scipy.linalg import null_space

        self.known = np.flatnonzero(known)
        self._least_spread = least_spread
        self._precisions: dict[int, np.ndarray] = {}
        rest = null_space(trends[known].T) if known.sum() >= LEAST_POINTS else np.empty((known.sum(), 0))
        smooth, fading = (rest.T @ each[np.ix_(known, known)] @ rest for each in (covariance, same_spot))
        self._count = max(len(smooth), 1)
        values, vectors = np.linalg.eigh(smooth / max(np.trace(smooth) / self._count, 1e-9) + FADING * fading)
        self._vectors = (rest @ vectors).astype(np.float32)
        self._values = (np.maximum(values, 0) + NOISES[:, None]).astype(np.float32)

    def fit(self, values: np.ndarray) -> _Fit:
        """Choose the best noise and scale for each of some series of `values` [series, known point]."""
        squares = np.square(np.abs(real_product(values, self._vectors)))
        variance = squares @ (1 / self._values).T / self._count + self._least_spread**2  # [series, noise]
        log = -0.5 * (self._count * np.log(variance) + np.log(self._values).sum(axis=1))
        series, noise = np.arange(len(values)), log.argmax(axis=1)
        return _Fit(log[series, noise], noise, variance[series, noise])

    def precision(self, noise: int) -> np.ndarray:
        """Return P for one of NOISES and a variance of 1, [known point, known point]."""
        if noise not in self._precisions:
            self._precisions[noise] = (self._vectors / self._values[noise]) @ self._vectors.T
        return self._precisions[noise]


class SmoothnessMeter:
    """Measures one set of points under any corrections."""

    def __init__(self, points: Points, links: tuple[Link, ...], site: Site) -> None:
        from scipy.spatial.distance import cdist

        distance = cdist(points.coordinates, points.coordinates)
        by_position = kernel(distance, max(distance[distance < FLOOR_APART_M / 2].max(), 1))
        same_spot = kernel(distance, FADING_M)
        floor = points.coordinates[:, 2]
        floor_means = (floor[:, None] == np.unique(floor)).astype(float)
        # Each floor has its own mean and slope. Row after row of a survey across a slope would look like steps.
        xy = points.coordinates[:, :2] - points.coordinates[:, :2].mean(axis=0)
        planes = np.hstack([floor_means * column[:, None] for column in (np.ones(len(xy)), *xy.T)])
        bearings_shared = np.where(floor[:, None] == floor, 1, BEARING_SHARED_BY_FLOORS)
        nodes = {node.name: node for node in site.nodes}
        known = ~np.isnan(points.decibels.T)
        seen = [_seen_from_node(points, number, nodes.get(link.node), site) for number, link in enumerate(links)]

        def of_level(link: int) -> _Process:
            trends, _ = seen[link]
            return _Process(by_position, same_spot, known[link], np.c_[planes, trends], LEAST_LEVEL_SPREAD_DB)

        def of_correlations(link: int) -> _Process:
            _, direction = seen[link]
            by_bearing = kernel(cdist(direction, direction), BEARING_LENGTH) * bearings_shared
            return _Process(by_position + by_bearing, same_spot, known[link], planes, LEAST_CORRELATION_SPREAD)

        self._levels = list(in_parallel(of_level, range(len(links))))
        self._correlations = list(in_parallel(of_correlations, range(len(links)))) if points.correlations.size else []
        self._shape = _Process(by_position, same_spot, np.ones(len(floor), bool), floor_means, LEAST_SHAPE_SPREAD_DB)

    def measure(self, points: Points) -> Smoothness:
        captures, features = len(points.place), points.decibels.shape[1]
        links = len(self._levels)
        log, slope = np.zeros(features), np.zeros((features, captures))
        left_out = np.zeros(points.decibels.shape)  # standardised leave-one-out residuals
        terms = []
        for feature, process in enumerate(self._levels + [self._shape] * SHAPE_TERMS):
            values, capture = points.decibels[process.known, feature].astype(np.float32), points.capture[process.known]
            (log[feature],), (noise,), (variance,) = process.fit(values[None])
            precision = process.precision(noise)
            weights = precision @ values / variance
            slope[feature] = np.bincount(capture, weights, captures)
            left_out[process.known, feature] = weights / np.sqrt(np.maximum(np.diag(precision) / variance, 1e-12))
            terms.append(Term(feature, capture, precision, np.full((1, len(values)), variance**-0.5, np.float32)))
        levels = left_out[:, :links]
        dependence = max(np.square(levels.sum(axis=1)).sum() / max(np.square(levels).sum(), 1e-12), 1)
        slope[:links] /= dependence
        for term in terms[:links]:
            term.vectors[:] /= np.sqrt(dependence)
        curvature = Forms(terms, features, captures, np.float32)
        correlation_log, coupling = self._measure_correlations(points)
        return Smoothness(
            log[:links].sum(), log[links:].sum() + correlation_log, slope, curvature, coupling, dependence
        )

    def _measure_correlations(self, points: Points) -> tuple[float, Forms]:
        """Return their log-likelihood, and `Smoothness.coupling`."""
        pairs, log, terms = points.correlations.shape[1], 0.0, []
        for pair in range(pairs):
            process = self._correlations[pair * len(self._correlations) // pairs]
            parts = np.nan_to_num(points.correlations[process.known, pair].T).astype(np.complex64)
            fit = process.fit(parts)
            log += PART_WEIGHT * fit.log.sum()
            vectors = parts * np.sqrt(PART_WEIGHT / 2 / fit.variance)[:, None]
            terms += [
                Term(pair, points.capture[process.known], process.precision(noise), vectors[fit.noise == noise])
                for noise in set(fit.noise.tolist())
            ]
        return log, Forms(terms, pairs, len(points.place), np.complex64)
