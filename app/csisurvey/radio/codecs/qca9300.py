"""The CSI of Atheros's 802.11n chips: 10-bit (imaginary, real) pairs, by tone, then stream, then receive chain.

Bits are packed from the lowest of each byte, whatever the machine's byte order, so five bytes hold two pairs.

csiread takes each tone's values by antenna and then by stream. The tool's own source has our order, and only that gives
all of an antenna's streams one gain.
"""

from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from csisurvey.radio.codecs.codec import SUBCARRIER_HZ
from csisurvey.radio.codecs.framing import Bytes, gather_rows

Count = TypeVar("Count", int, np.ndarray)

MOST_ANTENNAS = 3
TONES = {20: np.r_[-28:0, 1:29], 40: np.r_[-58:-1, 2:59]}
"""By channel width, in steps of SUBCARRIER_HZ from the centre."""

WORD = np.dtype("<u4")
BLOCK_VALUES = 1 << 16  # whose temporaries fit in the processor's cache


class _Plan(NamedTuple):
    """Where each [stream, antenna, subcarrier] is in one form of CSI."""

    words_read: int  # at each of the two places
    words: np.ndarray  # the 32-bit word that holds it, as `unpack` reads them
    shifts: np.ndarray  # its first bit there; the same row for each packet of a block


def csi_bytes(values: Count) -> Count:
    """Return the size of CSI with this many complex values: tones × chains × streams."""
    return values * 5 // 2


def tones_hz(width_mhz: int, subcarriers: int) -> np.ndarray | None:
    tones = TONES.get(width_mhz)
    return tones * SUBCARRIER_HZ if tones is not None and len(tones) == subcarriers else None


def unpack(data: Bytes, starts: np.ndarray, tones: int, chains: int, streams: int) -> np.ndarray:
    """Return the CSI at `starts`, which all has one form, shaped as `Packets.raw`."""
    plan = _plan(tones, chains, streams)
    out = np.empty((len(starts), len(plan.words)), WORD)
    # Each pair lies wholly inside a 32-bit word that starts at an even byte. Reading the CSI twice, the second time
    # from two bytes later, gives all such words at the speed of a plain copy.
    reads = starts.repeat(2)
    reads[1::2] += 2
    step = len(plan.shifts)
    spare = np.empty_like(out[:step])
    for first in range(0, len(starts), step):
        pairs = out[first : first + step]
        words = gather_rows(data, reads[2 * first : 2 * (first + step)], plan.words_read, WORD).reshape(len(pairs), -1)
        words.take(plan.words, axis=1, out=pairs, mode="wrap")
        pairs >>= plan.shifts[: len(pairs)]
        # The imaginary part is now in bits 0 to 9, and the real in 10 to 19. Move each to the top of a 16-bit half.
        imaginary = np.left_shift(pairs, 22, out=spare[: len(pairs)])
        pairs >>= 4
        pairs &= 0xFFFF
        pairs |= imaginary
        parts = pairs.view("<i2")
        parts >>= 6  # which extends their signs
    return out.view("<i2").reshape(len(starts), streams, chains, tones, 2)


def pack(raw: np.ndarray, tones: int, chains: int, streams: int) -> np.ndarray:
    """Undo `unpack`, and return [packet, byte]."""
    in_order = raw[:, :streams, :chains, :tones, ::-1].transpose(0, 3, 1, 2, 4).reshape(len(raw), -1, 4)
    couples = ((in_order.astype("<i8") & 0x3FF) << np.arange(0, 40, 10)).sum(axis=2, keepdims=True)
    return couples.view(np.uint8)[..., :5].reshape(len(raw), -1)


@lru_cache(32)
def _plan(tones: int, chains: int, streams: int) -> _Plan:
    bit = 20 * np.arange(tones * streams * chains).reshape(tones, streams, chains).transpose(1, 2, 0).ravel()
    half_word, shift = np.divmod(bit, 16)
    words_each = int(half_word.max()) // 2 + 1
    words = half_word // 2 + half_word % 2 * words_each
    return _Plan(words_each, words, np.tile(shift.astype(np.uint32), (BLOCK_VALUES // len(bit), 1)))
