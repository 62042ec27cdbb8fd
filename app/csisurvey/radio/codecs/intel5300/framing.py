"""Find the records in an Intel 5300 byte stream, and find them again after damage.

A record is a 16-bit length, a code byte and a body. Nothing marks where one starts, but a CSI record's length, antenna
counts and CSI length must all agree, which chance almost never manages.

The format has no checksum. Bytes that were changed in place go unnoticed, and so can a loss that starts within a
record's last subcarrier.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from csisurvey.radio.codecs.framing import Bytes

Order = Literal["big", "little"]
Count = TypeVar("Count", int, np.ndarray)

CSI_CODE, FRAME_CODE = 0xBB, 0xC1
KNOWN_CODES = frozenset((CSI_CODE, FRAME_CODE, 0xC0, 0xC3, 0xC5, 0xD0, 0xD1, 0xD2, 0x1C))
PREFIX = 3  # length and code
HEAD = PREFIX + 20  # and the CSI header
NRX_AT, NTX_AT, CSI_LENGTH_AT = 11, 12, 19  # bytes from the start of a CSI record
SUBCARRIER_COUNT = 30
LONGEST_UNKNOWN = 4096  # the loggers' read buffer
BULK_BYTES = 1 << 12  # below this, NumPy's overhead outweighs a plain loop
PROBED_BYTES = 1 << 14  # at the start of a long buffer, from which the spacing of its records is guessed
SHORT_RUN = 8  # records; likewise
LONGEST_RECORD = 2 + 0xFFFF


class Dialect(NamedTuple):
    """How one logger's records differ from another's."""

    order: Order  # of the lengths: big in a file, and usually little on a socket
    inserted: int = 0  # bytes between a CSI record's header and its CSI
    appended: int = 0  # bytes after the CSI

    @property
    def overhead(self) -> int:
        """The bytes of a CSI record beside its CSI."""
        return HEAD + self.inserted + self.appended


USUAL = Dialect("big")


def csi_bytes(values: Count) -> Count:
    """Return the size of packed CSI with this many values (chains × streams) for each subcarrier.

    It is 30 × (3 + 16 × values) bits, rounded up to whole bytes.
    """
    return 60 * values + 12


_MAYBE_CSI = re.compile(rb"\xbb.{8}[\x01-\x03]{2}", re.DOTALL)
_FRAME_CODE = re.compile(rb"\xc1")
_PADDING = {
    csi_bytes(values): sum(0b111 << (tone * (3 + 16 * values)) for tone in range(SUBCARRIER_COUNT))
    for values in (1, 2, 3, 4, 6, 9)
}
"""By CSI length, the three bits before each subcarrier. The card leaves them zero."""


def spare_bits_are_zero(csi: Bytes, size: int) -> bool:
    return not int.from_bytes(csi, "little") & _PADDING[size]


@dataclass(frozen=True)
class Records:
    csi: np.ndarray  # [packet] where its record starts
    frame: np.ndarray  # [packet] where the 0xC1 record just before it starts, or -1
    record: np.ndarray  # [packet] its number among records of any code
    records: int
    consumed: int  # the rest waits for more bytes
    skipped: int


def find_records(data: Bytes, dialect: Dialect, final: bool, margin: int = 0) -> Records:
    """Frame `data`. Unless it is `final`, leave what more bytes could complete, and records in the last `margin`."""
    stop = len(data) if final else len(data) - margin
    return _Framer(data, dialect, final).run(stop)


def ends_whole(data: Bytes, order: Order) -> bool:
    """Say whether `data`, which starts at a record, also stops at the end of one."""
    at = 0
    while at + PREFIX <= len(data):
        at += 2 + int.from_bytes(data[at : at + 2], order)
    return at == len(data)


def _lengths(octets: np.ndarray, at: np.ndarray, order: Order) -> np.ndarray:
    high, low = (octets, octets[1:]) if order == "big" else (octets[1:], octets)
    return high.take(at).astype(np.uint16) << 8 | low.take(at)


def _scan(octets: np.ndarray, dialect: Dialect) -> tuple[np.ndarray, np.ndarray]:
    """Return where each CSI header starts, and its record's size."""
    count = len(octets) - HEAD
    if count > 4 * PROBED_BYTES:
        # An injector's records are evenly spaced, and all CSI records are multiples of five bytes. So try the places
        # that carry on from the first few, and search everywhere only if that leaves a gap.
        first = _scan(octets[:PROBED_BYTES], dialect)[0]
        if len(first) > 2 and (step := np.gcd.reduce(np.diff(first))) > 1:
            places = first[0] + step * (octets[2 + first[0] : 2 + count : step] == CSI_CODE).nonzero()[0]
            starts, sizes = _headers_among(octets, places, dialect)
            if np.diff(starts, append=count).max() <= 2 * np.diff(first).max():
                return starts, sizes
    return _headers_among(octets, (octets[2 : 2 + count] == CSI_CODE).nonzero()[0], dialect)


