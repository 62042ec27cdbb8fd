"""The real window and real Chromium together, over a link that delays and drops."""

import itertools
import socket

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from browser import pixel_of, swipe
from csisurvey.errors import SurveyError
from csisurvey.gui.ids import Command, Dock
from csisurvey.gui.phone import control
from csisurvey.gui.survey import point_capture
from csisurvey.site.layout import Floor, Node, Shape
from csisurvey.survey.assemble import load_path, load_recordings
from csisurvey.survey.items import Point
from csisurvey.survey.project import Project
from csisurvey.survey.recording import row_times
from live_support import PHONE, Puppet
from phone_driver import PhoneDriver

UPSTAIRS = "<img src=x> & up"
CLOCK_AHEAD = "{ const now = Date.now; window.ahead = 3600e3; Date.now = () => now() + window.ahead; }"


class Steady(Puppet):
    """A receiver that hears 50 packets a second."""

    def run(self, sink, stop):
        self.sink = sink
        for number in itertools.count(1):
            if stop.wait(0.02):
                return
            self.hear("rx", first=number)


@pytest.fixture
def user(open_window, tmp_path, monkeypatch):
    monkeypatch.setattr("csisurvey.service.phone.PORT", 0)
    with Project.open(tmp_path / "site.survey", create=True) as project, project.edit("Start") as edit:
        edit.change(edit.options, capture_packets=10, capture_seconds=0, sender=PHONE, accepted=("puppet/rx",))
        edit.put(Node("rx", 1, (1, 1), "puppet/rx"))
        for floor in (1, edit.put(Floor(UPSTAIRS)).id):
            edit.put(Shape(floor, "room", ((0, 0), (8, 0), (8, 8), (0, 8)), "Hall"))
        for turn, (floor, xy) in enumerate([(1, (2, 2)), (1, (4, 2)), (2, (6, 6))], 1):
            edit.put(Point(floor, xy, route=turn))
    user = open_window(project.path)
    user.source = Steady(user.workspace.hub)
    user.stage = user.window.features.survey
    user.keys("Ctrl+2")
    user.press("Phone")
    user.panel = user.window.features.phone.panel
    return user


@pytest.fixture
def connect(user, new_phone):
    phones = []

    def connect(script=""):
        page = new_phone(device_scale_factor=1)
        page.add_init_script(script)
        phones.append(PhoneDriver(user, page))
        phones[-1].open()
        return phones[-1]

    yield connect
    for phone in phones:
        phone.link.close()


def set_seconds(user, seconds):
    with user.project.edit("Set") as edit:
        edit.change(edit.options, capture_seconds=seconds)
    user.qtbot.wait(300)


def captured(user):
    return [(capture.id, capture.point) for capture in user.project.captures.values()]


def listening(web):
    with socket.socket() as probe:
        return probe.connect_ex((web.address, web.port)) == 0


def test_the_server_runs_only_while_the_panel_is_open_and_on_the_chosen_address(user, open_window, monkeypatch):
    first = user.panel.session.server
    assert (first.web.address, listening(first.web)) == ("127.0.0.1", True)
    user.window.show_dock(Dock.POINTS)
    user.press("Train")
    assert user.panel.session.server is first

    user.window.show_dock(Dock.PHONE)
    user.panel.network.insertItem(1, "A second loopback address", "127.0.0.2")
    QTest.keyClick(user.panel.network, Qt.Key.Key_Down)
    second = user.panel.session.server
    assert (second.web.address, listening(second.web), listening(first.web)) == ("127.0.0.2", True, False)
    assert first.link.partition("#")[2] != second.link.partition("#")[2]
    user.press("Stop and close")
    assert not listening(second.web)

    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr("csisurvey.service.phone.PORT", taken.getsockname()[1])
        user.menu("View", "Phone")
    third = user.panel.session.server
    assert (third.web.address, listening(third.web)) == ("127.0.0.1", True)
    user.window.close()
    assert not listening(third.web)
    assert Dock.PHONE not in open_window().window.docks


