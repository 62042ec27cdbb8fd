"""What an export holds beyond the standard formats, so that importing it loses nothing. None of it is CSI.

Both formats use one layout: a JSON manifest and some blobs, as byte arrays of a .npz file.
"""

import zlib
from pathlib import Path

import msgspec
import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.exchange import version1
from csisurvey.exchange.archive import CHUNK_BYTES, Archive
from csisurvey.exchange.limits import (
    MAX_CAPTURE_BYTES,
    MAX_CAPTURES,
    MAX_CSI_SHAPE,
    MAX_ITEM_NUMBER,
    MAX_MANIFEST_BYTES,
)
from csisurvey.exchange.manifest import VERSION, Manifest, RawForm, Versioned
from csisurvey.site.layout import XY
from csisurvey.survey import blobs
from csisurvey.survey.items import Capture, Feed, Senders

PREFIX = "csi_survey/"
MANIFEST = PREFIX + "manifest"
EXTRAS_FILE = "extras.npz"  # beside the logs of a folder


def checksum(*arrays: np.ndarray) -> int:
    total = 0
    for array in arrays:
        total = zlib.crc32(np.ascontiguousarray(array).view(np.uint8).data, total)
    return total


def file_checksum(path: Path) -> int | None:
    if not path.is_file():
        return None
    total = 0
    with path.open("rb") as file:
        while block := file.read(CHUNK_BYTES):
            total = zlib.crc32(block, total)
    return total


class Extras:
    """The extras of an open archive. They may be a stranger's, so they are checked like any other input."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self.manifest = self._read_manifest()
        self.is_version_1 = self.manifest.version == 1
        self.contents = self.manifest.contents()
        if problem := self.contents.broken_reference():
            raise self.damaged(problem)
        if not self.manifest.listed_captures() <= self.contents.captures.keys():
            raise self.damaged("it lists a capture that it does not hold")
        if not all(0 < number <= MAX_ITEM_NUMBER for number in (*self.contents.points, *self.contents.captures)):
            raise self.damaged("its items are not numbered properly")
        if len(self.manifest.captures) > MAX_CAPTURES:
            raise archive.error(f"it has over {MAX_CAPTURES:,} captures, which is the limit.")
        self.floor_labels = self.manifest.floor_labels()

    def damaged(self, detail: str) -> SurveyError:
        return self._archive.error(
            f"its `{PREFIX}` arrays are damaged: {detail}. Without them, the rest can be imported."
        )

    def holds(self, blob: str) -> bool:
        return PREFIX + blob in self._archive

    def blob(self, name: str) -> bytes:
        return self._bytes(PREFIX + name, MAX_CAPTURE_BYTES)

    def form(self, feed: Feed) -> RawForm:
        if feed.blob not in self.manifest.forms:
            raise self.damaged("the form of a recording is missing")
        return self.manifest.forms[feed.blob]

    def surveyed_senders(self) -> Senders:
        return version1.senders_by_todays_rules(self) if self.is_version_1 else self.manifest.senders

    def check_rows(self, capture: Capture, row: np.ndarray) -> None:
        if not ((row >= 0) & (row < min(capture.rows, MAX_CSI_SHAPE["packets"]))).all():
            raise self.damaged(f"capture {capture.id} does not hold the packets that it lists")

    def place(self, capture: Capture) -> XY | np.ndarray:
        """Return a capture's point, or its walk's positions [row, xy]."""
        if capture.point is not None:
            return self.contents.points[capture.point].xy
        xy = blobs.unpack(self.blob(capture.path)).get("xy", np.array(0))
        if xy.shape[1:] != (2,) or len(xy) < capture.rows or xy.dtype != float:
            raise self.damaged(f"the walk of capture {capture.id} does not fit its packets")
        return xy

    def _read_manifest(self) -> Manifest:
        text = self._bytes(MANIFEST, MAX_MANIFEST_BYTES)
        try:
            version = msgspec.json.decode(text, type=Versioned).version
            if version > VERSION:
                raise self._archive.error("it was exported by a newer version of CSI Survey. Upgrade to import it.")
            return version1.read_manifest(text) if version == 1 else msgspec.json.decode(text, type=Manifest)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise self.damaged(str(error)) from error

    def _bytes(self, name: str, limit: int) -> bytes:
        if self._archive.member_size(name) > limit:
            raise self._archive.error(f"`{name}` is over {limit // 10**6} MB, which is the limit.")
        return self._archive.read(name).tobytes()
