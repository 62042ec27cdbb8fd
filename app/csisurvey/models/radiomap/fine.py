"""The fine layer: the odds that a window comes from exactly where the survey has been.

An anchor is a surveyed point, or a place along a walk. A window's score against one is the correlation of their
fingerprints, once whatever varies at a single spot has been whitened away. The survey itself shows how well the best
anchor scores by luck, and a match counts only as far as it beats that.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist

from csisurvey.models.features import known_mean
from csisurvey.models.grid import Grid
from csisurvey.models.radiomap.field import places
from csisurvey.models.radiomap.samples import SAME_SPOT_M, averager, squares
from csisurvey.survey.dataset import Dataset

SHRINKAGE = 0.05  # of the covariance at one spot, towards a multiple of the identity
ELSEWHERE_M = 0.15  # over a wavelength, so that the fading is unrelated
LUCK_TRIALS = 1000
LEAST_RIVALS = 4
ASSUMED_LUCK = (1.0, 0.3)  # for a survey too small to show it: only a correlation over 0.95 is a match
LEAST_LUCK_SPREAD = 0.03
EVEN_AT = 2.5  # spreads above luck at which a match is as likely as not, where no point was visited twice
NATS_A_SPREAD = 2.5  # the slope of a normal log-density there
REVISIT_NATS = 2.5  # times log(visits a point): close to the odds of a repeat in a Chinese restaurant process
PLACES_FOR_EVEN = 5  # luck that was tried at n places can be ruled out to odds of about n to this, and no further
SHARPNESS = 10  # nats by which an anchor falls behind the best one, for each unit of score
CANDIDATES = 24
CACHED_METRICS = 4


@dataclass(frozen=True)
class Fine:
    centre: np.ndarray  # [link, term]
    covariance: np.ndarray  # [link * term, link * term] of fingerprints at one spot
    anchors: np.ndarray  # [anchor, link, term] centred; zero where a link was not heard
    xy: np.ndarray  # [anchor, 2]
    cell: np.ndarray  # [anchor]
    luck: np.ndarray  # mean and spread of the best score at an unsurveyed place
    prior: np.ndarray  # [1] nats in favour of a match, from how often the survey itself came back to its points
    ceiling: np.ndarray  # [1] the most nats that a score can add to that

    @staticmethod
    def fit(prints: np.ndarray, data: Dataset, rows: np.ndarray, grid: Grid) -> Fine:
        """Learn from the fingerprints [window, link, term] of `rows`. Those of walks overlap, and are in order."""
        xy, floor = data.xy[rows].mean(axis=1, dtype=float), data.floor[rows[:, 0]]
        capture, walking = data.capture[rows[:, 0]], data.walking()[rows[:, 0]]
        anchor = np.where(walking, len(xy) + np.arange(len(xy)), squares(xy, floor, SAME_SPOT_M))
        _, first, anchor = np.unique(anchor, return_index=True, return_inverse=True)
        means = _means(prints, anchor)
        centre = np.nan_to_num(known_mean(means, 0))
        steps = np.flatnonzero(walking[1:] & (capture[1:] == capture[:-1]))
        covariance = _covariance(np.r_[(prints - means[anchor])[~walking], prints[steps + 1] - prints[steps]])
        visits, points = (max(len(np.unique(ids[~walking])), 1) for ids in (capture, anchor))
        anchors, cell = np.nan_to_num(means - centre), grid.nearest(xy[first], floor[first])
        prior = REVISIT_NATS * np.log([visits / points])
        ceiling = np.log([max((squares(xy, floor, ELSEWHERE_M).max() + 1) / PLACES_FOR_EVEN, 2)])
        fine = Fine(centre, covariance, anchors, xy[first], cell, np.array(ASSUMED_LUCK), prior, ceiling)

        trials, where = slice(None, None, -(-len(xy) // LUCK_TRIALS)), places(xy, floor)
        rivals = cdist(where[trials], where[first]) > ELSEWHERE_M
        usable = rivals.sum(axis=1) >= LEAST_RIVALS
        if not usable.any():
            return fine
        scores = fine._scores(prints[trials][usable], np.ones(len(centre), bool))
        # A surveyed window helped to make the centre, which lowers its correlation with every other anchor.
        best = np.where(rivals[usable], scores, -np.inf).max(axis=1) + 1 / (len(first) - 1)
        return replace(fine, luck=np.array([best.mean(), max(best.std(), LEAST_LUCK_SPREAD)]))

    def matches(self, prints: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each window's best anchors, best first, and their log-odds against somewhere new: [window, rank]."""
        scores = np.zeros((len(prints), len(self.anchors)), np.float32)
        for links in {row.tobytes(): row for row in known if row.any()}.values():
            rows = (known == links).all(axis=1)
            scores[rows] = self._scores(prints[rows], links)
        anchors = np.argsort(-scores, axis=1)[:, :CANDIDATES]
        scores = np.take_along_axis(scores, anchors, axis=1)
        # Luck grows as links drop out, as the spread of a correlation does with fewer terms.
        best = scores[:, :1] * np.sqrt(known.mean(axis=1, keepdims=True))
        odds = NATS_A_SPREAD * ((best - self.luck[0]) / self.luck[1] - EVEN_AT)
        return anchors, self.prior + np.minimum(odds, self.ceiling) + SHARPNESS * (scores - scores[:, :1])

    def _scores(self, prints: np.ndarray, links: np.ndarray) -> np.ndarray:
        """Return Fisher's z of the correlation with each anchor over some links, [window, anchor]."""
        if (metric := self._metrics.get(links.tobytes())) is None:
            terms = np.repeat(links, self.centre.shape[1])
            root = cholesky(self.covariance[np.ix_(terms, terms)].astype(float))
            whitener = solve_triangular(root, np.eye(len(root))).astype(np.float32)
            if len(self._metrics) == CACHED_METRICS:
                self._metrics.clear()
            metric = self._metrics[links.tobytes()] = whitener, _directions(self.anchors[:, links], whitener)
        whitener, anchors = metric
        correlation = _directions(np.nan_to_num(prints - self.centre)[:, links], whitener) @ anchors.T
        return np.arctanh(np.clip(correlation, -0.9999, 0.9999))

    @cached_property
    def _metrics(self) -> dict[bytes, tuple[np.ndarray, np.ndarray]]:
        """The whitener and the whitened anchors, for each recent set of online links."""
        return {}


def _means(prints: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Average each group's fingerprints, leaving NaN where none of them heard a link."""
    average = averager(group).astype(np.float32)
    heard = average @ (~np.isnan(prints[..., 0])).astype(np.float32)
    sums = (average @ np.nan_to_num(prints).reshape(len(prints), -1)).reshape(-1, *prints.shape[1:])
    return sums / np.where(heard > 0, heard, np.nan)[..., None]


def _covariance(changes: np.ndarray) -> np.ndarray:
    flat = np.nan_to_num(changes).reshape(len(changes), np.prod(changes.shape[1:]))
    covariance = flat.T @ flat / max(len(flat), 1)
    usual = max(float(covariance.diagonal().mean()), 1e-3)
    return (1 - SHRINKAGE) * covariance + SHRINKAGE * usual * np.eye(len(covariance), dtype=np.float32)


def _directions(prints: np.ndarray, whitener: np.ndarray) -> np.ndarray:
    whitened = prints.reshape(len(prints), -1) @ whitener
    return whitened / (np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-9)
