"""PicoScenes frames to arrays, and back."""

from typing import NamedTuple

import numpy as np

from csisurvey.radio.codecs import mac_frames
from csisurvey.radio.codecs.codec import SUBCARRIER_HZ
from csisurvey.radio.codecs.framing import Bytes, gather, groups, layout, scatter
from csisurvey.radio.codecs.picoscenes import cards
from csisurvey.radio.codecs.picoscenes.segments import (
    BASIC,
    BASIC_NAME,
    CSI,
    CSI_NAME,
    HEAD,
    LENGTH_BYTES,
    MAGIC,
    MVM_CLOCK_AT,
    U16,
    U32,
    Segments,
    segment_start,
)
from csisurvey.radio.codecs.record_codec import wall_microseconds
from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import SEQUENCE_KEY, is_injector

HEADER = np.dtype(
    [
        ("timestamp_us", "<u4"),
        ("timestamp_high", "<u4"),  # the upper half of the card's clock, where it has 64 bits
        ("device", "<u2"),
        ("firmware", "u1"),
        ("format", "i1"),  # 0 for legacy, 1 for HT, 2 for VHT, 3 for HE-SU and 4 for HE-MU
        ("centre_mhz", "<u2"),
        ("control_mhz", "<u2"),  # of the primary 20 MHz
        ("channel_width_mhz", "<u2"),
        ("width_mhz", "<u2"),  # of this packet
        ("guard_ns", "<u2"),
        ("mcs", "u1"),
        ("noise", "i1"),  # dBm, as are the next two; -128 where unknown
        ("rssi", "i1"),
        ("chain_rssi", "i1", 3),
        ("tones", "<u2"),  # as reported, with pilots
        ("nrx", "u1"),
        ("ntx", "u1"),  # including the extra streams
        ("extra_streams", "u1"),  # that were sounded but carried no data
        ("antenna_sel", "u1"),  # as in a 5300's own log
        ("antenna_dbm", "<i2", 3),
    ]
)
FROM_BASIC = ("centre_mhz", "control_mhz", "channel_width_mhz", "guard_ns", "mcs", "noise", "rssi", "chain_rssi")
FROM_CSI = ("device", "firmware", "format", "width_mhz", "tones", "nrx", "ntx", "extra_streams", "antenna_sel")
FIRST_IN_DBM = 3  # the version of RxSBasic that also added the control frequency and the channel's width
FIRST_HE_FORMAT = 3
# The start of a frame that PicoScenes injected. Its task number is random.
INJECTED = layout(40, sequence=(22, "<u2"), magic=(24, "<u4"), task=(36, "<u2"))

WRITTEN_VERSION = 4  # of both segments: the first that has Unix times and the firmware's version
_BASIC_START, _CSI_START = segment_start(BASIC_NAME, WRITTEN_VERSION), segment_start(CSI_NAME, WRITTEN_VERSION)
_NO_EXTRA_INFO = segment_start(b"ExtraInfo", 1) + bytes(4)  # PicoScenes' own readers expect the segment
WRITTEN = np.dtype(
    [
        ("head", HEAD),
        ("basic_length", "<u4"),
        ("basic_start", f"S{len(_BASIC_START)}"),
        ("basic", BASIC[WRITTEN_VERSION]),
        ("extra_length", "<u4"),
        ("extra", f"S{len(_NO_EXTRA_INFO)}"),
        ("csi_segment_length", "<u4"),
        ("csi_start", f"S{len(_CSI_START)}"),
        ("csi", CSI[WRITTEN_VERSION]),
    ]
)


class Headers(NamedTuple):
    header: np.ndarray  # [frame]
    wall_s: np.ndarray
    csi_at: np.ndarray
    readable: np.ndarray


