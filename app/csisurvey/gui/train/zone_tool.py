"""Drawing a zone, a corner at a time."""

from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from csisurvey.gui import style
from csisurvey.gui.canvas.tool import Tool
from csisurvey.gui.canvas.view import Canvas, Z
from csisurvey.site.layout import XY


class ZoneTool(Tool):
    hint = "Click the zone's corners, then its first corner or Enter to finish. Backspace takes a corner back."
    cursor = Qt.CursorShape.CrossCursor

    def __init__(
        self, canvas: Canvas, started: Callable[[], object], finished: Callable[[tuple[XY, ...]], object]
    ) -> None:
        self._canvas, self._started, self._finished = canvas, started, finished
        self._corners: list[XY] = []
        self._outline = canvas.add(pg.PlotCurveItem(pen=pg.mkPen(style.BLUE, width=2)), Z.TOOL)

    def activate(self) -> None:
        self._started()

    def deactivate(self) -> None:
        self._corners = []
        self._outline.clear()

    def hover(self, xy: XY) -> None:
        self._outline.setData(*np.array([*self._corners, xy, *self._corners[:1]]).T)

    def click(self, xy: XY) -> None:
        if len(self._corners) > 2 and self._canvas.nearest(np.array(self._corners[:1]), xy) is not None:
            self._finish()
        else:
            self._corners.append((round(xy[0], 2), round(xy[1], 2)))
            self.hover(xy)

    def double_click(self, xy: XY) -> None:
        self._finish()

    def key(self, event: QKeyEvent) -> bool:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._finish()
        elif event.key() == Qt.Key.Key_Backspace and self._corners:
            self.hover(self._corners.pop())
        else:
            return False
        return True

    def _finish(self) -> None:
        if len(self._corners) > 2:
            corners = tuple(self._corners)
            self.deactivate()
            self._finished(corners)
