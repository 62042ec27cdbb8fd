"""CSI that stays out of memory until some of its packets are wanted."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

BATCH_BYTES = 2 << 20  # of CSI that is worked on at once: more leave the processor's cache, and fewer add overhead

T = TypeVar("T")


class LazyCsi:
    """Stands in for an array [packet, link, antenna, subcarrier] that is too large to hold.

    Index it by packets, with an index of any shape, to get those packets as a new array. `np.asarray` reads them all.
    """

    def __init__(self, read: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> None:
        """It consists of the packets `rows` [packet] of a source. `read` returns any of those, given their numbers."""
        self._read, self._rows = read, rows
        self._features: dict[Hashable, dict[bytes, Any]] = {}  # by their kind, then by the window's rows in the source
        empty = read(rows[:0])
        self.shape = (len(rows), *empty.shape[1:])
        self.dtype = empty.dtype
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize  # if it were read whole

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int | slice | np.ndarray) -> np.ndarray:
        rows = np.asarray(self._rows[index])
        return self._read(rows.ravel()).reshape(*rows.shape, *self.shape[1:])

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def subset(self, index: slice | np.ndarray) -> LazyCsi:
        """Return some of the packets, still unread."""
        part = LazyCsi(self._read, self._rows[index])
        part._features = self._features
        return part

    def features(self, kind: Hashable, rows: np.ndarray, compute: Callable[[np.ndarray], Iterable[T]]) -> list[T]:
        """Return what `compute` yields for each of the windows `rows` [window, packet], which must depend on it alone.

        It is given only the windows of which no subset has asked for this `kind` yet, so folds share that work.
        """
        known = self._features.setdefault(kind, {})
        keys = [window.tobytes() for window in self._rows[rows]]
        new = [number for number, key in enumerate(keys) if key not in known]
        known.update(zip([keys[number] for number in new], compute(rows[new]), strict=True))
        return [known[key] for key in keys]


Csi = np.ndarray | LazyCsi
"""A dataset's CSI. Code that takes either asks only for its `shape`, its `dtype` and packets by their rows."""


def batches(csi: Csi, rows: np.ndarray) -> list[np.ndarray]:
    """Cut packet numbers, [packet] or [window, packet], into runs whose CSI is small enough to read at once."""
    bytes_each = math.prod(rows.shape[1:] + csi.shape[1:]) * csi.dtype.itemsize
    size = max(BATCH_BYTES // bytes_each, 1)
    return np.split(rows, range(size, len(rows), size))


def in_batches(csi: Csi) -> Iterator[np.ndarray]:
    """Read every packet, a batch at a time."""
    return (csi[rows] for rows in batches(csi, np.arange(len(csi))))
