"""Read a points.csv as people and spreadsheets save it."""

import csv
import re
from collections.abc import Mapping
from itertools import islice, zip_longest
from pathlib import Path

from csisurvey.errors import SurveyError
from csisurvey.exchange.cells import METRES_IN, Lengths, tidy_text
from csisurvey.exchange.headings import REQUIRED, ROLES, VALIDATION, Heading, choose_columns
from csisurvey.exchange.limits import MAX_NAME, MAX_TABLE_BYTES, MAX_TABLE_LINES, MAX_TABLE_ROWS
from csisurvey.exchange.mixups import check_file_names, check_receiver_names, check_unused_columns
from csisurvey.exchange.table_row import Row
from csisurvey.site.layout import XY

TABLE = "points.csv"
DELIMITERS = ",;\t|"
TITLE_LINES = 100
LONGEST_HEADING, LONGEST_PATH = 10_000, 4096  # characters
SAVE_AGAIN = "save it as “CSV UTF-8”"
YES_OR_NO = dict.fromkeys(("1", "true", "yes", "y"), True) | dict.fromkeys(("", "0", "false", "no", "n"), False)

Cells = Mapping[str, str]  # of one row, by their column's meaning


def read_rows(path: Path) -> list[Row]:
    """Return the rows that name a log. Receivers and floors that differ only in letter case get one spelling."""
    lines = _lines(path)
    try:
        return _rows(lines)
    except SurveyError as error:
        raise SurveyError(f"{path.name}: {error}") from None


def _rows(lines: list[str]) -> list[Row]:
    start, delimiter, headings = _find_heading(lines)
    table = _cells(lines[start + 1 :], start + 2, delimiter, headings)
    columns = list(zip_longest(*table.values(), fillvalue=""))
    columns += [()] * (len(headings) - len(columns))
    places = choose_columns(headings, columns)
    known = {
        number: {meaning: _cell(cells, place) for meaning, place in places.items()} for number, cells in table.items()
    }
    for number, cells in known.items():
        _check_text(number, cells)
    for meaning in ("receiver", "floor"):
        blank = [number for number, cells in known.items() if not cells.get(meaning)]
        if 0 < len(blank) < len(known):
            raise SurveyError(f"row {blank[0]} has no {meaning}, though other rows have. Fill it in.")
    _check_roles(known)

    lengths = Lengths((cells[axis] for cells in known.values() for axis in "xy"), delimiter)
    axes = {axis: headings[places[axis]] for axis in "xy"}
    spellings: dict[tuple[str, str], str] = {}
    rows = [_row(number, cells, _position(number, cells, axes, lengths), spellings) for number, cells in known.items()]

    unused = (place for place, cells in enumerate(columns) if cells and place not in places.values())
    check_unused_columns(rows, ((headings[place].text, columns[place]) for place in unused))
    check_file_names(rows)
    check_receiver_names(rows)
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


def _find_heading(lines: list[str]) -> tuple[int, str, list[Heading]]:
    """Return the heading's line, the delimiter and the heading's cells."""
    nearest: tuple[int, set[str]] = (0, set())
    for number, line in enumerate(lines[:TITLE_LINES]):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:LONGEST_HEADING]], delimiter=delimiter, skipinitialspace=True), [])
            headings = [Heading.parse(cell) for cell in _without_empty_end(cells)]
            found = {heading.meaning for heading in headings} & set(REQUIRED)
            if len(found) == len(REQUIRED):
                return number, delimiter, headings
            nearest = max(nearest, (number + 1, found), key=lambda candidate: len(candidate[1]))
    if nearest[1]:
        missing = " or ".join(name for name in REQUIRED if name not in nearest[1])
        raise SurveyError(f"the heading in row {nearest[0]} has no column {missing}. It needs file, x and y.")
    raise SurveyError(f"no row is a heading with the columns file, x and y. If it has one, {SAVE_AGAIN}.")


