"""Measuring a model's error on held-out data. It only reads the project."""

from pathlib import Path

from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.evaluate.evaluation import Trial
from csisurvey.evaluate.splits import default_split, make_folds
from csisurvey.evaluate.survey import Survey
from csisurvey.evaluate.validation import Fitted, validate
from csisurvey.jobs.stored import Evaluated, Trained, trial_of
from csisurvey.progress import Progress, silent
from csisurvey.survey.project import Project
from csisurvey.tracking.locator import Locator


def evaluate(path: Path, trial: Trial, trained: Trained | None = None, progress: Progress = silent) -> Evaluated:
    """Run a trial. One that names no split gets the test captures if there are any, else groups of points.

    `trained` saves training again where it is the very model that the split asks for.
    `stored.store_result` keeps the result.
    """
    with Project.open(path, write=False) as project:
        survey = Survey(project)
        if trial.split == "test" and survey.notes and not project.selection.tests:
            raise SurveyError(" ".join(["No test capture can be used.", *survey.notes]))
        trial = replace(trial, split=trial.split or default_split(survey.visits))
        folds, first = make_folds(survey.visits, trial.split, trial.seed), None
        if trained and trial == trial_of(trained.item, "test") and not project.is_stale(trained.item):
            first = Fitted(Locator.from_bytes(trained.data).model, trained.item.seconds, trained.memory_mb)
        return Evaluated(validate(survey, trial, folds, progress, first), project.selection)
