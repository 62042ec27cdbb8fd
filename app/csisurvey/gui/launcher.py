"""Opening a project in a window, in place of the window that asked."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from csisurvey.errors import SurveyError
from csisurvey.gui import dialogs, folders, preferences, screen
from csisurvey.gui.ids import Command, Stage
from csisurvey.gui.window import MainWindow
from csisurvey.survey.locking import ProjectReadOnlyError
from csisurvey.survey.project import Project

PROJECT_FILES = "CSI Survey projects (*.survey)"
windows: list[MainWindow] = []  # Qt would otherwise let Python collect a window that has no parent


def show_project(project: Project, replacing: QWidget | None = None) -> MainWindow:
    try:
        window = MainWindow(project)
    except BaseException:
        project.close()
        raise
    window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    windows.append(window)
    window.destroyed.connect(lambda: windows.remove(window))
    preferences.remember_project(project.path)
    screen.fit(window)
    window.show()
    if replacing:
        replacing.close()
    return window


def open_project(path: Path, replacing: QWidget | None = None) -> MainWindow:
    try:
        project = Project.open(path)
    except ProjectReadOnlyError as reason:
        window = show_project(Project.open(path, write=False), replacing)
        window.setWindowTitle(f"{window.windowTitle()} (read-only)")
        news = f"You can look, track and export, but to change this survey, save a copy and open that. {reason}"
        window.banner.tell(news, {"Save a copy…": window.commands[Command.SAVE_COPY].trigger}, problem=True)
        return window
    return show_project(project, replacing)


def new_project(path: Path, replacing: QWidget | None = None) -> MainWindow:
    if path.exists():
        raise SurveyError(f"{path.name} already exists, and a new survey never replaces one. Choose another name.")
    return show_project(Project.open(path, create=True), replacing)


def open_demo(replacing: QWidget | None = None) -> MainWindow:
    from csisurvey.gui.demo import DemoCleanup, create_demo, demo_path

    window = show_project(create_demo(demo_path()), replacing)
    DemoCleanup(window)
    window.workspace.set_stage(Stage.SURVEY)
    return window


def ask_open(parent: QWidget) -> None:
    dialogs.choose_file(parent, "Open a project", PROJECT_FILES, lambda path: open_project(path, parent))


def ask_new(parent: QWidget) -> None:
    suggestion = folders.proposed() / "Untitled.survey"
    dialog = dialogs.choose_file(
        parent, "New survey", PROJECT_FILES, lambda path: new_project(path, parent), suggestion
    )
    dialog.setOption(dialog.Option.DontConfirmOverwrite)