def test_a_survey_from_the_phone_is_the_window_s(user, connect, monkeypatch):
    phone = connect()
    assert not phone.page.evaluate("isSecureContext")
    assert not phone.page.get_by_role("button", name="Undo").is_enabled()
    phone.press("Capture point 1")
    phone.sees("Point 1 is saved")
    assert "Point 1 is saved" in user.window.banner.news.text()
    phone.press("Retake 1")
    user.wait(lambda: captured(user) == [(2, 1)])
    phone.sees("Point 1 is saved")
    phone.press("Undo")
    phone.sees("The recapture is undone")
    assert captured(user) == [(1, 1)]
    phone.press("Redo")
    phone.sees("The recapture is back")

    user.keys("Space")
    phone.sees("Point 2 is saved")
    phone.press(f"Go on to {UPSTAIRS}")
    phone.press("Capture point 3")
    phone.sees("Point 3 is saved")
    assert user.workspace.floor == 2

    x, y = pixel_of(phone.page, 3, 4)
    swipe(phone.page, [(x - 30, y), (x - 90, y)], [(x + 30, y), (x + 90, y)])
    phone.sees("Tap the plan")
    monkeypatch.setattr(point_capture, "judge", lambda *_: ["rx was <b>offline"])
    phone.tap(3.5, 4.25)
    phone.press("Capture here")
    phone.sees("Point 4 is saved, but rx was <b>offline.")
    assert (user.project.points[4].floor, user.project.points[4].xy) == (2, pytest.approx((3.5, 4.25), abs=0.02))
    phone.press("Retake point 4")
    user.wait(lambda: captured(user) == [(2, 1), (3, 2), (4, 3), (6, 4)])
    phone.press("Keep it")
    phone.sees("Tap the plan")

    user.press("Stop and close")
    phone.sees("No answer")


def test_a_press_acts_once_whatever_the_link_loses(user, connect, monkeypatch):
    phone = connect()
    phone.link.held = {"up"}
    phone.press("Capture point 1")
    phone.sees("Stay where you are")
    phone.link.drop()  # the command is lost
    phone.link.held = set()
    phone.sees("Point 1 is saved")

    phone.link.held = {"down"}
    phone.press("Capture point 2")
    user.wait(lambda: len(user.project.captures) == 2)
    phone.page.goto("about:blank")
    phone.link.drop()  # the answer is lost, and the page with it
    phone.link.held = set()
    phone.open()
    user.wait(lambda: not phone.unanswered())
    phone.sees("Point 2 is saved")
    assert (captured(user), user.stage.point_capture.point) == ([(1, 1), (2, 2)], None)

    monkeypatch.setattr(control, "OLDEST_PRESS_S", 0.2)
    phone.link.delay_s = 0.5
    phone.press("Retake 2")
    phone.sees("took too long")
    assert (captured(user), user.stage.point_capture.point) == ([(1, 1), (2, 2)], None)


def test_a_walk_is_dated_by_the_phone_through_delay_outage_and_reload(user, connect):
    phone = connect(CLOCK_AHEAD)
    phone.press("Walk")
    phone.press("Start a walk")
    phone.sees("set off")
    walk = user.stage.walking.walk
    phone.link.delay_s = 0.7
    taps = [phone.tap(1, 5)]
    user.wait(lambda: walk.marks)
    phone.link.delay_s = 0
    phone.link.held = {"up"}
    phone.tap(7, 7)
    phone.press("Undo tap")
    taps.append(phone.tap(5, 5))
    phone.press("Pause")
    user.qtbot.wait(400)
    phone.press("Resume")
    user.qtbot.wait(700)
    phone.link.drop()
    phone.link.held = set()
    phone.page.reload()
    phone.sees("Recording: 4.0 m")
    user.click(3, 3)  # nobody else marks this walk
    phone.link.held = {"down"}
    taps.append(phone.tap(5, 1))
    user.wait(lambda: len(walk.marks) == 3)
    phone.link.drop()  # the answer is lost, so the tap is sent again
    phone.link.held = set()
    phone.press("Finish the walk")
    phone.sees("The walk is saved")

    assert np.array(walk.marks) == pytest.approx(np.array([(1, 5), (5, 5), (5, 1)]), abs=0.05)
    error_s = phone.clock_error_s()
    for dated, (before, after) in zip(walk.times, taps, strict=True):
        assert before - error_s <= dated <= after + error_s
    (capture,) = user.project.captures.values()
    times, path = row_times(load_recordings(user.project, capture)), load_path(user.project, capture)
    assert path == pytest.approx(walk.positions(times), abs=0.01)
    paused, resumed = walk.pauses
    counts = np.histogram(times, [walk.times[0], walk.times[0] + 0.6, paused, resumed, resumed + 0.6])[0]
    assert (counts > 0).tolist()[::2] == [True, False]  # nothing is lost to the delays, and the pause is cut out
    assert counts[-1] > 0


