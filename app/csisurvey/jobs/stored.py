"""What jobs return, and keeping it: one model and one result for each model name, outside the undo history."""

from typing import NamedTuple

import msgspec

from csisurvey.evaluate.evaluation import Evaluation, Trial
from csisurvey.jobs.settings import differences
from csisurvey.models import registry
from csisurvey.survey.contents import Contents
from csisurvey.survey.items import Selection, StoredModel, StoredResult
from csisurvey.survey.project import Project


class Trained(NamedTuple):
    item: StoredModel  # with no id or blob yet
    data: bytes  # a saved Locator
    memory_mb: float


class Evaluated(NamedTuple):
    evaluation: Evaluation
    selection: Selection  # what it read


def model_named(project: Contents, name: str) -> StoredModel | None:
    return next((item for item in project.models.values() if item.name == name), None)


def result_named(project: Contents, name: str) -> StoredResult | None:
    return next((item for item in project.results.values() if item.model == name), None)


def store_model(project: Project, trained: Trained) -> StoredModel:
    earlier = model_named(project, trained.item.name)
    with project.edit("Train", undoable=False) as edit:
        return edit.change(trained.item, id=earlier.id if earlier else 0, blob=edit.blob(trained.data))


def store_result(project: Project, evaluated: Evaluated) -> StoredResult:
    trial = evaluated.evaluation.trial
    earlier = result_named(project, trial.model)
    with project.edit("Evaluate", undoable=False) as edit:
        blob = edit.blob(evaluated.evaluation.to_bytes())
        digest, frames = evaluated.selection.digest_with_tests, evaluated.selection.frames
        return edit.put(StoredResult(trial.model, trial.split, blob, digest, frames, id=earlier.id if earlier else 0))


def same_settings(trial: Trial, item: StoredModel) -> bool:
    preset = registry.presets(item.name).get(trial.preset)
    return preset is not None and msgspec.to_builtins(preset) | trial.changes == item.settings


def trial_of(item: StoredModel, split: str = "") -> Trial:
    """Return the trial that measures a stored model."""
    return Trial(item.name, split, item.preset, differences(item.name, item.preset, item.settings), item.seed)
