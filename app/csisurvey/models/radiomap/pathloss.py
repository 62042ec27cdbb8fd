"""The fall of each link's level with distance from its node, which the Gaussian process then only has to correct.

    level(x) = mean + exponent × gain(x),    with gain(x) as in `models/propagation.py`

The node need not be on the plan: every position on a lattice is tried as the source, and they are averaged by marginal
likelihood. The gain from a known node also counts the walls in the way, as `walls.py` describes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from csisurvey.models.pooled_law import Law
from csisurvey.models.propagation import EXPONENT, EXPONENT_SPREAD, distance_gain
from csisurvey.models.radiomap.field import FLOOR_APART_M, TINY, Field, log_evidence, posterior_chances

LATTICE_SIDE = 20  # sources along each axis: more find the node more exactly, at a cost that grows with the square
MARGIN = 0.3  # of the survey's width, by which a node may lie outside it
LEAST_CHANCE = 1e-6  # of a source that is worth mapping. The rest together move no level by more than 0.02 dB
LEAST_SPOTS = 4  # on a floor: a source, an exponent and a mean are four unknowns


class Nodes(NamedTuple):
    """What the plan says about each link's node."""

    coordinates: np.ndarray  # [link, 3] site coordinates; NaN where unknown
    wall_gains: np.ndarray  # [position, link] what the walls between the node and each position add to gain(x)

    def of_links(self, links: np.ndarray) -> Nodes:
        return Nodes(self.coordinates[links], self.wall_gains[:, links])


class PathLoss(NamedTuple):
    trend: np.ndarray  # [position, link] dB
    nodes: np.ndarray  # [link, 3] site coordinates, as given or else inferred; NaN where too few spots heard it


class Regression(NamedTuple):
    """Both are [noise ratio, source, link]."""

    exponent: np.ndarray
    evidence: np.ndarray  # log marginal likelihood


def path_loss(field: Field, levels: np.ndarray, nodes: Nodes, elsewhere: np.ndarray, pooled: bool = False) -> PathLoss:
    """Find the trend of `levels` [spot, link]. Each floor has its own mean and trend.

    The positions, of the trend and of `nodes`, are the field's spots followed by the site coordinates `elsewhere`.
    With `pooled`, the links share their constants as in `pooled_law.py`, so `levels` must all be on one scale.
    """
    where = np.r_[field.spots, elsewhere]
    trend = np.tile(levels.mean(axis=0), (len(where), 1))
    heights, floor = np.unique(field.spots[:, 2], return_inverse=True)
    means = np.array([levels[floor == number].mean(axis=0) for number in range(len(heights))])
    inferred = np.full(nodes.coordinates.shape, np.nan)
    loudest_floor = floor[levels.argmax(axis=0)]
    for number, height in enumerate(heights):
        here = floor == number
        asked = np.abs(where[:, 2] - height) < FLOOR_APART_M / 2
        trend[asked] = means[number]
        if here.sum() < LEAST_SPOTS and not pooled:
            continue
        known = nodes.coordinates[:, 2] == height
        sources, log_prior = _sources(field.spots[here, :2], nodes.coordinates[:, :2], known)
        positions, wall_gains = where[asked, :2], nodes.wall_gains[np.ix_(asked, known)]  # the spots come first
        gains = _gains(positions[: here.sum()], sources, wall_gains[: here.sum()])
        if pooled:
            log_prior[: LATTICE_SIDE**2, known] = -np.inf  # so few spots cannot show that a node is misplaced
            law = Law.fit(gains, levels[here], log_prior)
            trend[asked], source_chances = law.predict(_gains(positions, sources, wall_gains))[0].T, law.chance
        else:
            mean_gain = gains.mean(axis=0)
            at_spots = np.zeros((len(levels), len(sources)), np.float32)
            at_spots[here] = gains - mean_gain
            exponent, evidence = regress(field, at_spots, levels - means[floor])
            chances = posterior_chances(evidence + log_prior)
            slopes = (chances * exponent).sum(axis=0)  # [source, link]
            source_chances = chances.sum(axis=0)
            likely = source_chances.max(axis=1) > LEAST_CHANCE
            likely[LATTICE_SIDE**2 :] = True
            centred = _gains(positions, sources[likely], wall_gains) - mean_gain[likely]
            trend[asked] += centred @ slopes[likely].astype(np.float32)
        loudest = loudest_floor == number
        inferred[loudest, :2] = source_chances.T[loudest] @ sources
        inferred[loudest, 2] = height
    return PathLoss(trend, np.where(np.isnan(nodes.coordinates), inferred, nodes.coordinates))


def _gains(xy: np.ndarray, sources: np.ndarray, wall_gains: np.ndarray) -> np.ndarray:
    """Return gain(x), [position, source], where the last sources are known nodes with `wall_gains` [position, node]."""
    gains = distance_gains(xy, sources)
    gains[:, len(sources) - wall_gains.shape[1] :] += wall_gains
    return gains


def lattice_round(xy: np.ndarray) -> np.ndarray:
    """Return the positions to try for a node that is not on the plan, [source, 2], given the surveyed ones."""
    margin = MARGIN * np.ptp(xy, axis=0).max()
    axes = np.linspace(xy.min(axis=0) - margin, xy.max(axis=0) + margin, LATTICE_SIDE).T
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)


def _sources(xy: np.ndarray, node_xy: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the lattice followed by the `known` nodes [source, 2], and their log prior [source, link].

    A known node is as likely, for its own link, as the whole lattice.
    """
    lattice = lattice_round(xy)
    known_prior = np.where(np.eye(len(node_xy), dtype=bool)[known], np.log(len(lattice)), -np.inf)
    return np.r_[lattice, node_xy[known]], np.r_[np.zeros((len(lattice), len(node_xy))), known_prior]


def distance_gains(xy: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Return gain(x) in dB, [position, source]."""
    from scipy.spatial.distance import cdist

    return distance_gain(cdist(xy, sources, "sqeuclidean"))


def regress(field: Field, gains: np.ndarray, levels: np.ndarray) -> Regression:
    """Explain `levels` [spot, link] by each source's `gains` [spot, source].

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
    evidence -= 0.5 * (((exponent - EXPONENT) / EXPONENT_SPREAD) ** 2 + np.log(precision))
    return Regression(exponent, evidence)
