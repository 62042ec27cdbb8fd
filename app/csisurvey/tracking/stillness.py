"""Whether a device has stayed in one spot. The shape of CSI across subcarriers changes within centimetres."""

from collections import deque

import numpy as np

from csisurvey.models.features import known_mean

MOVED, STILL = 0.55, 0.85  # agreement between two windows, as a share of that within one
LEAST_SELF_AGREEMENT = 0.6  # below this a window is more likely blurred by a brisk walk than by noise
LEAST_APART_S = 0.25  # of the two windows: in less, a slow walk hardly changes the shape
MOST_KEPT = 200  # windows; it bounds the memory where the clock hardly moves


def shapes_of(csi: np.ndarray) -> np.ndarray:
    """Return each antenna's amplitudes over their mean, [..., subcarrier]; NaN where it heard nothing."""
    amplitude = np.abs(csi)
    mean = known_mean(amplitude, -1, keepdims=True)
    return amplitude / np.where(mean > 0, mean, np.nan)


def usual_shape(csi: np.ndarray) -> np.ndarray:
    """Return the shape that packets [packet, link, antenna, subcarrier] share everywhere: that of the hardware."""
    return np.nan_to_num(known_mean(shapes_of(csi), 0), nan=1).astype(np.float32)


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    """Return the mean over links of 2 a·b / (|a|² + |b|²), for two shapes [link, antenna, subcarrier].

    That is 1 for equal shapes, near 0 for unrelated ones, and NaN with no link in common.
    """
    shared = known_mean(2 * first * second, (1, 2))
    total = known_mean(first**2 + second**2, (1, 2))
    return float(known_mean(shared / np.where(total > 0, total, np.nan), 0))


class Stillness:
    """Compares each window of one device with the latest that is old enough to differ."""

    def __init__(self) -> None:
        self._earlier: deque[tuple[float, np.ndarray]] = deque(maxlen=MOST_KEPT)  # times and mean shapes

    def update(self, shapes: np.ndarray, time_s: float) -> float:
        """Return 1 where a window repeats the earlier one, down to 0 where it is new.

        `shapes` is [packet, link, antenna, subcarrier], less the usual shape.
        """
        if np.isfinite(shapes).any(axis=(0, 2, 3)).sum() > 1:
            # Another device's own spectrum is in every link and window, and would pass for standing still.
            shapes = shapes - np.nan_to_num(known_mean(shapes, (0, 1, 2)))
        now = known_mean(shapes, 0)
        while len(self._earlier) > 1 and self._earlier[1][0] <= time_s - LEAST_APART_S:
            self._earlier.popleft()
        between = _agreement(now, self._earlier[0][1]) if self._earlier else 0.0
        self._earlier.append((time_s, now))
        within = _agreement(known_mean(shapes[::2], 0), known_mean(shapes[1::2], 0))
        share = between / np.fmax(within, LEAST_SELF_AGREEMENT)
        return float(np.clip(np.nan_to_num((share - MOVED) / (STILL - MOVED)), 0, 1))