def _headers_among(octets: np.ndarray, at: np.ndarray, dialect: Dialect) -> tuple[np.ndarray, np.ndarray]:
    # Bytes are unsigned, so `count - 1 < 3` holds for just 1, 2 and 3, in one comparison.
    at = at.compress(octets[NRX_AT:].take(at) - 1 < 3)
    nrx, ntx = octets[NRX_AT:].take(at), octets[NTX_AT:].take(at)
    size = csi_bytes((nrx * ntx).astype(np.uint16))
    valid = (ntx - 1 < 3) & (_lengths(octets[CSI_LENGTH_AT:], at, "little") == size)
    valid &= _lengths(octets, at, dialect.order) == size + (dialect.overhead - 2)
    return at[valid], size[valid] + dialect.overhead


class _Chains:
    """Every CSI header in a long buffer, and the unbroken runs that they form, found with array operations."""

    def __init__(self, data: Bytes, dialect: Dialect) -> None:
        octets = np.frombuffer(data, np.uint8)
        self.starts, sizes = _scan(octets, dialect)
        ends = self.starts[:-1] + sizes[:-1]
        apart = np.flatnonzero(ends != self.starts[1:])
        between = np.minimum(ends[apart], len(data) - PREFIX)
        framed = octets[2:].take(between) == FRAME_CODE
        framed &= between + 2 + _lengths(octets, between, dialect.order) == self.starts[1:][apart]
        self.table = np.empty((3, len(self.starts)), np.int64)  # the columns of Records, were there no breaks
        self.table[0], self.table[1] = self.starts, -1
        self.table[1, 1:][apart[framed]] = between[framed]
        records_each = np.where(self.table[1] >= 0, np.int8(2), np.int8(1))
        np.cumsum(records_each, out=self.table[2])
        self.breaks = [*apart[~framed].tolist(), len(ends)]

    def run_from(self, position: int) -> tuple[int, int]:
        """Return the numbers of the header at `position` and of the last one in its run."""
        first = int(self.starts.searchsorted(position))
        if first == len(self.starts):
            return first, first
        return first, self.breaks[bisect_left(self.breaks, first)]


