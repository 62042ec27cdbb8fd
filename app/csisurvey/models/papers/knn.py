"""RADAR: the surveyed points whose mean dB amplitudes are nearest, weighted by inverse distance."""

from typing import Annotated

import numpy as np

from csisurvey.models.papers.base import flat
from csisurvey.models.papers.matching import Matcher, inverse_errors
from csisurvey.models.record import Axes
from csisurvey.progress import Progress, Step
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset


class Knn(Matcher):
    means: Annotated[np.ndarray, Axes("point", "input")]

    def fit(self, data: Dataset, site: Site, seed: int, progress: Progress) -> None:
        progress(Step(0, "Averaging fingerprints"))
        samples, x = self.prepare(data)
        self.means = np.array([flat(x[point]).mean(axis=0) for point in samples.by_spot()])
        self.calibrate_on_others(samples, x)
        progress(Step(1, "Averaging fingerprints"))

    def log_weights(self, x: np.ndarray) -> np.ndarray:
        asked = flat(x.mean(axis=1, keepdims=True))
        distances = np.linalg.norm(asked[:, None] - self.means, axis=2)
        return inverse_errors(distances, self.settings.power)
