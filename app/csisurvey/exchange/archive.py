"""Read the arrays of an untrusted .npz: headers first, a few rows at a time, and never a pickle."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.lib import format as npy

from csisurvey.errors import SurveyError
from csisurvey.unpacking import ALWAYS_INFLATED_BYTES, DAMAGE, GIB, MAX_INFLATION, MAX_READ_BYTES

MAX_ARRAY_BYTES = 32 * GIB
CHUNK_BYTES = 1 << 22  # read at a time, so that a large array is never held twice


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran: bool
    dtype: np.dtype

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class Archive:
    """An open .npz file. Only the arrays that are asked for are looked at."""

    def __init__(self, path: Path, packed: IO[bytes] | None = None) -> None:
        """`packed` holds the .npz, where that is only a part of the file at `path`."""
        self.path = path
        with self._errors_explained():
            self._allowance = ALWAYS_INFLATED_BYTES + MAX_INFLATION * path.stat().st_size
            self._zip = zipfile.ZipFile(packed or path)
        self._members = {info.filename.removesuffix(".npy"): info for info in self._zip.infolist()}

    def __enter__(self) -> Archive:
        return self

    def __exit__(self, *exception: object) -> None:
        self._zip.close()

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def error(self, text: str) -> SurveyError:
        return SurveyError(f"{self.path.name}: {text}")

    def holds_plain(self, name: str) -> bool:
        """Say whether there is an array of this name that can be read."""
        try:
            self.header(name)
        except SurveyError:
            return False
        return True

    def header(self, name: str) -> Header:
        with self._opened(name) as (_, header):
            return header

    def member_size(self, name: str) -> int:
        """Return the bytes of a member with its header, or 0 if there is none. It is quick, as nothing is opened."""
        return self._members[name].file_size if name in self._members else 0

    def read(self, name: str) -> np.ndarray:
        with self._opened(name) as (stream, header):
            return self._next(stream, name, header)

    def pieces(self, name: str, lengths: Sequence[int]) -> Iterator[np.ndarray]:
        """Yield an array in consecutive runs of rows, holding one run at a time."""
        with self._opened(name) as (stream, header):
            if header.fortran:  # its rows are not side by side in the file
                yield from np.split(self._next(stream, name, header), np.cumsum(lengths)[:-1])
                return
            for length in lengths:
                yield self._next(stream, name, header._replace(shape=(length, *header.shape[1:])))

    def _next(self, stream: IO[bytes], name: str, header: Header) -> np.ndarray:
        if header.nbytes > MAX_READ_BYTES:
            raise self.error(
                f"`{name}` needs {header.nbytes / GIB:.1f} GiB of memory at once; the limit is "
                f"{MAX_READ_BYTES // GIB} GiB. Split the file."
            )
        self._check_inflation(name, header.nbytes)
        self._allowance -= header.nbytes
        data = np.empty(header.nbytes, np.uint8)
        for start in range(0, len(data), CHUNK_BYTES):
            part = data[start : start + CHUNK_BYTES]
            part[:] = np.frombuffer(stream.read(len(part)), np.uint8)
        return data.view(header.dtype).reshape(header.shape, order="F" if header.fortran else "C")

    def _check_inflation(self, name: str, size: int) -> None:
        if size > self._allowance:
            raise self.error(
                f"with `{name}`, the file inflates to over {MAX_INFLATION} times its size, which is the limit."
            )

    @contextmanager
    def _opened(self, name: str) -> Iterator[tuple[IO[bytes], Header]]:
        if name not in self:
            raise self.error(
                f"there is no `{name}` array. It holds: {', '.join(list(self._members)[:20]) or 'nothing'}."
            )
        info = self._members[name]
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self.error(f"`{name}` is packed in a way that NumPy does not use. Save it with numpy.savez.")
        if info.file_size > MAX_ARRAY_BYTES:
            raise self.error(
                f"`{name}` takes {info.file_size / GIB:.0f} GiB; the limit is {MAX_ARRAY_BYTES // GIB} GiB."
            )
        self._check_inflation(name, info.file_size)
        with self._errors_explained(), self._zip.open(info) as stream:
            version = npy.read_magic(stream)
            read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
            header = Header(*read_header(stream))
            if header.dtype.hasobject:
                raise self.error(
                    f"`{name}` holds pickled Python objects, which are never loaded. "
                    f"Save it as plain numbers or text, for example with .astype(str)."
                )
            if min(header.shape, default=0) < 0 or header.nbytes != info.file_size - stream.tell():
                raise self.error(f"the file is damaged: `{name}` is not the size that it claims.")
            yield stream, header

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise SurveyError(f"Cannot read {self.path}: {error.strerror}.") from error
        except DAMAGE as error:
            raise self.error(f"this is not a .npz file, or it is damaged ({error}).") from error
