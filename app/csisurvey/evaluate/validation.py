"""Train a model afresh for each fold, and place the packets that it never saw."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.evaluate.evaluation import Cost, Evaluation, Trial, centre_guess
from csisurvey.evaluate.meter import Meter
from csisurvey.evaluate.splits import Fold
from csisurvey.evaluate.survey import Survey
from csisurvey.models.model import WINDOW, Model
from csisurvey.models.registry import create
from csisurvey.progress import Progress, Step, portion, silent
from csisurvey.survey.blobs import pack
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.windows import sample_windows

WINDOWS_PER_VISIT = 10  # so that standing long at one point does not outweigh the others
STACK_BYTES = 200e6  # of training data held at once for folds that train together
WINDOWS_AT_ONCE = 256
TIMED_FIXES = 9


class Fitted(NamedTuple):
    """A model that was trained alone, and what that took."""

    model: Model
    seconds: float
    memory_mb: float


def validate(
    survey: Survey, trial: Trial, folds: Sequence[Fold], progress: Progress = silent, first: Fitted | None = None
) -> Evaluation:
    """Run `trial` on every fold, and fill in what it took. `first` is the first fold's model, if already trained."""

    def untrained() -> Model:
        return create(trial.model, trial.preset, trial.changes)

    def stage(start: int, count: int) -> Progress:
        which = f"fold {start + 1}" if count == 1 else f"folds {start + 1} to {start + count}"
        message = f"Testing {trial.model}: {which} of {len(folds)}"
        part = portion(progress, start / len(folds), (start + count) / len(folds), message)
        part(Step(0))
        return part

    part, model = stage(0, 1), first.model if first else untrained()
    began = time.perf_counter() - (first.seconds if first else 0)
    train, held_out = survey.load(folds[0])
    if not first:
        # The first fold trains alone, so that its cost is that of one model, however the rest are stacked.
        with Meter() as meter:
            model.fit(train, survey.site, trial.seed, part)
        first = Fitted(model, meter.seconds, meter.memory_mb)
    cost = Cost(first.seconds, _fix_ms(model, train), first.memory_mb, len(pack(model.state)) / 1e3)
    trial = replace(trial, cost=cost, simulated=train.simulated, notes=train.notes)
    scored = list(_score(model, train, held_out))

    stack = max(int(STACK_BYTES / train.csi.nbytes), 1) if model.trains_together else 1
    del train, held_out  # each fold's packets are a copy, and may be gigabytes
    for start in range(1, len(folds), stack):
        data = [survey.load(fold) for fold in folds[start : start + stack]]
        models, part = [untrained() for _ in data], stage(start, len(data))
        model.fit_many(models, [train for train, _ in data], survey.site, trial.seed, part)
        while data:
            scored += _score(models.pop(0), *data.pop(0))
    if not scored:
        raise SurveyError("The held-out captures have no packets of the width, stream count and sender trained on.")
    progress(Step(1))
    trial = replace(trial, folds=len(folds), seconds=time.perf_counter() - began)
    return Evaluation(trial, *(np.concatenate(column) for column in zip(*scored, strict=True)))


def _score(model: Model, train: Dataset, held_out: Dataset) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield the arrays of an Evaluation, a block of windows at a time."""
    if not len(held_out):
        return
    windows, walking = sample_windows(held_out, WINDOWS_PER_VISIT).rows, held_out.walking()
    known = sample_windows(train, WINDOWS_PER_VISIT).rows.max(axis=1)
    for rows in np.array_split(windows, len(windows) // WINDOWS_AT_ONCE + 1):
        fixes, last = model.locate(held_out.windows(rows)), rows.max(axis=1)
        centre = centre_guess(train.xy[known], train.floor[known], held_out.floor[last])
        yield held_out.xy[last], held_out.floor[last], walking[last], fixes.xy, fixes.floor, fixes.radius90, centre


def _fix_ms(model: Model, data: Dataset) -> float:
    """Return the median time to place one window on its own, as live tracking does."""
    times = []
    for rows in np.resize(sample_windows(data, WINDOWS_PER_VISIT).rows, (TIMED_FIXES, 1, WINDOW)):
        window, start = data.windows(rows), time.perf_counter()
        model.locate(window)
        times.append(time.perf_counter() - start)
    return 1e3 * float(np.median(times))
