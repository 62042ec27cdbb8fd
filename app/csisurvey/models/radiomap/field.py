"""Gaussian processes over position, for many features at once.

The kernel is exponential, as shadowing is, and floors are independent. Each feature averages over a short and a long
length and several noise ratios, weighted by marginal likelihood. One eigendecomposition a length serves them all.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from csisurvey.models.posterior import normalise
from csisurvey.site.geometry import spacing

NOISES = np.geomspace(0.01, 30, 7, dtype=np.float32)  # over the signal's variance; the last stands for all noise
NOISE_PRIOR = np.r_[np.ones(len(NOISES) - 1), 3]
FLOOR_APART_M = 1e7
CHUNK_VALUES = 2_000_000
NEGLIGIBLE = 1e-3  # a chance too small to be worth its matrix product
TINY = 1e-9


def places(xy: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return coordinates [n, 3] in which no kernel reaches from one floor to another."""
    return np.c_[xy, floor * FLOOR_APART_M]


def kernel(distance: np.ndarray, length: float) -> np.ndarray:
    # Clipped, since results that underflow are many times slower to compute with.
    return np.exp(np.maximum(distance * (-1 / float(length)), -30))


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
    left_out: np.ndarray  # [spot, feature] what the other spots predict for it
    chances: np.ndarray  # [length, noise, feature]


class Field:
    """The geometry of two or more spots, ready to smooth any values measured at them."""

    def __init__(self, spots: np.ndarray) -> None:
        self.spots = spots
        distance = cdist(spots, spots).astype(np.float32)
        gap = spacing(spots[:, :2])
        extent = max(distance[distance < FLOOR_APART_M / 2].max(), gap)
        self.bases = [_basis(distance, length) for length in (2 * gap, 2 * extent)]

    def fit(self, values: np.ndarray) -> Fit:
        """Smooth `values` [spot, feature]."""
        values = values.astype(np.float32)
        rotated = [basis.vectors.T @ values for basis in self.bases]
        evidence = np.array([log_evidence(b, (1 / b.values) @ z**2) for b, z in zip(self.bases, rotated, strict=True)])
        chances = weigh(evidence + np.log(NOISE_PRIOR)[:, None])
        level, weights, residuals = values.mean(axis=0), [], np.zeros_like(values)
        for basis, z, chance in zip(self.bases, rotated, chances, strict=True):
            precisions = np.square(basis.vectors) @ (1 / basis.values).T
            solved = np.zeros_like(values)
            for eigenvalues, precision, weight in zip(basis.values, precisions.T, chance, strict=True):
                used = weight > NEGLIGIBLE
                part = basis.vectors @ (z[:, used] * weight[used].astype(np.float32) / eigenvalues[:, None])
                solved[:, used] += part
                residuals[:, used] += part / precision[:, None]
            level = level - basis.row_means @ solved
            weights.append(solved / basis.scale)
        return Fit(level, np.array(weights), values - residuals, chances)

    def predict(self, fit: Fit, features: np.ndarray, where: np.ndarray) -> np.ndarray:
        """Return some features' expected values at places [place, 3], as [feature, place]."""
        weights = fit.weights[..., features]
        parts = []
        for distance in self._distances(where):
            parts.append(sum(kernel(distance, b.length) @ w for b, w in zip(self.bases, weights, strict=True)))
        return (np.concatenate(parts) + fit.level[features]).T

    def doubt(self, length: int, noise: int, where: np.ndarray) -> np.ndarray:
        """Return the variance of a prediction at each place, over that at a typical spot which is left out."""
        basis = self.bases[length]
        whitener = basis.vectors / np.sqrt(basis.values[noise])
        prior = 1 / basis.scale + basis.row_means.mean() + NOISES[noise] * (1 + 1 / len(self.spots))
        parts = []
        for distance in self._distances(where):
            near = kernel(distance, basis.length) / basis.scale
            explained = np.square((near - basis.row_means) @ whitener).sum(axis=1)
            parts.append(prior - 2 * near.mean(axis=1) - explained)
        return np.concatenate(parts) / np.mean(1 / np.square(whitener).sum(axis=1))

    def _distances(self, where: np.ndarray) -> Iterator[np.ndarray]:
        size = max(CHUNK_VALUES // len(self.spots), 1)
        return (cdist(where[i : i + size], self.spots).astype(np.float32) for i in range(0, len(where), size))


def log_evidence(basis: Basis, squares: np.ndarray) -> np.ndarray:
    """Return the log marginal likelihood, at the best scale, of whitened sums of squares [noise, n]."""
    return -0.5 * (basis.values.shape[1] * np.log(squares + TINY) + np.log(basis.values).sum(axis=1, keepdims=True))


def weigh(evidence: np.ndarray) -> np.ndarray:
    """Turn log evidence [a, b, n] into chances that sum to 1 over the first two axes."""
    return normalise(evidence.reshape(-1, evidence.shape[-1]).T).T.reshape(evidence.shape)


def _basis(distance: np.ndarray, length: float) -> Basis:
    matrix = kernel(distance, length)
    means = matrix.mean(axis=0)
    # Taking 1 more off the centred kernel makes the constant the lowest eigenvector, which is then dropped.
    values, vectors = eigh(matrix - means - means[:, None] + means.mean() - 1, overwrite_a=True, driver="evd")
    scale = max(float(values[1:].mean()), TINY)
    return Basis(length, scale, vectors[:, 1:], np.maximum(values[1:], 0) / scale + NOISES[:, None], means / scale)
