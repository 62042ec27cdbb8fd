"""The full-screen display: the plan, and where each device is in letters that read across a room."""

from typing import cast

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from csisurvey.gui import style
from csisurvey.gui.canvas.view import Canvas
from csisurvey.gui.track.cards import Cards
from csisurvey.gui.widgets import button

SIDE_SHARE = 0.26  # of the screen's width
LETTER_SCALE = 1.7


class Display(QWidget):
    """Borrows the window's own plan view, so it shows the same layers, and hands it back on closing."""

    closed = Signal()

    def __init__(self, window: QWidget, canvas: Canvas) -> None:
        super().__init__(window, Qt.WindowType.Window)
        self.setWindowTitle("Tracking")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.cards = Cards(LETTER_SCALE)
        self.status = style.plain_label()
        self._canvas = canvas
        self._view = canvas.box.viewRect()
        self._canvas_layout = cast(QBoxLayout, cast(QWidget, canvas.parent()).layout())
        self._canvas_index = self._canvas_layout.indexOf(canvas)
        leave = button("Leave full screen", "Go back to the window (Esc)", self.close)
        side = QWidget()
        column = QVBoxLayout(side)
        column.setSpacing(14)
        column.addWidget(self.cards)
        column.addStretch()
        column.addWidget(self.status)
        column.addWidget(leave)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setWidget(side)
        scroller.setFixedWidth(int(window.screen().size().width() * SIDE_SHARE))
        row = QHBoxLayout(self)
        row.setSpacing(0)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(canvas, 1)
        row.addWidget(scroller)
        for key in ("Esc", "F11"):
            QShortcut(QKeySequence(key), self).activated.connect(self.close)
        self.setGeometry(window.screen().geometry())
        self.showFullScreen()
        self.activateWindow()

    def closeEvent(self, event: QCloseEvent) -> None:
        self._canvas_layout.insertWidget(self._canvas_index, self._canvas, 1)
        self._canvas.box.setRange(self._view, padding=0)
        self.closed.emit()
