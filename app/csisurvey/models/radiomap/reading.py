"""The two ways in which the radio map reads a window of packets.

A signature holds features that may change over metres, and so carry to the space between surveyed points. Which of
them do depends on the site and the hardware; the coarse layer finds that out, so the list is generous. A fingerprint
is the fading itself, which changes within centimetres and is recognised only at the very spot where it was recorded.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy.fft import dct

from csisurvey.models.features import DEEPEST_FADE_DB, correlations, has_phase, known_mean

LEVELS = 2  # the mean power, and the mean of the spectrum in dB
RIPPLES, TERMS = 6, 16  # cosine terms across the band, in a signature and in a fingerprint
DELAYS = 0.75 * np.arange(-2, 5)  # after the mean delay, in units of 1 / bandwidth
EARLY, LATE = DELAYS < 0, DELAYS > 0  # the first path carries the bearing of the node; echoes carry the room
DEEPEST_FADE = 10 ** (-DEEPEST_FADE_DB / 10)
FADE_FILL = 0.1  # the depth of a fade is what changes most between two visits, so a fingerprint fills fades in
CHUNK_VALUES = 200_000  # read at once: more leave the processor's cache, and fewer add overhead


def power_features(csi: np.ndarray) -> int:
    """Return how many features, counted from the first, are powers in dB and so follow the path loss."""
    return LEVELS + len(DELAYS) if np.iscomplexobj(csi) else LEVELS


def feature_kinds(csi: np.ndarray) -> np.ndarray:
    """Number a signature's features by their kind, [feature], in the order of `Reading.signature`."""
    antennas, subcarriers = csi.shape[-2:]
    delays, ripples = power_features(csi) - LEVELS, min(RIPPLES, subcarriers - 1)
    unevenness, balances = 1, antennas if antennas > 1 else 0
    correlations = antennas * (antennas - 1) if has_phase(csi) else 0
    sizes = [LEVELS, delays, unevenness, ripples, balances, correlations, correlations, correlations]
    return np.repeat(np.arange(len(sizes)), sizes)


def correlation_features(antennas: int, features: int) -> np.ndarray:
    """Return which of a signature's features are correlations between antennas, [part, real or imaginary, pair].

    They are all that an antenna's phase offset changes. The parts are the whole band, early taps and late taps.
    """
    shape = (3, 2, antennas * (antennas - 1) // 2)
    return np.arange(features - np.prod(shape), features).reshape(shape)


class Reading:
    """Windows of CSI, [window, packet, link, antenna, subcarrier], with each packet's gain taken out."""

    def __init__(self, csi: np.ndarray) -> None:
        self._csi = np.where(np.isfinite(csi), csi, 0)
        power = np.square(np.abs(self._csi))
        by_antenna = power.mean(axis=-1)
        present = (by_antenna > 0).astype(np.float32)  # the 5300 drops an antenna from some packets
        total = by_antenna.sum(axis=-1) / np.maximum(present.sum(axis=-1), 1)
        heard = total > 0
        self.heard = heard.any(axis=1)  # [window, link]
        self._total = np.where(heard, total, 1)
        self._share = (heard / np.maximum(heard.sum(axis=1, keepdims=True), 1)).astype(np.float32)
        self._level = np.where(self.heard, self._average(10 * np.log10(self._total)), np.nan)[..., None]
        self._spectrum = self._average(power / self._total[..., None, None])
        self._spectrum /= np.maximum(self._average(present), 1e-6)[..., None]

    @property
    def level(self) -> np.ndarray:
        """Each link's mean power in dB, [window, link]; NaN where it heard nothing."""
        return self._level[..., 0]

    def signature(self, folds: np.ndarray) -> np.ndarray:
        """Return [window, link, feature], NaN where a link heard nothing. The first feature is its level in dB."""
        csi, level, spectrum = self._csi, self._level, self._spectrum
        faded = _decibels(spectrum)
        powers = [level, level + faded.mean(axis=(-2, -1))[..., None]]
        shapes = [np.log(faded.std(axis=-1).mean(axis=-1, keepdims=True) + 0.1)]
        shapes.append(np.sqrt(spectrum).mean(axis=-2) @ _cosines(csi.shape[-1])[:, 1 : RIPPLES + 1])
        if csi.shape[-2] > 1:
            shapes.append(_decibels(spectrum.mean(axis=-1)))
        if np.iscomplexobj(csi):
            taps = _taps(csi) * self._total[..., None, None] ** -0.5
            powers.append(level + _decibels(self._average(np.square(np.abs(taps)).mean(axis=-2))))
        if has_phase(csi):
            for part in (csi, taps[..., EARLY], taps[..., LATE]):
                pairs = known_mean(correlations(part, folds), 1)
                shapes += [pairs.real, pairs.imag]
        features = np.nan_to_num(np.concatenate(powers + shapes, axis=-1, dtype=np.float32))
        features[~self.heard] = np.nan
        return features

    def fingerprint(self) -> np.ndarray:
        """Return [window, link, term]: cosine terms of each antenna's spectrum in dB; NaN where not heard."""
        decibels = self._level[..., None] + 10 * np.log10(self._spectrum + FADE_FILL)
        terms = decibels @ _cosines(decibels.shape[-1])
        return terms.reshape(*self.heard.shape, -1).astype(np.float32)

    def _average(self, values: np.ndarray) -> np.ndarray:
        return np.einsum("wpl,wpl...->wl...", self._share, values)


def readings(csi: np.ndarray, rows: np.ndarray) -> Iterator[tuple[float, Reading]]:
    """Read the windows `rows` [window, packet], few enough at a time to stay in the cache, with the share done."""
    size = max(CHUNK_VALUES // (rows.shape[1] * csi[0].size), 1)
    return ((first / len(rows), Reading(csi[rows[first : first + size]])) for first in range(0, len(rows), size))


def _decibels(relative_power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(relative_power + DEEPEST_FADE)


@cache
def _cosines(count: int) -> np.ndarray:
    return dct(np.eye(count, dtype=np.float32), norm="ortho")[:, :TERMS]


def _taps(csi: np.ndarray) -> np.ndarray:
    """Return the impulse response at DELAYS, [..., antenna, delay].

    A packet's timing offset is unknown, so delays count from its mean delay, which is the slope of its phase.
    """
    count = csi.shape[-1]
    index = np.arange(count, dtype=np.float32)
    slope = np.angle(np.vecdot(csi[..., :-2], csi[..., 2:]).sum(axis=-1)) / 2
    # tap(delay) = Σ taper(k) csi(k) exp(-i slope k) exp(2πi k delay / count), over subcarriers k
    turn = slope[..., None, None] * index
    taper = np.sqrt(np.hanning(count + 2)[1:-1]) / count
    transform = (taper[:, None] * np.exp(2j * np.pi * np.outer(index, DELAYS) / count)).astype(np.complex64)
    aligned = csi * (np.cos(turn) - 1j * np.sin(turn))
    return (aligned.reshape(-1, count) @ transform).reshape(*csi.shape[:-1], len(DELAYS))
