"""Nexmon's UDP datagrams, one for each core and stream of a Wi-Fi frame, and the packets that they make together.

The format is that of `src/csi_extractor.c` in seemoo-lab/nexmon_csi.
"""

import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from csisurvey.radio.codecs.framing import Bytes, gather_rows
from csisurvey.radio.codecs.nexmon import tones
from csisurvey.radio.codecs.nexmon.pcap import ETHERNET, LONGEST_RECORD
from csisurvey.radio.codecs.nexmon.tones import CHIPS, DATA_TONES, SUBCHANNEL_MHZ, SUBCHANNEL_TONES, WORD
from csisurvey.radio.packets import META, Packets, zero_raw
from csisurvey.radio.senders import ADDRESS_MASK, INJECTOR, SEQUENCE_KEY

NAME = "nexmon"
PORT = 5500
UDP = 17
MAGIC = 0x1111

_FIELDS = {  # from the start of the IP header
    "protocol": ("u1", 9),
    "port": (">u2", 22),
    "udp_bytes": (">u2", 24),
    "magic": ("<u2", 28),
    "rssi": ("i1", 30),  # older firmware has two more bytes of magic in place of this and the frame control
    "frame_control": ("u1", 31),
    "address": (">u8", 30),  # in its last six bytes
    "sequence": ("<u2", 38),
    "slot": ("<u2", 40),  # the core in three bits, and then the stream; some bcm4366c0 firmware uses the high byte
    "chanspec": ("<u2", 42),
    "chip": ("<u2", 44),
}
HEAD = np.dtype(_FIELDS)  # type: ignore[call-overload]
IP_BYTES = 20
LANDMARK = rb"\x15\x7c....\x11\x11"  # the port, the length and checksum, and the magic
LANDMARK_OFFSET = 22
ABSENT = -1
WORDS_AT_ONCE = 1 << 16  # more leave the processor's cache, and fewer add overhead
MOST_CORES = MOST_STREAMS = 4
LONGEST_PAUSE_S = 0.05  # between one frame's datagrams. Real ones are under 1 ms apart, but a busy host may stall
_DBM = np.r_[np.full(128, np.nan), -128:0].astype(np.float32)  # by RSSI byte, which is 0 until one has been measured

HEADER = np.dtype(
    [
        ("rssi", "i1"),
        ("frame_control", "u1"),
        ("chanspec", "<u2"),
        ("chip", "<u2"),
        ("tuned", "u1"),  # how many 20 MHz subchannels the chip reported; the frame may fill fewer
        ("stream_bits", "u1"),  # which streams it reported
    ]
)


class Form(NamedTuple):
    """Of `Packets.raw`."""

    streams: int = 1
    cores: int = 1
    tones: int = len(DATA_TONES)
    floats: bool = False


def blank(count: int, form: Form) -> Packets:
    raw = zero_raw((count, form.streams, form.cores, form.tones, 2), np.float32 if form.floats else np.int16)
    return Packets(NAME, raw, np.zeros(count, META), np.zeros(count, HEADER))


NO_PACKETS = blank(0, Form())


def udp_bytes(tuned: int) -> int:
    return HEAD.itemsize - IP_BYTES + tuned * SUBCHANNEL_TONES * WORD.itemsize


TUNED_BY_UDP_BYTES = {udp_bytes(tuned): tuned for tuned in (1, 2, 4)}


