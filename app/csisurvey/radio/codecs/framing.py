"""Find length-prefixed records in bytes, find them again after damage, and move their parts to and from arrays."""

import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

Bytes = bytes | memoryview
Rows = slice | np.ndarray


class Records(NamedTuple):
    starts: np.ndarray  # [record]
    ends: np.ndarray  # [record]
    consumed: int  # the rest waits for more bytes
    skipped: int


@dataclass(frozen=True)
class Framing:
    """How one format marks its records. Each starts with a length, and has a header that chance seldom imitates."""

    length: struct.Struct
    uncounted: int  # bytes of a record that its length leaves out
    head: np.dtype  # as much of the header as `plausible` needs
    plausible: Callable[[np.ndarray], np.ndarray]  # flags the true ones among headers, [header]
    hint: re.Pattern[bytes]  # found in every true header, so that a search need not try each byte
    hint_at: int
    longest_wait: int  # bytes of an unfinished record, past which its length is checked against what follows

    def find(self, data: Bytes, final: bool) -> Records:
        """Frame `data`. Unless it is `final`, leave what more bytes could complete."""
        edges = np.array(self._walk(data))
        if self.plausible(gather(data, edges[:-1], self.head)).all():
            if edges[-1] > len(data):
                edges = edges[:-1]
            left = len(data) - int(edges[-1])
            if not final and left <= self.longest_wait:
                return Records(edges[:-1], edges[1:], len(data) - left, 0)
            if final and left < self.head.itemsize:
                return Records(edges[:-1], edges[1:], len(data), left)
        return self._salvage(data, final)

    def headers(self, data: Bytes) -> tuple[list[int], list[int]]:
        """Return where each plausible header starts, and where it says that its record ends."""
        last = len(data) - self.head.itemsize
        starts = [at for hint in self.hint.finditer(data, self.hint_at) if (at := hint.start() - self.hint_at) <= last]
        if starts:
            tried = np.array(starts)
            starts = tried[self.plausible(gather(data, tried, self.head))].tolist()
        return starts, [at + self.uncounted + self.length.unpack_from(data, at)[0] for at in starts]

    def _walk(self, data: Bytes) -> list[int]:
        """Follow the lengths, trusting them, for as long as a whole header is there. Return each record's edges."""
        read_length, uncounted, last = self.length.unpack_from, self.uncounted, len(data) - self.head.itemsize
        edges = [at := 0]
        while at <= last:
            (length,) = read_length(data, at)
            at += uncounted + length
            edges.append(at)
            if not length:  # spare a slow walk through a tail of zeros
                break
        return edges

    def _salvage(self, data: Bytes, final: bool) -> Records:
        """Keep each record that ends where another starts. One that lost or gained bytes would decode as noise."""
        starts, ends = self.headers(data)
        is_start = set(starts)
        last_header = len(data) - self.head.itemsize
        whole: list[tuple[int, int]] = []
        position = 0
        for start, end, next_start in zip(starts, ends, [*starts[1:], np.inf], strict=False):
            if start < position or (next_start < end and end not in is_start):
                continue
            if end > len(data):
                waiting = start
                break
            if end in is_start or end > last_header or self._zeros_start_at(data, end):
                whole.append((start, end))
                position = end
        else:
            waiting = max(position, last_header + 1)
        consumed = len(data) if final else waiting
        kept_starts, kept_ends = np.array(whole, np.int64).reshape(-1, 2).T
        return Records(kept_starts, kept_ends, consumed, consumed - int((kept_ends - kept_starts).sum()))

    def _zeros_start_at(self, data: Bytes, at: int) -> bool:
        """A crash leaves a tail of zeros. The record before it is whole unless they start within it."""
        return not any(data[at : at + self.head.itemsize]) and any(data[at - 4 : at])


def layout(size: int, **fields: tuple[int, object]) -> np.dtype:
    """Return a structure of `size` bytes, given each field's offset and type."""
    offsets, formats = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size})


def gather(data: Bytes, starts: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Copy one value of `dtype` from each of the byte positions `starts`."""
    return _everywhere(data, dtype.itemsize)[starts].view(dtype)


def gather_rows(data: Bytes, starts: np.ndarray, size: int) -> np.ndarray:
    """Copy `size` bytes from each of `starts`, [start, byte]."""
    return _everywhere(data, size)[starts].view(np.uint8).reshape(len(starts), size)


def scatter(out: np.ndarray, starts: np.ndarray, values: np.ndarray) -> None:
    """Copy the bytes of each of `values`, [start, ...], into the byte array `out`."""
    if len(starts):
        rows = np.ascontiguousarray(values).view(np.uint8).reshape(len(starts), -1)
        _everywhere(out.data, rows.shape[1])[starts] = rows.view(f"V{rows.shape[1]}")[:, 0]


def _everywhere(data: Bytes, size: int) -> np.ndarray:
    """View the `size` bytes that start at each byte."""
    return np.ndarray(max(len(data) - size + 1, 0), f"V{size}", data, strides=(1,))


def groups(*columns: np.ndarray) -> Iterator[tuple[tuple[int, ...], Rows]]:
    """Yield each combination of values that some rows have in these columns, of 16 bits at most, with those rows."""
    if not len(columns[0]):
        return
    codes = columns[0].astype(np.uint64)
    for column in columns[1:]:  # four fill the code
        codes = codes << 16 | column
    if (codes == codes[0]).all():  # usual, and a slice needs no copies
        yield tuple(int(column[0]) for column in columns), slice(None)
        return
    order = codes.argsort(kind="stable")
    in_order = codes[order]
    edges = [0, *(np.flatnonzero(in_order[1:] != in_order[:-1]) + 1).tolist(), len(order)]
    for first, stop in pairwise(edges):
        yield tuple(int(column[order[first]]) for column in columns), order[first:stop]
