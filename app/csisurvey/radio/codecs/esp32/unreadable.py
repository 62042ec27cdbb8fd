"""Tell an ESP32 log that cannot be read from one whose board heard nothing, and say what is wrong with it."""

import re

from csisurvey.radio.codecs.codec import LEAST_READABLE_SHARE
from csisurvey.radio.codecs.esp32.columns import COLUMNS
from csisurvey.radio.codecs.esp32.fields import MARK
from csisurvey.radio.codecs.esp32.lines import FEWEST_PAIRS, LONGEST_LINE
from csisurvey.radio.decoded import Decoded

_CSI_LINE = re.compile(rb"CSI_DATA\W.{0,40}\d|(?<![\d.])(?:-?[\d.]{1,20}[,; \t]{1,2}){40}")
_ARRAY = re.compile(rb"\[([-\d,; ]*)\]")


def fault_of(text: bytes, decoded: Decoded) -> str | None:
    """Judge a file that the ESP32 codec has decoded."""
    read = len(decoded.packets)
    if read and read >= LEAST_READABLE_SHARE * max(map(text.count, (b"\n", b"\r", MARK))):
        return None
    text = text.replace(MARK, b"\n" + MARK)  # a cut line runs straight into the next
    lines = [line for line in text.splitlines() if _CSI_LINE.search(line[:LONGEST_LINE])]
    if read >= LEAST_READABLE_SHARE * len(lines):
        return None
    if len(lines) == 1 and not _is_whole(lines[0]):
        return None
    share = f"only {read:,} of its {len(lines):,}" if read else "none of its"
    return f"cannot be used: {share} ESP32 lines can be read. {_why_not_read(lines[len(lines) // 2])}"


def _is_whole(line: bytes) -> bool:
    return b"CSI_DATA" in line and bool(_ARRAY.search(line))


def _why_not_read(line: bytes) -> str:
    firmware = "Record it with the firmware of ESP32-CSI-Tool, esp-csi's csi_recv, or esp-radar."
    if MARK not in line:
        return "They do not start with “CSI_DATA,”. Use the log as the board printed it, or give the table its heading."
    array = _ARRAY.search(line)
    if not array:
        return f"They have no whole array of integers in brackets, so they are cut or hold only amplitudes. {firmware}"
    values = len(re.findall(rb"\d+", array[1]))
    if values < 2 * FEWEST_PAIRS:
        return f"They have too few values: {values}, where CSI has at least {2 * FEWEST_PAIRS}. {firmware}"
    columns = line[: array.start()].count(b",") + 1
    if columns not in COLUMNS:
        known = ", ".join(map(str, sorted(COLUMNS)))
        return f"They have {columns} columns, and the known layouts have {known}. {firmware}"
    return (
        "They have lost or gained characters. If a spreadsheet has changed its numbers, use the log as the board "
        "printed it. Otherwise check the serial port's speed, and record it again."
    )
