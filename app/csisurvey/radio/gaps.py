"""The places in a stream where its clock cannot be trusted to say how much time passed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from csisurvey.radio.clocks import Reading, middle
from csisurvey.radio.decoded import WALL_CLOCK_S

# A pause this long, in seconds and in intervals between packets, may be a clock that jumped forward. Pairing by key
# absorbs shorter jumps, since it reaches 10 s.
LONG_PAUSE_S, LONG_PAUSE_INTERVALS = 5.0, 10
MOST_GAPS = 100  # of each kind in one stream; each costs another pass of pairing


@dataclass(frozen=True)
class Gaps:
    """Gaps in time order. They cut a clock into stretches, numbered from 0, in each of which it ran evenly."""

    start_s: np.ndarray
    stop_s: np.ndarray
    is_break: np.ndarray  # the clock was surely set here; any other gap is most likely a true pause

    def __len__(self) -> int:
        return len(self.start_s)

    def __getitem__(self, index: np.ndarray) -> Gaps:
        return Gaps(self.start_s[index], self.stop_s[index], self.is_break[index])

    @staticmethod
    def find(reading: Reading) -> Gaps:
        time_s = reading.seconds
        steps = time_s[1:] - time_s[:-1]
        pauses = np.flatnonzero(steps > LONG_PAUSE_S)
        if len(pauses):
            pauses = pauses[steps[pauses] > LONG_PAUSE_INTERVALS * middle(steps)]
        if not (len(pauses) or reading.breaks):
            return NO_GAPS
        longest_pauses = pauses[np.argsort(-steps[pauses])[:MOST_GAPS]]
        # The wall clock runs on while a radio restarts.
        breaks = np.array(reading.breaks[:MOST_GAPS] if time_s[0] < WALL_CLOCK_S else [], int) - 1
        before = np.union1d(longest_pauses, breaks)
        return Gaps(time_s[before], time_s[before + 1], np.isin(before, breaks))

    def stretch(self, time_s: np.ndarray | float) -> np.ndarray:
        """Return the stretch that each time lies in."""
        return np.searchsorted((self.start_s + self.stop_s) / 2, time_s)

    def least_elapsed(self, since_s: float, time_s: np.ndarray) -> np.ndarray:
        """Return the least time that can lie between `since_s` and each time: the gaps may have taken none."""
        in_gaps = np.append(0, (self.stop_s - self.start_s).cumsum())
        return np.abs(time_s - since_s - (in_gaps[self.stretch(time_s)] - in_gaps[self.stretch(since_s)]))

    def broken_between(self, since_s: float, time_s: np.ndarray) -> np.ndarray:
        """Say whether a break lies between `since_s` and each time."""
        breaks_so_far = np.append(0, self.is_break.cumsum())
        return breaks_so_far[self.stretch(time_s)] != breaks_so_far[self.stretch(since_s)]

    def moved(self, old_s: np.ndarray, new_s: np.ndarray) -> Gaps:
        """Return the gaps of a stream whose times change from `old_s` to `new_s`."""
        if not len(self):
            return self
        return Gaps(np.interp(self.start_s, old_s, new_s), np.interp(self.stop_s, old_s, new_s), self.is_break)

    def joined(self, other: Gaps) -> Gaps:
        if not len(other):
            return self
        start_s = np.append(self.start_s, other.start_s)
        both = Gaps(start_s, np.append(self.stop_s, other.stop_s), np.append(self.is_break, other.is_break))
        return both[start_s.argsort()]


NO_GAPS = Gaps(np.empty(0), np.empty(0), np.empty(0, bool))
