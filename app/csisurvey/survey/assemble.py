"""From recordings to a dataset, as a Selection says."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.progress import Progress, Step, silent
from csisurvey.radio.packets import Packets
from csisurvey.survey import blobs
from csisurvey.survey.dataset import LABELS, Dataset, Link, links_by_node, without_unknown_levels
from csisurvey.survey.items import Capture, Selection, Senders, packets_in, visits_in
from csisurvey.survey.lazy_csi import CsiFile, LazyCsi, batches
from csisurvey.survey.listening import NEVER, Spans, fill_standing_gaps, rows_in, shown_by_log
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording, fitting, row_count, row_times
from csisurvey.survey.selection import selected
from csisurvey.survey.windows import WINDOW, spread

MOST_DATASET_BYTES = 16 << 30
CHUNK_BYTES = 8 << 20  # of raw values scaled at once, so that thinning a wide link also bounds the memory on the way
UNHEARD = -1
LEAST_WINDOWS = 10  # of a standing visit: as many as an evaluation scores, and twice what the radio map learns from
SPARE = 1.25  # times the windows that a model asks for, so that a fold with four fifths of the points has enough
OTHER_KINDS = "another sender, width, stream count, channel or hardware"

Listening = Mapping[str, Spans | None]
"""By node, as `Feed.listening`. A node that is not listed is read from its log if it has one, and else was offline."""


class Arrangement(NamedTuple):
    """Which packets of one capture go where in a dataset. It keeps the rows in which some link has a packet."""

    rows: np.ndarray  # [kept row] its number in the capture
    packet: np.ndarray  # [kept row, link] the packet's number in its node's recording, or UNHEARD
    online: np.ndarray  # [kept row, link]

    @property
    def heard(self) -> np.ndarray:
        return self.packet != UNHEARD


def load_recordings(project: Project, capture: Capture) -> dict[str, Recording]:
    recordings = {node: Recording.from_bytes(project.blob(f.blob)) for node, f in capture.feeds.items() if f.blob}
    if row_count(recordings) != capture.rows:
        raise SurveyError(f"Capture {capture.id} is damaged: it does not hold the packets that it lists.")
    return recordings


def load_path(project: Project, capture: Capture) -> np.ndarray:
    """Return where each of a capture's rows was recorded, [row, xy]. At a point, it is a read-only view."""
    if capture.point is not None:
        return np.broadcast_to(project.points[capture.point].xy, (capture.rows, 2))
    return blobs.unpack(project.blob(capture.path))["xy"][: capture.rows]


def arrange(
    recordings: Mapping[str, Recording], links: Sequence[Link], listening: Listening, senders: Senders
) -> Arrangement:
    """Decide which packets count, and where each link was listening, without decoding any CSI."""
    count = row_count(recordings)
    ours = _from_surveyed_sender(recordings, senders)
    packet = np.full((count, len(links)), UNHEARD)
    for index, link in enumerate(links):
        if recording := recordings.get(link.node):
            usable = np.flatnonzero(ours[link.node] & fitting(recording.packets, link))
            packet[recording.row[usable], index] = usable
    heard = packet != UNHEARD
    kept = heard.any(axis=1)
    online = np.zeros_like(heard)
    for index, link in enumerate(links):
        recording = recordings.get(link.node)
        spans = listening.get(link.node, None if recording else NEVER)
        online[:, index] = _shown_by(recording, kept) if spans is None else rows_in(spans, count)
        if recording:
            # Our packet that came in another form says nothing of position, unlike one that never arrived.
            online[recording.row[ours[link.node]], index] = False
            if ours[link.node].any() and not heard[:, index].any():
                online[:, index] = False
    return Arrangement(np.flatnonzero(kept), packet[kept], (online | heard)[kept])


def _shown_by(recording: Recording | None, kept: np.ndarray) -> np.ndarray:
    """Return the rows [row] in which a logger ran. Other senders' packets show that too, but only if it heard them."""
    logged = np.zeros(len(kept), bool)
    if recording:
        logged[recording.row] = True
    ran = np.zeros(len(kept), bool)
    ran[kept | logged] = shown_by_log(logged[kept | logged])
    return ran


def _from_surveyed_sender(recordings: Mapping[str, Recording], senders: Senders) -> dict[str, np.ndarray]:
    """Flag each node's packets that the surveyed sender sent, or that name no sender and cannot be another's."""
    named = {node: recording.packets.meta["sender"] != 0 for node, recording in recordings.items()}
    ours, strangers = {}, {}
    our_rows, strangers_rows = np.zeros((2, row_count(recordings)), bool)
    for node, recording in recordings.items():
        sender = recording.packets.meta["sender"]
        ours[node] = np.isin(sender, np.array(senders[node], np.uint64)) if node in senders else named[node].copy()
        strangers[node] = named[node] & ~ours[node]
        our_rows[recording.row[ours[node]]] = True
        strangers_rows[recording.row[strangers[node]]] = True
    for node, recording in recordings.items():
        if not strangers[node].any():
            ours[node] |= ~named[node] & (our_rows | ~strangers_rows)[recording.row]
    return ours


def fill(recordings: Mapping[str, Recording], links: tuple[Link, ...], arrangement: Arrangement) -> Dataset:
    """Decode the CSI that an arrangement names, as capture 0."""
    csi = _decode(recordings, links, arrangement.packet)
    time_s = row_times(recordings)[arrangement.rows]
    return Dataset.of(csi, np.zeros(len(csi), int), links, time_s=time_s, online=arrangement.online)


