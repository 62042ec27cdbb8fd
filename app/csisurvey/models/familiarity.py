"""Whether CSI could have come from the surveyed site at all, whatever the model.

It reads only what changes over metres: each antenna's level, and the correlation between antennas. A window is
compared with the surveyed place that explains it best, and the limit is how badly surveyed places fit the others.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from csisurvey.models import features
from csisurvey.models.features import known_mean
from csisurvey.models.record import Axes, Record
from csisurvey.survey.dataset import Dataset, Windows
from csisurvey.survey.windows import Samples, at_most, sample_windows

STRETCH_M = 0.25  # of a walk that counts as one place
MOST_PLACES = 2000
WINDOWS_A_PLACE = 3
WINDOWS_AT_ONCE = 256
MOST_TRIALS = 600
CANDIDATES = 8
NEIGHBOURS, REACH_SHARE = 4, 0.6  # a place is predicted from within this share of the way to its fourth nearest
LEAST_SPREAD = {"level": 1.0, "balance": 0.5, "correlation": 0.05}
LEVEL_EMPHASIS = 2.0
SURVEY_SHARE, MARGIN = 0.95, 1.3  # the limit is so many times what this share of the survey stays under
LEAST_USUAL_MISFIT, LEAST_LIMIT = 0.3, 2.0
FEWEST_PLACES = 3


class Verdict(NamedTuple):
    strangeness: np.ndarray  # [window]; above 1, it fits nowhere
    suspect: np.ndarray  # [window] the link that fits worst


@dataclass(frozen=True)
class Familiarity(Record):
    prefix = "familiarity."

    places: Annotated[np.ndarray, Axes("place", "link", "feature")]  # NaN where unknown
    spread: Annotated[np.ndarray, Axes("link", "feature")]  # how far a place differs from what its neighbours predict
    silence: Annotated[np.ndarray, Axes("link")]  # dB
    folds: Annotated[np.ndarray, Axes("link")]
    # For the level's misfit and the rest's, in the mean over links and in the worst link.
    limits: Annotated[np.ndarray, Axes(4)]

    @staticmethod
    def learn(data: Dataset) -> Familiarity:
        rows = sample_windows(data).rows
        ends = Samples.of(data, rows[:, -1:], STRETCH_M).pooled(MOST_PLACES)  # a fix is for a window's last packet
        kept = np.concatenate([own[at_most(len(own), WINDOWS_A_PLACE)] for own in ends.by_spot()])
        rows, samples = rows[kept], ends[kept]
        place = samples.spot
        folds = features.phase_folds(data)
        silence = features.silence_levels(features.link_levels(data.csi[rows[:, -1]]))
        parts = np.array_split(rows, math.ceil(len(rows) / WINDOWS_AT_ONCE))
        seen = np.concatenate([_describe(data.windows(part), silence, folds) for part in parts])
        means = np.stack([known_mean(seen[own], 0) for own in samples.by_spot()])
        weights = _neighbour_weights(samples.spot_xy, samples.spot_floor)
        value, known = np.nan_to_num(means), np.isfinite(means).astype(np.float32)
        total, weight = np.tensordot(weights, value, 1), np.tensordot(weights, known, 1)
        residual = np.sqrt(known_mean(np.square(seen - _ratio(total, weight)[place]), 0))
        spread = np.fmax(residual, _least_spread(data.csi, seen.shape[-1]))
        total, weight = total + value, weight + known
        places = _ratio(total, weight)
        if len(places) < FEWEST_PLACES:
            return Familiarity(places, spread, silence, folds, np.full(4, np.inf))

        # Try windows against the likeliest other places, as these would be had the window's own not been surveyed.
        trial = np.arange(len(seen))[at_most(len(seen), MOST_TRIALS)]
        own, distance = place[trial, None], _distances(seen[trial] / spread, _terms(places / spread))
        np.put_along_axis(distance, own, np.inf, axis=1)
        others = np.argsort(distance, axis=1)[:, : min(CANDIDATES, len(places) - 1)]
        share = weights[others, own][..., None, None]
        expected = _ratio(total[others] - share * value[own], weight[others] - share * known[own])
        residuals = (seen[trial, None] - expected) / spread
        best = np.nan_to_num(known_mean(np.square(_emphasised(residuals)), (2, 3)), nan=np.inf).argmin(axis=1)
        return Familiarity(places, spread, silence, folds, _limits(residuals[np.arange(len(trial)), best]))

    @cached_property
    def _terms(self) -> np.ndarray:
        return _terms(self.places / self.spread)

    def judge(self, windows: Windows) -> Verdict:
        seen = _describe(windows, self.silence, self.folds) / self.spread
        best = _distances(seen, self._terms).argmin(axis=1)
        misfit = _misfit(seen - self.places[best] / self.spread)
        suspect = np.nan_to_num(misfit / self.limits[2:]).max(axis=2).argmax(axis=1)
        return Verdict((_statistics(misfit) / self.limits).max(axis=1), suspect)


def _describe(windows: Windows, silence: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Return [window, link, feature]: the level, each antenna's share of it, and the antennas' correlations."""
    antennas = known_mean(features.antenna_levels(windows.csi), 1)
    level = known_mean(antennas, -1)
    parts = [np.where(features.silent_links(windows), silence, np.maximum(level, silence))[..., None]]
    if antennas.shape[-1] > 1:
        parts.append(antennas - level[..., None])
    if features.has_phase(windows.csi):
        correlation = known_mean(features.correlations(windows.csi, folds), 1)
        parts.append(features.real_and_imaginary(correlation, axis=-1))
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def _least_spread(csi: np.ndarray, count: int) -> np.ndarray:
    least = np.full(count, LEAST_SPREAD["correlation"], np.float32)
    least[: 1 + csi.shape[2]] = LEAST_SPREAD["balance"]
    least[0] = LEAST_SPREAD["level"]
    return least


