"""Packets in temporary files, from which any of them can be read back at the speed of a copy.

Training goes over its packets many times. Decoding them from the project each time would be far slower, and the window
may change the project meanwhile. A file is read and not mapped, since mapped pages would stay with the process.
"""

import math
import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.radio.packets import Packets

IN_MEMORY_BYTES = 1 << 20  # up to which a file needs no disk
LARGE_FILES = "/var/tmp"  # since many Linux systems keep /tmp in memory


class PacketFile:
    """An array with a row for each packet. Its file has no name, and goes with its last reader or with the process."""

    def __init__(self, row_shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._row_shape, self._dtype = row_shape, dtype
        self._row_bytes = math.prod(row_shape) * dtype.itemsize
        self._folder = os.environ.get("TMPDIR") or (LARGE_FILES if os.access(LARGE_FILES, os.W_OK) else None)
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=self._folder)  # noqa: SIM115
        self._lock = threading.Lock()  # the file has one position, whichever thread reads
        weakref.finalize(self, _discard, self._file)

    def append(self, rows: np.ndarray) -> None:
        with self._lock, self._explained():
            if self._file.seek(0, os.SEEK_END) + rows.nbytes > IN_MEMORY_BYTES:
                self._file.rollover()  # or the rows would be copied in memory first
            self._file.write(_bytes_of(np.ascontiguousarray(rows, self._dtype)))
            self._file.flush()

    def read(self, rows: np.ndarray) -> np.ndarray:
        """Return the rows of these numbers, with one read for each run of consecutive ones."""
        values = np.empty((len(rows), *self._row_shape), self._dtype)
        space, size = _bytes_of(values), self._row_bytes
        run_starts = np.flatnonzero(np.diff(rows, prepend=rows[:1]) != 1).tolist()
        with self._lock, self._explained():
            for start, stop in pairwise([*run_starts, len(rows)]):
                self._file.seek(int(rows[start]) * size)
                self._file.readinto(space[start * size : stop * size])
        return values

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SurveyError(
                f"The survey's packets cannot be kept in {self._folder or 'the temporary folder'} while they are "
                f"in use: {error.strerror}. Free some space there, or set TMPDIR to a folder that has room."
            ) from error


class PacketsOnDisk:
    """Stands in for a long recording's `Packets`, still in the hardware's compact form."""

    def __init__(self, packets: Packets) -> None:
        self.bytes_each = packets.bytes_each
        self._hardware = packets.hardware
        self._files = []
        for array in (packets.raw, packets.meta, packets.header):
            self._files.append(file := PacketFile(array.shape[1:], array.dtype))
            file.append(array)

    def take(self, rows: np.ndarray) -> Packets:
        return Packets(self._hardware, *(file.read(rows) for file in self._files))


def _bytes_of(array: np.ndarray) -> memoryview:
    """View a contiguous array of any type as its bytes."""
    return array.reshape(-1).view(np.uint8).data


def _discard(file: tempfile.SpooledTemporaryFile) -> None:
    with suppress(OSError):  # on a full disk, closing tries once more to write what nobody will read
        file.close()
