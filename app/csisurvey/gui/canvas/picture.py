"""A floor's picture, drawn at whatever size suits the zoom."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QImage, QPainter, QTransform

from csisurvey.gui import dialogs, style, theme
from csisurvey.gui.jobs import Job, ThreadJob
from csisurvey.site.layout import Affine, Plan
from csisurvey.site.plans.rendering import Region, render_page, render_region

FORMATS = {"L": QImage.Format.Format_Grayscale8, "RGB": QImage.Format.Format_RGB888}  # by Pillow's mode
QUICK_PIXELS = 4e6  # a larger picture would hold up the window, so it is decoded on a thread
SMALLEST_LEVEL = 1024  # pixels on the longer side, below which a picture is not halved again
QUICK_SVG_BYTES = 100_000  # a larger drawing would hold up the window, so even its whole page is drawn in the worker
QUICK_PAGE_PIXELS, SLOW_PAGE_PIXELS = 1280, 3000  # on the longer side: more put off the close-ups, and take longer
REST_MS = 120  # how long the view stays still before a close-up is drawn
CLOSE_UP_MARGIN = 0.15  # on each side, as a share of the view, so that a short pan stays sharp
CLOSE_UP_OVERSAMPLING = 1.5  # its pixels do not fall on the screen's, and at 1 that would blur thin lines
LARGEST_CLOSE_UP = 20e6  # pixels
DIMMING = 0.65  # the opacity of the veil over a dimmed plan: more hides its thin lines


class CloseUp(NamedTuple):
    """A part of an SVG plan, in the plan's own pixels, and the zoom that it is drawn for."""

    area: QRectF
    scale: float

    def serves(self, view: "CloseUp") -> bool:
        return self.area.contains(view.area) and 0.75 <= view.scale / self.scale <= CLOSE_UP_OVERSAMPLING


