"""The Intel AX200 and AX210, as FeitCSI logs and sends them: the firmware's 272-byte header, and then the CSI."""

import re
import struct
from typing import Any

import numpy as np

from csisurvey.radio.codecs import ax200
from csisurvey.radio.codecs.codec import Advice
from csisurvey.radio.codecs.framing import Bytes, Framing, gather, groups, layout, scatter
from csisurvey.radio.codecs.record_codec import Batch, RecordCodec, wall_microseconds
from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import ADDRESS_MASK

HEADER = np.dtype(
    [
        ("timestamp_us", "<u4"),
        ("ftm_clock", "<u4"),  # in ticks of 3.125 ns
        ("rate", "<u4"),  # the driver's rate_n_flags, version 2
        ("tones", "<u2"),  # as reported, with pilots
        ("nrx", "u1"),
        ("ntx", "u1"),
        ("count", "u1"),  # of the card's reports, including those of formats that FeitCSI then drops
        ("antenna_dbm", "<i2", ax200.ANTENNAS),
    ]
)
COPIED = (HEADER.names or ())[:-1]
HEAD_BYTES = 272
HEAD = layout(
    96,  # the rest is undocumented
    csi_length=(0, "<u4"),
    ftm_clock=(8, "<u4"),
    wall_us=(12, "<u8"),  # 0 from older drivers
    nrx=(46, "u1"),
    ntx=(47, "u1"),
    tones=(52, "<u4"),
    loss_db=(60, "(2,)<u4"),  # each chain's level, in dB below a milliwatt
    address=(68, ">u8"),  # in the upper 48 bits
    count=(76, "u1"),
    timestamp_us=(88, "<u4"),
    rate=(92, "<u4"),
)
LONGEST_RECORD = HEAD_BYTES + ax200.VALUE_BYTES * ax200.ANTENNAS**2 * ax200.MOST_TONES
MOST_LOSS_DB = 127
_MILLIWATTS = np.r_[0, 10 ** (-np.arange(1, MOST_LOSS_DB + 1) / 10)]  # by loss; 0 stands for a chain that is unused


def _plausible(csi_length: Any, tones: Any, nrx: Any, ntx: Any) -> Any:
    sized = (csi_length == ax200.VALUE_BYTES * tones * nrx * ntx) & (csi_length > 0)
    return sized & (tones > 0) & (tones <= ax200.MOST_TONES) & (nrx <= ax200.ANTENNAS) & (ntx <= ax200.ANTENNAS)


FRAMING = Framing(
    length=struct.Struct("<I"),
    uncounted=HEAD_BYTES,
    head=HEAD,
    checked=("csi_length", "tones", "nrx", "ntx"),
    plausible=_plausible,
    hint=re.compile(rb"[\x01\x02](?=[\x01\x02].{5}[\x00-\x08]\x00\x00)", re.DOTALL),  # chains, streams and tones
    hint_at=46,
    longest_wait=LONGEST_RECORD,
)


def _width_mhz(rate: np.ndarray) -> np.ndarray:
    return (20 << (rate >> 11 & 0b111)).astype(np.uint16)


class FeitCsi(RecordCodec):
    name = "feitcsi"
    title = "FeitCSI"
    suffixes = (".dat", ".csi")
    header = HEADER
    holds_wall_times = True
    longest_record = LONGEST_RECORD
    framings = (FRAMING,)
    send_faster = "sudo feitcsi --mode inject --inject-delay 10000 ...  # on the sender, with the receivers' settings"
    fix_rate = "sudo feitcsi --mode inject --spatial-streams 1 ...  # on the sender, with the receivers' settings"
    silence_advice = (
        Advice(
            "FeitCSI passes on only packets of the very frequency, width and format that it was asked for.",
            "sudo feitcsi --mode inject --frequency MHZ --channel-width WIDTH --format FORMAT  # on the sender",
        ),
        Advice(
            "FeitCSI's own driver may not be loaded. It provides this file.",
            "sudo find /sys/kernel/debug/iwlwifi -name csi_enabled  # on the receiver",
        ),
    )

    def unpack(self, data: Bytes, starts: np.ndarray, ends: np.ndarray, framing: Framing) -> Batch:
        heads = gather(data, starts, HEAD)
        header = np.empty(len(heads), HEADER)
        for name in COPIED:
            header[name] = heads[name]
        measured = (heads["loss_db"] <= MOST_LOSS_DB) & (np.arange(ax200.ANTENNAS) < heads["nrx"][:, None])
        loss_db = np.where(measured, heads["loss_db"], 0).astype(np.int16)
        header["antenna_dbm"] = -loss_db

        width_mhz = _width_mhz(header["rate"])
        forms = groups(width_mhz, header["tones"], header["nrx"], header["ntx"])
        parts = [(rows, ax200.unpack(data, starts[rows] + HEAD_BYTES, *form)) for form, rows in forms]
        packets = self.packets(header, parts, ax200.ANTENNAS)
        meta = packets.meta
        milliwatts = _MILLIWATTS[loss_db].sum(axis=1)
        meta["rss_dbm"] = 10 * np.log10(np.where(milliwatts > 0, milliwatts, np.nan))
        meta["width_mhz"] = width_mhz
        meta["time_s"] = heads["wall_us"] / 1e6
        meta["sender"] = heads["address"] >> 16
        anonymous = meta["sender"] == ax200.NO_ADDRESS  # it may be anybody's
        meta["sender"][anonymous] = meta["antennas"][anonymous] = 0
        return Batch(packets, np.arange(len(starts)))

    def encode(self, packets: Packets) -> bytes:
        header, meta = packets.header, packets.meta
        heads = np.zeros(len(packets), HEAD)
        for name in COPIED:
            heads[name] = header[name]
        heads["csi_length"] = ax200.VALUE_BYTES * heads["tones"] * heads["nrx"] * heads["ntx"]
        heads["wall_us"] = wall_microseconds(packets)
        heads["loss_db"] = -header["antenna_dbm"]
        heads["address"] = np.where(meta["antennas"] > 0, meta["sender"] & ADDRESS_MASK, ax200.NO_ADDRESS) << 16
        sizes = HEAD_BYTES + heads["csi_length"].astype(int)
        out = np.zeros(sizes.sum(), np.uint8)
        starts = sizes.cumsum() - sizes
        scatter(out, starts, heads)
        for form, rows in groups(_width_mhz(header["rate"]), header["tones"], header["nrx"], header["ntx"]):
            scatter(out, starts[rows] + HEAD_BYTES, ax200.pack(packets.raw[rows], *form))
        return out.tobytes()

    def tones_hz(self, width_mhz: int, subcarriers: int) -> np.ndarray | None:
        return ax200.tones_hz(width_mhz, subcarriers)

    def antenna_lead(self, antenna: int) -> str:
        return f"its lead on the card's connector {antenna + 1}"
