"""The worker process as the window sees it: signals, a progress bar and Cancel."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal, SignalInstance
from PySide6.QtWidgets import QDialog, QGridLayout, QLabel, QProgressBar, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from csisurvey.errors import SurveyError
from csisurvey.gui import style
from csisurvey.gui.dialogs import guarded, warn
from csisurvey.jobs import worker
from csisurvey.progress import Progress, Step

log = logging.getLogger(__name__)

SHORTEST_TIMING_S = 0.5  # a pace measured over less gives a time left that jumps about


class Job(QObject):
    """Run `function(*args, progress=...)` in a worker, starting at once.

    Signals arrive on the GUI thread, never before control returns to the event loop, so connect to them afterwards.
    At most one of `finished` and `failed` comes; `ended` always comes, once and last.
    Every method runs on the GUI thread, except `run` and those that say so.
    """

    stepped = Signal(object)  # Step
    finished = Signal(object)  # what the function returned
    failed = Signal(str)  # a plain message
    ended = Signal()
    _step_arrived = Signal(object)
    _result_arrived = Signal(object)
    _failure_arrived = Signal(str)
    _stopped = Signal()

    def __init__(self, function: Callable[..., Any], *args: Any) -> None:
        super().__init__()
        self._cancel = threading.Event()
        self._first_step: tuple[float, float] | None = None  # its time and its fraction
        self._fraction = 0.0
        queued = Qt.ConnectionType.QueuedConnection
        self._step_arrived.connect(self._deliver_step, queued)
        self._result_arrived.connect(self._deliver_result, queued)
        self._failure_arrived.connect(self._deliver_failure, queued)
        self._stopped.connect(self._deliver_cancellation, queued)
        _running.add(self)
        # A thread waits on the worker, so that receiving a large result does not stall the window.
        threading.Thread(target=self._work, args=(function, args), name="job", daemon=True).start()

    @property
    def running(self) -> bool:
        return self in _running

    @property
    def cancelled(self) -> bool:
        return self._cancel.is_set()

    @property
    def seconds_left(self) -> float | None:
        """An estimate from the pace since the first step, which leaves out starting the worker."""
        if self._first_step is None:
            return None
        first_time, first_fraction = self._first_step
        elapsed = time.monotonic() - first_time
        done = self._fraction - first_fraction
        if done <= 0 or elapsed <= SHORTEST_TIMING_S:
            return None
        return elapsed / done * (1 - self._fraction)

    def cancel(self) -> None:
        """End at once, with neither `finished` nor `failed`."""
        if self.running:
            self._cancel.set()
            self._end()

    def run(self, function: Callable[..., Any], args: tuple, progress: Progress) -> Any:
        """Do the work, on the job's thread. `progress` raises once the job is cancelled."""
        return worker.run(function, *args, progress=progress, cancel=self._cancel)

    def _work(self, function: Callable[..., Any], args: tuple) -> None:
        """Run on the job's thread, and send the outcome to the GUI thread."""
        try:
            result = self.run(function, args, self._forward)
        except worker.Cancelled:
            self._send(self._stopped)
        except Exception as error:
            if type(error) is not SurveyError:
                log.exception("%s failed", function)
            self._send(self._failure_arrived, str(error))
        else:
            self._send(self._result_arrived, result)

    def _send(self, signal: SignalInstance, *outcome: object) -> None:
        """Run on the job's thread. A job that has ended tells nobody, since Qt deletes it when the program quits."""
        if self.running:
            signal.emit(*outcome)

    def _forward(self, step: Step) -> None:
        """Run on the job's thread, and send a step to the GUI thread."""
        if self.cancelled:
            raise worker.Cancelled
        self._step_arrived.emit(step)

    def _deliver_step(self, step: Step) -> None:
        if self.cancelled:
            return
        self._fraction = step.fraction
        if self._first_step is None and step.fraction > 0:
            self._first_step = time.monotonic(), step.fraction
        self.stepped.emit(step)

    def _deliver_result(self, result: object) -> None:
        if self.running:
            _running.discard(self)
            self.finished.emit(result)
            self._end()

    def _deliver_failure(self, message: str) -> None:
        if self.running:
            _running.discard(self)
            self.failed.emit(message)
            self._end()

    def _deliver_cancellation(self) -> None:
        if self.running:
            self._end()

    def _end(self) -> None:
        _running.discard(self)
        self.ended.emit()


class ThreadJob(Job):
    """A job on a thread of this process, for a result that cannot be sent from a worker."""

    def run(self, function: Callable[..., Any], args: tuple, progress: Progress) -> Any:
        return function(*args, progress=progress)


_running: set[Job] = set()


def cancel_all() -> None:
    """End every job, so that no result reaches a project that has been closed."""
    while uncancelled := [job for job in _running if not job.cancelled]:  # the end of one may start another
        uncancelled[0].cancel()


def time_left_text(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{style.rough_duration(max(seconds, 1))} left"


class JobBar(QWidget):
    """What a job is doing, how long is left, and Cancel. It shows only while it has a job."""

    def __init__(self) -> None:
        super().__init__()
        self.job: Job | None = None
        self.message = style.plain_label(wrap=False)
        self.time_left = QLabel()
        self.bar = QProgressBar()
        self.message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.cancel_button = QPushButton("Cancel")
        self.cancel_button.setToolTip("Stop now. Nothing is changed.")
        self.cancel_button.clicked.connect(self.cancel)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setColumnStretch(0, 1)
        grid.addWidget(self.message, 0, 0)
        grid.addWidget(self.time_left, 0, 1, Qt.AlignmentFlag.AlignRight)
        grid.addWidget(self.bar, 1, 0)
        grid.addWidget(self.cancel_button, 1, 1)
        self.hide()

    def follow(self, job: Job, message: str = "Starting…") -> None:
        self.job = job
        self.message.setText(message)
        self.time_left.clear()
        self.bar.setRange(0, 0)
        job.stepped.connect(self._show_step)
        job.ended.connect(self._release)
        self.show()

    def cancel(self) -> None:
        if self.job:
            self.message.setText("Stopping…")
            self.time_left.clear()
            self.job.cancel()

    def _show_step(self, step: Step) -> None:
        self.bar.setRange(0, 1000)
        self.bar.setValue(round(1000 * step.fraction))
        self.time_left.setText(time_left_text(self.job.seconds_left if self.job else None))
        if step.message:
            self.message.setText(step.message)

    def _release(self) -> None:
        if self.job and not self.job.running:  # else a handler of the last job has started the next
            self.job = None
            self.hide()


class JobDialog(QDialog):
    """Hold the window until a job ends. It opens at once and closes itself; closing it cancels the job."""

    def __init__(self, job: Job, title: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(420)
        self.bar = JobBar()
        QVBoxLayout(self).addWidget(self.bar)
        self.bar.follow(job, title)
        for signal in (job.finished, job.failed, job.ended):
            signal.connect(self.accept)
        self.open()

    def reject(self) -> None:
        """Cancel the job, and stay open until it has ended."""
        self.bar.cancel()


def wait_for(
    job: Job,
    title: str,
    parent: QWidget,
    then: Callable[[Any], object],
    otherwise: Callable[[str], object] | None = None,
) -> None:
    """Show a job in a dialog, and give `then` its result. Unless `otherwise` takes it, a failure becomes a message."""
    JobDialog(job, title, parent)
    job.finished.connect(lambda result: guarded(parent, then, result))
    job.failed.connect(otherwise or partial(warn, parent))
