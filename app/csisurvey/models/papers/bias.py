"""Where a model's fixes fall for a device in each cell, so that tracking can allow for it.

A weighted mean of points, or a regression, draws its fixes inwards from the edges of a survey. That error repeats from
window to window, so a filter cannot average it away. The fix expected of a device at g is

    g + HELD_OUT_SHARE × novelty × (the mean held-out fix of the points near g - g)

Novelty is 0 for a window that repeats a surveyed point, which the model places without bias, and 1 for a window that
is as unlike every point as the points are unlike each other.

This is no part of either paper, and changes neither training nor untracked fixes.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import softmax

from csisurvey.models.grid import Grid
from csisurvey.models.record import Axes, Record
from csisurvey.site.geometry import spacing
from csisurvey.survey.windows import Samples, mean_positions

# A held-out point is a whole spacing from the others, and a device between points at most about half of one.
HELD_OUT_SHARE = 0.5
WIDTH_IN_SPACINGS = 0.75  # of the Gaussian that averages nearby points: wider is steadier, and blurs the edges
NEARBY_POINTS = 9  # beyond these, that Gaussian is negligible
LEAST_TESTED_SHARE = 0.75  # of the points; fewer do not outline the survey


@dataclass(frozen=True, eq=False)
class Bias(Record):
    prefix = "bias."

    xy: Annotated[np.ndarray, Axes("tested", 2)]  # the points that were held out
    floor: Annotated[np.ndarray, Axes("tested")]
    fix_xy: Annotated[np.ndarray, Axes("tested", 2)]  # the mean fix of each, while it was held out
    point_inputs: Annotated[np.ndarray, Axes("point", "input")]
    usual_gap: float  # the median squared distance from a point's input to the most alike of the others

    @staticmethod
    def learn(samples: Samples, x: np.ndarray, tested: np.ndarray, fix_xy: np.ndarray) -> Bias | None:
        """Learn from the held-out fixes [tested, 2] of the window numbers `tested`, where they can show the bias.

        A walk's cannot: it is held out in long pieces, which says little of a device that follows the same path.
        """
        held_out = samples[tested]
        if samples.walking.any() or held_out.spot_count < LEAST_TESTED_SHARE * samples.spot_count:
            return None
        point_inputs = np.array([x[point].mean(axis=(0, 1)).ravel() for point in samples.by_spot()])
        gaps = cdist(point_inputs, point_inputs, "sqeuclidean")
        np.fill_diagonal(gaps, np.inf)
        usual_gap = float(np.median(gaps.min(axis=1))) or 1
        mean_fixes = mean_positions(fix_xy, held_out.spot)
        return Bias(held_out.spot_xy, held_out.spot_floor, mean_fixes, point_inputs, usual_gap)

    def expected_fixes(self, x: np.ndarray, grid: Grid) -> np.ndarray:
        """Return [window, cell, 2] for the input `x`, [window, packet, link, feature]."""
        inputs = x.mean(axis=1).reshape(len(x), self.point_inputs.shape[1])
        novelty = np.minimum(cdist(inputs, self.point_inputs, "sqeuclidean").min(axis=1) / self.usual_gap, 1)
        return grid.xy + HELD_OUT_SHARE * novelty[:, None, None] * _held_out_offsets(self, grid)


@lru_cache(maxsize=4)
def _held_out_offsets(bias: Bias, grid: Grid) -> np.ndarray:
    """Return the step from each cell to the mean held-out fix of the points near it, [cell, 2]."""
    offsets = np.zeros(grid.xy.shape)
    for floor in np.unique(bias.floor):
        cells, points = grid.floor == floor, bias.floor == floor
        ranks = np.arange(min(NEARBY_POINTS, points.sum())) + 1
        distance, nearby = KDTree(bias.xy[points]).query(grid.xy[cells], ranks)
        weights = softmax(-0.5 * np.square(distance / (WIDTH_IN_SPACINGS * spacing(bias.xy[points]))), axis=1)
        offsets[cells] = np.einsum("cp,cpx->cx", weights, bias.fix_xy[points][nearby]) - grid.xy[cells]
    return offsets
