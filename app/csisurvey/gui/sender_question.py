"""Asking which transmitter was carried, where the captures do not show it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QListWidget, QVBoxLayout, QWidget

from csisurvey.errors import SurveyError
from csisurvey.gui import style
from csisurvey.gui.dialogs import guarded
from csisurvey.radio.senders import label
from csisurvey.survey.choices import choose_sender
from csisurvey.survey.project import Project
from csisurvey.survey.surveyed_sender import SenderNeeded

if TYPE_CHECKING:
    from csisurvey.gui.window import MainWindow

QUESTION = "Which transmitter was carried? The survey is made of its packets alone. The busiest may be a neighbour's."
FIXED_QUESTION = "Which transmitters stood still? Click each one. Packets from the others are not kept."


def ask_for_sender(
    window: MainWindow, then: Callable[[], object], if_fixed: Callable[[list[int]], object] | None = None
) -> None:
    """Call `then`, after asking for the sender and storing it if that is unsettled. Cancel calls nothing.

    With `if_fixed`, the user may answer that the receiver was carried. It is then called with the fixed senders.
    """
    project = window.workspace.project
    if not (heard := _senders_to_choose_from(project)):
        then()
        return
    dialog = SenderDialog(heard, window, may_be_fixed=if_fixed is not None)

    def store_and_go_on() -> None:
        if if_fixed and dialog.receiver_carried.isChecked():
            if_fixed(dialog.chosen())
            return
        with project.edit("Choose the transmitter") as edit:
            choose_sender(edit, dialog.chosen()[0])
        then()

    dialog.accepted.connect(lambda: guarded(window, store_and_go_on))
    dialog.open()


def ask_for_fixed_senders(window: MainWindow, heard: Counter[int], then: Callable[[list[int]], object]) -> None:
    """Ask which senders stood still, where the set-up says already that the receiver was carried."""
    dialog = SenderDialog(heard, window, may_be_fixed=False)
    dialog.setWindowTitle("Choose the fixed transmitters")
    dialog.receiver_carried.setChecked(True)
    dialog.accepted.connect(lambda: guarded(window, then, dialog.chosen()))
    dialog.open()


def _senders_to_choose_from(project: Project) -> Counter[int]:
    try:
        _ = project.selection
    except SenderNeeded as needed:
        return needed.heard
    except SurveyError:
        pass  # any other refusal is for the work that follows to report
    return Counter()


class SenderDialog(QDialog):
    """No sender is chosen at first, so that Enter cannot pick a neighbour."""

    def __init__(self, heard: Counter[int], parent: QWidget, may_be_fixed: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose the transmitter")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.senders = [sender for sender, _ in heard.most_common()]
        self._question = style.plain_label()
        self.list = QListWidget()
        self.list.addItems([f"{label(sender)} ({heard[sender]:,} records)" for sender in self.senders])
        self.receiver_carried = QCheckBox("I carried the receiver, and the transmitters stood still")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self._use = buttons.addButton("", QDialogButtonBox.ButtonRole.AcceptRole)
        self._use.setEnabled(False)
        self.list.itemSelectionChanged.connect(lambda: self._use.setEnabled(bool(self.chosen())))
        self.receiver_carried.toggled.connect(self._ask)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        for widget in (self._question, self.list, self.receiver_carried, buttons):
            column.addWidget(widget)
        self.receiver_carried.setVisible(may_be_fixed)
        self._ask(fixed=False)

    def chosen(self) -> list[int]:
        return [sender for row, sender in enumerate(self.senders) if self.list.item(row).isSelected()]

    def _ask(self, fixed: bool) -> None:
        modes = QListWidget.SelectionMode
        self.list.clearSelection()
        self.list.setSelectionMode(modes.MultiSelection if fixed else modes.SingleSelection)
        self._question.setText(FIXED_QUESTION if fixed else QUESTION)
        self._use.setText("Use these" if fixed else "Use this transmitter")