class _Framer:
    def __init__(self, data: Bytes, dialect: Dialect, final: bool) -> None:
        self.data, self.dialect, self.final = data, dialect, final
        self.overhead = dialect.overhead
        self.high, self.low = (0, 1) if dialect.order == "big" else (1, 0)

    def run(self, stop: int) -> Records:
        data, total = self.data, len(self.data)
        parts: list[np.ndarray] = []
        rows: list[int] = []  # start, frame and number of each CSI record in turn
        position = records = skipped = 0
        frame = -1
        if (alike := self._alike_run(stop)) is not None:
            parts.append(alike[:, :-1])
            position, frame, records = alike[:, -1].tolist()  # as with any run, the last is judged on its own
        chains = _Chains(data, self.dialect) if total - position > BULK_BYTES else None
        while position + PREFIX <= stop:
            is_csi = data[position + 2] == CSI_CODE
            if chains and is_csi:
                first, last = chains.run_from(position)
                if last - first > SHORT_RUN and chains.starts[first] == position:
                    run = chains.table[:, first : last + 1]
                    run[1, 0] = frame
                    run[2] += records - run[2, 0]
                    parts += [np.array(rows, np.int64).reshape(-1, 3).T, run[:, :-1]]
                    rows = []
                    # What follows a run's last record is in doubt, so that one is judged like any other.
                    position, frame, records = run[:, -1].tolist()
                    continue
            end = self._end(position)
            whole = self._whole_csi(position, end) if is_csi else self._whole_other(position, end)
            if whole is None and not self.final:
                break
            if whole:
                if is_csi:
                    rows += (position, frame, records)
                frame = position if data[position + 2] == FRAME_CODE else -1
                position = end
                records += 1
            else:
                resume = self._resume(position)
                skipped += resume - position
                position = resume
                frame = -1
        if self.final:
            skipped += total - position
            position = total
        elif frame >= 0:  # a frame waits for its CSI
            position = frame
            records -= 1
        table = np.array(rows, np.int64).reshape(-1, 3).T
        csi, frames, numbers = np.concatenate([*parts, table], axis=1) if parts else table
        return Records(csi, frames, numbers, records, position, skipped)

    def _alike_run(self, stop: int) -> np.ndarray | None:
        """Return the columns of Records for a live batch in which every packet is a frame and a record like the first.

        That is usual from a forwarder, and takes a third of the time of `_Chains`.
        """
        data = self.data
        if not (HEAD < stop <= PROBED_BYTES * 4 and data[2] == FRAME_CODE and PREFIX <= self._end(0) <= stop - HEAD):
            return None
        csi = self._end(0)
        period = self._end(csi)
        if data[csi + 2] != CSI_CODE or not self._csi_header(csi) or (count := stop // period) <= SHORT_RUN:
            return None
        telling = [0, 1, 2, *(csi + at for at in (0, 1, 2, NRX_AT, NTX_AT, CSI_LENGTH_AT, CSI_LENGTH_AT + 1))]
        found = np.ndarray((count, period), np.uint8, data).take(telling, axis=1).tobytes()
        if found != found[: len(telling)] * count:
            return None
        return np.arange(count) * np.array([[period], [period], [2]]) + np.array([[csi], [0], [1]])

    def _end(self, at: int) -> int:
        return at + 2 + (self.data[at + self.high] << 8 | self.data[at + self.low])

    def _csi_header(self, at: int) -> bool:
        data = self.data
        nrx, ntx = data[at + NRX_AT], data[at + NTX_AT]
        size = csi_bytes(nrx * ntx)
        stated = data[at + CSI_LENGTH_AT] | (data[at + CSI_LENGTH_AT + 1] << 8)
        return 0 < nrx < 4 and 0 < ntx < 4 and stated == size == self._end(at) - at - self.overhead

    def _record_follows(self, end: int) -> bool | None:
        """Say whether a record seems to start where another ends; None where the data stops too soon to tell."""
        if end + PREFIX > len(self.data):
            return True if self.final else None
        return self.data[end + 2] in KNOWN_CODES and self._end(end) > end + 2

    def _whole_csi(self, at: int, end: int) -> bool | None:
        data, total = self.data, len(self.data)
        if at + HEAD > total:
            return None
        if not self._csi_header(at):
            return False
        if end > total:
            return None
        if end + HEAD <= total and data[end + 2] == CSI_CODE and self._csi_header(end):
            return True
        if not spare_bits_are_zero(data[at + HEAD + self.dialect.inserted : end], end - at - self.overhead):
            return self._leads_to_csi(end)
        return self._record_follows(end) is not False or self._resume(at) >= min(end, total - HEAD + 1)

    def _leads_to_csi(self, at: int) -> bool | None:
        """Say whether a CSI header, or the end of the log, is here or after one other record."""
        if at + PREFIX <= len(self.data) and self.data[at + 2] != CSI_CODE and self._record_follows(at):
            at = self._end(at)
        if at + HEAD > len(self.data):
            return at <= len(self.data) if self.final else None
        return self.data[at + 2] == CSI_CODE and self._csi_header(at)

    def _whole_other(self, at: int, end: int) -> bool | None:
        known = self.data[at + 2] in KNOWN_CODES
        if end < at + PREFIX or (not known and end - at > LONGEST_UNKNOWN):
            return False
        if end > len(self.data):
            return None
        follows = self._record_follows(end)
        if follows is False and known and end + 2 < self._end(end) <= min(end + LONGEST_UNKNOWN, len(self.data)):
            return self._record_follows(self._end(end))  # the next record has a code that we do not know
        return follows

    def _resume(self, damage: int) -> int:
        """Return where the next CSI record starts, or its frame if that is whole."""
        data = self.data
        begin = damage + PREFIX
        while (match := _MAYBE_CSI.search(data, begin)) and match.start() - 2 + HEAD <= len(data):
            at = match.start() - 2
            if self._csi_header(at):
                earliest = max(damage + 1, at - LONGEST_RECORD)
                codes = _FRAME_CODE.finditer(data, earliest + 2, at)
                return next((code.start() - 2 for code in codes if self._end(code.start() - 2) == at), at)
            begin = match.start() + 1
        return len(data) if self.final else max(damage + 1, len(data) - HEAD + 1)
