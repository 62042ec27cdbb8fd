"""What the coarse layer learns from: a survey's windows, each with the signature of every link."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from csisurvey.models.features import silence_levels
from csisurvey.models.radiomap.field import site_coordinates
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.places import ON_A_WALK, place_numbers, spot_numbers
from csisurvey.survey.windows import STRETCH_M, Samples, sample_windows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

WINDOWS_PER_VISIT = 5  # more add little but time: a standing capture's windows are near copies
# Links that are mapped together share most of the work. For that, one may miss this share of the others' spots on a
# floor, where so many neighbours stand in. A larger share saves more, and takes more made-up values for measured ones.
MOST_MISSED, STAND_INS = 0.05, 4
MOST_SPOTS = 2000  # the coarse layer's cost grows with their cube; beyond this, neighbours are pooled


def map_samples(data: Dataset) -> Samples:
    """Return the windows of a survey that the radio map reads."""
    return sample_windows(data, WINDOWS_PER_VISIT).pooled(MOST_SPOTS)


def averager(group: np.ndarray) -> csr_array:
    """Return the matrix, [group, member], that averages each group's members."""
    from scipy.sparse import csr_array

    return csr_array((1 / np.bincount(group)[group], (group, np.arange(len(group)))))


@dataclass(frozen=True)
class Observations:
    samples: Samples
    features: np.ndarray  # [window, link, feature]; NaN where the link heard nothing
    listening: np.ndarray  # [window, link]

    def __getitem__(self, index: np.ndarray) -> Observations:
        return Observations(self.samples[index], self.features[index], self.listening[index])

    def joined(self, more: Observations) -> Observations:
        """Return these windows and then those of other captures, with places and spots numbered over both."""
        ours, theirs = self.samples, more.samples
        rows, xy = np.r_[ours.rows, theirs.rows], np.r_[ours.xy, theirs.xy]
        floor, place = np.r_[ours.floor, theirs.floor], np.r_[ours.place, theirs.place]
        stands = place != ON_A_WALK
        if stands.any():
            place[stands] = place_numbers(xy[stands], floor[stands])
        samples = Samples(rows, xy, floor, place, spot_numbers(place, xy, floor, STRETCH_M)).pooled(MOST_SPOTS)
        return Observations(samples, np.r_[self.features, more.features], np.r_[self.listening, more.listening])

    def on_links(self, links: np.ndarray) -> Observations:
        return replace(self, features=self.features[:, links], listening=self.listening[:, links])

    def levels(self) -> Observations:
        """Keep only each link's level, with silence just under the weakest. A link never heard stays NaN."""
        levels = self.features[..., 0]
        silent = np.isnan(levels) & ~np.isnan(levels).all(axis=0)
        return replace(self, features=np.where(silent, silence_levels(levels), levels)[..., None])

    def by_listening(self) -> Iterator[tuple[np.ndarray, Observations]]:
        """Yield each set of links that listened at nearly the same two or more spots, with their observations there."""
        spot = self.samples.spot
        present = averager(spot) @ self.listening.astype(float) > 0  # [spot, link]
        present &= ~np.isnan(self.features[..., 0]).all(axis=0)
        for links in _alike_links(present, self.samples.spot_floor):
            yield links, self[present[:, links].any(axis=1)[spot]].on_links(links)

    def spot_means(self, values: np.ndarray) -> np.ndarray:
        """Average `values` [window, link, n] over the windows in which each link listened, [spot, link, n]."""
        average = averager(self.samples.spot).astype(np.float32)
        means = average @ np.where(self.listening[..., None], values, 0).reshape(len(values), -1)
        return means.reshape(-1, *values.shape[1:]) / (average @ self.listening.astype(np.float32))[..., None]

    def filled_spot_means(self, values: np.ndarray) -> np.ndarray:
        """As `spot_means`, for a set from `by_listening`. Where a link missed a spot, its nearest others stand in."""
        from scipy.spatial import KDTree

        with np.errstate(invalid="ignore"):
            means = self.spot_means(values)
        spots = site_coordinates(self.samples.spot_xy, self.samples.spot_floor)
        for link, missed in enumerate(np.isnan(means[..., 0]).T):
            if missed.any():
                nearest = KDTree(spots[~missed]).query(spots[missed], STAND_INS)[1]
                means[missed, link] = means[~missed, link][nearest].mean(axis=1)
        return means


def _alike_links(present: np.ndarray, spot_floor: np.ndarray) -> list[np.ndarray]:
    """Group the links by where they were `present` [spot, link], leaving out those at fewer than two spots."""

    def go_together(links: list[int]) -> bool:
        spots = present[:, links].any(axis=1)
        floors = (present[spots & (spot_floor == floor)][:, links] for floor in np.unique(spot_floor[spots]))
        return all(on_floor.mean(axis=0).min() >= 1 - MOST_MISSED for on_floor in floors)

    groups: list[list[int]] = []
    counts = present.sum(axis=0)
    for link in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)].tolist():
        if group := next((group for group in groups if go_together([*group, link])), None):
            group.append(link)
        else:
            groups.append([link])
    return [np.sort(group) for group in groups]
