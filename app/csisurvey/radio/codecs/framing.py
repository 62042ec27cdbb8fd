"""Find length-prefixed records in bytes, find them again after damage, and move their parts to and from arrays."""

import re
import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

Bytes = bytes | memoryview
Rows = slice | np.ndarray
BYTE = np.dtype(np.uint8)
SHORT_RUN = 64  # records; for fewer, a plain loop is about as quick as NumPy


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
    checked: tuple[str, ...]  # its fields that `plausible` takes, each as a plain integer or as an array of them
    plausible: Callable[..., Any]  # flags the true headers
    hint: re.Pattern[bytes]  # found in every true header, so that a search need not try each byte
    hint_at: int
    longest_wait: int  # bytes of an unfinished record, past which its length is checked against what follows

    def find(self, data: Bytes, final: bool) -> Records:
        """Frame `data`. Unless it is `final`, leave what more bytes could complete."""
        edges = self._walk(data)
        if self._are_headers(data, edges[:-1]).all():
            if edges[-1] > len(data):
                edges = edges[:-1]
            left = len(data) - int(edges[-1])
            if not final and left <= self.longest_wait:
                return Records(edges[:-1], edges[1:], len(data) - left, 0)
            if final and left < self.head.itemsize:
                return Records(edges[:-1], edges[1:], len(data), left)
        return self._salvage(data, final)

    def starts_at(self, data: Bytes, at: int) -> bool:
        """Say whether a plausible header is there."""
        if at + self.head.itemsize > len(data) or not self.hint.match(data, at + self.hint_at):
            return False
        head = np.frombuffer(data, self.head, 1, at)
        return self.plausible(*(head[name].item() for name in self.checked))

    def occurs_in(self, data: Bytes) -> bool:
        """Say whether any record ends where another starts."""
        pairs = ((start, self._end(data, start)) for start in self._hinted(data))
        return any(self.starts_at(data, end) and self.starts_at(data, start) for start, end in pairs)

    def headers(self, data: Bytes) -> tuple[list[int], list[int]]:
        """Return where each plausible header starts, and where it says that its record ends."""
        tried = np.array(self._hinted(data), np.int64)
        starts = tried[self._are_headers(data, tried)].tolist()
        return starts, [self._end(data, start) for start in starts]

    def _are_headers(self, data: Bytes, starts: np.ndarray) -> np.ndarray:
        heads = gather(data, starts, self.head)
        return self.plausible(*(heads[name].astype(np.int32) for name in self.checked))

    def _hinted(self, data: Bytes) -> list[int]:
        last = len(data) - self.head.itemsize
        return [at for hint in self.hint.finditer(data, self.hint_at) if (at := hint.start() - self.hint_at) <= last]

    def _end(self, data: Bytes, start: int) -> int:
        return start + self.uncounted + self.length.unpack_from(data, start)[0]

    def _walk(self, data: Bytes) -> np.ndarray:
        """Follow the lengths, trusting them, for as long as a whole header is there. Return the records' edges."""
        if (even := self._even_edges(data)) is not None:
            return even
        read_length, uncounted = self.length.unpack_from, self.uncounted
        edges = [at := 0]
        with suppress(struct.error):  # at the end of the data, which is quicker than testing for it
            for _ in repeat(None, len(data) // self.head.itemsize):
                at += uncounted + read_length(data, at)[0]
                edges.append(at)
        whole_headers = bisect_right(edges, len(data) - self.head.itemsize)
        return np.fromiter(edges, np.int64, min(whole_headers + 1, len(edges)))

    def _even_edges(self, data: Bytes) -> np.ndarray | None:
        """Return what `_walk` would, at once, if many records all have one length, as an injector's do."""
        last = len(data) - self.head.itemsize
        step = self._end(data, 0) if last >= 0 else 0
        if not self.head.itemsize <= step <= last // SHORT_RUN:
            return None
        last_start = last - last % step
        if self._end(data, last_start) != last_start + step:  # which rules out most other logs cheaply
            return None
        lengths = _everywhere(data, self.length.size)[: last + 1 : step].tobytes()
        count = len(lengths) // self.length.size
        return step * np.arange(count + 1) if lengths == lengths[: self.length.size] * count else None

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
    return np.frombuffer(_everywhere(data, dtype.itemsize)[starts], dtype)


def gather_rows(data: Bytes, starts: np.ndarray, count: int, dtype: np.dtype = BYTE) -> np.ndarray:
    """Copy `count` values from each of `starts`, [..., value]."""
    return _everywhere(data, count * dtype.itemsize)[starts][..., None].view(dtype)


def scatter(out: np.ndarray, starts: np.ndarray, values: np.ndarray) -> None:
    """Copy the bytes of each of `values`, [start, ...], into the byte array `out`."""
    if len(starts):
        rows = np.ascontiguousarray(values).view(np.uint8).reshape(len(starts), -1)
        _everywhere(out.data, rows.shape[1])[starts] = rows.view(f"V{rows.shape[1]}")[:, 0]


def _everywhere(data: Bytes, size: int) -> np.ndarray:
    """View the `size` bytes that start at each byte. NumPy copies plain bytes far faster than rows or fields."""
    return np.ndarray(max(len(data) - size + 1, 0), _plain_bytes(size), data, 0, 1)


@lru_cache(64)
def _plain_bytes(size: int) -> np.dtype:
    return np.dtype(f"V{size}")


def groups(*columns: np.ndarray) -> Iterator[tuple[tuple[int, ...], Rows]]:
    """Yield each combination of values that some rows have in up to four 16-bit columns, with those rows."""
    if not len(columns[0]):
        return
    table = np.zeros((len(columns[0]), 4), np.uint16)
    for number, column in enumerate(columns):
        table[:, number] = column
    codes = table.view(np.uint64)[:, 0]
    if not np.count_nonzero(codes != codes[0]):  # usual, and a slice needs no copies
        yield tuple(table[0, : len(columns)].tolist()), slice(None)
        return
    order = codes.argsort(kind="stable")
    in_order = codes[order]
    edges = [0, *(np.flatnonzero(in_order[1:] != in_order[:-1]) + 1).tolist(), len(order)]
    for first, stop in pairwise(edges):
        yield tuple(table[order[first], : len(columns)].tolist()), order[first:stop]
