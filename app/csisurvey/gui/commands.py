"""The File, Edit and Help commands that any desktop app has."""

from importlib.metadata import version
from pathlib import Path

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication

from csisurvey.gui import dialogs, launcher, preferences, style
from csisurvey.gui.guide import show_guide
from csisurvey.gui.window import MainWindow

Key = QKeySequence.StandardKey


class Commands:
    def __init__(self, window: MainWindow) -> None:
        self._window, self._project = window, window.workspace.project
        self._history_held = False
        add, file = window.add_action, window.menus["File"]
        window.setWindowTitle(f"{self._project.path.stem} – CSI Survey")
        add("&New survey…", lambda: launcher.ask_new(window), tip="Start a project", menu="File", shortcut=Key.New)
        add("&Open…", lambda: launcher.ask_open(window), tip="Open a project", menu="File", shortcut=Key.Open)
        self.recent = file.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._list_recent)
        add("Open the &demo", lambda: launcher.open_demo(window), tip="Try a simulated site", menu="File")
        tip = "Every change is saved at once. This saves a second file"
        add("Save a &copy…", self._ask_copy, tip=tip, menu="File", shortcut="Ctrl+Shift+S")
        window.addAction(add("Save", self._reassure, tip="Every change is saved at once", shortcut=Key.Save))
        file.addSeparator()
        self.undo = add("&Undo", self._undo, tip="Undo", menu="Edit", icon="undo", shortcut=Key.Undo)
        self.redo = add("&Redo", self._redo, tip="Redo", menu="Edit", icon="redo")
        self.redo.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
        window.menus["Edit"].addSeparator()
        tip = "A short guide with pictures"
        add("Your &first survey", lambda: show_guide(window), tip=tip, menu="Help", shortcut=Key.HelpContents)
        add("&About", self._about, tip="This program's version", menu="Help")
        window.accept_drops([".survey"], lambda path: launcher.open_project(path, window))
        window.workspace.changed.connect(self._label_history)
        self._label_history()
        file.aboutToShow.connect(self._keep_quit_last)
        self._before_quit = file.addSeparator()
        self.quit = add("&Quit", QApplication.closeAllWindows, tip="Close the app", menu="File", shortcut="Ctrl+Q")

    def hold_history(self, held: bool) -> None:
        """Switch Undo and Redo off, or on again."""
        if held != self._history_held:
            self._history_held = held
            self._label_history()

    def _undo(self) -> None:
        self._project.undo()
        self._window.banner.tell(f"Undone: {self._project.redo_label}.")

    def _redo(self) -> None:
        self._project.redo()
        self._window.banner.tell(f"Redone: {self._project.undo_label}.")

    def _keep_quit_last(self) -> None:
        self._window.menus["File"].addActions([self._before_quit, self.quit])

    def _label_history(self) -> None:
        project = self._project
        for action, verb, label in ((self.undo, "&Undo", project.undo_label), (self.redo, "&Redo", project.redo_label)):
            action.setEnabled(bool(label) and not self._history_held)
            action.setText(f"{verb} {label[:1].lower()}{style.plain_caption(label[1:])}".strip())

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in preferences.recent_projects():
            action = self.recent.addAction(style.plain_caption(str(path)))
            action.setEnabled(path != self._project.path.resolve())
            action.triggered.connect(lambda _=False, path=path: self._open(path))

    def _open(self, path: Path) -> None:
        dialogs.guarded(self._window, launcher.open_project, path, self._window)

    def _ask_copy(self) -> None:
        suggestion = self._project.path.with_stem(f"{self._project.path.stem} copy")
        dialogs.choose_file(self._window, "Save a copy", launcher.PROJECT_FILES, self._save_copy, suggestion)

    def _save_copy(self, path: Path) -> None:
        self._project.copy_to(path)
        self._window.banner.tell(f"Saved a copy as {path}.")

    def _reassure(self) -> None:
        self._window.banner.tell(f"Already saved: every change goes straight to {self._project.path}.")

    def _about(self) -> None:
        dialogs.inform(self._window, f"CSI Survey {version('csi-survey')}\n\nThis project is {self._project.path}")


def install(window: MainWindow) -> Commands:
    return Commands(window)
