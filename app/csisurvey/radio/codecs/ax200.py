"""The CSI of the Intel AX200 and AX210: 16-bit (real, imaginary) pairs, by receive chain, then stream, then tone.

The card does not measure pilot tones: it reports zero or a constant there. So only data tones are kept.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from csisurvey.radio.codecs.codec import SUBCARRIER_HZ
from csisurvey.radio.codecs.framing import Bytes, gather_rows

ANTENNAS = 2
VALUE_BYTES = 4
MOST_TONES = 2048
HE_SUBCARRIER_HZ = SUBCARRIER_HZ / 4
NO_ADDRESS = 0xEFBEADDEADDE  # "deadbeef", which the firmware gives as the sender of control frames


class _Plan(NamedTuple):
    kept: np.ndarray  # which of the reported values are data tones
    tones_hz: np.ndarray  # of those


def _mirrored(upper: np.ndarray | list[int]) -> np.ndarray:
    return np.concatenate([-np.flip(upper), upper])


def _plans() -> dict[tuple[int, int], _Plan]:
    """Return the tone plans of IEEE 802.11, by width and by how many values the card reports."""
    vht_80, vht_80_pilots = np.arange(2, 123), [11, 39, 75, 103]
    he_80, he_80_pilots = np.arange(3, 501), [24, 92, 158, 226, 266, 334, 400, 468]
    upper_halves = [
        (20, SUBCARRIER_HZ, np.arange(1, 27), [7, 21]),
        (20, SUBCARRIER_HZ, np.arange(1, 29), [7, 21]),
        (40, SUBCARRIER_HZ, np.arange(2, 59), [11, 25, 53]),
        (80, SUBCARRIER_HZ, vht_80, vht_80_pilots),
        (160, SUBCARRIER_HZ, 128 + _mirrored(vht_80), 128 + _mirrored(vht_80_pilots)),
        (20, HE_SUBCARRIER_HZ, np.arange(2, 123), [22, 48, 90, 116]),
        (40, HE_SUBCARRIER_HZ, np.arange(3, 245), [10, 36, 78, 104, 144, 170, 212, 238]),
        (80, HE_SUBCARRIER_HZ, he_80, he_80_pilots),
        (160, HE_SUBCARRIER_HZ, 512 + _mirrored(he_80), 512 + _mirrored(he_80_pilots)),
    ]
    plans = {}
    for width_mhz, spacing_hz, upper, pilots in upper_halves:
        tones = _mirrored(upper)
        kept = np.flatnonzero(~np.isin(np.abs(tones), pilots))
        plans[width_mhz, len(tones)] = _Plan(kept, tones[kept] * spacing_hz)
        if width_mhz == 160:  # some firmware pads the lower 80 MHz to a power of two
            padding = (1 << len(upper).bit_length()) - len(upper)
            padded = np.where(kept < len(upper), kept, kept + padding)
            plans[width_mhz, len(tones) + padding] = _Plan(padded, tones[kept] * spacing_hz)
    return plans


_PLANS = _plans()
_TONES_HZ = {(width_mhz, len(plan.kept)): plan.tones_hz for (width_mhz, _), plan in _PLANS.items()}


def tones_hz(width_mhz: int, subcarriers: int) -> np.ndarray | None:
    return _TONES_HZ.get((width_mhz, subcarriers))


def unpack(data: Bytes, starts: np.ndarray, width_mhz: int, tones: int, chains: int, streams: int) -> np.ndarray:
    """Return the CSI at `starts`, which all has one form, shaped as `Packets.raw`."""
    places = _places(width_mhz, tones, chains, streams)
    values = gather_rows(data, starts, VALUE_BYTES * chains * streams * tones).view("<u4")
    return values.take(places, axis=1, mode="clip").view("<i2").reshape(len(starts), *places.shape, 2)


def pack(raw: np.ndarray, width_mhz: int, tones: int, chains: int, streams: int) -> np.ndarray:
    """Undo `unpack`. Pilots become zero."""
    places = _places(width_mhz, tones, chains, streams)
    values = np.zeros((len(raw), chains * streams * tones, 2), "<i2")
    values[:, places] = raw[:, :streams, :chains, : places.shape[2]]
    return values


@lru_cache(32)
def _places(width_mhz: int, tones: int, chains: int, streams: int) -> np.ndarray:
    """Return which reported value each [stream, antenna, subcarrier] is. Of an unknown plan, every tone is kept."""
    places = np.arange(chains * streams * tones).reshape(chains, streams, tones).swapaxes(0, 1)
    plan = _PLANS.get((width_mhz, tones))
    return np.ascontiguousarray(places[..., plan.kept] if plan else places)
