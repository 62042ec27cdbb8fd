"""Devices on the plan: a dot, its radius and its trail, and the likelihood as a glow beneath."""

from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPainterPath, QPen, QPixmap
from PySide6.QtWidgets import (
    QGraphicsItem,
    QGraphicsPathItem,
    QGraphicsPixmapItem,
    QStyleOptionGraphicsItem,
    QWidget,
)

from csisurvey.gui import style
from csisurvey.gui.canvas.picture import qt_transform
from csisurvey.gui.canvas.view import Canvas, Z
from csisurvey.models.grid import Grid
from csisurvey.site.layout import Affine
from csisurvey.site.plans import transforms
from csisurvey.survey.devices import numbered_name
from csisurvey.tracking.recorded import Sighting

BROWN = "#8c6239"  # in place of black, which the dark theme would hide
COLOURS = (style.BLUE, style.RED, style.GREEN, style.PURPLE, style.ORANGE, BROWN, style.SKY)
DOT_PX = 11
BRIGHTEST_CELLS = 8  # these glow at full strength: more widen the glow, and flatten its peak
GLOW_COLOUR = "#ffb000"
GLOW_OPACITY = 0.7


def colour_of(sighting: Sighting) -> QColor:
    """Grey says that the position is not to be trusted."""
    return QColor(COLOURS[(sighting.sender - 1) % len(COLOURS)] if sighting.trusted else style.GREY)


def _faded(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)


class SmoothPath(QGraphicsPathItem):
    """Its pen's width is in pixels. Qt would take that for metres, and repaint far more of the plan than needed."""

    margin_m = 0.0

    def boundingRect(self) -> QRectF:
        return self.path().boundingRect().adjusted(-self.margin_m, -self.margin_m, self.margin_m, self.margin_m)

    def draw(self, path: QPainterPath, colour: QColor, width_px: float, metres_per_pixel: float) -> None:
        self.prepareGeometryChange()
        self.margin_m = width_px * metres_per_pixel
        self.setPath(path)
        self.setPen(pg.mkPen(colour, width=width_px))

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        super().paint(painter, option, widget)


class Dot(QGraphicsItem):
    """The same size at any zoom. It is hollow, with a question mark, where the CSI fits nowhere."""

    def __init__(self) -> None:
        super().__init__()
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIgnoresTransformations)
        self.colour = QColor()
        self.hollow = False

    def boundingRect(self) -> QRectF:
        return QRectF(-DOT_PX - 2, -DOT_PX - 2, 2 * DOT_PX + 4, 2 * DOT_PX + 4)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        fill, line = (QColor("white"), self.colour) if self.hollow else (self.colour, QColor("white"))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(fill)
        painter.setPen(QPen(line, 2.5))
        painter.drawEllipse(QRectF(-DOT_PX, -DOT_PX, 2 * DOT_PX, 2 * DOT_PX))
        font = QFont()
        font.setBold(True)
        font.setPixelSize(DOT_PX + 2)
        painter.setFont(font)
        painter.drawText(self.boundingRect(), Qt.AlignmentFlag.AlignCenter, "?" if self.hollow else "")


class NameTag(QGraphicsItem):
    """A device's name, beside its dot."""

    def __init__(self, dot: Dot) -> None:
        super().__init__(dot)
        self.text = ""
        self._dot = dot
        self._font = QFont()
        self._font.setBold(True)
        self._box = QRectF()

    def set_text(self, text: str) -> None:
        if text != self.text:
            self.prepareGeometryChange()
            self.text = text
            metrics = QFontMetricsF(self._font)
            width, height = metrics.horizontalAdvance(text) + 10, metrics.height() + 2
            self._box = QRectF(DOT_PX + 4, -height / 2, width, height) if text else QRectF()
        self.update()

    def boundingRect(self) -> QRectF:
        return self._box

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self._dot.colour)
        painter.drawRoundedRect(self._box, 4, 4)
        painter.setPen(QColor("white"))
        painter.setFont(self._font)
        painter.drawText(self._box, Qt.AlignmentFlag.AlignCenter, self.text)


