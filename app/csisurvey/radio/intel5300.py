"""The Intel 5300 codec: the CSI Tool's records to arrays, and back."""

from functools import cache
from itertools import product

import numpy as np

from csisurvey.radio import senders
from csisurvey.radio.decoded import Clock, Decoded, forget_stopped_clock
from csisurvey.radio.framing import (
    CSI_CODE,
    FRAME_CODE,
    HEAD,
    PREFIX,
    SUBCARRIER_COUNT,
    Framing,
    Order,
    ends_whole,
    find_records,
)
from csisurvey.radio.packets import META, Packets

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
SUBCARRIER_HZ = 312.5e3

ORDERS: tuple[Order, ...] = ("big", "little")
ANTENNAS = 3
IN_ORDER = 0x24
RSSI_OFFSET_DB = 44
RATE_HT, RATE_40_MHZ = 0x0100, 0x0800
BLOCK = 1024  # packets unpacked at a time, so that the temporaries stay in cache

_RSSI_POWER = np.r_[0, 10 ** ((np.arange(1, 256) - RSSI_OFFSET_DB) / 10)]


def _antenna_masks() -> np.ndarray:
    masks = np.zeros((ANTENNAS + 1, 64), np.uint8)
    for nrx, selection in product(range(1, ANTENNAS + 1), range(64)):
        slots = {selection >> 2 * chain & 3 for chain in range(nrx)} - {3}
        masks[nrx, selection] = sum(1 << slot for slot in slots) if len(slots) == nrx else 0
    return masks


_ANTENNA_MASK = _antenna_masks()


def decode(data: bytes) -> Decoded:
    """Decode a whole log. Times are the card's clock."""
    framing = find_records(data, "big", final=True)
    packets = _packets(data, framing, Clock(), None)
    forget_stopped_clock(packets)
    return Decoded(packets, framing.skipped, framing.record, framing.records)


class StreamDecoder:
    """Decode a stream that arrives in chunks cut anywhere. With no `order`, the first CSI record decides it."""

    def __init__(self, order: Order | None = None) -> None:
        self.order = order
        self.skipped_bytes = 0
        self._rest = b""
        self._clock = Clock()
        self._count: int | None = None

    @property
    def mid_record(self) -> bool:
        """Whether the bytes so far stop inside a record. A whole frame that waits for its CSI does not count."""
        return not any(ends_whole(self._rest, order) for order in ((self.order,) if self.order else ORDERS))

    def feed(self, chunk: bytes) -> Packets:
        """Return the packets that this chunk completes. Times are the card's clock."""
        data = self._rest + chunk
        if self.order:
            framing = find_records(data, self.order, final=False)
        else:
            tried = [(find_records(data, order, final=False), order) for order in ORDERS]
            framing, order = max(tried, key=lambda pair: (len(pair[0].csi), pair[0].records, -pair[0].skipped))
            self.order = order if len(framing.csi) else None
        self._rest = data[framing.consumed :]
        self.skipped_bytes += framing.skipped
        packets = _packets(data, framing, self._clock, self._count)
        if len(packets):
            self._count = int(packets.header["count"][-1])
        return packets


def encode(packets: Packets) -> bytes:
    """Write packets as a log. Each one with a known sender follows a 0xC1 stub that holds its sender and key."""
    if not len(packets):
        return b""
    header, framed = packets.header, packets.meta["sender"] != 0
    stub_size = PREFIX + senders.FRAME.itemsize
    sizes = HEAD + header["length"].astype(int)
    starts = np.cumsum(sizes + stub_size * framed) - sizes
    out = np.zeros(starts[-1] + sizes[-1], np.uint8)
    frames = senders.stubs(packets.meta["sender"][framed], packets.meta["key"][framed])
    _put_records(out, starts[framed] - stub_size, FRAME_CODE, frames.view(np.uint8).reshape(-1, senders.FRAME.itemsize))
    for begin in range(0, len(packets), BLOCK):
        block = packets[begin : begin + BLOCK]
        values = np.ascontiguousarray(block.raw, np.int8).reshape(len(block), -1).view("<u2")
        heads = np.ascontiguousarray(block.header).view(np.uint8).reshape(len(block), -1)
        for kind, rows in _kinds(block.header):
            body = np.hstack([heads[rows], _pack(values[rows], *kind)])
            _put_records(out, starts[begin : begin + BLOCK][rows], CSI_CODE, body)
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
    header["length"] = 60 * header["nrx"].astype(int) * header["ntx"] + 12
    meta = _meta(header, time_s)
    meta["sender"], meta["key"] = sender, key
    return Packets("intel5300", raw.astype(np.int8), meta, header)


def antenna_dbm(header: np.ndarray) -> np.ndarray:
    """Return each antenna's level, [packet, antenna]; NaN where it was unused."""
    rssi = header["rssi"].astype(np.float32)
    return np.where(rssi > 0, rssi - RSSI_OFFSET_DB - header["agc"][:, None], np.nan)


def _gather(data: bytes, starts: np.ndarray, dtype: np.dtype) -> np.ndarray:
    everywhere = np.ndarray(len(data) - dtype.itemsize + 1, f"V{dtype.itemsize}", data, strides=(1,))
    return everywhere[starts].view(dtype)


