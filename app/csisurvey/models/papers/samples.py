"""A survey as the papers see it: discrete points, each with some windows of packets."""

from dataclasses import dataclass

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.models.features import heard
from csisurvey.models.model import WINDOW
from csisurvey.survey.dataset import Dataset

SAME_POINT_M = 0.01


@dataclass(frozen=True)
class Samples:
    rows: np.ndarray  # [window, packet] packet numbers
    xy: np.ndarray  # [window, 2]
    point: np.ndarray  # [window] the number of its point; a walk's points are cells
    point_xy: np.ndarray  # [point, 2]
    point_floor: np.ndarray  # [point]

    def by_point(self) -> list[np.ndarray]:
        """Return the window numbers of each point."""
        return members(self.point)


def members(group: np.ndarray) -> list[np.ndarray]:
    """Return the places at which each of 0, 1, 2 ... stands in `group`."""
    return np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])


def spread(count: int, most: int) -> np.ndarray:
    """Return up to `most` evenly spread numbers below `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _covering_windows(span: slice) -> np.ndarray:
    """Return windows that leave out no packet of a capture: they overlap, or repeat packets, where they must."""
    count = span.stop - span.start
    starts = np.linspace(0, max(count - WINDOW, 0), -(-count // WINDOW)).round().astype(int)
    return span.start + (starts[:, None] + np.arange(WINDOW)) % count


def choose_samples(data: Dataset, cell_m: float, most: int) -> Samples:
    """Group a survey into points, and keep about `most` windows, shared equally between them."""
    if not len(data) or not np.isfinite(data.xy).all():
        raise SurveyError("Training needs packets with known positions. Capture some points first.")
    rows = np.concatenate([_covering_windows(span) for span in data.spans()])
    blank = ~data.online[rows].any(axis=(1, 2))  # nothing was listening, so they say nothing about their point
    blank[blank] = ~heard(data.csi[rows[blank]]).any(axis=(1, 2))
    rows = rows[~blank]
    if not any(heard(data.csi[window]).any() for window in rows):
        raise SurveyError("No receiver heard any packet of this survey, so there is nothing to train on.")
    first, xy = rows[:, 0], data.xy[rows].mean(axis=1)
    walking = data.walking()[first]
    cell = np.round(xy / np.where(walking, cell_m, SAME_POINT_M)[:, None])
    point = np.unique(np.c_[data.floor[first], walking, cell], axis=0, return_inverse=True)[1].ravel()
    groups = members(point)
    if len(groups) < 2:
        raise SurveyError("Training needs at least two surveyed points, and this survey has one.")
    kept = np.sort(np.concatenate([group[spread(len(group), max(most // len(groups), 2))] for group in groups]))
    return Samples(
        rows[kept],
        xy[kept],
        point[kept],
        np.array([xy[group].mean(axis=0) for group in groups]),
        data.floor[[first[group[0]] for group in groups]],
    )
