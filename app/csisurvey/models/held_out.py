"""How a model holds out part of its own survey to calibrate itself, without learning the answers from the rest."""

import numpy as np

from csisurvey.survey.places import NARROW_RADIUS_M, WIDE_RADIUS_M, nearest_distances, spot_numbers
from csisurvey.survey.windows import STRETCH_M, Samples

LONGEST_PIECE_M = 3.0  # of a walk: a longer piece overstates the error, and a shorter one is mostly gap
LEAST_PIECES_ACROSS = 4  # a small site gets shorter pieces, so that most of it is left to learn from
WALK_GAP_M = WIDE_RADIUS_M  # a walk's next step, or another pass over it, would give the answer from nearer


def pieces(samples: Samples) -> np.ndarray:
    """Number what is held out as one, from 0 without gaps, [window]: a place with all its visits, or some of a walk."""
    width_m = np.ptp(samples.spot_xy, axis=0).max()
    side_m = float(np.clip(width_m / LEAST_PIECES_ACROSS, STRETCH_M, LONGEST_PIECE_M))
    place = samples.place[samples.first_of_spot]
    return spot_numbers(place, samples.spot_xy, samples.spot_floor, side_m)[samples.spot]


def clear_of(samples: Samples, held_out: np.ndarray) -> np.ndarray:
    """Return which windows may be learned from while those marked in `held_out` are tested. Both are [window]."""

    def distance_to(marked: np.ndarray) -> np.ndarray:
        return nearest_distances(samples.xy, samples.floor, samples.xy[marked], samples.floor[marked])

    clear = ~held_out & (distance_to(held_out) >= _gap_m(samples.walking))
    return clear & (distance_to(held_out & samples.walking) >= WALK_GAP_M)


def too_near(samples: Samples, tested: np.ndarray) -> np.ndarray:
    """Return which spots would give away each of the window numbers `tested`, [tested, spot]. Its own is one."""
    near = np.zeros((len(tested), samples.spot_count), bool)
    walking = samples.walking
    for row, window in enumerate(tested):
        close = np.linalg.norm(samples.xy - samples.xy[window], axis=1) < _gap_m(walking | walking[window])
        near[row, samples.spot[close & (samples.floor == samples.floor[window])]] = True
    return near


def _gap_m(walking: np.ndarray) -> np.ndarray:
    """Return how far apart a tested and a learned window must be, given whether either is on a walk."""
    return np.where(walking, WALK_GAP_M, NARROW_RADIUS_M)
