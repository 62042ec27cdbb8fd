"""What the app remembers between runs: the window's layout and recent projects."""

from pathlib import Path
from typing import cast

import platformdirs
from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtWidgets import QMainWindow

MOST_RECENT_PROJECTS = 8


def _settings() -> QSettings:
    return QSettings(str(platformdirs.user_config_path("csi-survey") / "window.ini"), QSettings.Format.IniFormat)


def save_layout(window: QMainWindow) -> None:
    settings = _settings()
    settings.setValue("geometry", window.saveGeometry())
    settings.setValue("docks", window.saveState())


def restore_layout(window: QMainWindow) -> None:
    settings = _settings()
    for name, restore in (("geometry", window.restoreGeometry), ("docks", window.restoreState)):
        if isinstance(saved := settings.value(name), QByteArray):
            restore(saved)


def recent_projects() -> list[Path]:
    names = cast(list[str], _settings().value("recent", [], list))
    return [Path(name) for name in names if Path(name).is_file()]


def remember_project(path: Path) -> None:
    paths = dict.fromkeys([path.resolve(), *recent_projects()])
    _settings().setValue("recent", [str(path) for path in paths][:MOST_RECENT_PROJECTS])
