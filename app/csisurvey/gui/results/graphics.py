"""A heatmap and error arrows as items for any view in metres."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap, QTransform
from PySide6.QtWidgets import QGraphicsPixmapItem

from csisurvey.evaluate.evaluation import Spots
from csisurvey.evaluate.heatmap import Heatmap
from csisurvey.gui import style
from csisurvey.gui.results.scales import Scale

MOST_SMOOTH_ARROWS = 300  # wide, smooth lines are too slow to pan with more
HEAD_OF_SITE, HEAD_OF_ARROW, HEAD_ANGLE = 0.014, 0.4, 0.45


class HeatItem(QGraphicsPixmapItem):
    def __init__(self) -> None:
        super().__init__()
        self.heat: Heatmap | None = None
        self.setTransformationMode(Qt.TransformationMode.SmoothTransformation)
        self.setShapeMode(QGraphicsPixmapItem.ShapeMode.BoundingRectShape)

    def show_heat(self, heat: Heatmap | None, colours: Scale | None) -> None:
        self.heat = heat
        self.setPixmap(QPixmap.fromImage(colours.picture(heat.values)) if heat and colours else QPixmap())
        if heat:
            self.setTransform(QTransform(heat.cell_m, 0, 0, heat.cell_m, *heat.origin))


class Arrows(pg.PlotCurveItem):
    """From each true position to its typical fix."""

    def show_spots(self, spots: Spots | None) -> None:
        if spots is None or not len(spots.xy):
            self.clear()
            return
        tail, tip = (xy @ np.array([1, 1j]) for xy in (spots.xy, spots.estimate))
        longest = HEAD_OF_SITE * max(np.ptp(spots.xy, axis=0).max(), 3) * min(10 / np.sqrt(len(tip)), 1)
        head = np.minimum(HEAD_OF_ARROW * abs(tip - tail), longest) * np.exp(1j * np.angle(tail - tip))
        barbs = (tip + head * np.exp(1j * side * HEAD_ANGLE) for side in (1, -1))
        ends = np.column_stack([tail, tip, next(barbs), tip, next(barbs), tip]).ravel()
        smooth = len(tip) <= MOST_SMOOTH_ARROWS
        pen = pg.mkPen(style.RED, width=1.8 if smooth else 1)
        self.setData(ends.real, ends.imag, connect="pairs", pen=pen, antialias=smooth)
