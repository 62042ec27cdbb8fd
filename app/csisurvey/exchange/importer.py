"""Add a dataset, a points.csv with its logs, or a survey from a database to a project: wholly or not at all."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.exchange.adding import READING, CaptureAdder
from csisurvey.exchange.database.address import Database
from csisurvey.exchange.fixed_senders import FixedSenders
from csisurvey.exchange.from_dataset import open_dataset
from csisurvey.exchange.from_geojson import AddedPlan, import_plan
from csisurvey.exchange.from_logs import open_logs
from csisurvey.exchange.geojson import PLAN_ENDINGS
from csisurvey.exchange.incoming import Stated
from csisurvey.exchange.log_folder import tables_in
from csisurvey.exchange.mat_archive import DATASET_ENDINGS, is_dataset
from csisurvey.exchange.points_csv import TABLE, Table, read_table
from csisurvey.exchange.sheets import TABLE_ENDINGS
from csisurvey.progress import Progress, Step, portion, silent
from csisurvey.radio.unreadable import recognise, start_of
from csisurvey.survey.choices import apply_choices
from csisurvey.survey.items import Capture, packets_in
from csisurvey.survey.locking import new_project_file
from csisurvey.survey.project import Edit, Project
from csisurvey.survey.selection import select
from csisurvey.survey.stray_points import stray_points
from csisurvey.wording import counted, quoted

NOTHING_STATED = Stated()
MOST_NAMED = 5  # rows in a note


@dataclass(frozen=True)
class Imported:
    captures: int
    points: int  # that those captures were made at
    packets: int
    notes: tuple[str, ...]
    plan: AddedPlan | None = None

    def __str__(self) -> str:
        if self.plan:
            return self.plan.summary
        if not self.captures:
            return "No captures were added."
        at = f" at {counted(self.points, 'point')}" if self.points else ""
        return f"Imported {counted(self.captures, 'capture')}{at}: {counted(self.packets, 'packet')}."


def import_file(
    source: Path | Database,
    project: Path,
    floor: str | None = None,
    progress: Progress = silent,
    stated: Stated = NOTHING_STATED,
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
    source: Path | Table | Database,
    floor: str | None = None,
    progress: Progress = silent,
    stated: Stated = NOTHING_STATED,
) -> Imported:
    """Import as one edit. `floor` names the floor for a file that gives none. Captures already there are skipped."""
    if isinstance(source, Path):
        progress(Step(0, f"Reading {source.name}"))
        if source.is_dir():
            source = _table_in(source)
        elif not source.is_file():
            raise SurveyError(f"There is no file {source}.")
        elif source.suffix.lower() in PLAN_ENDINGS:
            plan = import_plan(project, source, floor, progress)
            return Imported(0, 0, 0, plan.notes, plan)
        elif source.suffix.lower() in TABLE_ENDINGS:
            source = read_table(source)
        elif source.suffix.lower() not in DATASET_ENDINGS and not is_dataset(source):
            if foreign := recognise(start_of(source)):
                raise SurveyError(f"{source.name} is {foreign.name}. {foreign.remedy}".strip())
            raise SurveyError(
                f"{source.name} is neither a dataset (.npz, .mat), a plan (.geojson) nor a table of logs "
                "(.csv, .xlsx, .ods). To import logs, give their folder, or a table with the columns file, x and y."
            )
    surveyed = project.surveyed_senders
    reading = portion(progress, 0, READING)
    with project.edit(f"Import {source.name}") as edit:
        if stated.carried:
            edit.change(edit.options, setup=replace(edit.options.setup, carried=stated.carried))
        fixed = FixedSenders(edit, stated.senders) if edit.options.setup.carried == "receiver" else None
        if not fixed and len(stated.senders) > 1:
            raise SurveyError("Only one transmitter is surveyed. If these stood still, add --carried receiver.")
        if isinstance(source, Path):
            opened = open_dataset(source, project, reading)
        elif isinstance(source, Database):
            from csisurvey.exchange.database.reading import open_database  # psycopg is optional

            opened = open_database(source, reading)
        else:
            opened = open_logs(source, project, reading, fixed)
        with opened as incoming:
            adder = CaptureAdder(edit, incoming, floor, surveyed)
            adder.run(progress)
        if fixed:
            fixed.finish(adder.captures())
        captures = adder.captures()
        if captures and not (packets_in(captures) or project.captures or incoming.extras):
            raise SurveyError("Nothing was imported, because no receiver has a single packet in it.")
        transmitter = stated.senders[0] if stated.senders and not fixed else None
        apply_choices(edit, transmitter, stated.channel)
        notes = (*incoming.notes, *_notes_on_training(edit, captures, adder.sources))
        progress(Step(1, "Saving"))  # the last chance to cancel
    points = {capture.point for capture in captures} - {None}
    return Imported(len(captures), len(points), packets_in(captures), notes)


def _table_in(folder: Path) -> Table:
    tables = tables_in(folder)
    if not tables:
        raise SurveyError(f"{folder} has no {TABLE}. `propose_table` drafts one from its logs' names.")
    table = read_table(tables[0])
    if tables[1:]:
        table.notes.append(f"Imported {tables[0].name}, and not {quoted([other.name for other in tables[1:]])}.")
    return table


def _notes_on_training(edit: Edit, added: list[Capture], sources: dict[int, str]) -> list[str]:
    """Say what would keep the new captures from a model. `sources` says where the file has each of their points."""
    notes = []
    try:
        senders = select(edit).senders if packets_in(added) else {}
    except SurveyError as error:
        senders = {}
        notes.append(f"Before training: {error}")
    strays = [stray for stray in stray_points(edit, edit.captures.values(), senders) if stray.point.id in sources]
    return notes + [f"The position in {sources[stray.point.id]} {stray.fault}" for stray in strays[:MOST_NAMED]]