def test_a_walk_keeps_what_is_sure_if_the_clock_jumps_or_the_panel_closes(user, connect):
    phone = connect(CLOCK_AHEAD)
    phone.press("Walk")
    for ending in ("jump", "close"):
        phone.press("Start a walk")
        phone.sees("set off")
        phone.tap(1, 5)
        user.qtbot.wait(300)
        phone.tap(3, 5)
        phone.sees("Recording: 2.0 m")
        if ending == "jump":
            phone.link.held = {"down"}
            user.qtbot.wait(100)
            phone.page.evaluate("window.ahead -= 60e3")
            phone.tap(3, 1)
            phone.link.held = set()
            phone.sees("clock jumped")
            user.wait(lambda: user.project.captures)
            user.wait(lambda: phone.page.evaluate("JSON.parse(sessionStorage.clock).least") > -3570)
        else:
            user.press("Stop and close")
    first, second = (load_path(user.project, walk) for walk in user.project.captures.values())
    assert np.concatenate([first, second])[:, 1] == pytest.approx(5, abs=0.05)


def test_two_phones_and_the_window_take_turns(user, connect):
    first, second = connect(), connect()
    user.wait(lambda: "2 phones" in user.panel.status.text())
    second.link.held = {"up", "down"}
    second.press("Capture point 1")
    first.press("Capture point 1")
    first.sees("Point 1 is saved")
    second.link.held = set()
    second.sees("The survey changed")
    assert captured(user) == [(1, 1)]

    first.press("Capture point 2")
    first.sees("Point 2 is saved")
    second.sees("2 captured")
    second.link.held = {"up", "down"}
    second.press("Undo")
    first.press("Undo")
    first.sees("undone")
    second.link.held = set()
    second.sees("The survey changed")
    assert captured(user) == [(1, 1)]

    set_seconds(user, 600)
    second.link.held = {"up", "down"}
    second.press("Capture point 2")
    second.press("Cancel")
    user.click(6, 6)
    first.sees("Another device is capturing")
    second.link.held = set()
    second.sees("Another capture or walk is under way")
    user.wait(lambda: not second.unanswered())
    assert user.stage.point_capture.point.xy == pytest.approx((6, 6), abs=0.05)
    first.press("Cancel")
    first.sees("Cancelled. Nothing was saved.")
    assert (captured(user), len(user.project.points)) == ([(1, 1)], 3)

    user.press("Walk")
    for xy in ((1, 5), (7, 7)):
        user.click(*xy)
    user.keys("Backspace")
    first.sees("Another device is recording a walk")
    first.tap(7, 1)
    user.qtbot.wait(300)
    user.click(3, 5)
    first.press("Finish that walk")
    first.sees("The walk is saved")
    assert load_path(user.project, user.project.captures[3])[:, 1] == pytest.approx(5, abs=0.05)


def test_the_phone_is_told_what_stops_a_capture_and_can_save_again(user, connect, monkeypatch):
    def full_disk(*_):
        raise SurveyError("The disk is full.")

    phone = connect()
    phone.page.evaluate("""localStorage.outbox = '[{"id": "1", "type": "mark", "xy": [null]}]'""")
    phone.page.reload()
    phone.sees("not understood")
    with monkeypatch.context() as patch:
        patch.setattr(point_capture, "store_recorded", full_disk)
        phone.press("Capture point 1")
        phone.sees("not saved yet. The disk is full.")
    phone.press("Try saving again")
    phone.sees("Point 1 is saved")

    user.workspace.hub.remove(user.source)
    phone.press("Capture point 2")
    phone.sees("nothing to capture from")

    user.window.commands[Command.ADD_SIMULATOR].trigger()
    phone.sees("Simulated")
    phone.press("Walk")
    phone.press("Start a walk")
    phone.sees("set off")
    for xy in ((1, 2), (2, 2), (7, 7)):
        phone.tap(*xy)
    phone.press("Undo tap")
    user.wait(lambda: not phone.unanswered())
    assert user.stage.walking.walk.marks[-1] != pytest.approx((7, 7), abs=0.05)
    phone.page.on("dialog", lambda dialog: dialog.accept())
    phone.press("Discard")
    phone.sees("Nothing was saved")
    assert captured(user) == [(1, 1)]
