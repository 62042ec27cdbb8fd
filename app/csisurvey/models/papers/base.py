"""What the papers' models share: preparing a survey, locating in chunks, and a radius from held-out points."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from csisurvey.models.features import unknown_links
from csisurvey.models.model import Fixes, Model
from csisurvey.models.papers.inputs import CHUNK, Inputs
from csisurvey.models.papers.samples import Samples, choose_samples
from csisurvey.survey.dataset import Dataset, Windows

COVERAGE = 0.9
LEAST_RADIUS_M = 0.05


class Estimates(NamedTuple):
    xy: np.ndarray  # [window, 2]
    floor: np.ndarray  # [window]
    extra: dict[str, np.ndarray]


def flat(x: np.ndarray) -> np.ndarray:
    """Turn [window, packet, link, feature] into a vector for each packet, [window × packet, input]."""
    return x.reshape(x.shape[0] * x.shape[1], x.shape[2] * x.shape[3])


def packet_rows(samples: Samples, x: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Return the rows of `flat(x)` that belong to some windows. A packet that lies in two windows counts once."""
    if x.shape[1] == 1:
        return windows
    window, packet = np.divmod(np.unique(samples.rows[windows], return_index=True)[1], x.shape[1])
    return windows[window] * x.shape[1] + packet


class PaperModel(Model):
    @property
    def inputs(self) -> Inputs:
        return Inputs(self.state, self.settings.input, self.settings.average)

    def prepare(self, data: Dataset, unit: bool = False) -> tuple[Samples, np.ndarray]:
        """Start afresh on a survey. Return its samples, and their input as [window, packet, link, feature]."""
        samples = choose_samples(data, self.settings.cell_m, self.settings.windows)
        self.state = {"point_xy": samples.point_xy, "point_floor": samples.point_floor}
        return samples, self.inputs.learn(data, samples, unit)

    def calibrate(self, errors: np.ndarray, point: np.ndarray) -> None:
        """Set the radius from errors [window] at held-out points, each point counting once."""
        order = np.argsort(errors)
        share = np.cumsum(1 / np.bincount(point)[point[order]])
        # A new point is one more draw beside these, so few points need a higher quantile.
        rank = min(int(np.searchsorted(share, COVERAGE * (share[-1] + 1))), len(errors) - 1)
        self.state["radius90"] = np.array([max(errors[order[rank]], LEAST_RADIUS_M)])

    @abstractmethod
    def estimate(self, x: np.ndarray) -> Estimates:
        """Place windows from their input, [window, packet, link, feature]."""

    def locate(self, windows: Windows) -> Fixes:
        chunks = [slice(start, start + CHUNK) for start in range(0, max(len(windows), 1), CHUNK)]
        parts = [self._locate(Windows(windows.csi[c], windows.online[c], windows.time_s[c])) for c in chunks]
        return Fixes(
            np.concatenate([part.xy for part in parts]),
            np.concatenate([part.floor for part in parts]),
            np.concatenate([part.radius90 for part in parts]),
            {name: np.concatenate([part.extra[name] for part in parts]) for name in parts[0].extra},
        )

    def _locate(self, windows: Windows) -> Fixes:
        xy, floor, extra = self.estimate(self.inputs.read(windows))
        known = 1 - unknown_links(windows).mean(axis=1)
        radius = np.full(len(xy), self.state["radius90"][0])
        if (known < 1).any():
            # Fewer links give less evidence. With none, the device may be at any point.
            anywhere = np.quantile(np.linalg.norm(xy[:, None] - self.state["point_xy"], axis=2), COVERAGE, axis=1)
            with np.errstate(divide="ignore"):
                radius = np.minimum(radius / np.sqrt(known), np.maximum(anywhere, radius))
        return Fixes(xy.astype(float), floor, radius, extra)
