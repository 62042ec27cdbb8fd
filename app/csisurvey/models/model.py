"""The one interface that every localization model has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.models.evidence import Evidence, evidence_of
from csisurvey.models.fixes import Fixes
from csisurvey.models.grid import Grid
from csisurvey.models.record import Arrays, read_attributes, write_attributes
from csisurvey.progress import Progress, portion
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset, Windows
from csisurvey.survey.windows import WINDOW

__all__ = ["WINDOW", "Fixes", "HeldOut", "Model"]


class HeldOut(NamedTuple):
    """Surveyed windows, as placed by a model that had not learned from their spots."""

    xy: np.ndarray  # [window, 2] the true position
    floor: np.ndarray  # [window]
    fixes: Fixes


class Model(ABC):
    """Settings in, learned arrays out. A subclass declares all that `fit` learns, as `record.py` describes."""

    trains_together: ClassVar[bool] = False  # whether `fit_many` is faster than fitting one model after another
    trains_on_threads: ClassVar[bool] = False  # whether several are safe, and faster, to fit on threads at once

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    @property
    def state(self) -> Arrays:
        """What `fit` learned, as the named arrays that a project stores."""
        return write_attributes(self)

    def restore(self, state: Arrays) -> None:
        """Take up a `state`. Raise KeyError or ValueError where it is not that of such a model."""
        vars(self).update(read_attributes(type(self), state))

    @abstractmethod
    def fit(self, data: Dataset, site: Site, seed: int, progress: Progress) -> None:
        """Learn from every packet of `data`, or raise SurveyError with the reason why it cannot be used."""

    @abstractmethod
    def locate(self, windows: Windows) -> Fixes:
        """Place each window on its own."""

    def locate_surveyed(self, data: Dataset, rows: np.ndarray) -> Fixes:
        """As `locate`, for the windows `rows` [window, packet] of a survey. Other folds may have read them already."""
        return self.locate(data.windows(rows))

    @classmethod
    def fit_many(
        cls, models: Sequence[Self], datasets: Sequence[Dataset], site: Site, seed: int, progress: Progress
    ) -> None:
        """Train models with equal settings, each on its own dataset."""
        for number, (model, data) in enumerate(zip(models, datasets, strict=True)):
            model.fit(data, site, seed, portion(progress, number / len(models), (number + 1) / len(models)))

    @property
    def windows_wanted(self) -> int:
        """How many windows of a survey `fit` can use, shared among its points. Any gets those that are scored."""
        return 0

    @property
    def grid(self) -> Grid | None:
        """The cells that the model itself works on. Tracking makes its own for a model that has none."""
        return None

    def evidence(self, windows: Windows, grid: Grid) -> Evidence:
        """Return what each window alone says about every cell of `grid`, which is the model's own if it has one."""
        return evidence_of(self.locate(windows), grid)

    def leave_one_out(self) -> HeldOut:
        """Return the held-out fixes that came as a by-product of training. They may be a sample of the survey."""
        raise SurveyError("This model does not estimate its own errors while it trains. Evaluate it instead.")
