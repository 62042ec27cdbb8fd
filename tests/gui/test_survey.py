import numpy as np
import pytest
import shapely
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton

from csisurvey.gui.canvas.transmitter import YELLOW
from csisurvey.gui.ids import Dock
from csisurvey.gui.survey.table import NOTE, X
from csisurvey.gui.track.marks import Mark
from csisurvey.gui.window import MainWindow
from csisurvey.jobs.guidance import estimate
from csisurvey.site.layout import Floor, Shape
from csisurvey.site.samples import sample
from csisurvey.survey import plan_edits
from csisurvey.survey.assemble import load_dataset, load_path
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Capture, Point
from csisurvey.survey.listening import ALWAYS
from csisurvey.survey.project import Project
from csisurvey.survey.recording import align
from csisurvey.survey.route import plan_points
from driver import Driver

SHIFT = Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def user(open_window, tmp_path):
    with Project.open(tmp_path / "site.survey", create=True) as project, project.edit("Start") as edit:
        plan_edits.use_sample(edit, 1, sample("Classroom"))
        edit.change(edit.options, simulated=True, capture_packets=10, capture_seconds=0)
    user = open_window(project.path)
    user.stage = user.window.features.survey
    user.wait(user.workspace.hub.receivers)
    return user


def near(value):
    return pytest.approx(np.array(value, float), abs=0.04)


def capture(user, action):
    with user.qtbot.waitSignal(user.workspace.captured, timeout=60_000) as caught:
        action()
    return caught.args[0]


def capture_at(user, x, y):
    return capture(user, lambda: user.click(x, y))


def set_limit(user, field, value):
    box = user.stage.panel.limits[field]
    box.selectAll()
    QTest.keyClicks(box, str(value))
    QTest.keyClick(box, Qt.Key.Key_Return)


def type_in_cell(user, row, column, text):
    table = user.stage.panel.table
    table.selectionModel().setCurrentIndex(table.model().index(row, column), table.selectionModel().SelectionFlag(0))
    QTest.keyClick(table, Qt.Key.Key_F2)
    editor = table.indexWidget(table.currentIndex())
    editor.selectAll()
    QTest.keyClicks(editor, text)
    QTest.keyClick(editor, Qt.Key.Key_Return)
    user.wait(lambda: table.state() != table.State.EditingState)


def test_a_capture_waits_for_both_count_and_time_and_is_on_disk_with_its_circumstances(user):
    set_limit(user, "capture_seconds", 1)
    user.click(2, 3)
    assert user.stage.point_capture.ring.isVisible()
    user.wait(lambda: user.project.captures)
    with Project.open(user.project.path, write=False) as reader:
        (stored,), data = reader.captures.values(), load_dataset(reader)
    assert np.ptp(data.time_s) > 0.8
    assert data.xy[0] == near((2, 3))
    assert (stored.feeds["rx1"].state, stored.simulated, stored.setup) == ("heard", True, user.project.setup)
    assert "Point 1 is saved" in user.window.banner.news.text()
    assert len(user.stage.panel.visits.curves[0].getData()[0]) > 30
    set_limit(user, "capture_seconds", 0)
    set_limit(user, "capture_packets", 60)
    assert capture_at(user, 4, 3).rows >= 60


def test_cancelling_leaves_nothing_and_a_cancelled_recapture_keeps_the_old_one(user):
    first = capture_at(user, 2, 3)
    set_limit(user, "capture_seconds", 600)
    user.press("Recapture")
    user.press("Cancel")
    user.click(4, 4)
    user.keys("Esc")
    assert (list(user.project.points), list(user.project.captures.values())) == ([1], [first])
    assert not user.stage.point_capture.ring.isVisible()


def test_visits_recapture_move_mark_and_delete_all_undo(user):
    capture_at(user, 2, 3)
    capture(user, lambda: user.keys("V"))
    capture(user, lambda: user.keys("R"))
    assert list(user.project.captures) == [1, 3]
    user.drag((2, 3), (4, 5))
    assert user.project.points[1].xy == near((4, 5))
    user.press("Test")
    assert [capture.role for capture in user.project.captures.values()] == ["train", "test"]
    user.keys("Del")
    assert not user.project.captures
    for _ in range(4):
        user.keys("Ctrl+Z")
    assert set(load_dataset(user.project).capture) == {1, 2}
    assert user.project.points[1].xy == near((2, 3))
    user.keys("Ctrl+Shift+Z")
    assert list(user.project.captures) == [1, 3]


def test_new_captures_can_be_tests(user):
    user.press("As test")
    assert capture_at(user, 2, 3).role == "test"


