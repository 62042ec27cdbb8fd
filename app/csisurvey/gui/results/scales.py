"""Colour scales, and heatmaps as pictures. Every scale rises steadily in lightness, so any colour vision reads it."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QRect, QRectF, QSizeF, Qt
from PySide6.QtGui import QFontMetrics, QImage, QPainter

from csisurvey.evaluate.figures import ERROR_COLOURS, FAILS, PASSES
from csisurvey.gui import style, theme

CARD_WIDTH = 250
PADDING = 7
MARGIN_PX = 24  # from the plan's corner, clear of the grid's numbers
BAR_HEIGHT = 12
CAUTION = "#a84a00"


class Scale(NamedTuple):
    name: str
    unit: str
    low: float
    high: float
    colours: str
    decimals: int
    open_ended: bool = False  # values above `high` share its colour
    words: tuple[str, str] | None = None  # for `low` and `high`, on a scale that has only those two values
    locked: bool = False

    def text(self, value: float) -> str:
        if self.words:
            for_low, for_high = self.words
            return for_high if value == self.high else for_low
        return f"{self.name} {value:.{self.decimals}f} {self.unit}"

    def ticks(self) -> list[tuple[float, str]]:
        """Return the share of the bar, and the label, of its ends and its middle."""
        if self.words:
            return list(zip((0.25, 0.75), self.words, strict=True))
        low, middle, high = (f"{round(value, 3):g}" for value in np.linspace(self.low, self.high, 3))
        return [(0, low), (0.5, middle), (1, f"{'≥' if self.open_ended else ''}{high} {self.unit}")]

    def picture(self, values: np.ndarray) -> QImage:
        """Colour values [row, column], leaving NaN clear."""
        shade = np.nan_to_num((values - self.low) / (self.high - self.low)).clip(0, 1)
        if self.words:
            shade = shade.round()
        pixels = _colour_table(self.colours)[(255 * shade).round().astype(np.uint8)]
        pixels[np.isnan(values)] = 0
        rows, columns = values.shape
        image = QImage(pixels.tobytes(), columns, rows, QImage.Format.Format_RGBA8888)
        return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


def error_colours(top: float) -> Scale:
    return Scale("error", "m", 0, top, ERROR_COLOURS, 2, open_ended=True)


PASS_OR_FAIL = Scale("", "", 0, 1, "pass or fail", 0, words=("fails", "passes"))


@cache
def _colour_table(name: str) -> np.ndarray:
    if name == PASS_OR_FAIL.colours:
        return pg.ColorMap([0, 1], [FAILS, PASSES]).getLookupTable(nPts=256, alpha=True)
    return pg.colormap.get(name).getLookupTable(nPts=256, alpha=True)


class Legend(pg.GraphicsWidget):
    """A colour bar on a card, with a title and a caution. It is part of the scene, so saved views have it."""

    def __init__(self) -> None:
        super().__init__()
        self.colours: Scale | None = None
        self.title = self.caution = ""
        self._line = QFontMetrics(self.font()).height()
        self.setCacheMode(self.CacheMode.DeviceCoordinateCache)
        theme.follow(self, self.update)

    def show_scale(self, colours: Scale | None, title: str = "", caution: str = "") -> None:
        self.colours = colours
        self.title = title
        self.caution = caution
        size = QSizeF(CARD_WIDTH, 2 * PADDING + BAR_HEIGHT + 5 + self._line * (3 if caution else 2))
        self.setMinimumSize(size)
        self.setMaximumSize(size)
        self.setVisible(colours is not None)
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        if not (colours := self.colours):
            return
        painter.setPen(theme.adapt((0, 0, 0, 50)))
        painter.setBrush(theme.adapt((255, 255, 255, 230)))
        painter.drawRoundedRect(self.rect().adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
        inner = self.rect().adjusted(PADDING, PADDING, -PADDING, -PADDING)
        metrics = painter.fontMetrics()
        painter.setPen(theme.adapt(CAUTION))
        painter.drawText(inner, Qt.AlignmentFlag.AlignBottom, self.caution)
        painter.setPen(theme.adapt(style.INK))
        lock_px = self._line if colours.locked else 0
        title = metrics.elidedText(self.title, Qt.TextElideMode.ElideRight, int(inner.width()) - lock_px)
        painter.drawText(inner, title)
        if colours.locked:
            style.icon("lock-outline").paint(painter, QRect(int(inner.right()) - lock_px, PADDING, lock_px, lock_px))
        bar = QRectF(inner.left(), inner.top() + self._line + 2, inner.width(), BAR_HEIGHT)
        painter.drawImage(bar, colours.picture(np.linspace(colours.low, colours.high, 256)[None]))
        for share, label in colours.ticks():
            x = bar.left() + share * (bar.width() - 1)
            width = metrics.horizontalAdvance(label) + 1
            painter.drawLine(QLineF(x, bar.bottom(), x, bar.bottom() + 2))
            left = min(max(x - width / 2, bar.left()), bar.right() - width)
            painter.drawText(QRectF(left, bar.bottom() + 3, width, self._line), label)


class CornerLegend(Legend):
    """It stays in the top right corner of a view."""

    def __init__(self, view: pg.ViewBox) -> None:
        super().__init__()
        self._view = view
        self.setParentItem(view)
        view.sigResized.connect(self._place)
        self._place()

    def _place(self) -> None:
        self.setPos(self._view.width() - CARD_WIDTH - MARGIN_PX, MARGIN_PX)
