"""Giving a walk's packets positions, from the times at which the surveyor marked the way."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from csisurvey.radio.packets import Packets
from csisurvey.site.layout import XY

OUTLINE_POSITIONS = 16


def outline_of(path: np.ndarray) -> tuple[XY, ...]:
    """Return a few positions spread along a walk's path, [row, xy]."""
    rows = np.linspace(0, len(path) - 1, min(len(path), OUTLINE_POSITIONS)).round().astype(int)
    return tuple((x, y) for x, y in path[rows].tolist())


@dataclass
class Walk:
    """The pace is taken as steady from one mark to the next, and as nil during a pause."""

    times: list[float] = field(default_factory=list)
    marks: list[XY] = field(default_factory=list)
    pauses: list[float] = field(default_factory=list)  # start, end, start and so on

    @property
    def paused(self) -> bool:
        return len(self.pauses) % 2 == 1

    @property
    def metres(self) -> float:
        return float(sum(math.dist(*leg) for leg in pairwise(self.marks)))

    @property
    def latest_s(self) -> float:
        """When the latest mark, pause or resumption was."""
        return max([*self.times[-1:], *self.pauses[-1:]], default=-math.inf)

    def mark(self, time_s: float, xy: XY) -> None:
        self.times.append(time_s)
        self.marks.append(xy)

    def take_back_mark(self) -> None:
        del self.times[-1:], self.marks[-1:]

    def take_marks_after(self, time_s: float) -> list[XY]:
        """Remove the marks that lie in the future, and return them."""
        kept = int(np.searchsorted(self.times, time_s, side="right"))
        later = self.marks[kept:]
        del self.times[kept:], self.marks[kept:]
        return later

    def between_marks(self, streams: Mapping[str, Packets]) -> dict[str, Packets]:
        """Drop the packets from before the first mark, after the last and in pauses, whose positions nobody knows."""
        return {node: packets[self._under_way(packets.meta["time_s"])] for node, packets in streams.items()}

    def positions(self, time_s: np.ndarray) -> np.ndarray:
        """Return where the surveyor was at each time, [time, xy]."""
        at, marked = self._walked_seconds(time_s), self._walked_seconds(np.array(self.times))
        return np.stack([np.interp(at, marked, axis) for axis in np.transpose(self.marks)], axis=1)

    def _under_way(self, time_s: np.ndarray) -> np.ndarray:
        in_pause = np.searchsorted(self.pauses, time_s, side="right") % 2 == 1
        return (time_s >= self.times[0]) & (time_s <= self.times[-1]) & ~in_pause

    def _walked_seconds(self, time_s: np.ndarray) -> np.ndarray:
        pauses = zip(self.pauses[::2], [*self.pauses[1::2], np.inf], strict=False)  # the last may still be going on
        paused_s = sum(np.clip(time_s, start, end) - start for start, end in pauses)
        return time_s - self.times[0] - paused_s
