"""A survey in the smallest parts that a split can hold out, and which parts are close enough to answer for others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from csisurvey.models.held_out import WALK_GAP_M, pieces
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.places import NARROW_RADIUS_M, nearest_distances, place_radius
from csisurvey.survey.windows import WINDOW, Samples

PER_PART = ("start", "stop", "capture", "recency", "test", "floor", "walking", "piece", "path")


@dataclass(frozen=True)
class Parts:
    """A part is a whole standing capture, whose packets are near copies, or one window of a walk."""

    start: np.ndarray  # [part] its first packet in the dataset
    stop: np.ndarray  # [part] one past its last
    capture: np.ndarray  # [part]
    recency: np.ndarray  # [part] larger for a later capture
    test: np.ndarray  # [part]
    floor: np.ndarray  # [part]
    walking: np.ndarray  # [part]
    piece: np.ndarray  # [part] shared by all visits to a place, or by all walks through one square of the floor
    path: np.ndarray  # [part, WINDOW, 2] positions spread along it
    place_radius_m: float

    @staticmethod
    def of(data: Dataset, oldest_first: Sequence[int]) -> Parts:
        """Divide a labelled dataset, given the numbers of its captures in the order in which they were made."""
        moves = data.walking()
        starts: list[int] = []
        for span in data.spans():
            count = max((span.stop - span.start) // WINDOW, 1) if moves[span.start] else 1
            starts += range(span.start, span.start + count * WINDOW, WINDOW)
        start = np.array(starts)
        stop = np.r_[start[1:], len(data)]
        rows = np.linspace(start, stop - 1, WINDOW, axis=1).round().astype(int)
        samples = Samples.of(data, rows)
        stands = ~samples.walking
        recency = {capture: turn for turn, capture in enumerate(oldest_first)}
        return Parts(
            start,
            stop,
            data.capture[start],
            np.array([recency[capture] for capture in data.capture[start].tolist()]),
            data.test[start],
            samples.floor,
            samples.walking,
            pieces(samples),
            data.xy[rows],
            place_radius(samples.xy[stands], samples.floor[stands]),
        )

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, index: np.ndarray) -> Parts:
        return replace(self, **{name: getattr(self, name)[index] for name in PER_PART})

    def packets(self) -> np.ndarray:
        """Return the numbers of all their packets."""
        return np.concatenate([np.empty(0, int), *map(np.arange, self.start, self.stop)])

    def close_to(self, others: Parts) -> np.ndarray:
        """Flag the parts that anywhere come close enough to one of `others` to give its position away, [part]."""
        to_places, to_walks = self._distances(others)
        gap_m = np.where(self.walking, WALK_GAP_M, self.place_radius_m)
        return (to_places.min(axis=1) < gap_m) | (to_walks.min(axis=1) < WALK_GAP_M)

    def revisiting(self, known: Parts) -> np.ndarray:
        """Flag the parts that lie wholly on the places or paths of `known`, [part].

        A walk revisits a point only while it is within the narrow radius, so crossing a grid is mostly new ground.
        """
        to_places, to_walks = self._distances(known)
        radius_m = np.where(self.walking, NARROW_RADIUS_M, self.place_radius_m)
        on_known_ground = (to_places < radius_m[:, None]) | (to_walks < WALK_GAP_M)
        same_place = ~self.walking & np.isin(self.piece, known.piece)
        return on_known_ground.all(axis=1) | same_place

    def _distances(self, others: Parts) -> tuple[np.ndarray, np.ndarray]:
        """Return the metres from each position to the nearest point of `others`, and to their nearest walk."""
        return self._metres_to(others[~others.walking]), self._metres_to(others[others.walking])

    def _metres_to(self, others: Parts) -> np.ndarray:
        """Return [part, WINDOW]. A standing part is measured once, since all its positions are the same."""
        distances = nearest_distances(*self._positions(), *others._positions())
        stands = ~self.walking
        metres = np.empty((len(self), WINDOW))
        metres[stands] = distances[: stands.sum(), None]
        metres[self.walking] = distances[stands.sum() :].reshape(-1, WINDOW)
        return metres

    def _positions(self) -> tuple[np.ndarray, np.ndarray]:
        """Return positions [n, 2] and their floors: one for each standing part, then all those of the walks."""
        xy = np.concatenate([self.path[~self.walking, 0], self.path[self.walking].reshape(-1, 2)])
        return xy, np.concatenate([self.floor[~self.walking], np.repeat(self.floor[self.walking], WINDOW)])
