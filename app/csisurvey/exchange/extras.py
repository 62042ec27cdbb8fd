"""What an export holds beyond the standard formats, so that importing it loses nothing.

Both formats use one layout: a JSON manifest and the project's blobs, as byte arrays of a .npz file.
"""

from __future__ import annotations

import unicodedata
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Struct

from csisurvey.errors import SurveyError
from csisurvey.exchange.archive import Archive
from csisurvey.exchange.limits import MAX_CAPTURE_BYTES, MAX_CAPTURES, MAX_CSI_SHAPE, MAX_MANIFEST_BYTES, MAX_NAME
from csisurvey.radio.senders import ADDRESS_MASK
from csisurvey.site.layout import XY, Floor, Item, Node, Shape, Zone
from csisurvey.survey import blobs, version1
from csisurvey.survey.contents import KINDS, Contents
from csisurvey.survey.dataset import Link
from csisurvey.survey.items import Capture, Options, Point, StoredTrack
from csisurvey.survey.recording import Recording, row_count

VERSION = 2
PREFIX = "csi_survey/"
MANIFEST = PREFIX + "manifest"
EXTRAS_FILE = "extras.npz"  # beside the logs of a folder
Address = Annotated[int, msgspec.Meta(ge=0, le=ADDRESS_MASK)]


class Listed(Struct, frozen=True, array_like=True):
    """Checksums of a capture's rows in the standard arrays, which tell whether they have been edited."""

    packets: int
    xy: int


class Log(Struct, frozen=True, array_like=True):
    capture: int
    node: str


class Versioned(Struct, frozen=True):
    version: int


class Manifest(Versioned, frozen=True):
    options: Options
    floors: tuple[Floor, ...]
    shapes: tuple[Shape, ...]
    nodes: tuple[Node, ...]
    zones: tuple[Zone, ...]
    points: tuple[Point, ...]
    captures: tuple[Capture, ...]
    tracks: tuple[StoredTrack, ...]
    senders: dict[str, Address] = msgspec.field(default_factory=dict)  # by node, the label of its surveyed sender
    # Of a dataset:
    links: tuple[Link, ...] = ()
    listed: dict[int, Listed] = msgspec.field(default_factory=dict)
    # Of a folder:
    logs: dict[str, Log] = msgspec.field(default_factory=dict)  # those that points.csv names
    checksums: dict[str, int] = msgspec.field(default_factory=dict)  # of every file written, by name

    def contents(self) -> Contents:
        items: list[Item] = [self.options, *self.floors, *self.shapes, *self.nodes, *self.zones, *self.points]
        tables: dict[type[Item], dict[int, Item]] = {kind: {} for kind in KINDS}
        for item in (*items, *self.captures, *self.tracks):
            tables[type(item)][item.id] = item
        return Contents(tables)

    def floor_labels(self) -> dict[int, str]:
        return dict(zip((f.id for f in self.floors), distinct(f.name for f in self.floors), strict=True))

    def node_labels(self) -> dict[str, str]:
        names = list(dict.fromkeys([*(n.name for n in self.nodes), *(n for c in self.captures for n in c.feeds)]))
        return dict(zip(names, distinct(names), strict=True))


class _Version1(Manifest, frozen=True):
    captures: tuple[version1.Capture, ...]  # type: ignore[assignment]


def _from_version_1(text: bytes) -> Manifest:
    old = msgspec.json.decode(text, type=_Version1)
    live_nodes = {node.name for node in old.nodes if node.address}
    captures = tuple(version1.upgraded_capture(capture, live_nodes) for capture in old.captures)
    fields = msgspec.structs.asdict(old)
    fields.update(options=version1.upgraded_options(old.options), captures=captures)
    return Manifest(**fields)


def distinct(names: Iterable[str]) -> list[str]:
    """Spell names so that each survives a table's cell and can be told from the others there."""
    labels: dict[str, str] = {}
    for name in names:
        printable = "".join(c if c.isprintable() and c != "\ufffd" else " " for c in unicodedata.normalize("NFC", name))
        label = stem = printable[: MAX_NAME - 10].strip() or "unnamed"
        while label.casefold() in labels:
            label = f"{stem} ({len(labels) + 1})" if label == stem else f"{label}+"
        labels[label.casefold()] = label
    return list(labels.values())


def checksum(*arrays: np.ndarray) -> int:
    total = 0
    for array in arrays:
        total = zlib.crc32(np.ascontiguousarray(array).data, total)
    return total


def file_checksum(path: Path) -> int | None:
    if not path.is_file():
        return None
    total = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
    return total


class Extras:
    """The extras of an open archive. They may be a stranger's, so they are checked like any other input."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        text = self._bytes(MANIFEST, MAX_MANIFEST_BYTES)
        try:
            version = msgspec.json.decode(text, type=Versioned).version
            if version > VERSION:
                raise archive.error("it was exported by a newer version of CSI Survey. Upgrade to import it.")
            self.manifest = _from_version_1(text) if version == 1 else msgspec.json.decode(text, type=Manifest)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise self.damaged(str(error)) from error
        self.contents = self.manifest.contents()
        if problem := self.contents.broken_reference():
            raise self.damaged(problem)
        listed = {*self.manifest.listed, *(log.capture for log in self.manifest.logs.values())}
        if not listed <= self.contents.captures.keys():
            raise self.damaged("it lists a capture that it does not hold")
        if not all(0 < number < 2**31 for number in (*self.contents.points, *self.contents.captures)):
            raise self.damaged("its items are not numbered properly")
        if len(self.manifest.captures) > MAX_CAPTURES:
            raise archive.error(f"it has over {MAX_CAPTURES:,} captures, which is the limit.")

    def damaged(self, detail: str) -> SurveyError:
        return self._archive.error(
            f"its `{PREFIX}` arrays are damaged: {detail}. Without them, the rest can be imported."
        )

    def blob(self, name: str) -> bytes:
        return self._bytes(PREFIX + name, MAX_CAPTURE_BYTES)

    def holds_recordings(self, capture: Capture) -> bool:
        """Say whether a capture's raw records are here. They are left out where `csi` already is the raw record."""
        return all(PREFIX + feed.blob in self._archive for feed in capture.feeds.values() if feed.blob)

    def recordings(self, capture: Capture) -> dict[str, Recording]:
        found = {node: Recording.from_bytes(self.blob(feed.blob)) for node, feed in capture.feeds.items() if feed.blob}
        if not row_count(found) == capture.rows <= MAX_CSI_SHAPE["packets"]:
            raise self.damaged(f"capture {capture.id} does not hold the packets that it lists")
        return found

    def place(self, capture: Capture) -> XY | np.ndarray:
        """Return a capture's point, or its walk's positions [row, xy]."""
        if capture.point is not None:
            return self.contents.points[capture.point].xy
        xy = blobs.unpack(self.blob(capture.path)).get("xy", np.array(0))
        if xy.shape[1:] != (2,) or len(xy) < capture.rows or xy.dtype != float:
            raise self.damaged(f"the walk of capture {capture.id} does not fit its packets")
        return xy

    def _bytes(self, name: str, limit: int) -> bytes:
        if self._archive.header(name).nbytes > limit:
            raise self._archive.error(f"`{name}` is over {limit // 10**6} MB, which is the limit.")
        return self._archive.read(name).tobytes()
