"""Finding the IP packets in what tcpdump and Wireshark write: pcap and pcapng, whole or as a stream."""

import math
import re
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csisurvey.radio.codecs.framing import Bytes, gather_rows

PCAP_KINDS = {  # by a file's first bytes: its byte order, and the seconds in one tick of its times
    b"\xd4\xc3\xb2\xa1": ("<", 1e-6),
    b"\xa1\xb2\xc3\xd4": (">", 1e-6),
    b"\x4d\x3c\xb2\xa1": ("<", 1e-9),
    b"\xa1\xb2\x3c\x4d": (">", 1e-9),
}
PCAPNG = b"\n\r\r\n"
PCAPNG_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
FILE_HEADER_BYTES = 24
RECORD_HEADER_BYTES = 16  # in pcap: seconds, ticks, bytes kept, bytes on the wire
INTERFACE_BLOCK, PACKET_BLOCK = 1, 6
PACKET_BLOCK_HEADER_BYTES = 28  # in pcapng: type, size, interface, ticks (high, low), bytes kept, bytes on the wire
TICK_OPTION, TIME_OFFSET_OPTION = 9, 14
LONGEST_RECORD = 1 << 18  # libpcap's own limit
MOST_INTERFACES = 256
SHORT_RUN = 2  # records of one size; fewer are not worth an array
FIRST_LOOK = 128  # records checked at once: more waste work where sizes change often

ETHERNET = 1
# By link type, the bytes before the IP header: Ethernet, BSD loopback, raw IP twice, and Linux's two cooked forms.
LINK_HEADER_BYTES = {ETHERNET: 14, 0: 4, 101: 0, 228: 0, 113: 16, 276: 20}
LONGEST_LEAD = PACKET_BLOCK_HEADER_BYTES + 20 + 32  # from a record's start to the end of the landmark in it


class Interface(NamedTuple):
    link_type: int
    tick_s: float
    offset_s: int = 0


class Frames(NamedTuple):
    """Each is [frame]."""

    start: np.ndarray  # of the IP header, in the bytes that were walked
    size: np.ndarray  # from there
    time_s: np.ndarray


NO_FRAMES = Frames(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))


def is_capture(data: Bytes, at: int = 0) -> bool:
    start = bytes(data[at : at + 12])
    return start[:4] in PCAP_KINDS or (start[:4] == PCAPNG and start[8:12] in PCAPNG_ORDERS)


