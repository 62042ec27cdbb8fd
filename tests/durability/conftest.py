import shutil

import pytest

import toy_survey
from csisurvey.gui import launcher
from driver import Driver


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    with toy_survey.create(tmp_path_factory.mktemp("toy")) as project:
        return project.path


@pytest.fixture
def path(toy, tmp_path):
    """A closed project of 16 captures, alone in its folder."""
    return shutil.copy(toy, tmp_path / toy.name)


@pytest.fixture
def launch(qtbot):
    """Open a project as the app does, and return a Driver for its window."""

    def launch(path):
        window = launcher.open_project(path)
        with qtbot.waitActive(window):
            window.activateWindow()
        return Driver(qtbot, window)

    yield launch
    for window in list(launcher.windows):
        window.close_checks.clear()
        window.close()
