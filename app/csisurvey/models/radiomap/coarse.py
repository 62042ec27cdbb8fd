"""The coarse layer: what each link's signature should be in every cell, and how surprising a window is there."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import imul
from typing import Annotated, NamedTuple

import numpy as np

from csisurvey.models.features import known_mean, silence_levels
from csisurvey.models.grid import Grid
from csisurvey.models.radiomap.field import TINY, Field, cache_sized, site_coordinates
from csisurvey.models.radiomap.observations import Observations, averager
from csisurvey.models.radiomap.pathloss import Nodes, path_loss
from csisurvey.models.radiomap.smoother import Smoother
from csisurvey.models.record import Axes, Record, SavedAs
from csisurvey.survey.windows import Samples

DEGREES_OF_FREEDOM = 50  # of the residuals: one link may be far off without deciding the fix
# A survey of n spots shows the residuals' correlations only roughly. Shrinking them more trusts it less, and counts the
# same evidence twice. These were chosen on held-out points of real, ray-traced and simulated sites.
LEAST_SHRINKAGE, SHRINKAGE_SPOTS = 0.1, 15  # all shrink towards none, by half at this many spots
STANDARD_ERRORS = 2.0  # a correlation of so many is halved as well, and a weaker one falls further
LEAST_EXPLAINED = 0.1  # of a feature's variance at left-out spots; a map that does worse is taken for chance
# Floors on the residuals' spread, without which a feature that hardly varied in the survey would decide every fix.
LEAST_SPREAD = 1e-3
LEAST_LEVEL_SPREAD_DB = 0.5
LEAST_WHITENED_SPREAD = 0.8  # a whitener leaves less of the residuals that it was made from than of new ones
# A few spots show less spread than the floor has. More allowance heeds each link less; neither value was critical.
FEW_SPOTS_SHADOWING_DB, FEW_SPOTS_WIDENING = 6.0, 2.0  # added to the powers', and multiplying the other features'
LINKS_A_LOGARITHM = 4  # logarithms are slow, so it is products that take them; one of more links could overflow


class CellTerms(NamedTuple):
    """The parts of the likelihood that no window changes."""

    maps: np.ndarray  # [link, cell, term]: m for the mapped features, ν v + |m|², and 1
    offset: np.ndarray  # [link, cell] (ν / (ν + n)) log v + log ν

    def at(self, cells: np.ndarray) -> CellTerms:
        return CellTerms(self.maps.take(cells, axis=1), self.offset.take(cells, axis=1))


class WindowTerms(NamedTuple):
    """The parts of the likelihood that are the same in every cell."""

    weights: np.ndarray  # [link, window, term]: -2 z for the mapped features, 1, and |z|²
    counted: np.ndarray  # [link, window] 1 where it listened and has a map, else 0


class _Mapped(NamedTuple):
    """The fields of `Coarse` for some of its links."""

    whitener: np.ndarray
    mapped: np.ndarray
    maps: np.ndarray
    nodes: np.ndarray


@dataclass(frozen=True)
class Coarse(Record):
    """Features are centred and whitened link by link, so that what a map leaves unexplained has unit variance."""

    prefix = "coarse."

    powers: int  # how many features, counted from the first, follow the path loss
    silent: Annotated[np.ndarray, Axes("link", "feature")]  # the signature that stands for hearing nothing
    centre: Annotated[np.ndarray, Axes("link", "feature")]
    whitener: Annotated[np.ndarray, Axes("link", "feature", "feature")]  # zero for a link that was never heard
    mapped: Annotated[np.ndarray, Axes("link", "feature")]  # whether it has a map; if not, zero is expected everywhere
    maps: Annotated[np.ndarray, Axes("mapped feature", "cell")]
    # Format version 1 raised this far from the survey, which drew odd windows there. It is now 1 throughout.
    variance_ratio: Annotated[np.ndarray, Axes("link", "cell"), SavedAs("doubt")]
    nodes: Annotated[np.ndarray | None, Axes("link", 3)] = None  # site coordinates; older models did not keep them

    @staticmethod
    def fit(
        observed: Observations, powers: int, kinds: np.ndarray, nodes: Nodes, grid: Grid, trend_only: bool
    ) -> Coarse:
        """Map onto the cells of `grid`, which are the positions of `nodes`. `kinds` is as in `Smoother`.

        `trend_only` is for a survey of a few spots, in which every link has a true level.
        """
        features = observed.features
        _, links, count = features.shape
        centre = np.nan_to_num(known_mean(features, 0))
        silent = centre.copy()  # an average shape, with powers just below the weakest that was heard
        silent[:, :powers] += (silence_levels(features[..., 0]) - centre[:, 0])[:, None]
        whitener = np.zeros((links, count, count), np.float32)
        mapped = np.zeros((links, count), bool)
        maps = [np.empty((0, len(grid)), np.float32)] * links
        variance_ratio = np.ones((links, len(grid)), np.float32)
        node_coordinates = nodes.coordinates.copy()

        # Links that were listening at the same spots share their eigendecompositions.
        for group, part in observed.by_listening():
            values = _centred(part.features, centre[group], silent[group])
            if trend_only:
                found = _map_trend(part, values, centre[group, 0], powers, nodes.of_links(group), grid)
            else:
                found = _map(part, values, powers, kinds, nodes.of_links(group), grid)
            whitener[group] = found.whitener
            mapped[group] = found.mapped
            node_coordinates[group] = found.nodes
            for link, own in zip(group, _by_link(found.maps, found.mapped), strict=True):
                maps[link] = own
        joined = np.ascontiguousarray(np.concatenate(maps))  # a fix reads them row by row
        return Coarse(powers, silent, centre, whitener, mapped, joined, variance_ratio, node_coordinates)

    def log_likelihood(self, features: np.ndarray, listening: np.ndarray) -> np.ndarray:
        """Return [window, cell] for signatures [window, link, feature], summed over the links that are `listening`."""
        return self.joined(self.window_terms(features, listening), self.cell_terms)

    def joined(self, windows: WindowTerms, cells: CellTerms) -> np.ndarray:
        """Return the log-likelihood of some windows in some cells, [window, cell].

        A link's n whitened features z follow a Student t round its maps m, with ν degrees of freedom and the
        variance ratio v:

            log p = -((ν + n) / 2) log(1 + |z - m|² / (ν v)) - (n / 2) log v
                  = -((ν + n) / 2) (log(ν v + |z - m|²) - offset)

        where ν v + |z - m|² = (-2 z, 1, |z|²) · (m, ν v + |m|², 1) is one product of matrices.
        """
        total = -windows.counted.T @ cells.offset
        counted = np.flatnonzero(windows.counted.any(axis=1)).tolist()
        for some in cache_sized(total.shape[1], len(total)):
            for first in range(0, len(counted), LINKS_A_LOGARITHM):
                links = counted[first : first + LINKS_A_LOGARITHM]
                product = reduce(imul, (windows.weights[link] @ cells.maps[link, some].T for link in links))
                total[:, some] += np.log(product, out=product)
        total *= -(DEGREES_OF_FREEDOM + self.mapped.shape[1]) / 2
        return total

    def window_terms(self, features: np.ndarray, listening: np.ndarray) -> WindowTerms:
        whitened = _centred(features, self.centre, self.silent).swapaxes(0, 1) @ self._mapped_first_whitener
        weights = np.ones((*whitened.shape[:2], self.cell_terms.maps.shape[-1]), np.float32)
        weights[..., :-2] = -2 * whitened[..., : weights.shape[-1] - 2]
        weights[..., -1] = np.vecdot(whitened, whitened)
        counted = (listening & self.mapped.any(axis=1)).T
        weights[~counted] = np.arange(weights.shape[-1]) == weights.shape[-1] - 1  # which gives a factor of 1
        return WindowTerms(weights, counted.astype(np.float32))

    def departures(self, features: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Compare signatures with the maps at their known cells [window], giving [window, link, 2].

        First comes the gain in dB that best explains the difference, then the log of its mean square.
        Both are NaN for a link that has no map.
        """
        residual = self._residual(features, cells)
        # Least squares along d, the whitened effect of one decibel: gain = residual·d / d·d
        decibel = self.decibel
        gain = (residual * decibel).sum(axis=-1) / np.where(self.mapped[:, 0], np.square(decibel).sum(axis=-1), np.nan)
        misfit = known_mean(np.where(self.mapped, np.square(residual), np.nan), -1)
        return np.stack([gain, np.log(misfit + 0.1)], axis=-1)

    def level_squares(self, features: np.ndarray, listening: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Return the links' mean squared whitened residual along the effect of a gain, at `cells`: [window]."""
        counted = listening & self.mapped[:, 0]
        along = np.vecdot(self._residual(features, cells), self._gain_directions)
        return known_mean(np.where(counted, np.square(along), np.nan), 1)  # NaN where no link listened

    def _residual(self, features: np.ndarray, cells: np.ndarray) -> np.ndarray:
        residual = _whiten(_centred(features, self.centre, self.silent), self.whitener)
        residual[:, self.mapped] -= self.maps[:, cells].T
        return residual

    @cached_property
    def _gain_directions(self) -> np.ndarray:
        decibel = self.decibel
        return decibel / (np.linalg.norm(decibel, axis=1, keepdims=True) + TINY)

    @cached_property
    def decibel(self) -> np.ndarray:
        """The whitened effect of one decibel on every power, [link, feature]."""
        return self.whitener[:, : self.powers].sum(axis=1)

    @cached_property
    def _mapped_first_whitener(self) -> np.ndarray:
        """The whitener, with each link's mapped features moved to the front."""
        return np.take_along_axis(self.whitener, np.argsort(~self.mapped, axis=1, kind="stable")[:, None], axis=2)

    @cached_property
    def cell_terms(self) -> CellTerms:
        freedom, count, ratio = DEGREES_OF_FREEDOM, self.mapped.shape[1], self.variance_ratio
        terms = np.zeros((*ratio.shape, self.mapped.sum(axis=1).max() + 2), np.float32)
        for link, maps in enumerate(_by_link(self.maps, self.mapped)):
            terms[link, :, : len(maps)] = maps.T
            terms[link, :, -2] = freedom * ratio[link] + np.square(maps).sum(axis=0)
        terms[..., -1] = 1
        return CellTerms(terms, freedom / (freedom + count) * np.log(ratio) + math.log(freedom))


def _by_link(maps: np.ndarray, mapped: np.ndarray) -> list[np.ndarray]:
    return np.split(maps, np.cumsum(mapped.sum(axis=1))[:-1])


def _centred(features: np.ndarray, centre: np.ndarray, silent: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(features), silent, features) - centre


def _whiten(values: np.ndarray, whitener: np.ndarray) -> np.ndarray:
    return (values.swapaxes(0, 1) @ whitener).swapaxes(0, 1)


def _map(part: Observations, values: np.ndarray, powers: int, kinds: np.ndarray, nodes: Nodes, grid: Grid) -> _Mapped:
    """Map the centred `values` [window, link, feature] of links from `Observations.by_listening`."""
    samples = part.samples
    spot = samples.spot
    spots = samples.spot_count
    count = values.shape[-1]
    field = Field(site_coordinates(samples.spot_xy, samples.spot_floor))
    cells = site_coordinates(grid.xy, grid.floor)
    means = part.filled_spot_means(values)
    # Each spot counts alike in the residuals, however many windows it has.
    windows_at_spot = np.bincount(spot)[:, None] * (averager(spot) @ part.listening.astype(np.float32))
    weight = (1 / np.where(part.listening, (windows_at_spot * spots)[spot], np.inf)).astype(np.float32)[..., None]
    trend, node_coordinates = path_loss(field, means[..., 0], _with_spots(nodes, samples, grid), cells)
    is_power = np.arange(count) < powers
    rest = means - np.where(is_power, trend[:spots, :, None], 0)
    beyond_trend = values - (means - rest)[spot]

    # Residuals are correlated, so smooth once to learn how, and again in axes where they are not.
    smoother = Smoother(field, node_coordinates, kinds)
    whitener = _whitener(beyond_trend - smoother.fit(rest).left_out[spot], weight, powers, spots)
    rest, means = _whiten(rest, whitener), _whiten(means, whitener)
    smoothed = smoother.fit(rest)
    left_out = smoothed.left_out
    mapped = np.square(rest - left_out).mean(axis=0) < (1 - LEAST_EXPLAINED) * means.var(axis=0)
    mapped[:, 0] = True  # the level always has its trend
    missed = np.where(mapped, _whiten(beyond_trend, whitener) - left_out[spot], _whiten(values, whitener))
    spread = np.maximum(np.sqrt((weight * missed**2).sum(axis=0)), LEAST_WHITENED_SPREAD)

    link, _ = np.nonzero(mapped)
    maps = smoother.predict(smoothed, mapped, cells)
    decibel = whitener[:, :powers].sum(axis=1)  # the whitened effect of one decibel on every power
    maps += trend[spots:].T[link] * decibel[mapped][:, None]
    maps /= spread[mapped][:, None]
    return _Mapped(whitener / spread[:, None], mapped, maps, node_coordinates)


def _map_trend(
    part: Observations, values: np.ndarray, centre_db: np.ndarray, powers: int, nodes: Nodes, grid: Grid
) -> _Mapped:
    """As `_map`, for too few spots to learn a map or a correlation: the powers follow the pooled law, and no more.

    `centre_db` [link] is what was taken from the levels to centre them.
    """
    samples = part.samples
    field = Field(site_coordinates(samples.spot_xy, samples.spot_floor))
    means = part.filled_spot_means(values)
    levels, cells = means[..., 0] + centre_db, site_coordinates(grid.xy, grid.floor)
    trend, node_coordinates = path_loss(field, levels, _with_spots(nodes, samples, grid), cells, pooled=True)
    at_spots, in_cells = np.split((trend - centre_db).astype(np.float32), [samples.spot_count])
    mapped = np.broadcast_to(np.arange(values.shape[-1]) < powers, values.shape[1:])
    residuals = values - np.where(mapped, at_spots[samples.spot, :, None], 0)
    squares = known_mean(np.where(part.listening[..., None], np.square(residuals), np.nan), 0)
    pooled_spread = np.maximum(FEW_SPOTS_WIDENING * np.sqrt(squares.mean(axis=0)), LEAST_SPREAD)
    spread = np.where(mapped, np.sqrt(squares + FEW_SPOTS_SHADOWING_DB**2), pooled_spread)
    maps = in_cells.T[np.nonzero(mapped)[0]] / spread[mapped][:, None]
    return _Mapped(np.eye(values.shape[-1]) / spread[:, None], mapped, maps, node_coordinates)


def _with_spots(nodes: Nodes, samples: Samples, grid: Grid) -> Nodes:
    """Put the spots before the cells, as `path_loss` takes them."""
    spot_wall_gains = nodes.wall_gains[grid.nearest(samples.spot_xy, samples.spot_floor)]
    return nodes._replace(wall_gains=np.r_[spot_wall_gains, nodes.wall_gains])


def _whitener(residuals: np.ndarray, weight: np.ndarray, powers: int, spots: int) -> np.ndarray:
    """Return matrices [link, feature, feature] that decorrelate residuals while moving each feature least.

    That is diag(1 / spread) C^(-½), for the shrunken correlation matrix C (ZCA whitening).
    """
    weighted = (residuals * np.sqrt(weight)).swapaxes(0, 1)
    covariance = weighted.swapaxes(1, 2) @ weighted
    count = covariance.shape[-1]
    least = np.where(np.arange(count) < powers, LEAST_LEVEL_SPREAD_DB, LEAST_SPREAD)
    spread = np.maximum(np.sqrt(np.einsum("lkk->lk", covariance)), least)[..., None]
    correlation = covariance / spread / spread.swapaxes(1, 2)
    # A correlation r has the standard error (1 - r²) / √spots.
    squared = np.square(correlation)
    chance = np.square(STANDARD_ERRORS * (1 - squared)) / spots
    values, vectors = np.linalg.eigh(np.where(np.eye(count), 1, correlation * squared / (squared + chance + TINY)))
    shrinkage = LEAST_SHRINKAGE + (1 - LEAST_SHRINKAGE) * SHRINKAGE_SPOTS / (SHRINKAGE_SPOTS + spots)
    values = (1 - shrinkage) * np.maximum(values, 0) + shrinkage
    return ((vectors / np.sqrt(values)[:, None]) @ vectors.swapaxes(1, 2) / spread).astype(np.float32)
