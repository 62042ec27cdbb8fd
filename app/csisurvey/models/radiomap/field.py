"""Gaussian processes over position, for many features at once.

The kernel is exponential, as shadowing is, and floors are independent. Each feature averages over a short and a long
length and several noise ratios, weighted as `smoother.py` decides. One eigendecomposition a length serves them all.

With the kernel K = exp(-distance / length) between the spots, a noise ratio λ and the unknown constant level projected
out, A = K + λ I = V diag(eigenvalues + λ) Vᵀ. For values y:

    weights = A⁻¹ y
    prediction(x) = level + k(x)ᵀ weights
    the residual at spot i when it is left out = weightsᵢ / (A⁻¹)ᵢᵢ
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csisurvey.models.posterior import normalise
from csisurvey.site.geometry import spacing
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Link

NOISES = np.geomspace(0.01, 30, 7, dtype=np.float32)  # over the signal's variance; the last stands for all noise
FLOOR_APART_M = 1e7  # far beyond any kernel's length
CACHED_VALUES = 200_000  # that are worked on at once: more leave the processor's cache
NEGLIGIBLE = 1e-3  # a chance too small to be worth its matrix product
TINY = 1e-9


def site_coordinates(xy: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return coordinates [n, 3] in which no kernel reaches from one floor to another."""
    return np.c_[xy, floor * FLOOR_APART_M]


def floors_of(coordinates: np.ndarray) -> np.ndarray:
    """Return the floor's id for each of some site coordinates [n, 3], as a float that is NaN where they are."""
    return np.rint(coordinates[:, 2] / FLOOR_APART_M)


def node_coordinates(links: Sequence[Link], site: Site) -> np.ndarray:
    """Return the site coordinates of each link's node, [link, 3]; NaN where it is not on the plan."""
    placed = {node.name: (*node.xy, node.floor) for node in site.nodes if node.xy}
    found = np.array([placed.get(link.node, (np.nan,) * 3) for link in links], float)
    return site_coordinates(found[:, :2], found[:, 2])


