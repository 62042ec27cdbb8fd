"""Read a table of logs, such as a points.csv, as people and spreadsheets save it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from csisurvey.errors import SurveyError
from csisurvey.exchange.cells import METRES_IN, Lengths
from csisurvey.exchange.headings import ROLES, VALIDATION, Heading, choose_columns
from csisurvey.exchange.limits import MAX_NAME
from csisurvey.exchange.mixups import check_file_names, check_receiver_names, check_unused_columns
from csisurvey.exchange.sheets import Sheet, read_sheets
from csisurvey.exchange.table_layout import SAVE_AGAIN, Headed, cell_at, cells_by_row, choose_sheet, find_headings
from csisurvey.exchange.table_row import Row
from csisurvey.site.layout import XY
from csisurvey.wording import quoted

TABLE = "points.csv"
POINT_COLUMN = "point"
LONGEST_PATH = 4096  # characters
YES_OR_NO = dict.fromkeys(("1", "true", "yes", "y"), True) | dict.fromkeys(("", "0", "false", "no", "n"), False)

# Read as Windows-1252, Cyrillic, Greek and East Asian text is a run of accents, or holds control characters.
_NOT_WESTERN = re.compile(r"[^\0-\x7f]{4}|[\x80-\x9f]")
_FORMULA_ERROR = re.compile(r"#(?:N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!)")

Cells = Mapping[str, str]  # of one row, by their column's meaning


class Table(NamedTuple):
    """The rows that name a log. Receivers and floors that differ only in letter case have one spelling."""

    name: str  # for messages
    folder: Path  # where its logs' paths start
    rows: list[Row]
    notes: list[str]


def read_table(path: Path) -> Table:
    return table_of(read_sheets(path), path.name, path.parent)


def table_of(sheets: Iterable[Sheet], name: str, folder: Path) -> Table:
    """Read the one sheet that lists logs."""
    found, nearest = find_headings(sheets)
    try:
        if not found:
            raise SurveyError(nearest)
        headed, notes = choose_sheet(found)
        name = f"{name}, sheet “{headed.sheet.name}”" if len(found) > 1 else name
        rows = _rows(headed)
        if headed.sheet.encoding_is_guessed:
            notes += _check_guessed_names(rows)
    except SurveyError as error:
        raise SurveyError(f"{name}: {error}") from None
    return Table(name, folder, rows, [f"{name}: {note}" for note in notes])


def _rows(headed: Headed) -> list[Row]:
    table = cells_by_row(headed)
    columns = list(zip_longest(*table.values(), fillvalue=""))
    headings = headed.headings + [Heading("", "")] * (len(columns) - len(headed.headings))
    columns += [()] * (len(headings) - len(columns))
    places = choose_columns(headings, columns)
    known = {
        number: {meaning: cell_at(cells, place) for meaning, place in places.items()} for number, cells in table.items()
    }
    for number, cells in known.items():
        _check_text(number, cells)
    for meaning in ("receiver", "floor"):
        blank = [number for number, cells in known.items() if not cells.get(meaning)]
        if 0 < len(blank) < len(known):
            raise SurveyError(
                f"row {blank[0]} has no {meaning}, though other rows have. Fill it in, or remove the row if "
                f"“{known[blank[0]]['file'][-80:]}” is no log."
            )
    _check_roles(known)
    for heading, labels in zip(headings, columns, strict=True):
        if heading.text.lower() == POINT_COLUMN and labels:
            _share_positions(list(known.values()), labels)

    lengths = Lengths((cells[axis] for cells in known.values() for axis in "xy"), headed.sheet.delimiter)
    axes = {axis: headings[places[axis]] for axis in "xy"}
    spellings: dict[tuple[str, str], str] = {}
    rows = [_row(number, cells, _position(number, cells, axes, lengths), spellings) for number, cells in known.items()]

    unused = (place for place, cells in enumerate(columns) if cells and place not in places.values())
    check_unused_columns(rows, ((headings[place].text, columns[place]) for place in unused))
    check_file_names(rows)
    check_receiver_names(rows)
    return rows


def _check_guessed_names(rows: list[Row]) -> list[str]:
    """Show the user every name that depends on a guessed encoding. A log's name is checked by finding the log."""
    for row in rows:
        for name in (row.file, row.receiver, row.floor):
            if _NOT_WESTERN.search(name):
                raise SurveyError(
                    f"row {row.number}: “{name[:80]}” is neither Unicode nor Windows-1252. Open it and {SAVE_AGAIN}."
                )
    names = dict.fromkeys(name for row in rows for name in (row.receiver, row.floor) if not name.isascii())
    if not names:
        return []
    return [f"it was read as Windows-1252, which gives {quoted(list(names))}. If that is wrong, {SAVE_AGAIN}."]


def _check_text(number: int, cells: Cells) -> None:
    for name, cell in cells.items():
        if re.search(r"[\0-\x1f]", cell):
            raise SurveyError(f"row {number}, {name}: {cell[:80]!r} holds a control character. Type it again.")
        if "\ufffd" in cell:
            raise SurveyError(f"row {number}, {name}: “{cell[:80]}” has lost a letter. Type it again.")
        if _FORMULA_ERROR.fullmatch(cell):
            raise SurveyError(f"row {number}, {name}: its formula gives {cell}. Mend it, or type the value.")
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


def _share_positions(rows: Sequence[dict[str, str]], points: Sequence[str]) -> None:
    """Give the rows with neither x nor y the position of their point, if its other rows on that floor agree on one."""
    keys = [(point, cells.get("floor", "")) for point, cells in zip(points, rows, strict=True)]
    given: dict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
    for key, cells in zip(keys, rows, strict=True):
        position = {name: cell for name, cell in cells.items() if name in ("x", "y", "unit")}
        if key[0] and (cells["x"] or cells["y"]) and position not in given[key][:2]:
            given[key].append(position)
    for key, cells in zip(keys, rows, strict=True):
        if not (cells["x"] or cells["y"]) and len(given[key]) == 1:
            cells.update(given[key][0])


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


@lru_cache(4096)  # the same few names fill every row
def _plain(name: str) -> str:
    """Drop what a spreadsheet or a typist varies: letter case, and the “.0” after a whole number."""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", name.casefold())
