"""What the models read from CSI.

Every function takes `csi` as [..., link, antenna, subcarrier] and gives NaN where a packet was not heard. Over a
window, a link is in one of three states: heard; silent while online, which is evidence of distance; or offline, which
says nothing about position.
"""

import cmath
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from csisurvey.survey.dataset import Dataset, Windows, heard
from csisurvey.survey.lazy_csi import Csi, batches
from csisurvey.survey.windows import at_most

DEEPEST_FADE_DB = 30  # below the link's level; a card that rounds to zero would otherwise give minus infinity
SILENCE_MARGIN_DB = 3  # how much weaker than the weakest packets a silent link is taken to be
FEW_VALUES = 1000  # for which `einsum` takes longer to start than a plain sum does to finish
FOLDS = (1, 2, 4)
FOLD_GAIN = 0.2  # how much steadier a fold must make the phase to be worth the information it loses
FOLD_TRIAL_PACKETS = 1000  # more are surer of the fold, and slower


def known_mean(values: np.ndarray, axis: int | tuple[int, ...], keepdims: bool = False) -> np.ndarray:
    """Average the values that are not NaN. Unlike `np.nanmean`, give NaN quietly where there are none."""
    total = _sum(values, axis, keepdims)
    if values.size and not cmath.isnan(np.add.reduce(total, None)):  # the usual case, at a third of the cost
        return total / (values.size // total.size)
    known = ~np.isnan(values)
    count = _sum(known.astype(np.float32), axis, keepdims)
    with np.errstate(invalid="ignore"):
        return _sum(np.where(known, values, 0), axis, keepdims) / count


def _sum(values: np.ndarray, axis: int | tuple[int, ...], keepdims: bool) -> np.ndarray:
    """Sum along some axes. Along short last ones, such as the subcarriers, `einsum` is several times as fast."""
    if values.size < FEW_VALUES or axis not in (-1, (-2, -1)) or values.dtype.kind not in "fc":
        return values.sum(axis, keepdims=keepdims)
    total = np.einsum("...k->..." if axis == -1 else "...jk->...", values)
    return total.reshape(total.shape + (1,) * (values.ndim - total.ndim)) if keepdims else total


def silent_links(windows: Windows) -> np.ndarray:
    """Return which links were listening and heard none of a window's packets, [window, link]."""
    return windows.online & ~heard(windows.csi).any(axis=1)


def _power(csi: np.ndarray) -> np.ndarray:
    power = np.square(np.abs(csi))
    level = known_mean(power, (-2, -1), keepdims=True)
    return np.maximum(power, np.where(level > 0, level * 10 ** (-DEEPEST_FADE_DB / 10), np.nan))


def decibels(csi: np.ndarray) -> np.ndarray:
    """Return amplitudes in dB, [..., link, antenna, subcarrier]."""
    return 10 * np.log10(_power(csi))


def antenna_levels(csi: np.ndarray) -> np.ndarray:
    """Return the mean power over subcarriers in dB, [..., link, antenna]."""
    return 10 * np.log10(known_mean(_power(csi), -1))


def link_levels(csi: np.ndarray) -> np.ndarray:
    """Return the mean power over antennas and subcarriers in dB, [..., link]."""
    return 10 * np.log10(known_mean(_power(csi), (-2, -1)))


def silence_levels(levels: np.ndarray) -> np.ndarray:
    """Return the level in dB that stands for silence on each link, [link], given surveyed levels [n, link]."""
    weakest = np.zeros(levels.shape[1], np.float32)
    for link in np.flatnonzero(~np.isnan(levels).all(axis=0)):
        weakest[link] = np.nanpercentile(levels[:, link], 1)
    return weakest - SILENCE_MARGIN_DB


def has_phase(csi: Csi) -> bool:
    """Return whether there is a phase between antennas to read."""
    return bool(np.iscomplexobj(csi) and csi.shape[-2] > 1)


def real_and_imaginary(values: np.ndarray, axis: int) -> np.ndarray:
    """Put the real and imaginary parts end to end along an axis. Both are NaN where a value is."""
    return np.concatenate([values.real, np.where(np.isnan(values), np.nan, values.imag)], axis=axis)


def _unit(values: np.ndarray) -> np.ndarray:
    return values * (1 / np.maximum(np.abs(values), np.finfo(np.float32).tiny))


def _folded(values: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Multiply the angles of [..., link, a, b] by each link's fold, and keep their sizes."""
    most = max(folds.tolist(), default=1)
    for doubled in (folds >= fold for fold in FOLDS if 1 < fold <= most):
        part = values[..., doubled, :, :]
        values[..., doubled, :, :] = part * _unit(part)
    return values


def phasors(csi: np.ndarray, folds: np.ndarray, adjacent: bool = False) -> np.ndarray:
    """Return each antenna's unit phasor over the last antenna's, [..., link, antenna - 1, subcarrier].

    `folds` [link] comes from `phase_folds`. With `adjacent`, each antenna is compared with the next one instead.
    """
    unit = _unit(csi)
    reference = unit[..., 1:, :] if adjacent else unit[..., -1:, :]
    return _folded(unit[..., :-1, :] * reference.conj(), folds)


@lru_cache(maxsize=64)
def pairs_of(count: int) -> tuple[np.ndarray, ...]:
    """Return the first and the second member of every pair of so many things."""
    return np.triu_indices(count, 1)


def correlations(csi: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Return the wideband correlation of each pair of antennas, [..., link, pair]: complex, of size 1 at most."""
    return part_correlations([csi], folds)[..., 0]


def part_correlations(parts: Sequence[np.ndarray], folds: np.ndarray) -> np.ndarray:
    """Return `correlations` [..., link, pair, part] for several parts of a signal at once, such as its early taps."""
    csi = np.concatenate(parts, axis=-1)
    members = _members(tuple(part.shape[-1] for part in parts))
    first, second = pairs_of(csi.shape[-2])
    known = np.isfinite(csi)
    counts = pair_counts = members.sum(axis=0)
    if not known.all():
        csi = np.where(known, csi, 0)
        counts = _by_part(known.astype(np.float32), members)
        pair_counts = _by_part((known.take(first, -2) & known.take(second, -2)).astype(np.float32), members)
    power = np.square(np.abs(csi))
    products = _by_part(csi.take(first, -2) * csi.take(second, -2).conj(), members)
    with np.errstate(invalid="ignore", divide="ignore"):  # what was not heard comes out as NaN
        sums = _by_part(power, members)
        level = np.einsum("...ap->...p", sums) / np.einsum("...ap->...p", np.broadcast_to(counts, sums.shape))
        floor = _by_part(np.fmax(level, 0) * 10 ** (-DEEPEST_FADE_DB / 10), members.T)[..., None, :]
        scale = (_by_part(np.maximum(power, floor) * known, members) / counts) ** -0.5
        return _folded(products * (scale.take(first, -2) * scale.take(second, -2) / pair_counts), folds)


@lru_cache(maxsize=64)
def _members(sizes: tuple[int, ...]) -> np.ndarray:
    """Return 1 where a value belongs to a part, [value, part], for parts that lie end to end."""
    return np.repeat(np.eye(len(sizes), dtype=np.float32), sizes, axis=0)


def _by_part(values: np.ndarray, members: np.ndarray) -> np.ndarray:
    return (values.reshape(-1, len(members)) @ members).reshape(*values.shape[:-1], members.shape[1])


def phase_folds(data: Dataset) -> np.ndarray:
    """Return what to multiply each link's phase between antennas by, so that it stops jumping, [link].

    The Intel 5300 jumps by quarter turns from packet to packet at 2.4 GHz, which gives 4, and sometimes by half turns
    at 5 GHz, which gives 2. A steady link gets 1.
    """
    plain = np.ones(data.csi.shape[1], int)
    rows = np.flatnonzero(np.diff(data.capture) == 0)
    if not has_phase(data.csi) or not len(rows):
        return plain
    rows = rows[at_most(len(rows), FOLD_TRIAL_PACKETS)]

    def steps_within(pairs: np.ndarray) -> np.ndarray:
        before, after = phasors(data.csi[pairs], plain, adjacent=True).swapaxes(0, 1)
        return np.angle(known_mean(after * before.conj(), -1))

    steps = np.concatenate([steps_within(pairs) for pairs in batches(data.csi, np.c_[rows, rows + 1])])
    steadiness = np.nan_to_num([known_mean(np.cos(fold * steps), (0, 2)) for fold in FOLDS])
    steady_enough = steadiness >= steadiness.max(axis=0) - FOLD_GAIN
    return np.array(FOLDS)[steady_enough.argmax(axis=0)]  # the smallest such fold
