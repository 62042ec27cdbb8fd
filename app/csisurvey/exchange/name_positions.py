"""Positions written in logs' names, such as x1.5_y2, (1,2) or 3_4. All the names of a folder are judged together."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from csisurvey.site.layout import XY
from csisurvey.site.plans.lengths import UNITS

ROOM_NUMBERS_FROM = 100  # a whole number this large is likelier a room or a serial number than metres
MOST_REPEATS = 3  # 1 to 3 beside a far longer run of numbers is likelier repeats or receivers than rows of a grid

_SIGN = r"[-−]|minus|neg|[mn]"
_UNIT = r"(?:mm|cm|m|ft)(?![a-wz])"
# A word that the first number belongs to, as in p1_2 or point_1_2. Other words, as in office_1_2, are only a title.
_NUMBERED_WORD = re.compile(
    r"(?<![a-z])(?:(?!(?:pos|position|loc|location|coords?|xy|csi)$)[a-z]+"
    r"|(?:[a-z]|pt|[rst]p|point|spot|place|room|sample|subject|user|id|no|nr)[-_ ])$",
    re.IGNORECASE,
)


def _number(axis: str, decimal_marks: str, sign: str = _SIGN) -> str:
    return rf"(?P<{axis}_sign>{sign})?(?P<{axis}>\d{{1,7}}(?:[{decimal_marks}]\d+)?)(?!\d)(?P<{axis}_unit>{_UNIT})?"


def _marked(first: str, second: str, decimal_marks: str) -> re.Pattern[str]:
    axes = (rf"{axis}[=_ ]?{_number(axis, decimal_marks)}" for axis in (first, second))
    return re.compile(r"(?<![a-z])(?:pos|loc)?" + r"[-_,; /]{0,3}".join(axes), re.IGNORECASE)


def _pair(between: str, decimal_marks: str) -> re.Pattern[str]:
    sign = rf"[-−]|(?<![a-z])(?:{_SIGN})"  # the m of “room1” is no minus
    x, y = (_number(axis, decimal_marks, sign) for axis in "xy")
    return re.compile(rf"(?<!\d)(?<!\d[.,p]){x}(?P<between>{between}){y}(?![.,p]\d)", re.IGNORECASE)


# The first of those that fit the most names is used.
MARKED = (_marked("x", "y", ".,p"), _marked("y", "x", ".,p"), _marked("x", "y", "_"))
PAIRS = (_pair(", ?", ".p"), _pair("[_; ]", ".,p"), _pair("-", ".,p"))


class Positions(NamedTuple):
    matches: Sequence[re.Match[str] | None]  # one for each name
    doubt: str = ""  # why the numbers may be labels instead

    def metres(self, step_m: float) -> list[XY | None]:
        """Return each name's position. `step_m` is what 1 stands for, in a name that gives no unit."""
        found = [match for match in self.matches if match]
        dashes = _separating_dashes(found)

        def value(match: re.Match[str], axis: str) -> float:
            unit = match[f"{axis}_unit"] or match["x_unit"] or match["y_unit"]
            size = float(re.sub(r"\D", ".", match[axis])) * (UNITS[unit.lower()] if unit else step_m)
            return round(-size if match[f"{axis}_sign"] and axis not in dashes else size, 9) + 0.0  # -0 is 0

        return [match and (value(match, "x"), value(match, "y")) for match in self.matches]


def marked_positions(names: Sequence[str]) -> Positions | None:
    """Find the positions that say which number is x and which is y."""
    matches = _best_fit(MARKED, names)
    return Positions(matches) if any(matches) else None


def paired_positions(names: Sequence[str]) -> Positions | None:
    """Find the pairs of numbers that most names have."""
    matches = _best_fit(PAIRS, names)
    found = [match for match in matches if match]
    return Positions(matches, _doubt(found)) if 2 * len(found) > len(names) else None


def _best_fit(patterns: Sequence[re.Pattern[str]], names: Sequence[str]) -> list[re.Match[str] | None]:
    def fit(matches: list[re.Match[str] | None]) -> tuple[int, int]:
        found = [match for match in matches if match]
        return len(found), sum(match[0].count(",") > 1 for match in found)  # 1,5_2,5 is one pair, not two

    return max(([_likeliest_match(pattern, name) for name in names] for pattern in patterns), key=fit)


def _likeliest_match(pattern: re.Pattern[str], name: str) -> re.Match[str] | None:
    """Prefer a file's own name to its folders', and in p01_3_4 the numbers that belong to no word."""
    matches: list[re.Match[str]] = []
    while match := pattern.search(name, matches[-1].end("x") if matches else 0):
        matches.append(match)
    folders_end = name.rfind("/")
    return min(matches, key=lambda match: (match.end() <= folders_end, _follows_its_word(match)), default=None)


def _follows_its_word(match: re.Match[str]) -> bool:
    start = match.start("x") if match["x_sign"] == "-" else match.start()
    return bool(_NUMBERED_WORD.search(match.string[:start]))


def _separating_dashes(found: Sequence[re.Match[str]]) -> str:
    """Return the axes whose dash only joins words, as in pos-1_2 or x-1_y-2, which shows in every name having it."""

    def always_joins(axis: str) -> bool:
        before = (match.string[: match.start(axis)] for match in found)
        return all(text.endswith("-") and text[-2:-1].isalpha() for text in before)

    if "between" in found[0].groupdict():
        return "x" if always_joins("x") else ""
    return "xy" if len(found) > 1 and always_joins("x") and always_joins("y") else ""


def _doubt(found: Sequence[re.Match[str]]) -> str:
    """Say why pairs of numbers may be labels, or nothing if they look like positions."""
    if len(found) > 2 and len({(match["x"], match["y"]) for match in found}) == 1:
        return "they are the same in every name"
    if any(_has_third_number(match) for match in found):
        return "there are more than two numbers in a row"
    if _are_written_as_coordinates(found):
        return ""
    if any(match["x_sign"] not in (None, "-") or _follows_its_word(match) for match in found):
        return "a letter or a word numbers them"
    if any(match[axis] != str(int(match[axis])) for match in found for axis in "xy"):
        return "they have leading zeros, as labels do"
    fewer, more = sorted(({int(match[axis]) for match in found} for axis in "xy"), key=len)
    if max(fewer | more) >= ROOM_NUMBERS_FROM:
        return "they may be room numbers, or in another unit than metres"
    counts_repeats = len(fewer) <= MOST_REPEATS and fewer == set(range(1, len(fewer) + 1))
    if counts_repeats and len(more) > 2 * len(fewer) and more == set(range(1, len(more) + 1)):
        return "they count up from 1, as points and their repeats do"
    return ""


def _are_written_as_coordinates(found: Sequence[re.Match[str]]) -> bool:
    """Say whether the pairs show what labels never do: a comma, a fraction, a unit or a minus."""
    has_fraction = not all(match[axis].isdigit() for match in found for axis in "xy")
    has_comma_or_unit = any("," in match[0] or match["x_unit"] or match["y_unit"] for match in found)
    has_minus = any(match["y_sign"] == "-" for match in found) or len({bool(m["x_sign"]) for m in found}) > 1
    return has_fraction or has_comma_or_unit or has_minus


def _has_third_number(match: re.Match[str]) -> bool:
    before, after = match.string[: match.start()], match.string[match.end() :]
    return bool(re.search(r"(?<![^\W_])\d+[-_,; ]$", before) or re.match(r"[-_,; ]-?\d", after))
