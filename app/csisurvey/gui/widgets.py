"""The small controls that panels share, each with its tooltip.

PySide6 takes any Qt property as a constructor keyword, but mypy knows only a class's own. Use setters for the others.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QHeaderView,
    QPushButton,
    QTableWidget,
    QToolButton,
    QWidget,
)

from csisurvey.capture.network import LOOPBACK
from csisurvey.exchange.cells import as_text
from csisurvey.gui import style

ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)  # the main one, and the keypad's

AnyWidget = TypeVar("AnyWidget", bound=QWidget)


def with_tip(widget: AnyWidget, tip: str) -> AnyWidget:
    widget.setToolTip(tip)
    return widget


def button(text: str, tip: str, slot: Callable[[], object] | None = None) -> QPushButton:
    made = with_tip(QPushButton(text, autoDefault=False), tip)
    if slot:
        made.clicked.connect(lambda: slot())  # without Qt's `checked` argument
    return made


def start_button(text: str, tip: str) -> QPushButton:
    """Return the large button that starts a panel's long job."""
    made = button(text, tip)
    made.setIcon(style.icon("play"))
    made.setMinimumHeight(40)
    return made


def icon_button(text: str, icon: str, tip: str, checkable: bool = False) -> QToolButton:
    """Return a button that shows only its icon. Screen readers speak its text."""
    made = with_tip(QToolButton(), tip)
    made.setText(text)
    made.setIcon(style.icon(icon))
    made.setCheckable(checkable)
    return made


def check_box(text: str, tip: str, checked: bool = False) -> QCheckBox:
    box = with_tip(QCheckBox(text), tip)
    box.setChecked(checked)
    return box


def narrow_combo_box(tip: str, characters: int = 0) -> QComboBox:
    """Return a list that asks for room for only so many characters, so that a long name cannot widen its panel."""
    box = with_tip(QComboBox(minimumContentsLength=characters), tip)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return box


def list_networks(box: QComboBox) -> None:
    """Fill a list with the addresses that this machine can listen on, and choose loopback."""
    from PySide6.QtNetwork import QNetworkInterface

    box.clear()
    box.addItem(f"This machine only ({LOOPBACK})", LOOPBACK)
    for interface in QNetworkInterface.allInterfaces():
        for ip in (entry.ip() for entry in interface.addressEntries()):
            if ip.protocol() == ip.protocol().IPv4Protocol and not ip.isLoopback():
                box.addItem(f"{interface.humanReadableName()} ({ip.toString()})", ip.toString())


def copy_table(rows: Iterable[Iterable[str]]) -> None:
    """Put rows on the clipboard for a spreadsheet. No name can run there as a formula, or spill into another cell."""
    lines = ("\t".join(as_text(" ".join(cell.split())) for cell in row) for row in rows)
    QApplication.clipboard().setText("\n".join(lines))


class CompactTable(QTableWidget):
    """A few rows that are only read, and are all shown at once."""

    def __init__(self) -> None:
        super().__init__()
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)

    def fit_to_cells(self) -> None:
        """The first column takes the width that is left."""
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        height = self.horizontalHeader().sizeHint().height() + self.verticalHeader().length()
        self.setFixedHeight(height + 2 * self.frameWidth())
