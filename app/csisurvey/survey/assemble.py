"""From recordings to a dataset, as a Selection says."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.progress import Progress, Step, silent
from csisurvey.radio.clocks import times_of_rows
from csisurvey.radio.packets import Packets
from csisurvey.survey import blobs
from csisurvey.survey.arrangement import (
    UNHEARD,
    Arrangement,
    Arrivals,
    listening_in,
    records_used,
    set_aside,
)
from csisurvey.survey.dataset import LABELS, Dataset, Link, links_by_node, without_unknown_levels
from csisurvey.survey.items import Capture, Selection, packets_in, visits_in
from csisurvey.survey.lazy_csi import LazyCsi, in_batches
from csisurvey.survey.listening import fill_standing_gaps
from csisurvey.survey.packet_file import PacketFile, PacketsOnDisk
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording, row_times
from csisurvey.survey.selection import selected
from csisurvey.survey.windows import WINDOW, scored_per_visit, spread

MOST_DATASET_BYTES = 16 << 30
CHUNK_BYTES = 8 << 20  # of raw values scaled at once, so that thinning a wide link also bounds the memory on the way
HELD_BYTES = 16 << 20  # of a capture's recordings. Those of a longer one wait on disk to be decoded, which is slower
SPARE = 1.25  # times the windows that a model asks for, so that a fold with four fifths of the points has enough


def load_recordings(project: Project, capture: Capture) -> dict[str, Recording]:
    return dict(_each_recording(project, capture))


def _each_recording(project: Project, capture: Capture) -> Iterator[tuple[str, Recording]]:
    """Read a capture one node at a time."""
    rows = 0
    for node, feed in capture.feeds.items():
        if feed.blob:
            recording = Recording.from_bytes(project.blob(feed.blob))
            rows = max(rows, int(recording.row.max(initial=-1)) + 1)
            yield node, recording
            del recording  # before the next is read
    if rows != capture.rows:
        raise SurveyError(f"Capture {capture.id} is damaged: it does not hold the packets that it lists.")


def load_path(project: Project, capture: Capture) -> np.ndarray:
    """Return where each of a capture's rows was recorded, [row, xy]. At a point, it is a read-only view."""
    if capture.point is not None:
        return np.broadcast_to(project.points[capture.point].xy, (capture.rows, 2))
    return blobs.unpack(project.blob(capture.path))["xy"][: capture.rows]


def fill(recordings: Mapping[str, Recording], links: tuple[Link, ...], arrangement: Arrangement) -> Dataset:
    """Decode the CSI that an arrangement names, as capture 0."""
    heard = {node: recording.packets for node, recording in recordings.items()}
    csi = _decode(heard, links, arrangement.packet, empty_csi(len(arrangement.rows), links, heard.values()))
    time_s = row_times(recordings)[arrangement.rows]
    return Dataset.of(csi, np.zeros(len(csi), int), links, time_s=time_s, online=arrangement.online)


