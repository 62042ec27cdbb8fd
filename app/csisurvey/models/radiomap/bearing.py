"""A Gaussian process over the bearing from each link's node.

A wall's shadow, and the angle at which the first path arrives, stay much the same along a ray from the node. A feature
is therefore modelled as a Fourier series in the bearing θ, whose coefficients drift with the distance r:

    f(x) = level + Σₖ sₖ (aₖ + bₖ log r) exp(i k θ),    sₖ² = 1 / (k² + CORNER²)

The spectrum s is that of an exponential kernel round the circle. With the terms Φ [spot, term] centred on the spots,
the kernel is Φ Φᵀ, and the process is ridge regression. Its cost grows only in proportion to the spots.
"""

from __future__ import annotations

import numpy as np

from csisurvey.models.radiomap.field import FLOOR_APART_M, NOISES, TINY

# All four were chosen on held-out points of real, ray-traced and simulated sites, where none was critical.
HARMONICS = 12  # more resolve a narrower shadow, and take longer
CORNER = 2  # the harmonic at which the spectrum starts to fall: a higher one lets features change faster with bearing
DRIFT = 0.3  # the spread of b over that of a: more lets features change faster along a ray
NEAR_M = 0.3  # from the node, within which a bearing means little and the harmonics fade

_SPECTRUM = (np.arange(HARMONICS + 1, dtype=np.float32) ** 2 + CORNER**2) ** -0.5


class BearingField:
    """The bearings of two or more spots, ready to smooth any values [link, spot, feature] measured at them."""

    def __init__(self, spots: np.ndarray, nodes: np.ndarray) -> None:
        """Both are site coordinates, [spot, 3] and [link, 3]. A link whose node is NaN is smoothed to a constant."""
        self._nodes = nodes
        self._usual_m = np.exp(np.log(np.hypot(np.abs(_offsets(spots, nodes)), NEAR_M)).mean(axis=1))
        terms = np.array([self._terms(link, spots).T for link in range(len(nodes))], float)
        self._means = terms.mean(axis=1, keepdims=True)
        terms -= self._means
        # As in `Field`, the kernel's eigenvalues are scaled to a mean of 1.
        scale = np.sqrt(np.maximum(np.square(terms).sum(axis=(1, 2), keepdims=True) / (len(spots) - 1), TINY))
        eigenvalues, vectors = np.linalg.eigh(terms.swapaxes(1, 2) @ terms / scale**2)
        self._rotation = vectors / scale  # [link, term, term], to axes in which ΦᵀΦ is diagonal
        self._rotated = terms @ self._rotation
        self._inverse = 1 / (np.maximum(eigenvalues, 0)[:, None] + NOISES[:, None])  # [link, noise, term] (ΦᵀΦ + λ)⁻¹

    def evidence(self, values: np.ndarray) -> np.ndarray:
        """Return the log marginal likelihood, on the same scale as `Field.evidence`, [link, noise, feature].

        For centred values y and A = Φ Φᵀ + λ I, Woodbury's identity gives

            yᵀ A⁻¹ y = (yᵀy - yᵀΦ (ΦᵀΦ + λ)⁻¹ Φᵀy) / λ,    log det A = (spots - 1) log λ + log det(I + ΦᵀΦ / λ)
        """
        centred = values - values.mean(axis=1, keepdims=True, dtype=float)
        free, noises = values.shape[1] - 1, NOISES[:, None]
        explained = self._inverse @ np.square(self._rotated.swapaxes(1, 2) @ centred)
        squares = np.maximum(np.square(centred).sum(axis=1, keepdims=True) - explained, 0) / noises
        log_determinant = free * np.log(noises) - np.log(noises * self._inverse).sum(axis=-1, keepdims=True)
        return -0.5 * (free * np.log(squares + TINY) + log_determinant)

    def fit(self, values: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the terms' coefficients [link, term, feature], and each spot's residual when it is left out.

        Both are summed over the noise ratios with the weights `chances` [link, noise, feature]. That residual is
        (y - H y)ᵢ / (1 - Hᵢᵢ), for the hat matrix H = 1 / spots + Φ (ΦᵀΦ + λ)⁻¹ Φᵀ.
        """
        centred = values - values.mean(axis=1, keepdims=True, dtype=float)
        along = self._rotated.swapaxes(1, 2) @ centred
        leverage = 1 / values.shape[1] + np.square(self._rotated) @ self._inverse.swapaxes(1, 2)  # [link, spot, noise]
        residuals = np.zeros_like(centred)
        for noise in range(len(NOISES)):
            fitted = self._rotated @ (self._inverse[:, noise, :, None] * along)
            residuals += (centred - fitted) * chances[:, None, noise] / (1 - leverage[..., noise, None])
        return self._rotation @ (along * (self._inverse.swapaxes(1, 2) @ chances)), residuals

    def predict(self, link: int, coefficients: np.ndarray, where: np.ndarray) -> np.ndarray:
        """Return what one link's `coefficients` [term, feature] add to the mean at `where` [n, 3], [feature, n]."""
        return coefficients.T.astype(np.float32) @ self._terms(link, where) - (self._means[link] @ coefficients).T

    def _terms(self, link: int, where: np.ndarray) -> np.ndarray:
        """Return Φ before it is centred, [term, n]. It is zero off the node's floor."""
        offset = _offsets(where, self._nodes[[link]])[0].astype(np.complex64)
        distance = np.hypot(np.abs(offset), NEAR_M)
        harmonics = np.empty((HARMONICS + 1, len(where)), np.complex64)
        harmonics[0] = np.abs(where[:, 2] - self._nodes[link, 2]) < FLOOR_APART_M / 2
        turn = offset / distance
        for k in range(HARMONICS):
            harmonics[k + 1] = harmonics[k] * turn
        steady = np.r_[harmonics.real * _SPECTRUM[:, None], harmonics.imag[1:] * _SPECTRUM[1:, None]]
        return np.r_[steady, steady * (DRIFT * np.log(distance / float(self._usual_m[link])))]


def _offsets(where: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Return x + iy from each node to each position, [link, n]; zero for a node that is NaN."""
    return np.nan_to_num((where[:, 0] - nodes[:, :1]) + 1j * (where[:, 1] - nodes[:, 1:2]))
