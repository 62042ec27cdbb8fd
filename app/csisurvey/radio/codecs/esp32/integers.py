"""Read many short lists of integers at once, several times faster than NumPy's own text parser."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_ZERO, _MINUS, _COMMA, _SPACE = b"0-, "
USUAL_DIGITS = 2  # nearly every number has no more, so the few that do are finished by themselves


class Integers(NamedTuple):
    values: np.ndarray  # of all the lists, in a row
    starts: np.ndarray  # [list] where its values start
    counts: np.ndarray  # [list]; -1 for one that is malformed

    def table(self, lists: np.ndarray, count: int) -> np.ndarray:
        """Return some lists that all have this many values, [list, value]."""
        if len(lists) * count == len(self.values):
            return self.values.reshape(-1, count)
        return np.lib.stride_tricks.sliding_window_view(self.values, count)[self.starts[lists]]


def read_integers(lists: Sequence[bytes], dtype: type[np.signedinteger]) -> Integers:
    """Read texts of integers between commas or spaces. One with more digits than `dtype` has is malformed."""
    most_digits = len(str(np.iinfo(dtype).max))
    margin = most_digits + 1
    text = np.frombuffer(b" ".join([b" " * (margin - 1), *lists, b""]), np.uint8)
    text_starts = np.cumsum([margin, *map(len, lists)]) + np.arange(len(lists) + 1)
    digits = text - _ZERO  # bytes are unsigned, so those below the digits wrap round
    is_digit, is_minus = digits < 10, text == _MINUS
    is_end = is_digit[margin:-1] > is_digit[margin + 1 :]  # each number's last digit, counted from the margin
    ends = np.flatnonzero(is_end)

    def left(array: np.ndarray, places: int) -> np.ndarray:
        """Shift an array of the text's letters, so that `ends` finds the letter this far left of each end."""
        return array[margin - places : len(array) - 1 - places]

    # The last two digits and their sign are worked out at every letter, which is quicker than picking out each digit.
    has_tens = left(is_digit, 1)
    small = (left(digits, 0) + 10 * left(digits, 1) * has_tens).view(np.int8)
    small *= 1 - 2 * (left(is_minus, 1) | (has_tens & left(is_minus, 2))).view(np.int8)
    values = small.take(ends).astype(dtype)
    longer = ends.searchsorted(np.flatnonzero(is_end & has_tens & left(is_digit, 2)))
    for place in range(USUAL_DIGITS, most_digits):
        if not len(longer):
            break
        at = ends[longer]
        values[longer] += left(digits, place)[at].astype(dtype) * dtype(10**place)
        values[longer[left(is_minus, place + 1)[at]]] *= -1
        longer = longer[left(is_digit, place + 1)[at]]

    starts = ends.searchsorted(text_starts - margin)
    counts = np.diff(starts)
    is_minus[1:-1] &= is_digit[2:] > is_digit[:-2]  # a sign has a digit after it, and none before
    strange = np.flatnonzero(~(is_digit | is_minus | (text == _SPACE) | (text == _COMMA)))
    counts[text_starts.searchsorted(np.append(strange, margin + ends[longer]), "right") - 1] = -1
    return Integers(values, starts[:-1], counts)
