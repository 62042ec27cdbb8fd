"""Train a model afresh for each fold, and place the packets that it never saw."""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.evaluate.evaluation import Evaluation, centre_guess
from csisurvey.evaluate.fold_data import FoldData
from csisurvey.evaluate.meter import Meter
from csisurvey.evaluate.splits import FOLDS, Fold, make_folds
from csisurvey.evaluate.trial import Cost, Trial, TrialResult
from csisurvey.models.model import Model
from csisurvey.models.registry import create
from csisurvey.parallel import in_parallel
from csisurvey.progress import Progress, Step, portion, silent
from csisurvey.survey.blobs import pack
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.windows import WINDOW, WINDOWS_PER_VISIT, sample_windows, scored_per_visit, scored_rows

STACK_BYTES = 200e6  # of training data held at once for folds that train together
WINDOWS_AT_ONCE = 256  # that are located together: more take more memory
TIMED_FIXES = 9


class Fitted(NamedTuple):
    """A model that was trained alone, and what that took."""

    model: Model | None  # None where it did not learn from the first fold's packets, so that only its cost is of use
    seconds: float
    memory_mb: float


def measure(
    survey: FoldData, trial: Trial, folds: Sequence[Fold], progress: Progress = silent, first: Fitted | None = None
) -> Evaluation:
    """Validate, and where that mostly measures revisits, hold out groups of points as well."""
    share_of_work = 1 / (1 + FOLDS) if folds[0].revisit.any() else 1
    evaluation = validate(survey, trial, folds, portion(progress, 0, share_of_work), first)
    result, new = evaluation.result, None
    if evaluation.measures_revisits:
        try:
            new_folds = make_folds(survey.parts, "kfold", trial.seed)
            new = validate(survey, replace(trial, split="kfold"), new_folds, portion(progress, share_of_work, 1))
            result = replace(result, kfold=new.statistics, seconds=result.seconds + new.result.seconds)
        except SurveyError as error:
            result = replace(result, notes=(*result.notes, f"Groups of points could not be held out. {error}"))
    progress(Step(1))
    return dataclasses.replace(evaluation, result=result, kfold=new).on(survey.site)


def validate(
    survey: FoldData, trial: Trial, folds: Sequence[Fold], progress: Progress = silent, first: Fitted | None = None
) -> Evaluation:
    """Run `trial` on every fold. `first` saves training the first fold, or measuring that."""

    def untrained() -> Model:
        return create(trial.model, trial.preset, trial.changes)

    def stage(start: int, count: int) -> Progress:
        which = f"fold {start + 1}" if count == 1 else f"folds {start + 1} to {start + count}"
        message = f"Testing {trial.model}: {which} of {len(folds)}"
        part = portion(progress, start / len(folds), (start + count) / len(folds), message)
        part(Step(0))
        return part

    part = stage(0, 1)
    trained = first.model if first else None
    model = trained or untrained()
    began = time.perf_counter() - (first.seconds if first and trained else 0)
    train, held_out, revisit = survey.load(folds[0])
    if not trained:
        # The first fold trains alone, so that its cost is that of one model, however the rest are stacked.
        with Meter() as meter:
            model.fit(train, survey.site, trial.seed, part)
        first = first or Fitted(model, meter.seconds, meter.memory_mb)
    assert first
    cost = Cost(first.seconds, _fix_ms(model, train), first.memory_mb, len(pack(model.state)) / 1e3)
    result = TrialResult(len(folds), cost=cost, simulated=train.simulated, notes=train.notes, by_place=True)
    per_visit = scored_per_visit(survey.parts.piece.max() + 1)
    scored = list(_score(model, train, held_out, revisit, per_visit))

    at_once = max(int(STACK_BYTES / train.csi.nbytes), 1) if model.trains_together else 1
    starts = range(1, len(folds), at_once)

    def test(start: int, report: Progress) -> list[tuple[np.ndarray, ...]]:
        data = [survey.load(fold) for fold in folds[start : start + at_once]]
        models = [untrained() for _ in data]
        model.fit_many(models, [train for train, _, _ in data], survey.site, trial.seed, report)
        return [block for each, own in zip(models, data, strict=True) for block in _score(each, *own, per_visit)]

    if model.trains_on_threads:
        with closing(in_parallel(partial(test, report=silent), starts)) as tested:
            for start in starts:
                stage(start, 1)
                scored += next(tested)
    else:
        for start in starts:
            scored += test(start, stage(start, min(at_once, len(folds) - start)))
    progress(Step(1))
    result = replace(result, seconds=time.perf_counter() - began)
    columns: list[Any] = [np.concatenate(column) for column in zip(*scored, strict=True)]
    return Evaluation(trial, result, *columns)


def _score(
    model: Model, train: Dataset, held_out: Dataset, revisit: np.ndarray, per_visit: int
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield the arrays of an Evaluation, a block of windows at a time."""
    windows = scored_rows(held_out, per_visit)
    walking = held_out.walking()
    known = scored_rows(train, WINDOWS_PER_VISIT).max(axis=1)
    blocks = np.array_split(windows, len(windows) // WINDOWS_AT_ONCE + 1)
    for_each = in_parallel if model.trains_on_threads else map
    for rows, fixes in zip(blocks, for_each(partial(model.locate_surveyed, held_out), blocks), strict=True):
        last = rows.max(axis=1)
        floor = held_out.floor[last]
        centre = centre_guess(train.xy[known], train.floor[known], floor)
        yield held_out.xy[last], floor, walking[last], fixes.xy, fixes.floor, fixes.radius90, centre, revisit[last]


def _fix_ms(model: Model, data: Dataset) -> float:
    """Return the median time to place one window on its own, as live tracking does."""
    times = []
    for rows in np.resize(sample_windows(data, WINDOWS_PER_VISIT).rows, (TIMED_FIXES, 1, WINDOW)):
        window = data.windows(rows)
        start = time.perf_counter()
        model.locate(window)
        times.append(time.perf_counter() - start)
    return 1e3 * float(np.median(times))
