"""Which of a line's (imaginary, real) pairs carry signal, and at which frequencies.

The sources are ESP-IDF's guide, “Wi-Fi Channel State Information”, and esp-radar's table of subcarriers. For the newer
chips they disagree on the order, so there the null tones decide.

Only the older chips' layout with a secondary channel has been checked on whole real logs. A line whose nulls fit no
layout is kept as printed, with no width and no frequencies. Only a line's first field is kept.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from csisurvey.radio.codecs.codec import SUBCARRIER_HZ
from csisurvey.radio.codecs.esp32.columns import ESP_CSI_C5, NOT_TOLD, OLD_RADAR, RADARS

LEGACY_PAIRS = 64  # the older chips begin with these, the legacy preamble, which every packet has
INVALID_PAIRS = 2  # the first word, which some chips fill with something else
TWELVE_BIT_PAIRS, TWELVE_BIT_TONES = 53, 26  # the C5's legacy preamble as printed, and once four bytes make one tone
QUIET = 0.1  # of a line's mean power; nulls in published lines are zero or nearly so


def _band(inner: int, outer: int) -> np.ndarray:
    return np.r_[-outer : 1 - inner, inner : outer + 1]


LEGACY, HT20, HT40, HE20 = _band(1, 26), _band(1, 28), _band(2, 58), _band(2, 122)
TONES_HZ = {
    (20, 52): LEGACY * SUBCARRIER_HZ,
    (20, 51): LEGACY[LEGACY != 1] * SUBCARRIER_HZ,
    (20, TWELVE_BIT_TONES): np.arange(-26, 26, 2) * SUBCARRIER_HZ,
    (20, 56): HT20 * SUBCARRIER_HZ,
    (40, 114): HT40 * SUBCARRIER_HZ,
    (20, 242): HE20 * SUBCARRIER_HZ / 4,
}
"""By width and number of tones, their offsets from the centre."""


class Layout(NamedTuple):
    width_mhz: int  # 0 where the tones' frequencies are unknown
    kept: np.ndarray  # the pairs that carry signal, lowest frequency first
    nulls: np.ndarray = np.empty(0, int)  # the pairs that must be quiet for this layout to fit


def _both_orders(width_mhz: int, tones: np.ndarray, pairs: int) -> tuple[Layout, ...]:
    """Return the layout with tone 0 in the middle, and the one that starts with it, as an FFT's output does."""
    orders = (tones + pairs // 2, tones % pairs)
    return tuple(Layout(width_mhz, kept, np.setdiff1d(np.arange(pairs), kept)) for kept in orders)


@cache
def _newer_chips() -> dict[int, tuple[Layout, ...]]:
    """By pairs printed. With space-time coding (STBC), a second estimate follows the first, and is dropped."""
    c5_ht20, c5_ht40 = _both_orders(20, HT20, 57), _both_orders(40, HT40, 117)
    c6_ht20, c6_ht40 = _both_orders(20, HT20, 64), _both_orders(40, HT40, 128)
    return {
        TWELVE_BIT_TONES: (Layout(20, np.arange(TWELVE_BIT_TONES)),),
        53: _both_orders(20, LEGACY, 53),
        57: c5_ht20,
        114: c5_ht20,
        117: c5_ht40,
        234: c5_ht40,
        245: _both_orders(20, HE20, 245),
        64: _both_orders(20, LEGACY, 64) + c6_ht20,
        128: c6_ht40 + c6_ht20,
        256: c6_ht40 + _both_orders(20, HE20, 256),
    }


# By pairs printed, the width and the number of tones in the first field. esp-radar has removed the nulls itself.
_FILTERED = dict.fromkeys((52, 108, 164, 276), (20, 52)) | dict.fromkeys((56, 112), (20, 56))
_FILTERED |= dict.fromkeys((114, 228), (40, 114)) | {242: (20, 242)}


@cache
def _candidates(variant: int, pairs: int, secondary_channel: int, first_word: int) -> tuple[Layout, ...]:
    if variant == ESP_CSI_C5:
        return _newer_chips().get(pairs, ())
    if pairs in _FILTERED and (variant in RADARS or pairs < LEGACY_PAIRS):
        width_mhz, count = _FILTERED[pairs]
        kept = np.arange(count)
        if count == len(LEGACY) and not secondary_channel:
            kept = np.roll(kept, count // 2) if variant == OLD_RADAR else kept
            kept = kept[LEGACY != 1] if first_word else kept
        return (Layout(width_mhz, kept),)
    if pairs < LEGACY_PAIRS:
        return ()
    # With no secondary channel the tones come in FFT order, and tone 1 is lost to the invalid first word.
    centred, fft_order = LEGACY + LEGACY_PAIRS // 2, LEGACY[LEGACY != 1] % LEGACY_PAIRS
    if secondary_channel == NOT_TOLD:
        return Layout(20, centred, np.r_[2:5, 60:64]), Layout(20, fft_order, np.r_[28:37])
    return (Layout(20, centred if secondary_channel else fft_order),)


def _unknown(variant: int, pairs: int) -> Layout:
    return Layout(0, np.arange(0 if variant == ESP_CSI_C5 else INVALID_PAIRS, pairs))


def signal_tones(
    printed: np.ndarray, variant: int, secondary_channel: int, first_word: int
) -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
    """Sort lines of one form, [line, pair, 2], by layout. Yield their numbers, width and [line, tone, 2]."""
    lines, pairs = np.arange(len(printed)), printed.shape[1]
    if variant == ESP_CSI_C5 and first_word:
        printed = printed.copy()
        printed[:, :INVALID_PAIRS] = 0
    if variant == ESP_CSI_C5 and pairs == TWELVE_BIT_PAIRS:
        packed = _is_twelve_bit(printed)
        yield lines[packed], 20, _from_twelve_bits(printed[packed])
        lines, printed = lines[~packed], printed[~packed]
    layouts = (*_candidates(variant, pairs, secondary_channel, first_word), _unknown(variant, pairs))
    if not len(layouts[0].nulls):
        yield lines, layouts[0].width_mhz, printed.take(layouts[0].kept, axis=1)
        return
    power = np.square(printed[..., 0], dtype=np.float32) + np.square(printed[..., 1], dtype=np.float32)
    in_nulls = [power[:, layout.nulls].mean(axis=1) for layout in layouts[:-1]]
    best = np.argmin([*in_nulls, QUIET * power.mean(axis=1)], axis=0)  # a tie goes to the earlier
    for number in np.unique(best).tolist():
        yield lines[best == number], layouts[number].width_mhz, printed[best == number][:, layouts[number].kept]


def as_printed(tones: np.ndarray, width_mhz: int, fields: dict[str, int]) -> np.ndarray:
    """Undo `signal_tones` for one packet, [tone, 2], given its header. What was dropped is zero."""
    variant, pairs = fields["variant"], fields["pairs"]
    printed = np.zeros((pairs, 2), np.int16)
    if (variant, pairs, len(tones)) == (ESP_CSI_C5, TWELVE_BIT_PAIRS, TWELVE_BIT_TONES):
        printed[:-1] = (tones & 0xFFF).astype("<u2", order="C").view(np.int8).reshape(-1, 2)
        return printed
    candidates = _candidates(variant, pairs, fields["secondary_channel"], fields["first_word"])
    fitting = (layout for layout in candidates if (layout.width_mhz, len(layout.kept)) == (width_mhz, len(tones)))
    kept = next(fitting, _unknown(variant, pairs)).kept[-len(tones) :]  # format version 1 dropped the first pairs
    printed[kept] = tones[: len(kept)]
    return printed


def _is_twelve_bit(printed: np.ndarray) -> np.ndarray:
    """Flag the lines whose pairs are a low byte and four high bits. With 8 bits a tone, the middle pair is a null."""
    high = printed[:, :-1, 1]
    has_null = ~printed[:, TWELVE_BIT_TONES].any(axis=1) & printed[:, -1].any(axis=1)
    return np.all((high >= 0) & (high < 16), axis=1) & ~has_null


def _from_twelve_bits(printed: np.ndarray) -> np.ndarray:
    low, high = printed[:, :-1, 0] & 0xFF, printed[:, :-1, 1]
    unsigned = high << 8 | low
    return np.where(unsigned < 2**11, unsigned, unsigned - 2**12).reshape(-1, TWELVE_BIT_TONES, 2)
