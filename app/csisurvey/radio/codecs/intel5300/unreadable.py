"""Tell a 5300 log that cannot be read from one whose receiver heard nothing, and say what is wrong with it."""

from io import BufferedIOBase

from csisurvey.radio.codecs.codec import LEAST_READABLE_SHARE, ForeignFile, Unreadable
from csisurvey.radio.codecs.intel5300.dialects import csi_headers
from csisurvey.radio.codecs.intel5300.framing import CSI_CODE, HEAD, KNOWN_CODES, LONGEST_UNKNOWN, PREFIX, csi_bytes
from csisurvey.radio.decoded import Decoded

SEARCHED_BYTES = 1 << 22  # at each end of a 5300 log, so that a large file of something else is refused quickly
LONGEST_CSI_RECORD = HEAD + csi_bytes(9)


def refuse_if_unreadable(file: BufferedIOBase, size: int, decoded: Decoded) -> None:
    """Judge a file that has been decoded as a 5300 log."""
    if not decoded.skipped_bytes or (len(decoded.packets) and decoded.skipped_bytes < size / 2):
        return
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
            return
        raise Unreadable(
            f"is mostly unreadable: only {read:,} of its Intel 5300 records can be read, and "
            f"{decoded.skipped_bytes:,} bytes cannot. Copy it again in binary mode, or record it again."
        )
    if cause := _why_no_record_is_read(start):
        raise Unreadable(
            f"holds Intel 5300 records that cannot be read: {cause}. Record it with the CSI Tool's log_to_file."
        )
    mostly_whole = decoded.skipped_bytes <= size / 2
    if not (mostly_whole or _cut_short(start)):
        raise ForeignFile


def _why_no_record_is_read(data: bytes) -> str | None:
    """Return what is wrong with the first CSI record that is all there; None if there is none."""
    for at, size in csi_headers(data):
        if at + HEAD + size > len(data):
            continue
        extra = 2 + int.from_bytes(data[at : at + 2]) - (HEAD + size)
        if extra > 0:
            return f"each is {extra:,} bytes longer than its header and CSI, in a layout that is not known"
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
        if end > len(data) and end - at > LONGEST_UNKNOWN:
            break  # no logger writes so long a record, and text can start with what looks like one
        records.append((data[at + 2], end))
        at = end
    return records


def _cut_short(data: bytes) -> bool:
    """Say whether this is the start of a log whose logger was stopped before its first CSI was whole."""
    end = max((end for _, end in _records(data)), default=0)
    return end + PREFIX > len(data)
