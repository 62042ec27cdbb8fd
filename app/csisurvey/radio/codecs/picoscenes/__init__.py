"""The Intel 5300, AX200 and AX210 and the QCA9300, as PicoScenes logs them."""

import re
import struct
from typing import Any

import numpy as np

from csisurvey.radio.codecs.codec import Advice
from csisurvey.radio.codecs.framing import Bytes, Framing, gather
from csisurvey.radio.codecs.picoscenes import cards, records, segments
from csisurvey.radio.codecs.picoscenes.segments import BASIC, CSI, HEAD, LENGTH_BYTES, MAGIC, U16, Segments
from csisurvey.radio.codecs.record_codec import BLOCK_BYTES, SPARE_BYTES, Batch, RecordCodec
from csisurvey.radio.packets import Packets, channel_at

LONGEST_FRAME = 8 << 20  # more than the largest aggregate of 802.11ax
USUAL_LONGEST_FRAME = 40_000  # the AX200's largest CSI, and one 802.11 frame


def _plausible(length: Any, magic: Any, version: Any, count: Any) -> Any:
    sized = (length >= HEAD.itemsize) & (length <= LONGEST_FRAME) & (count <= segments.MOST_SEGMENTS)
    return sized & (magic == MAGIC) & ((version == 1) | (version == 2))


FRAMING = Framing(
    length=struct.Struct("<I"),
    uncounted=LENGTH_BYTES,
    head=HEAD,
    checked=("length", "magic", "version", "segments"),
    plausible=_plausible,
    hint=re.compile(re.escape(MAGIC.to_bytes(4, "little"))),
    hint_at=LENGTH_BYTES,
    longest_wait=USUAL_LONGEST_FRAME,
)


class PicoScenes(RecordCodec):
    name = "picoscenes"
    title = "PicoScenes"
    suffixes = (".csi",)
    header = records.HEADER
    holds_wall_times = True
    longest_record = USUAL_LONGEST_FRAME
    framings = (FRAMING,)
    send_faster = 'PicoScenes "-i CARD --mode injector --repeat 1e7 --delay 1e4"  # on the sender'
    fix_rate = 'PicoScenes "-i CARD --mode injector --preset TX_CBW_20_HT --repeat 1e7 --delay 1e4"  # on the sender'
    silence_advice = (
        Advice(
            "The card may not be in monitor mode on the sender's channel.",
            'array_prepare_for_picoscenes CARD "5180 HT20"  # array_status lists the cards',
        ),
        Advice(
            "PicoScenes starts a new log each time that it is run. Follow the newest.",
            "ls -t rx_*.csi | head -1",
        ),
    )

    def unpack(self, data: Bytes, starts: np.ndarray, ends: np.ndarray, framing: Framing) -> Batch:
        parts = segments.locate(data, starts, ends)
        without_csi = parts.intact & (parts.csi == 0) & (parts.basic > 0)
        rows = np.flatnonzero(parts.intact & (parts.csi > 0) & (parts.basic > 0))
        if len(rows) < len(starts):
            parts = Segments._make(column[rows] for column in parts)
        header, wall_s, csi_at, readable = records.read_headers(data, parts)
        if not readable.all():
            parts = Segments._make(column[readable] for column in parts)
            header, wall_s, csi_at, rows = (column[readable] for column in (header, wall_s, csi_at, rows))
        unreadable_bytes = 0
        if len(rows) < len(starts):
            sizes = ends - starts
            unreadable_bytes = int(sizes.sum() - sizes[rows].sum() - sizes[without_csi].sum())
        if not len(rows):
            return Batch(self.no_packets(), rows, unreadable_bytes)

        packets = self.packets(header, list(cards.unpack(data, csi_at, header)))
        meta = packets.meta
        cards.describe(header, meta)
        meta["time_s"] = wall_s
        meta["width_mhz"] = header["width_mhz"]
        meta["channel"] = channel_at(header["control_mhz"])
        records.identify(data, parts, meta)
        return Batch(packets, rows, unreadable_bytes)

    def encode(self, packets: Packets) -> bytes:
        return records.encode(packets)

    def tones_hz(self, width_mhz: int, subcarriers: int) -> np.ndarray | None:
        return cards.tones_hz(width_mhz, subcarriers)

    def why_unreadable(self, data: bytes) -> str | None:
        starts, ends, _, _ = FRAMING.find(data[:BLOCK_BYTES], final=True)
        if not len(starts):
            return None
        data = data[:BLOCK_BYTES] + bytes(SPARE_BYTES)
        parts = segments.locate(data, starts[:1], ends[:1])
        if not (parts.intact & (parts.csi > 0) & (parts.basic > 0)).all():
            return None
        places = np.concatenate([parts.basic, parts.csi, parts.csi + U16.itemsize])
        basic_version, csi_version, device = gather(data, places, U16).tolist()
        if basic_version not in BASIC or csi_version not in CSI:
            cause = f"in a form newer than this version reads (RxSBasic {basic_version}, CSI {csi_version})"
        elif device not in cards.DEVICES:
            cause = f"from a software-defined radio or an unknown card (device {device:#06x})"
        else:
            return None
        return (
            f"is a PicoScenes log {cause}. Record with an Intel 5300, AX200, AX210 or QCA9300, "
            "or convert it to a dataset with PicoScenes' own toolbox, and import that."
        )