def _decode(recordings: Mapping[str, Recording], links: Sequence[Link], packet: np.ndarray) -> np.ndarray:
    """Return the CSI of some rows of `Arrangement.packet`."""
    csi = empty_csi(len(packet), links, [recording.packets for recording in recordings.values()])
    for node, indices in links_by_node(links).items():
        rows = np.flatnonzero(packet[:, indices[0]] != UNHEARD)  # a node's streams share their packets
        if not len(rows):
            continue
        recorded = recordings[node].packets
        size = max(CHUNK_BYTES // recorded.bytes_each, 1)
        for start in range(0, len(rows), size):
            chunk = rows[start : start + size]
            packets = recorded.take(packet[chunk, indices[0]])
            values = kept_csi(packets, links[indices[0]], csi.shape[2:])
            for index in indices:
                csi[chunk, index, : values.shape[2], : values.shape[3]] = values[:, links[index].stream]
    return without_unknown_levels(csi, links)


def assemble(
    recordings: Mapping[str, Recording],
    links: tuple[Link, ...],
    listening: Listening | None = None,
    senders: Senders | None = None,
) -> Dataset:
    """Lay one capture's recordings side by side. At a node that `senders` does not list, any sender counts."""
    return fill(recordings, links, arrange(recordings, links, listening or {}, senders or {}))


def arrange_capture(capture: Capture, recordings: Mapping[str, Recording], selection: Selection) -> Arrangement:
    listening = {node: feed.listening for node, feed in capture.feeds.items()}
    return arrange(recordings, selection.links, listening, selection.senders)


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


def records_used(arrangement: Arrangement, links: Sequence[Link]) -> int:
    """Count the records behind an arrangement. One record fills a link for each of its streams."""
    return int(arrangement.heard[:, [link.stream == 0 for link in links]].sum())


def set_aside(captures: Iterable[Capture], used: int) -> list[str]:
    """Return a note if some of the captures' records were not used."""
    recorded = sum(kind.packets for capture in captures for feed in capture.feeds.values() for kind in feed.kinds)
    if used >= recorded:
        return []
    return [f"{recorded - used:,} of {recorded:,} records were set aside: {OTHER_KINDS}."]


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
    LEAST_WINDOWS, or enough for a model that shares `windows` among the points. A series of captures then counts as its
    first, and `fill_standing_gaps` replaces the rule of one transmission a row.
    """
    selection = selection or project.selection
    links = selection.links
    wanted = selected(project, selection) if captures is None else [project.captures[number] for number in captures]
    visits = visits_in(wanted) if for_models else [[capture] for capture in wanted]
    per_visit = _windows_per_visit(wanted, windows)
    csi = empty_csi(0 if for_models else packets_in(wanted), links)
    file = CsiFile(csi.shape[1:], csi.dtype)
    labels = [[getattr(Dataset.of(csi[:0], np.empty(0, int)), name) for name in LABELS]]
    kept = [np.empty(0, int)]
    filled = used = done = 0
    for visit in visits:
        bound = per_visit if for_models and visit[0].point is not None else None
        first = filled
        for capture in visit:
            progress(Step(done / len(wanted), "Reading captures"))
            part, records = _load_capture(project, capture, selection, bound and math.ceil(bound / len(visit)))
            part.capture[:] = visit[0].id
            labels.append([getattr(part, name) for name in LABELS])
            for rows in batches(part.csi, np.arange(len(part))):
                if for_models:
                    file.write(filled, part.csi[rows])
                else:
                    csi[filled : filled + len(rows)] = part.csi[rows]
                filled += len(rows)
            used += records
            done += 1
        kept.append(first + (np.arange(filled - first) if bound is None else _spread_rows(filled - first, bound)))
    columns = dict(zip(LABELS, map(np.concatenate, zip(*labels, strict=True)), strict=True))
    data = Dataset.of(LazyCsi(file.read, np.arange(filled)) if for_models else csi[:filled], links=links, **columns)
    data = data[np.concatenate(kept)] if for_models else data
    return replace(data, simulated=selection.simulated, notes=(*selection.notes, *set_aside(wanted, used)))


def _load_capture(project: Project, capture: Capture, selection: Selection, windows: int | None) -> tuple[Dataset, int]:
    """Return all of a capture's packets, or so many windows of a standing one, and the count of its usable records."""
    recordings = load_recordings(project, capture)
    arrangement = arrange_capture(capture, recordings, selection)
    used = records_used(arrangement, selection.links)
    if windows:
        fill_standing_gaps(arrangement.packet, arrangement.online)
        kept = _spread_rows(len(arrangement.rows), windows)
        arrangement = Arrangement(*(array[kept] for array in arrangement))
    count, links = len(arrangement.rows), selection.links
    csi = LazyCsi(lambda rows: _decode(recordings, links, arrangement.packet[rows]), np.arange(count))
    time_s = row_times(recordings)[arrangement.rows]
    part = Dataset.of(csi, np.zeros(count, int), links, time_s=time_s, online=arrangement.online)
    part.xy[:] = load_path(project, capture)[arrangement.rows]
    part.floor[:] = capture.floor
    part.test[:] = capture.role == "test"
    return part, used


def _windows_per_visit(captures: Iterable[Capture], shared: int) -> int:
    points = {capture.point for capture in captures if capture.role == "train"}
    return max(math.ceil(SPARE * shared / max(len(points), 1)), LEAST_WINDOWS)


def _spread_rows(count: int, windows: int) -> np.ndarray:
    """Return the rows of so many evenly spread windows among `count` rows, or every row if they make no more."""
    if count // WINDOW <= windows:
        return np.arange(count)
    return (WINDOW * spread(count // WINDOW, windows)[:, None] + np.arange(WINDOW)).ravel()