@pytest.mark.parametrize("tool", ["Capture", "Walk"])
def test_with_no_source_nothing_starts_that_would_take_later_packets(open_window, tool):
    user = open_window()
    user.keys("Ctrl+2")
    user.press(tool)
    user.click(2, 3)
    assert "Add source" in user.window.banner.news.text()
    assert not user.window.features.survey.cancel.isEnabled()
    user.press("Set-up")  # the Receivers tab has come forward
    user.dialog().close()


def test_a_read_only_project_refuses_before_the_surveyor_has_stood_or_walked(user):
    user.window.close()
    with Project.open(user.project.path, write=False) as project:
        window = MainWindow(project)
        user.qtbot.addWidget(window)
        window.show()
        Driver(user.qtbot, window).click(2, 3)
        assert "read-only" in window.banner.news.text()
        assert not window.features.survey.cancel.isEnabled()
        window.close()


def test_a_second_simulated_transmitter_does_not_hold_up_a_capture(user):
    user.menu("Tools", "Add a transmitter")
    user.wait(lambda: len(user.workspace.hub.senders()) == 2)
    assert capture_at(user, 2, 3).rows >= 10


def test_a_capture_does_not_outlive_its_simulator(user):
    set_limit(user, "capture_seconds", 600)
    user.click(2, 3)
    user.window.features.receivers.sources.remove(user.workspace.simulator)
    assert not user.stage.point_capture.point


def test_during_a_capture_undo_waits_and_escape_works_from_the_table(user):
    set_limit(user, "capture_packets", 5)
    first = capture_at(user, 2, 3)
    set_limit(user, "capture_seconds", 600)
    user.click(4, 4)
    user.keys("Ctrl+Z")
    user.keys("Ctrl+Z")
    assert list(user.project.captures.values()) == [first]
    user.stage.panel.table.setFocus()
    user.keys("Esc")
    assert not user.stage.point_capture.point
    user.keys("Ctrl+Z")
    user.keys("Ctrl+Z")
    assert (user.project.captures, user.window.banner.news.text()) == ({}, "Undone: Capture.")


def test_space_captures_straight_after_typing_a_number_and_never_presses_a_button(user):
    user.window.show_dock(Dock.RECEIVERS)
    next(b for b in user.window.findChildren(QAbstractButton) if b.text() == "Set-up").setFocus()
    user.keys("Space")
    assert "No planned point" in user.window.banner.news.text()
    user.window.show_dock(Dock.POINTS)
    user.press("Grid")
    user.click(3, 3)
    box = user.stage.panel.limits["capture_packets"]
    box.setFocus()
    box.selectAll()
    QTest.keyClicks(box, "40")
    assert capture(user, lambda: user.keys("Space")).rows >= 40


def test_the_route_goes_on_to_the_start_of_the_next_floor_and_leaves_the_selection_behind(user):
    with user.project.edit("Plan") as edit:
        upstairs = edit.put(Floor("Upstairs")).id
        plan_points(edit, 1, np.array([(2, 2)]))
        first, *_ = plan_points(edit, upstairs, np.array([(2, 2), (3, 2), (4, 2)]))
    capture(user, lambda: user.keys("Space"))
    assert "go on to Upstairs" in user.window.banner.news.text()
    user.keys("Space")
    assert (user.workspace.floor, user.stage.route.next, user.stage.point_capture.point) == (upstairs, first, None)
    user.keys("Del")
    assert len(user.project.captures) == 1


def test_one_key_follows_a_planned_route_after_a_countdown(user):
    user.press("Grid")
    user.click(3, 3)
    count, first = len(user.project.points), user.stage.route.next
    assert count > 20
    user.click(3, 3)
    assert len(user.project.points) == count
    set_limit(user, "countdown_seconds", 1)
    user.keys("Space")
    assert user.stage.point_capture.ring.text == "1"
    user.wait(lambda: user.project.captures)
    assert user.project.captures[1].point == first.id
    assert user.stage.route.next.route == first.route + 1
    assert f"{count - 1} planned, about" in user.window.banner.news.text()


def test_a_poor_capture_is_offered_a_retake(user):
    user.workspace.simulator.rate_hz = 2
    user.workspace.hub.remove(user.workspace.simulator)
    user.workspace.hub.add(user.workspace.simulator)
    set_limit(user, "capture_packets", 1)
    capture_at(user, 2, 3)
    assert "only" in user.window.banner.news.text()
    user.drag((2, 3), (4, 5))
    capture(user, lambda: user.press("Retake"))
    assert user.workspace.simulator.position[1] == near((4, 5))
    assert list(user.project.captures) == [2]


