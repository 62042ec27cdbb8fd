"""The one way in which a labelled survey is cut into windows, for training, calibrating and testing."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from csisurvey.survey.dataset import Dataset
from csisurvey.survey.places import ON_A_WALK, spot_numbers

WINDOW = 10
"""Packets in one fix, unless the user says otherwise."""

WINDOWS_PER_VISIT = 10  # that are scored, so that standing long at one point does not outweigh the others
MANY_PLACES = 500  # from which half as many will do: a visit's windows are near copies, and add only time
STRETCH_M = 0.4  # of a walk that is averaged into one spot: a longer one is steadier, and blurs the map
# Each time that a walk passes a spot, it leaves about four windows at 100 packets a second. More are near copies.
WINDOWS_A_PASS = 5
FEW_WALKED_WINDOWS = 1000  # up to which thinning the walks would save little
POOLING_GROWTH = 1.25  # of the squares' side at each try: a smaller step keeps more spots, in more tries


@dataclass(frozen=True)
class Samples:
    """A row for each window. Each belongs to a spot: a surveyed place, or a short stretch of a walk."""

    rows: np.ndarray  # [window, packet] packet numbers
    xy: np.ndarray  # [window, 2] the mean over its packets
    floor: np.ndarray  # [window]
    place: np.ndarray  # [window] as in `Dataset.place`
    spot: np.ndarray  # [window] numbered from 0 without gaps

    @staticmethod
    def of(data: Dataset, rows: np.ndarray, stretch_m: float = STRETCH_M) -> Samples:
        """Describe the windows `rows` [window, packet], none of which spans two captures."""
        xy = data.xy[rows].mean(axis=1, dtype=float)
        floor, place = data.floor[rows[:, 0]], data.place[rows[:, 0]]
        return Samples(rows, xy, floor, place, spot_numbers(place, xy, floor, stretch_m))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: slice | np.ndarray) -> Samples:
        """Return some of the windows, with their spots numbered afresh."""
        spot = np.unique(self.spot[index], return_inverse=True)[1]
        return Samples(self.rows[index], self.xy[index], self.floor[index], self.place[index], spot)

    @property
    def walking(self) -> np.ndarray:
        return self.place == ON_A_WALK

    @property
    def spot_count(self) -> int:
        return int(self.spot.max(initial=-1)) + 1

    @cached_property
    def spot_xy(self) -> np.ndarray:
        """The mean position of each spot, [spot, 2]."""
        return mean_positions(self.xy, self.spot)

    @cached_property
    def first_of_spot(self) -> np.ndarray:
        """The number of each spot's first window, [spot]."""
        return np.unique(self.spot, return_index=True)[1]

    @property
    def spot_floor(self) -> np.ndarray:
        """The floor of each spot, [spot]."""
        return self.floor[self.first_of_spot]

    def by_spot(self) -> list[np.ndarray]:
        """Return the window numbers of each spot."""
        return np.split(np.argsort(self.spot, kind="stable"), np.cumsum(np.bincount(self.spot))[:-1])

    def thinned(self, per_spot: int) -> Samples:
        """Keep an even spread of at most so many windows at each spot."""
        return self[_spread_within(self.spot, per_spot)]

    def pooled(self, most_spots: int) -> Samples:
        """Join neighbouring spots, if there are more than so many."""
        return replace(self, spot=pool(self.spot, self.xy, self.floor, most_spots))


def scored_per_visit(places: int) -> int:
    """Return how many windows of a standing visit an evaluation scores, in a survey of so many places."""
    return WINDOWS_PER_VISIT if places < MANY_PLACES else WINDOWS_PER_VISIT // 2


def sample_windows(
    data: Dataset, per_visit: int | None = None, every_packet: bool = False, stretch_m: float = STRETCH_M
) -> Samples:
    """Cut each capture into windows of WINDOW packets. A capture too short for one repeats its packets.

    `per_visit` keeps an even spread of that many from each standing capture, and thins dense walks too, so that the
    windows follow the ground that was covered and not the rate of packets.
    With `every_packet`, windows overlap a little, so that none is left over at the end of a capture.
    """
    rows = _covering_rows(data) if every_packet else data.window_rows(WINDOW, pad=True)
    if per_visit is not None:
        standing = data.place[rows[:, 0]] != ON_A_WALK
        kept = np.empty(len(rows), bool)
        kept[standing] = _spread_within(np.unique(data.capture[rows[standing, 0]], return_inverse=True)[1], per_visit)
        kept[~standing] = _spread_along_walks(data, rows[~standing])
        rows = rows[kept]
    return Samples.of(data, rows, stretch_m)


