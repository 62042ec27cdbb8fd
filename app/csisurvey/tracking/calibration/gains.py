"""The device's power and shape and the receivers' gains, which are all in decibels, from a Gaussian likelihood.

The likelihood of the terms x comes in information form: log p = b·x - ½ x·H x.
In the code, the matrix H is `information`, and the vector b is `linear`.
"""

from typing import NamedTuple

import numpy as np

from csisurvey.tracking.calibration.offsets import DEVICE_TERMS, GAINS, POWER, SHAPE

# How far a change goes. Wider priors follow a large change sooner, and explain more of another room away.
POWER_SD_DB = 8.0
TILT_SD_DB = 2.0  # of the shape's first term; the nth has 1 / n of it
GAIN_SD_DB = 2.5  # where all the receivers have drifted
LONE_GAIN_SD_DB = 5.0  # where one has changed
# How often there is one. More reacts sooner, and takes more of the map's own errors for changes.
DEVICE_CHANCE = 0.2
ALL_GAINS_CHANCES = (0.1, 0.6)  # with the same device, and with another, which suggests another day
LONE_GAIN_CHANCE = 0.05
RIDGE = 1e-3  # keeps S invertible, since a device's power and all the gains together have the same effect
LEAST_SD_DB = 0.01  # keeps the priors invertible


class GainFit(NamedTuple):
    decibels: np.ndarray  # [term] the posterior mean
    covariance: np.ndarray  # [term, term]
    unconstrained: np.ndarray  # [term] the estimate if everything has changed
    same_device: float  # the chance that the device is as remembered
    log_evidence: float  # over that of all terms being zero


def fit_gains(information: np.ndarray, linear: np.ndarray, remembered: np.ndarray, deviations: np.ndarray) -> GainFit:
    """Average over what may have changed since the terms were `remembered`, given H as `information` and b as `linear`.

    A hypothesis gives each term the prior N(μ, σ²). With A = H + diag(1 / σ²) and c = b + μ / σ², its posterior is
    N(A⁻¹c, A⁻¹), and its log evidence is ½ (c·A⁻¹c - Σ μ² / σ² - log |A| - Σ log σ²).
    """
    changed_sd, chance = _hypotheses(len(linear) - DEVICE_TERMS)
    changed = changed_sd > 0
    mean = np.where(changed, 0, remembered)
    variance = np.square(np.where(changed, changed_sd, np.maximum(deviations, LEAST_SD_DB)))
    precision = information + np.eye(len(linear)) / variance[:, None]
    with_prior = linear + mean / variance
    covariance = np.linalg.inv(precision)
    estimates = (covariance @ with_prior[..., None])[..., 0]
    evidence = (with_prior * estimates - mean**2 / variance - np.log(variance)).sum(axis=1)
    evidence = (evidence - np.linalg.slogdet(precision)[1]) / 2
    posterior = chance * np.exp(evidence - evidence.max())
    log_evidence = float(evidence.max() + np.log(posterior.sum()))
    posterior /= posterior.sum()
    average = posterior @ estimates
    apart = estimates - average
    spread = np.tensordot(posterior, covariance, 1) + (apart.T * posterior) @ apart
    return GainFit(average, spread, estimates[-1], float(posterior @ ~changed[:, POWER]), log_evidence)


def discounted(
    information: np.ndarray, linear: np.ndarray, confounded: np.ndarray, lopsidedness: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return H [set, term, term] and b [set, term] of sets of places, less what a lopsided walk could explain.

    The likelihood takes each place to be anywhere, but a walk may keep near one receiver, and so make it seem stronger.
    That error is shared by the places. With their summed `confounded` information M and a `lopsidedness` λ [set], it
    raises the covariance of b from H to S = H + λ M, which leaves H S⁻¹ H and H S⁻¹ b.
    """
    covariance = information + lopsidedness[:, None, None] * confounded + RIDGE * np.eye(linear.shape[1])
    share = np.linalg.solve(covariance, information).swapaxes(1, 2)
    return share @ information, (share @ linear[..., None])[..., 0]


def restart_evidence(information: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """Return the log Bayes factor of a jump in one term, given the likelihood's curvature and slope along it."""
    variance = LONE_GAIN_SD_DB**2
    return (slope**2 / (information + 1 / variance) - np.log1p(variance * information)) / 2


def _hypotheses(nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each one's σ for the terms that it changes, 0 for the others, [hypothesis, term], and its chance.

    The device has changed or not; and none of the receivers has, or one, or all. The last changes everything.
    """
    gains = np.r_[np.zeros((1, nodes)), LONE_GAIN_SD_DB * np.eye(nodes), np.full((1, nodes), GAIN_SD_DB)]
    lone = np.full(nodes, LONE_GAIN_CHANCE / nodes)
    chance = np.array([np.r_[1 - LONE_GAIN_CHANCE - every, lone, every] for every in ALL_GAINS_CHANCES])
    deviations = np.zeros((2, len(gains), DEVICE_TERMS + nodes))
    deviations[:, :, GAINS] = gains
    deviations[1, :, POWER] = POWER_SD_DB
    deviations[1, :, SHAPE] = TILT_SD_DB / np.arange(1, DEVICE_TERMS)
    return deviations.reshape(-1, DEVICE_TERMS + nodes), (chance * [[1 - DEVICE_CHANCE], [DEVICE_CHANCE]]).ravel()