def _neighbour_weights(xy: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return each other place's share in predicting a place, [place, other]. Rows sum to 1, or 0 for a lone place."""
    point = (xy - xy.mean(axis=0)).astype(np.float32).view(np.complex64)[:, 0]
    distance = np.abs(point[:, None] - point)
    distance[(floor[:, None] != floor) | np.eye(len(xy), dtype=bool)] = 1e6
    rank = max(min(NEIGHBOURS, len(xy) - 1) - 1, 0)
    reach = np.clip(np.partition(distance, rank, axis=1)[:, rank, None], STRETCH_M, 1e3) * REACH_SHARE
    weights = np.exp(-np.minimum(np.square(distance / reach) / 2, 30))
    np.fill_diagonal(weights, 0)
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)


def _ratio(total: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return total / np.where(weight > 1e-3, weight, np.nan)


def _emphasised(values: np.ndarray) -> np.ndarray:
    """Weight the levels in [..., link, feature]: they say most about where a device is."""
    return np.concatenate([LEVEL_EMPHASIS * values[..., :1], values[..., 1:]], axis=-1)


def _terms(places: np.ndarray) -> np.ndarray:
    flat = _emphasised(places).reshape(len(places), -1)
    value = np.nan_to_num(flat)
    return np.concatenate([np.isfinite(flat), -2 * value, value**2], axis=1)


def _distances(seen: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Return the mean squared difference over the features that both sides know, [window, place]."""
    flat = _emphasised(seen).reshape(len(seen), -1)
    value, known = np.nan_to_num(flat), np.isfinite(flat).astype(np.float32)
    shared = known @ terms[:, : flat.shape[1]].T
    # The added 1 keeps a place with nothing in common from being a perfect match.
    return (np.concatenate([value**2, value, known], axis=1) @ terms.T + 1) / (shared + 1e-3)


def _misfit(residual: np.ndarray) -> np.ndarray:
    """Turn [window, link, feature] into [window, link, 2]: the squared misfit of the level, and of the rest."""
    squared = np.square(residual)
    return np.stack([squared[..., 0], known_mean(squared[..., 1:], -1)], axis=-1)


def _statistics(misfit: np.ndarray) -> np.ndarray:
    """Return the mean and the largest over the links of [window, link, 2], as [window, 4]."""
    return np.nan_to_num(np.concatenate([known_mean(misfit, 1), np.fmax.reduce(misfit, axis=1)], axis=1))


def _limits(residual: np.ndarray) -> np.ndarray:
    """Return a limit for each statistic, from the residuals of windows at places that the map was not told of."""
    statistics = _statistics(_misfit(residual))
    usual = np.maximum(statistics.mean(axis=0), LEAST_USUAL_MISFIT)
    return usual * max(MARGIN * float(np.quantile((statistics / usual).max(axis=1), SURVEY_SHARE)), LEAST_LIMIT)
