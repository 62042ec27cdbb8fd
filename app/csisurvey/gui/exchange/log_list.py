"""A folder's logs as rows to correct before they are imported."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt, Signal
from PySide6.QtGui import QColor

from csisurvey.errors import SurveyError
from csisurvey.exchange.headings import ROLES
from csisurvey.exchange.log_names import ListedLog, Reading, read_names
from csisurvey.gui import style
from csisurvey.gui.survey.table import NO_PARENT, Index, Role
from csisurvey.site.layout import XY
from csisurvey.site.plans.lengths import parse_length

HEADINGS = {  # by field, with a tooltip
    "file": ("Log", "Untick a log to leave it out"),
    "x": ("x, m", "To the right"),
    "y": ("y, m", "Up"),
    "receiver": ("Receiver", "Needed only where there are several"),
    "role": ("Role", "train, or test to keep a log for measuring the error"),
    "point": ("Point", "Logs with the same point are placed together"),
    "visit": ("Visit", "Tells apart several visits to one place"),
    "floor": ("Floor", "Where it is empty, the floor on show"),
}
FIELDS = list(HEADINGS)
MISSING_TINT = QColor(230, 159, 0, 70)


class LogList(QAbstractTableModel):
    """What the user types or clicks is kept apart from what the names suggest, and so survives another reading."""

    changed = Signal()

    def __init__(
        self, files: list[str], reading: Reading, selected: Callable[[], list[int]], guard: Callable[..., None]
    ) -> None:
        super().__init__()
        self._files = files
        self._selected = selected
        self._guard = guard
        self.corrections: dict[int, dict[str, Any]] = {}  # by row and field
        self.left_out: set[int] = set()
        self._reading: Reading | None = None
        self.read(reading)

    def read(self, reading: Reading) -> None:
        if reading != self._reading:
            self._reading, self.named = reading, read_names(self._files, reading)
            self.logs = [
                self._corrected(row) if row in self.corrections else log for row, log in enumerate(self.named.logs)
            ]
        self._show()

    def kept(self) -> dict[int, ListedLog]:
        """Return the logs to import, by row."""
        return {row: log for row, log in enumerate(self.logs) if row not in self.left_out}

    def at_same_points(self, rows: Iterable[int]) -> list[int]:
        """Return some rows with all the others of their points."""
        rows = set(rows)
        points = {_point_of(self.logs[row]) for row in rows if self.logs[row].point}
        return [row for row, log in enumerate(self.logs) if row in rows or _point_of(log) in points]

    def place(self, rows: Iterable[int], xy: XY, floor: str) -> None:
        self._correct(self.at_same_points(rows), {"x": xy[0], "y": xy[1]} | ({"floor": floor} if floor else {}))

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self._files)

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return len(FIELDS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return section + 1 if role == Role.DisplayRole else None
        caption, tip = HEADINGS[FIELDS[section]]
        return caption if role == Role.DisplayRole else tip if role == Role.ToolTipRole else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        changes = Qt.ItemFlag.ItemIsEditable if index.column() else Qt.ItemFlag.ItemIsUserCheckable
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | changes

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row, field = index.row(), FIELDS[index.column()]
        is_kept = row not in self.left_out
        if role in (Role.DisplayRole, Role.EditRole):
            return self._text(row, field)
        if role == Role.CheckStateRole and field == "file":
            return Qt.CheckState.Checked if is_kept else Qt.CheckState.Unchecked
        if role == Role.ToolTipRole:
            return style.plain_tip(self._text(row, field))
        if role == Role.TextAlignmentRole and field != "file":
            return Qt.AlignmentFlag.AlignCenter
        if role == Role.ForegroundRole and not is_kept:
            return QColor(style.GREY)
        if role == Role.BackgroundRole and is_kept and field in ("x", "y") and not self._text(row, field):
            return MISSING_TINT
        return None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        """A change in a selected row is made in every selected row."""
        selected = self._selected()
        rows = selected if index.row() in selected else [index.row()]
        if role == Role.CheckStateRole:
            is_kept = Qt.CheckState(value) == Qt.CheckState.Checked
            self.left_out = self.left_out.difference(rows) if is_kept else self.left_out.union(rows)
            self._show()
        elif value != self.data(index):
            self._guard(self._type, rows, FIELDS[index.column()], value.strip())
        return True

    def _type(self, rows: list[int], field: str, text: str) -> None:
        if field in ("x", "y"):
            self._correct(self.at_same_points(rows), {field: parse_length(text) if text else None})
        elif field != "role":
            self._correct(rows, {field: text})
        elif text.lower() in ROLES:
            self._correct(rows, {field: ROLES[text.lower()]})
        else:
            raise SurveyError(f"“{text[:40]}” is not a role. Type train or test.")

    def _correct(self, rows: Iterable[int], values: Mapping[str, Any]) -> None:
        for row in rows:
            self.corrections.setdefault(row, {}).update(values)
            self.logs[row] = self._corrected(row)
        self._show()

    def _corrected(self, row: int) -> ListedLog:
        x, y = self._coordinate(row, "x"), self._coordinate(row, "y")
        names = {field: value for field, value in self.corrections.get(row, {}).items() if field not in ("x", "y")}
        return replace(self.named.logs[row], xy=None if x is None or y is None else (x, y), **names)

    def _coordinate(self, row: int, axis: str) -> float | None:
        proposed = self.named.logs[row].xy
        return self.corrections.get(row, {}).get(axis, proposed and proposed["xy".index(axis)])

    def _text(self, row: int, field: str) -> str:
        if field not in ("x", "y"):
            return getattr(self.logs[row], field)
        metres = self._coordinate(row, field)
        return "" if metres is None else f"{metres:z.2f}"

    def _show(self) -> None:
        self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, len(FIELDS) - 1))
        self.changed.emit()


def _point_of(log: ListedLog) -> tuple[str, str, str]:
    """Until the user has said what the rest of a name means, it may be another place."""
    return log.point, log.unexplained, log.floor