def _packets(data: bytes, framing: Framing, clock: Clock, last_count: int | None) -> Packets:
    starts = framing.csi
    if not len(starts):
        raw = np.zeros((0, 1, ANTENNAS, SUBCARRIER_COUNT, 2), np.int8)
        return Packets("intel5300", raw, np.zeros(0, META), np.zeros(0, HEADER))
    header = _gather(data, starts + PREFIX, HEADER)
    meta = _meta(header, clock.seconds(header["timestamp_us"]))
    _identify(data, framing, header["count"], last_count, meta)
    streams = int(header["ntx"].max())
    values = np.zeros((len(starts), streams * ANTENNAS * SUBCARRIER_COUNT), "<u2")
    for begin in range(0, len(starts), BLOCK):
        block = slice(begin, begin + BLOCK)
        for kind, rows in _kinds(header[block]):
            word, shift, _ = _layout(*kind)
            width = SUBCARRIER_COUNT * kind[0] * kind[1] + 5
            # Overlapping 32-bit words, one every two bytes: each complex value lies wholly inside one of them.
            words = np.ndarray((len(data) - 2 * width - 1, width), "<u4", data, strides=(1, 2))
            picked = words[starts[block][rows] + HEAD].take(word, axis=1, mode="wrap")
            picked >>= shift
            values[block][rows, : len(word)] = picked
    raw = values.view(np.int8).reshape(len(starts), streams, ANTENNAS, SUBCARRIER_COUNT, 2)
    return Packets("intel5300", raw, meta, header)


def _meta(header: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    meta = np.zeros(len(header), META)
    rssi = header["rssi"]
    power = _RSSI_POWER[rssi[:, 0]] + _RSSI_POWER[rssi[:, 1]] + _RSSI_POWER[rssi[:, 2]]
    meta["rss_dbm"] = 10 * np.log10(np.where(power > 0, power, np.nan)) - header["agc"]
    meta["width_mhz"] = np.where(header["rate"] & RATE_40_MHZ, 40, 20)
    meta["time_s"], meta["subcarriers"], meta["streams"] = time_s, SUBCARRIER_COUNT, header["ntx"]
    meta["antennas"] = _ANTENNA_MASK[header["nrx"], header["antenna_sel"] & 63]
    return meta


def _identify(data: bytes, framing: Framing, count: np.ndarray, last_count: int | None, meta: np.ndarray) -> None:
    """Fill in each packet's sender and key from the frame before it."""
    lengths = framing.csi - framing.frame - PREFIX
    rows = np.flatnonzero((framing.frame >= 0) & (lengths >= senders.SHORTEST_FRAME))
    if not len(rows):
        return
    frames = _gather(data, framing.frame[rows] + PREFIX, senders.FRAME)
    # Where the count jumps, records were lost, and the frame may be a lost packet's.
    steady = np.empty(len(count), bool)
    steady[0] = last_count is None or (int(count[0]) - last_count) & 0xFFFF == 1
    steady[1:] = count[1:] - count[:-1] == 1
    trusted = steady[rows] | (frames["mark"] == senders.PAIRED)
    sender, key = senders.identify(frames, lengths[rows])
    meta["sender"][rows], meta["key"][rows] = sender * trusted, key * trusted


def _kinds(header: np.ndarray) -> list[tuple[tuple[int, int, int], slice | np.ndarray]]:
    """Group packets by (nrx, ntx, antenna selection), which together fix where each value is."""
    code = (header["nrx"] << 2 | header["ntx"]).astype(np.uint16) << 6 | header["antenna_sel"] & 63
    codes = np.flatnonzero(np.bincount(code)).tolist()
    return [((c >> 8, c >> 6 & 3, c & 63), np.flatnonzero(code == c) if len(codes) > 1 else slice(None)) for c in codes]


@cache
def _layout(nrx: int, ntx: int, selection: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return, for each [stream, antenna, subcarrier] in turn, its 16-bit word, its shift, and whether it is in use."""
    if not _ANTENNA_MASK[nrx, selection]:
        selection = IN_ORDER
    bit = np.full((ntx, ANTENNAS, SUBCARRIER_COUNT), -1)
    for stream, chain in product(range(ntx), range(nrx)):
        first = 3 + 16 * (chain * ntx + stream)
        bit[stream, selection >> 2 * chain & 3] = first + np.arange(SUBCARRIER_COUNT) * (3 + 16 * nrx * ntx)
    used = bit.ravel() >= 0
    return np.maximum(bit.ravel(), 0) // 16, np.where(used, bit.ravel() % 16, 32).astype(np.uint32), used


def _pack(values: np.ndarray, nrx: int, ntx: int, selection: int) -> np.ndarray:
    word, shift, used = _layout(nrx, ntx, selection)
    shifted = values[:, np.flatnonzero(used)].astype(np.uint32) << shift[used]
    words = np.zeros((len(values), SUBCARRIER_COUNT * nrx * ntx + 6), "<u2")
    words[:, word[used]] = shifted
    words[:, word[used] + 1] |= (shifted >> 16).astype(np.uint16)
    return words.view(np.uint8)


def _put_records(out: np.ndarray, starts: np.ndarray, code: int, bodies: np.ndarray) -> None:
    size = bodies.shape[1]
    windows = np.ndarray((len(out) - PREFIX - size + 1, PREFIX + size), np.uint8, out, strides=(1, 1))
    windows[starts, :PREFIX] = (*(size + 1).to_bytes(2), code)
    windows[starts, PREFIX:] = bodies
