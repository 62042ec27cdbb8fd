"""Store what a reader found as the project's captures, points and nodes."""

import numpy as np
from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.exchange.extras import Extras
from csisurvey.exchange.incoming import Incoming, Visit
from csisurvey.exchange.known_captures import KnownCaptures
from csisurvey.exchange.limits import MAX_ITEM_NUMBER
from csisurvey.exchange.merged_senders import MergedSenders
from csisurvey.exchange.placing import Placing
from csisurvey.progress import Progress, Step
from csisurvey.radio.decoded import is_wall_time
from csisurvey.radio.packets import DATASET
from csisurvey.site.layout import Node
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Capture, Point, Senders, Setup
from csisurvey.survey.places import coordinates
from csisurvey.survey.project import Edit
from csisurvey.wording import counted

READING = 0.97  # of the whole job


class CaptureAdder:
    def __init__(self, edit: Edit, incoming: Incoming, floor: str | None, surveyed: Senders) -> None:
        self._edit, self._incoming, self._extras = edit, incoming, incoming.extras
        self._placing = Placing(edit, floor)
        self._known = KnownCaptures(edit)
        self._senders = MergedSenders(edit, surveyed, incoming.extras) if incoming.extras else None
        self._earlier_captures = set(edit.captures)
        self._earlier_nodes = [node.name for node in edit.nodes.values()]
        self._surveyed_floors = {capture.floor for capture in edit.captures.values()}
        self._added: list[tuple[int, Capture]] = []  # each with its `Visit.number`
        self._latest_place: dict[int, Point] = {}  # by exported point
        self._repeats = 0
        self._changed_repeats = 0
        self.sources: dict[int, str] = {}  # by point, where the file first has it

    def run(self, progress: Progress) -> None:
        if self._extras:
            self._placing.add_site(self._extras)
        self._add_nodes()
        for visit in self._incoming.visits:
            self._add(visit)
        if self._extras:
            self._add_unlisted(self._extras, progress)
        self._put_in_order()
        self._keep_tones()
        if self._senders:
            self._senders.finish(self.captures(), shares_captures=self._repeats > 0)
        self._write_notes()

    def captures(self) -> list[Capture]:
        """Return those that the import has added."""
        return [capture for number, capture in self._edit.captures.items() if number not in self._earlier_captures]

    def _add_nodes(self) -> None:
        edit, incoming = self._edit, self._incoming
        known = {node.name for node in edit.nodes.values()}
        for name in incoming.nodes:
            if name not in known:
                edit.put(Node(name))
        if not self._earlier_nodes and not self._extras and edit.options.links_named != incoming.named:
            edit.change(edit.options, links_named=incoming.named)

    def _add(self, visit: Visit, point: Point | None = None) -> None:
        origin = visit.origin
        floor = point.floor if point else self._placing.floor(visit.floor)
        if same := self._known.exported_as(visit) or self._known.same_as(visit, floor):
            self._count_repeat(visit, floor, same)
            return
        self._check_nodes(floor)
        recordings = visit.recordings
        if self._senders:
            recordings = {node: self._senders.relabelled(recording) for node, recording in recordings.items()}
        capture = add_capture(
            self._edit,
            floor,
            point or self._place(visit, floor),
            recordings,
            visit.listening,
            role=visit.role,
            started=origin.started if origin else _started(visit),
            setup=self._placing.setup(origin.setup) if origin else Setup(self._edit.options.setup.carried),
            simulated=visit.simulated or (origin is not None and origin.simulated),
            series=origin.series if origin else visit.series,
        )
        self._added.append((visit.number, capture))
        if capture.point is not None:
            self.sources.setdefault(capture.point, visit.source or f"capture {visit.number}")

    def _place(self, visit: Visit, floor: int) -> Point | np.ndarray:
        if not isinstance(visit.place, tuple):
            return visit.place
        if not (self._extras and visit.origin and visit.origin.point):
            return self._placing.point(floor, visit.place)
        exported = self._extras.contents.points[visit.origin.point]
        self._latest_place[exported.id] = self._placing.point(floor, visit.place, exported)
        return self._latest_place[exported.id]

    def _count_repeat(self, visit: Visit, floor: int, same: Capture) -> None:
        self._repeats += 1
        moved = False
        if same.point and isinstance(visit.place, tuple):
            moved = coordinates(same.floor, self._edit.points[same.point].xy) != coordinates(floor, visit.place)
        if moved or same.role != visit.role:
            self._changed_repeats += 1

    def _check_nodes(self, floor: int) -> None:
        """Refuse captures that share no receiver with their floor's survey, which nearly always means other names."""
        theirs, ours = self._incoming.nodes, self._earlier_nodes
        if theirs and floor in self._surveyed_floors and set(theirs).isdisjoint(ours):
            raise SurveyError(
                f"Nothing was imported: the file's receivers are {', '.join(theirs[:20])}, but the project's are "
                f"{', '.join(ours[:20])}. Give them the same names. If they really are other receivers, "
                "place them on the plan first, or import onto another floor."
            )

    def _add_unlisted(self, extras: Extras, progress: Progress) -> None:
        """Add what the standard format had no room for: planned points, and captures such as a folder's walks."""
        before = len(self._added)
        for visit in self._incoming.unlisted:
            progress(Step(READING, "Importing the other captures"))
            exported_point = visit.origin.point if visit.origin else None
            self._add(visit, self._latest_place.get(exported_point or 0))
        if restored := len(self._added) - before:
            self._incoming.notes.append(f"Restored {counted(restored, 'capture')} that the export kept apart.")
        for number, visits in extras.contents.visits().items():
            if not visits:
                planned = extras.contents.points[number]
                self._placing.point(self._placing.exported_floor(planned.floor), planned.xy, planned)

    def _put_in_order(self) -> None:
        """Number the new captures in the order that they were made, which need not be the order of the file."""
        ordered = sorted(self._added, key=lambda pair: pair[0])
        numbers = [number for number, _ in ordered]
        usable = len(set(numbers)) == len(numbers) and all(0 < number <= MAX_ITEM_NUMBER for number in numbers)
        if not (usable and self._extras and not self._earlier_captures):  # else an export keeps its own numbers
            numbers = [capture.id for _, capture in self._added]
        renumbered = {
            number: capture for number, (_, capture) in zip(numbers, ordered, strict=True) if number != capture.id
        }
        for capture in renumbered.values():
            self._edit.delete(capture)
        for number, capture in renumbered.items():
            self._edit.put(replace(capture, id=number))

    def _keep_tones(self) -> None:
        """Remember a dataset's frequencies for the nodes whose packets came as plain CSI."""
        plain = {
            node
            for capture in self.captures()
            for node, feed in capture.feeds.items()
            if any(kind.hardware == DATASET for kind in feed.kinds)
        }
        for node in list(self._edit.nodes.values()):
            if node.name in plain and (tones_hz := self._incoming.tones_hz.get(node.name)):
                self._edit.change(node, tones_hz=tones_hz)

    def _write_notes(self) -> None:
        notes = self._incoming.notes
        new_nodes = [name for name in self._incoming.nodes if name not in self._earlier_nodes]
        if self._added and new_nodes and self._earlier_captures:
            notes.append(f"New to the project, so offline in its earlier captures: {', '.join(new_nodes)}.")
        if self._repeats:
            skipped = f"Skipped {counted(self._repeats, 'capture')} already in the project"
            if self._changed_repeats:
                skipped += f" ({self._changed_repeats:,} of them at another position or in another role)"
            notes.append(f"{skipped}.")


def _started(visit: Visit) -> float | None:
    times = [float(recording.packets.meta["time_s"][0]) for recording in visit.recordings.values()]
    return min(filter(is_wall_time, times), default=None)
