"""The `.datstp` side file of a log, which holds the wall-clock time of each of its records."""

from io import BufferedReader
from pathlib import Path

import numpy as np

from csisurvey.radio.clocks import steady_wall_times
from csisurvey.radio.decoded import Decoded, is_wall_time

STAMPS_ENDING = "stp"
WORDS = tuple(map(np.dtype, ("<u4", "<u8", ">u4", ">u8")))  # seconds and microseconds, as the logger's machine has them
JUDGED_BYTES = 1 << 16  # at the start of a long side file, which show its words


def stamps_path(log: Path) -> Path:
    return log.with_name(log.name + STAMPS_ENDING)


def apply_stamps(decoded: Decoded, stamps: bytes) -> None:
    """Give a whole log the times of its side file."""
    if (word := _word_of(stamps)) is not None:
        _use_times(decoded, _times(stamps, word))


class PieceStamps:
    """Gives the consecutive pieces of a long log their times, until damage has shifted the records' numbers."""

    def __init__(self, file: BufferedReader) -> None:
        self._file = file
        self._word = _word_of(file.read(JUDGED_BYTES))
        self._records = 0  # in the pieces so far

    def apply(self, piece: Decoded) -> None:
        if self._word is None:
            return
        stamp_bytes = 2 * self._word.itemsize
        self._file.seek(self._records * stamp_bytes)
        # One stamp more, so that the counts agree only where the log and the side file end together.
        _use_times(piece, _times(self._file.read((piece.records + 1) * stamp_bytes), self._word))
        self._records += piece.records
        if piece.skipped_bytes:
            self._word = None


def _word_of(stamps: bytes) -> np.dtype | None:
    return next((word for word in WORDS if len(_times(stamps, word))), None)


def _times(stamps: bytes, word: np.dtype) -> np.ndarray:
    """Return Unix times, or none if the bytes are not such times in these words."""
    seconds, micros = np.frombuffer(stamps, word, len(stamps) // (2 * word.itemsize) * 2).reshape(-1, 2).T
    if len(seconds) and is_wall_time(seconds).all() and micros.max() <= 10**6:
        return seconds + micros / 1e6
    return np.empty(0)


def _use_times(decoded: Decoded, time_s: np.ndarray) -> None:
    """Use a side file's times, one for each record."""
    if not len(decoded.packets) or decoded.record[0] >= len(time_s):
        return
    own = decoded.packets.meta["time_s"]
    stamped = decoded.record < len(time_s)
    if len(time_s) != decoded.records and decoded.skipped_bytes:
        stamped[1:] = False  # damage has shifted the records' numbers
    # A killed logger loses unequal tails of its two files; the card's clock carries on from the last stamp.
    last = np.flatnonzero(stamped)[-1]
    own[~stamped] += time_s[decoded.record[last]] - own[last]
    own[stamped] = time_s[decoded.record[stamped]]
    own[:] = steady_wall_times(own, decoded.packets.clock_us)
