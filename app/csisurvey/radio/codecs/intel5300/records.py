"""The CSI Tool's records to arrays, and back."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from csisurvey.radio import senders
from csisurvey.radio.clocks import Clock, adopt_wall_times, settle_log_times
from csisurvey.radio.codecs.framing import Bytes, gather
from csisurvey.radio.codecs.intel5300.dialects import ORDERS, WSR_FIELDS, dialect_of
from csisurvey.radio.codecs.intel5300.framing import (
    CSI_CODE,
    FRAME_CODE,
    HEAD,
    LONGEST_RECORD,
    PREFIX,
    SUBCARRIER_COUNT,
    Dialect,
    Order,
    Records,
    csi_bytes,
    ends_whole,
    find_records,
)
from csisurvey.radio.codecs.intel5300.packing import ANTENNAS, IN_ORDER, antenna_mask, pack, unpack, zeros
from csisurvey.radio.decoded import Allocate, Decoded, Gatherer, keep_freed_pages
from csisurvey.radio.packets import META, Packets, as_bytes

NAME = "intel5300"
HEADER = np.dtype(
    [
        ("timestamp_us", "<u4"),
        ("count", "<u2"),  # the driver's count of reports: a gap is loss after the driver, not on the air
        ("reserved", "<u2"),
        ("nrx", "u1"),
        ("ntx", "u1"),
        ("rssi", "u1", 3),  # antennas A, B and C; 0 where unused
        ("noise", "i1"),  # dBm; -127 where unknown
        ("agc", "u1"),
        ("antenna_sel", "u1"),  # two bits a receive chain, naming the antenna that fed it
        ("length", "<u2"),
        ("rate", "<u2"),
    ]
)

SUBCARRIERS = {20: np.r_[-28:0:2, -1:28:2, 28], 40: np.arange(-58, 59, 4)}
"""By channel width, the reported tones, in steps of SUBCARRIER_HZ from the centre."""

BLOCK_BYTES, LOOK_AHEAD_BYTES = 1 << 21, 1 << 10
DIALECT_BYTES = 1 << 18  # in which the first CSI is looked for, which may follow many frames
RSSI_OFFSET_DB = 44
RATE_HT, RATE_40_MHZ = 0x0100, 0x0800

_RSSI_POWER = np.r_[0, 10 ** ((np.arange(1, 256) - RSSI_OFFSET_DB) / 10)].astype(np.float32)


def decode(data: bytes) -> Decoded:
    """Decode a whole log. Times are the card's clock, unless the logger added Unix times."""
    return decode_file(io.BytesIO(data), len(data))


def decode_file(file: io.BufferedIOBase, size: int) -> Decoded:
    """Decode a log of `size` bytes a block at a time, which keeps the work in cache and the memory low."""
    return _decode_blocks(_blocks(file, size), _Counters())


def decode_pieces(file: io.BufferedIOBase, size: int, with_csi: bool) -> Iterator[Decoded]:
    """Decode each block of a log by itself."""
    counters = _Counters()
    for block in _blocks(file, size):
        yield _decode_blocks([block._replace(share=1)], counters, with_csi)


class _Block(NamedTuple):
    data: Bytes  # which the next block overwrites
    found: Records
    dialect: Dialect
    share: float  # of the log, at the block's end


def _blocks(file: io.BufferedIOBase, size: int) -> Iterator[_Block]:
    keep_freed_pages(min(size, 8 * BLOCK_BYTES))
    buffer = np.empty(min(size + 4 * LONGEST_RECORD, BLOCK_BYTES), np.uint8).data
    dialect = None
    held = done = 0
    final = False
    while not final:
        held += file.readinto(buffer[held:])
        final = held < len(buffer)
        dialect = dialect or dialect_of(buffer[: min(held, DIALECT_BYTES)])
        found = find_records(buffer[:held], dialect, final, LOOK_AHEAD_BYTES)
        done += found.consumed
        yield _Block(buffer[:held], found, dialect, done / max(size, done, 1))
        held -= found.consumed
        buffer[:held] = buffer[found.consumed : found.consumed + held]


