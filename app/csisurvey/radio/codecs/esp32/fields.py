"""Cut an ESP32's text into the fields of its CSI lines. The numbers in them are checked later, all at once."""

import binascii
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csisurvey.radio.codecs.esp32.host_times import LONGEST_SEARCHED, unix_time

MARK = b"CSI_DATA,"
LINE_END_BYTES = len(b'"\n\n')  # carriage returns have become line feeds

# Python scans for one letter several times faster than for a class of them, so these fields take almost anything.
_AFTER_MARK = re.compile(
    rb"([^,]{1,18}+),"
    rb"(?:([^,]{1,32}+),-?\d{1,10},[^,]{0,64}+,)??"  # esp-radar's time and labels
    rb'(..:..:..:..:..:..),([^\[]{20,300}),([^,]{1,24}+),(\d{1,4}+),"?\[([^\]]++)\](.*)',
    re.DOTALL,
)
_BASE64 = re.compile(rb'([^\[\r\n]{20,400}?,)"?([A-Za-z0-9+/]{64,}+={0,2})')
_DECIMAL = [b"%d" % value for value in np.arange(256, dtype=np.uint8).view(np.int8)]


class Fields(NamedTuple):
    """Each has an entry for each line."""

    id: Sequence[bytes]  # a count, or the board's role
    radar_time: Sequence[bytes | None]
    address: Sequence[bytes]
    columns: Sequence[bytes]  # the numbers after the address, but for the two before the array
    last_but_one: Sequence[bytes]  # the only one that may have a fraction
    last: Sequence[bytes]
    array: Sequence[bytes]
    rest: Sequence[bytes]  # up to the next mark


class Lines:
    """The lines of a text that have a CSI line's form. A cut line runs into the next, so any mark may start one."""

    def __init__(self, text: bytes) -> None:
        self._pieces = text.split(MARK)
        matches = [None, *(_AFTER_MARK.match(piece) or _match_base64(piece) for piece in self._pieces[1:])]
        self._numbers = np.flatnonzero([match is not None for match in matches])  # [line] among the pieces
        groups = [match.groups() for match in matches if match]
        self.fields = Fields(*zip(*groups, strict=True)) if groups else Fields(*[()] * len(Fields._fields))
        self._has_more = [len(rest) > LINE_END_BYTES for rest in self.fields.rest]

    def __len__(self) -> int:
        return len(self._numbers)

    def damaged_bytes(self, whole: np.ndarray) -> int:
        """Count the bytes of broken CSI lines, given which of these lines could be read."""
        broken = np.ones(len(self._pieces), bool)
        broken[0] = broken[self._numbers[whole]] = False
        size, others = 0, self._pieces[0].splitlines()
        for number in np.flatnonzero(broken):
            own, *after = (MARK + self._pieces[number]).splitlines()
            size += len(own)
            others += after
        for line in np.flatnonzero(whole & np.array(self._has_more, bool)).tolist():
            others += self.fields.rest[line].splitlines()[1:]
        return size + sum(len(line) for line in others if _lost_its_start(line))

    def host_times(self) -> np.ndarray:
        """Return the Unix time that stands after each line, before it or in esp-radar's column, or 0; [line]."""
        fields = self.fields
        if not (any(self._has_more) or any(fields.radar_time) or self._pieces[0].rpartition(b"\n")[2]):
            return np.zeros(len(self))
        times = []
        for number, rest, radar_time in zip(self._numbers.tolist(), fields.rest, fields.radar_time, strict=True):
            after = rest[:LONGEST_SEARCHED].partition(b"\n")[0]
            before = self._pieces[number - 1][-LONGEST_SEARCHED:].rpartition(b"\n")[2]
            date = radar_time if radar_time and b":" in radar_time else b""  # a bare number is the board's own time
            times.append(unix_time(after) or unix_time(before) or unix_time(date))
        return np.array(times)


def _match_base64(piece: bytes) -> re.Match[bytes] | None:
    """esp-radar can print its array in base64."""
    if not (found := _BASE64.match(piece)):
        return None
    try:
        array = b" ".join([_DECIMAL[byte] for byte in binascii.a2b_base64(found[2])])
    except binascii.Error:
        return None
    return _AFTER_MARK.match(b"%s[%s]%s" % (found[1], array, piece[found.end() :]))


def _lost_its_start(line: bytes) -> bool:
    is_time_tag = line.startswith(b"[") and b":" in line  # as a serial terminal puts before each line
    return line.endswith((b"]", b']"')) and not is_time_tag
