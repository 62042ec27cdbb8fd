"""Save what is on screen as a picture."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QPoint, Qt
from PySide6.QtGui import QColor, QImage, QPaintDevice, QPainter
from PySide6.QtWidgets import QScrollArea, QWidget

from csisurvey.errors import SurveyError
from csisurvey.files import replacing
from csisurvey.gui import style

if TYPE_CHECKING:
    from csisurvey.gui.window import MainWindow

PNG_SCALE = 2
SIMULATED = "Simulated data"


def views_of(window: MainWindow) -> dict[str, QWidget]:
    """Name the plan, and each open panel or window that has plots, with those plots."""
    panels: dict[str, QWidget | None] = {}
    for title, dock in window.docks.items():
        if isinstance(scroller := dock.widget(), QScrollArea) and not dock.visibleRegion().isEmpty():
            panels[title] = scroller.widget()
    for child in window.findChildren(QWidget):
        if child.isWindow() and child.isVisible():
            panels.setdefault(child.windowTitle(), child)
    views: dict[str, QWidget] = {"Plan": window.canvas}
    for title, panel in panels.items():
        if panel and (plots := [plot for plot in panel.findChildren(pg.GraphicsView) if plot.isVisible()]):
            views[title] = panel
            for number, plot in enumerate(plots, 1):
                views[f"{title}, plot {number}" if len(plots) > 1 else f"{title}, plot alone"] = plot
    return views


def save_view(view: QWidget, path: Path, simulated: bool) -> None:
    from PySide6.QtSvg import QSvgGenerator

    buffer = QBuffer()
    if path.suffix.lower() == ".png":
        image = QImage(view.size() * PNG_SCALE, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(PNG_SCALE)
        _paint(view, image, simulated)
        image.save(buffer, "PNG")  # type: ignore[call-overload]
    elif path.suffix.lower() == ".svg":
        drawing = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # the default version cannot clip
        drawing.setOutputDevice(buffer)
        drawing.setSize(view.size())
        drawing.setViewBox(view.rect())
        drawing.setResolution(view.logicalDpiX())
        drawing.setTitle("CSI Survey")
        drawing.setDescription("")
        _paint(view, drawing, simulated)
    else:
        raise SurveyError(f"{path.name} must end in .png or .svg.")
    with replacing(path) as partial:
        partial.write_bytes(buffer.data().data())


def _paint(view: QWidget, device: QPaintDevice, simulated: bool) -> None:
    with _uncached(view), QPainter(device) as painter:
        painter.fillRect(view.rect(), view.palette().window())
        view.render(painter, QPoint())
        if simulated:
            box = painter.boundingRect(view.rect().adjusted(0, 8, -12, 0), Qt.AlignmentFlag.AlignRight, SIMULATED)
            painter.fillRect(box.adjusted(-6, -2, 6, 2), QColor(style.ORANGE))
            painter.setPen(QColor(style.INK))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, SIMULATED)


@contextmanager
def _uncached(view: QWidget) -> Iterator[None]:
    """Have pyqtgraph draw its symbols as shapes, not from small cached bitmaps."""
    plots = [plot for plot in (view, *view.findChildren(pg.GraphicsView)) if isinstance(plot, pg.GraphicsView)]
    items = [item for plot in plots for item in plot.scene().items() if isinstance(item, pg.ScatterPlotItem)]
    for item in items:
        item.setExportMode(True, {"antialias": True})
    try:
        yield
    finally:
        for item in items:
            item.setExportMode(False)
