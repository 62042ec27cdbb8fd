"""Features of a window that change over metres, and so carry from surveyed points to the space between them.

Which of them do so depends on the site and the hardware. The coarse layer finds that out, so this list is generous.
"""

from functools import cache

import numpy as np

from csisurvey.localize.features import DEEPEST_FADE_DB, correlations, has_phase, known_mean

RIPPLES = 12  # cosine terms of the amplitude across the band
DELAYS = 0.75 * np.arange(-2, 5)  # after the mean delay, in units of 1 / bandwidth
LATE = DELAYS > 0
FLOOR = 10 ** (-DEEPEST_FADE_DB / 10)


def power_features(csi: np.ndarray) -> int:
    """Return how many features, counted from the first, are powers in dB and so follow the path loss."""
    return 2 + len(DELAYS) * np.iscomplexobj(csi)


def signature(csi: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Describe windows [window, packet, link, antenna, subcarrier] as [window, link, feature].

    The first feature is the link's level. All are NaN where the link heard nothing.
    """
    csi = np.where(np.isfinite(csi), csi, 0)
    power = np.square(np.abs(csi))
    total = power.mean(axis=(-2, -1))
    heard = total > 0
    total[~heard] = 1
    share = (heard / np.maximum(heard.sum(axis=1, keepdims=True), 1)).astype(np.float32)

    def average(values: np.ndarray) -> np.ndarray:
        return np.einsum("wpl,wpl...->wl...", share, values)

    level = average(10 * np.log10(total))[..., None]
    spectrum = average(power / total[..., None, None])
    faded = _decibels(spectrum)
    powers = [level, level + faded.mean(axis=(-2, -1))[..., None]]
    shapes = [np.log(faded.std(axis=-1).mean(axis=-1, keepdims=True) + 0.1)]
    shapes.append(np.sqrt(spectrum).mean(axis=-2) @ _cosines(csi.shape[-1]))
    if csi.shape[-2] > 1:
        shapes.append(_decibels(spectrum.mean(axis=-1)))
    if np.iscomplexobj(csi):
        taps = _taps(csi) / np.sqrt(total)[..., None, None]
        powers.append(level + _decibels(average(np.square(np.abs(taps)).mean(axis=-2))))
    if has_phase(csi):
        for part in (csi, taps[..., LATE]):
            pairs = known_mean(correlations(part, folds), 1)
            shapes += [pairs.real, pairs.imag]
    features = np.nan_to_num(np.concatenate(powers + shapes, axis=-1, dtype=np.float32))
    features[~heard.any(axis=1)] = np.nan
    return features


def _decibels(relative_power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(relative_power + FLOOR)


@cache
def _cosines(count: int) -> np.ndarray:
    orders = np.arange(1, min(RIPPLES + 1, count))
    return np.cos(np.pi * np.outer(np.arange(count) + 0.5, orders) / count).astype(np.float32)


def _taps(csi: np.ndarray) -> np.ndarray:
    """Return the impulse response at DELAYS, [..., antenna, delay].

    A packet's timing offset is unknown, so delays count from its mean delay, which is the slope of its phase.
    """
    count = csi.shape[-1]
    index = np.arange(count, dtype=np.float32)
    slope = np.angle(np.vecdot(csi[..., :-2], csi[..., 2:]).sum(axis=-1)) / 2
    turn = slope[..., None, None] * index
    taper = np.sqrt(np.hanning(count + 2)[1:-1]) / count
    transform = (taper[:, None] * np.exp(2j * np.pi * np.outer(index, DELAYS) / count)).astype(np.complex64)
    aligned = csi * (np.cos(turn) - 1j * np.sin(turn))
    return (aligned.reshape(-1, count) @ transform).reshape(*csi.shape[:-1], len(DELAYS))
