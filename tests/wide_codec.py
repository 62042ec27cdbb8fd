"""Made-up hardware at the limits of the codec interface: 4 × 4, 1,992 tones, no clock, and maybe floats or no RSSI."""

import struct
import zlib

import numpy as np

from csisurvey.radio.codecs.codec import SUBCARRIER_HZ, Codec, Match
from csisurvey.radio.codecs.registry import CODECS
from csisurvey.radio.decoded import Decoded
from csisurvey.radio.packets import META, Packets

TONES = {20: np.r_[-122:-1, 2:123], 160: np.r_[-1012:-16, 17:1013]}
SENDER = 0xA4C3F0857E21
HEAD = struct.Struct(f"<4s{META.itemsize}sI")  # the signature, the packet's META, and a checksum of that and the CSI


class Wide(Codec):
    title = "Made-up wide radio"
    suffixes = (".wide",)
    header = np.dtype([("antenna_count", "u1")])
    holds_wall_times = True
    longest_record = 4 * 4 * 1992 * 8

    def __init__(self, name, signature, dtype):
        self.name, self.signature, self.dtype = name, signature, np.dtype(dtype)

    def sniff(self, start):
        return Match.CERTAIN if start.startswith(self.signature) else Match.NO

    def decode(self, data):
        decoder = self.stream()
        packets = decoder.feed(data)
        return Decoded(packets, decoder.skipped_bytes + len(decoder.rest), np.arange(len(packets)), len(packets))

    def encode(self, packets):
        records = []
        for raw, meta in zip(packets.raw, packets.meta, strict=True):
            body = raw[tuple(map(slice, shape_of(meta)))].tobytes()
            records.append(HEAD.pack(self.signature, meta.tobytes(), zlib.crc32(meta.tobytes() + body)) + body)
        return b"".join(records)

    def stream(self, head=b""):
        return WideDecoder(self)

    def tones_hz(self, width_mhz, subcarriers):
        return TONES[width_mhz] * SUBCARRIER_HZ / 4

    def packets(self, raw, meta):
        return Packets(self.name, raw, meta, np.full(len(meta), raw.shape[2]).astype(self.header))


def shape_of(meta):
    return int(meta["streams"]), int(meta["antennas"]).bit_length(), int(meta["subcarriers"]), 2


class WideDecoder:
    def __init__(self, codec):
        self.codec, self.rest, self.skipped_bytes = codec, b"", 0

    @property
    def mid_record(self):
        return bool(self.rest)

    def feed(self, chunk):
        codec, data, at, found = self.codec, self.rest + chunk, 0, []
        while at + HEAD.size <= len(data):
            signature, described, checksum = HEAD.unpack_from(data, at)
            meta = np.frombuffer(described, META).copy()
            size = int(np.prod(shape_of(meta[0]))) * codec.dtype.itemsize
            if signature == codec.signature and size <= codec.longest_record:
                body = data[at + HEAD.size : at + HEAD.size + size]
                if len(body) < size:
                    break
                if zlib.crc32(described + body) == checksum:
                    raw = np.frombuffer(body, codec.dtype).reshape(1, *shape_of(meta[0]))
                    found.append(codec.packets(raw.copy(), meta))
                    at += HEAD.size + size
                    continue
            resume = data.find(codec.signature, at + 1)
            resume = resume if resume > 0 else len(data) - len(signature)
            self.skipped_bytes += resume - at
            at = resume
        self.rest = data[at:]
        return Packets.join(found or [codec.packets(np.zeros((0, 1, 1, 1, 2), codec.dtype), np.zeros(0, META))])


WIDE, WIDE_FLOAT = Wide("wide", b"WIDE", np.int16), Wide("wide_float", b"WIDF", np.float32)


def register(monkeypatch):
    for codec in (WIDE, WIDE_FLOAT):
        monkeypatch.setitem(CODECS, codec.name, codec)


def wide_packets(seed, count=12, codec=WIDE, width_mhz=160, streams=1, antennas=4, rss_dbm=-50, start_s=1.8e9):
    tones = len(TONES[width_mhz])
    raw = np.random.default_rng(seed).normal(0, 3000, (count, streams, antennas, tones, 2)).astype(codec.dtype)
    meta = np.zeros(count, META)
    meta["time_s"] = start_s + np.arange(count) / 97
    meta["sender"], meta["rss_dbm"], meta["channel"] = SENDER, rss_dbm, 50
    meta["width_mhz"], meta["subcarriers"], meta["streams"] = width_mhz, tones, streams
    meta["antennas"] = (1 << antennas) - 1
    return codec.packets(raw, meta)