def _decode_blocks(blocks: Iterable[_Block], counters: "_Counters", with_csi: bool = True) -> Decoded:
    gathered = Gatherer(_blank)
    numbers, wall_s = [], []
    records = skipped = 0
    for data, found, dialect, share in blocks:
        _packets(data, found, dialect, counters, partial(gathered.reserve, share), with_csi)
        if dialect.inserted and len(found.csi):
            added = gather(data, found.csi + HEAD, WSR_FIELDS)
            wall_s.append(added["seconds"] + added["microseconds"] / 1e6)
        numbers.append(found.record + records)
        records += found.records
        skipped += found.skipped
    packets = gathered.packets()
    settle_log_times(packets, counters.clock)
    if wall_s:
        adopt_wall_times(packets, np.concatenate(wall_s))
    return Decoded(packets, skipped, np.concatenate(numbers), records)


class _Counters:
    """What one batch needs to know of the last."""

    def __init__(self) -> None:
        self.clock = Clock()
        self.count: int | None = None


class StreamDecoder:
    """Decode a stream that arrives in chunks cut anywhere. The first CSI record decides the dialect."""

    def __init__(self, order: Order | None = None) -> None:
        self.order = order
        self._dialect: Dialect | None = None
        self.skipped_bytes = 0
        self._rest = b""
        self._counters = _Counters()

    @property
    def mid_record(self) -> bool:
        """Whether the bytes so far stop inside a record. A whole frame that waits for its CSI does not count."""
        orders = (self.order,) if self.order else ORDERS
        return not any(ends_whole(self._rest, order) for order in orders)

    def feed(self, chunk: bytes) -> Packets:
        """Return the packets that this chunk completes. Times are the card's clock."""
        data = self._rest + chunk
        if dialect := self._dialect:
            found = find_records(data, dialect, final=False)
        else:
            tried = [_best_reading(data, order) for order in ((self.order,) if self.order else ORDERS)]
            found, dialect = max(tried, key=lambda pair: (len(pair[0].csi), pair[0].records, -pair[0].skipped))
            if len(found.csi):
                self._dialect, self.order = dialect, dialect.order
        self._rest = data[found.consumed :]
        self.skipped_bytes += found.skipped
        return _packets(data, found, dialect, self._counters, _blank)


def _best_reading(data: bytes, order: Order) -> tuple[Records, Dialect]:
    dialects = (Dialect(order), Dialect(order, WSR_FIELDS.itemsize))
    tried = [(find_records(data, dialect, final=False), dialect) for dialect in dialects]
    return max(tried, key=lambda pair: (len(pair[0].csi), -pair[0].skipped))


def encode(packets: Packets) -> bytes:
    """Write packets as a log. Each one with a known sender follows a 0xC1 stub that holds its sender and key."""
    if not len(packets):
        return b""
    header = packets.header
    framed = packets.meta["sender"] != 0
    stub_size = PREFIX + senders.FRAME.itemsize
    sizes = HEAD + header["length"].astype(int)
    starts = np.cumsum(sizes + np.where(framed, stub_size, 0)) - sizes
    out = np.zeros(starts[-1] + sizes[-1], np.uint8)
    frames = senders.stubs(packets.meta["sender"][framed], packets.meta["key"][framed])
    _put_records(out, starts[framed] - stub_size, FRAME_CODE, frames.view(np.uint8).reshape(-1, senders.FRAME.itemsize))
    for rows, packed in pack(packets.raw, header):
        heads = header[rows].view(np.uint8).reshape(len(rows), -1)
        _put_records(out, starts[rows], CSI_CODE, np.hstack([heads, packed]))
    return out.tobytes()


def build(
    raw: np.ndarray, time_s: np.ndarray, sender: np.ndarray | int = 0, key: np.ndarray | int = 0, **fields: object
) -> Packets:
    """Make packets from integer CSI, [packet, stream, 3, 30, 2], and any of HEADER's fields."""
    header = np.zeros(len(raw), HEADER)
    usual = {"nrx": ANTENNAS, "ntx": raw.shape[1], "rssi": 35, "noise": -127, "agc": 40, "antenna_sel": IN_ORDER}
    counters = {"timestamp_us": np.rint(time_s * 1e6).astype(np.int64), "count": np.arange(1, len(raw) + 1)}
    for name, value in (usual | counters | {"rate": RATE_HT} | fields).items():
        header[name] = value
    header["length"] = csi_bytes(header["nrx"].astype(int) * header["ntx"])
    meta = np.zeros(len(raw), META)
    _describe(header, time_s, meta)
    meta["sender"], meta["key"] = sender, key
    return Packets(NAME, raw.astype(np.int8), meta, header)


