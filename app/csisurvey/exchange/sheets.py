"""The cells of a table's file as text, whether it is CSV or a workbook."""

import csv
import io
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from xml.parsers.expat import ExpatError

from csisurvey.errors import SurveyError
from csisurvey.exchange.cells import spell_number
from csisurvey.exchange.limits import MAX_TABLE_BYTES, MAX_TABLE_LINES
from csisurvey.exchange.sheet_sizes import check_packed_sizes, check_span
from csisurvey.unpacking import DAMAGE

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

TEXT_ENDINGS = (".csv", ".tsv", ".txt")
WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_ENDINGS = (*TEXT_ENDINGS, *WORKBOOK_ENDINGS)
DELIMITERS = ",;\t|"
TITLE_ROWS = 100
LONGEST_HEADING = 10_000  # characters
# Among all encodings, charset-normalizer misread half of 96 small Windows-1252 tables; among these, none.
# Latin-1 takes any bytes, so that a remark in some other encoding does not cost the whole table.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]


class Sheet(NamedTuple):
    """A workbook's sheet, or a text file as one of the delimiters would divide it."""

    top: list[list[str]]  # the rows among which the heading must be
    rows_from: Callable[[int], Iterator[list[str]]]  # given how many rows to pass over
    name: str = ""  # in a workbook
    delimiter: str = ""  # in a text file
    encoding_is_guessed: bool = False
    first_number: int = 1  # what the user sees beside its first row


def read_sheets(path: Path) -> Iterator[Sheet]:
    """Yield the visible sheets of a workbook, or else the text with each delimiter."""
    try:
        if not path.is_file():
            raise SurveyError(f"There is no file {path}.")
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise SurveyError(f"{path.name} is over {MAX_TABLE_BYTES // 10**6} MB, which is the limit for a table.")
        yield from _workbook_sheets(path) if path.suffix.lower() in WORKBOOK_ENDINGS else _text_sheets(path)
    except OSError as error:
        raise SurveyError(f"Cannot read {path}: {error.strerror or error}.") from error


def _text_sheets(path: Path) -> Iterator[Sheet]:
    from charset_normalizer import from_path

    text = from_path(path, cp_isolation=ENCODINGS, threshold=float("inf"), preemptive_behaviour=False).best()
    lines = list(islice(io.StringIO(str(text or ""), newline=None), MAX_TABLE_LINES + 1))
    if len(lines) > MAX_TABLE_LINES:
        raise SurveyError(f"{path.name} has over {MAX_TABLE_LINES:,} lines, empty ones included, which is the limit.")
    is_guessed = text is not None and not text.encoding.startswith("utf")

    def rows_from(start: int, delimiter: str) -> Iterator[list[str]]:
        return csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)

    for delimiter in DELIMITERS:
        # Line by line, so that a quotation mark in a title cannot swallow the heading.
        split = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
        top = [next(split([line[:LONGEST_HEADING]]), []) for line in lines[:TITLE_ROWS]]
        yield Sheet(top, partial(rows_from, delimiter=delimiter), delimiter=delimiter, encoding_is_guessed=is_guessed)


def _workbook_sheets(path: Path) -> Iterator[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(path):
            check_packed_sizes(path)
        has_merges = path.suffix.lower() != ".ods"  # calamine does not tell of them there
        with CalamineWorkbook.from_path(path) as workbook:
            for about in workbook.sheets_metadata:
                if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                    yield _worksheet(
                        path, workbook.get_sheet_by_name(about.name, load_merged_cells=has_merges), has_merges
                    )
    except PermissionError:
        raise
    except PasswordError:
        raise SurveyError(f"{path.name} has a password. Save a copy without one.") from None
    except (CalamineError, ExpatError, KeyError, *DAMAGE) as error:
        raise SurveyError(
            f"{path.name} cannot be read as a {path.suffix} workbook ({error}). "
            "Open it in a spreadsheet, and save the sheet that lists the logs as “CSV UTF-8”."
        ) from error


def _worksheet(path: Path, sheet: "CalamineSheet", has_merges: bool) -> Sheet:
    last_row, last_column = sheet.end or (0, 0)
    check_span(path, sheet.name, last_row + 1, last_column + 1)  # for .xls, whose sheets are small enough to load first
    values: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    # A cell that is merged down several rows, such as one position for three receivers, belongs to each of them.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        if column <= last_column:
            for row in values[top + 1 : bottom + 1]:
                row[column] = values[top][column]

    def rows_from(start: int) -> Iterator[list[str]]:
        return ([_as_typed(value) for value in row] for row in islice(values, start, None))

    return Sheet(list(islice(rows_from(0), TITLE_ROWS)), rows_from, name=sheet.name)


def _as_typed(value: object) -> str:
    """Spell a workbook's value. An error, such as #N/A, keeps its own text, and so cannot pass for an empty cell."""
    return spell_number(value) if isinstance(value, float) else str(getattr(value, "value", value))
