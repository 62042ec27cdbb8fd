"""The fall of each link's level with distance from its node, which the Gaussian process then only has to correct.

The node need not be on the plan: every position on a lattice is tried, and they are averaged by marginal likelihood.
"""

import numpy as np
from scipy.spatial.distance import cdist

from csisurvey.models.radiomap.field import FLOOR_APART_M, TINY, Field, log_evidence, weigh

LATTICE = 20
MARGIN = 0.15  # of the survey's width, by which a node may lie outside it
HEIGHT_M = 0.5  # between the two antennas; it keeps the level finite under the node
EXPONENT, EXPONENT_SPREAD = 2.5, 1.0  # indoor path-loss exponents run from under 2 in corridors to 4 through walls
LEAST_SPOTS = 4


def path_loss(field: Field, levels: np.ndarray, nodes: np.ndarray, where: np.ndarray) -> np.ndarray:
    """Return the trend of `levels` [spot, link] at places [place, 3], as [place, link].

    `nodes` [link, 3] are the places of the links' nodes, NaN where unknown. Each floor has its own mean and trend.
    """
    trend = np.tile(levels.mean(axis=0), (len(where), 1))
    floors, floor = np.unique(field.spots[:, 2], return_inverse=True)
    means = np.array([levels[floor == n].mean(axis=0) for n in range(len(floors))])
    for n, height in enumerate(floors):
        here, asked = floor == n, np.abs(where[:, 2] - height) < FLOOR_APART_M / 2
        trend[asked] = means[n]
        if here.sum() >= LEAST_SPOTS:
            sources, log_prior = _sources(field.spots[here, :2], np.where(nodes[:, 2:] == height, nodes[:, :2], np.nan))
            gains = _gains(field.spots[:, :2], sources)
            usual = gains[here].mean(axis=0)
            slopes = _slopes(field, (gains - usual) * here[:, None], levels - means[floor], log_prior)
            trend[asked] += _gains(where[asked, :2], sources) @ slopes.astype(np.float32) - usual @ slopes
    return trend


def _sources(xy: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return positions to try [source, 2] and their log prior [source, link]. A placed node has half of its link's."""
    margin = MARGIN * np.ptp(xy, axis=0).max()
    axes = np.linspace(xy.min(axis=0) - margin, xy.max(axis=0) + margin, LATTICE).T
    lattice = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    placed = ~np.isnan(nodes[:, 0])
    own = np.where(np.eye(len(nodes), dtype=bool)[placed], np.log(len(lattice)), -np.inf)
    return np.r_[lattice, nodes[placed]], np.r_[np.zeros((len(lattice), len(nodes))), own]


def _gains(xy: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Return the gain in dB for a path-loss exponent of 1, [position, source]."""
    return np.log(cdist(xy, sources, "sqeuclidean").astype(np.float32) + HEIGHT_M**2) * float(-5 / np.log(10))


def _slopes(field: Field, gains: np.ndarray, levels: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """Return each source's exponent times its posterior chance, [source, link], by generalised least squares."""
    basis = field.bases[-1]
    g, y = ((basis.vectors.T @ values).astype(float) for values in (gains, levels))
    precision = 1 / basis.values
    gg = (precision @ g**2)[:, :, None] + TINY
    gy = g.T @ (precision[:, :, None] * y)
    yy = (precision @ y**2)[:, None]
    noise = np.maximum(yy - gy**2 / gg, TINY) / max(len(y) - 1, 1)
    certainty = gg / noise + EXPONENT_SPREAD**-2
    exponent = (gy / noise + EXPONENT * EXPONENT_SPREAD**-2) / certainty
    squares = np.maximum(yy - 2 * exponent * gy + exponent**2 * gg, 0)
    evidence = log_evidence(basis, squares.reshape(len(squares), -1)).reshape(squares.shape)
    evidence += log_prior - 0.5 * (((exponent - EXPONENT) / EXPONENT_SPREAD) ** 2 + np.log(certainty))
    return (weigh(evidence) * exponent).sum(axis=0)