def cache_sized(count: int, values_each: int) -> list[slice]:
    """Divide so many items into runs whose values fit in the processor's cache."""
    size = max(CACHED_VALUES // max(values_each, 1), 1)
    return [slice(first, first + size) for first in range(0, count, size)]


def kernel(distance: np.ndarray, length: float) -> np.ndarray:
    # Clipped, since results that underflow are many times slower to compute with.
    exponent = distance * (-1 / float(length))
    return np.exp(exponent.clip(-30, 0, out=exponent), out=exponent)


class Basis(NamedTuple):
    """One length's kernel between the spots, with the unknown constant level projected out."""

    length: float
    scale: float  # what the kernel was divided by, to give its eigenvalues a mean of 1
    vectors: np.ndarray  # [spot, spot - 1]
    values: np.ndarray  # [noise, spot - 1] eigenvalues plus each noise ratio
    row_means: np.ndarray  # [spot] of the scaled kernel


class Fit(NamedTuple):
    level: np.ndarray  # [feature]
    weights: np.ndarray  # [length, spot, feature] of the kernel around each spot
    residuals: np.ndarray  # [spot, feature] when the spot is left out


class Field:
    """The geometry of two or more spots, ready to smooth any values measured at them."""

    def __init__(self, spots: np.ndarray) -> None:
        from scipy.spatial.distance import cdist

        self.spots = spots
        distance = cdist(spots, spots).astype(np.float32)
        gap = spacing(spots[:, :2])
        extent = max(distance[distance < FLOOR_APART_M / 2].max(), gap)
        self.bases = [_basis(distance, length) for length in (2 * gap, 2 * extent)]

    def evidence(self, values: np.ndarray) -> np.ndarray:
        """Return the log marginal likelihood of `values` [spot, feature], as [length, noise, feature]."""
        values = values.astype(np.float32)
        squares = [(1 / basis.values) @ np.square(basis.vectors.T @ values) for basis in self.bases]  # yᵀ A⁻¹ y
        return np.array([log_evidence(*each) for each in zip(self.bases, squares, strict=True)])

    def fit(self, values: np.ndarray, chances: np.ndarray) -> Fit:
        """Smooth `values` [spot, feature], summing over lengths and noise ratios with `chances` as in `evidence`."""
        values = values.astype(np.float32)
        level = values.mean(axis=0)
        residuals = np.zeros_like(values)
        weights = []
        for basis, chance in zip(self.bases, chances, strict=True):
            along = basis.vectors.T @ values
            precisions = np.square(basis.vectors) @ (1 / basis.values).T  # (A⁻¹)ᵢᵢ, [spot, noise]
            solved = np.zeros_like(values)
            for eigenvalues, precision, weight in zip(basis.values, precisions.T, chance, strict=True):
                used = weight > NEGLIGIBLE
                part = basis.vectors @ (along[:, used] * weight[used].astype(np.float32) / eigenvalues[:, None])
                solved[:, used] += part
                residuals[:, used] += part / precision[:, None]
            level = level - basis.row_means @ solved
            weights.append(solved / basis.scale)
        return Fit(level, np.array(weights), residuals)

    def predict(self, fit: Fit, features: np.ndarray, where: np.ndarray) -> np.ndarray:
        """Return some features' expected values at site coordinates [n, 3], as [feature, n]."""
        maps = np.repeat(fit.level[features, None], len(where), axis=1)
        for height in np.unique(self.spots[:, 2]):
            here, asked = self.spots[:, 2] == height, np.flatnonzero(where[:, 2] == height)
            weights = fit.weights[:, here][..., features]
            for some in cache_sized(len(asked), here.sum()):
                chunk = asked[some]
                distance = _distances(where[chunk], self.spots[here])
                lengths = zip(self.bases, weights, strict=True)
                maps[:, chunk] += np.transpose(sum(kernel(distance, basis.length) @ own for basis, own in lengths))
        return maps


def _distances(positions: np.ndarray, spots: np.ndarray) -> np.ndarray:
    """Return the metres across the plan, [position, spot]. They count from a spot, so that single precision will do."""
    (x, y), (spot_x, spot_y) = ((each - spots[0])[:, :2].T.astype(np.float32, order="C") for each in (positions, spots))
    along_x, along_y = x[:, None] - spot_x, y[:, None] - spot_y
    along_x *= along_x
    along_x += np.square(along_y, out=along_y)
    return np.sqrt(along_x, out=along_x)


def log_evidence(basis: Basis, squares: np.ndarray) -> np.ndarray:
    """Return the log marginal likelihood, at the best scale, given `squares` = yᵀ A⁻¹ y as [noise, n].

    It is -½ ((spots - 1) log(yᵀ A⁻¹ y) + log det A), up to a constant.
    """
    return -0.5 * (basis.values.shape[1] * np.log(squares + TINY) + np.log(basis.values).sum(axis=1, keepdims=True))


def posterior_chances(evidence: np.ndarray) -> np.ndarray:
    """Turn log evidence [a, b, n] into chances that sum to 1 over the first two axes."""
    return normalise(evidence.reshape(-1, evidence.shape[-1]).T).T.reshape(evidence.shape)


def _basis(distance: np.ndarray, length: float) -> Basis:
    from scipy.linalg import eigh

    matrix = kernel(distance, length)
    means = matrix.mean(axis=0)
    # Taking 1 more off the centred kernel makes the constant the lowest eigenvector, which is then dropped.
    matrix -= means
    matrix -= means[:, None] - means.mean() + 1
    values, vectors = eigh(matrix.T, overwrite_a=True, driver="evd")  # transposed, LAPACK needs no copy
    scale = max(float(values[1:].mean()), TINY)
    return Basis(length, scale, vectors[:, 1:], np.maximum(values[1:], 0) / scale + NOISES[:, None], means / scale)
