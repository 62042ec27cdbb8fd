"""The controls around a folder's list of logs."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from csisurvey.errors import SurveyError
from csisurvey.exchange.log_folder import LogFolder
from csisurvey.exchange.log_names import Meaning, Reading
from csisurvey.exchange.proposal import describe_positions, unexplained_parts
from csisurvey.gui import style
from csisurvey.gui.dialogs import guarded
from csisurvey.gui.exchange.log_list import FIELDS, LogList
from csisurvey.gui.widgets import button, check_box, with_tip
from csisurvey.site.plans.lengths import parse_length
from csisurvey.wording import counted, quoted

MEANINGS: dict[str, Meaning | None] = {
    "Choose…": None,
    "receivers": "receiver",
    "repeat visits": "visit",
    "floors": "floor",
    "different places": "place",
}
NOTE_CHARACTERS = 300  # the rest is in the tooltip, so that the list keeps its room


class LogPanel(QWidget):
    def __init__(self, found: LogFolder, receivers: tuple[str, ...]) -> None:
        super().__init__()
        self._receivers = receivers
        self._step_m = 1.0
        self.model = LogList(found.files, Reading(receivers=receivers), self.selected, partial(guarded, self))
        named = self.model.named
        self.title = style.plain_label(f"{counted(len(found.files), 'log')} in {found.path.absolute().name}")
        self.title.setStyleSheet("font-weight: bold")
        self.example = style.plain_label()
        notes = " ".join(found.notes)
        shortened = notes if len(notes) <= NOTE_CHARACTERS else f"{notes[:NOTE_CHARACTERS]}…"
        self.notes = with_tip(style.plain_label(shortened), style.plain_tip(notes))
        tip = f"They were not taken for that, because {named.doubt}" if named.doubt else "Untick if they are labels"
        caption = style.plain_caption(f"Numbers such as {named.bare_pair} are x and y")
        self.numbers = check_box(caption, tip, checked=not named.doubt)
        self.step = with_tip(QLineEdit("1 m"), "The unit of the positions in the names, or the spacing of their grid")
        self.question = style.plain_label(wrap=False)
        self.meaning = with_tip(QComboBox(), "This part of the names tells logs apart, but does not say how")
        self.meaning.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.filter = QLineEdit(placeholderText="Show only names with…", clearButtonEnabled=True)
        self.filter.setToolTip("Find the logs of one place or receiver, to select and change them together")
        self.view = self._table()
        self.status = style.plain_label()
        self.save = button("Save as table…", "Write this list as a table, to finish or import later")
        self.cancel = button("Cancel", "Close the list without importing")
        self.accept = button("Import", "Add the ticked logs to the project. Undo takes them out again")
        self.accept.setIcon(style.icon("import"))
        self._lay_out()
        self.notes.setVisible(bool(notes))
        self.form.setRowVisible(self.numbers, bool(named.bare_pair))

        self.numbers.toggled.connect(self._read_again)
        self.step.editingFinished.connect(lambda: guarded(self, self._set_step))
        self.meaning.currentIndexChanged.connect(self._choose_meaning)
        self.filter.textChanged.connect(self._filter)
        self.model.changed.connect(self._show_status)
        self._read_again()

    def selected(self) -> list[int]:
        ranges = self.view.selectionModel().selection()
        rows = {row for part in ranges.toList() for row in range(part.top(), part.bottom() + 1)}
        return sorted(row for row in rows if not self.view.isRowHidden(row))

    def select(self, rows: list[int]) -> None:
        if any(map(self.view.isRowHidden, rows)):
            self.filter.clear()
        selection = QItemSelection()
        for row in rows:
            selection.select(self.model.index(row, 0), self.model.index(row, len(FIELDS) - 1))
        self.view.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        if rows:
            self.view.scrollTo(self.model.index(rows[0], 0), QAbstractItemView.ScrollHint.PositionAtCenter)

    def _table(self) -> QTableView:
        view = QTableView(wordWrap=False)
        view.setModel(self.model)
        view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        view.setTextElideMode(Qt.TextElideMode.ElideLeft)  # names differ at their ends
        view.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        header = view.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, field in enumerate(FIELDS[1:], 1):
            widest = "Receiver" if field in ("receiver", "point") else "-00.00"
            header.resizeSection(column, self.fontMetrics().horizontalAdvance(widest) + 14)
        return view

    def _lay_out(self) -> None:
        self.form = QFormLayout()
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.FieldsStayAtSizeHint)
        self.form.addRow(self.numbers)
        self.form.addRow("1 in a name stands for", self.step)
        self.form.addRow(self.question, self.meaning)
        buttons = QHBoxLayout()
        buttons.addWidget(self.save)
        buttons.addStretch()
        buttons.addWidget(self.cancel)
        buttons.addWidget(self.accept)
        column = QVBoxLayout(self)
        for label in (self.title, self.notes, self.example):
            column.addWidget(label)
        column.addLayout(self.form)
        column.addWidget(self.filter)
        column.addWidget(self.view, 1)
        column.addWidget(self.status)
        column.addLayout(buttons)

    def _set_step(self) -> None:
        typed = self.step.text()
        self.step.setText(f"{self._step_m:g} m")
        if (step_m := parse_length(typed)) <= 0:
            raise SurveyError("1 in a name must stand for a length above 0.")
        self.step.setText(f"{step_m:g} m")
        if step_m != self._step_m:
            self._step_m = step_m
            self._choose_meaning()

    def _read_again(self) -> None:
        """Other parts of the names may now be unexplained, so an earlier answer does not hold."""
        with QSignalBlocker(self.meaning):
            self.meaning.clear()
            self.meaning.addItems(list(MEANINGS))
        self._choose_meaning()
        if all(log.xy for log in self.model.named.logs):  # the names have already said which places differ
            self.meaning.removeItem(list(MEANINGS.values()).index("place"))
        parts = unexplained_parts(self.model.named.logs)
        self.question.setText(f"{quoted([part[:20] for part in parts], most=2)} in the names are")
        self.form.setRowVisible(self.meaning, bool(parts))

    def _choose_meaning(self) -> None:
        meaning = MEANINGS[self.meaning.currentText()]
        reading = Reading(None, self._step_m, meaning, self._receivers)
        if self.numbers.isChecked() == bool(self.model.named.doubt):  # the user has overruled what the names suggest
            reading = replace(reading, numbers="positions" if self.numbers.isChecked() else "labels")
        self.model.read(reading)
        self.example.setText(describe_positions(self.model.named.logs))
        self.form.setRowVisible(self.step, any(log.xy for log in self.model.named.logs))

    def _filter(self, text: str) -> None:
        for row, log in enumerate(self.model.logs):
            self.view.setRowHidden(row, text.casefold() not in log.file.casefold())

    def _show_status(self) -> None:
        logs = list(self.model.kept().values())
        unplaced = sum(log.xy is None for log in logs)
        places = counted(len({(log.floor, log.xy) for log in logs}), "point")
        receivers = counted(len({log.receiver.casefold() for log in logs}), "receiver")
        if not logs:
            missing = "Tick the logs to import."
        elif parts := unexplained_parts(logs):
            missing = f"Choose, above the list, what {quoted(parts[:1])} in a name means."
        elif unplaced:
            missing = f"Still to place: {counted(unplaced, 'log')}. Click the plan, or type x and y."
        else:
            missing = ""
        self.status.setText(missing or f"Ready: {counted(len(logs), 'log')} at {places}, from {receivers}.")
        self.accept.setEnabled(not missing)
        self.save.setEnabled(bool(logs))