def _cells(lines: list[str], first: int, delimiter: str, headings: list[Heading]) -> dict[int, list[str]]:
    """Return the cells of each row by its number, leaving out empty rows, comments and repeated headings."""
    rows: dict[int, list[str]] = {}
    number = first - 1
    meaningful = [place for place, heading in enumerate(headings) if heading.meaning]
    required = [place for place, heading in enumerate(headings) if heading.meaning in REQUIRED]
    y_places = [place for place in required if headings[place].meaning == "y"]
    try:
        for number, written in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), first):
            cells = [tidy_text(cell) for cell in _without_empty_end(written)]
            if not any(_cell(cells, place) for place in meaningful):
                continue
            if not any(re.search(r"\d", _cell(cells, place)) for place in y_places):
                is_heading = all(Heading.parse(_cell(cells, at)).meaning == headings[at].meaning for at in required)
                if is_heading or cells[0].startswith("#"):
                    continue
            swallowed_rows = any(cell.count(delimiter) > 1 and "\n" in cell for cell in written)
            if swallowed_rows or any("\n" in _cell(cells, place) for place in meaningful):
                raise SurveyError(f"row {number} runs on into the next. Close its quotation mark.")
            if len(cells) > len(headings):
                advice = " Put quotes round a value that holds a comma." if delimiter == "," else ""
                raise SurveyError(f"row {number} has more cells than the heading.{advice}")
            rows[number] = cells
            if len(rows) > MAX_TABLE_ROWS:
                raise SurveyError(f"it has over {MAX_TABLE_ROWS:,} rows, which is the limit.")
    except csv.Error as error:
        raise SurveyError(f"row {number + 1} cannot be read ({error}). Look for an unclosed quotation mark.") from None
    return rows


def _without_empty_end(cells: list[str]) -> list[str]:
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return cells[:width]


def _cell(cells: list[str], place: int) -> str:
    return cells[place] if place < len(cells) else ""


def _check_text(number: int, cells: Cells) -> None:
    for name, cell in cells.items():
        if re.search(r"[\0-\x1f]", cell):
            raise SurveyError(f"row {number}, {name}: {cell[:80]!r} holds a control character. Type it again.")
        if "\ufffd" in cell:
            raise SurveyError(f"row {number}, {name}: “{cell[:80]}” is not UTF-8 text. Open the file and {SAVE_AGAIN}.")
        if len(cell) > (LONGEST_PATH if name == "file" else MAX_NAME):
            raise SurveyError(f"row {number}, {name}: “{cell[:40]}…” is too long.")
    if not cells["file"]:
        raise SurveyError(f"row {number} names no file.")


def _check_roles(table: Mapping[int, Cells]) -> None:
    first_row: dict[str, int] = {}
    for number, cells in table.items():
        role = cells.get("role", "")
        if role.lower() not in ROLES:
            raise SurveyError(f"row {number}, role: “{role}” is neither train nor test.")
        first_row.setdefault(role.lower(), number)
    held_out = [role for role in first_row if ROLES[role] == "test"]
    validation = [role for role in held_out if role in VALIDATION]
    if 0 < len(validation) < len(held_out):
        raise SurveyError(
            f"row {first_row[validation[0]]}, role: the table has test rows too, so “{validation[0]}” could mean train "
            "or test. Write one of those."
        )


def _position(number: int, cells: Cells, axes: Mapping[str, Heading], lengths: Lengths) -> XY:
    """Read x and y, whose unit may be in the cell, the heading or a unit column. With none, it is metres."""
    row_unit = cells.get("unit", "").lower()
    if row_unit not in METRES_IN:
        raise SurveyError(f"row {number}, unit: “{cells['unit']}” is not a known unit. Use m, cm, mm or ft.")
    xy = []
    for axis, other in ("xy", "yx"):
        cell_unit = lengths.unit_of(cells[axis])
        stated = {METRES_IN[unit] for unit in (axes[axis].unit, row_unit) if unit}
        try:
            if row_unit and cell_unit:
                stated.add(METRES_IN[cell_unit])
            if len(stated) > 1:
                raise SurveyError(f"the unit column says {row_unit}, but the heading or the cell does not. Keep one")
            if not (stated or cell_unit):
                if METRES_IN[axes[other].unit] != 1:
                    raise SurveyError(f"it has no unit, though “{axes[other].text}” has. Put a unit in both headings")
                if "unit" in cells:
                    raise SurveyError("it has no unit, though other rows have. Fill in the unit column")
            xy.append(lengths.metres(cells[axis], axes[axis].unit or row_unit))
        except SurveyError as error:
            raise SurveyError(f"row {number}, {axis}: {error}.") from None
    return xy[0], xy[1]


def _row(number: int, cells: Cells, xy: XY, spellings: dict[tuple[str, str], str]) -> Row:
    def spelling(column: str) -> str:
        name = cells.get(column, "")
        return spellings.setdefault((column, _plain(name)), name)

    names = {column: spelling(column) for column in ("receiver", "floor", "capture", "session")}
    simulated = YES_OR_NO.get(_plain(cells.get("simulated", "")))
    if simulated is None:
        raise SurveyError(f"row {number}, simulated: “{cells['simulated']}” is neither 1 nor 0.")
    return Row(number, cells["file"], xy, role=ROLES[cells.get("role", "").lower()], simulated=simulated, **names)


def _plain(name: str) -> str:
    """Drop what a spreadsheet or a typist varies: letter case, and the “.0” after a whole number."""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", name.casefold())