class Datagrams(NamedTuple):
    """Each is [datagram]."""

    start: np.ndarray  # of the IP header
    time_s: np.ndarray
    head: np.ndarray  # of HEAD

    def at(self, index: slice | np.ndarray) -> "Datagrams":
        return Datagrams(self.start[index], self.time_s[index], self.head[index])

    def slots(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each one's core and stream."""
        slot = self.head["slot"]
        slot = slot | slot >> 8
        return slot & MOST_CORES - 1, slot >> 3 & MOST_STREAMS - 1

    def frame_starts(self) -> np.ndarray:
        """Return which datagrams begin a frame. Retries and control frames repeat a sequence number, but start over."""
        head = self.head
        if not np.count_nonzero(head["slot"]):
            return np.arange(len(head))
        core, stream = self.slots()
        begins = np.ones(len(head), bool)
        begins[1:] = (core[1:] <= core[:-1]) & (stream[1:] <= stream[:-1])
        for shared in (head["sequence"], head["address"] & ADDRESS_MASK):
            begins[1:] |= shared[1:] != shared[:-1]
        begins[1:] |= np.diff(self.time_s) > LONGEST_PAUSE_S
        return np.flatnonzero(begins)


def to_packets(data: Bytes, datagrams: Datagrams, first: np.ndarray, place: Callable[[int, Form], Packets]) -> Packets:
    """Decode datagrams of one size, chip and chanspec. `first` [packet] says which begin a frame.

    `place` gives so many zeroed packets, of at least the form that is asked for.
    """
    size, chanspec, chip = (int(datagrams.head[name][0]) for name in ("udp_bytes", "chanspec", "chip"))
    tuned, packing = TUNED_BY_UDP_BYTES[size], CHIPS[chip]
    primary = _primary(chanspec, tuned)
    grid = _Grid.of(datagrams, first) if np.count_nonzero(datagrams.head["slot"]) else None
    leading = datagrams.at(grid.leading) if grid else datagrams
    if not len(leading.start):
        return NO_PACKETS
    filled = np.ones(len(leading.start), int)
    if tuned > 1:
        filled = tones.subchannels_filled(data, leading.start + HEAD.itemsize, tuned, primary, packing)
    starts = grid.start if grid else datagrams.start[:, None, None]
    widest = int(filled.max())
    _, streams, cores = starts.shape
    packets = place(len(filled), Form(streams, cores, widest * len(DATA_TONES), packing is not None))
    _unpack(data, starts, filled, tuned, primary, packing, packets.raw[:, :streams, :cores, : widest * len(DATA_TONES)])

    head, header, meta = leading.head, packets.header, packets.meta
    for name in ("rssi", "frame_control", "chanspec", "chip"):
        header[name] = head[name]
    header["tuned"], header["stream_bits"] = tuned, grid.stream_bits if grid else 1
    meta["time_s"] = leading.time_s
    sender = head["address"] & ADDRESS_MASK
    sender[sender == INJECTOR] = 0  # injectors are told apart by their frames' length, which Nexmon does not report
    meta["sender"] = sender
    # Control frames have no sequence number, and give 0.
    meta["key"] = np.where(np.logical_and(sender, head["sequence"]), head["sequence"] | np.uint32(SEQUENCE_KEY), 0)
    meta["rss_dbm"] = _DBM.take(header["rssi"].view(np.uint8))
    meta["width_mhz"], meta["subcarriers"] = filled * SUBCHANNEL_MHZ, filled * len(DATA_TONES)
    meta["streams"], meta["antennas"] = np.bitwise_count(header["stream_bits"]), grid.core_bits if grid else 1
    meta["channel"] = _channel(chanspec, tuned)
    return packets


def _primary(chanspec: int, tuned: int) -> int:
    """Return the primary subchannel, counted from the lowest."""
    return (chanspec >> 8 & 7) % tuned


def _channel(chanspec: int, tuned: int) -> int:
    """Return the primary channel. A chanspec's low byte is the centre, and channel numbers are 5 MHz apart."""
    return max((chanspec & 0xFF) - 2 * (tuned - 1) + 4 * _primary(chanspec, tuned), 0)


def _unpack(
    data: Bytes,
    starts: np.ndarray,
    filled: np.ndarray,
    tuned: int,
    primary: int,
    packing: tones.Packing | None,
    raw: np.ndarray,
) -> None:
    """Fill `raw` from the datagrams at `starts`, [packet, stream, core], with zeros after a narrower frame's tones."""
    widest = raw.shape[3] // len(DATA_TONES)
    narrower_widths = [width for width in (1, 2) if width < widest] if filled.min() < widest else []
    step = max(WORDS_AT_ONCE // raw[0, ..., 0].size, 1)
    for first in range(0, len(raw), step):
        block = slice(first, first + step)
        words = gather_rows(data, starts[block] + HEAD.itemsize, tuned * SUBCHANNEL_TONES, WORD)
        # Integers need no unpacking, so they go straight to their place.
        place = raw[block].view(WORD)[..., 0] if raw.dtype == "<i2" else None
        kept = words.take(tones.kept_words(tuned, primary, widest), axis=-1, out=place, mode="wrap")
        for width in narrower_widths:
            rows, columns = (filled[block] == width).nonzero()[0], tones.kept_words(tuned, primary, width)
            kept[rows] = 0
            kept[rows, :, :, : len(columns)] = words[rows].take(columns, axis=-1)
        if place is None:
            tones.unpack(kept, packing, raw[block])
    if starts.min() == ABSENT:
        raw[starts == ABSENT] = 0


class _Grid(NamedTuple):
    """Where datagrams go in `Packets.raw`. A core that has lost one of its frame's streams is left out."""

    start: np.ndarray  # [packet, stream, core] of its datagram, or ABSENT. Only the reported streams count
    leading: np.ndarray  # [packet] its first datagram
    stream_bits: np.ndarray  # [packet]
    core_bits: np.ndarray  # [packet]

    @staticmethod
    def of(datagrams: Datagrams, first: np.ndarray) -> "_Grid":
        core, stream = datagrams.slots()
        frame = np.repeat(np.arange(len(first)), np.diff(first, append=len(core)))
        present = np.zeros((len(first), MOST_CORES, MOST_STREAMS), bool)
        present[frame, core, stream] = True
        by_core = present @ (1 << np.arange(MOST_STREAMS))  # [frame, core] a bit for each stream
        stream_bits = np.bitwise_or.reduce(by_core, axis=1)
        whole = by_core == stream_bits[:, None]
        used = np.flatnonzero(whole[frame, core])
        frames, leading, packet = np.unique(frame[used], return_index=True, return_inverse=True)
        rank = np.bitwise_count(stream_bits[frame] & (1 << stream) - 1)
        core_bits = whole @ (1 << np.arange(MOST_CORES))
        rank, core = rank[used], core[used]
        start = np.full((len(frames), rank.max(initial=0) + 1, core.max(initial=0) + 1), ABSENT)
        start[packet, rank, core] = datagrams.start[used]
        return _Grid(start, used[leading], stream_bits[frames], core_bits[frames])


def encode(packets: Packets) -> bytes:
    """Write a pcap as tcpdump would on the device, with zeros for the tones that were not kept."""
    parts = [struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, LONGEST_RECORD, ETHERNET)]
    header, meta = packets.header, packets.meta
    forms = [header[name] for name in ("chanspec", "chip", "tuned")]
    parts += [_records(packets[run]) for run in runs(*forms)] if len(meta) else []
    return b"".join(parts)


def runs(*columns: np.ndarray) -> list[slice]:
    """Return the stretches over which no column changes."""
    changes = columns[0][1:] != columns[0][:-1]
    for column in columns[1:]:
        changes |= column[1:] != column[:-1]
    edges = [0, *(changes.nonzero()[0] + 1).tolist(), len(columns[0])]
    return list(map(slice, edges, edges[1:]))


def _records(packets: Packets) -> bytes:
    chanspec, chip, tuned = (int(packets.header[name][0]) for name in ("chanspec", "chip", "tuned"))
    has_core = packets.meta["antennas"][:, None] >> np.arange(MOST_CORES) & 1
    has_stream = packets.header["stream_bits"][:, None] >> np.arange(MOST_STREAMS) & 1
    packet, core, stream = np.nonzero(has_core[:, :, None] & has_stream[:, None, :])
    header, meta = packets.header[packet], packets.meta[packet]
    values = packets.raw[packet, has_stream.cumsum(axis=1)[packet, stream] - 1, core]

    lead = _frame_headers(udp_bytes(tuned))
    layout = [("time", "<u4", 2), ("sizes", "<u4", 2), ("ethernet", "V14"), ("head", HEAD)]
    records = np.zeros(len(packet), [*layout, ("words", WORD, tuned * SUBCHANNEL_TONES)])
    records.view(np.uint8).reshape(len(packet), records.itemsize)[:, 16 : 16 + len(lead)] = list(lead)
    micros = np.rint(np.nan_to_num(meta["time_s"]).clip(0, 2**32 - 1) * 1e6).astype(np.int64)
    records["time"] = np.stack(np.divmod(micros, 10**6), axis=1)
    records["sizes"] = records.itemsize - 16
    head = records["head"]
    head["address"] = meta["sender"]
    for name in ("rssi", "frame_control", "chanspec", "chip"):
        head[name] = header[name]
    head["magic"], head["sequence"], head["slot"] = MAGIC, meta["key"] % SEQUENCE_KEY, core | stream << 3
    for width_mhz in np.unique(meta["width_mhz"]).tolist():
        rows = np.flatnonzero(meta["width_mhz"] == width_mhz)
        columns = tones.kept_words(tuned, _primary(chanspec, tuned), width_mhz // SUBCHANNEL_MHZ)
        records["words"][rows[:, None], columns] = tones.pack(values[rows, : len(columns)], CHIPS[chip])
    return records.tobytes()


def _frame_headers(size: int) -> bytes:
    """Return the firmware's Ethernet, IP and UDP headers: a broadcast from 10.10.10.10."""
    words = [0x4500, IP_BYTES + size, 1, 0, 0x0100 | UDP, 0, 0x0A0A, 0x0A0A, 0xFFFF, 0xFFFF]
    words[5] = -sum(words) % 0xFFFF  # the checksum
    return b"\xff" * 6 + b"NEXMON\x08\x00" + struct.pack("!14H", *words, PORT, PORT, size, 0)