class Picture(pg.GraphicsObject):
    """Painting only copies pixels. Once the view of an SVG rests, the worker draws a sharp close-up to lay over it."""

    def __init__(self, plan: Plan, data: bytes) -> None:
        super().__init__()
        self.blob = plan.blob
        self._bounds = QRectF(0, 0, *plan.size)
        self._svg = data if plan.format == "svg" else b""
        self._levels: list[QImage] = []
        self._darkened: dict[int, QImage] = {}  # copies for the dark theme, by their originals' `cacheKey`
        self._close_up: tuple[CloseUp, QImage] | None = None
        self._asked: CloseUp | None = None  # the latest sent to the worker, which is not sent again if it fails
        self._wanted: CloseUp | None = None
        self._job: Job | None = None
        self._rest = QTimer(self, singleShot=True, interval=REST_MS)
        self._rest.timeout.connect(self._ask_for_close_up)
        is_quick = len(data) <= QUICK_SVG_BYTES if self._svg else math.prod(plan.size) <= QUICK_PIXELS
        if is_quick:
            self._levels = _levels_of(plan, render_page(data, QUICK_PAGE_PIXELS) if self._svg else data)
        elif self._svg:
            self._start(Job(render_page, data, SLOW_PAGE_PIXELS), partial(self._decode, plan))
        else:
            self._decode(plan, data)
        self.place(plan)

    def place(self, plan: Plan) -> None:
        self.setTransform(qt_transform(plan.to_metres))

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: object) -> None:
        sharp_enough = self.paint_page(painter)
        scale = _zoom(painter)
        if self._svg and scale and not sharp_enough:
            self._paint_close_up(painter, scale)
        else:
            self._wanted = None
        if self.getViewWidget().plan_dimmed:
            veil = theme.adapt(style.PAPER)
            veil.setAlphaF(DIMMING)
            painter.fillRect(self._bounds, veil)

    def paint_page(self, painter: QPainter) -> bool:
        """Paint the whole page, and say whether it had enough pixels for the painter's zoom."""
        painter.fillRect(self._bounds, theme.adapt("white"))
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        sharp_enough = [image for image in self._levels if image.width() >= self._bounds.width() * _zoom(painter)]
        if self._levels:
            painter.drawImage(self._bounds, self._themed(sharp_enough[-1] if sharp_enough else self._levels[0]))
        return bool(sharp_enough)

    def _themed(self, image: QImage) -> QImage:
        if not theme.is_dark():
            return image
        if image.cacheKey() not in self._darkened:
            self._darkened[image.cacheKey()] = theme.darkened(image)
        return self._darkened[image.cacheKey()]

    def _paint_close_up(self, painter: QPainter, scale: float) -> None:
        view = CloseUp(self.viewRect() & self._bounds, scale)
        if view.area.isEmpty():
            return
        if self._exportOpts is not False:  # a saved view cannot wait for the worker
            painter.drawImage(view.area, self._themed(_opaque(render_region(self._svg, *self._request(view)))))
            return
        if self._close_up:
            close_up, image = self._close_up
            painter.drawImage(close_up.area, self._themed(image))
        if self._asked and self._asked.serves(view):
            self._wanted = None
        elif view != self._wanted:  # live overlays repaint a view that has not moved
            self._wanted = view
            self._rest.start()

    def _ask_for_close_up(self) -> None:
        canvas = self.getViewWidget()
        if self._wanted is None or canvas is None or not canvas.isVisible():
            self._wanted = None
        elif self._job and self._job.running:  # to cancel it would end the worker
            self._rest.start()
        else:
            area, scale = self._wanted
            across, down = CLOSE_UP_MARGIN * area.width(), CLOSE_UP_MARGIN * area.height()
            self._asked = CloseUp(area.adjusted(-across, -down, across, down) & self._bounds, scale)
            self._job = Job(render_region, self._svg, *self._request(self._asked))
            self._job.finished.connect(self._show_close_up)

    def _request(self, close_up: CloseUp) -> tuple[Region, tuple[int, int]]:
        area, page = close_up.area, self._bounds
        width, height = area.width(), area.height()
        region = area.x() / page.width(), area.y() / page.height(), width / page.width(), height / page.height()
        scale = min(close_up.scale * CLOSE_UP_OVERSAMPLING, math.sqrt(LARGEST_CLOSE_UP / (width * height)))
        return region, (math.ceil(width * scale), math.ceil(height * scale))

    def _show_close_up(self, png: bytes) -> None:
        assert self._asked is not None
        self._close_up = self._asked, _opaque(png)
        current = {level.cacheKey() for level in self._levels}
        self._darkened = {key: image for key, image in self._darkened.items() if key in current}
        self.update()

    def _decode(self, plan: Plan, data: bytes) -> None:
        self._start(ThreadJob(_levels_of, plan, data), self._show_page)

    def _start(self, job: Job, then: Callable[[Any], None]) -> None:
        self._job = job
        job.finished.connect(then)
        job.failed.connect(self._page_failed)

    def _show_page(self, levels: list[QImage]) -> None:
        self._levels = levels
        self.update()

    def _page_failed(self, message: str) -> None:
        self._svg = b""
        if canvas := self.getViewWidget():
            dialogs.warn(canvas, f"The plan cannot be shown. {message}")


class Overview(pg.GraphicsObject):
    """A picture again, in another view. It shares the pixels, and has no close-ups."""

    def __init__(self, picture: Picture) -> None:
        super().__init__()
        self._picture = picture
        self.setTransform(picture.transform())

    def boundingRect(self) -> QRectF:
        return self._picture.boundingRect()

    def paint(self, painter: QPainter, *_: object) -> None:
        self._picture.paint_page(painter)


def _zoom(painter: QPainter) -> float:
    return math.sqrt(abs(painter.deviceTransform().determinant()))


def _opaque(png: bytes) -> QImage:
    """Lay what resvg drew on white, so that a close-up hides the coarser page under it."""
    drawn = QImage.fromData(png)
    paper = QImage(drawn.size(), QImage.Format.Format_RGB32)
    paper.fill(Qt.GlobalColor.white)
    with QPainter(paper) as painter:
        painter.drawImage(0, 0, drawn)
    return paper


def _levels_of(plan: Plan, data: bytes, progress: object = None) -> list[QImage]:
    """Return a PNG or JPEG at its full size, then at half of that, and so on.

    Pillow does the work because it lets the GUI thread run meanwhile, and Qt's scaling does not.
    """
    from csisurvey.site.plans.raster import halvings

    images = halvings(plan.name, data, SMALLEST_LEVEL)
    return [
        QImage(image.tobytes(), *image.size, image.width * len(image.mode), FORMATS[image.mode]) for image in images
    ]


def qt_transform(affine: Affine) -> QTransform:
    """Map (u, v) to x = xu·u + xv·v + x0 and y = yu·u + yv·v + y0. Qt takes the transpose."""
    xu, xv, yu, yv, x0, y0 = affine
    return QTransform(xu, yu, xv, yv, x0, y0)