def antenna_dbm(header: np.ndarray) -> np.ndarray:
    """Return each antenna's level, [packet, antenna]; NaN where it was unused."""
    rssi = header["rssi"].astype(np.float32)
    return np.where(rssi > 0, rssi - RSSI_OFFSET_DB - header["agc"][:, None], np.nan)


def _blank(count: int, streams: int) -> Packets:
    return Packets(NAME, zeros(count, streams), np.zeros(count, META), np.zeros(count, HEADER))


def _packets(
    data: Bytes, found: Records, dialect: Dialect, counters: _Counters, allocate: Allocate, with_csi: bool = True
) -> Packets:
    """Decode framed records straight into the arrays that `allocate` gives, which saves a copy of a large log."""
    starts = found.csi
    if not len(starts):
        return _blank(0, 1)
    header = gather(data, starts + PREFIX, HEADER)
    packets = allocate(len(starts), int(header["ntx"].max()))
    as_bytes(packets.header)[:] = as_bytes(header)
    _describe(header, counters.clock.read(header["timestamp_us"]).seconds, packets.meta)
    _identify(data, found, header["count"], counters.count, packets.meta)
    counters.count = int(header["count"][-1])
    if dialect.inserted:
        added = gather(data, starts + HEAD, WSR_FIELDS)
        packets.meta["sender"] = added["address"] & senders.ADDRESS_MASK
        packets.meta["key"] = added["count"] & 0xFFFF | senders.SEQUENCE_KEY  # as much as an exported frame holds
    if with_csi:
        unpack(data, starts + (HEAD + dialect.inserted), header, packets.raw)
    return packets


def _describe(header: np.ndarray, time_s: np.ndarray, meta: np.ndarray) -> None:
    rssi = header["rssi"]
    power = _RSSI_POWER.take(rssi[:, 0]) + _RSSI_POWER.take(rssi[:, 1]) + _RSSI_POWER.take(rssi[:, 2])
    power[power == 0] = np.nan
    meta["rss_dbm"] = 10 * np.log10(power) - header["agc"]
    meta["width_mhz"] = np.where(header["rate"] & RATE_40_MHZ, np.uint8(40), np.uint8(20))
    meta["time_s"] = time_s
    meta["subcarriers"] = SUBCARRIER_COUNT
    meta["streams"] = header["ntx"]
    meta["antennas"] = antenna_mask(header)


def _identify(data: Bytes, found: Records, count: np.ndarray, last_count: int | None, meta: np.ndarray) -> None:
    """Fill in each packet's sender and key from the frame before it."""
    if found.frame.max() < 0:
        return
    # Where the count jumps, records were lost, and the frame may be a lost packet's.
    steady = np.empty(len(count), bool)
    steady[0] = last_count is None or (int(count[0]) - last_count) & 0xFFFF == 1
    steady[1:] = count[1:] - count[:-1] == 1
    body = found.frame + PREFIX
    frames = gather(data, body, senders.FRAME)
    lengths = found.csi - body
    trusted = (found.frame >= 0) & (lengths >= senders.SHORTEST_FRAME) & (steady | (frames["mark"] == senders.PAIRED))
    sender, key = senders.identify(frames, lengths)
    meta["sender"] = np.where(trusted, sender, 0)
    meta["key"] = np.where(trusted, key, 0)


def _put_records(out: np.ndarray, starts: np.ndarray, code: int, bodies: np.ndarray) -> None:
    size = bodies.shape[1]
    windows = np.ndarray((len(out) - PREFIX - size + 1, PREFIX + size), np.uint8, out, strides=(1, 1))
    windows[starts, :PREFIX] = (*(size + 1).to_bytes(2), code)
    windows[starts, PREFIX:] = bodies
