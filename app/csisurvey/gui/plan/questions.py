"""The questions that the Plan stage asks: a name, a position, a length or a picture."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QLabel, QListWidget, QWidget

from csisurvey.errors import SurveyError
from csisurvey.gui.form import Form
from csisurvey.site.layout import XY
from csisurvey.site.plans.lengths import parse_length

PREVIEW_PX = 400


def ask_name(parent: QWidget, title: str, name: str, then: Callable[[str], object]) -> None:
    form = Form(parent, title)
    box = form.field("Name", name)
    box.selectAll()
    form.ask("Save", lambda: then(box.text()))


def ask_position(parent: QWidget, title: str, xy: XY | None, then: Callable[[XY], object]) -> None:
    form = Form(parent, title, "In metres, unless you add cm or ft.\nx runs to the right, and y up.")
    x = form.field("x", f"{xy[0]:.2f}" if xy else "")
    y = form.field("y", f"{xy[1]:.2f}" if xy else "")
    form.ask("Save", lambda: then((parse_length(x.text()), parse_length(y.text()))))


def positive_length(text: str) -> float:
    if (metres := parse_length(text)) <= 0:
        raise SurveyError("The length must be more than zero.")
    return metres


def ask_picture(
    parent: QWidget, title: str, names: Sequence[str], preview: Callable[[int], QImage], then: Callable[[int], object]
) -> None:
    """Offer a list of pictures, showing the chosen one."""
    form = Form(parent, title)
    choices = QListWidget()
    shown = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
    choices.addItems(names)
    choices.setFixedSize(190, PREVIEW_PX)
    shown.setFixedSize(PREVIEW_PX, PREVIEW_PX)
    form.rows.addRow(choices, shown)

    def show(row: int) -> None:
        try:
            image = preview(row)
        except SurveyError as error:
            shown.clear()
            form.show_problem(error)
        else:
            image.setDevicePixelRatio(max(image.width(), image.height()) / PREVIEW_PX)
            shown.setPixmap(QPixmap.fromImage(image))

    choices.currentRowChanged.connect(show)
    form.ask("Use", lambda: then(choices.currentRow()))
    choices.setCurrentRow(0)
    choices.setFocus()
