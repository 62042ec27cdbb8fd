"""Smooths every feature over position and over bearing, as far as the survey bears out either.

A hypothesis is a kernel and a noise ratio, and the noisiest says that the feature has no map. A few dozen spots cannot
tell the hypotheses apart for one feature alone, and among many features some fit by chance. So features of one kind,
such as the ripples of every link, share a prior that is learned from them (empirical Bayes):

    P(hypothesis | feature) ∝ likelihood × (FIRST_PRIOR_WEIGHT × first prior + Σ P(hypothesis | another of its kind))
"""

from typing import NamedTuple

import numpy as np

from csisurvey.models.radiomap.bearing import BearingField
from csisurvey.models.radiomap.field import NOISES, Field, Fit, posterior_chances

NOISE_PRIOR = np.r_[np.ones(len(NOISES) - 1), 15]  # favouring all noise flattens a map that fits only by chance
FIRST_PRIOR_WEIGHT = 0.3  # in features: more lets one differ from its kind. From 0.3 to 1, held-out errors were alike
ROUNDS = 4  # of the equation above: more make the features of a kind agree more


class Smoothed(NamedTuple):
    left_out: np.ndarray  # [spot, link, feature] what the other spots predict for each
    by_position: Fit
    by_bearing: np.ndarray  # [link, term, feature] coefficients


class Smoother:
    def __init__(self, field: Field, nodes: np.ndarray, kinds: np.ndarray) -> None:
        """`nodes` [link, 3] are site coordinates, and `kinds` [feature] numbers each feature's kind from 0."""
        self._field = field
        self._bearings = BearingField(field.spots, nodes)
        self._kinds = np.tile(kinds, len(nodes))

    def fit(self, values: np.ndarray) -> Smoothed:
        """Smooth `values` [spot, link, feature]."""
        flat, by_link = values.reshape(len(values), -1), values.swapaxes(0, 1)
        bearing_evidence = self._bearings.evidence(by_link).swapaxes(0, 1).reshape(1, len(NOISES), -1)
        flat_chances = _shared_chances(np.r_[self._field.evidence(flat), bearing_evidence], self._kinds)
        chances = flat_chances.reshape(-1, len(NOISES), *values.shape[1:])
        by_position = self._field.fit(flat, flat_chances[:-1])
        by_bearing, residuals = self._bearings.fit(by_link, chances[-1].swapaxes(0, 1))
        left_out = values - by_position.residuals.reshape(values.shape) - residuals.swapaxes(0, 1)
        return Smoothed(left_out.astype(np.float32), by_position, by_bearing)

    def predict(self, smoothed: Smoothed, wanted: np.ndarray, where: np.ndarray) -> np.ndarray:
        """Return the `wanted` features [link, feature] at site coordinates [n, 3], as [wanted feature, n]."""
        maps = self._field.predict(smoothed.by_position, wanted.ravel(), where)
        links = enumerate(zip(smoothed.by_bearing, wanted, strict=True))
        maps += np.concatenate([self._bearings.predict(link, terms[:, own], where) for link, (terms, own) in links])
        return maps


def _shared_chances(evidence: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Turn log marginal likelihoods [kernel, noise, feature] into chances, given each feature's kind."""
    first_prior = NOISE_PRIOR[:, None] / (NOISE_PRIOR.sum() * len(evidence))
    membership = kinds[:, None] == np.arange(kinds.max() + 1)
    chances = posterior_chances(evidence + np.log(first_prior))
    for _ in range(ROUNDS):
        others = np.maximum((chances @ membership)[..., kinds] - chances, 0)
        chances = posterior_chances(evidence + np.log(FIRST_PRIOR_WEIGHT * first_prior + others))
    return chances
