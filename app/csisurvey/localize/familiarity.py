"""Whether CSI could have come from the surveyed site at all, whatever the model.

It reads only what changes over metres: each antenna's level, and the correlation between antennas. A window is
compared with the surveyed place that explains it best, and the limit is how badly surveyed places fit the others.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csisurvey.localize import features
from csisurvey.localize.features import known_mean
from csisurvey.localize.model import WINDOW
from csisurvey.survey.dataset import Dataset, Windows

PLACE_M = 0.25
MOST_PLACES = 2000
WINDOWS_A_PLACE = 3
MOST_TRIALS = 600
NEIGHBOURS = 4
LEAST_SPREAD = {"level": 1.0, "balance": 0.5, "correlation": 0.05}
SURVEY_SHARE = 0.95
MARGIN = 1.5
LEAST_LIMIT = 3.0
FEWEST_PLACES = 3


class Verdict(NamedTuple):
    strangeness: np.ndarray  # [window]; above 1, it fits nowhere
    suspect: np.ndarray  # [window] the link that fits worst


@dataclass(frozen=True)
class Familiarity:
    places: np.ndarray  # [place, link, feature]; NaN where unknown
    spread: np.ndarray  # [link, feature] how far a place differs from what its neighbours predict
    silence: np.ndarray  # [link] dB
    folds: np.ndarray  # [link]
    limits: np.ndarray  # [2] for the misfit of all links together, and of the worst alone

    @staticmethod
    def learn(data: Dataset) -> Familiarity:
        rows, place = _sample(data)
        folds = features.phase_folds(data)
        silence = features.silence_levels(features.link_levels(data.csi[rows[:, -1]]))
        parts = np.array_split(rows, -(-len(rows) // 256))
        seen = np.concatenate([_describe(data.windows(part), silence, folds) for part in parts])
        starts = np.flatnonzero(np.r_[True, np.diff(place) != 0])
        means = np.stack([known_mean(part, 0) for part in np.split(seen, starts[1:])])
        near = _nearest(data.xy[rows[starts, -1]], data.floor[rows[starts, -1]])
        around = known_mean(means[near], 1)
        residual = np.sqrt(known_mean(np.square(seen - around[place]), 0))
        spread = np.fmax(residual, _least_spread(data.csi, seen.shape[-1])).astype(np.float32)
        smooth = known_mean(np.stack([means, around]), 0)
        limits = np.full(2, np.inf)
        if len(means) >= FEWEST_PLACES:
            trial = np.arange(len(seen))[:: -(-len(seen) // MOST_TRIALS)]
            misfit = _held_out_misfit(seen[trial], place[trial], means, near, spread)
            limits = np.maximum(MARGIN * np.quantile(_statistics(misfit), SURVEY_SHARE, axis=0), LEAST_LIMIT)
        return Familiarity(smooth, spread, silence, folds, limits)

    def to_state(self, prefix: str) -> dict[str, np.ndarray]:
        return {prefix + field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _terms(self) -> np.ndarray:
        return _terms(self.places / self.spread)

    def judge(self, windows: Windows) -> Verdict:
        seen = _describe(windows, self.silence, self.folds) / self.spread
        best = _distances(seen, self._terms).argmin(axis=1)
        misfit = known_mean(np.square(seen - self.places[best] / self.spread), -1)
        return Verdict((_statistics(misfit) / self.limits).max(axis=1), np.nan_to_num(misfit).argmax(axis=1))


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
    least = np.full(count, LEAST_SPREAD["correlation"])
    least[: 1 + csi.shape[2]] = LEAST_SPREAD["balance"]
    least[0] = LEAST_SPREAD["level"]
    return least


def _nearest(xy: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return each place's nearest others, [place, neighbour], on its own floor where that has enough."""
    point = (xy[:, 0] + 1j * xy[:, 1]).astype(np.complex64)
    distance = np.abs(point[:, None] - point) + np.float32(1e6) * (floor[:, None] != floor)
    np.fill_diagonal(distance, np.inf)
    count = max(min(NEIGHBOURS, len(xy) - 1), 1)
    return np.argpartition(distance, count - 1, axis=1)[:, :count]


def _terms(places: np.ndarray) -> np.ndarray:
    flat = places.reshape(len(places), -1)
    value = np.nan_to_num(flat)
    return np.concatenate([np.isfinite(flat), -2 * value, value**2], axis=1)


def _distances(seen: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Return the mean squared difference over the features that both sides know, [window, place]."""
    flat = seen.reshape(len(seen), -1)
    value, known = np.nan_to_num(flat), np.isfinite(flat).astype(np.float32)
    shared = known @ terms[:, : flat.shape[1]].T
    # The ones stand for one ordinary feature, so that a place with nothing in common is no perfect match.
    return (np.concatenate([value**2, value, known], axis=1) @ terms.T + 1) / (shared + 1e-3)


def _held_out_misfit(
    seen: np.ndarray, place: np.ndarray, means: np.ndarray, near: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """Return how badly each link of a window fits the best place that owes nothing to its own, [window, link]."""
    smooth = known_mean(np.stack([means, known_mean(means[near], 1)]), 0) / spread
    distance = _distances(seen / spread, _terms(smooth))
    distance[np.arange(len(seen)), place] = np.inf
    best = distance.argmin(axis=1)
    others = np.where((near[best] == place[:, None])[..., None, None], np.nan, means[near[best]])
    expected = known_mean(np.stack([means[best], known_mean(others, 1)]), 0)
    return known_mean(np.square((seen - expected) / spread), -1)


def _statistics(misfit: np.ndarray) -> np.ndarray:
    """Return the mean and the largest of [window, link], as [window, 2]."""
    return np.nan_to_num(np.stack([known_mean(misfit, 1), np.fmax.reduce(misfit, axis=1)], axis=1))
