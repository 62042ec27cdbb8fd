"""Training and evaluation for the window: one job at a time, each stored as it finishes."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QObject, Signal

from csisurvey.errors import SurveyError
from csisurvey.evaluate.evaluation import Trial
from csisurvey.gui.jobs import Job
from csisurvey.jobs.evaluate import evaluate
from csisurvey.jobs.stored import Evaluated, Trained, store_model, store_result
from csisurvey.jobs.train import train
from csisurvey.survey.project import Project


class Trainer(QObject):
    started = Signal(object)  # each Job
    busy_changed = Signal()
    refused = Signal(str)  # why a model has no result
    measured = Signal(str)  # the name of the model whose result was just stored

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.job: Job | None = None
        self._waiting: deque[tuple[Trial, Trained | None]] = deque()

    def train(self, project: Project, trial: Trial) -> None:
        """Train and store a model, which can then track at once, and go on to measure its error."""

        def keep(trained: Trained) -> None:
            store_model(project, trained)
            self._waiting.append((trial, trained))

        job = Job(train, project.path, trial.model, trial.preset, trial.changes, trial.seed)
        self._follow(project, job, keep, f"{trial.model} was not trained.")

    def compare(self, project: Project, trials: Sequence[Trial]) -> None:
        self._waiting.extend((trial, None) for trial in trials)
        self._measure_next(project)

    def _measure_next(self, project: Project) -> None:
        if not self._waiting:
            self.job = None
            self.busy_changed.emit()
            return
        trial, trained = self._waiting.popleft()

        def keep(evaluated: Evaluated) -> None:
            store_result(project, evaluated)
            self.measured.emit(trial.model)

        failure = f"{trial.model} is trained, but its error is unknown." if trained else f"{trial.model} was left out."
        self._follow(project, Job(evaluate, project.path, trial, trained), keep, failure)

    def _follow(self, project: Project, job: Job, keep: Callable[[Any], None], failure: str) -> None:
        def fail(reason: str) -> None:
            self.refused.emit(f"{failure} {reason}")

        def finish(result: object) -> None:
            try:
                keep(result)
            except SurveyError as error:
                fail(str(error))

        def end() -> None:
            if job.cancelled:
                self._waiting.clear()
            self._measure_next(project)

        self.job = job
        job.finished.connect(finish)
        job.failed.connect(fail)
        job.ended.connect(end)
        self.started.emit(job)
        self.busy_changed.emit()
