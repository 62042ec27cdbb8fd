"""From recordings to a dataset. A project keeps every record; the choice of which to use is made here."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.progress import Progress, Step, silent
from csisurvey.survey import blobs
from csisurvey.survey.contents import Contents
from csisurvey.survey.dataset import PER_PACKET, Dataset, Link
from csisurvey.survey.items import Capture
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording, row_count, row_times
from csisurvey.survey.setups import comparable

MOST_DATASET_BYTES = 16 << 30
NO_PACKETS = "The project has no packets yet, or only in tests. Capture or import some training points first."


def load_recordings(project: Project, capture: Capture) -> dict[str, Recording]:
    recordings = {node: Recording.from_bytes(project.blob(f.blob)) for node, f in capture.feeds.items() if f.blob}
    if row_count(recordings) != capture.rows:
        raise SurveyError(f"Capture {capture.id} is damaged: it does not hold the packets that it lists.")
    return recordings


def load_path(project: Project, capture: Capture) -> np.ndarray:
    """Return where each of a capture's rows was recorded, [row, xy]."""
    if capture.point is not None:
        return np.tile(project.points[capture.point].xy, (capture.rows, 1))
    return blobs.unpack(project.blob(capture.path))["xy"][: capture.rows]


def choose_senders(project: Contents, captures: Iterable[Capture]) -> dict[str, int]:
    """Return whose packets count at each node: the chosen transmitter's where it was heard, else the commonest."""
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for capture in captures:
        for node, feed in capture.feeds.items():
            for kind in feed.kinds:
                if kind.sender:
                    counts[node][kind.sender] += kind.packets
    chosen = project.options.sender
    return {node: chosen if chosen in heard else heard.most_common(1)[0][0] for node, heard in counts.items()}


def choose_links(project: Contents, captures: Sequence[Capture]) -> tuple[Link, ...]:
    """Return a link for each stream of each node's commonest kind of packet, in the order of the project's nodes."""
    senders = choose_senders(project, captures)
    counts: dict[str, Counter[tuple[int, int, int, int, bool]]] = {n.name: Counter() for n in project.nodes.values()}
    for capture in captures:
        for node, feed in capture.feeds.items():
            for kind in feed.kinds:
                if kind.sender in (0, senders.get(node)):
                    form = (kind.streams, kind.width_mhz, kind.subcarriers, kind.antennas, kind.phase)
                    counts.setdefault(node, Counter())[form] += kind.packets
    links, named = [], project.options.links_named
    for node, forms in counts.items():
        for (streams, width_mhz, subcarriers, antennas, phase), _ in forms.most_common(1):
            for stream in range(streams):
                name = node if streams == 1 else f"{node}/{stream + 1}"
                links.append(Link(name, node, stream, streams, width_mhz, subcarriers, named, antennas, phase))
    return tuple(links)


def usable_packets(meta: np.ndarray, link: Link, sender: int | None) -> np.ndarray:
    """Mark the packets that belong in a link's fingerprint. With no `sender`, that is the commonest one's."""
    usable = (meta["antennas"] > 0) & (meta["streams"] == link.streams)
    for field in ("width_mhz", "subcarriers"):
        if wanted := getattr(link, field):
            usable &= (meta[field] == wanted) | (meta[field] == 0)
    known = meta["sender"] > 0
    if sender is None and known.any():
        senders, counts = np.unique(meta["sender"][known], return_counts=True)
        sender = int(senders[counts.argmax()])
    return usable & (~known | (meta["sender"] == (sender or 0)))


def _empty_csi(rows: int, links: Sequence[Link], seen: Iterable[Recording] = ()) -> np.ndarray:
    shapes = [recording.packets.raw.shape[2:4] for recording in seen] or [(1, 1)]
    antennas = max(link.antennas for link in links) or max(shape[0] for shape in shapes)
    subcarriers = max(link.subcarriers for link in links) or max(shape[1] for shape in shapes)
    if rows * len(links) * antennas * subcarriers * 8 > MOST_DATASET_BYTES:
        raise SurveyError(f"These captures would need more than the limit of {MOST_DATASET_BYTES >> 30} GB of memory.")
    dtype = np.complex64 if any(link.phase for link in links) else np.float32
    return np.full((rows, len(links), antennas, subcarriers), np.nan, dtype)


