"""The demo leaves no file behind, and loses no work without asking."""

import pytest
from PySide6.QtWidgets import QFileDialog

from csisurvey.gui import demo, launcher, preferences
from csisurvey.survey.project import Project
from driver import Driver


@pytest.fixture
def open_demo(qtbot, monkeypatch):
    monkeypatch.setattr(demo, "SPACING_M", 3)

    def open_demo():
        user = Driver(qtbot, launcher.open_demo())
        user.wait(user.workspace.hub.receivers)
        return user

    yield open_demo
    for window in list(launcher.windows):
        window.close_checks.clear()
        window.close()


def work_in(user):
    user.keys("Ctrl+A")
    user.keys("T")
    assert user.project.undo_label == "Mark as test"


def crash(user):
    user.workspace.closed.disconnect()
    user.window.close_checks.clear()
    user.window.close()


def test_a_demo_that_was_only_looked_at_closes_at_once_and_leaves_nothing(open_demo):
    user = open_demo()
    for stage in ("Plan", "Train", "Track", "Survey"):
        user.press(stage, user.window.toolbar)
    assert user.window.close()
    assert (list(user.project.path.parent.iterdir()), preferences.recent_projects()) == ([], [])


def test_work_is_saved_elsewhere_or_discarded_only_when_the_user_says_so(open_demo, tmp_path):
    user = open_demo()
    work_in(user)
    assert not user.window.close()
    user.press("Cancel", user.dialog())
    user.window.close()
    user.press("Save as")
    user.choose_file(tmp_path / "mine.survey")
    assert not user.project.path.exists()
    assert preferences.recent_projects() == [tmp_path / "mine.survey"]
    with Project.open(tmp_path / "mine.survey") as saved:
        assert {capture.role for capture in saved.captures.values()} == {"test"}

    user = open_demo()
    work_in(user)
    user.window.close()
    user.press("Discard", user.dialog())
    assert not user.project.path.exists()


def test_the_next_demo_clears_away_crashed_ones_unless_they_hold_work_or_are_open(open_demo):
    worked_in, still_open, untouched = open_demo(), open_demo(), open_demo()
    work_in(worked_in)
    crash(worked_in)
    crash(untouched)
    assert demo.demo_path() == untouched.project.path
    assert [user.project.path.exists() for user in (worked_in, still_open, untouched)] == [True, True, False]


def test_files_are_proposed_beside_a_project_but_never_in_the_hidden_folder_of_the_demo(
    open_demo, open_window, tmp_path, monkeypatch
):
    (documents := tmp_path / "Documents").mkdir()
    monkeypatch.setattr("platformdirs.user_documents_path", lambda: documents)
    for user, folder in ((open_demo(), documents), (open_window(), tmp_path)):
        for command in ("Export", "Export logs", "Save a copy"):
            user.menu("File", command)
            dialog = user.dialog(QFileDialog)
            assert dialog.directory().absolutePath() == folder.as_posix()
            dialog.reject()
