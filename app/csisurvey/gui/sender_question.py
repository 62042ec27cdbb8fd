"""Asking which transmitter was carried, where the captures do not show it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QListWidget, QVBoxLayout, QWidget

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


def ask_for_sender(window: MainWindow, then: Callable[[], object]) -> None:
    """Call `then`, after asking for the sender and storing it if that is unsettled. Cancel calls nothing."""
    project = window.workspace.project
    if not (heard := _senders_to_choose_from(project)):
        then()
        return
    dialog = SenderDialog(heard, window)

    def store_and_go_on() -> None:
        with project.edit("Choose the transmitter") as edit:
            choose_sender(edit, dialog.senders[dialog.list.currentRow()])
        then()

    dialog.accepted.connect(lambda: guarded(window, store_and_go_on))
    dialog.open()


def _senders_to_choose_from(project: Project) -> Counter[int]:
    with suppress(SurveyError):  # any other refusal is for the work that follows to report
        try:
            _ = project.selection
        except SenderNeeded as needed:
            return needed.heard
    return Counter()


class SenderDialog(QDialog):
    """No sender is chosen at first, so that Enter cannot pick a neighbour."""

    def __init__(self, heard: Counter[int], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose the transmitter")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.senders = [sender for sender, _ in heard.most_common()]
        self.list = QListWidget()
        self.list.addItems([f"{label(sender)} ({heard[sender]:,} records)" for sender in self.senders])
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        use = buttons.addButton("Use this transmitter", QDialogButtonBox.ButtonRole.AcceptRole)
        use.setEnabled(False)
        self.list.itemSelectionChanged.connect(lambda: use.setEnabled(bool(self.list.selectedItems())))
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        for widget in (style.plain_label(QUESTION), self.list, buttons):
            column.addWidget(widget)
