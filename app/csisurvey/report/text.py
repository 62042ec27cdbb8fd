"""Users' text in any script, among English sentences and in narrow places."""

import unicodedata

RIGHT_TO_LEFT = {"R", "AL"}
REORDERING = {*RIGHT_TO_LEFT, "AN", "RLO", "RLE", "RLI", "LRO"}  # Unicode's classes of bidirectional text
ISOLATE, END_ISOLATE = "\u2068", "\u2069"
LETTER_WIDTH = 0.57  # of the font's size: that of a digit, which is a little over the average letter's


def inline_name(text: str, longest: int = 1000) -> str:
    """Return a name on one line, cut short if need be, so that it cannot reorder the words and numbers around it."""
    text = " ".join(text.replace(ISOLATE, "").replace(END_ISOLATE, "").split())
    if len(text) > longest:
        text = f"{text[: longest - 1].rstrip()}…"
    if text.isascii() or REORDERING.isdisjoint(map(unicodedata.bidirectional, text)):
        return text
    return f"{ISOLATE}{text}{END_ISOLATE}"


def is_right_to_left(text: str) -> bool:
    """Tell a paragraph's direction by its first letter."""
    directions = (each for each in map(unicodedata.bidirectional, text) if each in {"L", *RIGHT_TO_LEFT})
    return next(directions, "L") != "L"


def rough_width(text: str, size: float) -> float:
    """Estimate the width of a line, in the unit of the font's `size`."""
    if text.isascii():
        return len(text) * LETTER_WIDTH * size
    spacing = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Cf"))
    return size * sum(1 if unicodedata.east_asian_width(letter) in "WF" else LETTER_WIDTH for letter in spacing)
