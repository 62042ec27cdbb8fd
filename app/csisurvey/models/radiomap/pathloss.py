"""The fall of each link's level with distance from its node, which the Gaussian process then only has to correct.

    level(x) = mean + exponent × gain(x),    gain(x) = -10 log₁₀ √(|x - source|² + height²)

The node need not be on the plan: every position on a lattice is tried as the source, and they are averaged by marginal
likelihood.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from csisurvey.models.radiomap.field import FLOOR_APART_M, TINY, Field, log_evidence, posterior_chances

LATTICE_SIDE = 20  # sources along each axis: more find the node more exactly, at a cost that grows with the square
MARGIN = 0.15  # of the survey's width, by which a node may lie outside it
HEIGHT_M = 0.5  # between the two antennas; it keeps the level finite under the node
EXPONENT, EXPONENT_SPREAD = 2.5, 1.0  # indoor path-loss exponents run from under 2 in corridors to 4 through walls
LEAST_SPOTS = 4  # on a floor: a source, an exponent and a mean are four unknowns


class PathLoss(NamedTuple):
    trend: np.ndarray  # [n, link] dB
    nodes: np.ndarray  # [link, 3] site coordinates, as placed or else inferred; NaN where too few spots heard it


def path_loss(field: Field, levels: np.ndarray, nodes: np.ndarray, where: np.ndarray) -> PathLoss:
    """Find the trend of `levels` [spot, link] at the site coordinates `where` [n, 3].

    `nodes` [link, 3] are those of the links' nodes, NaN where unknown. Each floor has its own mean and trend.
    """
    trend = np.tile(levels.mean(axis=0), (len(where), 1))
    heights, floor = np.unique(field.spots[:, 2], return_inverse=True)
    means = np.array([levels[floor == number].mean(axis=0) for number in range(len(heights))])
    inferred = np.full(nodes.shape, np.nan)
    loudest_floor = floor[levels.argmax(axis=0)]
    for number, height in enumerate(heights):
        here = floor == number
        asked = np.abs(where[:, 2] - height) < FLOOR_APART_M / 2
        trend[asked] = means[number]
        if here.sum() < LEAST_SPOTS:
            continue
        nodes_here = np.where(nodes[:, 2:] == height, nodes[:, :2], np.nan)
        sources, log_prior = _sources(field.spots[here, :2], nodes_here)
        gains = _gains(field.spots[:, :2], sources)
        mean_gain = gains[here].mean(axis=0)
        centred_gains = np.where(here[:, None], gains - mean_gain, 0)
        slopes, chances = _slopes(field, centred_gains, levels - means[floor], log_prior)
        trend[asked] += _gains(where[asked, :2], sources) @ slopes.astype(np.float32) - mean_gain @ slopes
        loudest = loudest_floor == number
        inferred[loudest, :2] = chances.T[loudest] @ sources
        inferred[loudest, 2] = height
    return PathLoss(trend, np.where(np.isnan(nodes), inferred, nodes))


def _sources(xy: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return positions to try [source, 2] and their log prior [source, link].

    A node that is placed on the plan is as likely, for its own link, as the whole lattice.
    """
    margin = MARGIN * np.ptp(xy, axis=0).max()
    axes = np.linspace(xy.min(axis=0) - margin, xy.max(axis=0) + margin, LATTICE_SIDE).T
    lattice = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    placed = ~np.isnan(nodes[:, 0])
    placed_prior = np.where(np.eye(len(nodes), dtype=bool)[placed], np.log(len(lattice)), -np.inf)
    return np.r_[lattice, nodes[placed]], np.r_[np.zeros((len(lattice), len(nodes))), placed_prior]


def _gains(xy: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Return gain(x) in dB, [position, source]."""
    squared_distance = cdist(xy, sources, "sqeuclidean").astype(np.float32) + HEIGHT_M**2
    return np.log(squared_distance) * float(-5 / np.log(10))


def _slopes(
    field: Field, gains: np.ndarray, levels: np.ndarray, log_prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each source's exponent times its posterior chance, and that chance. Both are [source, link].

    This is Bayesian least squares for levels = exponent × gains + shadowing. The shadowing has the covariance σ² K of
    the field's long kernel, and ⟨a, b⟩ = aᵀ K⁻¹ b. The exponent has a normal prior of mean μ and spread s.
    """
    basis = field.bases[-1]
    # K is diagonal along its eigenvectors. Each array from here on broadcasts to [noise ratio, source, link].
    gains, levels = ((basis.vectors.T @ values).astype(float) for values in (gains, levels))
    inverse = 1 / basis.values
    gain_gain = (inverse @ gains**2)[:, :, None] + TINY  # ⟨gains, gains⟩
    gain_level = gains.T @ (inverse[:, :, None] * levels)  # ⟨gains, levels⟩
    level_level = (inverse @ levels**2)[:, None]  # ⟨levels, levels⟩

    # σ² is the mean square that the best exponent leaves.
    variance = np.maximum(level_level - gain_level**2 / gain_gain, TINY) / max(len(levels) - 1, 1)
    # precision = ⟨gains, gains⟩ / σ² + 1 / s²,  exponent = (⟨gains, levels⟩ / σ² + μ / s²) / precision
    precision = gain_gain / variance + EXPONENT_SPREAD**-2
    exponent = (gain_level / variance + EXPONENT * EXPONENT_SPREAD**-2) / precision

    # ⟨r, r⟩ for the residual r = levels - exponent × gains
    squares = np.maximum(level_level - 2 * exponent * gain_level + exponent**2 * gain_gain, 0)
    evidence = log_evidence(basis, squares.reshape(len(squares), -1)).reshape(squares.shape)
    # Integrating the exponent out adds -½ ((exponent - μ) / s)² - ½ log precision.
    evidence += log_prior - 0.5 * (((exponent - EXPONENT) / EXPONENT_SPREAD) ** 2 + np.log(precision))
    chances = posterior_chances(evidence)
    return (chances * exponent).sum(axis=0), chances.sum(axis=0)
