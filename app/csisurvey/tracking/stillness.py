"""Whether a device has stayed in one spot. The shape of CSI across subcarriers changes within centimetres."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from csisurvey.models.features import known_mean
from csisurvey.survey.lazy_csi import Csi, in_batches

MOVED, STILL = 0.55, 0.85  # agreement between two windows, as a share of that within one
LEAST_SELF_AGREEMENT = 0.6  # below this a window is more likely blurred by a brisk walk than by noise
LEAST_APART_S = 0.25  # of the two windows: in less, a slow walk hardly changes the shape
MOST_KEPT = 200  # windows; it bounds the memory where the clock hardly moves


def shapes_of(csi: np.ndarray) -> np.ndarray:
    """Return each antenna's amplitudes over their mean, [..., subcarrier]; NaN where it heard nothing."""
    amplitude = np.abs(csi)
    mean = known_mean(amplitude, -1, keepdims=True)
    return amplitude / np.where(mean > 0, mean, np.nan)


def usual_shape(csi: Csi) -> np.ndarray:
    """Return the shape that packets [packet, link, antenna, subcarrier] share everywhere: that of the hardware."""
    total, count = np.zeros((2, *csi.shape[1:]))
    for shapes in map(shapes_of, in_batches(csi)):
        total += np.nansum(shapes, axis=0)
        count += (~np.isnan(shapes)).sum(axis=0)
    return np.where(count > 0, total / np.maximum(count, 1), 1).astype(np.float32)


def _agreement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the mean over links of 2 a·b / (|a|² + |b|²), for shapes [..., link, antenna, subcarrier].

    That is 1 for equal shapes, near 0 for unrelated ones, and NaN with no link in common.
    """
    unknown = np.isnan(first) | np.isnan(second)
    first, second = (np.where(unknown, 0, each).reshape(*unknown.shape[:-2], -1) for each in (first, second))
    total = np.vecdot(first, first) + np.vecdot(second, second)
    return known_mean(2 * np.vecdot(first, second) / np.where(total > 0, total, np.nan), -1)


def _means(shapes: np.ndarray) -> np.ndarray:
    """Average the windows of `shapes` over all packets, the even ones and the odd ones: [3, window, link, ...]."""
    windows, packets = shapes.shape[:2]
    odd = np.arange(packets) % 2
    chosen = np.array([np.ones(packets), 1 - odd, odd], np.float32)
    unknown = np.isnan(shapes)
    sums, counts = (
        (chosen @ values.reshape(windows, packets, -1)).swapaxes(0, 1).reshape(3, windows, *shapes.shape[2:])
        for values in (np.where(unknown, 0, shapes), (~unknown).astype(np.float32))
    )
    # Another device's own spectrum is in every link and window, and would pass for standing still.
    several_links = counts[0].any(axis=(2, 3)).sum(axis=1) > 1
    spectrum = sums[0].sum(axis=(1, 2)) / np.maximum(counts[0].sum(axis=(1, 2)), 1) * several_links[:, None]
    return sums / np.where(counts > 0, counts, np.nan) - spectrum[:, None, None]


class EarlierShapes:
    """The mean shapes of one device's latest windows."""

    def __init__(self) -> None:
        self._earlier: deque[tuple[float, np.ndarray]] = deque(maxlen=MOST_KEPT)  # with their times

    def exchange(self, shape: np.ndarray, time_s: float) -> np.ndarray:
        """Keep a window's shape, and return the latest that is old enough to differ; NaN for the first window."""
        while len(self._earlier) > 1 and self._earlier[1][0] <= time_s - LEAST_APART_S:
            self._earlier.popleft()
        earlier = self._earlier[0][1] if self._earlier else np.full_like(shape, np.nan)
        self._earlier.append((time_s, shape.copy()))
        return earlier


def stillness(pasts: Sequence[EarlierShapes], shapes: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    """Return 1 where a device's window repeats its earlier one, down to 0 where it is new, [device].

    `shapes` is [device, packet, link, antenna, subcarrier], less the usual shape.
    """
    now, even, odd = _means(shapes)
    earlier = [past.exchange(shape, at) for past, shape, at in zip(pasts, now, time_s.tolist(), strict=True)]
    between, within = _agreement(np.array([now, even]), np.array([earlier, odd]))
    share = between / np.fmax(within, LEAST_SELF_AGREEMENT)
    return np.minimum(np.fmax((share - MOVED) / (STILL - MOVED), 0), 1)
