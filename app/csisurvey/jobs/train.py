"""Training. It only reads the project, so it can run beside the window that is capturing into it."""

import time
from pathlib import Path
from typing import Any

import msgspec

from csisurvey.errors import SurveyError
from csisurvey.evaluate.meter import Meter
from csisurvey.jobs import handover
from csisurvey.jobs.stored import Trained
from csisurvey.models import registry
from csisurvey.progress import Progress, Step, portion, silent
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.items import StoredModel
from csisurvey.survey.project import Project
from csisurvey.tracking.locator import Locator

READING = 0.03  # the share of the progress bar that reading the captures gets


def train(
    path: Path,
    model: str = registry.DEFAULT_MODEL,
    preset: str = "default",
    changes: dict[str, Any] | None = None,
    seed: int = 0,
    progress: Progress = silent,
    evaluation_follows: bool = False,
) -> Trained:
    """Train on the captures that are not marked as tests. `stored.store_model` keeps the result."""
    progress(Step(0, f"Loading {model}"))
    untrained = registry.create(model, preset, changes)  # also keeps torch's import out of the measured time
    with Project.open(path, write=False) as project:
        data = training_data(project, portion(progress, 0, READING), untrained.windows_wanted)
    with Meter() as meter:
        part = portion(progress, READING, 1, f"Training {model}")
        locator = Locator.train(model, data, project.site, preset, changes, seed, part)
    if evaluation_follows:
        handover.leave(project, untrained.windows_wanted, data, same_hardware=not locator.notes)
    item = StoredModel(
        model,
        preset,
        seed,
        blob="",
        selection=project.selection,
        trained=time.time(),
        seconds=meter.seconds,
        settings=msgspec.to_builtins(untrained.settings),
        notes=(*data.notes, *locator.notes),
        reads_zones=registry.entry(model).reads_zones,
    )
    return Trained(item, locator.to_bytes(), meter.memory_mb)


def training_data(project: Project, progress: Progress = silent, windows: int = 0) -> Dataset:
    """`windows` is the model's `windows_wanted`."""
    if not project.selection.training:
        raise SurveyError("There is nothing to train on. Capture or import some points that are not tests.")
    return load_dataset(
        project, captures=project.selection.training, for_models=True, progress=progress, windows=windows
    )
