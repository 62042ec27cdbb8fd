"""Tell a log that cannot be read from one whose receiver heard nothing, and say what is wrong with it.

Silence is evidence of position, so the first must never pass for the second. A fault is the rest of a sentence that
begins with the log's name.
"""

import re
from io import BufferedReader

from csisurvey.radio import esp32
from csisurvey.radio.decoded import Decoded
from csisurvey.radio.framing import CSI_CODE, HEAD, KNOWN_CODES, PREFIX, csi_bytes, find_records

# Of a log's CSI. A noisy serial line can spoil many lines of a useful log, so only a far smaller share is refused.
LEAST_READABLE_SHARE = 0.1
SEARCHED_BYTES = 1 << 22  # at each end of a 5300 log, so that a large file of something else is refused quickly
LONGEST_CSI_RECORD = HEAD + csi_bytes(9)

_NOT_A_LOG = "holds no CSI: it is neither an Intel 5300 log nor an ESP32 log."
_CSI_HEADER = re.compile(rb"\xbb.{8}([\x01-\x03])([\x01-\x03]).{6}(..)", re.DOTALL)
_CSI_LINE = re.compile(rb"CSI_DATA\W.{0,40}\d|(?<![\d.])(?:-?[\d.]{1,20}[,; \t]{1,2}){40}")
_ARRAY = re.compile(rb"\[([-\d,; ]*)\]")


def intel5300_fault(file: BufferedReader, size: int, decoded: Decoded) -> str | None:
    """Judge a file in which the 5300 codec skipped bytes."""
    file.seek(0)
    start = file.read(SEARCHED_BYTES)
    read = len(decoded.packets)
    if read:
        # A crash can leave a long tail of zeros, which is not CSI that was lost.
        file.seek(max(len(start), size - SEARCHED_BYTES))
        ends = start + file.read(SEARCHED_BYTES)
        lost_bytes = decoded.skipped_bytes - size * ends.count(0) / len(ends)
        read_bytes = size - decoded.skipped_bytes
        if lost_bytes <= LONGEST_CSI_RECORD or read_bytes >= LEAST_READABLE_SHARE * (read_bytes + lost_bytes):
            return None
        return (
            f"is mostly unreadable: only {read:,} of its Intel 5300 records can be read, and "
            f"{decoded.skipped_bytes:,} bytes cannot. Copy it again in binary mode, or record it again."
        )
    if cause := _why_no_record_is_read(start):
        return f"holds Intel 5300 records that cannot be read: {cause}. Record it with the CSI Tool's log_to_file."
    mostly_whole = decoded.skipped_bytes <= size / 2
    return None if mostly_whole or _cut_short(start) else _NOT_A_LOG


def _why_no_record_is_read(data: bytes) -> str | None:
    """Return what is wrong with the first CSI record that is all there; None if there is none."""
    for header in _CSI_HEADER.finditer(data):
        at = header.start() - 2
        size = csi_bytes(header[1][0] * header[2][0])
        if at < 0 or int.from_bytes(header[3], "little") != size or at + HEAD + size > len(data):
            continue
        if len(find_records(data[at : at + HEAD + size], "little", final=True).csi):
            return "their lengths are little-endian, as on a socket"
        extra = 2 + int.from_bytes(data[at : at + 2]) - (HEAD + size)
        if extra > 0:
            return f"each is {extra:,} bytes longer than its header and CSI"
        return "their lengths do not fit their contents"
    if any(code == CSI_CODE and end <= len(data) for code, end in _records(data)):
        return "their headers do not give the antennas and the length of the CSI"
    return None


def _records(data: bytes) -> list[tuple[int, int]]:
    """Follow the lengths from the start while the codes are known. Return each record's code and end."""
    records = []
    at = 0
    while at + PREFIX <= len(data) and data[at + 2] in KNOWN_CODES:
        end = at + 2 + int.from_bytes(data[at : at + 2])
        if data[at + 2] == CSI_CODE and end > len(data) > at + LONGEST_CSI_RECORD:
            break  # too much follows for this to be one cut record
        records.append((data[at + 2], end))
        at = end
    return records


def _cut_short(data: bytes) -> bool:
    """Say whether this is the start of a log whose logger was stopped before its first CSI was whole."""
    end = max((end for _, end in _records(data)), default=0)
    return end + PREFIX > len(data) or esp32.MARK.startswith(data)


def esp32_fault(text: bytes, decoded: Decoded) -> str | None:
    """Judge a file that the ESP32 codec has decoded."""
    read = len(decoded.packets)
    if read and read >= LEAST_READABLE_SHARE * max(map(text.count, (b"\n", b"\r", esp32.MARK))):
        return None
    text = text.replace(esp32.MARK, b"\n" + esp32.MARK)  # a cut line runs straight into the next
    lines = [line for line in text.splitlines() if _CSI_LINE.search(line[: esp32.LONGEST_LINE])]
    if read >= LEAST_READABLE_SHARE * len(lines):
        return None
    if len(lines) == 1 and not _is_whole(lines[0]):
        return None
    share = f"only {read:,} of its {len(lines):,}" if read else "none of its"
    return f"cannot be used: {share} ESP32 lines can be read. {_why_not_read(lines[len(lines) // 2])}"


def _is_whole(line: bytes) -> bool:
    return b"CSI_DATA" in line and bool(_ARRAY.search(line))


def _why_not_read(line: bytes) -> str:
    firmware = "Record it with the firmware of ESP32-CSI-Tool, or esp-csi's csi_recv."
    if esp32.MARK not in line:
        return "They do not start with “CSI_DATA,”. Use the log as the board printed it, not saved from a spreadsheet."
    array = _ARRAY.search(line)
    if not array:
        return f"They have no whole array of numbers in brackets, so they are cut or in another encoding. {firmware}"
    values = len(re.findall(rb"\d+", array[1]))
    if values < 2 * esp32.FEWEST_PAIRS:
        return f"They have too few values: {values}, where CSI has at least {2 * esp32.FEWEST_PAIRS}. {firmware}"
    columns = line[: array.start()].count(b",") + 1
    if columns not in esp32.COLUMNS:
        known = ", ".join(map(str, sorted(esp32.COLUMNS)))
        return f"They have {columns} columns, and the known layouts have {known}. {firmware}"
    return "They have lost or gained characters. Check the serial port's speed, and record it again."
