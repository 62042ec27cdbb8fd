"""Models that map CSI straight to a position."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from csisurvey.models.papers.base import Estimates, PaperModel
from csisurvey.models.papers.samples import Samples, spread
from csisurvey.progress import Progress, Step
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset

CALIBRATION_WINDOWS = 600
TWIN_FOLDS = 4  # a lone model's twins, which set its radius, each leave out one point in this many
LEAST_HELD_OUT = 10  # points; fewer cannot show a 90th percentile


class Lesson(NamedTuple):
    data: Dataset
    site: Site
    samples: Samples
    x: np.ndarray  # [window, packet, link, feature]
    shares: list[np.ndarray]  # the window numbers that each member learns from


class Regressor(PaperModel):
    """Trains `members` models, each without some points, and averages them. Their errors there set the radius.

    With one member it learns from every point, and twins that are then thrown away set the radius.
    """

    def fit(self, data: Dataset, site: Site, seed: int, progress: Progress) -> None:
        progress(Step(0, "Reading the survey"))
        samples, x = self.prepare(data)
        members = min(self.settings.members, len(samples.point_xy))
        fold = np.random.default_rng(seed).permutation(len(samples.point_xy))[samples.point]
        held_out = fold % members == np.arange(members)[:, None]
        if members == 1:
            twins = min(-(-LEAST_HELD_OUT * TWIN_FOLDS // len(samples.point_xy)), TWIN_FOLDS)
            held_out = fold % TWIN_FOLDS == np.arange(-1, twins)[:, None]
        self.state["origin"] = samples.point_xy.mean(axis=0)
        self.state["unit_m"] = np.array([self.unit_m(samples)])
        self.learn(Lesson(data, site, samples, x, [np.flatnonzero(~out) for out in held_out]), seed, progress)

        chosen = np.flatnonzero(held_out.any(axis=0))
        chosen = chosen[spread(len(chosen), CALIBRATION_WINDOWS)]
        outputs = self.predict(x[chosen])[0][held_out[:, chosen].argmax(axis=0), np.arange(len(chosen))]
        self.calibrate(np.linalg.norm(self._metres(outputs) - samples.xy[chosen], axis=1), samples.point[chosen])
        self.keep(members)

    @abstractmethod
    def learn(self, lesson: Lesson, seed: int, progress: Progress) -> None:
        """Train a member on each share."""

    @abstractmethod
    def predict(self, x: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return each member's targets, [member, window, target], and any further columns."""

    @abstractmethod
    def keep(self, members: int) -> None:
        """Drop all but the first members."""

    def unit_m(self, samples: Samples) -> float:
        """Return the length that a target of 1 stands for."""
        return float(np.sqrt(samples.point_xy.var(axis=0).mean())) or 1

    def targets(self, samples: Samples) -> np.ndarray:
        """Return each window's position and, where there are several floors, its floor one-hot."""
        floors = np.unique(samples.point_floor)
        on_floor = samples.point_floor[samples.point, None] == (floors if len(floors) > 1 else floors[:0])
        return np.hstack([(samples.xy - self.state["origin"]) / self.state["unit_m"], on_floor], dtype=np.float32)

    def estimate(self, x: np.ndarray) -> Estimates:
        outputs, extra = self.predict(x)
        mean, floors = outputs.mean(axis=0), np.unique(self.state["point_floor"])
        floor = floors[mean[:, 2:].argmax(axis=1)] if len(floors) > 1 else floors.repeat(len(x))
        return Estimates(self._metres(mean), floor, extra)

    def _metres(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, :2] * self.state["unit_m"] + self.state["origin"]
