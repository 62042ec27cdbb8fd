"""Speed from the CSI. Fading is a fixed pattern in space, so the faster a device moves, the sooner its shape changes.

Among echoes from all sides, the shapes of two packets that were sent a distance d apart have the correlation

    ρ(d) = J₀²(2π d / λ) ≈ exp(-(d / (0.2 λ))²)

for the wavelength λ (Clarke's model). Strong paths keep a part of the shape for much longer, so only a share A fades:

    1 - ρ(lag) = A (1 - exp(-(speed × lag / (0.2 λ))²))

The odometer finds the speed and the share that fit the pairs of recent packets.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from csisurvey.models.features import pairs_of

FADING_M = 0.011  # 0.2 λ at 5.5 GHz. Speeds are read for this band, and the filter scales them
SPEEDS = np.geomspace(0.01, 5, 96)  # metres a second, that are tried
LEAST_FADING_SHARE = 0.2  # less would read noise as a brisk walk
# A pair's weight falls with its lag: long lags show slow paths, and the very shortest show little but noise.
LAG_POWER, FULL_WEIGHT_S = 2.5, 0.01
LAG_BINS_PER_OCTAVE = 4
SHORTEST_LAG_S = 1e-4
# A speed is trusted where successive packets are alike. Each pair is the correlation at which trust is 0, and 1.
ALIKE_AT_HIGH_RATES, ALIKE_AT_LOW_RATES = (0.08, 0.25), (0.65, 0.85)
# At low rates a walker's quick fading goes unseen, and what is left of the slow passes for a low speed.
HIGH_TO_LOW_RATE_S = (0.012, 0.03)  # between packets; a walk covers FADING_M in the first
NOISE_TO_FADING = (0.15, 0.35)  # correlation of neighbouring subcarriers: under it, a shape is mostly noise


class Pace(NamedTuple):
    speed: float  # metres a second, were the band 5 GHz
    trust: float  # 1 where it was measured, down to 0 where packets are too far apart to show more than "at least"


class _Lags(NamedTuple):
    lag_s: np.ndarray  # [group]
    correlation: np.ndarray  # [group]
    pairs: np.ndarray  # [group] how many
    smoothness: float  # the correlation of each subcarrier with the next, within a packet


class Odometer:
    """Reads one device's speed from each window and the one before."""

    def __init__(self) -> None:
        self._before: tuple[np.ndarray, np.ndarray] | None = None

    def update(self, shapes: np.ndarray, time_s: np.ndarray) -> Pace:
        """Take in shapes [packet, link, antenna, subcarrier], NaN where unheard, and their times [packet, link]."""
        before, self._before = self._before, (shapes, time_s)
        if before is not None:
            shapes, time_s = np.r_[before[0], shapes], np.r_[before[1], time_s]
        lag_s, correlation, pairs, smoothness = _correlation_by_lag(shapes, time_s)
        if not len(lag_s):
            return Pace(0.0, 0.0)
        fading = np.exp(-np.square(SPEEDS[:, None] * lag_s / FADING_M))  # [speed, lag]
        # Least squares on the square roots, in which the noise of small and large changes is more alike.
        expected, found = np.sqrt(1 - fading), np.sqrt(1 - correlation)
        weights = pairs / np.maximum(lag_s, FULL_WEIGHT_S) ** LAG_POWER
        root_share = np.clip((expected * found) @ weights / (expected**2 @ weights), LEAST_FADING_SHARE**0.5, 1)
        speed = (np.square(root_share[:, None] * expected - found) @ weights).argmin()
        usual_lag = (pairs >= pairs.max() / 4).argmax()
        alike = fading[speed, usual_lag]
        trusts = [np.interp(alike, bounds, (0, 1)) for bounds in (ALIKE_AT_HIGH_RATES, ALIKE_AT_LOW_RATES)]
        trust = np.interp(lag_s[usual_lag], HIGH_TO_LOW_RATE_S, trusts) * np.interp(smoothness, NOISE_TO_FADING, (0, 1))
        return Pace(float(SPEEDS[speed]), float(trust))


def _correlation_by_lag(shapes: np.ndarray, time_s: np.ndarray) -> _Lags:
    """Group the pairs of packets by the time between them.

    Each product is of one subcarrier with the next. They fade alike while their noise is unrelated, so noise, which
    would pass for movement, drops out.
    """
    count, links = time_s.shape
    values = np.nan_to_num(shapes).swapaxes(0, 1)  # [link, packet, antenna, subcarrier]
    power = np.square(values).sum(axis=(2, 3))
    heard = power > 0
    products = values[..., 1:].reshape(links, count, -1) @ values[..., :-1].reshape(links, count, -1).swapaxes(1, 2)
    products *= (heard.sum(axis=1) / np.maximum(power.sum(axis=1), 1e-12))[:, None, None]  # links count alike
    first, second = _pairs(count)
    lag_s = np.abs(time_s[second] - time_s[first]).T
    usable = heard[:, first] & heard[:, second] & (lag_s >= SHORTEST_LAG_S)
    shared = (products[:, first, second] + products[:, second, first])[usable]
    total = (products[:, first, first] + products[:, second, second])[usable]
    lag_s = lag_s[usable]
    group = np.rint(LAG_BINS_PER_OCTAVE * np.log2(lag_s / SHORTEST_LAG_S)).astype(int)
    pairs, lags, shared, total = (np.bincount(group, values) for values in (None, lag_s, shared, total))
    kept = total > 0
    smoothness = float(np.einsum("lpp->", products) / max(heard.sum(), 1))
    return _Lags(lags[kept] / pairs[kept], np.clip(shared[kept] / total[kept], -1, 1), pairs[kept], smoothness)


@lru_cache(4)
def _pairs(count: int) -> tuple[np.ndarray, ...]:
    return pairs_of(count)
