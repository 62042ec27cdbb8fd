"""CSI that stays out of memory until some of its packets are wanted."""

from __future__ import annotations

import math
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from csisurvey.errors import SurveyError

BATCH_BYTES = 2 << 20  # of CSI that is worked on at once: more leave the processor's cache, and fewer add overhead
IN_MEMORY_BYTES = 4 << 20  # up to which a `CsiFile` needs no disk
LARGE_FILES = "/var/tmp"  # since many Linux systems keep /tmp in memory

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


class CsiFile:
    """Decoded packets in a temporary file, which has no name and goes when its last reader does, or the process.

    Training goes over its packets many times. Decoding them from the project each time would be far slower, and the
    window may change the project meanwhile. The file is read and not mapped, since mapped pages stay with the process.
    """

    def __init__(self, packet_shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._packet_shape, self._dtype = packet_shape, dtype
        self._packet_bytes = math.prod(packet_shape) * dtype.itemsize
        self._folder = os.environ.get("TMPDIR") or (LARGE_FILES if os.access(LARGE_FILES, os.W_OK) else None)
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=self._folder)  # noqa: SIM115
        self._lock = threading.Lock()  # the file has one position, whichever thread reads
        weakref.finalize(self, _discard, self._file)

    def write(self, first_row: int, csi: np.ndarray) -> None:
        with self._lock, self._explained():
            self._file.seek(first_row * self._packet_bytes)
            self._file.write(np.ascontiguousarray(csi, self._dtype).data)
            self._file.flush()

    def read(self, rows: np.ndarray) -> np.ndarray:
        """Return the packets `rows` [packet], with one read for each run of consecutive ones."""
        csi = np.empty((len(rows), *self._packet_shape), self._dtype)
        run_starts = np.flatnonzero(np.diff(rows, prepend=rows[:1]) != 1).tolist()
        with self._lock, self._explained():
            for start, stop in pairwise([*run_starts, len(rows)]):
                self._file.seek(int(rows[start]) * self._packet_bytes)
                self._file.readinto(csi[start:stop].data)
        return csi

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SurveyError(
                f"The survey's packets cannot be kept in {self._folder or 'the temporary folder'} while they are "
                f"in use: {error.strerror}. Free some space there, or set TMPDIR to a folder that has room."
            ) from error


def _discard(file: tempfile.SpooledTemporaryFile) -> None:
    with suppress(OSError):  # on a full disk, closing tries once more to write what nobody will read
        file.close()
