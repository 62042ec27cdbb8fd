"""The CSI of Atheros's 802.11n chips: 10-bit (imaginary, real) pairs, by tone, then stream, then receive chain.

Bits are packed from the lowest of each byte, whatever the machine's byte order, so five bytes hold two pairs.
"""

from functools import lru_cache

import numpy as np

from csisurvey.radio.codecs.codec import SUBCARRIER_HZ
from csisurvey.radio.codecs.framing import Bytes, gather_rows

MOST_ANTENNAS = 3
TONES = {20: np.r_[-28:0, 1:29], 40: np.r_[-58:-1, 2:59]}
"""By channel width, in steps of SUBCARRIER_HZ from the centre."""

BLOCK_VALUES = 1 << 16  # whose temporaries fit in the processor's cache


def csi_bytes(values: np.ndarray) -> np.ndarray:
    """Return the size of CSI with this many complex values: tones × chains × streams."""
    return values * 5 // 2


def tones_hz(width_mhz: int, subcarriers: int) -> np.ndarray | None:
    tones = TONES.get(width_mhz)
    return tones * SUBCARRIER_HZ if tones is not None and len(tones) == subcarriers else None


def unpack(data: Bytes, starts: np.ndarray, tones: int, chains: int, streams: int) -> np.ndarray:
    """Return the CSI at `starts`, which all has one form, shaped as `Packets.raw`."""
    places = _places(tones, chains, streams)
    couples = len(places) // 2
    out = np.empty((len(starts), len(places)), "<u4")
    step = BLOCK_VALUES // len(places)
    for first in range(0, len(starts), step):
        packed = gather_rows(data, starts[first : first + step], 5 * couples)
        # Of each five bytes, the first four hold one pair in bits 0 to 19, and the last four the other in 12 to 31.
        words = np.ndarray((2, len(packed) * couples), "<u4", packed, strides=(1, 5)).copy()
        words[0] <<= 12
        words[1] &= 0xFFFFF000
        # Move the real part to the top of the low 16 bits and the imaginary to the top of the high 16.
        imaginary = words << 10
        words >>= 16
        words |= imaginary
        parts = words.view("<i2")
        parts >>= 6  # which extends their signs
        by_packet = words.reshape(2, len(packed), couples).swapaxes(0, 1).reshape(len(packed), -1)
        by_packet.take(places, axis=1, out=out[first : first + step], mode="clip")
    return out.view("<i2").reshape(len(starts), streams, chains, tones, 2)


def pack(raw: np.ndarray, tones: int, chains: int, streams: int) -> np.ndarray:
    """Undo `unpack`, and return [packet, byte]."""
    in_order = raw[:, :streams, :chains, :tones, ::-1].transpose(0, 3, 1, 2, 4).reshape(len(raw), -1, 4)
    couples = ((in_order.astype("<i8") & 0x3FF) << np.arange(0, 40, 10)).sum(axis=2, keepdims=True)
    return couples.view(np.uint8)[..., :5].reshape(len(raw), -1)


@lru_cache(32)
def _places(tones: int, chains: int, streams: int) -> np.ndarray:
    """Return where each [stream, antenna, subcarrier] is, once even values have been put before odd ones."""
    number = np.arange(tones * streams * chains).reshape(tones, streams, chains).transpose(1, 2, 0).ravel()
    return number // 2 + number % 2 * (len(number) // 2)
