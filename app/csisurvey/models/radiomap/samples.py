"""A survey boiled down to windows, each belonging to a spot: a surveyed point, or a short stretch of a walk."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from csisurvey.models.model import WINDOW
from csisurvey.survey.dataset import Dataset

WINDOWS_PER_VISIT = 5  # more add little: a standing capture's windows are near copies
STRETCH_M = 0.4
MOST_SPOTS = 2000  # the coarse layer's cost grows with their cube; beyond this, neighbours are pooled
MOST_WALK_ANCHORS = 5000
SAME_SPOT_M = 0.001


def sample_rows(data: Dataset) -> np.ndarray:
    """Return packet numbers, [window, packet]: all of each walk, and a spread from each standing capture."""
    rows = data.window_rows(WINDOW, pad=True)
    _, first, capture, count = np.unique(
        data.capture[rows[:, 0]], return_index=True, return_inverse=True, return_counts=True
    )
    turn = np.arange(len(rows)) - first[capture]
    spread = turn * WINDOWS_PER_VISIT % count[capture] < WINDOWS_PER_VISIT
    return rows[spread | data.walking()[rows[:, 0]]]


def walk_rows(data: Dataset) -> np.ndarray:
    """Return overlapping windows along the walks, [window, packet], as densely as the fine layer can afford."""
    starts = np.flatnonzero(data.walking()[: max(len(data) - WINDOW + 1, 0)])
    starts = starts[data.capture[starts] == data.capture[starts + WINDOW - 1]]
    return starts[:: max(-(-len(starts) // MOST_WALK_ANCHORS), 1), None] + np.arange(WINDOW)


def squares(xy: np.ndarray, floor: np.ndarray, side: np.ndarray | float) -> np.ndarray:
    """Number the squares of a given side that hold positions, from 0 without gaps, [n]."""
    sides = np.broadcast_to(side, len(xy))[:, None]
    return np.unique(np.c_[floor, sides, np.rint(xy / sides)], axis=0, return_inverse=True)[1].ravel()


def pooled(xy: np.ndarray, floor: np.ndarray, side: np.ndarray | float) -> np.ndarray:
    """Number positions as `squares` does, in larger squares if there would be more than MOST_SPOTS."""
    spot, larger = squares(xy, floor, side), STRETCH_M
    while spot.max() >= MOST_SPOTS:
        spot, larger = squares(xy, floor, larger), larger * 1.25
    return spot


def averager(group: np.ndarray) -> csr_array:
    """Return the matrix, [group, member], that averages each group's members."""
    return csr_array((1 / np.bincount(group)[group], (group, np.arange(len(group)))))


@dataclass(frozen=True)
class Samples:
    """A row for each window."""

    features: np.ndarray  # [window, link, feature]; NaN where the link heard nothing
    known: np.ndarray  # [window, link]; False where the link was offline
    xy: np.ndarray  # [window, 2]
    floor: np.ndarray  # [window]
    walking: np.ndarray  # [window]
    spot: np.ndarray  # [window] numbered from 0 without gaps

    @staticmethod
    def of(features: np.ndarray, data: Dataset, rows: np.ndarray) -> Samples:
        xy, floor = data.xy[rows].mean(axis=1, dtype=float), data.floor[rows[:, 0]]
        walking = data.walking()[rows[:, 0]]
        known = data.online[rows].any(axis=1) | ~np.isnan(features[..., 0])
        return Samples(
            features, known, xy, floor, walking, pooled(xy, floor, np.where(walking, STRETCH_M, SAME_SPOT_M))
        )

    def __getitem__(self, index: np.ndarray) -> Samples:
        spot = np.unique(self.spot[index], return_inverse=True)[1]
        return Samples(
            self.features[index], self.known[index], self.xy[index], self.floor[index], self.walking[index], spot
        )

    def on_links(self, links: np.ndarray) -> Samples:
        return replace(self, features=self.features[:, links], known=self.known[:, links])

    def turns(self) -> np.ndarray:
        """Return how many windows of the same spot come before each, [window]."""
        order = np.argsort(self.spot, kind="stable")
        return np.argsort(order) - np.searchsorted(self.spot[order], self.spot)

    def spots(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each spot's position [spot, 2] and floor [spot]."""
        return averager(self.spot) @ self.xy, self.floor[np.unique(self.spot, return_index=True)[1]]
