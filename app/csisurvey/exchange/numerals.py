"""Spell millions of numbers as CSV cells, by looking their digits up in tables."""

from functools import cache

import numpy as np

CELL = len("+1.234567e-05,")
LEAST_POWER, MOST_POWER = -46, 39  # of ten, around all that single precision holds


@cache
def _tables() -> tuple[np.ndarray, ...]:
    """Return the scale for each power of ten, then the three parts of a cell, as eight-byte words."""
    powers = range(LEAST_POWER, MOST_POWER + 1)
    heads = [f"{sign}{digits / 1000:.3f}" for sign in "+-" for digits in range(10_000)]
    parts = heads, [f"{digits:03d}" for digits in range(1000)], [f"\0\0\0e{power:+03d}," for power in powers]
    return 10.0 ** (6 - np.array(powers)), *(np.array(part, "S8").view("<u8") for part in parts)


def spell_rows(values: np.ndarray) -> list[bytes]:
    """Spell float32 [row, column] to seven digits, each followed by a comma. What is not finite is an empty cell."""
    finite = np.isfinite(values)
    empty, whole = ~finite.any(axis=1), finite.all(axis=1)
    text = np.full(len(values), b"," * values.shape[1], object)
    if not empty.all():
        cells = _cells(np.where(finite, values, 0)[~empty])
        gaps = (~whole & ~empty).any()
        if gaps:
            cells[~finite[~empty], :-1] = 0
        rows = cells.reshape(len(cells), -1).view(f"V{CELL * values.shape[1]}")[:, 0].tolist()
        text[~empty] = np.array([row.replace(b"\0", b"") for row in rows] if gaps else rows, object)
    return text.tolist()


def _cells(values: np.ndarray) -> np.ndarray:
    """Return the text of finite values, [row, column, letter]."""
    scales, heads, tails, powers = _tables()
    size = np.abs(values.ravel(), dtype=float)
    # The nudge is for sizes that round up to the next power of ten.
    power = (np.log10(np.where(size > 0, size, 1)) + (3e-8 - LEAST_POWER)).astype(np.intp)
    digits = (size * scales.take(power, mode="wrap") + 0.5).astype(np.int32)
    head = digits // 1000
    tail = digits - head * 1000
    head += np.where(values.ravel() < 0, np.int32(10_000), np.int32(0))  # the negative heads follow the positive
    cells = np.empty((*values.shape, CELL), np.uint8)
    words = np.ndarray((2, values.size), "<u8", cells, strides=(CELL - 8, CELL))  # the second overlaps the first
    words[0] = heads.take(head, mode="wrap")
    words[1] = tails.take(tail, mode="wrap") | powers.take(power, mode="wrap")
    return cells
