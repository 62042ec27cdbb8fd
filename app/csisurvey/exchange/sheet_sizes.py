"""Measure a workbook's sheets before calamine loads them.

It makes room for every cell up to the furthest one, so a single stray cell can take all memory and abort the process.
"""

import re
import zipfile
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree
from xml.parsers import expat

from csisurvey.errors import SurveyError
from csisurvey.exchange.limits import MAX_TABLE_CELLS, MAX_WORKBOOK_BYTES

ODS_CONTENT, ODS_MANIFEST = "content.xml", "META-INF/manifest.xml"
XLSX_WORKBOOK, XLSX_PARTS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_REFERENCE = re.compile(r"([A-Za-z]+)([0-9]+)")


def check_span(path: Path, sheet: str, rows: int, columns: int, earlier_cells: int = 0) -> None:
    if earlier_cells + rows * columns > MAX_TABLE_CELLS:
        together = ", with the sheets before it," if rows * columns <= MAX_TABLE_CELLS else ""
        raise SurveyError(
            f"{path.name}: the sheet “{sheet}”{together} spans over {MAX_TABLE_CELLS:,} cells, which is the limit. "
            f"Clear what lies as far out as row {rows:,} or column {columns:,}."
        )


def check_packed_sizes(path: Path) -> None:
    """Refuse a .xlsx or .ods that is over a limit. A damaged one raises ValueError, KeyError or an XML error."""
    with zipfile.ZipFile(path) as packed:
        if sum(member.file_size for member in packed.infolist()) > MAX_WORKBOOK_BYTES:
            raise _too_much_text(path)
        if ODS_CONTENT in packed.namelist():
            if b"encryption-data" not in packed.read(ODS_MANIFEST):  # calamine refuses that by name
                _OdsExtent(path).read(packed, ODS_CONTENT)
            return
        members = {name.lower(): name for name in packed.namelist()}
        parts = {part.get("Id"): part.get("Target", "") for part in ElementTree.fromstring(packed.read(XLSX_PARTS))}
        for sheet in ElementTree.fromstring(packed.read(XLSX_WORKBOOK)).iterfind(".//{*}sheet"):
            if sheet.get("state", "visible") == "visible":  # hidden ones are never loaded
                part = next((value for name, value in sheet.items() if name.endswith("}id")), None)
                member = str(PurePosixPath("/xl", parts[part])).lstrip("/").lower()
                _XlsxExtent(path, sheet.get("name", "")).read(packed, members[member])


def _too_much_text(path: Path) -> SurveyError:
    return SurveyError(f"{path.name} unpacks to over {MAX_WORKBOOK_BYTES // 10**6} MB, which is the limit.")


class _Extent:
    """Follows a sheet's XML, and stops at the first value that is too far out. Cells with only a style do not count."""

    def __init__(self, path: Path, sheet: str = "") -> None:
        self.path, self.sheet = path, sheet
        self.row = self.column = 0  # of the latest cell, from 1
        self.rows = self.columns = self.earlier_cells = 0

    def read(self, packed: zipfile.ZipFile, member: str) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = lambda tag, attributes: self.start(tag.rpartition(":")[2], attributes)
        parser.CharacterDataHandler = self.text
        with packed.open(member) as xml:
            parser.ParseFile(xml)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        raise NotImplementedError

    def text(self, letters: str) -> None:
        pass

    def note_value(self) -> None:
        if self.row > self.rows or self.column > self.columns:
            self.rows, self.columns = max(self.rows, self.row), max(self.columns, self.column)
            check_span(self.path, self.sheet, self.rows, self.columns, self.earlier_cells)


class _XlsxExtent(_Extent):
    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif tag == "c" and (reference := _REFERENCE.fullmatch(attributes.get("r", ""))):
            self.row, self.column = int(reference[2]), 0
            for letter in reference[1].upper():
                self.column = 26 * self.column + ord(letter) - ord("A") + 1
        elif tag == "c":
            self.column += 1
        elif tag in ("v", "is"):
            self.note_value()


class _OdsExtent(_Extent):
    """A row or cell may stand for many alike. Every sheet is loaded at once, so their cells add up."""

    row_copies = cell_copies = 1
    letters = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table":
            self.sheet = attributes.get("table:name", "")
            self.earlier_cells += self.rows * self.columns
            self.row = self.rows = self.columns = 0
        elif tag == "table-row":
            self.row_copies = int(attributes.get("table:number-rows-repeated", 1))
            self.row, self.column = self.row + self.row_copies, 0
        elif tag in ("table-cell", "covered-table-cell"):
            self.cell_copies = int(attributes.get("table:number-columns-repeated", 1))
            self.column += self.cell_copies
            if any(name.startswith("office:") or name == "table:formula" for name in attributes):
                self.note_value()
        elif tag == "s":  # a run of spaces
            self._count_letters(int(attributes.get("text:c", 1)))

    def text(self, letters: str) -> None:
        if not letters.isspace():
            self._count_letters(len(letters))

    def _count_letters(self, count: int) -> None:
        self.letters += count * self.row_copies * self.cell_copies
        if self.letters > MAX_WORKBOOK_BYTES:
            raise _too_much_text(self.path)
