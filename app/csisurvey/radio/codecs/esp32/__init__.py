"""ESP32 boards, as ESP32-CSI-Tool and esp-csi print their CSI."""

import codecs
import io
import re

import numpy as np

from csisurvey.radio.codecs.codec import SUBCARRIER_HZ, Advice, Codec, Match
from csisurvey.radio.codecs.esp32.lines import HEADER, LEGACY_TONES, MARK, NAME, StreamDecoder, decode, encode
from csisurvey.radio.codecs.esp32.unreadable import fault_of
from csisurvey.radio.decoded import Decoded
from csisurvey.radio.packets import Packets

__all__ = ["HEADER", "Esp32", "StreamDecoder", "decode", "encode"]

BOOT_MESSAGE = re.compile(rb"rst:0x|[EWI] \(\d+\) \w+: ")  # all that a board prints while it hears nothing


class Esp32(Codec):
    name = NAME
    title = "ESP32"
    suffixes = (".csv", ".log", ".txt")
    header = HEADER
    silence_advice = (
        Advice(
            "The baud rate may be wrong, or the board may lack CSI firmware. It should print CSI_DATA lines.",
            "idf.py flash monitor  # in esp-csi/examples/get-started/csi_recv",
        ),
    )

    def sniff(self, start: bytes) -> Match:
        text = _as_utf8(start)
        has_heading = text.removeprefix(codecs.BOM_UTF8).startswith(b"type,")
        cut_in_first_mark = text and MARK.startswith(text)
        if has_heading or cut_in_first_mark or MARK in text:
            return Match.LIKELY
        # The pattern is slow, so it is kept for text, which has zero bytes only from a reset or a crash.
        booted = b"\0" not in text.rstrip(b"\0")[-256:] and BOOT_MESSAGE.search(text)
        return Match.LIKELY if booted else Match.NO

    def decode(self, data: bytes) -> Decoded:
        return decode(data)

    def encode(self, packets: Packets) -> bytes:
        return encode(packets)

    def stream(self, head: bytes = b"") -> StreamDecoder:
        return StreamDecoder()

    def read(self, file: io.BufferedIOBase, size: int) -> Decoded:
        text = _as_utf8(file.read())
        return super().read(io.BytesIO(text), len(text))

    def fault(self, data: bytes, decoded: Decoded) -> str | None:
        return fault_of(data, decoded)

    def tones_hz(self, width_mhz: int, subcarriers: int) -> np.ndarray | None:
        tones = LEGACY_TONES.get(subcarriers)
        return tones * SUBCARRIER_HZ if tones is not None and width_mhz == 20 else None


def _as_utf8(text: bytes) -> bytes:
    """PowerShell saves output as UTF-16."""
    return text.decode("utf-16", "replace").encode() if text.startswith(codecs.BOM_UTF16_LE) else text
