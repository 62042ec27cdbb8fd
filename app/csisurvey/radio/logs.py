"""Log files of any hardware, with the `.datstp` side file that holds their wall-clock times."""

import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from pathlib import Path

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.files import replacing
from csisurvey.radio import unreadable
from csisurvey.radio.clocks import follow_on
from csisurvey.radio.codecs.codec import LEAST_READABLE_SHARE, Codec, ForeignFile, Match, Unreadable
from csisurvey.radio.codecs.registry import CODECS, GLANCE_BYTES, SNIFF_BYTES, sniff
from csisurvey.radio.decoded import Decoded, is_wall_time
from csisurvey.radio.matlab.logs import read_mat_log
from csisurvey.radio.matlab.variables import holds_dataset, is_mat
from csisurvey.radio.packets import DATASET, Packets
from csisurvey.radio.stamps import STAMPS_ENDING, PieceStamps, apply_stamps, stamps_path

LARGEST_LOG = 2 << 30  # that is read whole
LARGEST_IN_PIECES = 64 << 30
LONG_LOG = 32 << 20  # above this, `read_pieces` divides a log. A shorter one is better dated and matched whole


def read_log(path: Path | str) -> Decoded:
    """Read a log, whatever its name ends in.

    One whose receiver heard nothing has no packets. One that is no log, or whose CSI cannot be read, is an error.
    """
    path = Path(path).expanduser()
    with _opened(path, LARGEST_LOG) as (file, size):
        decoded = _decode(path, file, size)
    if len(decoded.packets) and stamps_path(path).is_file():
        with _opened(stamps_path(path), LARGEST_LOG) as (file, _):
            apply_stamps(decoded, file.read())
    return decoded


def is_long(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > LONG_LOG


def read_pieces(path: Path, with_csi: bool = True) -> Iterator[tuple[float, Decoded]]:
    """Read a log as `read_log` does, but a long one in pieces. Yield each with the share of the log at its end.

    A long log that is mostly damage is refused only after its last piece. `with_csi` is as in `Codec.pieces`.
    """
    if is_long(path):
        with _opened(path, LARGEST_IN_PIECES) as (file, size):
            if codec := _likely_codec(file):
                packets = skipped_bytes = 0
                for piece in _dated(codec.pieces(file, size, with_csi), stamps_path(path)):
                    packets += len(piece.packets)
                    skipped_bytes += piece.skipped_bytes
                    yield min(file.tell() / size, 1), piece
                if not packets or skipped_bytes > (1 - LEAST_READABLE_SHARE) * size:
                    read_log(path)  # says why, unless the receiver heard nothing or a crash left a tail of zeros
                return
    yield 1, read_log(path)


def _likely_codec(file: BufferedReader) -> Codec | None:
    """Return the codec of a file that can be read in pieces."""
    codec, match, start = _sniffed(file)
    is_foreign = is_mat(start) or (match < Match.CERTAIN and unreadable.recognise(start))
    return codec if match >= Match.LIKELY and not is_foreign else None


def _sniffed(file: BufferedReader) -> tuple[Codec, Match, bytes]:
    """Return the codec with the best claim to a file, that claim, and the start of the file."""
    start = file.read(GLANCE_BYTES)
    file.seek(0)
    codec, match = sniff(start)
    if match < Match.CERTAIN:  # a glance was not enough
        start = file.read(SNIFF_BYTES)
        file.seek(0)
        if match < Match.LIKELY:
            codec, match = sniff(start)
    return codec, match, start


def _decode(path: Path, file: BufferedReader, size: int) -> Decoded:
    codec, match, start = _sniffed(file)
    if is_mat(start):
        if holds_dataset(path):
            raise Unreadable(unreadable.DATASET)
        packets = read_mat_log(path)
        return Decoded(packets, 0, np.arange(len(packets)), len(packets))
    foreign = unreadable.recognise(start) if match < Match.CERTAIN else None
    if foreign and (foreign.is_certain or match < Match.LIKELY):
        raise Unreadable(foreign)
    try:
        return codec.read(file, size)
    except ForeignFile:
        raise Unreadable(unreadable.why_no_log(start)) from None


def _dated(pieces: Iterator[Decoded], side_file: Path) -> Iterator[Decoded]:
    """Give pieces the times of a side file if there is one, and make each one's times follow on from the last."""
    with ExitStack() as opened:
        stamps = None
        if side_file.is_file():
            stamps = PieceStamps(opened.enter_context(_opened(side_file, LARGEST_IN_PIECES))[0])
        latest = None
        for piece in pieces:
            if stamps:
                stamps.apply(piece)
            if len(piece.packets):
                if latest:
                    follow_on(piece.packets, latest)
                latest = piece.packets
            yield piece


def write_log(path: Path | str, packets: Packets) -> None:
    """Write a log that `read_log` reads back the same."""
    path = Path(path).expanduser()
    files = log_files(packets)
    stamps_path(path).unlink(missing_ok=True)  # an older log's times would be taken for this one's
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
    if len(packets) and not codec.holds_wall_times and is_wall_time(time_s).all():
        micros = np.repeat(np.rint(time_s * 1e6).astype(np.int64), codec.records_written(packets))
        files[STAMPS_ENDING] = np.stack(np.divmod(micros, 10**6), axis=1).astype("<u4").tobytes()
    return files


@contextmanager
def _opened(path: Path, most_bytes: int) -> Iterator[tuple[BufferedReader, int]]:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise SurveyError(f"{path} is not a file.")
        if (size := status.st_size) > most_bytes:
            raise SurveyError(f"{path.name} is larger than {most_bytes >> 30} GB, the limit for one log. Split it.")
        with path.open("rb") as file:
            yield file, size
    except Unreadable as fault:
        raise SurveyError(f"{path.name} {fault}") from None
    except OSError as error:
        raise SurveyError(f"Cannot read {path}: {error.strerror}.") from error
