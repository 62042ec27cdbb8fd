"""Models that map CSI straight to a position."""

import math
from abc import abstractmethod
from typing import Annotated, NamedTuple

import numpy as np

from csisurvey.models.held_out import clear_of, pieces
from csisurvey.models.papers.base import Estimates, PaperModel
from csisurvey.models.record import Axes
from csisurvey.progress import Progress, Step
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.windows import Samples, spread

CALIBRATION_WINDOWS = 600  # more steady the radius, and take longer
SPARE_FOLDS = 4  # a spare model leaves out one piece in this many: fewer overstate the error, and more take longer
LEAST_HELD_OUT = 10  # pieces; fewer cannot show a 90th percentile


class TrainingSet(NamedTuple):
    data: Dataset
    site: Site
    samples: Samples
    x: np.ndarray  # [window, packet, link, feature]
    shares: list[np.ndarray]  # the window numbers that each member learns from


class Regressor(PaperModel):
    """Trains `members` models, each without some points, and averages them. Their errors there set the radius.

    A lone member learns from every point, and the members of a survey with walks learn from the steps beside those that
    they leave out. Then the radius comes from spare models, which leave out whole pieces and are then dropped.
    """

    origin: Annotated[np.ndarray, Axes(2)]  # the position of a target of 0
    unit_m: float  # the length of a target of 1

    def fit(self, data: Dataset, site: Site, seed: int, progress: Progress) -> None:
        progress(Step(0, "Reading the survey"))
        samples, x = self.prepare(data)
        self.origin = samples.spot_xy.mean(axis=0)
        self.unit_m = self.choose_unit_m(samples)
        members = min(self.settings.members, samples.spot_count)
        learned, tested = _assign_windows(samples, members, seed)
        self.learn(TrainingSet(data, site, samples, x, [np.flatnonzero(own) for own in learned]), seed, progress)

        chosen = np.flatnonzero(tested.any(axis=0))
        chosen = chosen[spread(len(chosen), CALIBRATION_WINDOWS)]
        tester = tested[:, chosen].argmax(axis=0)
        outputs = self.predict(x[chosen])[0][tester, np.arange(len(chosen))]
        self.calibrate(samples, x, chosen, self._metres(outputs))
        self.keep(members)

    @abstractmethod
    def learn(self, training: TrainingSet, seed: int, progress: Progress) -> None:
        """Train a member on each share."""

    @abstractmethod
    def predict(self, x: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return each member's targets, [member, window, target], and any further columns."""

    @abstractmethod
    def keep(self, members: int) -> None:
        """Drop all but the first members."""

    def choose_unit_m(self, samples: Samples) -> float:
        """Return the length that a target of 1 stands for."""
        return float(np.sqrt(samples.spot_xy.var(axis=0).mean())) or 1

    def targets(self, samples: Samples) -> np.ndarray:
        """Return each window's position and, where there are several floors, its floor one-hot."""
        floors = np.unique(samples.spot_floor)
        columns = [(samples.xy - self.origin) / self.unit_m]
        if len(floors) > 1:
            columns.append(samples.floor[:, None] == floors)
        return np.hstack(columns, dtype=np.float32)

    def estimate(self, x: np.ndarray) -> Estimates:
        outputs, extra = self.predict(x)
        mean, floors = outputs.mean(axis=0), np.unique(self.point_floor)
        floor = floors[mean[:, 2:].argmax(axis=1)] if len(floors) > 1 else floors.repeat(len(x))
        return Estimates(self._metres(mean), floor, extra)

    def _metres(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, :2] * self.unit_m + self.origin


def _assign_windows(samples: Samples, members: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return which windows each model learns from, and which test it: both [model, window], members before spares."""

    def folds_of(group: np.ndarray, count: int) -> np.ndarray:
        shuffled = np.random.default_rng(seed).permutation(group.max() + 1)[group]
        return shuffled % count == np.arange(count)[:, None]

    def rest_of(held_out: np.ndarray) -> np.ndarray:
        clear = clear_of(samples, held_out)
        # A survey that is all gap is under a metre wide, and its furthest window then answers for the rest.
        if not clear.any():
            clear[np.linalg.norm(samples.xy - samples.xy[held_out].mean(axis=0), axis=1).argmax()] = True
        return clear

    left_out = folds_of(samples.spot, members) if members > 1 else np.zeros((1, len(samples)), bool)
    if members > 1 and not samples.walking.any():
        return np.array([rest_of(fold) for fold in left_out]), left_out
    piece = pieces(samples)
    piece_count = piece.max() + 1
    spares = min(math.ceil(LEAST_HELD_OUT * SPARE_FOLDS / piece_count), SPARE_FOLDS, piece_count)
    held_out = folds_of(piece, SPARE_FOLDS)[:spares]
    return np.r_[~left_out, [rest_of(fold) for fold in held_out]], np.r_[np.zeros_like(left_out), held_out]
