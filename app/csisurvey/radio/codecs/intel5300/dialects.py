"""Tell which logger wrote a 5300 log, from its first records.

The CSI Tool's loggers write lengths big-endian to a file, and may send them little-endian on a socket. The logger of
Harvard-REACT/WSR-Toolbox-cpp adds 18 bytes after each header, with the Unix time, the sender and the sender's count.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from csisurvey.radio.codecs.framing import Bytes
from csisurvey.radio.codecs.intel5300.framing import HEAD, USUAL, Dialect, Order, csi_bytes, spare_bits_are_zero

ORDERS: tuple[Order, ...] = ("big", "little")
WSR_FIELDS = np.dtype(
    {
        "names": ["seconds", "microseconds", "address", "count"],
        "formats": ["<u4", "<u4", ">u8", "<u4"],
        "offsets": [0, 4, 6, 14],  # the address is the low six bytes of its eight
    }
)
"""What the WSR Toolbox's logger puts between the header and the CSI. The count is the sender's."""

MOST_APPENDED = 255  # bytes; with more, a length could fit in both byte orders
VOTING_RECORDS = 9  # so that a few damaged ones are outvoted; one of the usual form decides at once

_CSI_HEADER = re.compile(rb"\xbb.{8}([\x01-\x03])([\x01-\x03]).{6}(..)", re.DOTALL)


def csi_headers(data: Bytes) -> Iterator[tuple[int, int]]:
    """Yield where each record starts whose antenna counts and CSI length agree, and that length."""
    for header in _CSI_HEADER.finditer(data):
        at = header.start() - 2
        size = csi_bytes(header[1][0] * header[2][0])
        if at >= 0 and int.from_bytes(header[3], "little") == size:
            yield at, size


def dialect_of(start: Bytes) -> Dialect:
    """Return the form that most of the first CSI records have."""
    votes: Counter[Dialect] = Counter()
    for at, size in islice(csi_headers(start), VOTING_RECORDS):
        dialect = _dialect_of_record(start, at, size)
        if dialect == USUAL:
            return USUAL
        if dialect:
            votes[dialect] += 1
    return max(votes, key=votes.__getitem__, default=USUAL)


def _dialect_of_record(data: Bytes, at: int, size: int) -> Dialect | None:
    body = at + HEAD
    for order in ORDERS:
        extra = 2 + int.from_bytes(data[at : at + 2], order) - (HEAD + size)
        if extra == 0:
            return Dialect(order)
        if extra == WSR_FIELDS.itemsize and not spare_bits_are_zero(data[body : body + size], size):
            return Dialect(order, inserted=extra)
        # Only the CSI's spare bits show that it starts right after the header, and that the extra bytes follow it.
        if 0 < extra <= MOST_APPENDED and spare_bits_are_zero(data[body : body + size], size):
            return Dialect(order, appended=extra)
    return None
