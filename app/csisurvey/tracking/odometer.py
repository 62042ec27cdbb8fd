"""Speed from the CSI. Fading is a fixed pattern in space, so the faster a device moves, the sooner its shape changes.

Among echoes from all sides, the shapes of two packets that were sent a distance d apart have the correlation

    ρ(d) = J₀²(2π d / λ) ≈ exp(-(d / (0.2 λ))²)

for the wavelength λ (Clarke's model). Strong paths keep a part of the shape for much longer, so only a share A fades:

    1 - ρ(lag) = A (1 - exp(-(speed × lag / (0.2 λ))²))

The odometer finds the speed and the share that fit the pairs of recent packets.

It has been checked on one real robot, at 0.135 m/s and 5 GHz, where its median reading was 15% too high.
"""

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
    speed: np.ndarray  # [device] metres a second, were the band 5 GHz
    trust: np.ndarray  # [device] 1 where measured, down to 0 where packets are too far apart to show more than a least


class _Lags(NamedTuple):
    """Pairs of packets, grouped by the time between them. A group that a device lacks has no pairs."""

    lag_s: np.ndarray  # [device, group]
    correlation: np.ndarray  # [device, group]
    pairs: np.ndarray  # [device, group] how many
    smoothness: np.ndarray  # [device] the correlation of each subcarrier with the next, within a packet


def read_pace(shapes: np.ndarray, time_s: np.ndarray) -> Pace:
    """Read the speed from shapes [device, link, packet, antenna, subcarrier] and their times [device, link, packet].

    A shape is 0 where it was not heard.
    """
    lag_s, correlation, pairs, smoothness = _correlation_by_lag(shapes, time_s)
    measured = pairs.sum(axis=1) > 0
    if not measured.any():
        return Pace(*np.zeros((2, len(shapes))))
    # [device, speed, lag]. The floor avoids underflow, which is slow.
    fading = np.exp(-np.minimum(np.square(SPEEDS[:, None] * (lag_s[:, None] / FADING_M)), 50))
    # Least squares on the square roots, in which the noise of small and large changes is more alike.
    expected, found = np.sqrt(1 - fading), np.sqrt(1 - correlation)
    weights = pairs / np.maximum(lag_s, FULL_WEIGHT_S) ** LAG_POWER
    products = (expected @ (weights * found)[..., None])[..., 0]
    squares = ((1 - fading) @ weights[..., None])[..., 0]
    root_share = np.clip(products / np.where(measured[:, None], squares, 1), LEAST_FADING_SHARE**0.5, 1)
    # Σ w (share × expected - found)², less its constant part Σ w found²
    speed = (root_share * (root_share * squares - 2 * products)).argmin(axis=1)
    device, usual_lag = np.arange(len(shapes)), (pairs >= pairs.max(axis=1, keepdims=True) / 4).argmax(axis=1)
    alike = fading[device, speed, usual_lag]
    at_high, at_low = (np.interp(alike, bounds, (0, 1)) for bounds in (ALIKE_AT_HIGH_RATES, ALIKE_AT_LOW_RATES))
    trust = at_high + (at_low - at_high) * np.interp(lag_s[device, usual_lag], HIGH_TO_LOW_RATE_S, (0, 1))
    trust *= np.interp(smoothness, NOISE_TO_FADING, (0, 1))
    return Pace(np.where(measured, SPEEDS[speed], 0), np.where(measured, trust, 0))


def _correlation_by_lag(shapes: np.ndarray, time_s: np.ndarray) -> _Lags:
    """Each product is of one subcarrier with the next.

    They fade alike while their noise is unrelated, so noise, which would pass for movement, drops out.
    """
    devices, links, count = time_s.shape
    values = shapes.reshape(devices, links, count, -1)
    power = np.vecdot(values, values)
    heard = power > 0
    # An antenna's last subcarrier has no next one.
    has_next = np.arange(1, values.shape[-1]) % shapes.shape[-1] > 0
    products = values[..., 1:] @ (values[..., :-1] * has_next.astype(values.dtype)).swapaxes(2, 3)
    link_weight = heard.sum(axis=2, keepdims=True) / np.maximum(power.sum(axis=2, keepdims=True), 1e-12)  # all alike
    own = np.diagonal(products, axis1=2, axis2=3) * link_weight
    first, second = pairs_of(count)
    time_s = np.where(heard, time_s, np.nan)
    lag_s = np.abs(time_s.take(second, axis=2) - time_s.take(first, axis=2))
    products = products.reshape(devices, links, -1)
    shared = products.take(first * count + second, axis=2) + products.take(second * count + first, axis=2)
    total = own.take(first, axis=2) + own.take(second, axis=2)
    # Group 0 takes the pairs that are unheard or simultaneous.
    octaves = np.log2(np.fmax(lag_s / SHORTEST_LAG_S, 1), dtype=np.float32)
    group = (np.rint(LAG_BINS_PER_OCTAVE * octaves).astype(np.intp) + 1) * (lag_s >= SHORTEST_LAG_S)
    groups = int(group.max(initial=0)) + 1
    group += groups * np.arange(devices)[:, None, None]
    each = (np.ones(lag_s.shape), lag_s, shared * link_weight, total)
    sums = np.array([np.bincount(group.ravel(), one.ravel(), devices * groups) for one in each])
    sums = sums.reshape(len(each), devices, groups)[..., 1:]
    sums *= sums[-1] > 0
    pairs, lags, shared, total = sums[..., sums[0].any(axis=0)]
    smoothness = own.sum(axis=(1, 2)) / np.maximum(heard.sum(axis=(1, 2)), 1)
    return _Lags(lags / np.maximum(pairs, 1), np.clip(shared / np.where(pairs, total, 1), -1, 1), pairs, smoothness)
