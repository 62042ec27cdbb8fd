"""Call a file that is no log by its real name, and say what to do with it."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import filetype

from csisurvey.radio.codecs.registry import known_hardware

LOOKED_AT_BYTES = 8192
UNPACK = "Unpack it, and use the logs inside."
MAKE_A_DATASET = (
    "Use the log that it was made from, or save its CSI as a dataset: a .npz or .mat with csi, capture and xy."
)
IMPORT_IT = "Import it by itself."


class Foreign(NamedTuple):
    name: str
    remedy: str
    is_certain: bool = False  # its signature outweighs any CSI found further in, as in an archive of logs

    def __str__(self) -> str:
        return f"is not a log: it is {self.name}. {self.remedy}".strip()


DATASET = Foreign("a dataset", IMPORT_IT, True)
_SIGNATURES = {
    rb"SQLite format 3\0": Foreign("a project, or another SQLite database", "Open a project; do not import it.", True),
    rb"PK\x03\x04.{22}.\0..[\w-]+\.npy": Foreign(
        "a NumPy archive (.npz)", "If it is a dataset, import it by itself.", True
    ),
    rb"\x89HDF\r\n": Foreign("an HDF5 file", MAKE_A_DATASET, True),
    rb"\x93NUMPY": Foreign("a NumPy array (.npy)", MAKE_A_DATASET, True),
    rb"PAR1": Foreign("a Parquet table", MAKE_A_DATASET, True),
    rb"\x80[\x04\x05]\x95|\x80[\x02\x03][c}\](]": Foreign("a Python pickle, which is unsafe to load", MAKE_A_DATASET),
    rb"\0\x05\x16\x07": Foreign("the attributes that macOS keeps beside a file", "Use the one without “._”."),
    rb"version https://git-lfs": Foreign("a Git LFS pointer", "Fetch the file itself with `git lfs pull`.", True),
    rb"(?i:\s*<(?:!doctype html|html))": Foreign("a web page", "Download the raw file, not the page about it.", True),
    rb"\s*<(?:\?xml|svg)": Foreign("an XML or SVG file", "If it is a floor plan, open it as one."),
    rb'\s*[\[{]\s*["{]': Foreign(
        "JSON", f"If it is a plan, import it as a .geojson. If it holds CSI: {MAKE_A_DATASET}"
    ),
    # Unix seconds from 2004 to 2038, and microseconds, in words of 32 or 64 bits
    rb"(?:...[\x40-\x7f]..[\0-\x0f]\0){4}|(?:...[\x40-\x7f]\0{4}..[\0-\x0f]\0{5}){4}": Foreign(
        "a log's side file of times (.datstp)", "Use the .dat beside it, which reads this too."
    ),
}
_PATTERNS = [(re.compile(pattern, re.DOTALL), foreign) for pattern, foreign in _SIGNATURES.items()]
_ARCHIVES = {"zip", "tar", "gz", "bz2", "xz", "zst", "7z", "rar", "lz4"}
_WORKBOOKS = {"xlsx", "xls", "ods"}
_MEDIA = {"image": "a picture", "video": "a video", "audio": "a sound recording"}
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a]")
_LOG_COLUMN = re.compile(rb'(?im)(?:^|[,;\t])\W{0,4}(?:file|log|path)\w{0,6}"?(?:[,;\t]|\r?$)')
_ROW_OF_NUMBERS = re.compile(rb"(?<![\w.])(?:[-+(]{0,2}\d[-+.\deij)]{0,50}+[,; \t]{1,3}){25}")


def start_of(path: Path) -> bytes:
    """Return nothing for a file that cannot be read. Its reader then says why."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(LOOKED_AT_BYTES)
    return b""


def recognise(start: bytes) -> Foreign | None:
    """Name a file by the signature that it starts with."""
    start = start[:LOOKED_AT_BYTES]
    if found := next((foreign for pattern, foreign in _PATTERNS if pattern.match(start)), None):
        return found
    if not (kind := filetype.guess(start) if start else None):
        return None
    if kind.extension in _ARCHIVES:
        return Foreign(f"an archive (.{kind.extension})", UNPACK, True)
    if kind.extension in _WORKBOOKS:
        remedy = "If it lists logs, import it by itself. If it holds an ESP32's lines, save it as CSV."
        return Foreign(f"a workbook (.{kind.extension})", remedy, True)
    name = "a PDF" if kind.extension == "pdf" else _MEDIA.get(kind.mime.partition("/")[0], "a file of another kind")
    is_drawing = kind.extension == "pdf" or kind.mime.startswith("image/")
    return Foreign(f"{name} (.{kind.extension})", "If it is a floor plan, open it as one." if is_drawing else "")


def why_no_log(start: bytes) -> str:
    """Describe a file that no codec could read: the rest of a sentence that begins with its name."""
    if foreign := recognise(start):
        return str(foreign)
    not_a_log = f"not a log of an {known_hardware()}"
    text = start[:LOOKED_AT_BYTES]
    text = text.replace(b"\0", b"") if text.startswith((b"\xff\xfe", b"\xfe\xff")) else text
    if _CONTROL.search(text):
        return f"holds no CSI: it is {not_a_log}. If another tool recorded it, save its CSI as a dataset."
    if _LOG_COLUMN.search(text):
        return str(Foreign("a table of logs", IMPORT_IT))
    if _ROW_OF_NUMBERS.search(text):
        return str(Foreign("a table of numbers, which does not say what its columns are", MAKE_A_DATASET))
    return f"holds no CSI: it is text, and {not_a_log}."