def test_a_walk_gives_packets_positions_along_its_path(user):
    user.press("Walk")
    user.click(1, 2)
    user.click(2, 2)
    user.wait(lambda: not user.workspace.simulator.walking())
    user.keys("Space")
    assert "Paused" in user.window.banner.hint.text()
    user.qtbot.wait(400)
    user.keys("Space")
    walk = capture(user, lambda: user.double_click(2, 3))
    xy, times = load_path(user.project, walk), load_dataset(user.project).time_s
    assert xy[[0, -1]] == pytest.approx(np.array([(1, 2), (2, 3)]), abs=0.15)
    assert (np.abs(xy - 2).min(axis=1) < 0.04).all()
    assert np.diff(times).max() > 0.35


def test_two_slow_clicks_go_on_with_a_walk_and_the_hint_says_how_to_finish(user):
    user.press("Walk")
    for x in (1, 1.6, 1.6):
        user.click(x, 2)
    user.wait(lambda: not user.workspace.simulator.walking())
    assert "To finish, double-click where you stop, or press Enter" in user.window.banner.hint.text()
    user.keys("Space")
    assert "Enter finishes" in user.window.banner.hint.text()
    walk = capture(user, lambda: user.keys("Return"))
    assert load_path(user.project, walk)[-1] == pytest.approx((1.6, 2), abs=0.15)


def test_a_walk_leaves_the_live_heatmap_whole_between_the_points(user):
    simulator, states = user.workspace.simulator, {node.name: ALWAYS for node in user.project.nodes.values()}
    path = np.linspace((1, 1), (5, 1), 600)
    with user.project.edit("Survey") as edit:
        add_capture(edit, 1, path, align(simulator.capture(1, path, len(path))), states, simulated=True)
        for x, y in np.ndindex(3, 3):
            point = Point(1, (x + 2.0, y + 3.0))
            add_capture(edit, 1, point, align(simulator.capture(1, point.xy, 30)), states, simulated=True)
    errors = estimate(user.project.path).quick.evaluation
    assert (errors.walking == (errors.xy[:, 1] < 2)).all()
    assert np.isfinite(errors.heatmap(user.project.site, 1).at((2.5, 3)))


def test_closing_the_window_keeps_a_walk_so_far(user):
    user.press("Walk")
    user.click(1, 2)
    user.click(5, 6)
    before_the_walk = user.stage.walking.recorder.packets
    user.wait(lambda: user.stage.walking.recorder.packets > before_the_walk + 30)
    user.window.close()
    with Project.open(user.project.path) as project:
        assert project.captures[1].rows >= 20


def test_the_table_follows_the_plan_sorts_and_edits_in_bulk(user):
    for x in (3, 1, 2):
        capture_at(user, x, 3)
    table, model = user.stage.panel.table, user.stage.panel.model
    header = table.horizontalHeader()
    QTest.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=table.visualRect(model.index(0, X)).center())
    assert [row.point for row in model.rows] == [2, 3, 1]
    user.drag((0.5, 2.5), (2.5, 3.5), SHIFT)
    assert [index.row() for index in table.selectionModel().selectedRows()] == [0, 1]
    type_in_cell(user, 0, NOTE, "<b>door")
    assert [point.note for point in user.project.points.values()] == ["", "<b>door", "<b>door"]
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualRect(model.index(2, 0)).center())
    assert user.workspace.selection == (1,)
    type_in_cell(user, 2, X, "450 cm")
    assert user.project.points[1].xy[0] == 4.5
    type_in_cell(user, 2, X, "far")
    assert "far" in user.message()


def test_a_point_captured_on_the_wrong_floor_moves_with_its_visits(user):
    with user.project.edit("Add floor") as edit:
        upstairs = edit.put(Floor("Upstairs")).id
    capture_at(user, 2, 3)
    menu = user.stage.floors
    menu.popup(user.window.pos())
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(menu.actions()[0]).center())
    assert user.project.points[1].floor == user.project.captures[1].floor == user.workspace.floor == upstairs


@pytest.mark.parametrize("problem", [False, True])
def test_only_a_problem_stays_in_the_banner_when_the_stage_changes(user, problem):
    user.window.banner.tell("News", {"Answer": print}, problem)
    user.keys("Ctrl+4")
    assert user.window.banner.hint.isVisible() != problem


def test_a_hidden_tab_comes_back_in_front(user):
    user.menu("View", "Receivers")
    user.menu("View", "Receivers")
    user.wait(lambda: not user.window.docks[Dock.RECEIVERS].visibleRegion().isEmpty(), 10)


