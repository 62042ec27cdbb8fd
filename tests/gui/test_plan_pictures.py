"""What the window shows of a plan, read from its pixels."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QComboBox, QLabel

from csisurvey.gui.canvas import picture
from csisurvey.gui.exchange.views import save_view
from csisurvey.gui.form import Form
from csisurvey.site.plans import transforms
from csisurvey.site.plans.drawing import Drawing
from csisurvey.survey import plan_edits
from plan_files import CASES, DRAWN_SVGS, footprint


@pytest.fixture
def user(open_window):
    return open_window()


def plan_of(user):
    return user.project.floors[user.workspace.floor].plan


def lightness(user, xy):
    canvas = user.window.canvas
    return canvas.viewport().grab().toImage().pixelColor(canvas.to_pixel(xy)).lightness()


def on_page(user, u, v):
    """Metres for a spot on a page of 200 × 100."""
    plan = plan_of(user)
    return transforms.apply(plan.to_metres, np.array([u / 200, v / 100]) * plan.size)


def blurred_pixels(image):
    """Count the pixels that are neither black nor white, along the middle of the middle row."""
    row = [image.pixelColor(image.width() // 2 + x, image.height() // 2).lightness() for x in range(-60, 60)]
    assert min(row) < 30 < 225 < max(row)
    return sum(30 < value < 225 for value in row)


def test_svgs_are_drawn_as_in_the_report(user):
    for name, dark in DRAWN_SVGS.items():
        user.drop(CASES / name)
        assert {spot: lightness(user, on_page(user, *spot)) < 128 for spot in dark} == dark


@pytest.mark.parametrize("quick_bytes", [10**5, 0])
def test_an_edge_is_sharp_and_in_its_place_at_any_zoom(user, qtbot, monkeypatch, tmp_path, quick_bytes):
    monkeypatch.setattr(picture, "QUICK_SVG_BYTES", quick_bytes)
    canvas = user.window.canvas
    user.drop(CASES / "svg_clip.svg")
    while lightness(user, on_page(user, 50, 25)) > 128:
        qtbot.wait(200)  # looking more often would starve the worker
    for v, reach in [(25, 0.1), (10, 0.03)]:
        x, y = on_page(user, 100, v)
        canvas.box.setRange(xRange=(x - reach, x + reach), yRange=(y - reach, y + reach))
        save_view(canvas, tmp_path / "view.png", simulated=False)
        assert blurred_pixels(QImage(tmp_path / "view.png")) <= 2
        while blurred_pixels(canvas.viewport().grab().toImage()) > 2:
            qtbot.wait(200)
        step = 3 * canvas.metres_per_pixel
        assert lightness(user, (x - step, y)) < 30 < 225 < lightness(user, (x + step, y))


def test_a_large_stored_plan_that_is_damaged_gets_a_message(user, monkeypatch):
    monkeypatch.setattr(picture, "QUICK_SVG_BYTES", 0)
    with user.project.edit("Open plan") as edit:
        plan_edits.set_picture(edit, 1, Drawing("a.svg", b"<svg", "svg", (200, 100)))
    assert "cannot be shown. Its XML is damaged" in user.message()


def test_a_robot_map_needs_no_scale(user):
    user.drop(CASES / "robot_map.yaml")
    assert plan_of(user).scaled
    assert footprint(plan_of(user)) == pytest.approx((-1, -2, 5, 2))


def test_a_wrong_header_is_pointed_out_and_the_likely_unit_proposed(user):
    user.drop(CASES / "metres_marked_as_mm.dxf")
    form = user.dialog(Form)
    assert form.findChild(QComboBox).currentText() == "metres: 12.0 × 8.0 m"
    assert any("0.012 m across" in label.text() for label in form.findChildren(QLabel))
    user.press("Open", form)
    assert [np.ptp(shape.vertices, axis=0).tolist() for shape in user.project.shapes.values()] == [[12, 8]]


@pytest.mark.parametrize("mode", ["1", "P", "RGBA"])
def test_a_large_picture_appears_once_it_is_decoded(user, tmp_path, monkeypatch, mode):
    monkeypatch.setattr(picture, "QUICK_PIXELS", 0)
    page = Image.new("RGBA", (2051, 1025), (0, 0, 0, 0) if mode == "RGBA" else "white")  # odd, and halved twice
    page.paste("black", (200, 200, 800, 800))
    page.convert(mode).save(tmp_path / "scan.png")
    user.drop(tmp_path / "scan.png")
    user.wait(lambda: lightness(user, on_page(user, 50, 50)) < 30)
    assert lightness(user, on_page(user, 150, 50)) > 225
