"""What an evaluation was asked to do, and what doing it took."""

from typing import Any, NamedTuple, Self

import numpy as np
from msgspec import Struct


class Trial(Struct, frozen=True):
    """A request to measure a model's error."""

    model: str
    split: str = ""  # empty until one is chosen
    preset: str = "default"
    changes: dict[str, Any] = {}  # settings that differ from the preset
    seed: int = 0


class Statistics(NamedTuple):
    """Of errors, in metres."""

    mean: float
    median: float
    std: float
    p90: float

    @classmethod
    def of(cls, errors: np.ndarray) -> Self:
        return cls(*map(float, (errors.mean(), np.median(errors), errors.std(), np.percentile(errors, 90))))


class Cost(Struct, frozen=True):
    """What one model takes, measured on a fold that is trained alone."""

    train_seconds: float
    fix_ms: float
    memory_mb: float  # how far training raised the memory of the process, at the peak
    size_kb: float


class TrialResult(Struct, frozen=True):
    """What a trial found, beside its fixes."""

    folds: int = 0
    seconds: float = 0.0  # of all folds together
    cost: Cost | None = None
    simulated: bool = False
    approximate: bool = False  # from the model's own quick test, which shares some tuning across points
    notes: tuple[str, ...] = ()
    kfold: Statistics | None = None  # measured as well where most of the trial's own fixes are revisits
    by_place: bool = False  # False in a result of format version 1, which told points apart by their coordinates
