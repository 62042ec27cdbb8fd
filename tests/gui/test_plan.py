import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QListWidget, QMenu

from csisurvey.capture.simulator import Simulator
from csisurvey.gui.form import Form
from csisurvey.site import geometry
from csisurvey.site.layout import Node
from csisurvey.site.plans import transforms
from csisurvey.site.rooms import rooms_of
from csisurvey.site.samples import sample
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point
from csisurvey.survey.recording import align
from plan_files import cad, marked

RIGHT = Qt.MouseButton.RightButton

# The constructor that replaces it is missing from the oldest PySide6 that is supported.
pytestmark = pytest.mark.filterwarnings("ignore:.*QDragEnterEvent:DeprecationWarning")


@pytest.fixture
def user(open_window):
    return open_window()


def near(value):
    return pytest.approx(np.array(value, float), abs=0.08)


def fill(user, *texts):
    form = user.dialog(Form)
    for box, text in zip(form.findChildren(QLineEdit), texts, strict=True):
        box.selectAll()
        QTest.keyClicks(box, text)
    QTest.keyClick(box, Qt.Key.Key_Return)
    return form


def pick(user, text):
    (menu,) = [menu for menu in user.window.findChildren(QMenu) if menu.isVisible()]
    action = next(action for action in menu.actions() if action.text().startswith(text))
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center())


