"""Log files of either hardware, with the `.datstp` side file that holds their wall-clock times."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.files import replacing
from csisurvey.radio import esp32, intel5300
from csisurvey.radio.clocks import steady_wall_times
from csisurvey.radio.decoded import WALL_CLOCK_S, Decoded
from csisurvey.radio.packets import Packets
from csisurvey.radio.unreadable import esp32_fault, intel5300_fault

LARGEST_LOG = 2 << 30
SUFFIX = {"intel5300": ".dat", "esp32": ".csv"}
STAMPS_ENDING = "stp"
SNIFF_BYTES = 1 << 18
ESP32_MESSAGE = re.compile(rb"rst:0x|[EWI] \(\d+\) \w+: ")


def read_log(path: Path | str) -> Decoded:
    """Read a log, whatever its name ends in.

    One whose receiver heard nothing has no packets. One that is no log, or whose CSI cannot be read, is an error.
    """
    path = Path(path).expanduser()
    with _opened(path) as (file, size):
        decoded, fault = _decode(file, size)
    if fault:
        raise SurveyError(f"{path.name} {fault}")
    if len(decoded.packets) and _stamps_path(path).is_file():
        with _opened(_stamps_path(path)) as (file, _):
            _apply_stamps(decoded, file.read())
    return decoded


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
    if packets.hardware == "dataset":
        raise SurveyError("These packets came from a dataset, so there is no hardware log to write.")
    is_intel = packets.hardware == "intel5300"
    files = {"": intel5300.encode(packets) if is_intel else esp32.encode(packets)}
    time_s = packets.meta["time_s"]
    if len(packets) and ((time_s > WALL_CLOCK_S) & (time_s < 2**32)).all():
        has_frame = is_intel & (packets.meta["sender"] != 0)
        records = np.where(has_frame, 2, 1)
        micros = np.repeat(np.rint(time_s * 1e6).astype(np.int64), records)
        files[STAMPS_ENDING] = np.stack(np.divmod(micros, 10**6), axis=1).astype("<u4").tobytes()
    return files


def _stamps_path(path: Path) -> Path:
    return path.with_name(path.name + STAMPS_ENDING)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[BufferedReader, int]]:
    try:
        if path.exists() and not path.is_file():
            raise SurveyError(f"{path} is not a file.")
        if (size := path.stat().st_size) > LARGEST_LOG:
            raise SurveyError(f"{path.name} is larger than {LARGEST_LOG >> 30} GB, the limit for one log. Split it.")
        with path.open("rb") as file:
            yield file, size
    except OSError as error:
        raise SurveyError(f"Cannot read {path}: {error.strerror}.") from error


def _decode(file: BufferedReader, size: int) -> tuple[Decoded, str | None]:
    """Decode a log by its content. Also return why it is unreadable, if it is."""
    start = file.read(SNIFF_BYTES)
    file.seek(0)
    if esp32.MARK in start or start.removeprefix(codecs.BOM_UTF8).startswith(b"type,"):
        return _decode_esp32(file.read())
    if start.startswith(codecs.BOM_UTF16_LE) and esp32.MARK.decode().encode("utf-16-le") in start:
        return _decode_esp32(file.read().decode("utf-16", "replace").encode())  # as PowerShell saves output
    decoded = intel5300.decode_file(file, size)
    if not decoded.skipped_bytes or (len(decoded.packets) and decoded.skipped_bytes < size / 2):
        return decoded, None
    if not len(decoded.packets) and ESP32_MESSAGE.search(start):
        file.seek(0)
        return _decode_esp32(file.read())  # the board booted, and heard nothing for a long time or at all
    return decoded, intel5300_fault(file, size, decoded)


def _decode_esp32(text: bytes) -> tuple[Decoded, str | None]:
    decoded = esp32.decode(text)
    return decoded, esp32_fault(text, decoded)


def _apply_stamps(decoded: Decoded, stamps: bytes) -> None:
    """Use a side file's seconds and microseconds, one pair a record, in words of 32 or 64 bits."""
    words = np.frombuffer(stamps, "<u4", len(stamps) // 8 * 2).reshape(-1, 2)
    if len(words) > 1 and words[1, 0] < 10**6:  # where 32-bit words would have the second record's seconds
        words = words[: len(words) // 2 * 2, 0].reshape(-1, 2)
    time_s = words[:, 0] + words[:, 1] / 1e6
    if not len(time_s) or time_s.min() < WALL_CLOCK_S or decoded.record[0] >= len(time_s):
        return
    own = decoded.packets.meta["time_s"]
    stamped = decoded.record < len(time_s)
    if len(time_s) != decoded.records and decoded.skipped_bytes:
        stamped[1:] = False  # damage has shifted the records' numbers
    # A killed logger loses unequal tails of its two files; the card's clock carries on from the last stamp.
    last = np.flatnonzero(stamped)[-1]
    own[~stamped] += time_s[decoded.record[last]] - own[last]
    own[stamped] = time_s[decoded.record[stamped]]
    own[:] = steady_wall_times(own, decoded.packets.header["timestamp_us"])
