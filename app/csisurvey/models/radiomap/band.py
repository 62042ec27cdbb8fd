"""What a link's subcarriers resolve: ripples across its band, and paths by their delay.

A band of width B parts paths that are 1 / B apart. At 20 MHz that is 50 ns or 15 m, so that only the outline of the
impulse response is seen. At 160 MHz it is 2 m, and the first path can be read apart from its echoes.

The gain from a wide band has been seen only on simulated multipath, in tests/models/test_band.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from csisurvey.survey.dataset import Link

TERMS = 16  # cosine terms across the band: more hold finer detail, which varies more between visits
TAP_STEP = 0.75  # in units of 1 / bandwidth
DELAYS = TAP_STEP * np.arange(-2, 5)  # of a narrow band's taps, after the mean delay
WIDE_FROM_HZ = 60e6  # between the 40 and 80 MHz channels
WIDE_REACH_S = (-100e-9, 150e-9)  # round the mean delay: further holds a hall's latest echoes, and takes longer
FIRST_PATH_SHARE = 0.1  # of the strongest tap's power: lower finds a weaker first path, or the taper's side lobe
FIRST_PATH_TAPS = 2  # the width of one path, from where it passes that share


class Paths(NamedTuple):
    powers: np.ndarray  # [..., delay] the mean over antennas, in len(DELAYS) parts of the impulse response
    early: np.ndarray  # [..., antenna, tap]; the first path carries the bearing of the node
    late: np.ndarray  # [..., antenna, tap]; echoes carry the room


class Band:
    """Some subcarriers. Unless their frequencies are given, they are taken as evenly spaced in a narrow band."""

    def __init__(self, count: int, tones_hz: np.ndarray | None = None) -> None:
        self.count = count
        # Frequencies count in usual steps between subcarriers, from the lowest.
        self._lag = 2 if tones_hz is None else 1  # the 5300 has a few single steps among its double ones
        self._step_hz = 0.0 if tones_hz is None else float(np.quantile(np.diff(tones_hz), 0.5, method="lower"))
        self._steps = np.arange(count) if tones_hz is None else (tones_hz - tones_hz.min()) / self._step_hz
        self._width = self._steps.max() + 1
        self.is_wide = self._width * self._step_hz >= WIDE_FROM_HZ

    @cached_property
    def cosines(self) -> np.ndarray:
        """Orthonormal cosines across the band, [subcarrier, term]. With even steps, they are those of the DCT."""
        waves = np.cos(np.pi * np.outer((self._steps + 0.5) / self._width, np.arange(min(TERMS, self.count))))
        orthonormal, triangle = np.linalg.qr(waves)
        return (orthonormal * np.sign(triangle.diagonal())).astype(np.float32)

    def paths(self, csi: np.ndarray) -> Paths:
        """Split complex `csi` [..., antenna, subcarrier] by delay."""
        taps = self._taps(csi)
        power = np.einsum("...at->...t", np.square(np.abs(taps))) / taps.shape[-2]
        if not self.is_wide:
            return Paths(power, taps[..., DELAYS < 0], taps[..., DELAYS > 0])
        # The first part is the first path. Each later one is longer, since late echoes tell less.
        count = power.shape[-1]
        first = np.argmax(power >= FIRST_PATH_SHARE * power.max(axis=-1, keepdims=True), axis=-1)[..., None]
        ends = first + np.rint(np.geomspace(FIRST_PATH_TAPS, count, len(DELAYS))).astype(int)
        so_far = np.take_along_axis(np.cumsum(power, axis=-1), np.minimum(ends, count) - 1, axis=-1)
        is_early = (np.arange(count) < ends[..., :1])[..., None, :]
        return Paths(np.diff(so_far, prepend=np.float32(0)), taps * is_early, taps * ~is_early)

    def evenly_spaced(self, csi: np.ndarray, count: int) -> np.ndarray:
        """Return `_aligned` CSI [..., antenna, subcarrier], interpolated at `count` even steps across the band."""
        position = np.interp(np.linspace(0, self._steps.max(), count), self._steps, np.arange(self.count))
        shares = np.maximum(1 - np.abs(np.arange(self.count)[:, None] - position), 0)  # [subcarrier, step]
        return self._aligned(csi) @ shares.astype(np.complex64)

    def _aligned(self, csi: np.ndarray) -> np.ndarray:
        """Return csi(f) exp(-i slope f), for `csi` [..., antenna, subcarrier] at the frequencies f.

        A packet's timing offset is unknown, so delays count from its mean delay, which is the slope of its phase.
        """
        lag = self._lag
        turns = np.vecdot(csi[..., :-lag], csi[..., lag:] * self._usual_gaps)
        slope = np.angle(turns.sum(axis=-1)) / lag
        turn = slope[..., None, None] * self._steps.astype(np.float32)
        return csi * (np.cos(turn) - 1j * np.sin(turn))

    def _taps(self, csi: np.ndarray) -> np.ndarray:
        """Return the impulse response, [..., antenna, tap]: tap(delay) = Σ taper(f) aligned(f) exp(2πi f delay)."""
        aligned = self._aligned(csi).reshape(-1, self.count)
        return (aligned @ self._transform).reshape(*csi.shape[:-1], self._transform.shape[1])

    @cached_property
    def _usual_gaps(self) -> np.ndarray:
        """Which pairs of subcarriers show the slope: across a hole in the band, the phase has turned further."""
        return np.isclose(self._steps[self._lag :] - self._steps[: -self._lag], self._lag, rtol=0.01)

    @cached_property
    def _transform(self) -> np.ndarray:
        """The matrix [subcarrier, tap] of `_taps`."""
        delays = DELAYS
        if self.is_wide:
            earliest, latest = np.array(WIDE_REACH_S) * self._width * self._step_hz
            delays = np.arange(earliest, latest, TAP_STEP)
        taper = np.sin(np.pi * (self._steps + 1) / (self._width + 1)) / self.count
        return (taper[:, None] * np.exp(2j * np.pi * np.outer(self._steps, delays) / self._width)).astype(np.complex64)


def known_tones(links: Sequence[Link], subcarriers: int) -> np.ndarray | None:
    """Return each link's frequencies [link, subcarrier], NaN where unknown or padding. None if no link has any.

    A list that is too short to have a spacing, or that does not rise, counts as unknown.
    """
    tones_hz = np.full((len(links), subcarriers), np.nan)
    for row, link in zip(tones_hz, links, strict=True):
        if 1 < len(link.tones_hz) <= subcarriers and (np.diff(link.tones_hz) > 0).all():
            row[: len(link.tones_hz)] = link.tones_hz
    return None if np.isnan(tones_hz).all() else tones_hz


def bands(tones_hz: np.ndarray | None, subcarriers: int) -> list[tuple[slice | list[int], Band]]:
    """Return each set of links that share their subcarriers, with their band. `tones_hz` is from `known_tones`."""
    if tones_hz is None:
        return [(slice(None), _band(subcarriers, b""))]
    return _bands(tones_hz.astype(float).tobytes(), len(tones_hz), subcarriers)


@lru_cache(maxsize=16)
def _bands(tones: bytes, count: int, subcarriers: int) -> list[tuple[slice | list[int], Band]]:
    links: dict[bytes, list[int]] = {}
    for link, own in enumerate(np.frombuffer(tones).reshape(count, -1)):
        links.setdefault(own[~np.isnan(own)].tobytes(), []).append(link)
    return [(sharing if len(links) > 1 else slice(None), _band(subcarriers, key)) for key, sharing in links.items()]


@lru_cache(maxsize=64)
def _band(subcarriers: int, tones: bytes) -> Band:
    tones_hz = np.frombuffer(tones)
    return Band(len(tones_hz), tones_hz) if len(tones_hz) else Band(subcarriers)