def drop(user, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    for kind in (QDragEnterEvent, QDropEvent):
        how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        QApplication.sendEvent(user.window, kind(QPoint(300, 300), *how))


def plan_of(user):
    return user.project.floors[user.workspace.floor].plan


def shown_at(user, *pixel):
    return user.window.features.base_layers.picture.transform().map(*map(float, pixel))


def click_picture(user, *pixel):
    user.click(*shown_at(user, *pixel))


def drawn(user, kind):
    return [shape.vertices for shape in geometry.shapes_of(user.project.site, user.workspace.floor, kind)]


def use_classroom(user):
    user.press("Samples")
    user.press("Use")


def test_open_a_picture_set_its_scale_and_place_receivers(user, tmp_path):
    marked().save(tmp_path / "plan.png")
    assert "Open a plan" in user.window.banner.hint.text()
    user.press("Open plan")
    user.choose_file(tmp_path / "plan.png")
    click_picture(user, 0, 20)
    click_picture(user, 80, 20)
    assert "not a length" in fill(user, "eight").problem.text()
    assert "Check the unit" in fill(user, "8000").problem.text()
    fill(user, "800 cm")
    assert plan_of(user).scaled
    assert transforms.corners(plan_of(user)) == near([(0, 4), (8, 4), (8, 0), (0, 0)])

    user.press("Receiver")
    user.click(1, 1)
    user.click(7, 3)
    user.drag((7, 3), (6, 2))
    user.click(1, 1, RIGHT)
    pick(user, "Rename")
    fill(user, "<b>hall")
    assert [node.name for node in user.project.nodes.values()] == ["<b>hall", "rx2"]
    assert [node.xy for node in user.project.nodes.values()] == near([(1, 1), (6, 2)])
    while user.project.undo_label:
        user.keys("Ctrl+Z")
    assert (plan_of(user), user.project.nodes) == (None, {})


def test_rescale_and_origin_keep_points_on_their_spots(user):
    use_classroom(user)
    with user.project.edit("Add point") as edit:
        edit.put(Point(1, (3, 2)))
    user.press("Scale")
    user.click(0, 3)
    user.hover(9, 3)
    user.click(9, 3)
    assert "Choose what" in fill(user, "4,5").problem.text()
    user.press("Were placed on this picture: keep them on their spots")
    cursor = user.window.features.base_layers.cursor
    assert cursor.text()
    user.press("Set scale")
    assert not cursor.text()
    assert user.project.points[1].xy == near((1.5, 1))
    user.press("Origin")
    user.click(1.5, 1)
    assert user.project.points[1].xy == (0, 0)
    assert user.project.nodes[1].xy == near((-1.25, -0.75))


def test_line_a_stretched_picture_up_with_imported_points(user, tmp_path):
    points = [(0, 0), (11, 0), (11, 6.5), (0, 6.5)]
    with user.project.edit("Import") as edit:
        for xy in points:
            edit.put(Point(1, xy))
    Image.new("L", (1200, 700), "white").save(tmp_path / "plan.jpg")
    drop(user, tmp_path / "plan.jpg")
    for pixel, xy in zip([(100, 600), (1100, 600), (1100, 100)], points, strict=False):
        click_picture(user, *pixel)
        user.click(*xy)
    assert user.canvas.tool.point_numbers.texts == ["1", "2", "3", "4"]
    assert "tick Stretch" in user.window.banner.hint.text()
    assert shown_at(user, 100, 100) != near(points[3])
    user.press("Stretch")
    assert shown_at(user, 100, 100) == near(points[3])
    assert not plan_of(user).scaled
    click_picture(user, 600, 350)
    user.press("Type coordinates")
    fill(user, "7", "3,25")
    assert "at spot D" in user.window.banner.hint.text()
    user.keys("Backspace")
    user.press("Apply")
    assert transforms.apply(plan_of(user).to_metres, (100, 100)) == near(points[3])
    assert [point.xy for point in user.project.points.values()] == points


def test_a_scaled_picture_follows_a_dragged_spot_keeps_its_size_and_goes_back_on_escape(user):
    use_classroom(user)
    before, corner = plan_of(user), (110, 810)  # at (0, 0)
    user.press("Line up")
    user.click(3, 3)
    user.drag((3, 3), (4, 3.5))
    assert shown_at(user, *corner) == near((1, 0.5))
    user.click(7, 3.5)
    user.drag((7, 3.5), (4, 5.5))
    assert np.subtract(shown_at(user, 210, 810), shown_at(user, *corner)) == near((0, 1))
    user.keys("Escape")
    assert (plan_of(user), shown_at(user, *corner)) == (before, near((0, 0)))


def test_a_real_drawing_that_is_not_to_scale(user, shared):
    spots = {(126, 681): (4.24, 0.4), (1815, 693): (30, 0), (1760, 238): (29.38, 8.39), (962, 238): (16.02, 8.39)}
    with user.project.edit("Import") as edit:
        for xy in spots.values():
            edit.put(Point(1, xy))
    drop(user, shared / "data/building-plan.png")
    for pixel, xy in spots.items():
        click_picture(user, *pixel)
        user.click(*xy)
    user.press("Stretch")
    user.keys("Return")
    assert "Lined up" in user.window.banner.news.text()
    assert transforms.apply(plan_of(user).to_metres, (1262, 331)) == pytest.approx((21.03, 6.77), abs=0.5)


def test_draw_and_edit_with_no_picture(user):
    user.press("Room")
    user.drag((1.02, 0.98), (6.03, 5.01))
    user.press("Name it")
    fill(user, "Lab")
    user.press("Wall")
    for xy in [(1.05, 1.05), (5.95, 1), (6, 4.95)]:
        user.click(*xy)
    user.hover(3, 5.04)
    user.keys("5")
    fill(user, "500 cm")
    user.click(1, 1)
    user.press("Door")
    user.click(2, 1.06)
    user.click(3, 0.95)
    user.press("No-go")
    user.click(2, 3)
    user.click(3, 3)
    user.double_click(3, 4)
    corners = ((1, 1), (6, 1), (6, 5), (1, 5))
    assert (drawn(user, "room"), drawn(user, "wall")) == ([corners], [(*corners, (1, 1))])
    assert geometry.walls(user.project.site, 1).length == pytest.approx(17)
    assert geometry.walkable(user.project.site, 1, np.empty((0, 2))).area == pytest.approx(19.5)
    assert rooms_of(user.project.site).at(1, (5, 2)).name == "Lab"

    user.keys("Escape")
    user.click(6, 3)
    user.drag((6, 5), (8, 5.05))
    assert drawn(user, "room")[0][2] == drawn(user, "wall")[0][2] == (8, 5)
    user.double_click(1, 3)
    assert drawn(user, "wall")[0][4] == (1, 3)
    user.click(4.5, 5, RIGHT)
    pick(user, "Delete this side")
    assert drawn(user, "wall") == [((1, 1), (6, 1), (8, 5)), ((1, 5), (1, 3), (1, 1))]
    user.click(2.8, 3.3)
    user.drag((2.5, 3), (4.5, 2))
    assert drawn(user, "no-go") == [((4, 2), (5, 2), (5, 3))]
    user.keys("Delete")
    assert drawn(user, "no-go") == []


@pytest.mark.parametrize(("answer", "recorded"), [("Correct the drawing", (3, 3)), ("It really moved", (0.5, 0.5))])
def test_dragging_a_receiver_that_has_captures_asks_why(user, answer, recorded):
    use_classroom(user)
    with user.project.edit("Capture") as edit:
        add_capture(edit, 1, Point(1, (5, 5)), align(Simulator(edit.site).capture(1, (5, 5), 10)))
    user.drag((0.5, 0.5), (3, 3))
    assert user.project.nodes[1].xy == (0.5, 0.5)
    user.press(answer)
    assert user.project.nodes[1].xy == near((3, 3))
    assert user.project.captures[1].setup.positions["rx1"][1:] == near(recorded)


def test_imported_receivers_are_placed_before_new_ones(user):
    with user.project.edit("Import") as edit:
        edit.put(Node("ap1"))
    user.press("Receiver")
    assert "ap1" in user.window.banner.hint.text()
    user.click(2, 2)
    user.click(4, 2)
    assert {node.name: round(node.xy[0]) for node in user.project.nodes.values()} == {"ap1": 2, "rx1": 4}


def test_a_floor_each_from_pdf_and_dxf(user, tmp_path):
    Image.new("RGB", (40, 80), "white").save(tmp_path / "a.pdf", save_all=True, append_images=[marked()])
    drop(user, tmp_path / "a.pdf")
    QTest.keyClick(user.dialog(Form).findChild(QListWidget), Qt.Key.Key_Down)
    user.press("Use")
    user.wait(lambda: plan_of(user))
    assert plan_of(user).name == "a.pdf, page 2"

    user.press("Floors")
    pick(user, "Add")
    assert "already a floor" in fill(user, "ground floor").problem.text()
    fill(user, "Upstairs")
    drop(user, cad(tmp_path / "a.dxf"))
    user.press("Open", user.dialog(Form))
    assert (user.workspace.floor, plan_of(user).scaled) == (2, True)
    assert geometry.indoors(user.project.site, 2).area == pytest.approx(40)

    user.press("Floors")
    pick(user, "Delete")
    user.press("Delete floor")
    assert (list(user.project.floors), user.project.shapes) == ([1], {})
    user.keys("Ctrl+Z")
    assert user.project.floors[2].name == "Upstairs"


def test_a_bad_file_changes_nothing(user, tmp_path):
    use_classroom(user)
    (tmp_path / "plan.png").write_text("not a picture")
    drop(user, tmp_path / "plan.png")
    assert "plan.png is not a plan" in user.message()
    assert user.project.blob(plan_of(user).blob) == sample("Classroom").picture
