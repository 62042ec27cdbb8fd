"""What the coarse layer learns from: a survey's windows, each with the signature of every link."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from csisurvey.survey.dataset import Dataset
from csisurvey.survey.windows import Samples, sample_windows

WINDOWS_PER_VISIT = 5  # more add little but time: a standing capture's windows are near copies
MOST_SPOTS = 2000  # the coarse layer's cost grows with their cube; beyond this, neighbours are pooled


def map_samples(data: Dataset) -> Samples:
    """Return the windows of a survey that the radio map reads."""
    return sample_windows(data, WINDOWS_PER_VISIT).pooled(MOST_SPOTS)


def averager(group: np.ndarray) -> csr_array:
    """Return the matrix, [group, member], that averages each group's members."""
    return csr_array((1 / np.bincount(group)[group], (group, np.arange(len(group)))))


@dataclass(frozen=True)
class Observations:
    samples: Samples
    features: np.ndarray  # [window, link, feature]; NaN where the link heard nothing
    listening: np.ndarray  # [window, link]

    def __getitem__(self, index: np.ndarray) -> Observations:
        return Observations(self.samples[index], self.features[index], self.listening[index])

    def on_links(self, links: np.ndarray) -> Observations:
        return replace(self, features=self.features[:, links], listening=self.listening[:, links])
