"""The Intel 5300, as the Linux 802.11n CSI Tool logs it."""

import io
from collections.abc import Iterator

import numpy as np

from csisurvey.radio.codecs.codec import SUBCARRIER_HZ, Advice, Codec, Match
from csisurvey.radio.codecs.intel5300.dialects import csi_headers
from csisurvey.radio.codecs.intel5300.framing import FRAME_CODE
from csisurvey.radio.codecs.intel5300.records import (
    HEADER,
    NAME,
    RSSI_OFFSET_DB,
    SUBCARRIERS,
    StreamDecoder,
    antenna_dbm,
    build,
    decode,
    decode_file,
    decode_pieces,
    encode,
)
from csisurvey.radio.codecs.intel5300.unreadable import refuse_if_unreadable
from csisurvey.radio.decoded import Decoded
from csisurvey.radio.packets import Packets

__all__ = ["HEADER", "RSSI_OFFSET_DB", "SUBCARRIERS", "Intel5300", "StreamDecoder", "build", "decode", "encode"]

CONNECTORS = ("1", "2", "3, the middle one")  # of antennas A, B and C


class Intel5300(Codec):
    name = NAME
    title = "Intel 5300"
    suffixes = (".dat",)
    header = HEADER
    hears_every_sender = False
    send_faster = "sudo ping -i 0.01 ACCESS-POINT  # or, on an injector: sudo ./random_packets 1000000 100 1 1000"
    fix_rate = "echo 0x4101 | sudo tee $(sudo find /sys/kernel/debug -name monitor_tx_rate)  # on an injector"

    def sniff(self, start: bytes) -> Match:
        first = next(csi_headers(start), None)
        if first is None:
            return Match.POSSIBLE
        after_frame = 2 + int.from_bytes(start[:2]) if start[2] == FRAME_CODE else 0
        return Match.CERTAIN if first[0] in (0, after_frame) else Match.LIKELY

    def decode(self, data: bytes) -> Decoded:
        return decode(data)

    def encode(self, packets: Packets) -> bytes:
        return encode(packets)

    def stream(self, head: bytes = b"") -> StreamDecoder:
        return StreamDecoder()

    def read(self, file: io.BufferedIOBase, size: int) -> Decoded:
        decoded = decode_file(file, size)
        refuse_if_unreadable(file, size, decoded)
        return decoded

    def pieces(self, file: io.BufferedIOBase, size: int, with_csi: bool = True) -> Iterator[Decoded]:
        return decode_pieces(file, size, with_csi)

    def records_written(self, packets: Packets) -> np.ndarray:
        has_frame = packets.meta["sender"] != 0
        return np.where(has_frame, 2, 1)

    def tones_hz(self, width_mhz: int, subcarriers: int) -> np.ndarray | None:
        tones = SUBCARRIERS.get(width_mhz)
        return tones * SUBCARRIER_HZ if tones is not None and len(tones) == subcarriers else None

    def report_counts(self, packets: Packets) -> np.ndarray:
        return packets.header["count"]

    def antenna_db(self, packets: Packets) -> np.ndarray:
        return antenna_dbm(packets.header)

    def advice(self, packets: Packets) -> list[Advice]:
        chains = int(np.median(packets.header["nrx"]))
        if chains == len(CONNECTORS):
            return super().advice(packets)
        chosen = Advice(
            f"The driver chose {('one receive chain', 'two receive chains')[chains - 1]} of the three, as it does "
            "with a one-stream access point, so the other antennas give no CSI. "
            "For all three, use an access point with two streams or more, or an injector."
        )
        return [chosen, *self.weak_antennas(self.usual_antenna_db(packets))]

    def antenna_lead(self, antenna: int) -> str:
        return f"its lead on the card's connector {CONNECTORS[antenna]}"