class Mark:
    """One device."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self.radius = canvas.add(SmoothPath(), Z.LIVE)
        self.trail = canvas.add(SmoothPath(), Z.LIVE + 1)
        self.dot = canvas.add(Dot(), Z.TOOL - 1)
        self.tag = NameTag(self.dot)
        self.items = (self.radius, self.trail, self.dot)

    def show(self, sighting: Sighting, floor: int, name: str) -> None:
        colour = colour_of(sighting)
        x, y = sighting.xy
        radius = sighting.radius90
        self.dot.setVisible(sighting.floor == floor)
        self.dot.colour = colour
        self.dot.hollow = not sighting.fits
        self.tag.set_text(name)
        self.dot.setPos(x, y)
        self.dot.update()
        self.radius.setVisible(sighting.floor == floor and sighting.fits)
        ring = QPainterPath()
        ring.addEllipse(QPointF(x, y), radius, radius)
        self.radius.setBrush(_faded(colour, 36))
        self.radius.draw(ring, _faded(colour, 150), 1, self._canvas.metres_per_pixel)
        path = QPainterPath()
        for stroke in sighting.trail.strokes(sighting.sender, floor):
            path.addPath(pg.arrayToQPath(*stroke.T))
        self.trail.draw(path, _faded(colour, 170), 2.5, self._canvas.metres_per_pixel)


class Marks:
    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self.by_sender: dict[int, Mark] = {}
        self.glow = canvas.add(QGraphicsPixmapItem(), Z.HEATMAP + 5)
        self.glow.setTransformationMode(Qt.TransformationMode.SmoothTransformation)
        self.glow.setShapeMode(QGraphicsPixmapItem.ShapeMode.BoundingRectShape)

    def show(self, sightings: list[Sighting], name_of: Callable[[int], str], floor: int) -> None:
        """A lone device that has no name needs no tag."""
        for sender in self.by_sender.keys() - {sighting.sender for sighting in sightings}:
            for item in self.by_sender.pop(sender).items:
                self._canvas.remove(item)
        for sighting in sightings:
            if sighting.sender not in self.by_sender:
                self.by_sender[sighting.sender] = Mark(self._canvas)
            name = name_of(sighting.sender)
            tagged = len(sightings) > 1 or name != numbered_name(sighting.sender)
            self.by_sender[sighting.sender].show(sighting, floor, name if tagged else "")

    def show_glow(self, grid: Grid, likelihoods: list[np.ndarray], floor: int, change: Affine) -> None:
        """Show each device's likelihood, [cell]. `change` leads from the grid's coordinates to the plan's."""
        self.glow.setVisible(floor in grid.floor)
        if not self.glow.isVisible():
            return
        # A match with a surveyed spot is one cell that outshines all the rest, so the scale is set by the bulk.
        rank = max(len(grid) - BRIGHTEST_CELLS, 0)
        full_brightness = np.partition(likelihoods, rank, axis=1)[:, rank, None] + 1e-12  # [device, 1]
        brightness = np.sqrt(np.minimum(likelihoods / full_brightness, 1).max(axis=0))  # [cell]
        values, (x0, y0, _, _) = grid.image(brightness, floor)
        alpha = (np.nan_to_num(values) * 255 * GLOW_OPACITY).astype(np.uint32)
        pixels = (alpha << 24) | (QColor(GLOW_COLOUR).rgb() & 0xFFFFFF)  # 0xAARRGGBB
        data = pixels.tobytes()
        rows, columns = pixels.shape
        image = QImage(data, columns, rows, QImage.Format.Format_ARGB32)
        self.glow.setPixmap(QPixmap.fromImage(image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)))
        self.glow.setTransform(qt_transform(transforms.then((grid.square_m, 0, 0, grid.square_m, x0, y0), change)))
