"""What one window says about every cell, which is what the tracking filter takes from a model."""

from typing import NamedTuple

import numpy as np

from csisurvey.models.fixes import Fixes
from csisurvey.models.grid import Grid

DEGREES_OF_FREEDOM = 4  # of the Student t round a fix: with fewer, a wild fix pulls less, and a good one too
OTHER_FLOOR_NATS = 4  # against any floor but the fix's: more changes floor sooner, also by mistake


class Evidence(NamedTuple):
    log: np.ndarray  # [window, cell] log-likelihood
    xy: np.ndarray  # [window, cell, 2] where in each cell the device would be
    extra: dict[str, np.ndarray]  # as in Fixes
    radius_scale: float = 1.0  # what the likelihood's 90% radius had to be multiplied by at held-out points
    misfit: np.ndarray | None = None  # [window] as in `radius.py`; None where the model cannot tell
    least_radius: float = 0.0  # the share of that radius which tracking keeps, since successive windows err alike

    def row(self, number: int) -> "Evidence":
        """Return the evidence of one window."""
        own = slice(number, number + 1)
        extra = {name: values[own] for name, values in self.extra.items()}
        misfit = None if self.misfit is None else self.misfit[own]
        return Evidence(self.log[own], self.xy[own], extra, self.radius_scale, misfit, self.least_radius)


def evidence_of(fixes: Fixes, grid: Grid, expected: np.ndarray | None = None) -> Evidence:
    """Spread each fix over the cells as a Student t in the plane, for a model that has no likelihood of its own.

        log p(d) = -(ν / 2 + 1) log(1 + scale d²)

    The mass beyond d is (1 + scale d²)^(-ν / 2), so scale = (10^(2 / ν) - 1) / radius90² leaves a tenth outside.
    d runs from the fix to the one `expected` of a device in the cell, [window, cell, 2]: by default, the cell's centre.
    """
    if expected is None:
        expected = np.broadcast_to(grid.xy, (len(fixes.xy), *grid.xy.shape))
    x, y = expected[..., 0].astype(np.float32), expected[..., 1].astype(np.float32)
    fixed = fixes.xy.astype(np.float32)
    squared_distance = np.square(x - fixed[:, :1]) + np.square(y - fixed[:, 1:])
    scale = (10 ** (2 / DEGREES_OF_FREEDOM) - 1) / np.maximum(fixes.radius90, grid.cell_m) ** 2
    log = -(DEGREES_OF_FREEDOM / 2 + 1) * np.log1p(squared_distance * scale[:, None].astype(np.float32))
    log[grid.floor != fixes.floor[:, None]] -= OTHER_FLOOR_NATS
    xy = np.repeat(grid.xy[None], len(log), axis=0)
    window, cell = np.arange(len(log)), log.argmax(axis=1)
    reach_m = grid.widths_m[cell, None] / 2
    xy[window, cell] += np.clip(fixes.xy - expected[window, cell], -reach_m, reach_m)
    return Evidence(log, xy, fixes.extra)