def test_pan_zoom_and_the_cursor_in_metres(user):
    base, before = user.window.features.base_layers, user.canvas.to_pixel((3, 3))
    target = user.canvas.to_pixel((4, 5))
    user.drag((3, 3), (4, 5))
    assert (user.canvas.to_pixel((3, 3)) - target).manhattanLength() <= 2
    scale = user.canvas.metres_per_pixel
    user.menu("View", "Zoom in")
    assert user.canvas.metres_per_pixel < 0.8 * scale
    user.keys("Ctrl+0")
    user.wait(lambda: (user.canvas.to_pixel((3, 3)) - before).manhattanLength() <= 2)
    user.hover(1.5, 2.5)
    assert [float(word) for word in base.cursor.text().split()[-5::3]] == near((1.5, 2.5))
    assert not user.project.points


def test_the_number_of_an_undone_point_is_used_again(user):
    capture_at(user, 2, 3)
    capture_at(user, 4, 3)
    user.keys("Ctrl+Z")
    assert capture_at(user, 4, 5).point == 2


@pytest.mark.parametrize("tool", ["Capture", "Walk"])
def test_the_simulated_transmitter_cannot_be_moved_while_it_is_recorded(user, tool):
    simulator, transmitters = user.workspace.simulator, user.window.features.base_layers.transmitters
    set_limit(user, "capture_seconds", 600)
    user.press(tool)
    user.click(2, 3)
    user.drag((2, 3), (2.5, 3.5))
    assert simulator.positions[0][1] == near((2, 3))
    assert (transmitters.wander.isEnabled(), transmitters.add.isEnabled()) == (False, False)
    user.press("Cancel")
    assert transmitters.wander.isEnabled()
    user.drag(simulator.positions[0][1], (3, 4))
    assert simulator.positions[0][1] == near((3, 4))


def test_the_tracked_dot_does_not_hide_the_transmitter(user):
    user.press("Track", user.window.toolbar)
    user.workspace.simulator.place(1, (2, 3))
    dot = Mark(user.canvas).dot
    dot.setPos(2, 3)
    pixel = user.canvas.to_pixel((2, 3))
    user.wait(lambda: user.canvas.viewport().grab().toImage().pixelColor(pixel) == YELLOW.color(), 10)


def test_the_planned_route_is_drawn_through_the_door_once_there_is_one(user):
    def drawn():
        corners = user.stage.route.line.path().toSubpathPolygons()[0]
        return shapely.LineString([corner.toTuple() for corner in corners])

    with user.project.edit("Divide") as edit:
        edit.put(Shape(1, "wall", ((3, -5), (3, 50))))
        edit.put(Shape(1, "door", ((3, 5), (3, 5.8))))
        plan_points(edit, 1, np.array([(2.0, 2.0), (4.0, 2.0)]))
    assert drawn().intersects(shapely.LineString([(3, 5), (3, 5.8)]))
    with user.project.edit("Another door") as edit:
        edit.put(Shape(1, "door", ((3, 1.6), (3, 2.4))))
    assert drawn().length == 2


def test_the_parts_of_a_long_visit_are_listed_as_one_visit(user):
    with user.project.edit("Import") as edit:
        point = edit.put(Point(user.workspace.floor, (1, 1)))
        for series in ("long", "long", ""):
            edit.put(Capture(point.floor, point.id, 0, {}, series=series))
    user.workspace.select([point.id])
    listed = user.stage.panel.visits.captures
    assert [listed.itemText(row) for row in range(listed.count())] == ["Visit 1, part 1", "Visit 1, part 2", "Visit 2"]
    assert [row.visits for row in user.stage.panel.table.model().rows] == [2]


def test_a_new_origin_cancels_the_capture_on_a_floor_with_no_picture(user):
    with user.project.edit("No picture") as edit:
        edit.change(edit.floors[1], plan=None)
    set_limit(user, "countdown_seconds", 30)
    user.click(4, 4)
    with user.project.edit("Origin") as edit:
        plan_edits.move_floor(edit, 1, (1, 0, 0, 1, -2, -2))
    user.wait(lambda: not user.stage.point_capture.point)
    assert not user.project.points


def test_a_click_in_a_booth_fills_the_booth_and_not_the_hall_around_it(user):
    with user.project.edit("Booth") as edit:
        edit.put(Shape(1, "room", ((2, 2), (5, 2), (5, 5), (2, 5)), "Booth"))
    user.press("Grid")
    user.click(3, 3)
    _, xy = user.project.point_positions(1)
    assert len(xy)
    assert ((xy > 2) & (xy < 5)).all()
