"""What Horus and FIFS share: a normal distribution of some powers at every surveyed point.

Successive packets are near copies, so the mean of n of them is hardly steadier than one. With the correlation α between
neighbouring packets, as in a first-order autoregression, the mean of a window has the variance

    σ² min(1, (1 + α) / (n (1 - α))) + spread²

Fading changes within centimetres, so a device beside a point differs from it by far more than σ. The spread allows for
that, and is the one that places held-out points best.
"""

from abc import abstractmethod
from dataclasses import replace
from typing import Annotated

import numpy as np

from csisurvey.models.evidence import Evidence
from csisurvey.models.grid import Grid
from csisurvey.models.model import Fixes
from csisurvey.models.papers.matching import Matcher
from csisurvey.models.record import Axes
from csisurvey.progress import Progress, Step
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset, Windows
from csisurvey.survey.windows import WINDOW, Samples

SPREADS_DB = (0.5, 1, 1.5, 2, 3, 4, 6, 9, 14)  # the first is also the least: RSSI comes in whole decibels


class Distributions(Matcher):
    means: Annotated[np.ndarray, Axes("point", "input")]
    variances: Annotated[np.ndarray, Axes("point", "input")]  # of a window's mean

    @abstractmethod
    def learn_links(self, data: Dataset) -> None:
        """Note what `amplitudes` needs to know of a survey's hardware, or raise SurveyError."""

    @abstractmethod
    def amplitudes(self, csi: np.ndarray) -> np.ndarray:
        """Condense [..., link, antenna, subcarrier] to the square root of each power, [..., link, 1, power]."""

    def fit(self, data: Dataset, site: Site, seed: int, progress: Progress) -> None:
        progress(Step(0, "Measuring each point's powers"))
        self.learn_links(data)
        samples, x = self.prepare(data.converted(self.amplitudes))
        packets = x.reshape(*x.shape[:2], -1)
        self.means = np.array([packets[point].mean(axis=(0, 1)) for point in samples.by_spot()])
        variances = _variances_of_means(samples, packets - self.means[samples.spot, None])
        decibel = np.where(self.scaling.gain > 0, self.scaling.gain, 1).ravel()  # in the input's units

        def error_with(spread_db: float) -> float:
            self.variances = variances + np.square(spread_db * decibel)
            return self.calibrate_on_others(samples, x)

        error_with(min(SPREADS_DB, key=error_with) if self.settings.widen else SPREADS_DB[0])
        progress(Step(1, "Measuring each point's powers"))

    def log_weights(self, x: np.ndarray) -> np.ndarray:
        asked = x.mean(axis=1).reshape(len(x), 1, self.means.shape[1])
        return -0.5 * (np.square(asked - self.means) / self.variances + np.log(self.variances)).sum(axis=2)

    def locate(self, windows: Windows) -> Fixes:
        return super().locate(replace(windows, csi=self.amplitudes(windows.csi)))

    def evidence(self, windows: Windows, grid: Grid) -> Evidence:
        return super().evidence(replace(windows, csi=self.amplitudes(windows.csi)), grid)


def _variances_of_means(samples: Samples, residuals: np.ndarray) -> np.ndarray:
    """Return [point, input], given each packet's difference from its point's mean, [window, packet, input]."""
    variances = np.array([np.square(residuals[point]).mean(axis=(0, 1)) for point in samples.by_spot()])
    products = np.array(
        [(residuals[point, 1:] * residuals[point, :-1]).mean(axis=(0, 1)) for point in samples.by_spot()]
    )
    alpha = np.clip(products / np.maximum(variances, 1e-12), 0, 0.99)
    return variances * np.minimum((1 + alpha) / (WINDOW * (1 - alpha)), 1)
