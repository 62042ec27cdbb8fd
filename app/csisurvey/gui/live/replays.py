"""Starting a replay: of logs, of a dataset, or of captures that the project holds."""

import time
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QListWidget, QMenu

from csisurvey.capture.clips import name_logs
from csisurvey.capture.replay import Replay, Replayer
from csisurvey.errors import SurveyError
from csisurvey.gui import dialogs
from csisurvey.gui.form import Form
from csisurvey.gui.ids import Command, Stage
from csisurvey.gui.live.replay_bar import ReplayBar
from csisurvey.gui.window import MainWindow
from csisurvey.radio.stamps import stamps_path
from csisurvey.survey.items import Capture
from csisurvey.survey.replays import replay_captures


class Replays:
    def __init__(self, window: MainWindow, menu: QMenu) -> None:
        self._window = window
        self._project = window.workspace.project
        self.bar = ReplayBar(window.workspace)
        window.add_below_plan(self.bar)
        tip = "One log a receiver, or a .npz or .mat, at the recorded pace"
        window.add_action(
            Command.REPLAY_LOGS, "Replay logs or a dataset…", self._ask_files, tip=tip, icon="play-circle", menu=menu
        )
        tip = "Play a stored walk, or any stored capture, as if it were live"
        window.add_action(
            Command.REPLAY_CAPTURES,
            "Replay a walk or capture…",
            self._ask_captures,
            tip=tip,
            icon="replay",
            menu=menu,
            stage=Stage.TRACK,
        ).setIconText("Replay")

    def play_files(self, paths: Sequence[Path]) -> None:
        from csisurvey.exchange.dataset_replay import replay_dataset
        from csisurvey.exchange.mat_archive import is_dataset

        if not any(map(is_dataset, paths)):
            side_files = set(map(stamps_path, paths))
            logs = [path for path in paths if path not in side_files]
            self._play(Replay(name_logs(logs, [node.name for node in self._project.nodes.values()])))
        elif len(paths) == 1:
            self._play(replay_dataset(self._project, paths[0]))
        else:
            raise SurveyError("Choose one dataset, or else one log for each receiver.")

    def play_captures(self, captures: Sequence[Capture]) -> None:
        if not captures:
            raise SurveyError("Choose a walk or capture to replay.")
        title = self._name(captures[0]) if len(captures) == 1 else f"{len(captures)} captures"
        self._play(replay_captures(self._project, title, sorted(captures, key=lambda capture: capture.id)))

    def _play(self, replay: Replayer) -> None:
        self.bar.play(replay)
        if self._project.models:
            self._window.workspace.set_stage(Stage.TRACK)

    def _ask_files(self) -> None:
        def chosen(_first: Path) -> None:
            self.play_files([Path(name) for name in dialog.selectedFiles()])

        title = "Replay: choose a dataset, or one log for each receiver"
        dialog = dialogs.choose_file(self._window, title, "Logs and datasets (*)", chosen)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)

    def _ask_captures(self) -> None:
        """List the selected points' visits first, then walks, and the newest of each first."""
        selection = self._window.workspace.selection
        captures = [capture for capture in reversed(list(self._project.captures.values())) if capture.rows]
        if not captures:
            raise SurveyError("This project holds no walk or capture yet. To play a file, use Receivers > Add source.")
        captures.sort(key=lambda capture: (capture.point not in selection, capture.point is not None))
        form = Form(self._window, "Replay a walk or capture", width=560)
        form.note("It is tracked as if it were live, and changes neither the survey nor its calibration.")
        listed = QListWidget()
        listed.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        listed.addItems([self._describe(capture) for capture in captures])
        listed.setCurrentRow(0)
        form.rows.addRow(listed)
        form.note("A model does better on what it learned from than on anything new. Only a test shows its accuracy.")
        form.ask("Replay", lambda: self.play_captures([captures[each.row()] for each in listed.selectedIndexes()]))
        listed.itemDoubleClicked.connect(form.buttons.accepted)

    def _name(self, capture: Capture) -> str:
        if capture.point is not None:
            return f"point {capture.point}"
        walks = [number for number, each in self._project.captures.items() if each.point is None]
        return f"walk {walks.index(capture.id) + 1}"

    def _describe(self, capture: Capture) -> str:
        facts = [self._name(capture).capitalize(), f"{capture.rows:,} packets", capture.role]
        if len(self._project.floors) > 1:
            facts.insert(1, self._project.floors[capture.floor].name)
        if capture.started:
            facts.append(time.strftime("%Y-%m-%d %H:%M", time.localtime(capture.started)))
        if capture.simulated:
            facts.append("simulated")
        return ", ".join(facts)
