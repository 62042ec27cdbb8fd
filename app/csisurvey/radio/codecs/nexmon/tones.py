"""A datagram's CSI: how each chip writes a tone, and which tones hold a measurement.

The chip reports its whole FFT, one 32-bit word a tone. Guard and null tones hold arbitrary values, and pilots do not
follow the channel where there are several streams. A datagram does not say whether its frame was 802.11a, n or ac, so
only the tones that carry data in all three are kept: 48 in each 20 MHz subchannel.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from csisurvey.radio.codecs.framing import Bytes, gather_rows

WORD = np.dtype("<u4")
FLOAT_BIAS, FLOAT_FRACTION_BITS = 127, 23  # of IEEE 754's float32
HALF_BITS, HALF_SIGNS = 16, 0x8000_8000  # of a word as two 16-bit integers
SUBCHANNEL_MHZ = 20
SUBCHANNEL_TONES = 64
DATA_TONES = np.array([n for n in range(-26, 27) if abs(n) not in (0, 7, 21)])  # from a subchannel's centre
PROBED_TONES = range(8, 21)  # the longest run of neighbours among them
# Noise alone passes this once in 2,000 tries, and a signal passes it from about 6 dB above the noise.
LEAST_COHERENCE = 0.65


class Packing(NamedTuple):
    """A word is, from its top: the real part's sign and size, the imaginary part's, and an exponent of 2 for both."""

    size_bits: int
    exponent_bits: int


# By the chip field, which firmware has filled in two ways. None stands for two 16-bit integers.
CHIPS: dict[int, Packing | None] = {
    **dict.fromkeys((0x0001, 0x0065, 0xA6DC)),  # bcm4339, and bcm43455c0 twice
    **dict.fromkeys((0x0003, 0xDEAD), Packing(8, 5)),  # bcm4358
    **dict.fromkeys((0x006A, 0xE834), Packing(11, 6)),  # bcm4366c0
}


def unpack(words: np.ndarray, packing: Packing | None, out: np.ndarray | None = None) -> np.ndarray:
    """Return [..., tone, (real, imaginary)], exactly: as float32, or else in `out`.

    Nexmon's own reader rounds, after scaling each datagram to its largest tone, which loses the antennas' ratios.
    """
    values = np.empty((*words.shape, 2), np.float32) if out is None else out
    if packing is None:
        values[:] = words.view("<i2").reshape(values.shape)
        return values
    size_bits, exponent_bits = packing
    part_bits = 1 + size_bits
    spare_bits = HALF_BITS - part_bits
    top_of_half = (1 << HALF_BITS) - (1 << spare_bits)
    # Move each part to the top of a 16-bit half, so that one pass over the halves serves both.
    pairs = words >> exponent_bits + part_bits - spare_bits
    pairs &= top_of_half
    scratch = words << HALF_BITS + spare_bits - exponent_bits
    scratch &= top_of_half << HALF_BITS
    pairs |= scratch
    # A half with its sign set reads as size - 2^15. Its absolute value is 2^15 - size, which the sign makes -size.
    signs = np.bitwise_and(pairs, HALF_SIGNS, out=scratch)
    halves = pairs.view("<i2")
    np.abs(halves, out=halves)
    pairs ^= signs
    values[:] = halves.reshape(values.shape)
    # value = half × 2^(exponent - spare bits), and the second factor is written as the bits of a float32.
    factor = np.left_shift(words, 32 - exponent_bits, out=scratch).view("<i4")
    factor >>= 32 - exponent_bits - FLOAT_FRACTION_BITS  # from the top, which keeps the exponent's sign
    factor += FLOAT_BIAS - spare_bits << FLOAT_FRACTION_BITS
    csi = values.view(np.complex64)[..., 0]
    csi *= factor.view("<f4")
    return values


def pack(values: np.ndarray, packing: Packing | None) -> np.ndarray:
    """Return the words that `unpack` reads as these values."""
    if packing is None:
        return np.ascontiguousarray(values, "<i2").view(WORD)[..., 0]
    size_bits, exponent_bits = packing
    sizes = np.abs(values, dtype=float)
    exponent = np.maximum(np.frexp(sizes.max(axis=-1))[1] - size_bits, -(1 << exponent_bits - 1))
    fields = np.ldexp(sizes, -exponent[..., None]).astype(np.int64) | (values < 0) << size_bits
    both = fields[..., 0] << size_bits + 1 | fields[..., 1]
    return (both << exponent_bits | exponent % (1 << exponent_bits)).astype(WORD)


def _centres(subchannels: int) -> np.ndarray:
    return SUBCHANNEL_TONES // 2 * np.arange(1 - subchannels, subchannels, 2)


def kept_tones(subchannels: int) -> np.ndarray:
    """Return the tones that are kept of a frame, rising, in steps from its centre."""
    return (_centres(subchannels)[:, None] + DATA_TONES).ravel()


@cache
def kept_words(tuned: int, primary: int, filled: int) -> np.ndarray:
    """Return which words hold the kept tones of a frame that fills some of the `tuned` subchannels.

    It fills the aligned group that holds the primary one. Words are in the FFT's order: the centre comes first.
    """
    first = primary - primary % filled
    return kept_tones(tuned).reshape(tuned, -1)[first : first + filled].ravel() % (tuned * SUBCHANNEL_TONES)


def subchannels_filled(
    data: Bytes, starts: np.ndarray, tuned: int, primary: int, packing: Packing | None
) -> np.ndarray:
    """Return how wide each frame was, [frame], given where its words start.

    A chip tuned to 80 MHz also reports 20 MHz frames, such as beacons, with noise in the other tones.
    """
    filled = np.full(len(starts), tuned)
    probed = WORD.itemsize * ((_centres(tuned) + PROBED_TONES[0]) % (tuned * SUBCHANNEL_TONES))
    # Only a frame of the full width reaches the half that lacks the primary subchannel, so one probe settles most.
    rows = (~_has_signal(data, starts + probed[primary ^ tuned // 2], packing)).nonzero()[0]
    if len(rows):
        has_signal = _has_signal(data, starts[rows] + probed[:, None], packing)  # [subchannel, frame]
        # Subchannel n ^ 1 is n's partner in a 40 MHz pair, and n ^ 2 and n ^ 3 are the other pair.
        in_own_pair = np.where(has_signal[primary ^ 1], 2, 1)
        filled[rows] = np.where(has_signal[primary], in_own_pair, tuned)  # no signal shows nothing
        if tuned == 4:
            filled[rows[has_signal[primary ^ 3]]] = 4
    return filled


def _has_signal(data: Bytes, starts: np.ndarray, packing: Packing | None) -> np.ndarray:
    """Probe the tones at `starts`. Neighbours are alike in a signal and not in noise, whatever the level:

    coherence = |Σ conj(H[k]) H[k+1]| / Σ |H[k]|²
    """
    csi = unpack(gather_rows(data, starts, len(PROBED_TONES), WORD), packing).view(np.complex64)[..., 0]
    parts = csi.view(np.float32)
    return np.abs(np.vecdot(csi[..., :-1], csi[..., 1:])) > LEAST_COHERENCE * np.vecdot(parts, parts)
