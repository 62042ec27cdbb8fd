"""The error heatmap that refreshes by itself while points are captured."""

from PySide6.QtCore import QObject, QTimer

from csisurvey.gui.ids import Command
from csisurvey.gui.jobs import Job
from csisurvey.gui.sender_question import ask_for_sender
from csisurvey.gui.window import MainWindow
from csisurvey.jobs.guidance import estimate
from csisurvey.jobs.stored import Evaluated

SETTLE_MS = 150  # a drag or a run of undos asks many times


class LiveEstimate(QObject):
    """It starts with the first capture, and then follows every change to the survey, one job at a time."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._project = window.workspace.project
        self.job: Job | None = None
        self._surveying = False
        self._estimated = ""  # the digest of the survey that the last job read
        self._timer = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._timer.timeout.connect(self._start_unless_importing)
        self.action = window.add_action(
            Command.LIVE_ESTIMATE,
            "Live error estimate",
            self._toggle,
            tip="After each capture, refresh an approximate error heatmap from the radio map",
            menu=window.menus.view,
            checkable=True,
        )
        self.action.setChecked(True)
        window.workspace.captured.connect(self._begin)
        window.workspace.changed.connect(self._schedule)
        window.workspace.closing.connect(lambda: self._timer.blockSignals(True))

    def _toggle(self) -> None:
        """Ask for the sender only here, where the user has asked for an estimate, and never after a capture."""
        if self.action.isChecked():
            ask_for_sender(self._window, self._begin)

    def _begin(self) -> None:
        self._surveying = True
        self._schedule()

    def _schedule(self) -> None:
        if self._surveying and self.action.isChecked():
            self._timer.start()

    def _start_unless_importing(self) -> None:
        """A large import keeps the worker from reading the file."""
        if self._window.workspace.importing:
            self._timer.start()
        else:
            self._start()

    def _start(self) -> None:
        if self.job and self.job.running:
            return
        digest = self._project.digest
        if digest == self._estimated:
            return
        self._estimated = digest
        self.job = Job(estimate, self._project.path)
        self.job.finished.connect(self._show)
        self.job.failed.connect(lambda reason: self._window.banner.tell(f"No error estimate: {reason}", problem=True))
        self.job.ended.connect(self._schedule)

    def _show(self, estimated: Evaluated | None) -> None:
        if estimated:
            self._window.features.results.loaded.put_approximate(estimated)
