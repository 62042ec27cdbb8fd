"""Add a dataset, or a points.csv with its logs, to a project: wholly or not at all."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.exchange.extras import Extras
from csisurvey.exchange.fixed_senders import FixedSenders
from csisurvey.exchange.from_dataset import open_dataset
from csisurvey.exchange.from_logs import open_logs
from csisurvey.exchange.incoming import Incoming, Stated, Visit, counted
from csisurvey.exchange.placing import Placing
from csisurvey.exchange.points_csv import TABLE
from csisurvey.exchange.present import Present
from csisurvey.progress import Progress, Step, portion, silent
from csisurvey.radio.decoded import WALL_CLOCK_S
from csisurvey.site.layout import Node
from csisurvey.survey.choices import apply_choices
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Capture, Point, Senders, Setup, packets_in
from csisurvey.survey.locking import new_project_file
from csisurvey.survey.places import coordinates
from csisurvey.survey.project import Edit, Project
from csisurvey.survey.selection import select
from csisurvey.survey.stray_points import stray_points

TABLE_ENDINGS = (".csv", ".tsv", ".txt")
NOTHING_STATED = Stated()
MOST_NAMED = 5  # rows in a note


@dataclass(frozen=True)
class Imported:
    captures: int
    points: int  # that those captures were made at
    packets: int
    notes: tuple[str, ...]

    def __str__(self) -> str:
        if not self.captures:
            return "No captures were added."
        at = f" at {counted(self.points, 'point')}" if self.points else ""
        return f"Imported {counted(self.captures, 'capture')}{at}: {counted(self.packets, 'packet')}."


def import_file(
    source: Path, project: Path, floor: str | None = None, progress: Progress = silent, stated: Stated = NOTHING_STATED
) -> Imported:
    """Import into a project that is not open. One that is not there yet appears only once the import has succeeded."""
    if project.exists():
        with Project.open(project) as opened:
            return import_into(opened, source, floor, progress, stated)
    with new_project_file(project) as partial:
        try:
            with Project.open(partial, create=True) as opened:
                return import_into(opened, source, floor, progress, stated)
        except SurveyError as error:
            raise SurveyError(str(error).replace(partial.name, project.name)) from error


def import_into(
    project: Project,
    source: Path,
    floor: str | None = None,
    progress: Progress = silent,
    stated: Stated = NOTHING_STATED,
) -> Imported:
    """Import as one edit. `floor` names the floor for a file that gives none. Captures already there are skipped."""
    source = source / TABLE if source.is_dir() else source
    if not source.is_file():
        raise SurveyError(f"There is no file {source}.")
    if source.suffix.lower() not in (".npz", *TABLE_ENDINGS):
        raise SurveyError(
            f"{source.name} is neither a dataset (.npz) nor a table of logs (.csv). "
            "To import logs, list them in a points.csv with the columns file, x and y."
        )
    surveyed = project.selection_if_any.senders if project.selection_if_any else {}
    reading = portion(progress, 0, 0.97)
    with project.edit(f"Import {source.name}") as edit:
        if stated.carried:
            edit.change(edit.options, setup=replace(edit.options.setup, carried=stated.carried))
        fixed = FixedSenders(edit, stated.senders) if edit.options.setup.carried == "receiver" else None
        if not fixed and len(stated.senders) > 1:
            raise SurveyError("Only one transmitter is surveyed. If these stood still, add --carried receiver.")
        if source.suffix.lower() == ".npz":
            opened = open_dataset(source, project, reading)
        else:
            opened = open_logs(source, project, reading, fixed)
        with opened as incoming:
            work = _Import(edit, incoming, floor, surveyed)
            work.run(progress)
        if fixed:
            fixed.finish(work.captures())
        apply_choices(edit, stated.senders[0] if stated.senders and not fixed else None, stated.channel)
        imported = work.summary()
        progress(Step(1, "Saving"))  # the last chance to cancel
    return imported


class _Import:
    def __init__(self, edit: Edit, incoming: Incoming, floor: str | None, surveyed: Senders) -> None:
        self.edit, self.incoming, self.extras = edit, incoming, incoming.extras
        self.placing, self.present = Placing(edit, floor), Present(edit, surveyed)
        self.sources: dict[int, str] = {}  # by point, where the file first has it
        self.earlier = set(edit.captures)
        self.added: list[tuple[int, Capture]] = []
        self.latest_place: dict[int, Point] = {}  # by exported point
        self.repeats = self.moved_repeats = 0

    def run(self, progress: Progress) -> None:
        edit, incoming = self.edit, self.incoming
        first_captures, first_nodes = not edit.captures, not edit.nodes
        if self.extras:
            self.placing.add_site(self.extras)
        known = {node.name for node in edit.nodes.values()}
        new = [name for name in incoming.nodes if name not in known]
        for name in new:
            edit.put(Node(name))
        if first_nodes and not self.extras and edit.options.links_named != incoming.named:
            edit.change(edit.options, links_named=incoming.named)
        for visit in incoming.visits:
            self._add(visit)
        if self.extras:
            self._add_unlisted(self.extras, progress)
        self._put_in_order(keep_numbers=first_captures and self.extras is not None)
        captures = self.captures()
        if captures and first_captures and not packets_in(captures) and not self.extras:
            raise SurveyError("Nothing was imported, because no receiver has a single packet in it.")
        strangers = [name for name in incoming.nodes if name not in self.present.nodes]
        if captures and strangers and not first_captures:
            incoming.notes.append(f"New to the project, so offline in its earlier captures: {', '.join(strangers)}.")
        if self.repeats:
            skipped = f"Skipped {counted(self.repeats, 'capture')} already in the project"
            if self.moved_repeats:
                skipped += f" ({self.moved_repeats:,} of them at another position or in another role)"
            incoming.notes.append(f"{skipped}.")

    def captures(self) -> list[Capture]:
        """Return those that the import has added."""
        return [capture for number, capture in self.edit.captures.items() if number not in self.earlier]

    def summary(self) -> Imported:
        captures, notes = self.captures(), list(self.incoming.notes)
        try:
            senders = select(self.edit).senders if packets_in(captures) else {}
        except SurveyError as error:
            senders = {}
            notes.append(f"Before training: {error}")
        strays = [
            s for s in stray_points(self.edit, self.edit.captures.values(), senders) if s.point.id in self.sources
        ]
        notes += [f"The position in {self.sources[s.point.id]} {s.fault}" for s in strays[:MOST_NAMED]]
        points = {capture.point for capture in captures} - {None}
        return Imported(len(captures), len(points), packets_in(captures), tuple(notes))

    def _add(self, visit: Visit, point: Point | None = None) -> None:
        edit, origin = self.edit, visit.origin
        floor = point.floor if point else self.placing.floor(visit.floor)
        if twin := self.present.twin(visit, floor):
            self.repeats += 1
            here = edit.points[twin.point].xy if twin.point else None
            elsewhere = (
                here
                and isinstance(visit.place, tuple)
                and coordinates(twin.floor, here) != coordinates(floor, visit.place)
            )
            self.moved_repeats += bool(elsewhere) or twin.role != visit.role
            return
        self.present.check_nodes(self.incoming.nodes, floor)
        labels = self.extras.manifest.senders if self.extras else {}
        recordings = {node: self.present.relabelled(node, each, labels) for node, each in visit.recordings.items()}
        exported = self.extras.contents.points[origin.point] if self.extras and origin and origin.point else None
        where = point or (
            self.placing.point(floor, visit.place, exported) if isinstance(visit.place, tuple) else visit.place
        )
        if exported and isinstance(where, Point):
            self.latest_place[exported.id] = where
        if origin:
            setup, started, simulated = self.placing.setup(origin.setup), origin.started, origin.simulated
        else:
            setup, started, simulated = Setup(edit.options.setup.carried), _started(visit), visit.simulated
        capture = add_capture(
            edit,
            floor,
            where,
            recordings,
            visit.listening,
            role=visit.role,
            started=started,
            setup=setup,
            simulated=simulated,
        )
        self.added.append((visit.number, capture))
        if capture.point is not None:
            self.sources.setdefault(capture.point, visit.source or f"capture {visit.number}")

    def _add_unlisted(self, extras: Extras, progress: Progress) -> None:
        """Add what the standard format had no room for: planned points, and captures such as a folder's walks."""
        manifest, before = extras.manifest, len(self.added)
        listed = {*manifest.listed, *(log.capture for log in manifest.logs.values())}
        labels = manifest.floor_labels()
        for capture in manifest.captures:
            if capture.id not in listed:
                progress(Step(0.97, "Importing the other captures"))
                listening = {node: feed.listening for node, feed in capture.feeds.items()}
                place, recordings = extras.place(capture), extras.recordings(capture)
                visit = Visit(capture.id, labels[capture.floor], place, capture.role, recordings, listening, capture)
                self._add(visit, self.latest_place.get(capture.point or 0))
        if unlisted := len(self.added) - before:
            self.incoming.notes.append(
                f"Restored {counted(unlisted, 'capture')} that the export kept in its extras only."
            )
        for number, visits in extras.contents.visits().items():
            if not visits:
                planned = extras.contents.points[number]
                self.placing.point(self.placing.exported_floor(planned.floor), planned.xy, planned)

    def _put_in_order(self, keep_numbers: bool) -> None:
        """Number the new captures in the order that they were made, which need not be the order of the file."""
        ordered = sorted(self.added, key=lambda pair: pair[0])
        numbers = [number for number, _ in ordered]
        if not (keep_numbers and len(set(numbers)) == len(numbers) and all(0 < number < 2**31 for number in numbers)):
            numbers = [capture.id for _, capture in self.added]
        moving = [
            (number, capture) for number, (_, capture) in zip(numbers, ordered, strict=True) if number != capture.id
        ]
        for _, capture in moving:
            self.edit.delete(capture)
        for number, capture in moving:
            self.edit.put(replace(capture, id=number))


def _started(visit: Visit) -> float | None:
    times = [float(recording.packets.meta["time_s"][0]) for recording in visit.recordings.values()]
    return min((time for time in times if WALL_CLOCK_S < time < 2**32), default=None)
