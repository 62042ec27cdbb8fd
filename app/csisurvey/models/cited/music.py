"""SpotFi's reading of one receiver: each packet's paths by smoothed MUSIC, and the direct one among them.

A path turns the phase by ψ from one antenna to the next, and by ω from one tone to the next: ψ gives its angle, and ω
its delay. Every run of two antennas and half the tones is one snapshot of a virtual array, whose steering vector is
a(ψ, ω) = [1, exp(iψ)] ⊗ exp(-iωk). MUSIC's peaks are where a lies in the snapshots' signal space E:

    |Eᴴ a|² = A(ω) + 2 Re(B(ω) exp(iψ))

For each ω that is greatest at ψ = -arg B, so a search over ω alone finds every peak of the two-dimensional spectrum.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

MOST_TONES = 30  # as on the Intel 5300: the time of a fix grows with their cube
MOST_PATHS = 5
# Delays are searched this far round the mean one: 280 ns at 20 MHz. A wide band searches all that its tones resolve.
NARROW_REACH_TAPS = 5
DELAY_STEP_TAPS = 0.1
# The rest were chosen for the error of ψ on two ray-traced sites.
SIGNAL_SHARE = 0.003  # of the largest eigenvalue, above which one is a path: less finds weaker paths, and noise
LEAST_PEAK = 0.9  # of the highest peak of |Eᴴ a|², for another to count
CLUSTER_TURN, CLUSTER_TAPS = 0.5, 0.5  # a cluster's radius, in radians of ψ and in delay: more joins distinct paths
SIZE_WEIGHT, SPREAD_WEIGHT, DELAY_WEIGHT, POWER_WEIGHT = 4.0, 1.0, 3.0, 2.0  # in a cluster's score


class Paths(NamedTuple):
    """All are [..., path]. The first two are NaN where there are fewer paths."""

    turn: np.ndarray  # ψ in radians
    delay: np.ndarray  # after the packet's mean delay, in taps of 1 / bandwidth
    power: np.ndarray  # the share of the packet's power that lies along the path's steering vector


class DirectPath(NamedTuple):
    """Both are NaN for a window without any path."""

    turn: np.ndarray
    score: np.ndarray


def find_paths(csi: np.ndarray, is_wide: bool = False) -> Paths:
    """Read `csi` [..., antenna, tone] of a straight row of antennas, as from `Band.evenly_spaced`."""
    tones = csi.shape[-1]
    length = max(tones // 2, 1)
    shares, vectors = _signal_space(csi, length)
    delays, steering = _steering(tones, length, is_wide)
    # Eᴴ a = first + second × exp(iψ), both [..., eigenvector, delay]
    first, second = (half.swapaxes(-2, -1).conj() @ steering for half in np.split(vectors, 2, axis=-2))
    a = (np.square(np.abs(first)) + np.square(np.abs(second))).sum(axis=-2)
    b = (first.conj() * second).sum(axis=-2)
    height = a + 2 * np.abs(b)
    inner = height[..., 1:-1]
    is_peak = (inner >= height[..., :-2]) & (inner >= height[..., 2:])
    peaks = np.where(is_peak & (inner > LEAST_PEAK * height.max(axis=-1, keepdims=True)), inner, 0)
    best = np.argsort(-peaks, axis=-1)[..., :MOST_PATHS] + 1
    found = np.take_along_axis(peaks, best - 1, axis=-1) > 0
    turn = -np.angle(np.take_along_axis(b, best, axis=-1))
    first, second = (np.take_along_axis(each, best[..., None, :], axis=-1) for each in (first, second))
    power = (np.square(np.abs(first + second * np.exp(1j * turn)[..., None, :])) * shares[..., None]).sum(axis=-2)
    return Paths(np.where(found, turn, np.nan), np.where(found, delays[best], np.nan), power)


def direct_path(paths: Paths) -> DirectPath:
    """Cluster the paths of each window's packets, [..., packet, path], and pick the direct one, [...].

    Each estimate gathers those near it. The direct path is the cluster with the best

        score = w₁ × estimates per packet - w₂ × variance of ψ and delay - w₃ × mean delay + w₄ × log power
    """
    packets = np.maximum((~np.isnan(paths.turn)).any(axis=-1).sum(axis=-1, keepdims=True), 1)
    turn, delay, power = (each.reshape(*each.shape[:-2], each.shape[-2] * each.shape[-1]) for each in paths)
    turns = (turn[..., None, :] - turn[..., None] + np.pi) % (2 * np.pi) - np.pi  # [..., cluster, estimate]
    delays = delay[..., None, :] - delay[..., None]
    squares = np.square(turns / CLUSTER_TURN) + np.square(delays / CLUSTER_TAPS)
    member = squares < 1
    size = member.sum(axis=-1)
    turn_shift, delay_shift, variance = (
        np.where(member, each, 0).sum(axis=-1) / np.maximum(size, 1) for each in (turns, delays, squares)
    )
    score = SIZE_WEIGHT * size / packets - SPREAD_WEIGHT * variance - DELAY_WEIGHT * (delay + delay_shift)
    score += POWER_WEIGHT * np.log(np.maximum(power, 1e-9))
    best = np.where(size > 0, score, -np.inf).argmax(axis=-1)[..., None]
    return DirectPath(*(np.take_along_axis(each, best, axis=-1)[..., 0] for each in (turn + turn_shift, score)))


def _signal_space(csi: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the largest eigenvalues over their sum [..., path], and their vectors [..., 2 × length, path].

    A vector that is taken for noise is zero. Each snapshot also counts backwards, which parts paths of one delay.
    """
    antennas, tones = csi.shape[-2:]
    csi = csi / np.maximum(np.abs(csi).max(axis=(-2, -1), keepdims=True), 1e-30)
    snapshots = sliding_window_view(csi, (2, length), axis=(-2, -1))
    snapshots = snapshots.reshape(*csi.shape[:-2], (antennas - 1) * (tones - length + 1), 2 * length)
    # In the basis Q, the sum of the forward and backward covariances is real, and twice as quick to decompose.
    basis = _real_basis(length)
    turned = snapshots @ basis.conj()
    parts = np.concatenate([turned.real, turned.imag], axis=-2)
    values, vectors = np.linalg.eigh(parts.swapaxes(-2, -1) @ parts)
    shares = (values / np.maximum(values.sum(axis=-1, keepdims=True), 1e-30))[..., -min(MOST_PATHS, length) :]
    is_path = shares > SIGNAL_SHARE * shares[..., -1:]
    return shares, basis @ (vectors[..., -shares.shape[-1] :] * is_path[..., None, :]).astype(np.complex64)


@lru_cache(maxsize=16)
def _real_basis(length: int) -> np.ndarray:
    """Return the unitary Q = [[I, iI], [J, -iJ]] / √2, where J reverses the order of `length` elements."""
    same = np.eye(length)
    return (np.block([[same, 1j * same], [same[::-1], -1j * same[::-1]]]) / np.sqrt(2)).astype(np.complex64)


@lru_cache(maxsize=16)
def _steering(tones: int, length: int, is_wide: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the delays that are tried, in taps, and one antenna's half of their steering vectors, [tone, delay]."""
    reach = tones / 2 if is_wide else min(NARROW_REACH_TAPS, tones / 2)
    delays = np.arange(-reach, reach, DELAY_STEP_TAPS, dtype=np.float32)
    steering = np.exp(-2j * np.pi * np.outer(np.arange(length), delays) / tones) / np.sqrt(2 * length)
    return delays, steering.astype(np.complex64)
