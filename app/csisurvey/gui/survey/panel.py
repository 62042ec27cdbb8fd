"""The Points dock: how long to capture, the table of points, and the selected point's CSI."""

from functools import partial

from PySide6.QtCore import QEvent, QItemSelection, QItemSelectionModel, Qt
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QDoubleSpinBox, QGridLayout, QLabel, QTableView, QToolButton, QVBoxLayout, QWidget

from csisurvey.gui import style
from csisurvey.gui.dialogs import guarded
from csisurvey.gui.survey.table import NOTE, PointsTable
from csisurvey.gui.survey.visits import Visits
from csisurvey.gui.widgets import with_tip
from csisurvey.gui.workspace import Workspace
from csisurvey.survey.items import Capture, Options, Point

# Field of Options: label, least, most, decimals, suffix, tooltip
LIMITS = {
    "capture_packets": ("Packets", 1, 100_000, 0, "", "A capture goes on until it has this many packets"),
    "capture_seconds": ("At least", 0, 3600, 1, " s", "A capture also lasts at least this long"),
    "countdown_seconds": ("Countdown", 0, 60, 0, " s", "Time to get into position before a capture starts"),
}
COLUMN_WIDTHS = (44, 56, 56, 64, 52, 50)


class NumberBox(QDoubleSpinBox):
    """Takes what was typed when Space is pressed, and leaves that key to start a capture."""

    def event(self, event: QEvent) -> bool:
        may_be_shortcut = event.type() == QEvent.Type.ShortcutOverride
        if may_be_shortcut and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Space:
            self.interpretText()
            return False
        return super().event(event)


class PointsPanel(QWidget):
    def __init__(self, workspace: Workspace, point_actions: list[QAction]) -> None:
        super().__init__()
        self._workspace = workspace
        self._project = workspace.project
        self._syncing = False
        self.summary = style.plain_label()
        self.model = PointsTable(workspace, partial(guarded, self))
        self.table = self._make_table(point_actions)
        self.visits = Visits(workspace)
        self.limits: dict[str, QDoubleSpinBox] = {}
        column = QVBoxLayout(self)
        column.addLayout(self._make_limits())
        column.addWidget(self.summary)
        column.addWidget(self.table, 1)
        buttons = QGridLayout()
        for index, action in enumerate(point_actions):
            button = QToolButton()
            button.setDefaultAction(action)
            button.setSizePolicy(self.table.sizePolicy().horizontalPolicy(), button.sizePolicy().verticalPolicy())
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            buttons.addWidget(button, *divmod(index, 3))
        column.addLayout(buttons)
        column.addWidget(self.visits)
        self.table.selectionModel().selectionChanged.connect(self._select_on_plan)
        self.model.modelReset.connect(self._select_in_table)
        workspace.selection_changed.connect(self._select_in_table)
        workspace.watch([Options], self._show_limits)
        workspace.watch([Point, Capture], self._summarise)

    def _make_table(self, actions: list[QAction]) -> QTableView:
        table = QTableView(showGrid=False, wordWrap=False)
        table.setAlternatingRowColors(True)
        table.setMinimumHeight(120)
        table.setModel(self.model)
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.setEditTriggers(QTableView.EditTrigger.DoubleClicked | QTableView.EditTrigger.EditKeyPressed)
        table.setToolTip("Double-click x, y or a note to type it. F2 edits all the selected rows at once")
        table.setSizeAdjustPolicy(QTableView.SizeAdjustPolicy.AdjustIgnored)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        table.horizontalHeader().setStretchLastSection(True)
        table.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        table.setSortingEnabled(True)
        for column, width in enumerate(COLUMN_WIDTHS):
            table.setColumnWidth(column, width)
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        table.addActions(actions)
        return table

    def _make_limits(self) -> QGridLayout:
        grid = QGridLayout()
        for column, (field, (label, least, most, decimals, suffix, tip)) in enumerate(LIMITS.items()):
            box = with_tip(NumberBox(decimals=decimals, minimum=least, maximum=most, suffix=suffix), tip)
            box.setKeyboardTracking(False)
            box.valueChanged.connect(lambda value, field=field: guarded(self, self._set_limit, field, value))
            self.limits[field] = box
            grid.addWidget(QLabel(label), 0, column)
            grid.addWidget(box, 1, column)
        return grid

    def _set_limit(self, field: str, value: float) -> None:
        if (old := getattr(self._project.options, field)) != value:
            with self._project.edit("Change the capture's length") as edit:
                edit.change(edit.options, **{field: type(old)(value)})

    def _show_limits(self) -> None:
        for field, box in self.limits.items():
            box.blockSignals(True)
            box.setValue(getattr(self._project.options, field))
            box.blockSignals(False)

    def _summarise(self) -> None:
        rows, floor = self.model.rows, self._workspace.floor
        planned = [row for row in rows if row.role == "planned"]
        walks = self._project.walks_on(floor)
        counts = {"captured": len(rows) - len(planned), "planned": len(planned)}
        counts["walks" if len(walks) > 1 else "walk"] = len(walks)
        text = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        self.summary.setText(text or "No points yet. In Survey, click the plan where you stand.")

    def _select_on_plan(self) -> None:
        if not self._syncing:
            self._syncing = True
            selection = self.table.selectionModel().selection()
            spans = [selection.at(number) for number in range(selection.count())]
            rows = (row for span in spans for row in range(span.top(), span.bottom() + 1))
            self._workspace.select(self.model.rows[row].point for row in rows)
            self._syncing = False

    def _select_in_table(self) -> None:
        if self._syncing:
            return
        selected = set(self._workspace.selection)
        selection = QItemSelection()
        for index, row in enumerate(self.model.rows):
            if row.point in selected:
                selection.select(self.model.index(index, 0), self.model.index(index, NOTE))
        self._syncing = True
        self.table.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._syncing = False
        if not selection.isEmpty():
            self.table.scrollTo(selection.first().topLeft())