def scored_rows(data: Dataset, per_visit: int) -> np.ndarray:
    """Return the windows by which an error is measured, [window, packet]."""
    samples = sample_windows(data, per_visit)
    return samples.rows[worth_scoring(samples, data.capture[samples.rows[:, 0]], per_visit)]


def worth_scoring(samples: Samples, capture: np.ndarray, per_visit: int) -> np.ndarray:
    """Mark at most `per_visit` windows of each capture at each spot, given the capture of each. Both are [window].

    A pause in a walk then weighs no more in the errors than a standing capture does.
    """
    visit = np.unique(np.c_[capture, samples.spot], axis=0, return_inverse=True)[1].ravel()
    return _spread_within(visit, per_visit)


def sliding_rows(data: Dataset, most: int) -> np.ndarray:
    """Return overlapping windows along the walks, [window, packet]: one from each packet, thinned to `most`."""
    starts = np.flatnonzero(data.place[: max(len(data) - WINDOW + 1, 0)] == ON_A_WALK)
    starts = starts[data.capture[starts] == data.capture[starts + WINDOW - 1]]
    return starts[at_most(len(starts), most), None] + np.arange(WINDOW)


def at_most(count: int, most: int) -> slice:
    """Return the slice that takes every nth of `count` items, with n as small as leaves `most` or fewer."""
    return slice(None, None, max(math.ceil(count / most), 1))


def spread(count: int, most: int) -> np.ndarray:
    """Return `most` evenly spread numbers below `count`, or all of them if there are fewer."""
    return np.flatnonzero(_spread_within(np.zeros(count, int), most))


def turns(group: np.ndarray) -> np.ndarray:
    """Return how many members of the same group come before each, [n]."""
    order = np.argsort(group, kind="stable")
    return np.argsort(order) - np.searchsorted(group[order], group)


def mean_positions(xy: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Average positions [n, 2] within groups that are numbered from 0 without gaps, giving [group, 2]."""
    sums = np.stack([np.bincount(group, coordinate) for coordinate in xy.T], axis=1)
    return sums / np.bincount(group)[:, None]


def pool(spot: np.ndarray, xy: np.ndarray, floor: np.ndarray, most: int) -> np.ndarray:
    """Return spot numbers [n] as they are, or if there are over `most`, those of squares just large enough."""
    side_m, no_places = STRETCH_M, np.full(len(xy), ON_A_WALK)
    while spot.max(initial=0) >= most:
        spot = spot_numbers(no_places, xy, floor, side_m)
        side_m *= POOLING_GROWTH
    return spot


def _spread_within(group: np.ndarray, most: int) -> np.ndarray:
    """Mark the first member of each of `most` equal parts of every group, [n]."""
    turn, size = turns(group), np.bincount(group)[group]
    return turn * most // size > (turn - 1) * most // size


def _spread_along_walks(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """Mark which of the walks' windows to keep: all, unless they are many and denser than WINDOWS_A_PASS on average."""
    every = np.ones(len(rows), bool)
    if len(rows) <= FEW_WALKED_WINDOWS:
        return every
    moved_on = (np.diff(Samples.of(data, rows).spot) != 0) | (np.diff(data.capture[rows[:, 0]]) != 0)
    passes = np.r_[0, np.cumsum(moved_on)]
    return every if np.bincount(passes).mean() <= WINDOWS_A_PASS else _spread_within(passes, WINDOWS_A_PASS)


def _covering_rows(data: Dataset) -> np.ndarray:
    parts = [np.empty((0, WINDOW), int)]
    for span in data.spans():
        count = span.stop - span.start
        starts = np.linspace(0, max(count - WINDOW, 0), math.ceil(count / WINDOW)).round().astype(int)
        parts.append(span.start + (starts[:, None] + np.arange(WINDOW)) % count)
    return np.concatenate(parts)
