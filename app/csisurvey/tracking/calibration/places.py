"""The windows that one device's calibration rests on: one from each place where it has lately been."""

import numpy as np

from csisurvey.models.features import known_mean
from csisurvey.tracking.calibration.comparison import Compared, Comparison

MOST_PLACES = 128  # more average the map's errors better, and take longer to go through
FEW_PLACES = 24  # for one device among many: each place takes about 3 KB for every link
INDEPENDENT_M = 1.5  # the map errs alike at places closer than this, so they share one vote


class Places:
    """Oldest first. Each keeps its last comparison with the map, so that only a few need be renewed at a time."""

    def __init__(self, parts: np.ndarray, compared: Compared) -> None:
        self.parts = parts  # [place, link, part, feature], from `Comparison.read`
        self.compared = compared
        self._age = np.zeros(len(parts), int)  # of each comparison, in calls of `renew`

    def __len__(self) -> int:
        return len(self.parts)

    def add(self, parts: np.ndarray, compared: Compared, most: int) -> None:
        """Add a place. When there are more than `most`, drop those that newer ones stand in for best."""
        self.parts = np.concatenate([self.parts, parts])
        self.compared = Compared(*map(np.concatenate, zip(self.compared, compared, strict=True)))
        self._age = np.r_[self._age, np.zeros(len(parts), int)]
        if len(self) > most:
            self.keep(np.sort(np.argsort(self.votes(), kind="stable")[-most:]))

    def keep(self, chosen: np.ndarray | slice) -> None:
        self.parts = self.parts[chosen]
        self.compared = Compared(*(values[chosen] for values in self.compared))
        self._age = self._age[chosen]

    def renew(self, count: int, comparison: Comparison, decibels: np.ndarray, rotation: np.ndarray) -> None:
        """Compare the places that have waited longest with the map again, under the given offsets."""
        chosen = np.argsort(-self._age, kind="stable")[:count]
        renewed = comparison.compare(self.parts[chosen], decibels, rotation)
        for kept, new in zip(self.compared, renewed, strict=True):
            kept[chosen] = new
        self._age += 1
        self._age[chosen] = 0

    def worsening(self, newest: int) -> float:
        """Return the misfit of the `newest` places over that of the earlier ones, for the median link heard in both."""
        residual = self.compared.residual
        ratio = known_mean(residual[-newest:], 0) / known_mean(residual[:-newest], 0)
        ratio = ratio[np.isfinite(ratio)]
        return float(np.median(ratio)) if len(ratio) else 1.0

    def votes(self) -> np.ndarray:
        return votes(self.compared.position)


def votes(position: np.ndarray) -> np.ndarray:
    """Return how much each place counts, [place]: 1 if no newer one is near it, down to 0 if one is on top of it.

    Evidence so grows with the ground covered, not with time, and a new visit replaces an old one.
    """
    squared = np.square(position[:, None] - position).sum(axis=-1)
    squared[np.tri(len(position), dtype=bool)] = INDEPENDENT_M**2
    return np.sqrt(squared.min(axis=1)) / INDEPENDENT_M
