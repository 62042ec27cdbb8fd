"""What the papers' models share: preparing a survey, locating in chunks, and a radius from held-out points."""

from abc import abstractmethod
from typing import Annotated, NamedTuple

import numpy as np

from csisurvey.models.evidence import Evidence, evidence_of
from csisurvey.models.grid import Grid
from csisurvey.models.model import Fixes, Model
from csisurvey.models.papers.bias import Bias
from csisurvey.models.papers.inputs import GapFilling, Inputs, Scaling
from csisurvey.models.papers.points import point_samples
from csisurvey.models.papers.reader import Layout, Reader
from csisurvey.models.record import Axes
from csisurvey.survey.dataset import Dataset, Windows
from csisurvey.survey.windows import Samples

WINDOWS_AT_ONCE = 32  # that are located together: more take more memory, and fewer add overhead
COVERAGE = 0.9
LEAST_RADIUS_M = 0.05  # a surveyed position is not itself known better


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
    point_xy: Annotated[np.ndarray, Axes("point", 2)]
    point_floor: Annotated[np.ndarray, Axes("point")]
    scaling: Scaling
    gaps: GapFilling
    layout: Layout
    radius90: float  # metres, with every link listening
    fix_bias: Bias | None = None  # None where the survey could not show it, and in format version 1

    @property
    def inputs(self) -> Inputs:
        return Inputs(Reader(self.settings.input, self.settings.average, self.layout), self.gaps, self.scaling)

    @property
    def windows_wanted(self) -> int:
        return self.settings.windows

    def prepare(self, data: Dataset, unit: bool = False) -> tuple[Samples, np.ndarray]:
        """Start afresh on a survey. Return its samples, and their input as [window, packet, link, feature]."""
        samples = point_samples(data, self.settings.cell_m, self.settings.windows)
        self.point_xy, self.point_floor = samples.spot_xy, samples.spot_floor
        inputs, x = Inputs.learn(data, samples, self.settings.input, self.settings.average, unit)
        self.layout, self.gaps, self.scaling = inputs.reader.layout, inputs.gaps, inputs.scaling
        return samples, x

    def calibrate(self, samples: Samples, x: np.ndarray, tested: np.ndarray, fix_xy: np.ndarray) -> None:
        """Set the bias and the radius from held-out fixes of the window numbers `tested`. Each point counts once."""
        self.fix_bias = Bias.learn(samples, x, tested, fix_xy)
        errors, point = np.linalg.norm(fix_xy - samples.xy[tested], axis=1), samples.spot[tested]
        order = np.argsort(errors)
        share = np.cumsum(1 / np.bincount(point)[point[order]])
        # A new point is one more draw beside these, so few points need a higher quantile.
        rank = min(int(np.searchsorted(share, COVERAGE * (share[-1] + 1))), len(errors) - 1)
        self.radius90 = max(float(errors[order[rank]]), LEAST_RADIUS_M)

    @abstractmethod
    def estimate(self, x: np.ndarray) -> Estimates:
        """Place windows from their input, [window, packet, link, feature]."""

    def locate(self, windows: Windows) -> Fixes:
        starts = range(0, max(len(windows), 1), WINDOWS_AT_ONCE)
        chunks = (windows[start : start + WINDOWS_AT_ONCE] for start in starts)
        return Fixes.joined([self._locate(chunk, self.inputs.read(chunk)) for chunk in chunks])

    def evidence(self, windows: Windows, grid: Grid) -> Evidence:
        x = self.inputs.read(windows)
        expected = self.fix_bias.expected_fixes(x, grid) if self.fix_bias else None
        return evidence_of(self._locate(windows, x), grid, expected)

    def _locate(self, windows: Windows, x: np.ndarray) -> Fixes:
        xy, floor, extra = self.estimate(x)
        listening_share = windows.online.mean(axis=1)
        radius = np.full(len(xy), self.radius90)
        if (listening_share < 1).any():
            # Fewer links give less evidence. With none, the device may be at any point.
            anywhere = np.quantile(np.linalg.norm(xy[:, None] - self.point_xy, axis=2), COVERAGE, axis=1)
            with np.errstate(divide="ignore"):
                radius = np.minimum(radius / np.sqrt(listening_share), np.maximum(anywhere, radius))
        return Fixes(xy.astype(float), floor, radius, extra)
