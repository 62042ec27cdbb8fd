"""From a stand-in for each tool to a capture, in the real window."""

import time

import numpy as np
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from csisurvey.gui.ids import Dock
from csisurvey.gui.live.forms import FeitCsiDialog
from csisurvey.survey.assemble import load_recordings
from driver import LEFT, label
from feitcsi_tool import FeitCsiTool
from other_logs import IWL5300, SENDER, atheros_record, data_frame, picoscenes_frame, random_csi

CSI = random_csi(0, 56, 3)
CSI_5300 = random_csi(0, 30, 3, largest=128)


@pytest.fixture
def user(open_window):
    user = open_window()
    user.panel = user.window.features.receivers
    user.window.show_dock(Dock.RECEIVERS)
    with user.project.edit("Quick captures") as edit:
        edit.change(edit.options, capture_packets=20, capture_seconds=0.2)
    return user


def add_source(user, text):
    menu = user.panel.sources.menu
    menu.popup(user.panel.mapToGlobal(user.panel.rect().topLeft()))
    action = next(action for action in menu.actions() if label(action) == text)
    QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())


def capture(user, meanwhile=lambda: None):
    user.wait(lambda: meanwhile() or user.panel.plots.isVisible())
    user.press("Survey")
    user.click(2, 2)
    user.wait(lambda: meanwhile() or user.project.captures)
    (recording,) = load_recordings(user.project, *user.project.captures.values()).values()
    assert len(recording.packets) >= 20
    assert user.project.options.sender == int.from_bytes(SENDER)
    return recording.packets


def test_feitcsi_at_160_mhz(user):
    with FeitCsiTool() as tool:
        add_source(user, "FeitCSI on an AX200 or AX210")
        form = user.dialog(FeitCsiDialog)
        form.host.clear()
        form.port.setValue(tool.port)
        user.press("Connect")
        assert "name or address" in form.problem.text()
        QTest.keyClicks(form.host, "127.0.0.1")
        assert form.channel_width.findData("160") < 0
        form.format.setCurrentIndex(form.format.findData("HESU"))
        form.channel_width.setCurrentIndex(form.channel_width.findData("160"))
        user.press("Copy")
        assert "inject --frequency 5180 --channel-width 160 --format HESU" in QApplication.clipboard().text()
        user.press("Connect")
        packets = capture(user)
        assert packets.raw.shape[1:] == (1, 2, 1960, 2)
        assert set(packets.meta["channel"]) == {36}
        assert [len(curve.yData) > 0 for curve in user.panel.plots.amplitudes] == [True, True, False, False]
        user.window.close()
        user.wait(lambda: not tool.measurements)


@pytest.mark.parametrize(
    ("hardware", "csi", "record"),
    [
        ("atheros", CSI, lambda clock_us, frame: atheros_record(CSI, clock_us, frame, ">")),
        ("picoscenes", CSI_5300, lambda clock_us, frame: picoscenes_frame(CSI_5300, clock_us, frame, IWL5300)),
    ],
    ids=["atheros", "picoscenes"],
)
def test_a_log_that_is_being_written(user, tmp_path, hardware, csi, record):
    numbers = iter(range(10**6))
    with (tmp_path / "hall.log").open("wb", buffering=0) as log:
        held = bytearray()

        def hear():
            """Write whole blocks, as the C library does for both tools, so that records are cut anywhere."""
            held.extend(record(int(time.monotonic() * 1e6), data_frame(next(numbers), payload=b"\7" * 900)))
            if len(held) >= 4096:
                log.write(held[:4096])
                del held[:4096]

        for _ in range(9):
            hear()
        add_source(user, "Follow a growing log")
        user.choose_file(tmp_path / "hall.log")
        packets = capture(user, hear)
    assert packets.hardware == hardware
    np.testing.assert_array_equal(packets.raw, [csi] * len(packets))
    assert set(np.diff(packets.meta["key"])) == {16}  # consecutive sequence numbers
