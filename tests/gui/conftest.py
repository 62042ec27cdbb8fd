import pytest

from csisurvey.gui.window import MainWindow
from csisurvey.survey.project import Project
from driver import Driver


@pytest.fixture
def open_window(qtbot, tmp_path):
    """Open the real window on a project (by default a new, empty one), and return a Driver for it."""
    windows = []

    def open_window(path=None):
        window = MainWindow(Project.open(path or tmp_path / "site.survey", create=True))
        windows.append(window)
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        return Driver(qtbot, window)

    yield open_window
    for window in windows:
        window.close_checks.clear()
        window.close()
        window.deleteLater()
