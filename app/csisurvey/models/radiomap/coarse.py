"""The coarse layer: what each link's signature should be in every cell, and how surprising a window is there."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csisurvey.models.features import known_mean, silence_levels
from csisurvey.models.radiomap.field import Field, places
from csisurvey.models.radiomap.pathloss import path_loss
from csisurvey.models.radiomap.samples import Samples, averager

TAIL = 50  # degrees of freedom of the residuals: one link may be far off without deciding the fix
SHRINKAGE = 0.3  # of the residuals' correlations, towards none
LEAST_EXPLAINED = 0.1  # of a feature's variance at left-out spots; a map that does worse is taken for luck
LEAST_DOUBT = 0.7  # even beside a surveyed spot: being exactly on it is the fine layer's business
LEAST_SPREAD = 1e-3
LEAST_LEVEL_SPREAD_DB = 0.5
LEAST_WHITENED_SPREAD = 0.5


@dataclass(frozen=True)
class Coarse:
    """Features are centred and whitened link by link, so that what a map leaves unexplained has unit variance."""

    powers: np.ndarray  # [1] how many features, counted from the first, follow the path loss
    silent: np.ndarray  # [link, feature] the signature that stands for hearing nothing
    centre: np.ndarray  # [link, feature]
    whitener: np.ndarray  # [link, feature, feature]; zero for a link that the survey says nothing about
    mapped: np.ndarray  # [link, feature] whether it has a map; the others are expected to be zero everywhere
    maps: np.ndarray  # [mapped feature, cell]
    doubt: np.ndarray  # [link, cell] factor on the variance; over 1 far from the survey

    @staticmethod
    def fit(samples: Samples, powers: int, nodes: np.ndarray, cells: np.ndarray) -> Coarse:
        """Map the samples onto places `cells` [cell, 3]. `nodes` [link, 3] is NaN where a node is not placed."""
        _, links, count = samples.features.shape
        centre = np.nan_to_num(known_mean(samples.features, 0))
        silent = centre.copy()  # an average shape, with powers just below the weakest that was heard
        silent[:, :powers] += (silence_levels(samples.features[..., 0]) - centre[:, 0])[:, None]
        whitener, mapped = np.zeros((links, count, count), np.float32), np.zeros((links, count), bool)
        maps, doubt = [np.empty((0, len(cells)), np.float32)] * links, np.ones((links, len(cells)), np.float32)
        # Links that were online at the same spots share their eigendecompositions.
        present = averager(samples.spot) @ samples.known.astype(float) > 0
        present &= ~np.isnan(samples.features[..., 0]).all(axis=0)
        patterns, pattern = np.unique(present, axis=1, return_inverse=True)
        for n in np.flatnonzero(patterns.sum(axis=0) > 1):
            group = np.flatnonzero(pattern.ravel() == n)
            part = samples[patterns[samples.spot, n]].on_links(group)
            values = _centred(part.features, centre[group], silent[group])
            whitener[group], mapped[group], found, doubt[group] = _map(part, values, powers, nodes[group], cells)
            for link, rows in zip(group, np.split(found, np.cumsum(mapped[group].sum(axis=1))[:-1]), strict=True):
                maps[link] = rows
        return Coarse(np.array([powers]), silent, centre, whitener, mapped, np.concatenate(maps), doubt)

    def log_likelihood(self, features: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Return [window, cell] for signatures [window, link, feature], from the links that are `known`."""
        whitened = _whiten(_centred(features, self.centre, self.silent), self.whitener)
        lengths, count = np.square(whitened).sum(axis=-1), features.shape[-1]
        total = np.zeros((len(features), self.doubt.shape[1]), np.float32)
        for link, (maps, squares, inverse, offset) in self._links.items():
            surprise = (-2 * whitened[:, link, self.mapped[link]]) @ maps
            surprise += squares
            surprise += lengths[:, link, None]
            surprise *= inverse
            surprise += 1
            np.log(surprise, out=surprise)
            surprise *= -(TAIL + count) / 2
            surprise -= offset
            np.add(total, surprise, out=total, where=known[:, link, None])
        return total

    def departures(self, features: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Compare signatures with the maps at their known cells [window], giving [window, link, 2].

        First comes the gain in dB that best explains the difference, then the log of its mean square.
        Both are NaN for a link that has no map.
        """
        residual = _whiten(_centred(features, self.centre, self.silent), self.whitener)
        residual[:, self.mapped] -= self.maps[:, cells].T
        decibel = self.whitener[:, : int(self.powers[0])].sum(axis=1)
        gain = (residual * decibel).sum(axis=-1) / np.where(self.mapped[:, 0], np.square(decibel).sum(axis=-1), np.nan)
        misfit = known_mean(np.where(self.mapped, np.square(residual), np.nan), -1)
        return np.stack([gain, np.log(misfit + 0.1)], axis=-1)

    @cached_property
    def _links(self) -> dict[int, tuple[np.ndarray, ...]]:
        """For each link with a map: the maps, and the parts of the likelihood that no window changes."""
        parts = np.split(self.maps, np.cumsum(self.mapped.sum(axis=1))[:-1])
        count = self.mapped.shape[1]
        return {
            link: (maps, np.square(maps).sum(axis=0), 1 / (TAIL * doubt), np.log(doubt) * (count / 2))
            for link, (maps, doubt) in enumerate(zip(parts, self.doubt, strict=True))
            if len(maps)
        }


def _centred(features: np.ndarray, centre: np.ndarray, silent: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(features), silent, features) - centre


def _whiten(values: np.ndarray, whitener: np.ndarray) -> np.ndarray:
    return (values.swapaxes(0, 1) @ whitener).swapaxes(0, 1)


def _map(
    part: Samples, values: np.ndarray, powers: int, nodes: np.ndarray, cells: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Return the whitener, which features are mapped, their maps and the doubt, for links known at every spot."""
    field, average = Field(places(*part.spots())), averager(part.spot).astype(np.float32)
    spots, (_, links, count) = len(field.spots), values.shape
    known = part.known[..., None]
    presence = average @ part.known.astype(np.float32)
    means = (average @ (values * known).reshape(len(values), -1)).reshape(spots, links, count) / presence[..., None]
    # Each spot counts alike in the residuals, however many windows it has.
    weight = known * (1 / (np.bincount(part.spot)[:, None] * presence * spots))[part.spot, :, None].astype(np.float32)
    trend = path_loss(field, means[..., 0], nodes, np.r_[field.spots, cells])
    is_power = np.arange(count) < powers
    rest = means - trend[:spots, :, None] * is_power
    beyond_trend = values - (means - rest)[part.spot]

    # Residuals are correlated, so smooth once to learn how, and again in axes where they are not.
    first = field.fit(rest.reshape(spots, -1))
    whitener = _whitener(beyond_trend - first.left_out.reshape(rest.shape)[part.spot], weight, powers)
    rest, means = _whiten(rest, whitener), _whiten(means, whitener)
    fit = field.fit(rest.reshape(spots, -1))
    left_out = fit.left_out.reshape(rest.shape)
    mapped = np.square(rest - left_out).mean(axis=0) < (1 - LEAST_EXPLAINED) * means.var(axis=0)
    mapped[:, 0] = True
    missed = np.where(mapped, _whiten(beyond_trend, whitener) - left_out[part.spot], _whiten(values, whitener))
    spread = np.maximum(np.sqrt((weight * missed**2).sum(axis=0)), LEAST_WHITENED_SPREAD)

    link, _ = np.nonzero(mapped)
    maps = field.predict(fit, mapped.ravel(), cells)
    maps += trend[spots:].T[link] * (is_power @ whitener)[mapped][:, None]
    maps /= spread[mapped][:, None]
    chances = fit.chances[..., mapped.ravel()].sum(axis=-1)
    length, noise = divmod(int(chances.argmax()), chances.shape[1])
    doubt = np.maximum(field.doubt(length, noise, cells), LEAST_DOUBT)
    share = mapped.mean(axis=1, keepdims=True)  # features with no map are in no doubt
    return whitener / spread[:, None], mapped, maps, doubt**share


def _whitener(residuals: np.ndarray, weight: np.ndarray, powers: int) -> np.ndarray:
    """Return matrices [link, feature, feature] that decorrelate residuals while moving each feature least."""
    weighted = (residuals * np.sqrt(weight)).swapaxes(0, 1)
    covariance = weighted.swapaxes(1, 2) @ weighted
    count = covariance.shape[-1]
    least = np.where(np.arange(count) < powers, LEAST_LEVEL_SPREAD_DB, LEAST_SPREAD)
    spread = np.maximum(np.sqrt(np.einsum("lkk->lk", covariance)), least)[..., None]
    correlation = covariance / spread / spread.swapaxes(1, 2)
    values, vectors = np.linalg.eigh((1 - SHRINKAGE) * correlation + SHRINKAGE * np.eye(count))
    return ((vectors / np.sqrt(values)[:, None]) @ vectors.swapaxes(1, 2) / spread).astype(np.float32)
