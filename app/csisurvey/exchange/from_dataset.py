"""The captures of a dataset .npz or .mat. In our own export, whatever has been edited outranks the extras."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from csisurvey.exchange.archive import Archive
from csisurvey.exchange.dataset_links import CsiForm, check_tones, match_links, required_form
from csisurvey.exchange.exported_dataset import ExportedDataset
from csisurvey.exchange.extras import MANIFEST, Extras
from csisurvey.exchange.incoming import Incoming, Visit
from csisurvey.exchange.limits import MAX_CAPTURE_BYTES, MAX_CAPTURES
from csisurvey.exchange.mat_archive import open_archive
from csisurvey.exchange.npz import Rows, read_captures, read_labels
from csisurvey.exchange.record_files import ID_ARRAY, open_set_aside
from csisurvey.exchange.stray_packets import StrayPackets
from csisurvey.progress import Progress, Step
from csisurvey.radio.packets import DATASET, Packets
from csisurvey.site.layout import XY
from csisurvey.survey.dataset import Link, links_by_node
from csisurvey.survey.items import Role
from csisurvey.survey.listening import Spans, spans_of
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording, among_rows, has_phase, heard_rows

BYTES_BESIDE_CSI = 64  # more than a stored packet's time, sender, level and row take


@contextmanager
def open_dataset(path: Path, target: Project, progress: Progress) -> Iterator[Incoming]:
    with open_archive(path) as archive, ExitStack() as opened:
        if "csi" not in archive and MANIFEST in archive:
            raise archive.error("this file goes with a folder of logs. Import that folder's points.csv.")
        if "csi" not in archive and ID_ARRAY in archive:
            raise archive.error("this file holds what a dataset set aside. Import that dataset, with this beside it.")
        reader = _Reader(archive, target, opened)
        exported = reader.exported
        yield Incoming(
            reader.visits(progress),
            nodes=list(reader.node_links),
            named=reader.labels.link_names is not None,
            extras=exported.extras if exported else None,
            notes=reader.notes,
            unlisted=exported.unlisted_visits() if exported else (),
            tones_hz={link.node: link.tones_hz for link in reader.links},
        )


def recordings_of(csi: np.ndarray, time_s: np.ndarray, links: Sequence[Link]) -> dict[str, Recording]:
    """Divide a capture's CSI among the nodes. Each recording's rows count among all of `csi`'s."""
    heard = ~np.isnan(csi).all(axis=(2, 3))
    recordings = {}
    for node, indices in links_by_node(links).items():
        row = np.flatnonzero(heard[:, indices].any(axis=1))
        if not len(row):
            continue
        link = links[indices[0]]
        values = csi[row[:, None], indices]
        unpadded = values[:, :, : link.antennas or None, : len(link.tones_hz) or link.subcarriers or None]
        if unpadded.size < values.size and np.isfinite(unpadded).sum() == np.isfinite(values).sum():
            values = unpadded
        meta = Packets.from_csi(values[:, 0], time_s[row]).meta
        meta["streams"] = len(indices)
        meta["width_mhz"] = link.width_mhz & 0xFFFF  # a stranger's manifest may give any number
        if not link.level_known:
            meta["rss_dbm"] = np.nan
        recordings[node] = Recording(Packets(DATASET, values, meta, np.zeros(len(row), np.uint8)), row)
    return recordings


