"""Find and check the variables of a version 5 MAT-file. SciPy trusts their tags, and a damaged one crashes Python.

The file is a header and then elements, each a tag (type, bytes) and its data. See MathWorks' “MAT-File Format”.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

FILE_HEADER, TAG = 128, 8  # bytes
MATRIX, COMPRESSED = 14, 15  # types of element
PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}  # numbers and text
CELL, STRUCT, OBJECT, SPARSE, FUNCTION, OPAQUE = 1, 2, 3, 5, 16, 17  # classes of matrix; the others hold plain values
# A matrix starts with flags, dimensions and name. These have so many plain elements in all, and then matrices.
CONTAINERS = {CELL: 3, STRUCT: 5, OBJECT: 6, FUNCTION: 3, OPAQUE: 4}
FULL_PARTS, SPARSE_PARTS = 4, 6  # those three and the values, and in a sparse matrix their rows and columns too
COMPLEX_FLAG = 0x800
START_BYTES = 1024  # hold a variable's name


class Variable(NamedTuple):
    name: str
    is_opaque: bool  # an object that only MATLAB can read
    is_one_struct: bool
    size: int  # once inflated
    stored: memoryview  # the element, with its tag


class MatFile:
    """Its methods raise ValueError, struct.error or zlib.error where the file is damaged."""

    def __init__(self, data: bytes) -> None:
        self._data = memoryview(data)
        self._order = "<" if data[FILE_HEADER - 2 : FILE_HEADER] == b"IM" else ">"

    def variables(self) -> Iterator[Variable]:
        at = FILE_HEADER
        while at < len(self._data):
            end = at + TAG + self._words(self._data, at)[1]
            if end > len(self._data):
                raise ValueError("it is cut short")
            stored = self._data[at:end]
            start = self._inflated(stored, START_BYTES)
            parts = self._elements(start[TAG:])
            matrix_class = self._words(next(parts, (0, start[:0]))[1])[0] & 0xFF
            is_opaque = matrix_class == OPAQUE
            dimensions = start[:0] if is_opaque else next(parts, (0, start[:0]))[1]
            is_one_struct = matrix_class == STRUCT and dimensions == struct.pack(f"{self._order}II", 1, 1)
            name = bytes(next(parts, (0, b""))[1]).decode("latin-1")
            yield Variable(name, is_opaque, is_one_struct, TAG + self._words(start)[1], stored)
            at = end

    def alone(self, variable: Variable) -> bytes:
        """Return a file of just this variable, which is safe to load."""
        element = self._inflated(variable.stored, variable.size, is_whole=True)
        self._check_matrix(element[TAG:])
        return b"".join([self._data[:FILE_HEADER], element])

    def _words(self, data: memoryview, at: int = 0) -> tuple[int, int]:
        return struct.unpack_from(f"{self._order}II", data, at)

    def _inflated(self, stored: memoryview, size: int, is_whole: bool = False) -> memoryview:
        if self._words(stored)[0] != COMPRESSED:
            return stored[:size]
        inflater = zlib.decompressobj()
        # One byte more takes zlib on to its checksum.
        data = inflater.decompress(stored[TAG:] if is_whole else stored[TAG : 64 * size], size + 1)
        if is_whole and len(data) != size:
            raise ValueError("a variable is not the size that it claims")
        return memoryview(data)

    def _elements(self, data: memoryview) -> Iterator[tuple[int, memoryview]]:
        """Yield each element's type and data."""
        at = 0
        while at < len(data):
            kind, size = self._words(data, at)
            if small_size := kind >> 16:  # up to four bytes fit in the tag itself
                yield kind & 0xFFFF, data[at + 4 : at + TAG][:small_size]
                at += TAG
            elif at + TAG + size > len(data):
                raise ValueError("a part of a variable runs past its end")
            else:
                yield kind, data[at + TAG : at + TAG + size]
                at += TAG + math.ceil(size / TAG) * TAG

    def _check_matrix(self, data: memoryview) -> None:
        parts = list(self._elements(data))
        if not parts:
            return
        flags = self._words(parts[0][1])[0]
        matrix_class = flags & 0xFF
        if matrix_class in CONTAINERS:
            plain = CONTAINERS[matrix_class]
        else:
            plain = SPARSE_PARTS if matrix_class == SPARSE else FULL_PARTS
            if flags & COMPLEX_FLAG:
                plain += 1  # the imaginary values
        kinds = [kind for kind, _ in parts]
        has_its_parts = len(parts) >= plain if matrix_class in CONTAINERS else len(parts) == plain
        has_its_types = PLAIN_TYPES.issuperset(kinds[:plain]) and {MATRIX}.issuperset(kinds[plain:])
        if not (has_its_parts and has_its_types and len(parts[0][1]) == TAG):
            raise ValueError("a variable lacks its proper parts")
        if matrix_class not in (SPARSE, OPAQUE):
            shape = struct.unpack(f"{self._order}{len(parts[1][1]) // 4}I", parts[1][1])
            if not shape or math.prod(shape) > len(data):
                raise ValueError("a variable's size does not fit its contents")
        for _, inner in parts[plain:]:
            self._check_matrix(inner)
