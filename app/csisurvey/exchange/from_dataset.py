"""The captures of a dataset .npz. Where the file is our export, whatever has been edited in it outranks the extras."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from csisurvey.exchange.archive import Archive
from csisurvey.exchange.extras import MANIFEST, Extras, checksum
from csisurvey.exchange.incoming import Incoming, Visit, counted
from csisurvey.exchange.limits import MAX_CAPTURE_BYTES, MAX_CAPTURES
from csisurvey.exchange.npz import read_captures, read_labels
from csisurvey.progress import Progress, Step
from csisurvey.radio.packets import Packets
from csisurvey.site.layout import XY
from csisurvey.survey.contents import Contents
from csisurvey.survey.dataset import Link
from csisurvey.survey.items import Capture, Role
from csisurvey.survey.listening import NEVER, Spans, spans_of
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording, row_count


@contextmanager
def open_dataset(path: Path, target: Project, progress: Progress) -> Iterator[Incoming]:
    with Archive(path) as archive:
        if MANIFEST in archive and "csi" not in archive:
            raise archive.error("this file goes with a folder of logs. Import that folder's points.csv.")
        reader = _Reader(archive, target)
        nodes, named = list(reader.streams), reader.labels.link_names is not None
        yield Incoming(reader.visits(progress), nodes, named, reader.extras, reader.notes)


class _Reader:
    def __init__(self, archive: Archive, target: Project) -> None:
        self.archive, self.labels = archive, read_labels(archive)
        self.extras = Extras(archive) if MANIFEST in archive else None
        self.listed = self.extras.manifest.listed if self.extras else {}
        self.floor_labels = self.extras.manifest.floor_labels() if self.extras else {}
        self.by_checksum = {listed.packets: number for number, listed in self.listed.items()}
        self.notes: list[str] = []
        self.rebuilt = 0
        if self.labels.xy is None:
            raise archive.error("there is no `xy` array, so it has no positions to learn from. `locate` can place it.")
        self.xy = self.labels.xy
        if len(unplaced := np.flatnonzero(np.isnan(self.xy).any(axis=1))):
            raise archive.error(f"`xy` is NaN at packet {unplaced[0]}. Every packet of a survey needs a position.")
        sizes = np.unique(self.labels.capture, return_counts=True)[1]
        shape = archive.header("csi").shape
        if len(sizes) > MAX_CAPTURES:
            raise archive.error(f"it has {len(sizes):,} captures; the limit is {MAX_CAPTURES:,}.")
        if int(sizes.max()) * (shape[2] * shape[3] * 8 + 64) > MAX_CAPTURE_BYTES:
            raise archive.error(f"a capture has over {MAX_CAPTURE_BYTES // 10**6} MB a link, which is the limit.")
        self.links = self._match_links(target)
        self.streams: dict[str, list[int]] = defaultdict(list)
        for index, link in sorted(enumerate(self.links), key=lambda pair: pair[1].stream):
            self.streams[link.node].append(index)

    def _match_links(self, target: Project) -> list[Link]:
        """Say which node and stream each of the file's links is: by name where both sides have names, else by order."""
        (_, count, *shape), _, dtype = self.archive.header("csi")
        surveyed = target.selection_if_any.links if target.selection_if_any else ()
        known: Sequence[Link] = self.extras.manifest.links if self.extras else surveyed
        names = self.labels.link_names
        if not self.extras and len(every := _with_deaf_nodes(target, surveyed)) == count and (surveyed or not names):
            known = every
        if not names or not all(link.named for link in known):
            if len(known) == count and set(names or ()) != {link.name for link in known}:
                names = tuple(link.name for link in known)
            elif len(known) != count and known is surveyed and surveyed:
                raise self.archive.error(
                    f"it has {counted(count, 'link')} and the project has {len(known)}, and without names on both "
                    "sides they cannot be matched. Import it into a new project."
                )
        names = names or tuple(f"link{n}" for n in range(1, count + 1))
        spellings = {node.name.casefold(): node.name for node in target.nodes.values()}
        spellings |= {link.name.casefold(): link.name for link in known}
        if len({name.casefold() for name in names}) == count:
            names = tuple(spellings.get(name.casefold(), name) for name in names)
        partial = {link.node for link in known if link.name not in names}
        whole = {link.name: link for link in known if link.node not in partial}
        links = [whole.get(name, Link(name, name)) for name in names]
        if {link.node for link in links} & {link.node for link in surveyed}:
            theirs = (*shape, dtype.kind == "c")
            ours = tuple(np.max([(link.antennas, link.subcarriers, link.phase) for link in surveyed], axis=0).tolist())
            if theirs != ours:
                raise self.archive.error(
                    f"its links have {_form(*theirs)}, but the project's have {_form(*ours)}. "
                    "Import it into a new project."
                )
        return links

    def visits(self, progress: Progress) -> Iterator[Visit]:
        done = 0
        for packets, csi in read_captures(self.archive, self.labels):
            progress(Step(done / len(self.xy), "Importing captures"))
            done += len(packets)
            # The project keeps one floor and one role a capture, so a walk up the stairs becomes two.
            changes = np.diff(self.labels.floor[packets]) != 0
            if self.labels.test is not None:
                changes |= np.diff(self.labels.test[packets])
            cuts = np.flatnonzero(changes) + 1
            for part, part_csi in zip(np.split(packets, cuts), np.split(csi, cuts), strict=True):
                yield self._visit(part, part_csi)
        if self.rebuilt:
            self.notes.append(
                f"{counted(self.rebuilt, 'capture')} had been edited since the export: "
                "the edited arrays were used, not the raw records."
            )

    def _visit(self, packets: np.ndarray, csi: np.ndarray) -> Visit:
        labels, first, xy = self.labels, packets[0], self.xy[packets]
        time_s, online, number = labels.time_s[packets], labels.online[packets], int(labels.capture[first])
        origin, intact = self._origin(number, checksum(csi, time_s, online) if self.listed else 0)
        floor = labels.floor_names[labels.floor[first]] if labels.floor_names else ""
        role: Role = "test" if labels.test is not None and labels.test[first] else "train"
        place: XY | np.ndarray = xy if np.ptp(xy, axis=0).any() else (float(xy[0, 0]), float(xy[0, 1]))
        listening: dict[str, Spans | None] = {}
        if origin and self.extras:
            number, floor = origin.id, floor or self.floor_labels[origin.floor]
            role = origin.role if labels.test is None else role
            linked = {link.node for link in self.extras.manifest.links}
            listening = {node: feed.listening for node, feed in origin.feeds.items()}
            unmoved = checksum(xy) == self.listed[origin.id].xy
            if intact and self.extras.holds_recordings(origin):
                recordings = self.extras.recordings(origin)
                if unmoved or isinstance(place, tuple) or len(xy) == origin.rows:
                    return Visit(
                        number,
                        floor,
                        self.extras.place(origin) if unmoved else place,
                        role,
                        recordings,
                        listening,
                        origin,
                    )
            # The arrays now say when each link listened. Any other node has lost its packets, if it had some.
            listening = {
                node: NEVER if node in linked or feed.packets else feed.listening for node, feed in origin.feeds.items()
            }
            self.rebuilt += self.extras.holds_recordings(origin)
            place = xy if unmoved and origin.point is None else place
        recordings, rows = self._recordings(csi, time_s)
        for node, indices in self.streams.items():
            listened = online[:, indices].any(axis=1)
            if listened.any():
                listening[node] = spans_of(listened[rows] if len(rows) else listened)
        place = place if isinstance(place, tuple) else xy[rows]
        return Visit(number, floor, place, role, recordings, listening, origin, labels.simulated)

    def _origin(self, number: int, packets_checksum: int) -> tuple[Capture | None, bool]:
        """Find the exported capture that this one is, even if renumbered, and say whether its packets are unchanged."""
        if not self.extras:
            return None, False
        if number not in self.listed or self.listed[number].packets != packets_checksum:
            number = self.by_checksum.get(packets_checksum, number)
        if number not in self.listed:
            return None, False
        same_links = [link.name for link in self.links] == [link.name for link in self.extras.manifest.links]
        return self.extras.contents.captures[number], same_links and self.listed[number].packets == packets_checksum

    def _recordings(self, csi: np.ndarray, time_s: np.ndarray) -> tuple[dict[str, Recording], np.ndarray]:
        """Split a capture by node. Return also the packets that became its rows: those that any link heard."""
        heard = ~np.isnan(csi).all(axis=(2, 3))
        rows = np.flatnonzero(heard.any(axis=1))
        recordings = {}
        for node, indices in self.streams.items():
            here = heard[rows][:, indices].any(axis=1)
            if not here.any():
                continue
            row = np.flatnonzero(here)
            link = self.links[indices[0]]
            values = csi[rows[row, None], indices]
            if 0 < link.antennas * link.subcarriers < values[0, 0].size:
                inner = values[:, :, : link.antennas, : link.subcarriers]
                values = inner if np.isfinite(inner).sum() == np.isfinite(values).sum() else values  # less its padding
            meta = Packets.from_csi(values[:, 0], time_s[rows[row]]).meta
            meta["streams"], meta["width_mhz"] = len(indices), link.width_mhz & 0xFFFF
            recordings[node] = Recording(Packets("dataset", values, meta, np.zeros(len(row), np.uint8)), row)
        return recordings, rows[: row_count(recordings)]


def _with_deaf_nodes(project: Contents, links: Sequence[Link]) -> list[Link]:
    """Add a link for each node that has heard nothing yet, since it still has its place in a file's order."""
    every = []
    for node in project.nodes.values():
        deaf = Link(node.name, node.name, named=project.options.links_named)
        every += [link for link in links if link.node == node.name] or [deaf]
    return every


def _form(antennas: int, subcarriers: int, phase: int) -> str:
    return f"{antennas} × {subcarriers} {'complex' if phase else 'amplitude'} values"
