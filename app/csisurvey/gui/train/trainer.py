"""Training and evaluation for the window: one job at a time, each stored as it finishes."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from csisurvey.errors import SurveyError
from csisurvey.evaluate.trial import Trial
from csisurvey.gui.ids import Stage
from csisurvey.gui.jobs import Job
from csisurvey.gui.workspace import Workspace
from csisurvey.jobs import worker
from csisurvey.jobs.evaluate import evaluate
from csisurvey.jobs.stored import Evaluated, Trained, store_model, store_result
from csisurvey.jobs.train import train
from csisurvey.survey.project import Project

WARM_UP_MS = 300  # so that the stage is drawn first


class Trainer(QObject):
    """It lives on the GUI thread. The work runs in the worker process."""

    started = Signal(object)  # each Job
    busy_changed = Signal()
    refused = Signal(str)  # why a model has no result
    measured = Signal(str)  # the name of the model whose result was just stored

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.job: Job | None = None
        self.model = ""  # that the latest job is for
        self._waiting: deque[tuple[Trial, Trained | None]] = deque()
        self._idle = QTimer(self, singleShot=True, interval=WARM_UP_MS)
        self._idle.timeout.connect(self._warm_up)
        workspace.stage_changed.connect(self._idle.start)
        workspace.closing.connect(self._idle.stop)

    def _warm_up(self) -> None:
        """Start the worker while the user looks at a stage whose jobs will want it."""
        if self._workspace.stage in (Stage.SURVEY, Stage.TRAIN):
            worker.warm_up()

    def train(self, project: Project, trial: Trial) -> None:
        """Train and store a model, which can then track at once, and go on to measure its error."""

        def store(trained: Trained) -> None:
            store_model(project, trained)
            self._waiting.append((trial, trained))

        self.model = trial.model
        job = partial(train, evaluation_follows=True)
        start = partial(Job, job, project.path, trial.model, trial.preset, trial.changes, trial.seed)
        self._follow(project, start, store, f"{trial.model} was not trained.")

    def compare(self, project: Project, trials: Sequence[Trial]) -> None:
        self._waiting.extend((trial, None) for trial in trials)
        self._measure_next(project)

    def _measure_next(self, project: Project) -> None:
        if not self._waiting:
            self.job = None
            self.busy_changed.emit()
            return
        trial, trained = self._waiting.popleft()
        self.model = trial.model

        def store(evaluated: Evaluated) -> None:
            store_result(project, evaluated)
            self.measured.emit(trial.model)

        failure = f"{trial.model} is trained, but its error is unknown." if trained else f"{trial.model} was left out."
        self._follow(project, partial(Job, evaluate, project.path, trial, trained), store, failure)

    def _follow(self, project: Project, start: Callable[[], Job], store: Callable[[Any], None], failure: str) -> None:
        """Start a job, store its result as soon as the project can be edited, and go on to the next."""
        job = start()
        run_again = False

        def refuse(reason: str) -> None:
            self.refused.emit(f"{failure} {reason}")

        def fail(reason: str) -> None:
            nonlocal run_again
            run_again = self._workspace.importing  # a large import keeps the worker from reading the file
            if not run_again:
                refuse(reason)

        def finish(result: object) -> None:
            try:
                store(result)
            except SurveyError as error:
                refuse(str(error))

        def go_on() -> None:
            if job.cancelled:
                self._waiting.clear()
            if run_again:
                self._follow(project, start, store, failure)
            else:
                self._measure_next(project)

        self.job = job
        job.finished.connect(lambda result: self._workspace.when_editable(partial(finish, result)))
        job.failed.connect(fail)
        job.ended.connect(lambda: self._workspace.when_editable(go_on))
        self.started.emit(job)
        self.busy_changed.emit()
