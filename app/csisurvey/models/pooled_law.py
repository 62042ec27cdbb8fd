"""The log-distance law, with its constants pooled over the links so that a few surveyed spots are enough:

    level(x) = power + exponent × gain(x) + shadowing,    shadowing ~ N(0, σ²)

gain(x) is as in `propagation.py`, less its mean over the spots. Each link has its own power, exponent and σ, but the
powers and the exponents are drawn towards their means over the links (empirical Bayes). Where a link's source may be at
several positions, their laws are averaged by marginal likelihood.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from csisurvey.models.posterior import normalise
from csisurvey.models.propagation import EXPONENT, EXPONENT_SPREAD

# These are usual indoor values. Smaller spreads let a few spots go further, unless the links really differ.
LEAST_POWER_SPREAD_DB = 4.0  # between the links of a site; mixed hardware shows more, and gets it
LINK_EXPONENT_SPREAD = 0.5
USUAL_SHADOWING_DB, SHADOWING_SPOTS = 4.0, 3  # the prior of σ, and the number of spots that it is worth
ROUNDS = 8  # of expectation-maximisation: more come nearer to the best means, and take longer


class Law(NamedTuple):
    """The posterior for one floor. The first three are [source, link]."""

    chance: np.ndarray
    power: np.ndarray  # dB
    exponent: np.ndarray
    shadowing_db: np.ndarray  # [link]
    mean_gain: float

    @staticmethod
    def fit(gains: np.ndarray, levels: np.ndarray, log_prior: np.ndarray, weights: np.ndarray | float = 1.0) -> Law:
        """Explain `levels` [spot, link], NaN where unknown, by `gains` [spot, source].

        `log_prior` is [source, link]. `weights` [spot, 1] say how many spots each counts for.
        """
        known = ~np.isnan(levels)
        mean_level = levels[known].mean(dtype=float)
        y, weight = np.where(known, levels - mean_level, 0), known * weights
        g = gains.astype(float)
        chance = normalise(log_prior.T).T
        mean_gain = float((g @ chance).mean())
        g -= mean_gain
        count, sum_y, sum_yy = ((weight * each).sum(axis=0) for each in (1, y, y**2))
        sum_g, sum_gg, sum_gy = g.T @ weight, (g**2).T @ weight, g.T @ (weight * y)
        usual_power, usual_exponent = 0.0, EXPONENT
        own_power = (sum_y - EXPONENT * (chance * sum_g).sum(axis=0)) / np.maximum(count, 1)
        power_precision = 1 / max(own_power.var() - USUAL_SHADOWING_DB**2, LEAST_POWER_SPREAD_DB**2)
        variance = np.full(len(count), USUAL_SHADOWING_DB**2)
        for _ in range(ROUNDS):
            # The normal equations with the priors: [[a, b], [b, c]] [power, exponent] = [u, v]
            a = count / variance + power_precision
            b = sum_g / variance
            c = sum_gg / variance + LINK_EXPONENT_SPREAD**-2
            u = sum_y / variance + usual_power * power_precision
            v = sum_gy / variance + usual_exponent * LINK_EXPONENT_SPREAD**-2
            determinant = a * c - b**2
            power, exponent = (c * u - b * v) / determinant, (a * v - b * u) / determinant
            # The log marginal likelihood, less the terms that are the same for every source.
            chance = normalise((log_prior + 0.5 * (power * u + exponent * v - np.log(determinant))).T).T
            squares = sum_yy - 2 * (power * sum_y + exponent * sum_gy)
            squares += count * power**2 + 2 * power * exponent * sum_g + exponent**2 * sum_gg
            squares += (count * c - 2 * sum_g * b + sum_gg * a) / determinant  # what the fit's own error adds
            variance = ((chance * squares).sum(0) + SHADOWING_SPOTS * USUAL_SHADOWING_DB**2) / (count + SHADOWING_SPOTS)
            usual_power = (chance * power).sum() / len(count)
            prior_links = (LINK_EXPONENT_SPREAD / EXPONENT_SPREAD) ** 2
            usual_exponent = ((chance * exponent).sum() + prior_links * EXPONENT) / (len(count) + prior_links)
        return Law(chance, power + mean_level, exponent, np.sqrt(variance), mean_gain)

    def predict(self, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the standard deviation of each link's level, [link, n], given `gains` [n, source]."""
        chance, power, exponent = (each.astype(np.float32) for each in (self.chance, self.power, self.exponent))
        g = (gains - self.mean_gain).T
        centre = (chance * power).sum(axis=0)
        power = power - centre
        mean = (chance * exponent).T @ g
        square = (chance * power**2).sum(0)[:, None] + (2 * chance * power * exponent).T @ g
        square += (chance * exponent**2).T @ g**2
        return centre[:, None] + mean, np.sqrt(np.maximum(square - mean**2, 0) + self.shadowing_db[:, None] ** 2)
