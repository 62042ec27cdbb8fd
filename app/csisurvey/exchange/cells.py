"""What a spreadsheet does to a cell, in both directions."""

import re
import unicodedata
from collections.abc import Iterable

from csisurvey.errors import SurveyError
from csisurvey.exchange.limits import MAX_COORDINATE_M
from csisurvey.site.plans.lengths import UNITS

METRES_IN = {"": 1.0} | UNITS
_LOOKALIKES = str.maketrans("−–’", "--'")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_LENGTH = re.compile(r"(?P<number>[+-]?[0-9.,]*[0-9][.,]?(?:e[+-]?[0-9]+)?) ?(?P<unit>[a-z]*)")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: a little over one, or over a thousand
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<group>[.,' ])\d{3}(?:(?P=group)\d{3})*(?:(?!(?P=group))[.,]\d+)?")


def as_text(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula. A plain number, such as floor -1, is left alone."""
    return f"'{name}" if _FORMULA.match(name) and not _PLAIN_NUMBER.fullmatch(name) else name


def from_text(cell: str) -> str:
    """Undo `as_text`, and the ="..." with which spreadsheets keep leading zeros."""
    if quoted := re.fullmatch(r'="(.*)"', cell):
        return quoted[1]
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def tidy_text(cell: str) -> str:
    """Return a cell's text without the spaces, invisible marks and quoting that spreadsheets add."""
    return from_text(unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip().strip("\ufeff\u200b"))


def spell_number(number: float) -> str:
    """Spell a number to a spreadsheet's 15 digits, such that its point cannot be taken for a thousands mark."""
    text = f"{number:z.15g}"
    return f"{text}0" if _EITHER_WAY.fullmatch(text) else text


class Lengths:
    """Reads one table's coordinates, whose decimal mark it learns from all of them together."""

    def __init__(self, cells: Iterable[str], delimiter: str) -> None:
        matches = (_LENGTH.fullmatch(_tidy_number(cell)) for cell in cells)
        numbers = [match["number"] for match in matches if match]
        clear = {_decimal_mark(number) for number in numbers if not _EITHER_WAY.fullmatch(number)} - {""}
        unclear = {number[-4] for number in numbers if _EITHER_WAY.fullmatch(number)}
        if not clear and len(unclear) == 1 and (unclear == {"."} or delimiter not in (",", "")):
            clear = unclear
        self._mark = clear.pop() if len(clear) == 1 else None

    @staticmethod
    def unit_of(cell: str) -> str:
        """Return the known unit that a cell itself gives, or an empty string."""
        match = _LENGTH.fullmatch(_tidy_number(cell))
        return match["unit"] if match and match["unit"] in METRES_IN else ""

    def metres(self, cell: str, unit: str) -> float:
        """Read a cell of a column whose heading gives `unit`."""
        match = _LENGTH.fullmatch(_tidy_number(cell))
        if not match or match["unit"] not in METRES_IN:
            raise SurveyError(f"“{cell}” is not a number of metres" if cell else "the cell is empty")
        number = match["number"]
        if _EITHER_WAY.fullmatch(number):
            if number[-4] != self._mark:
                whole, rest = number[:-4], number[-3:]
                raise SurveyError(f"“{cell}” could mean {whole}.{rest}0 or {whole}{rest}; write one of those")
        elif grouped := _GROUPED.fullmatch(number):
            number = number.replace(grouped["group"], "")
        try:
            metres = float(number.replace(",", ".")) * METRES_IN[match["unit"] or unit]
        except ValueError:
            raise SurveyError(f"“{cell}” is not a number of metres") from None
        if abs(metres) > MAX_COORDINATE_M:
            raise SurveyError(f"“{cell}” is beyond {MAX_COORDINATE_M:,} m, which is the limit")
        return metres + 0.0  # -0 is 0


def _tidy_number(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell).lower().translate(_LOOKALIKES)
    text = " ".join(text.lstrip("'").split())
    grouped = _GROUPED.fullmatch(text)
    return text.replace(grouped["group"], "") if grouped and grouped["group"] in "' " else text


def _decimal_mark(number: str) -> str:
    last = max(".,", key=number.rfind)
    return last if number.count(last) == 1 else ""
