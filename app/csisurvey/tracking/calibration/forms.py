"""Quadratic forms over a survey's captures, kept as the factors that they are made of.

Written out, the matrices of 30 links and 400 captures take over 100 MB, and most of the time of training.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Term(NamedTuple):
    """It adds Σ conj(uᵢ) Pᵢⱼ uⱼ, over its vectors u, to its form's entry for the captures of the points i and j."""

    form: int
    capture: np.ndarray  # [point] in rising order
    precision: np.ndarray  # [point, point] P, which is real and symmetric
    vectors: np.ndarray  # [vector, point] u


class Forms:
    """Hermitian matrices M, [form, capture, capture]."""

    def __init__(self, terms: Sequence[Term], forms: int, captures: int, dtype: type) -> None:
        self.shape = forms, captures
        self._terms = terms
        self._dtype = dtype

    def times(self, x: np.ndarray) -> np.ndarray:
        """Return M x, [form, capture], for x [capture] or [form, capture]. It is quicker where most of x is zero."""
        x = np.broadcast_to(x, self.shape).astype(self._dtype)
        used = np.count_nonzero(x, axis=0)
        product: np.ndarray = np.zeros(self.shape, self._dtype)
        for form, capture, precision, vectors in self._terms:
            points = used[capture].nonzero()[0]
            if len(points):
                rows = precision if len(points) == len(capture) else precision[points]
                by_point = real_product(vectors[:, points] * x[form, capture[points]], rows)
                np.add.at(product[form], capture, np.vecdot(vectors.T, by_point.T))
        return product

    def within(self, label: np.ndarray, x: np.ndarray | float = 1) -> np.ndarray:
        """Return xᴴ M x over the captures of each `label` [capture] alone, [form, label]."""
        whole = np.broadcast_to(x, self.shape)
        sums = np.zeros((self.shape[0], label.max() + 1))
        for form, capture, precision, vectors in self._terms:
            own = label[capture].astype(np.int16)
            first, second = np.divmod(np.flatnonzero(own[:, None] == own), len(own))
            scaled = (vectors * whole[form, capture]).T
            shares = precision[first, second] * np.vecdot(scaled[first], scaled[second]).real
            sums[form] += np.bincount(own[first], shares, sums.shape[1])
        return sums

    def block_sums(self, starts: np.ndarray) -> np.ndarray:
        """Sum the real part of M over blocks of consecutive captures that begin at `starts`: [form, block, block]."""
        block = np.searchsorted(starts, np.arange(self.shape[1]), side="right") - 1
        members = np.eye(len(starts), dtype=np.float32)[block]  # [capture, block]
        sums = np.zeros((self.shape[0], len(starts), len(starts)))
        for form, capture, precision, vectors in self._terms:
            parts, own = np.concatenate([vectors.real, vectors.imag]), members[capture]
            sums[form] += own.T @ (parts.T @ parts.copy() * precision) @ own
        return sums


def real_product(values: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return `values @ matrix` for a real matrix, of which NumPy would make a complex copy."""
    if not np.iscomplexobj(values):
        return values @ matrix
    both = np.concatenate([values.real, values.imag]) @ matrix
    return both[: len(values)] + 1j * both[len(values) :]