def read_headers(data: Bytes, parts: Segments) -> Headers:
    """Read the segments of frames that are intact, and that have both RxSBasic and CSI."""
    count = len(parts.csi)
    header, wall_s, csi_at = np.zeros(count, HEADER), np.zeros(count), np.zeros(count, np.int64)
    readable = np.zeros(count, bool)
    for (basic_version, csi_version), rows in groups(gather(data, parts.basic, U16), gather(data, parts.csi, U16)):
        if basic_version not in BASIC or csi_version not in CSI:
            continue
        basic = gather(data, parts.basic[rows] + U16.itemsize, BASIC[basic_version])
        csi = gather(data, parts.csi[rows] + U16.itemsize, CSI[csi_version])
        own = header[rows]
        _copy(FROM_BASIC, basic, own)
        _copy(FROM_CSI, csi, own)
        own["timestamp_us"], own["timestamp_high"] = basic["clock_us"], basic["clock_us"] >> 32
        own["ntx"] += csi["extra_streams"]
        if basic_version < FIRST_IN_DBM:
            own["control_mhz"], own["channel_width_mhz"] = basic["centre_mhz"], basic["width_mhz"]
            own["rssi"] += basic["noise"]
            own["chain_rssi"] += basic["noise"][:, None]
        if "wall_ns" in (basic.dtype.names or ()):
            wall_s[rows] = basic["wall_ns"] // 1000 / 1e6
        if not isinstance(rows, slice):  # it was a copy
            header[rows] = own
        csi_at[rows] = parts.csi[rows] + U16.itemsize + csi.itemsize
        fills_segment = csi_at[rows] + csi["csi_length"] == parts.csi_end[rows]
        readable[rows] = fills_segment & (csi["csi_length"] == cards.csi_bytes(own))
    if parts.mvm.any():  # for an AX200, RxSBasic may have no time, or that of another clock for legacy packets
        clock_us = gather(data, parts.mvm + U16.itemsize + MVM_CLOCK_AT, U32)
        np.copyto(header["timestamp_us"], clock_us, where=(parts.mvm > 0) & (clock_us != 0))
    return Headers(header, wall_s, csi_at, readable)


def identify(data: Bytes, parts: Segments, meta: np.ndarray) -> None:
    mac_frames.identify(data, parts.mpdu, parts.mpdu_length, meta)
    by_injector = is_injector(meta["sender"])
    if by_injector.any():
        # An injector's key is the start of its payload, but PicoScenes starts every payload alike.
        frames = gather(data, parts.mpdu, INJECTED)
        key = frames["task"].astype(np.uint64) << 32 | SEQUENCE_KEY | frames["sequence"]
        own = by_injector & (frames["magic"] == MAGIC) & (parts.mpdu_length >= INJECTED.itemsize)
        np.copyto(meta["key"], key, where=own)


def encode(packets: Packets) -> bytes:
    header = packets.header
    csi_length, frame_length = cards.csi_bytes(header), mac_frames.stub_lengths(packets.meta)
    sizes = WRITTEN.itemsize + csi_length + frame_length
    written = np.zeros(len(packets), WRITTEN)
    head, basic, csi = written["head"], written["basic"], written["csi"]
    head["length"], head["magic"], head["version"], head["segments"] = sizes - LENGTH_BYTES, MAGIC, 1, 3
    written["basic_length"], written["basic_start"] = len(_BASIC_START) + basic.itemsize, _BASIC_START
    written["extra_length"], written["extra"] = len(_NO_EXTRA_INFO), _NO_EXTRA_INFO
    written["csi_segment_length"], written["csi_start"] = len(_CSI_START) + csi.itemsize + csi_length, _CSI_START
    for segment in (basic, csi):
        _copy(FROM_BASIC + FROM_CSI, header, segment)
        segment["ntx"] -= header["extra_streams"]
    basic["clock_us"] = header["timestamp_high"].astype(np.uint64) << 32 | header["timestamp_us"]
    basic["wall_ns"], basic["users"] = wall_microseconds(packets) * 1000, 1
    csi["carrier_hz"], csi["sampling_hz"] = header["centre_mhz"] * 1e6, header["channel_width_mhz"] * 1e6
    csi["spacing_hz"] = np.where(header["format"] >= FIRST_HE_FORMAT, SUBCARRIER_HZ / 4, SUBCARRIER_HZ)
    csi["matrices"], csi["csi_length"] = 1, csi_length

    out = np.zeros(sizes.sum(), np.uint8)
    starts = sizes.cumsum() - sizes
    scatter(out, starts, written)
    for rows, packed in cards.pack(packets.raw, header):
        scatter(out, starts[rows] + WRITTEN.itemsize, packed)
    mac_frames.put_stubs(out, starts + WRITTEN.itemsize + csi_length, packets.meta)
    return out.tobytes()


def _copy(names: tuple[str, ...], source: np.ndarray, target: np.ndarray) -> None:
    """Copy those of the fields that both have."""
    in_source, in_target = source.dtype.names or (), target.dtype.names or ()
    for name in names:
        if name in in_source and name in in_target:
            target[name] = source[name]
