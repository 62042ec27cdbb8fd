import subprocess
import sys

import platformdirs
import pytest

# The whole app, in a process of its own because it takes over the interpreter's error hooks.
APP = """
import sys, threading
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMessageBox
from csisurvey.cli.main import main

def in_a_slot():
    raise ValueError("<b>first</b>")

def in_a_thread():
    threading.Thread(target=lambda: {}["second"]).start()

def read_dialog():
    for box in QApplication.topLevelWidgets():
        if isinstance(box, QMessageBox) and box.isVisible():
            print(repr(box.text()))
            box.close()
            if not faults:
                return QApplication.quit()
            QTimer.singleShot(100, faults.pop(0))
    QTimer.singleShot(20, read_dialog)

def run():
    QTimer.singleShot(0, read_dialog)
    if faults:
        QTimer.singleShot(0, faults.pop(0))
    return event_loop()

faults = [] if sys.argv[1:] else [in_a_slot, in_a_thread]
event_loop, QApplication.exec = QApplication.exec, staticmethod(run)
sys.exit(main(["open", *sys.argv[1:]]))
"""


def test_errors_on_any_thread_reach_the_log_and_a_dialog_and_the_app_goes_on():
    ran = subprocess.run([sys.executable, "-c", APP], capture_output=True, text=True)
    log = platformdirs.user_log_path("csi-survey") / "errors.log"
    first, second = ran.stdout.splitlines()
    assert ran.returncode == 0
    assert "ValueError: <b>first</b>" in first
    assert "KeyError" in second
    assert str(log) in second
    assert log.read_text().count("Traceback") == 2


@pytest.mark.parametrize("platform", ["minimal", "offscreen"])
def test_a_project_that_will_not_open_gets_a_dialog_where_there_is_a_screen(tmp_path, monkeypatch, platform):
    monkeypatch.setenv("QT_QPA_PLATFORM", platform)
    (path := tmp_path / "notes.survey").write_text("Not a project at all")
    ran = subprocess.run([sys.executable, "-c", APP, path], capture_output=True, text=True)
    assert ran.returncode == 1
    assert "is not a CSI Survey project" in (ran.stderr if platform == "offscreen" else ran.stdout)
