"""Read a points.csv as people and spreadsheets save it."""

import csv
import re
import unicodedata
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from csisurvey.errors import SurveyError
from csisurvey.exchange.cells import METRES_IN, Lengths, from_text
from csisurvey.exchange.limits import MAX_NAME, MAX_TABLE_BYTES, MAX_TABLE_LINES, MAX_TABLE_ROWS
from csisurvey.site.layout import XY
from csisurvey.survey.items import Role

TABLE = "points.csv"
REQUIRED, OPTIONAL = ("file", "x", "y"), ("receiver", "role", "floor", "capture", "simulated")
OTHER_HEADINGS = {"filename": "file", "file name": "file"} | {f"{name}s": name for name in ("file", *OPTIONAL)}
ROLES: dict[str, Role] = {"": "train", "train": "train", "training": "train", "test": "test", "testing": "test"}
DELIMITERS = ",;\t|"
TITLE_LINES = 100
SAVE_AGAIN = "save it as “CSV UTF-8”"


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    file: str
    xy: XY
    receiver: str
    role: Role
    floor: str
    capture: str
    simulated: bool


class Column(NamedTuple):
    place: int
    unit: str


def read_rows(path: Path) -> list[Row]:
    """Return the rows that name a log. Receivers and floors that differ only in letter case get one spelling."""
    lines = _lines(path)
    try:
        start, delimiter, heading = _find_heading(lines)
        columns = _columns(heading)
        cells = _cells(lines[start + 1 :], start + 2, delimiter, heading, columns)
        lengths = Lengths((row[axis] for row in cells.values() for axis in "xy"), delimiter)
        spellings: dict[tuple[str, str], str] = {}
        rows = [_row(number, row, columns, lengths, spellings) for number, row in cells.items()]
        for name in ("receiver", "floor"):
            blank = [row.number for row in rows if not getattr(row, name)]
            if 0 < len(blank) < len(rows):
                raise SurveyError(f"row {blank[0]} has no {name}, though other rows have. Fill it in.")
    except SurveyError as error:
        raise SurveyError(f"{path.name}: {error}") from None
    return rows


def _lines(path: Path) -> list[str]:
    try:
        if not path.is_file():
            raise SurveyError(f"There is no file {path}.")
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise SurveyError(
                f"{path.name} is over {MAX_TABLE_BYTES // 10**6} MB, which is the limit for a points.csv."
            )
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = list(islice(file, MAX_TABLE_LINES + 1))
    except OSError as error:
        raise SurveyError(f"Cannot read {path}: {error.strerror}.") from error
    if len(lines) > MAX_TABLE_LINES:
        raise SurveyError(f"{path.name} has over {MAX_TABLE_LINES:,} lines, empty ones included, which is the limit.")
    return lines


def _find_heading(lines: list[str]) -> tuple[int, str, list[str]]:
    """Return the heading's line, the delimiter and the heading's cells."""
    nearest: tuple[int, set[str]] = (0, set())
    for number, line in enumerate(lines[:TITLE_LINES]):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            found = {_heading(cell)[0] for cell in cells} & set(REQUIRED)
            if len(found) == len(REQUIRED):
                return number, delimiter, cells
            nearest = max(nearest, (number + 1, found), key=lambda candidate: len(candidate[1]))
    if nearest[1]:
        missing = " or ".join(name for name in REQUIRED if name not in nearest[1])
        raise SurveyError(f"the heading in row {nearest[0]} has no column {missing}. It needs file, x and y.")
    raise SurveyError(f"no row is a heading with the columns file, x and y. If it has one, {SAVE_AGAIN}.")


def _heading(cell: str) -> tuple[str, str]:
    """Split a heading such as “X (cm)” into its name and unit."""
    text = " ".join(_tidy(cell).lower().replace("_", " ").strip("#*:' ").split())
    if axis := re.fullmatch(r"([xy])(?: ?[(\[/] ?(\w+) ?[)\]]?| (?:in )?(m|cm|mm|ft|feet|met(?:re|er)s))", text):
        return axis[1], axis[2] or axis[3]
    return OTHER_HEADINGS.get(text, text), ""