class _Reader:
    def __init__(self, archive: Archive, target: Project, opened: ExitStack) -> None:
        self.archive = archive
        self.labels = read_labels(archive)
        extras = Extras(archive) if MANIFEST in archive else None
        self.xy = self._positions()
        self._check_size()
        self.strays = StrayPackets(self.xy, self.labels.floor)
        self.links = match_links(archive, self.labels.link_names, target, extras)
        check_tones(archive, target, self.links)
        self.node_links = links_by_node(self.links)
        self.required_form = required_form(target, self.links)
        self.notes: list[str] = []
        self.exported = None
        if extras:
            set_aside = open_set_aside(archive.path, extras.manifest.set_aside, opened)
            self.exported = ExportedDataset(archive, extras, set_aside, self.links, self.notes)

    def _positions(self) -> np.ndarray:
        xy, error = self.labels.xy, self.archive.error
        if xy is None:
            raise error("there is no `xy` array, so it has no positions to learn from. `locate` can place it.")
        unplaced = np.flatnonzero(np.isnan(xy).any(axis=1))
        if len(unplaced):
            raise error(f"`xy` is NaN at packet {unplaced[0]}. Every packet of a survey needs a position.")
        return xy

    def _check_size(self) -> None:
        sizes = np.unique(self.labels.capture, return_counts=True)[1]
        if len(sizes) > MAX_CAPTURES:
            raise self.archive.error(f"it has {len(sizes):,} captures; the limit is {MAX_CAPTURES:,}.")
        antennas, subcarriers = self.archive.header("csi").shape[2:]
        packet_bytes = antennas * subcarriers * np.dtype(np.complex64).itemsize + BYTES_BESIDE_CSI
        if int(sizes.max()) * packet_bytes > MAX_CAPTURE_BYTES:
            raise self.archive.error(f"a capture has over {MAX_CAPTURE_BYTES // 10**6} MB a link, which is the limit.")

    def _check_form(self, phase: bool) -> None:
        antennas, subcarriers = self.archive.header("csi").shape[2:]
        form = CsiForm(antennas, subcarriers, phase)
        if self.required_form and form != self.required_form:
            raise self.archive.error(
                f"its links have {form}, but the project's have {self.required_form}. Import it into a new project."
            )

    def visits(self, progress: Progress) -> Iterator[Visit]:
        # Complex numbers may hold amplitudes alone, which shows only once they have all been read.
        is_complex = self.archive.header("csi").dtype.kind == "c"
        self._check_form(is_complex and self.required_form is not None and self.required_form.phase)
        phase = False
        done = 0
        for capture in read_captures(self.archive, self.labels, self.exported.record_arrays if self.exported else ()):
            progress(Step(done / len(self.xy), "Importing captures"))
            done += len(capture.packets)
            for rows in self._split(capture):
                visit = self._visit(rows)
                if is_complex and not phase:
                    phase = any(has_phase(recording.packets) for recording in visit.recordings.values())
                yield visit
        self._check_form(phase)

    def _split(self, capture: Rows) -> list[Rows]:
        """The project keeps one floor and one role a capture, so a walk up the stairs becomes two."""
        changes = np.diff(self.labels.floor[capture.packets]) != 0
        if self.labels.test is not None:
            changes |= np.diff(self.labels.test[capture.packets])
        starts = [0, *(np.flatnonzero(changes) + 1)]
        return [capture.part(slice(start, stop)) for start, stop in zip(starts, [*starts[1:], None], strict=True)]

    def _visit(self, rows: Rows) -> Visit:
        labels, first = self.labels, rows.packets[0]
        xy = self.xy[rows.packets]
        place: XY | np.ndarray = xy if np.ptp(xy, axis=0).any() else (float(xy[0, 0]), float(xy[0, 1]))
        floor = labels.floor_names[labels.floor[first]] if labels.floor_names else ""
        role: Role = "test" if labels.test is not None and labels.test[first] else "train"
        visit = Visit(int(labels.capture[first]), floor, place, role, {}, {}, simulated=labels.simulated)
        match = self.exported.match(rows, labels) if self.exported else None
        if not isinstance(place, tuple) and not (match and match.unmoved):
            self._check_path(rows.packets)
        if self.exported and match:
            visit = self.exported.with_origin(visit, match, xy, has_roles=labels.test is not None)
            if whole := self.exported.whole(visit, match, rows):
                return whole
            if recordings := self.exported.recordings_in_arrays(match, rows):
                return self._with_recordings(visit, rows, recordings)
        return self._with_recordings(visit, rows, self._recordings(rows))

    def _check_path(self, packets: np.ndarray) -> None:
        stray = self.strays.first_among(packets)
        if stray is not None:
            x, y = self.xy[stray]
            raise self.archive.error(
                f"`xy` at packet {stray}, in capture {self.labels.capture[stray]}, is ({x:g}, {y:g}), which is far "
                "from the rest, as if mistyped or in another unit. Correct it to metres, or remove that packet."
            )

    def _recordings(self, rows: Rows) -> dict[str, Recording]:
        recordings = recordings_of(rows.csi, self.labels.time_s[rows.packets], self.links)
        if self.exported:
            for node, recording in recordings.items():
                recording.packets.meta["sender"] = self.exported.sender_at(node)
        return recordings

    def _with_recordings(self, visit: Visit, rows: Rows, recordings: dict[str, Recording]) -> Visit:
        """Keep the rows that some link heard, and take from `online` when each node listened."""
        kept = heard_rows(recordings)
        recordings = among_rows(recordings, kept)
        listening: dict[str, Spans | None] = dict(visit.listening)
        online = self.labels.online[rows.packets]
        for node, indices in self.node_links.items():
            listened = online[:, indices].any(axis=1)
            if listened.any():
                listening[node] = spans_of(listened[kept] if len(kept) else listened)
        place = visit.place if isinstance(visit.place, tuple) else visit.place[kept]
        return replace(visit, place=place, recordings=recordings, listening=listening)
