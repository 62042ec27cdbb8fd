"""Whether CSI could have come from the surveyed site at all, whatever the model.

It reads only what changes over metres: each antenna's level, and the correlation between antennas. A window is
compared with the surveyed place that explains it best, and the limit is how badly surveyed places fit the others.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csisurvey.models import features
from csisurvey.models.features import known_mean
from csisurvey.models.model import WINDOW
from csisurvey.survey.dataset import Dataset, Windows

PLACE_M = 0.25
MOST_PLACES = 2000
WINDOWS_A_PLACE = 3
MOST_TRIALS = 600
CANDIDATES = 8
NEIGHBOURS, REACH_SHARE = 4, 0.6  # a place is predicted from within this share of the way to its fourth nearest
LEAST_SPREAD = {"level": 1.0, "balance": 0.5, "correlation": 0.05}
LEVEL_EMPHASIS = 2.0
SURVEY_SHARE, MARGIN = 0.95, 1.3  # the limit is so many times what this share of the survey stays under
LEAST_USUAL_MISFIT, LEAST_LIMIT = 0.3, 2.0
FEWEST_PLACES = 3
BRIEF_S, LASTING_S = 0.5, 5.0
LASTING_LIMIT, LASTING_MOST = 0.6, 0.75  # from the most, it takes about two good seconds to fit again
MOST_STRANGENESS = 2.0  # one wild window must not keep the warning up


class Verdict(NamedTuple):
    strangeness: np.ndarray  # [window]; above 1, it fits nowhere
    suspect: np.ndarray  # [window] the link that fits worst


@dataclass(frozen=True)
class Familiarity:
    places: np.ndarray  # [place, link, feature]; NaN where unknown
    spread: np.ndarray  # [link, feature] how far a place differs from what its neighbours predict
    silence: np.ndarray  # [link] dB
    folds: np.ndarray  # [link]
    limits: np.ndarray  # [4] for the level's misfit and the rest's, in the mean over links and in the worst link

    @staticmethod
    def learn(data: Dataset) -> Familiarity:
        rows, place = _sample(data)
        folds = features.phase_folds(data)
        silence = features.silence_levels(features.link_levels(data.csi[rows[:, -1]]))
        parts = np.array_split(rows, -(-len(rows) // 256))
        seen = np.concatenate([_describe(data.windows(part), silence, folds) for part in parts])
        starts = np.flatnonzero(np.r_[True, np.diff(place) != 0])
        means = np.stack([known_mean(part, 0) for part in np.split(seen, starts[1:])])
        weights = _neighbour_weights(data.xy[rows[starts, -1]], data.floor[rows[starts, -1]])
        value, known = np.nan_to_num(means), np.isfinite(means).astype(np.float32)
        total, weight = np.tensordot(weights, value, 1), np.tensordot(weights, known, 1)
        residual = np.sqrt(known_mean(np.square(seen - _ratio(total, weight)[place]), 0))
        spread = np.fmax(residual, _least_spread(data.csi, seen.shape[-1]))
        total, weight = total + value, weight + known
        places = _ratio(total, weight)
        if len(places) < FEWEST_PLACES:
            return Familiarity(places, spread, silence, folds, np.full(4, np.inf))

        # Try windows against the likeliest other places, as these would be had the window's own not been surveyed.
        trial = np.arange(len(seen))[:: -(-len(seen) // MOST_TRIALS)]
        own, distance = place[trial, None], _distances(seen[trial] / spread, _terms(places / spread))
        np.put_along_axis(distance, own, np.inf, axis=1)
        others = np.argsort(distance, axis=1)[:, : min(CANDIDATES, len(places) - 1)]
        share = weights[others, own][..., None, None]
        expected = _ratio(total[others] - share * value[own], weight[others] - share * known[own])
        residuals = (seen[trial, None] - expected) / spread
        best = np.nan_to_num(known_mean(np.square(_emphasised(residuals)), (2, 3)), nan=np.inf).argmin(axis=1)
        return Familiarity(places, spread, silence, folds, _limits(residuals[np.arange(len(trial)), best]))

    def to_state(self, prefix: str) -> dict[str, np.ndarray]:
        return {prefix + field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _terms(self) -> np.ndarray:
        return _terms(self.places / self.spread)

    def judge(self, windows: Windows) -> Verdict:
        seen = _describe(windows, self.silence, self.folds) / self.spread
        best = _distances(seen, self._terms).argmin(axis=1)
        misfit = _misfit(seen - self.places[best] / self.spread)
        suspect = np.nan_to_num(misfit / self.limits[2:]).max(axis=2).argmax(axis=1)
        return Verdict((_statistics(misfit) / self.limits).max(axis=1), suspect)


def _sample(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return a few windows for each small square of the survey, [window, packet], and each one's square, sorted."""
    rows, size = data.window_rows(WINDOW, pad=True), PLACE_M
    while True:
        squares = np.c_[data.floor[rows[:, -1]], np.rint(data.xy[rows[:, -1]] / size)]
        place = np.unique(squares, axis=0, return_inverse=True)[1].ravel()
        if place.max() < MOST_PLACES:
            break
        size *= 1.5
    groups = np.split(np.argsort(place, kind="stable"), np.cumsum(np.bincount(place))[:-1])
    chosen = np.concatenate([group[:: -(-len(group) // WINDOWS_A_PLACE)] for group in groups])
    return rows[chosen], place[chosen]


def _describe(windows: Windows, silence: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Return [window, link, feature]: the level, each antenna's share of it, and the antennas' correlations."""
    antennas = known_mean(features.antenna_levels(windows.csi), 1)
    level = known_mean(antennas, -1)
    parts = [np.where(features.silent_links(windows), silence, np.maximum(level, silence))[..., None]]
    if antennas.shape[-1] > 1:
        parts.append(antennas - level[..., None])
    if features.has_phase(windows.csi):
        correlation = known_mean(features.correlations(windows.csi, folds), 1)
        parts += [correlation.real, correlation.imag + 0 * correlation.real]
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
    reach = np.clip(np.partition(distance, rank, axis=1)[:, rank, None], PLACE_M, 1e3) * REACH_SHARE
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


class Suspicion:
    """One device's verdict over time: a brief misfit must be plain, while a slight one must last through a walk."""

    def __init__(self) -> None:
        self._brief: float | None = None
        self._lasting = 0.0

    def fits(self, strangeness: float, seconds: float, still: float) -> bool:
        strangeness = min(strangeness, MOST_STRANGENESS)
        before = strangeness if self._brief is None else self._brief
        self._brief = before - np.expm1(-seconds / BRIEF_S) * (strangeness - before)
        # Standing at one odd spot is a single piece of evidence, however long it goes on.
        counted_s = min(seconds, BRIEF_S) * (1 - still) if strangeness > self._lasting else seconds
        self._lasting -= np.expm1(-counted_s / LASTING_S) * (strangeness - self._lasting)
        self._lasting = min(self._lasting, LASTING_MOST)
        return bool(self._brief <= 1 and self._lasting <= LASTING_LIMIT)
