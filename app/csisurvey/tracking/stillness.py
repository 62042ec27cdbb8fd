"""Whether a device has moved between two windows. The shape of CSI across subcarriers changes within centimetres."""

import numpy as np

from csisurvey.models.features import known_mean

MOVED, STILL = 0.55, 0.85  # agreement between two windows, as a share of that within one
LEAST_SELF_AGREEMENT = 0.6  # below this a window is more likely blurred by a brisk walk than by noise


def _shapes(csi: np.ndarray) -> np.ndarray:
    amplitude = np.abs(csi)
    mean = known_mean(amplitude, -1, keepdims=True)
    return amplitude / np.where(mean > 0, mean, np.nan)


def usual_shape(csi: np.ndarray) -> np.ndarray:
    """Return the shape that packets [packet, link, antenna, subcarrier] share everywhere: that of the hardware."""
    return np.nan_to_num(known_mean(_shapes(csi), 0), nan=1).astype(np.float32)


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    """Return the mean over links of 2 a·b / (|a|² + |b|²), for two shapes [link, antenna, subcarrier].

    That is 1 for equal shapes, near 0 for unrelated ones, and NaN with no link in common.
    """
    shared = known_mean(2 * first * second, (1, 2))
    total = known_mean(first**2 + second**2, (1, 2))
    return float(known_mean(shared / np.where(total > 0, total, np.nan), 0))


class Stillness:
    """Compares each window of one device with the one before."""

    def __init__(self, usual: np.ndarray) -> None:
        self._usual = usual
        self._before = np.full_like(usual, np.nan)

    def update(self, csi: np.ndarray) -> float:
        """Return 1 where a window [packet, link, antenna, subcarrier] repeats the last, down to 0 where it is new."""
        shapes = _shapes(csi) - self._usual
        now = known_mean(shapes, 0)
        between = _agreement(now, self._before)
        self._before = now
        within = _agreement(known_mean(shapes[::2], 0), known_mean(shapes[1::2], 0))
        share = between / np.fmax(within, LEAST_SELF_AGREEMENT)
        return float(np.clip(np.nan_to_num((share - MOVED) / (STILL - MOVED)), 0, 1))
