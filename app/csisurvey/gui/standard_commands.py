"""The File, Edit and Help commands that any desktop app has."""

from functools import partial
from importlib.metadata import version
from pathlib import Path

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication

from csisurvey.gui import dialogs, folders, launcher, preferences, style
from csisurvey.gui.guide import show_guide
from csisurvey.gui.ids import Command
from csisurvey.gui.shortcuts import ShortcutsDialog
from csisurvey.gui.window import MainWindow

Key = QKeySequence.StandardKey


class StandardCommands:
    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._project = window.workspace.project
        window.setWindowTitle(f"{self._project.path.stem} – CSI Survey")
        self._add_file_commands()
        self._add_history_commands()
        self._add_help_commands()
        window.accept_drops([".survey"], lambda path: launcher.open_project(path, window))
        window.workspace.changed.connect(self._label_history)
        window.workspace.recording_changed.connect(self._label_history)
        self._label_history()

    def _add_file_commands(self) -> None:
        window = self._window
        menu = window.menus.file
        add = partial(window.add_action, menu=menu)
        add(Command.NEW, "&New survey…", lambda: launcher.ask_new(window), tip="Start a project", shortcut=Key.New)
        add(Command.OPEN, "&Open…", lambda: launcher.ask_open(window), tip="Open a project", shortcut=Key.Open)
        self.recent = menu.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._list_recent)
        add(Command.OPEN_DEMO, "Open the &demo", lambda: launcher.open_demo(window), tip="Try a simulated site")
        tip = "Every change is saved at once. This saves a second file"
        add(Command.SAVE_COPY, "Save a &copy…", self._ask_copy, tip=tip, shortcut="Ctrl+Shift+S")
        tip = "Every change is saved at once"
        window.addAction(window.add_action(Command.SAVE, "Save", self._say_already_saved, tip=tip, shortcut=Key.Save))
        menu.addSeparator()
        menu.aboutToShow.connect(self._keep_quit_last)
        self._before_quit = menu.addSeparator()
        self.quit = add(Command.QUIT, "&Quit", QApplication.closeAllWindows, tip="Close the app", shortcut="Ctrl+Q")

    def _add_history_commands(self) -> None:
        menu = self._window.menus.edit
        add = partial(self._window.add_action, menu=menu)
        self.undo = add(
            Command.UNDO, "&Undo", self._undo, tip="Take back the latest change", icon="undo", shortcut=Key.Undo
        )
        self.redo = add(Command.REDO, "&Redo", self._redo, tip="Make again the change that was undone", icon="redo")
        self.redo.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
        menu.addSeparator()

    def _add_help_commands(self) -> None:
        window = self._window
        add = partial(window.add_action, menu=window.menus.help)
        tip = "A short guide with pictures"
        add(Command.GUIDE, "Your &first survey", lambda: show_guide(window), tip=tip, shortcut=Key.HelpContents)
        tip = "List the keys"
        add(
            Command.SHORTCUTS, "&Keyboard shortcuts", lambda: ShortcutsDialog(window).show(), tip=tip, shortcut="Ctrl+/"
        )
        add(Command.ABOUT, "&About", self._about, tip="This program's version")

    def _undo(self) -> None:
        self._project.undo()
        self._window.banner.tell(f"Undone: {self._project.redo_label}.")

    def _redo(self) -> None:
        self._project.redo()
        self._window.banner.tell(f"Redone: {self._project.undo_label}.")

    def _keep_quit_last(self) -> None:
        self._window.menus.file.addActions([self._before_quit, self.quit])

    def _label_history(self) -> None:
        project = self._project
        for action, verb, label in ((self.undo, "&Undo", project.undo_label), (self.redo, "&Redo", project.redo_label)):
            # During a capture, Undo would take back the previous one, for good once this one is stored.
            action.setEnabled(bool(label) and not self._window.workspace.recording)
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
        path = self._project.path
        suggestion = folders.proposed(path) / f"{path.stem} copy{path.suffix}"
        dialogs.choose_file(self._window, "Save a copy", launcher.PROJECT_FILES, self._save_copy, suggestion)

    def _save_copy(self, path: Path) -> None:
        self._project.copy_to(path)
        self._window.banner.tell(f"Saved a copy as {path}.")

    def _say_already_saved(self) -> None:
        self._window.banner.tell(f"Already saved: every change goes straight to {self._project.path}.")

    def _about(self) -> None:
        dialogs.inform(self._window, f"CSI Survey {version('csi-survey')}\n\nThis project is {self._project.path}")
