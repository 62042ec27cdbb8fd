"""How the 90% radius of a likelihood is corrected, by the survey's held-out errors and by how well a window fits.

Held-out points show the error under the survey's own conditions. A carrier who faces another way than the surveyor did,
or furniture that has moved, adds to it. Some of that change moves the fix, and the rest is left over in the links'
levels, where it can be seen. As with the variance factor of a least-squares adjustment,

    radius = the likelihood's radius × scale × √(1 + weight × (misfit - 1))

where the misfit is the levels' mean squared residual at the best cell, and 1 for the usual held-out window.
"""

import numpy as np

# These were chosen so that about nine fixes in ten lie inside the radius, on real, ray-traced and simulated sites.
USUAL_SCALE = 1.1  # the prior
PRIOR_PIECES = 30  # its weight: more steadies a small survey's scale, and heeds it less
MOST_NEEDED = 2.5  # radii that one held-out error counts for, so that a misplaced click cannot set the scale
WINDOW_WEIGHT = 0.5  # of one window's misfit, much of which is fading: more follows a change further, and is noisier
MISFIT_SOFTNESS = 1.0  # added to both squares: with one or two links, the best cell leaves almost no residual
MOST_MISFIT = 5.0  # so that one wild link does not make the radius useless


def fitted_scale(needed: np.ndarray, piece_count: int) -> float:
    """Return the scale, given each held-out window's error over its radius, and how many pieces those came from.

    A high quantile of a few dozen places is noisy. Their mean square is steadier, and nine tenths of a normal error in
    the plane lie within √(ln 10 × mean square). The logarithm of that is shrunk towards the prior's.
    """
    found = np.sqrt(np.log(10) * np.square(np.minimum(needed, MOST_NEEDED)).mean())
    trust = piece_count / (piece_count + PRIOR_PIECES)
    return float(found**trust * USUAL_SCALE ** (1 - trust))


def relative_misfit(squares: np.ndarray, usual: float) -> np.ndarray:
    """Return each window's misfit, given its mean squared whitened residual and that of held-out windows."""
    squares = np.where(np.isnan(squares), usual, squares)  # a window that nobody listened to is no better a fit
    return np.minimum((squares + MISFIT_SOFTNESS) / (usual + MISFIT_SOFTNESS), MOST_MISFIT)


def widening(misfit: np.ndarray | float, weight: float = WINDOW_WEIGHT) -> np.ndarray:
    return np.sqrt(1 + weight * (misfit - 1))
