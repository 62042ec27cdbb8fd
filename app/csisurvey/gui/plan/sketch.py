"""The base of the Plan stage's tools, and the marks that they show while they work."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from csisurvey.gui import style
from csisurvey.gui.canvas.tool import Tool
from csisurvey.gui.canvas.view import Canvas, Z
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import XY, Floor, Shape
from csisurvey.site.plans.snapping import Snapper
from csisurvey.survey.project import Edit

SNAP_PX = 10  # further makes corners easier to hit, and spots near them harder


class Sketch:
    """Lines, handles and captions over the plan. They are in the scene only while there is something to show."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._marks: list[pg.GraphicsObject] = []

    def clear(self) -> None:
        while self._marks:
            self._canvas.remove(self._marks.pop())

    def line(self, vertices: Sequence[XY] | np.ndarray, colour: str = style.BLUE) -> None:
        self._add(pg.PlotCurveItem(*np.reshape(vertices, (-1, 2)).T, pen=pg.mkPen(colour, width=2.5)))

    def dots(self, positions: Sequence[XY] | np.ndarray, symbol: str = "o", size: int = 10) -> None:
        brush = pg.mkBrush("w" if size < 20 else None)
        xy = np.reshape(positions, (-1, 2))
        self._add(pg.ScatterPlotItem(pos=xy, symbol=symbol, size=size, pen=pg.mkPen(style.BLUE, width=2), brush=brush))

    def caption(self, xy: XY, text: str) -> None:
        caption = pg.TextItem(text, style.INK, anchor=(-0.15, 1.3), fill=pg.mkBrush(255, 255, 255, 220))
        caption.setPos(*xy)
        self._add(caption)

    def _add(self, mark: pg.GraphicsObject) -> None:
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
        self.workspace.watch([Shape], self._forget_shapes)
        self.workspace.watch([Floor], lambda: self.restart() if self.canvas.tool is self else None)

    @property
    def floor(self) -> Floor:
        return self.project.floors[self.workspace.floor]

    @property
    def shapes(self) -> list[Shape]:
        return [shape for shape in self.project.shapes.values() if shape.floor == self.workspace.floor]

    @property
    def snapper(self) -> Snapper:
        self._snapper = self._snapper or Snapper(self.shapes)
        return self._snapper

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
        if self.canvas.modifiers & Qt.KeyboardModifier.ShiftModifier:
            return xy
        return (snapper or self.snapper).snap(xy, self.reach, drawn).xy

    def _forget_shapes(self) -> None:
        self._snapper = None
