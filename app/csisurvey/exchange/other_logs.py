"""The captures of an exported folder that its points.csv cannot list: walks, and those that came from a dataset."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.exchange.archive import Archive
from csisurvey.exchange.extras import Extras, file_checksum
from csisurvey.exchange.incoming import Visit, exported_visit
from csisurvey.exchange.limits import MAX_COORDINATE_M, MAX_TABLE_BYTES
from csisurvey.exchange.log_facts import with_facts
from csisurvey.exchange.record_files import read_records
from csisurvey.exchange.records import joined_recording
from csisurvey.radio.packets import DATASET, Packets
from csisurvey.survey.items import Capture
from csisurvey.survey.listening import rows_in, spans_of
from csisurvey.survey.recording import Recording, among_rows, heard_rows
from csisurvey.wording import counted


def path_file_name(walk: Capture) -> str:
    return f"walk{walk.id:04d}_path.csv"


class OtherLogs:
    """Reads what is left of them. A file that has been deleted is a node that was offline."""

    def __init__(self, extras: Extras, folder: Path, read: Callable[[Path], Packets], notes: list[str]) -> None:
        self._extras, self._folder, self._read, self._notes = extras, folder, read, notes
        self._files: dict[int, dict[str, Path]] = defaultdict(dict)  # by capture and node
        for path in folder.iterdir():  # never by the manifest's names, which may be a stranger's
            if log := extras.manifest.other_logs.get(path.name):
                self._files[log.capture][log.node] = path

    def visits(self) -> Iterator[Visit]:
        deleted = 0
        for capture in self._extras.manifest.unlisted_captures():
            if visit := self._visit(capture):
                yield visit
            else:
                deleted += 1
        if deleted:
            self._notes.append(f"Left out {counted(deleted, 'capture')} whose files have been deleted.")

    def _visit(self, capture: Capture) -> Visit | None:
        path_file = self._folder / path_file_name(capture)
        if capture.point is None and not path_file.is_file():
            return None
        files = self._files[capture.id]
        recordings, listening = {}, {}
        for node, feed in capture.feeds.items():
            if node in files and (recording := self._recording(capture, node, files[node])):
                recordings[node] = recording
                listening[node] = feed.listening if len(recording.row) == feed.packets else None
            elif not feed.blob and (node in files or feed.state == "offline"):
                listening[node] = feed.listening
        if capture.rows and not recordings:
            return None
        visit = replace(exported_visit(self._extras, capture, recordings), listening=listening)
        if capture.point is None and file_checksum(path_file) != self._extras.manifest.checksums.get(path_file.name):
            visit = replace(visit, place=_edited_path(path_file, capture))
        trimmed = sum(len(each.row) for each in recordings.values()) < sum(f.packets for f in capture.feeds.values())
        return _without_empty_rows(visit) if trimmed and recordings else visit

    def _recording(self, capture: Capture, node: str, path: Path) -> Recording | None:
        feed = capture.feeds[node]
        if feed.blob and (form := self._extras.form(feed)).hardware == DATASET:
            with Archive(path) as archive:
                arrays = read_records(archive, feed.blob, form)
            if not arrays:
                return None
            recording = joined_recording([arrays], form)
            self._extras.check_rows(capture, recording.row)
            return recording
        packets = self._read(path)
        if not len(packets):
            return None
        if feed.blob and (matched := with_facts(packets, self._extras, capture, node)):
            return matched
        raise SurveyError(
            f"{path.name} holds packets that were not exported in it, so their positions are unknown. "
            "Put the exported log back, or delete it."
        )


def _edited_path(path: Path, walk: Capture) -> np.ndarray:
    refusal = SurveyError(
        f"{path.name} must keep its heading and its {walk.rows:,} rows, each with a time, x and y in metres. "
        "To shorten the walk, trim its logs instead."
    )
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise refusal
    try:
        xy = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(1, 2), ndmin=2, encoding="utf-8")
    except ValueError:
        raise refusal from None
    if len(xy) != walk.rows or not (np.abs(xy) <= MAX_COORDINATE_M).all():
        raise refusal
    return xy


def _without_empty_rows(visit: Visit) -> Visit:
    """Drop the transmissions of which no packet is left."""
    kept = heard_rows(visit.recordings)
    recordings = among_rows(visit.recordings, kept)
    listening = {
        node: None if spans is None else spans_of(rows_in(spans, kept[-1] + 1)[kept])
        for node, spans in visit.listening.items()
    }
    place = visit.place if isinstance(visit.place, tuple) else visit.place[kept]
    return replace(visit, place=place, recordings=recordings, listening=listening)