class Walker:
    """Follows records by their lengths. Records have no signature, so after damage it looks for a landmark in one."""

    def __init__(self, landmark: bytes, landmark_offset: int) -> None:
        """`landmark` is a pattern that wanted packets hold, `landmark_offset` bytes after the start of IP."""
        self.skipped_bytes = 0
        self.frames = 0  # of any link type
        self.lost = False  # whether the next byte may be anywhere in a record
        self.interfaces: list[Interface] = []
        self._landmark, self._landmark_offset = re.compile(landmark, re.DOTALL), landmark_offset
        self._order = "<"
        self._pcapng = False
        self._most_kept = LONGEST_RECORD  # of each frame, in pcap

    def walk(self, data: Bytes, at: int, last: bool = False) -> tuple[Frames, int]:
        """Return the frames of the whole records from `at`, and where the rest begins. No data follows the `last`."""
        found = []
        while len(data) - at >= RECORD_HEADER_BYTES:
            if self.lost:
                at = self._next_record(data, at)
                if self.lost:
                    break
            began = at
            if is_capture(data, at):  # also later in a file, where captures were joined end to end
                if len(data) - at < FILE_HEADER_BYTES:
                    break
                at = self._start_file(data, at)
            records, at, blocked = (self._blocks if self._pcapng else self._records)(data, at)
            if last and self._landmark.search(data, at + LONGEST_LEAD):
                blocked = True  # the file was not cut in this record, since others follow: its size is wrong
            if blocked and not (at > began and is_capture(data, at)):
                # If the last record lost bytes, it has swallowed the start of the next, so it cannot be trusted.
                at, records = (int(records[-1]) if len(records) else at) + 1, records[:-1]
                self.skipped_bytes += 1
                self.lost = True
            if len(records):
                self.frames += len(records)
                found.append((self._block_frames if self._pcapng else self._record_frames)(data, records))
            if not blocked:
                break
        return found[0] if len(found) == 1 else Frames(*map(np.concatenate, zip(NO_FRAMES, *found, strict=True))), at

    def _start_file(self, data: Bytes, at: int) -> int:
        start = bytes(data[at : at + 12])
        self._pcapng = start.startswith(PCAPNG)
        if self._pcapng:
            self._order, self.interfaces = PCAPNG_ORDERS[start[8:]], []
            return at  # its header is a block like any other
        self._order, tick_s = PCAP_KINDS[start[:4]]
        self._most_kept, link_type = struct.unpack_from(self._order + "II", data, at + 16)
        self.interfaces = [Interface(link_type & 0xFFFF, tick_s)]
        return at + FILE_HEADER_BYTES

    def _next_record(self, data: Bytes, at: int) -> int:
        """Pass over damage, to a record that holds the landmark, or else to the last bytes that could start one."""
        header = PACKET_BLOCK_HEADER_BYTES if self._pcapng else RECORD_HEADER_BYTES
        links = {LINK_HEADER_BYTES.get(interface.link_type, 0) for interface in self.interfaces}
        leads = sorted((header + link + self._landmark_offset for link in links), reverse=True)
        starts = (found.start() - lead for found in self._landmark.finditer(data, at) for lead in leads)
        start = next((start for start in starts if start >= at), None)
        self.lost = start is None
        if start is None:
            start = max(at, len(data) - LONGEST_LEAD)
        self.skipped_bytes += start - at
        return start

    def _records(self, data: Bytes, at: int) -> tuple[np.ndarray, int, bool]:
        """Return where pcap's whole records start, where they end, and whether what follows is no record."""
        runs: list[Sequence[int] | np.ndarray] = []
        singles: list[int] = []
        sizes = struct.Struct(self._order + "8xII").unpack_from
        blocked, previous, repeats = not self.interfaces, 0, 0
        ahead = FIRST_LOOK
        while not blocked and at <= len(data) - RECORD_HEADER_BYTES:
            kept, on_wire = sizes(data, at)
            blocked = not 0 < kept <= LONGEST_RECORD or (kept != on_wire and not kept == self._most_kept < on_wire)
            step = RECORD_HEADER_BYTES + kept
            if blocked or at + step > len(data):
                break
            previous, repeats = step, repeats + 1 if step == previous else 0
            if repeats < SHORT_RUN:
                singles.append(at)
                at += step
            else:  # most records have one size, so check at once all the places where more such would be
                size_fields = np.ndarray(min((len(data) - at) // step, ahead), np.uint64, data, at + 8, step)
                count = int((size_fields != size_fields[0]).argmax()) or len(size_fields)
                runs += singles, np.arange(at, at + count * step, step)
                singles, ahead = [], FIRST_LOOK + 2 * count
                at += count * step
        return np.concatenate([*runs, singles], dtype=np.intp, casting="unsafe"), at, blocked

    def _record_frames(self, data: Bytes, records: np.ndarray) -> Frames:
        link_type, tick_s, _ = self.interfaces[0]
        if link_type not in LINK_HEADER_BYTES:
            return NO_FRAMES
        link = LINK_HEADER_BYTES[link_type]
        seconds, ticks, kept = gather_rows(data, records, 3, np.dtype(self._order + "u4")).T
        return Frames(records + (RECORD_HEADER_BYTES + link), kept.astype(np.intp) - link, seconds + ticks * tick_s)

    def _blocks(self, data: Bytes, at: int) -> tuple[np.ndarray, int, bool]:
        """As `_records`, for pcapng. A block ends with its size again, which shows that it is whole."""
        records: list[int] = []
        kind_and_size = struct.Struct(self._order + "II").unpack_from
        first = at
        while at <= len(data) - RECORD_HEADER_BYTES:
            kind, size = kind_and_size(data, at)
            next_file = kind != PACKET_BLOCK and at > first and is_capture(data, at)
            if next_file or size < 12 or size % 4 or size > LONGEST_RECORD:
                return np.array(records, np.intp), at, True
            if at + size > len(data):
                break
            if data[at + 4 : at + 8] != data[at + size - 4 : at + size]:
                return np.array(records, np.intp), at, True
            if kind == PACKET_BLOCK and size > PACKET_BLOCK_HEADER_BYTES:
                records.append(at)
            elif kind == INTERFACE_BLOCK and len(self.interfaces) < MOST_INTERFACES:
                self.interfaces.append(self._interface(bytes(data[at + 8 : at + size - 4])))
            at += size
        return np.array(records, np.intp), at, False

    def _interface(self, body: bytes) -> Interface:
        options, at = {}, 8
        while at + 4 <= len(body):
            code, size = struct.unpack_from(self._order + "HH", body, at)
            options[code] = body[at + 4 : at + 4 + size]
            at += 4 + math.ceil(size / 4) * 4  # values are padded to whole words
        little = self._order == "<"
        digits = (options.get(TICK_OPTION) or b"\6")[0]
        tick_s = 2.0 ** -(digits & 0x7F) if digits & 0x80 else 10.0**-digits
        offset_s = int.from_bytes(options.get(TIME_OFFSET_OPTION, b"")[:8], "little" if little else "big", signed=True)
        return Interface(int.from_bytes(body[:2], "little" if little else "big"), tick_s, offset_s)

    def _block_frames(self, data: Bytes, records: np.ndarray) -> Frames:
        _, size, number, high, low, kept = gather_rows(data, records, 6, np.dtype(self._order + "u4")).T.astype(np.intp)
        parts = Frames(records + PACKET_BLOCK_HEADER_BYTES, kept, np.zeros(len(records)))
        readable = np.zeros(len(records), bool)
        for index, (link_type, tick_s, offset_s) in enumerate(self.interfaces):
            if link_type in LINK_HEADER_BYTES:
                these = (number == index) & (kept < size - PACKET_BLOCK_HEADER_BYTES)
                readable |= these
                parts.start[these] += LINK_HEADER_BYTES[link_type]
                parts.size[these] -= LINK_HEADER_BYTES[link_type]
                parts.time_s[these] = offset_s + (high[these] * 2.0**32 + low[these]) * tick_s
        return Frames(*(part[readable] for part in parts))
