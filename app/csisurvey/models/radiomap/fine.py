"""The fine layer: the odds that a window comes from exactly where the survey has been.

An anchor is a surveyed point, or a place along a walk. A window's score against one is the correlation of their
fingerprints, once whatever varies at a single spot has been whitened away. The survey itself shows how well the best
anchor scores by chance, and a match counts only as far as it beats that.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from csisurvey.models.features import known_mean
from csisurvey.models.grid import Grid
from csisurvey.models.radiomap.field import site_coordinates
from csisurvey.models.radiomap.observations import averager
from csisurvey.models.record import Axes, Record, SavedAs
from csisurvey.survey.places import NARROW_RADIUS_M, grid_point_numbers, spot_numbers
from csisurvey.survey.windows import Samples, at_most, mean_positions

SHRINKAGE = 0.05  # of the covariance at one spot, towards a multiple of the identity: more trusts the survey less
CHANCE_TRIALS = 1000  # windows scored against other places: more steady the chance score, and take longer
TRIALS_AT_ONCE = 100  # more take more memory, since each is scored against every anchor
LEAST_RIVALS = 4  # anchors elsewhere, for the best of them to say anything about chance
ASSUMED_CHANCE_SCORE = (1.0, 0.3)  # for a survey too small to show it: only a correlation over 0.95 is a match
LEAST_CHANCE_SPREAD = 0.03  # or a survey whose wrong scores are all alike would take a slightly higher one for a match
# A few places understate chance: a new position has more anchors near it than they have, and their spread is a guess.
# More of either allowance keeps fixes between points off the points, and recognises those less surely. With these,
# matching cost 1% between the points of simulated surveys of 5 to 70, against 15% without.
MISSING_PLACES = 2  # the mean rises by this many over the number of places
USUAL_SPREAD, USUAL_SPREAD_PLACES = 0.3, 6  # over the mean, on real and traced sites too; its weight in places
# The next four trade recognising a surveyed point against fixes between points: see benchmarks/repeat_visits.py.
EVEN_AT = 3.2  # spreads above chance at which a match is as likely as not
NATS_A_SPREAD = 0.8  # chance scores have a long tail, so their log-density falls slowly
REVISIT_NATS = 2.5  # times log(visits a point): close to the odds of a repeat in a Chinese restaurant process
AGEING, MOST_AGEING = 0.053, 0.25  # score, for each of those nats, that a revisited point may have lost since
PLACES_FOR_EVEN = 5  # chance that was tried at n places can be ruled out to odds of about n to this, and no further
SHARPNESS = 15  # nats by which an anchor falls behind the best one, for each unit of score
CANDIDATES = 24  # anchors that a window may match: more keep weaker rivals alive, and slow every fix
LEAST_SQUARE = 0.01  # of a whitened fingerprint, which has about 1 for each term from its noise alone
CACHED_LINK_SETS = 32  # each saves a small inversion when that set of listening links returns


class _Metric(NamedTuple):
    """Fingerprints x and y, flattened, have the whitened product xᵀ P y, where P is the inverse of the covariance."""

    precision: np.ndarray  # [link × term, link × term] P
    anchors: np.ndarray  # [link × term, anchor] P y
    squares: np.ndarray  # [anchor] yᵀ P y


class _WithoutLinks(NamedTuple):
    """Without the terms M of some links, that product is xᵀ P y - (P x)[M]ᵀ P[M, M]⁻¹ (P y)[M] (a Schur complement).

    This is far cheaper than whitening afresh, which matters where each of many devices lacks other links.
    """

    terms: np.ndarray  # M
    inverse: np.ndarray  # P[M, M]⁻¹
    lengths: np.ndarray  # [anchor] the root of each one's product with itself


@dataclass(frozen=True)
class Fine(Record):
    prefix = "fine."

    centre: Annotated[np.ndarray, Axes("link", "term")]
    covariance: Annotated[np.ndarray, Axes("link × term", "link × term")]  # of fingerprints at one spot
    anchors: Annotated[np.ndarray, Axes("anchor", "link", "term")]  # centred; zero where a link was not heard
    xy: Annotated[np.ndarray, Axes("anchor", 2)]
    cell: Annotated[np.ndarray, Axes("anchor")]
    chance_score: Annotated[np.ndarray, Axes(2), SavedAs("luck")]  # mean and spread of the best at an unsurveyed place
    prior: float  # nats that a match can gain, from how often the survey itself came back to its points
    ceiling: float  # the most nats that it can gain besides

    @staticmethod
    def fit(prints: np.ndarray, samples: Samples, capture: np.ndarray, grid: Grid) -> Fine:
        """Learn from the samples' fingerprints [window, link, term]. The windows of walks overlap, and are in order."""
        standing = ~samples.walking
        # Each window of a walk is an anchor, and so is each place, or each point of a grid that is finer than places.
        label = len(samples) + np.arange(len(samples))
        label[standing] = grid_point_numbers(samples.xy[standing], samples.floor[standing], samples.place[standing])
        _, first, anchor = np.unique(label, return_index=True, return_inverse=True)
        xy, floor = mean_positions(samples.xy, anchor), samples.floor[first]
        means = _means(prints, anchor)
        centre = np.nan_to_num(known_mean(means, 0))
        steps = np.flatnonzero(samples.walking[1:] & (capture[1:] == capture[:-1]))
        changes = np.r_[(prints - means[anchor])[standing], prints[steps + 1] - prints[steps]]
        visits, points = (max(len(np.unique(numbers[standing])), 1) for numbers in (capture, anchor))
        distinct_places = spot_numbers(samples.place, samples.xy, samples.floor, NARROW_RADIUS_M).max() + 1
        fine = Fine(
            centre=centre,
            covariance=_covariance(changes),
            anchors=np.nan_to_num(means - centre),
            xy=xy,
            cell=grid.nearest(xy, floor),
            chance_score=np.array(ASSUMED_CHANCE_SCORE),
            prior=REVISIT_NATS * math.log(visits / points),
            ceiling=math.log(max(distinct_places / PLACES_FOR_EVEN, 2)),
        )
        # Good and Turing's chance that the next visit is somewhere new: the share that were their point's only one.
        visits_of_anchor = np.bincount(np.unique(np.c_[anchor, capture], axis=0)[:, 0])
        new_share = np.count_nonzero(visits_of_anchor == 1) / visits_of_anchor.sum()
        trials, where = at_most(len(samples), CHANCE_TRIALS), site_coordinates(xy, floor)
        best = fine._best_elsewhere(prints[trials], where[anchor[trials]], where)
        return replace(fine, chance_score=_chance_score(best, distinct_places, new_share)) if len(best) else fine

    def _best_elsewhere(self, prints: np.ndarray, windows_at: np.ndarray, anchors_at: np.ndarray) -> np.ndarray:
        """Return surveyed windows' best scores against the anchors elsewhere, given the site coordinates of both."""
        from scipy.spatial.distance import cdist

        found = []
        for some in np.array_split(np.arange(len(prints)), math.ceil(len(prints) / TRIALS_AT_ONCE)):
            elsewhere = cdist(windows_at[some], anchors_at) > NARROW_RADIUS_M
            scores = self._scores(prints[some], np.ones(len(self.centre), bool))
            found.append(np.where(elsewhere, scores, -np.inf).max(axis=1)[elsewhere.sum(axis=1) >= LEAST_RIVALS])
        # A surveyed window helped to make the centre, which lowers its correlation with every other anchor.
        return np.concatenate(found) + 1 / max(len(self.anchors) - 1, 1)

    def matches(self, prints: np.ndarray, listening: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each window's best anchors, best first, and their log-odds against somewhere new: [window, rank]."""
        scores = np.zeros((len(prints), len(self.anchors)), np.float32)
        link_sets = {links.tobytes(): links for links in listening if links.any()}
        for links in link_sets.values():
            rows = (listening == links).all(axis=1)
            scores[rows] = self._scores(prints[rows], links)
        window = np.arange(len(prints))[:, None]
        count = min(CANDIDATES, len(self.anchors))
        anchors = np.argpartition(-scores, count - 1, axis=1)[:, :count]
        anchors = anchors[window, np.argsort(-scores[window, anchors], axis=1)]
        scores = scores[window, anchors]
        # The chance score grows as links drop out, as the spread of a correlation does with fewer terms.
        best = scores[:, :1] * np.sqrt(listening.sum(axis=1, keepdims=True) / listening.shape[1])
        chance_mean, chance_spread = self.chance_score
        lost = min(AGEING * self.prior, MOST_AGEING)
        odds = NATS_A_SPREAD * ((best + lost - chance_mean) / chance_spread - EVEN_AT)
        # Those are the odds of any match at all, so the anchors share them.
        behind = SHARPNESS * (scores - scores[:, :1])
        share = behind - np.log(np.exp(behind).sum(axis=1, keepdims=True))
        return anchors, np.minimum(odds, self.prior + self.ceiling) + share

    def _scores(self, prints: np.ndarray, links: np.ndarray) -> np.ndarray:
        """Return Fisher's z = artanh(r) of the correlation with each anchor over some links, [window, anchor]."""
        spanned, metric, without = self._comparison(links)
        centred = np.where(np.isnan(prints) | ~links[:, None], 0, prints - self.centre)
        flat = centred[:, spanned].reshape(len(prints), -1)
        # Putting -P[M, M]⁻¹ (P x)[M] in place of the missing terms subtracts the complement's second part.
        flat[:, without.terms] = -(flat @ metric.precision[without.terms].T) @ without.inverse
        lengths = _root(np.vecdot(flat @ metric.precision, flat))
        correlation = flat @ metric.anchors / without.lengths / lengths[:, None]
        return np.arctanh(correlation.clip(-0.9999, 0.9999))

    def _comparison(self, links: np.ndarray) -> tuple[np.ndarray, _Metric, _WithoutLinks]:
        """Return what it takes to compare fingerprints over some `links` alone, after the links that its metric spans.

        The smaller matrix is inverted: that of the missing links or, as on a large site, that of the few that listen.
        """
        if (comparison := self._link_sets.get(links.tobytes())) is None:
            spanned = links.copy() if links.mean() < 0.5 else np.ones_like(links)
            metric = self._metric if spanned.all() else self._metric_over(spanned)
            terms = np.flatnonzero(np.repeat(~links[spanned], self.centre.shape[1]))
            inverse = np.linalg.inv(metric.precision[np.ix_(terms, terms)]).astype(np.float32)
            missing = metric.anchors[terms]
            lengths = _root(metric.squares - (inverse @ missing * missing).sum(axis=0))
            if len(self._link_sets) == CACHED_LINK_SETS:
                self._link_sets.clear()
            comparison = self._link_sets[links.tobytes()] = spanned, metric, _WithoutLinks(terms, inverse, lengths)
        return comparison

    @cached_property
    def _metric(self) -> _Metric:
        return self._metric_over(np.ones(len(self.centre), bool))

    def _metric_over(self, links: np.ndarray) -> _Metric:
        terms = np.repeat(links, self.centre.shape[1])
        precision = np.linalg.inv(self.covariance[np.ix_(terms, terms)].astype(float)).astype(np.float32)
        flat = self.anchors[:, links].reshape(len(self.anchors), -1).T
        anchors = precision @ flat
        return _Metric(precision, anchors, (anchors * flat).sum(axis=0))

    @cached_property
    def _link_sets(self) -> dict[bytes, tuple[np.ndarray, _Metric, _WithoutLinks]]:
        return {}


def _chance_score(best: np.ndarray, places: int, new_share: float) -> np.ndarray:
    """Return the mean and the spread of the `best` score at a new position, given those that were found at `places`.

    The allowance for few places protects fixes at new positions, so it counts only as far as those are expected.
    """
    mean = best.mean() * (1 + new_share * MISSING_PLACES / places)
    variance = np.average([best.var(), (USUAL_SPREAD * mean) ** 2], weights=[places, new_share * USUAL_SPREAD_PLACES])
    return np.array([mean, max(np.sqrt(variance), LEAST_CHANCE_SPREAD)])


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


def _root(squares: np.ndarray) -> np.ndarray:
    """Return lengths to divide by. One that is nothing but rounding counts as infinite, and so matches nothing."""
    return np.sqrt(np.where(squares > LEAST_SQUARE, squares, np.inf))