def _decode(
    heard: Mapping[str, Packets | PacketsOnDisk], links: Sequence[Link], packet: np.ndarray, csi: np.ndarray
) -> np.ndarray:
    """Decode some rows of `Arrangement.packet` from what each node `heard`, into `csi`, which is from `empty_csi`."""
    for node, indices in links_by_node(links).items():
        numbers = packet[:, indices[0]]  # a node's streams share their packets
        (rows,) = np.nonzero(numbers != UNHEARD)
        if not len(rows):
            continue
        size = max(CHUNK_BYTES // heard[node].bytes_each, 1)
        for start in range(0, len(rows), size):
            chunk = rows[start : start + size]
            values = kept_csi(heard[node].take(numbers[chunk]), links[indices[0]], csi.shape[2:])
            for index in indices:
                csi[chunk, index, : values.shape[2], : values.shape[3]] = values[:, links[index].stream]
    return without_unknown_levels(csi, links)


def kept_csi(packets: Packets, link: Link, room: tuple[int, ...]) -> np.ndarray:
    """Return [packet, stream, antenna, subcarrier] as a link keeps it, with `room` for so many antennas and tones."""
    values = packets.csi()[:, :, : room[0], :: link.tone_step][..., : room[1]]
    return values if link.phase else np.abs(values)


def empty_csi(rows: int, links: Sequence[Link], seen: Iterable[Packets] = ()) -> np.ndarray:
    """Return unheard CSI. Where the links do not say how large it is, the packets that were `seen` do."""
    shapes = [packets.raw.shape[2:4] for packets in seen] or [(1, 1)]
    antennas = max(link.antennas for link in links) or max(shape[0] for shape in shapes)
    subcarriers = max(link.kept_tones for link in links) or max(shape[1] for shape in shapes)
    if rows * len(links) * antennas * subcarriers * 8 > MOST_DATASET_BYTES:
        raise SurveyError(f"These captures would need more than the limit of {MOST_DATASET_BYTES >> 30} GB of memory.")
    dtype = np.complex64 if any(link.phase for link in links) else np.float32
    return np.full((rows, len(links), antennas, subcarriers), np.nan, dtype)


def load_dataset(
    project: Project,
    selection: Selection | None = None,
    captures: Collection[int] | None = None,
    for_models: bool = False,
    progress: Progress = silent,
    windows: int = 0,
) -> Dataset:
    """Load a selection's captures, or others with its links and senders. `Dataset.capture` holds their ids.

    With `for_models`, the CSI is a `LazyCsi`, and only an even spread of each standing visit's windows is decoded:
    those that are scored, or enough for a model that shares `windows` among the points. A series of captures then
    counts as its first, and `fill_standing_gaps` replaces the rule of one transmission a row.
    """
    selection = selection or project.selection
    wanted = selected(project, selection) if captures is None else [project.captures[number] for number in captures]
    per_visit = _windows_per_visit(wanted, windows) if for_models else None
    loaded = _Collector(selection.links, None if for_models else packets_in(wanted))
    kept = [np.empty(0, int)]
    used = done = 0
    for visit in visits_in(wanted) if for_models else [[capture] for capture in wanted]:
        bound = per_visit if visit[0].point is not None else None
        first_row = loaded.rows
        for capture in visit:
            progress(Step(done / len(wanted), "Reading captures"))
            part, records = _load_capture(project, capture, selection, bound and math.ceil(bound / len(visit)))
            part.capture[:] = visit[0].id
            loaded.add(part)
            used += records
            done += 1
        kept.append(first_row + _spread_rows(loaded.rows - first_row, bound))  # a long series is thinned once more
    data = loaded.dataset()
    if sum(map(len, kept)) < len(data):
        data = data[np.concatenate(kept)]
    return replace(data, simulated=selection.simulated, notes=(*selection.notes, *set_aside(wanted, used)))


class _Collector:
    """Joins captures into one dataset. Its CSI is an array with room for `most_rows`, or without those, in a file."""

    def __init__(self, links: tuple[Link, ...], most_rows: int | None) -> None:
        csi = empty_csi(most_rows or 0, links)
        self.rows = 0
        self._links = links
        self._csi = PacketFile(csi.shape[1:], csi.dtype) if most_rows is None else csi
        nothing = Dataset.of(csi[:0], np.empty(0, int))
        self._labels = {name: [getattr(nothing, name)] for name in LABELS}

    def add(self, part: Dataset) -> None:
        for name, columns in self._labels.items():
            columns.append(getattr(part, name))
        for csi in in_batches(part.csi):
            if isinstance(self._csi, PacketFile):
                self._csi.append(csi)
            else:
                self._csi[self.rows : self.rows + len(csi)] = csi
            self.rows += len(csi)

    def dataset(self) -> Dataset:
        held = self._csi
        csi = LazyCsi(held.read, np.arange(self.rows)) if isinstance(held, PacketFile) else held[: self.rows]
        labels = {name: np.concatenate(columns) for name, columns in self._labels.items()}
        return Dataset.of(csi, links=self._links, **labels)


def _load_capture(project: Project, capture: Capture, selection: Selection, windows: int | None) -> tuple[Dataset, int]:
    """Return all of a capture's packets, or so many windows of a standing one, and the count of its usable records.

    Their CSI is decoded when it is read.
    """
    links = selection.links
    heard, arrivals, time_s = _read_capture(project, capture, selection)
    arrangement = Arrangement.of(arrivals, links, listening_in(capture))
    used = records_used(arrangement, links)
    if windows:
        fill_standing_gaps(arrangement.packet, arrangement.online)
        kept = _spread_rows(len(arrangement.rows), windows)
        arrangement = Arrangement(*(array[kept] for array in arrangement))
    rows, packet, online = arrangement
    csi = LazyCsi(lambda some: _decode(heard, links, packet[some], empty_csi(len(some), links)), np.arange(len(rows)))
    part = Dataset.of(csi, np.zeros(len(rows), int), links, time_s=time_s[rows], online=online)
    part.xy[:] = load_path(project, capture)[rows]
    part.floor[:] = capture.floor
    part.test[:] = capture.role == "test"
    return part, used


def _read_capture(
    project: Project, capture: Capture, selection: Selection
) -> tuple[dict[str, Packets | PacketsOnDisk], dict[str, Arrivals], np.ndarray]:
    """Return each node's packets and their arrivals, and the time of each of the capture's rows."""
    heard: dict[str, Packets | PacketsOnDisk] = {}
    arrivals, times = {}, []
    for node, recording in _each_recording(project, capture):
        packets = recording.packets
        is_long = len(packets) * packets.bytes_each * len(capture.feeds) > HELD_BYTES
        heard[node] = PacketsOnDisk(packets) if is_long else packets
        arrivals[node] = Arrivals.of(node, recording, selection.links, selection.senders)
        times.append(packets.meta["time_s"].copy())  # a view would keep all of `meta`
        del packets, recording  # before the next is read
    return heard, arrivals, times_of_rows(times, [arrived.row for arrived in arrivals.values()])


def _windows_per_visit(captures: Iterable[Capture], shared: int) -> int:
    points = {capture.point for capture in captures if capture.role == "train"}
    return max(math.ceil(SPARE * shared / max(len(points), 1)), scored_per_visit(len(points)))


def _spread_rows(count: int, windows: int | None) -> np.ndarray:
    """Return the rows of so many evenly spread windows among `count` rows, or every row if they make no more."""
    if windows is None or count // WINDOW <= windows:
        return np.arange(count)
    return (WINDOW * spread(count // WINDOW, windows)[:, None] + np.arange(WINDOW)).ravel()
