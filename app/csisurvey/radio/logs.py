"""Log files of any hardware, with the `.datstp` side file that holds their wall-clock times."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.files import replacing
from csisurvey.radio import unreadable
from csisurvey.radio.clocks import steady_wall_times
from csisurvey.radio.codecs.codec import ForeignFile, Match, Unreadable
from csisurvey.radio.codecs.registry import CODECS, GLANCE_BYTES, SNIFF_BYTES, sniff
from csisurvey.radio.decoded import WALL_CLOCK_S, Decoded
from csisurvey.radio.matlab.logs import read_mat_log
from csisurvey.radio.matlab.variables import holds_dataset, is_mat
from csisurvey.radio.packets import DATASET, Packets

LARGEST_LOG = 2 << 30
STAMPS_ENDING = "stp"


def read_log(path: Path | str) -> Decoded:
    """Read a log, whatever its name ends in.

    One whose receiver heard nothing has no packets. One that is no log, or whose CSI cannot be read, is an error.
    """
    path = Path(path).expanduser()
    with _opened(path) as (file, size):
        try:
            decoded = _decode(path, file, size)
        except Unreadable as fault:
            raise SurveyError(f"{path.name} {fault}") from None
    if len(decoded.packets) and (stamps := _stamps_path(path)).is_file():
        with _opened(stamps) as (file, _):
            _apply_stamps(decoded, file.read())
    return decoded


def _decode(path: Path, file: BufferedReader, size: int) -> Decoded:
    start = file.read(GLANCE_BYTES)
    file.seek(0)
    if is_mat(start):
        if holds_dataset(path):
            raise Unreadable(unreadable.DATASET)
        packets = read_mat_log(path)
        return Decoded(packets, 0, np.arange(len(packets)), len(packets))
    codec, match = sniff(start)
    if match < Match.CERTAIN:  # a glance was not enough
        start = file.read(SNIFF_BYTES)
        file.seek(0)
        if match < Match.LIKELY:
            codec, match = sniff(start)
    foreign = unreadable.recognise(start) if match < Match.CERTAIN else None
    if foreign and (foreign.is_certain or match < Match.LIKELY):
        raise Unreadable(foreign)
    try:
        return codec.read(file, size)
    except ForeignFile:
        raise Unreadable(unreadable.why_no_log(start)) from None


def write_log(path: Path | str, packets: Packets) -> None:
    """Write a log that `read_log` reads back the same."""
    path = Path(path).expanduser()
    files = log_files(packets)
    _stamps_path(path).unlink(missing_ok=True)  # an older log's times would be taken for this one's
    for ending, data in files.items():
        with replacing(Path(f"{path}{ending}")) as temporary:
            temporary.write_bytes(data)


def log_files(packets: Packets) -> dict[str, bytes]:
    """Return a log and, if it has wall-clock times, its side file, each by what is added to the log's name."""
    if packets.hardware == DATASET:
        raise SurveyError("These packets came from a dataset, so there is no hardware log to write.")
    codec = CODECS[packets.hardware]
    files = {"": codec.encode(packets)}
    time_s = packets.meta["time_s"]
    if len(packets) and not codec.holds_wall_times and ((time_s > WALL_CLOCK_S) & (time_s < 2**32)).all():
        micros = np.repeat(np.rint(time_s * 1e6).astype(np.int64), codec.records_written(packets))
        files[STAMPS_ENDING] = np.stack(np.divmod(micros, 10**6), axis=1).astype("<u4").tobytes()
    return files


def _stamps_path(path: Path) -> Path:
    return path.with_name(path.name + STAMPS_ENDING)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[BufferedReader, int]]:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise SurveyError(f"{path} is not a file.")
        if (size := status.st_size) > LARGEST_LOG:
            raise SurveyError(f"{path.name} is larger than {LARGEST_LOG >> 30} GB, the limit for one log. Split it.")
        with path.open("rb") as file:
            yield file, size
    except OSError as error:
        raise SurveyError(f"Cannot read {path}: {error.strerror}.") from error


def _stamp_times(stamps: bytes) -> np.ndarray:
    """Read a side file's seconds and microseconds, in whichever words the logger's machine has; empty if none fit."""
    for word in map(np.dtype, ("<u4", "<u8", ">u4", ">u8")):
        seconds, micros = np.frombuffer(stamps, word, len(stamps) // (2 * word.itemsize) * 2).reshape(-1, 2).T
        if len(seconds) and WALL_CLOCK_S <= seconds.min() <= seconds.max() < 2**32 and micros.max() <= 10**6:
            return seconds + micros / 1e6
    return np.empty(0)


def _apply_stamps(decoded: Decoded, stamps: bytes) -> None:
    """Use a side file's times, one for each record."""
    time_s = _stamp_times(stamps)
    if decoded.record[0] >= len(time_s):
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
