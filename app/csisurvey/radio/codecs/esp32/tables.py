"""ESP32 logs that a spreadsheet or a script has written as a table, turned back into the board's own lines."""

import csv
import re
from collections.abc import Iterator

from csisurvey.radio.codecs.esp32.columns import (
    COLUMNS,
    CSI_TOOL,
    ESP_CSI,
    ESP_CSI_C5,
    NOT_TOLD,
    OLD_RADAR,
    RADAR,
    RADARS,
    line_of,
)
from csisurvey.radio.codecs.esp32.host_times import unix_time
from csisurvey.radio.codecs.esp32.lines import LONGEST_LINE, NO_ADDRESS

DELIMITERS = ",;\t|"
ARRAY = "data"
ALIASES = {
    **dict.fromkeys(("csi", "csi_data"), ARRAY),
    **dict.fromkeys(("seq", "sequence"), "id"),
    "src_mac": "mac",
    "cwb": "bandwidth",
    "channel_primary": "channel",
    "channel_secondary": "secondary_channel",
    "local_timestamp": "timestamp_us",
    "rx_format": "rx_state",
    "first_word_invalid": "first_word",
}
"""Other firmware's and scripts' names for the columns."""

HOST_TIMES = ("timestamp", "time", "host_time", "host_timestamp", "pc_time", "datetime")
HEADING_LINES = 100  # among which the heading must be
HEADING_BYTES = 1 << 14
_ARRAY = re.compile(r"\[ ?(?:-?\d{1,5}[,;\t ]{1,2}){40}")
_HEADING = re.compile(rb"(?im)[,;\t|] ?\"?(?:csi|csi_data|data)\"? ?(?:[,;\t|]|\r?$)")


def is_table(start: bytes) -> bool:
    """Say whether a heading names the array's column, and an array follows it."""
    array = start.find(b"[", 0, HEADING_BYTES)
    if array < 0 or b"\0" in start[:array]:
        return False
    return bool(_HEADING.search(start, 0, array) and _ARRAY.match(start[array : array + 400].decode("latin-1")))


def board_lines(data: bytes) -> bytes:
    """Rewrite a table's rows. Return nothing if the text is no such table."""
    lines = [line[: 2 * LONGEST_LINE] for line in data.decode("utf-8-sig", "replace").splitlines()]
    first = next((at for at, line in enumerate(lines[:HEADING_LINES]) if _ARRAY.search(line)), None)
    if first is None:
        return b""
    outside_array = re.sub(r"\[.*\]", "", lines[first])
    delimiter = max(DELIMITERS, key=outside_array.count)
    rows = (_cells(line, delimiter) for line in lines)
    names = _heading([_cells(line, delimiter) for line in lines[:first]]) or _usual_names(
        _cells(lines[first], delimiter)
    )
    if not names:
        return b""
    return "".join(_lines(names, rows)).encode()


def _cells(line: str, delimiter: str) -> list[str]:
    """Split one line. Its array is one cell, whether or not it is in quotation marks."""
    line = re.sub(r"\[[^\[\]]*\]", lambda array: array[0].replace(delimiter, " "), line.replace("\0", ""), count=1)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _heading(rows: list[list[str]]) -> list[str]:
    for row in reversed(rows):
        names = [re.sub(r"\W+", "_", cell.lower()) for cell in row]
        names = [ALIASES.get(name, name) for name in names]
        if ARRAY in names:
            return names
    return []


def _usual_names(row: list[str]) -> list[str]:
    """Name the columns of a table with no heading by their number, from the mark to the array."""
    if "CSI_DATA" not in row:
        return []
    start = row.index("CSI_DATA")
    variant = next((count for count, cell in enumerate(row[start:], 1) if cell.startswith("[")), 0)
    if variant not in COLUMNS:
        return []
    labels = ["timestamp", "taget_seq", "taget"] if variant in RADARS else []
    return [*[""] * start, "type", "id", *labels, "mac", *COLUMNS[variant], ARRAY, "time"]


def _variant(names: list[str]) -> int:
    if "taget" in names:  # esp-radar's own spelling
        return RADAR if "agc_gain" in names else OLD_RADAR
    if "real_timestamp" in names:
        return CSI_TOOL
    return ESP_CSI_C5 if "fft_gain" in names and "secondary_channel" not in names else ESP_CSI


def _lines(names: list[str], rows: Iterator[list[str]]) -> Iterator[str]:
    variant = _variant(names)
    for row in rows:
        cells = {name: cell for name, cell in zip(names, row, strict=False) if cell}
        array = next((cell for cell in row if cell.startswith("[")), "")
        if not array:
            continue
        values = array.strip("[]").replace(",", " ").split()
        host_s = max(unix_time(cells.get(name, "").replace(",", ".").encode()) for name in HOST_TIMES)
        fields = {"len": str(len(values)), "secondary_channel": str(NOT_TOLD), "timestamp_us": _clock(cells, host_s)}
        fields |= cells
        numbers = ",".join(_plain(fields.get(name, "0")) for name in COLUMNS[variant])
        line = line_of(variant, _plain(cells.get("id", "0")), cells.get("mac", NO_ADDRESS), numbers, values)
        yield f"{line},{host_s:.6f}\n" if array.endswith("]") else line.rstrip('"]') + "\n"


def _plain(number: str) -> str:
    """Undo a decimal comma, a typeset minus, and the “.0” that pandas adds to a column that has a gap."""
    return re.sub(r"\.0+$", "", number.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def _clock(cells: dict[str, str], host_s: float) -> str:
    """Stand in for the board's clock. The tables that CSIKit reads have only a time in milliseconds."""
    milliseconds = cells.get("time", "")
    micros = round(host_s * 1e6) or (1000 * int(milliseconds) if re.fullmatch(r"[0-9]{1,15}", milliseconds) else 0)
    return str(micros % 2**32)
