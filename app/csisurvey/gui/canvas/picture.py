"""A floor's picture, drawn at whatever size suits the zoom."""

import math

import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QByteArray, QRectF, Qt
from PySide6.QtGui import QImage, QImageReader, QPainter, QTransform
from PySide6.QtSvg import QSvgRenderer

from csisurvey.errors import SurveyError
from csisurvey.site.layout import Plan
from csisurvey.site.plans import svg

LARGEST_DECODED_MB = 640
LIVE_SVG_BYTES = 100_000  # a larger drawing is too slow to redraw on every frame, so it is drawn once as pixels
SVG_PIXELS = 6000  # on its longer side: more stay sharp at a closer zoom, and take more memory
SMALLEST_LEVEL = 1024  # pixels on the longer side, below which a picture is not halved again


class Picture(pg.GraphicsObject):
    def __init__(self, plan: Plan, data: bytes) -> None:
        super().__init__()
        self.blob = plan.blob
        self._bounds = QRectF(0, 0, *plan.size)
        # Cleaned again, because the project may be a stranger's and Qt would load the files that an SVG names.
        self._vector = QSvgRenderer(QByteArray(svg.clean(data)[0])) if plan.format == "svg" else None
        self._levels: list[QImage] = []
        if self._vector is None:
            self._levels = _mipmaps(_decode(data, plan))
        elif len(data) > LIVE_SVG_BYTES:
            self._levels = _mipmaps(_rasterise(self._vector, self._bounds))
        self.place(plan)

    def place(self, plan: Plan) -> None:
        """Map pixel (u, v) to x = xu·u + xv·v + x0 and y = yu·u + yv·v + y0. Qt takes the transpose."""
        xu, xv, yu, yv, x0, y0 = plan.to_metres
        self.setTransform(QTransform(xu, yu, xv, yv, x0, y0))

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.fillRect(self._bounds, Qt.GlobalColor.white)
        if self._levels:
            scale = math.sqrt(abs(painter.transform().determinant())) * painter.device().devicePixelRatioF()
            sharp_enough = [image for image in self._levels if image.width() >= self._bounds.width() * scale]
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(self._bounds, sharp_enough[-1] if sharp_enough else self._levels[0])
        elif self._vector:
            self._vector.render(painter, self._bounds)


def _decode(data: bytes, plan: Plan) -> QImage:
    buffer = QBuffer()
    buffer.setData(data)
    QImageReader.setAllocationLimit(LARGEST_DECODED_MB)
    reader = QImageReader(buffer, plan.format.encode())
    reader.setAutoDetectImageFormat(False)
    if (image := reader.read()).isNull():
        raise SurveyError(f"The plan {plan.name} cannot be shown: {reader.errorString()}.")
    return image


def _rasterise(renderer: QSvgRenderer, bounds: QRectF) -> QImage:
    size = bounds.size().scaled(SVG_PIXELS, SVG_PIXELS, Qt.AspectRatioMode.KeepAspectRatio).toSize()
    image = QImage(size, QImage.Format.Format_RGB32)
    image.fill(Qt.GlobalColor.white)
    with QPainter(image) as painter:
        renderer.render(painter)
    return image


def _mipmaps(image: QImage) -> list[QImage]:
    """Return the image at its full size, then at half of that, and so on."""
    levels = [image]
    while min(image.width(), image.height()) > 1 and max(image.width(), image.height()) > SMALLEST_LEVEL:
        image = image.scaledToWidth(image.width() // 2, Qt.TransformationMode.SmoothTransformation)
        levels.append(image)
    return levels
