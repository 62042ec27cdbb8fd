"""What an offset on a run of consecutive captures would do to a survey's smoothness, for all runs at once."""

import numpy as np

from csisurvey.survey.windows import spread
from csisurvey.tracking.calibration.forms import Forms
from csisurvey.tracking.calibration.smoothness import Smoothness

MOST_BOUNDARIES = 60  # at which a run may begin; more take longer, and single captures settle the exact ends anyway


class Runs:
    """Each array's last axis is the run.

    Taking x out of a run's features in dB, and turning its correlations back by ψ, adds to the log-likelihood

        slope·x - ½ curvature·x² + Re(agreement·(exp(-iψ) - 1))
    """

    def __init__(self, smoothness: Smoothness, group: np.ndarray) -> None:
        """Take the runs that lie within one `group` [capture], short of the whole survey."""
        switched = np.flatnonzero(np.diff(group)) + 1
        self._starts = np.union1d(spread(len(group), MOST_BOUNDARIES), switched)
        first, stop = np.triu_indices(len(self._starts) + 1, 1)
        stretch = np.searchsorted(switched, self._starts, side="right")
        kept = (stretch[first] == stretch[stop - 1]) & (stop - first < len(self._starts))
        self._first, self._stop = first[kept], stop[kept]
        bounds = np.r_[self._starts, len(group)]
        self.start, self.stop = bounds[self._first], bounds[self._stop]  # capture numbers
        self.slope = self._over(smoothness.slope)
        self.curvature = np.maximum(self._within(smoothness.curvature), 0)
        column_sums = smoothness.coupling.times(np.ones(len(group))).conj()
        self.agreement = -2 * (self._over(column_sums) - self._within(smoothness.coupling))

    def _over(self, values: np.ndarray) -> np.ndarray:
        """Sum values [feature, capture] over each run."""
        sums = np.pad(np.add.reduceat(values, self._starts, axis=1), ((0, 0), (1, 0))).cumsum(axis=1)
        return sums[:, self._stop] - sums[:, self._first]

    def _within(self, forms: Forms) -> np.ndarray:
        """Sum each form's matrix over each run's square block."""
        sums = np.pad(forms.block_sums(self._starts), ((0, 0), (1, 0), (1, 0))).cumsum(axis=1).cumsum(axis=2)
        first, stop = self._first, self._stop
        return sums[:, stop, stop] - sums[:, first, stop] - sums[:, stop, first] + sums[:, first, first]