def assemble(
    recordings: Mapping[str, Recording],
    links: tuple[Link, ...],
    online: Collection[str] = (),
    xy: np.ndarray | None = None,
    senders: Mapping[str, int] | None = None,
    interrupted: Collection[str] = (),
) -> Dataset:
    """Lay one capture's recordings side by side, as capture 0.

    `online` names the nodes that were listening though they heard nothing, and `interrupted` those that were off for
    part of the time. `xy` is each row's position.
    Packets of another kind or sender are left out, with any row that then holds nothing.
    """
    csi = _empty_csi(row_count(recordings), links, recordings.values())
    listening = np.tile([link.node in online or link.node in recordings for link in links], (len(csi), 1))
    heard = np.zeros(len(csi), bool)
    for index, link in enumerate(links):
        if not (recording := recordings.get(link.node)):
            continue
        usable = usable_packets(recording.packets.meta, link, (senders or {}).get(link.node))
        # A packet that was set aside says nothing of position, unlike one that never arrived.
        listening[recording.row[~usable], index] = False
        if link.node in interrupted or not usable.any():
            listening[:, index] = False
        if not usable.any():
            continue
        packets = recording.packets if usable.all() else recording.packets[usable]
        values = packets.csi()[:, link.stream, : csi.shape[2], : csi.shape[3]]
        rows = recording.row[usable]
        csi[rows, index, : values.shape[1], : values.shape[2]] = values if csi.dtype.kind == "c" else np.abs(values)
        heard[rows] = listening[rows, index] = True
    given = {"time_s": row_times(recordings), "online": listening} | ({} if xy is None else {"xy": xy})
    data = Dataset.of(csi, np.zeros(len(csi), int), links, **given)
    return data if heard.all() else data[heard]


def assemble_capture(
    capture: Capture,
    recordings: Mapping[str, Recording],
    xy: np.ndarray,
    links: tuple[Link, ...],
    senders: Mapping[str, int],
) -> Dataset:
    """Assemble a stored capture, with its id, floor, role and nodes' states."""
    offline = {node for node, feed in capture.feeds.items() if feed.state == "offline"}
    part = assemble(recordings, links, capture.feeds.keys() - offline, xy, senders, offline)
    part.capture[:], part.floor[:], part.test[:] = capture.id, capture.floor, capture.role == "test"
    return part


def packets_in(heard: np.ndarray, links: Sequence[Link]) -> int:
    """Count the packets behind `heard`, [row, link]. One packet fills a link for each of its streams."""
    return int(heard[:, [link.stream == 0 for link in links]].sum())


def set_aside(captures: Iterable[Capture], used: int) -> list[str]:
    """Return a note if some of the captures' packets were not used."""
    recorded = sum(kind.packets for capture in captures for feed in capture.feeds.values() for kind in feed.kinds)
    note = f"{recorded - used:,} of {recorded:,} packets were set aside: another width, stream count or sender."
    return [note] if used < recorded else []


def load_dataset(
    project: Project,
    captures: Sequence[Capture] | None = None,
    links: tuple[Link, ...] | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Load the given captures, or else all whose set-ups compare. `Dataset.capture` holds their ids.

    Unless `links` are given, the training captures among them choose the links.
    """
    notes: list[str] = []
    if captures is None:
        captures, notes = comparable(list(project.captures.values()))
    deciding = [capture for capture in captures if capture.role == "train"] or captures
    links = links or choose_links(project, deciding)
    if not links:
        raise SurveyError(NO_PACKETS)
    senders = choose_senders(project, deciding)
    total = sum(capture.rows for capture in captures)
    data = Dataset.of(_empty_csi(total, links), np.zeros(total, int), links)
    filled = used = 0
    for done, capture in enumerate(captures):
        progress(Step(done / len(captures), "Reading captures"))
        part = assemble_capture(capture, load_recordings(project, capture), load_path(project, capture), links, senders)
        for name in PER_PACKET:
            getattr(data, name)[filled : filled + len(part)] = getattr(part, name)
        filled += len(part)
        used += packets_in(np.isfinite(part.csi).any(axis=(2, 3)), links)
    notes += set_aside(captures, used)
    return replace(data[:filled], simulated=any(capture.simulated for capture in captures), notes=tuple(notes))
