"""Measuring a model's error on held-out data. It only reads the project."""

from pathlib import Path

from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.evaluate.fold_data import FoldData
from csisurvey.evaluate.splits import default_split, make_folds
from csisurvey.evaluate.trial import Trial
from csisurvey.evaluate.validation import Fitted, measure
from csisurvey.jobs import handover
from csisurvey.jobs.stored import Evaluated, Trained, measures_model
from csisurvey.models.registry import create
from csisurvey.progress import Progress, silent
from csisurvey.survey.project import Project
from csisurvey.tracking.locator import Locator


def evaluate(path: Path, trial: Trial, trained: Trained | None = None, progress: Progress = silent) -> Evaluated:
    """Run a trial. One that names no split gets the test captures if there are any, else groups of points.

    `trained` saves training again where it is the very model that the split asks for, and else reading again.
    `stored.store_result` keeps the result.
    """
    with Project.open(path, write=False) as project:
        selection = project.selection
        if trial.split == "test" and selection.notes and not selection.tests:
            raise SurveyError(" ".join(["No test capture can be used.", *selection.notes]))
        trial = replace(trial, split=trial.split or default_split(bool(selection.tests)))
        windows = create(trial.model, trial.preset, trial.changes).windows_wanted
        read = handover.take(project, windows)
        if not (trained and measures_model(trial, trained.item) and _is_up_to_date(project, trained)):
            trained = read = None
        survey = FoldData(project, windows, *read) if read else FoldData(project, windows)
        folds = make_folds(survey.parts, trial.split, trial.seed)
        first = None
        if trained and trial.split == "test":
            first = Fitted(Locator.from_bytes(trained.data).model, trained.item.seconds, trained.memory_mb)
        elif trained and read:  # the folds skip what training did for them, so they would understate the cost
            first = Fitted(None, trained.item.seconds, trained.memory_mb)
        return Evaluated(measure(survey, trial, folds, progress, first), selection)


def _is_up_to_date(project: Project, trained: Trained) -> bool:
    """A new origin leaves a model fresh, but its own fixes are then in other coordinates than the survey."""
    return not project.is_stale(trained.item) and trained.item.selection.frames == project.selection.frames
