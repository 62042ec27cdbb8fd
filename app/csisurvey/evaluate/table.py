"""The tables that compare models, and floors and rooms, as text. The window, commands and report share them."""

from collections.abc import Collection, Sequence
from enum import Enum

from csisurvey.evaluate.areas import AreaErrors, by_room
from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.trial import Statistics, Trial

CENTRE = "guess the centre"


class Column(Enum):
    MODEL = "Model", ""
    MEAN = "Mean m", "Mean distance from the fix to the true position"
    MEDIAN = "Median m", "Half of the fixes are at least this close"
    STD = "Std m", "Standard deviation of the error"
    P90 = "90% m", "Nine fixes in ten are at least this close"
    REVISITS = "Revisits", "Share of the fixes that are where the model was trained"
    NEW_POINTS = "New points m", "Mean error away from where the model was trained"
    IN_RADIUS = "In radius", "Share of true positions inside the model's own 90% radius"
    WRONG_FLOOR = "Wrong floor", "Share of fixes on another floor. The distances leave height out"
    TRAIN_SECONDS = "Train s", "Time to train on one fold"
    FIX_MS = "Fix ms", "Time to place one window of packets"
    MEMORY = "Memory MB", "Peak memory that training one fold adds"
    SIZE = "Size kB", "Size of the trained model"

    def __init__(self, heading: str, meaning: str) -> None:
        self.heading = heading
        self.meaning = meaning


class AreaColumn(Enum):
    NAME = "Floor or room", ""
    PLACES = "Places", "Held-out points, and pieces of walks. The fewer there are, the wider the intervals"
    MEAN = "Mean m", "Mean distance from the fix to the true position, with its 95% interval"
    MEDIAN = Column.MEDIAN.value
    P90 = Column.P90.value
    RIGHT_ROOM = "Right room", "Share of the fixes in the room of their true position, with its 95% interval"
    WRONG_FLOOR = Column.WRONG_FLOOR.value
    REVISITS = Column.REVISITS.value
    NEW_POINTS = Column.NEW_POINTS.value

    def __init__(self, heading: str, meaning: str) -> None:
        self.heading = heading
        self.meaning = meaning


def label(trial: Trial) -> str:
    """Name a model, with whatever sets it apart from the default."""
    details = [f"{name}={value}" for name, value in trial.changes.items()]
    if trial.preset != "default":
        details.insert(0, trial.preset)
    return f"{trial.model} ({', '.join(details)})" if details else trial.model


def curve_label(evaluation: Evaluation) -> str:
    """Name a curve or a heatmap, which may be seen without its table."""
    name = label(evaluation.trial)
    return f"{name}, at revisits" if evaluation.measures_revisits else name


def columns_of(evaluations: Sequence[Evaluation], among: Collection[Column] = tuple(Column)) -> list[Column]:
    """Return the columns in which some evaluation has a figure."""
    filled = {column for each in evaluations for column in _row(each)}
    return [column for column in Column if column in filled and column in among]


def table(evaluations: Sequence[Evaluation], among: Collection[Column] = tuple(Column)) -> list[list[str]]:
    """Return a header, a row for each evaluation, and a last row for the guess that ignores CSI."""
    columns = columns_of(evaluations, among)
    rows = [*map(_row, evaluations), _errors(CENTRE, evaluations[0].centre_statistics)]
    return [[column.heading for column in columns], *([row.get(column, "") for column in columns] for row in rows)]


def floors_and_rooms(evaluation: Evaluation, rooms_on: int | None = None) -> list[AreaErrors]:
    """Return each floor's errors, followed by those of its rooms. `rooms_on` keeps only one floor's rooms."""
    return sorted([*evaluation.floors, *by_room(evaluation, rooms_on)], key=lambda area: area.floor)


def area_table(areas: Sequence[AreaErrors], among: Collection[AreaColumn] = tuple(AreaColumn)) -> list[list[str]]:
    """Return a header, and a row for each floor or room. A room's name is indented."""
    rows = [_area_row(area) for area in areas]
    columns = [column for column in AreaColumn if column in among and any(column in row for row in rows)]
    return [[column.heading for column in columns], *([row.get(column, "") for column in columns] for row in rows)]


def explanation(evaluations: Sequence[Evaluation]) -> list[str]:
    """Say how models on the same folds were measured, and what revisits mean for each."""
    notes = [f"{label(each.trial)}: {each.revisit_note}" for each in evaluations if each.revisit_note]
    return [evaluations[0].procedure, *notes]


def as_text(rows: Sequence[Sequence[str]]) -> str:
    """Align a table: the first column to the left, the rest to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows)
    return "\n".join(lines)


def _errors(name: str, statistics: Statistics) -> dict[Column, str]:
    return {
        Column.MODEL: name,
        Column.MEAN: f"{statistics.mean:.2f}",
        Column.MEDIAN: f"{statistics.median:.2f}",
        Column.STD: f"{statistics.std:.2f}",
        Column.P90: f"{statistics.p90:.2f}",
    }


def _area_row(area: AreaErrors) -> dict[AreaColumn, str]:
    interval = "{:.2f}–{:.2f}".format(*area.mean_interval) if area.mean_interval else "too few"
    row = {
        AreaColumn.NAME: f"  {area.name}" if area.room else area.name,
        AreaColumn.PLACES: f"{area.places:,}",
        AreaColumn.MEAN: f"{area.mean:.2f} ({interval})",
        AreaColumn.MEDIAN: f"{area.median:.2f}",
        AreaColumn.P90: f"{area.p90:.2f}",
    }
    if area.right_room:
        row[AreaColumn.RIGHT_ROOM] = str(area.right_room)
    if area.wrong_floor:
        row[AreaColumn.WRONG_FLOOR] = f"{area.wrong_floor:.1%}"
    if area.revisits:
        row[AreaColumn.REVISITS] = f"{area.revisits:.0%}"
        row[AreaColumn.NEW_POINTS] = f"{area.at_new_points.mean:.2f}" if area.at_new_points else "unknown"
    return row


def _row(evaluation: Evaluation) -> dict[Column, str]:
    row = _errors(label(evaluation.trial), evaluation.statistics)
    row[Column.IN_RADIUS] = f"{evaluation.in_radius90:.0%}"
    if evaluation.revisits:
        new = evaluation.at_new_points
        row[Column.REVISITS] = f"{evaluation.revisits:.0%}"
        row[Column.NEW_POINTS] = f"{new.mean:.2f}" if new else "unknown"
    if len({*evaluation.floor.tolist(), *evaluation.estimated_floor.tolist()}) > 1:
        row[Column.WRONG_FLOOR] = f"{evaluation.wrong_floor:.1%}"
    if cost := evaluation.result.cost:
        row[Column.TRAIN_SECONDS] = f"{cost.train_seconds:.2f}"
        row[Column.FIX_MS] = f"{cost.fix_ms:.2f}"
        row[Column.MEMORY] = f"{cost.memory_mb:.0f}"
        row[Column.SIZE] = f"{cost.size_kb:.0f}"
    return row
