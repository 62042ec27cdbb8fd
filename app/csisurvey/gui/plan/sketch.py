"""The base of the Plan stage's tools, and the marks that they show while they work."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainterPath
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPathItem

from csisurvey.gui import style, theme
from csisurvey.gui.canvas.drawn import path_through
from csisurvey.gui.canvas.overlay import HALO
from csisurvey.gui.canvas.tool import Tool
from csisurvey.gui.canvas.view import Canvas, Z
from csisurvey.gui.plan.picture_lines import PictureLines
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import XY, Floor, Shape
from csisurvey.site.plans.snapping import Snapper
from csisurvey.survey.project import Edit

SNAP_PX = 10  # further makes corners easier to hit, and spots near them harder


class Sketch:
    """Lines, handles and captions over the plan. They are in the scene only while there is something to show."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._marks: list[QGraphicsItem] = []

    def clear(self) -> None:
        while self._marks:
            self._canvas.remove(self._marks.pop())

    def line(self, vertices: Sequence[XY] | np.ndarray, colour: str = style.BLUE) -> None:
        self._add(pg.PlotCurveItem(*np.reshape(vertices, (-1, 2)).T, pen=pg.mkPen(theme.adapt(colour), width=2.5)))

    def lines(self, lines: Iterable[Sequence[XY]], colour: str, width: float = 2.5, dashed: bool = False) -> None:
        mark = QGraphicsPathItem(path_through(lines))
        dashes = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        mark.setPen(pg.mkPen(theme.adapt(colour), width=width, style=dashes))
        self._add(mark)

    def box(self, corner: XY, opposite: XY) -> None:
        (left, bottom), (right, top) = corner, opposite
        self.lines([[corner, (right, bottom), opposite, (left, top), corner]], style.GREY, 1.5, dashed=True)

    def area(self, outline: QPainterPath, colour: QColor) -> None:
        mark = QGraphicsPathItem(outline)
        mark.setPen(pg.mkPen(None))
        mark.setBrush(colour)
        self._add(mark)

    def dots(self, positions: Sequence[XY] | np.ndarray, symbol: str = "o", size: int = 10) -> None:
        brush = pg.mkBrush("w" if size < 20 else None)
        xy = np.reshape(positions, (-1, 2))
        pen = pg.mkPen(theme.adapt(style.BLUE), width=2)
        self._add(pg.ScatterPlotItem(pos=xy, symbol=symbol, size=size, pen=pen, brush=brush))

    def caption(self, xy: XY, text: str) -> None:
        caption = pg.TextItem(text, theme.adapt(style.INK), anchor=(-0.15, 1.3), fill=theme.adapt(HALO))
        caption.setPos(*xy)
        self._add(caption)

    def _add(self, mark: QGraphicsItem) -> None:
        self._marks.append(self._canvas.add(mark, Z.TOOL))


class PlanTool(Tool):
    """Work under way is dropped when another tool is chosen, or when the floor or its picture changes."""

    cursor = Qt.CursorShape.CrossCursor

    def __init__(self, window: MainWindow) -> None:
        self.window = window
        self.canvas = window.canvas
        self.workspace = window.workspace
        self.project = window.workspace.project
        self.sketch = Sketch(window.canvas)
        self._snapper: Snapper | None = None
        self.picture_lines = PictureLines.of(window)
        self.picture_lines.traced.connect(self._forget_lines)
        self.workspace.watch([Shape, Floor], self._forget_lines)
        self.workspace.watch([Floor], self._restart_if_in_use)

    @property
    def floor(self) -> Floor:
        return self.project.floors[self.workspace.floor]

    @property
    def shapes(self) -> list[Shape]:
        return self.project.shapes_on(self.workspace.floor)

    @property
    def snapper(self) -> Snapper:
        self._snapper = self._snapper or self.snapper_for(self.shapes)
        return self._snapper

    def snapper_for(self, shapes: Sequence[Shape]) -> Snapper:
        """Snap to these shapes, and to the picture's lines once `picture_lines` has traced them."""
        plan = self.floor.plan
        return Snapper(shapes, self.picture_lines.segments(plan) if plan else None)

    @property
    def shift_held(self) -> bool:
        return bool(self.canvas.modifiers & Qt.KeyboardModifier.ShiftModifier)

    @property
    def reach(self) -> float:
        return SNAP_PX * self.canvas.metres_per_pixel

    def activate(self) -> None:
        self.restart()

    def deactivate(self) -> None:
        self.sketch.clear()

    def restart(self) -> None:
        self.sketch.clear()

    def say(self, hint: str) -> None:
        if self.canvas.tool is self and self.window.banner.optional:
            self.window.banner.clear_news()
        self.hint = hint
        self.canvas.tool_changed.emit()

    def edit(self, label: str) -> AbstractContextManager[Edit]:
        return self.project.edit(label)

    def snap(self, xy: XY, drawn: Sequence[XY] = (), snapper: Snapper | None = None) -> XY:
        """Snap, unless Shift is held."""
        if self.shift_held:
            return xy
        return (snapper or self.snapper).snap(xy, self.reach, drawn).xy

    def _restart_if_in_use(self) -> None:
        if self.canvas.tool is self:
            self.restart()

    def _forget_lines(self) -> None:
        self._snapper = None
