"""A datagram's CSI: how each chip writes a tone, and which tones hold a measurement.

The chip reports its whole FFT, one 32-bit word a tone. Guard and null tones hold arbitrary values, and pilots do not
follow the channel where there are several streams. A datagram does not say whether its frame was 802.11a, n or ac, so
only the tones that carry data in all three are kept: 48 in each 20 MHz subchannel.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from csisurvey.radio.codecs.framing import Bytes
from csisurvey.radio.codecs.nexmon.pcap import at_offsets

WORD = np.dtype("<u4")
FLOAT_SIGN, FLOAT_BIAS, FLOAT_FRACTION_BITS = 1 << 31, 127, 23  # of IEEE 754's float32
SUBCHANNEL_MHZ = 20
SUBCHANNEL_TONES = 64
DATA_TONES = np.setdiff1d(np.arange(-26, 27), [-21, -7, 0, 7, 21])  # from a subchannel's centre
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
    # value = size × (±2^exponent), and the second factor is written as the bits of a float32.
    exponent = words.view("<i4") << 32 - exponent_bits  # at the top, so that shifting it down keeps its sign
    exponent >>= 32 - exponent_bits - FLOAT_FRACTION_BITS
    exponent += FLOAT_BIAS << FLOAT_FRACTION_BITS
    for part, lowest_bit in enumerate((exponent_bits + size_bits + 1, exponent_bits)):
        factor = words << 31 - size_bits - lowest_bit
        factor &= FLOAT_SIGN
        factor |= exponent.view(WORD)
        size = words >> lowest_bit
        size &= (1 << size_bits) - 1
        np.multiply(size.view("<i4").astype(np.float32), factor.view("<f4"), out=values[..., part])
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

    A chip tuned to 80 MHz also reports 20 MHz frames, such as beacons, with noise in the other tones. Neighbouring
    tones of a signal are alike and those of noise are not, whatever the level, as is measured by

        coherence = |Σ conj(H[k]) H[k+1]| / Σ |H[k]|²
    """
    probed = (_centres(tuned) + PROBED_TONES[0]) % (tuned * SUBCHANNEL_TONES)
    words = at_offsets(data, starts + WORD.itemsize * probed[:, None], WORD, len(PROBED_TONES))
    csi = unpack(words, packing).view(np.complex64)[..., 0]  # [subchannel, frame, tone]
    parts = csi.view(np.float32)
    has_signal = np.abs(np.vecdot(csi[..., :-1], csi[..., 1:])) > LEAST_COHERENCE * np.vecdot(parts, parts)
    filled = np.where(has_signal[primary], 1 + has_signal[primary ^ 1], tuned)  # with no signal, nothing is shown
    if tuned == 4:
        filled[has_signal[primary ^ 2] | has_signal[primary ^ 3]] = 4
    return filled
