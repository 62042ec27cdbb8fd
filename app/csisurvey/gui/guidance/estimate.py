"""The error heatmap that refreshes by itself while points are captured."""

from functools import partial

from PySide6.QtCore import QObject, QTimer

from csisurvey.evaluate.quick_estimate import LEAST_SPOTS_TO_UPDATE
from csisurvey.gui.ids import Command, Stage
from csisurvey.gui.jobs import Job
from csisurvey.gui.sender_question import ask_for_sender
from csisurvey.gui.window import MainWindow
from csisurvey.jobs.guidance import Estimated, estimate

SETTLE_MS = 150  # a drag or a run of undos asks many times
LINGER_MS = 2000  # in the Survey stage, before a large survey is read: whoever only passes through needs no estimate


class LiveEstimate(QObject):
    """It starts with the first capture, and then follows every change to the survey, one job at a time.

    A large survey is read beforehand, unseen, while the surveyor walks to the first point.
    """

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._project = window.workspace.project
        self.job: Job | None = None
        self.latest: Estimated | None = None  # for the next job to start from
        self._surveying = False
        self._estimated = ""  # the digest of the survey that the last job read
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._start_unless_importing)
        self._lingering = QTimer(self, singleShot=True, interval=LINGER_MS)
        self._lingering.timeout.connect(self._read_beforehand)
        self.action = window.add_action(
            Command.LIVE_ESTIMATE,
            "Live error estimate",
            self._toggle,
            tip="After each capture, refresh an approximate error heatmap from the radio map",
            menu=window.menus.view,
            checkable=True,
        )
        self.action.setChecked(True)
        window.workspace.captured.connect(self._follow_capture)
        window.workspace.changed.connect(self._schedule)
        window.workspace.stage_changed.connect(self._follow_stage)
        for timer in (self._timer, self._lingering):
            window.workspace.closing.connect(partial(timer.blockSignals, True))

    def _follow_stage(self) -> None:
        if self._window.workspace.stage == Stage.SURVEY:
            self._lingering.start()
            return
        self._lingering.stop()
        if self.job and not self._surveying:
            self.job.cancel()  # training needs the processor more

    def _read_beforehand(self) -> None:
        wanted = self.action.isChecked() and len(self._project.captures) >= LEAST_SPOTS_TO_UPDATE
        if wanted and not self._surveying and not self._window.workspace.importing:
            self._run()

    def _toggle(self) -> None:
        """Ask for the sender only here, where the user has asked for an estimate, and never after a capture."""
        if self.action.isChecked():
            ask_for_sender(self._window, self._begin)

    def _follow_capture(self) -> None:
        self._surveying = True
        if self.action.isChecked():
            self._timer.start(0)

    def _begin(self) -> None:
        self._surveying = True
        self._schedule()

    def _schedule(self) -> None:
        if self._surveying and self.action.isChecked():
            self._timer.start(SETTLE_MS)

    def _start_unless_importing(self) -> None:
        """A large import keeps the worker from reading the file."""
        if self._window.workspace.importing:
            self._timer.start(SETTLE_MS)
        else:
            self._start()

    def _start(self) -> None:
        if self.job and self.job.running:
            return
        digest = self._project.digest
        if digest == self._estimated:
            return
        self._estimated = digest
        job = self._run()
        job.finished.connect(self._show)
        job.failed.connect(lambda reason: self._window.banner.tell(f"No error estimate: {reason}", problem=True))

    def _run(self) -> Job:
        self.job = Job(estimate, self._project.path, self.latest)
        self.job.finished.connect(self._keep)
        self.job.ended.connect(self._schedule)
        return self.job

    def _keep(self, estimated: Estimated | None) -> None:
        self.latest = estimated

    def _show(self, estimated: Estimated | None) -> None:
        if estimated:
            self._window.features.results.loaded.put_approximate(estimated.evaluated)
