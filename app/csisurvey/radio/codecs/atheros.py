"""Atheros 802.11n cards and routers, as the Atheros CSI Tool's recv_csi logs them.

A record is a 16-bit length, a 25-byte header, the CSI and the frame. Numbers are in the logger's byte order.
"""

import re
import struct
from typing import Any

import numpy as np

from csisurvey.radio.codecs import mac_frames, qca9300
from csisurvey.radio.codecs.codec import Advice
from csisurvey.radio.codecs.framing import Bytes, Framing, gather, groups, scatter
from csisurvey.radio.codecs.record_codec import Batch, RecordCodec
from csisurvey.radio.packets import Packets, channel_at

HEADER = np.dtype(
    [
        ("timestamp_us", "<u4"),
        ("timestamp_high", "<u4"),  # the upper half of the card's 64-bit clock
        ("centre_mhz", "<u2"),
        ("phy_error", "u1"),  # 0 for a packet that was received correctly
        ("noise", "i1"),  # the driver leaves it 0
        ("rate", "u1"),
        ("wide", "u1"),  # 1 at 40 MHz
        ("tones", "u1"),
        ("nrx", "u1"),
        ("ntx", "u1"),
        ("rssi", "i1"),  # dB above the noise floor; the byte NO_RSSI where unknown
        ("chain_rssi", "i1", 3),
        ("antenna_dbm", "<i2", 3),
    ]
)
RECORD = np.dtype(
    [
        ("length", "<u2"),
        ("clock_us", "<u8"),
        ("csi_length", "<u2"),
        *HEADER.descr[2:-1],
        ("frame_length", "<u2"),
    ]
)
COPIED = (HEADER.names or ())[2:-1]
LENGTH_BYTES = 2
NO_RSSI = 0x80
NOISE_DBM = -95  # what the ath9k driver takes the noise floor to be
_DBM = np.arange(256).astype(np.int8) + np.int16(NOISE_DBM)  # by RSSI byte
_DBM[NO_RSSI] = 0
_DBM_OR_NAN = np.where(_DBM, _DBM, np.float32(np.nan))
LOWEST_MHZ, HIGHEST_MHZ = 0x0800, 0x1CFF  # 2.0 to 7.4 GHz, since the chips can be tuned outside the Wi-Fi bands
CHECKED = ("length", "csi_length", "frame_length", "centre_mhz", "wide", "tones", "nrx", "ntx")


def _plausible(
    length: Any, csi_length: Any, frame_length: Any, mhz: Any, wide: Any, tones: Any, nrx: Any, ntx: Any
) -> Any:
    good = length == csi_length + frame_length + (RECORD.itemsize - LENGTH_BYTES)
    good &= (mhz >= LOWEST_MHZ) & (mhz <= HIGHEST_MHZ) & (wide <= 1) & (nrx | ntx <= qca9300.MOST_ANTENNAS)
    # The driver works out the streams from the length, and rounds down.
    stream_bytes = qca9300.csi_bytes(tones * nrx)
    spare = csi_length - stream_bytes * ntx
    fits = (spare >= 0) & (spare < stream_bytes) & (ntx > 0) & (tones == 56 + 58 * wide)  # 114 at 40 MHz
    return good & (fits | (csi_length == 0))


def _framing(order: str) -> Framing:
    # The high byte of the frequency, and then the width, the chains and the streams.
    between, high_byte_at = (b"...", 13) if order == "<" else (b"....", 12)
    hint = re.compile(rb"[\x08-\x1c](?=" + between + rb"[\x00\x01].[\x00-\x03]{2})", re.DOTALL)
    length, head = struct.Struct(f"{order}H"), RECORD.newbyteorder(order)  # type: ignore[arg-type]
    return Framing(length, LENGTH_BYTES, head, CHECKED, _plausible, hint, high_byte_at, longest_wait=4096)


class Atheros(RecordCodec):
    name = "atheros"
    title = "Atheros CSI Tool"
    suffixes = (".dat",)
    header = HEADER
    framings = (_framing("<"), _framing(">"))
    file_marks = (b"\x00", b"\xff")  # with which some loggers say little-endian or big-endian
    send_faster = "sudo ping -i 0.01 RECEIVER  # on the sender"
    fix_rate = "sudo iw dev wlan0 set bitrates ht-mcs-2.4 0 ht-mcs-5 0  # on the sender"
    silence_advice = (
        Advice(
            "The card measures only 802.11n packets that are addressed to it, so broadcasts give no CSI.",
            "sudo ./send_Data wlan0 ADDRESS-OF-THE-RECEIVER 10000  # on the sender",
        ),
        Advice("The Atheros CSI Tool's driver may not be loaded. It provides this device.", "ls -l /dev/CSI_dev"),
    )

    def unpack(self, data: Bytes, starts: np.ndarray, ends: np.ndarray, framing: Framing) -> Batch:
        heads = gather(data, starts, framing.head)
        rows = heads["csi_length"].nonzero()[0]
        if len(rows) < len(heads):
            starts, heads = starts[rows], gather(data, starts[rows], framing.head)
        if not len(rows):
            return Batch(self.no_packets(), rows)
        header = np.empty(len(heads), HEADER)
        header["timestamp_us"], header["timestamp_high"] = heads["clock_us"], heads["clock_us"] >> 32
        for name in COPIED:
            header[name] = heads[name]
        header["antenna_dbm"] = _DBM.take(header["chain_rssi"].view(np.uint8))

        csi_at = starts + RECORD.itemsize
        forms = groups(header["tones"], header["nrx"], header["ntx"])
        packets = self.packets(header, [(part, qca9300.unpack(data, csi_at[part], *form)) for form, part in forms])
        meta = packets.meta
        meta["rss_dbm"] = _DBM_OR_NAN.take(header["rssi"].view(np.uint8))
        meta["width_mhz"] = 20 << header["wide"]
        meta["channel"] = channel_at(header["centre_mhz"])
        mac_frames.identify(data, csi_at + heads["csi_length"], heads["frame_length"].astype(int), meta)
        if header["phy_error"].any():  # neither its CSI nor its frame can be trusted
            for name in ("antennas", "sender", "key"):
                meta[name][header["phy_error"] != 0] = 0
        return Batch(packets, rows)

    def encode(self, packets: Packets) -> bytes:
        header = packets.header
        heads = np.zeros(len(packets), RECORD)
        for name in COPIED:
            heads[name] = header[name]
        heads["clock_us"] = header["timestamp_high"].astype(np.uint64) << 32 | header["timestamp_us"]
        heads["csi_length"] = qca9300.csi_bytes(header["tones"].astype(int) * header["nrx"] * header["ntx"])
        heads["frame_length"] = mac_frames.stub_lengths(packets.meta)
        sizes = RECORD.itemsize + heads["csi_length"].astype(int) + heads["frame_length"]
        heads["length"] = sizes - LENGTH_BYTES
        out = np.zeros(sizes.sum(), np.uint8)
        starts = sizes.cumsum() - sizes
        scatter(out, starts, heads)
        for form, rows in groups(header["tones"], header["nrx"], header["ntx"]):
            scatter(out, starts[rows] + RECORD.itemsize, qca9300.pack(packets.raw[rows], *form))
        mac_frames.put_stubs(out, starts + RECORD.itemsize + heads["csi_length"], packets.meta)
        return out.tobytes()

    def tones_hz(self, width_mhz: int, subcarriers: int) -> np.ndarray | None:
        return qca9300.tones_hz(width_mhz, subcarriers)

    def antenna_lead(self, antenna: int) -> str:
        return f"the lead of the card's chain {antenna}"