def _columns(heading: list[str]) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for place, cell in enumerate(heading):
        name, unit = _heading(cell)
        if name in columns:
            raise SurveyError(f"the heading has two columns called {name}. Remove or rename one.")
        if unit not in METRES_IN:
            raise SurveyError(f"the column “{cell}” is not in a known unit. Use m, cm, mm or ft.")
        if name in REQUIRED + OPTIONAL:
            columns[name] = Column(place, unit)
    return columns


def _cells(
    lines: list[str], first: int, delimiter: str, heading: list[str], columns: dict[str, Column]
) -> dict[int, dict[str, str]]:
    """Return the known cells of each row by its number, leaving out empty rows, comments and repeated headings."""
    rows: dict[int, dict[str, str]] = {}
    number = first - 1
    width = max(place for place, cell in enumerate(heading) if cell.strip()) + 1
    try:
        for number, cells in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), first):
            row = {name: _tidy(cells[place]) if place < len(cells) else "" for name, (place, _) in columns.items()}
            comment = cells and cells[0].lstrip().startswith("#") and not re.search(r"\d", row["y"])
            if comment or not any(row.values()) or all(_heading(row[name])[0] == name for name in REQUIRED):
                continue
            if any("\n" in cell for cell in row.values()) or any(c.count(delimiter) > 1 and "\n" in c for c in cells):
                raise SurveyError(f"row {number} runs on into the next. Close its quotation mark.")
            if any(cell.strip() for cell in cells[width:]):
                advice = " Put quotes round a value that holds a comma." if delimiter == "," else ""
                raise SurveyError(f"row {number} has more cells than the heading.{advice}")
            rows[number] = row
            if len(rows) > MAX_TABLE_ROWS:
                raise SurveyError(f"it has over {MAX_TABLE_ROWS:,} rows, which is the limit.")
    except csv.Error as error:
        raise SurveyError(f"row {number + 1} cannot be read ({error}). Look for an unclosed quotation mark.") from None
    return rows


def _row(
    number: int,
    cells: dict[str, str],
    columns: dict[str, Column],
    lengths: Lengths,
    spellings: dict[tuple[str, str], str],
) -> Row:
    for name, cell in cells.items():
        if re.search(r"[\0-\x1f]", cell):
            raise SurveyError(f"row {number}, {name}: {cell[:80]!r} holds a control character. Type it again.")
        if "\ufffd" in cell:
            raise SurveyError(f"row {number}, {name}: “{cell[:80]}” is not UTF-8 text. Open the file and {SAVE_AGAIN}.")
        if len(cell) > (4096 if name == "file" else MAX_NAME):
            raise SurveyError(f"row {number}, {name}: “{cell[:40]}…” is too long.")
    if not cells["file"]:
        raise SurveyError(f"row {number} names no file.")
    xy = []
    for axis in "xy":
        try:
            xy.append(lengths.metres(cells[axis], columns[axis].unit))
        except SurveyError as error:
            raise SurveyError(f"row {number}, {axis}: {error}.") from None
    role = cells.get("role", "")
    if role.lower() not in ROLES:
        raise SurveyError(f"row {number}, role: “{role}” is neither train nor test.")

    def spelling(column: str) -> str:
        name = cells.get(column, "")
        return spellings.setdefault((column, name.casefold()), name)

    names = {column: spelling(column) for column in ("receiver", "floor", "capture")}
    simulated = cells.get("simulated", "").lower() in ("1", "true", "yes")
    return Row(number, cells["file"], (xy[0], xy[1]), role=ROLES[role.lower()], simulated=simulated, **names)


def _tidy(cell: str) -> str:
    return from_text(unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip().strip("\ufeff\u200b"))
