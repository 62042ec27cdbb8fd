"""A live stream whose hardware nobody has named."""

from csisurvey.radio.codecs.registry import SNIFF_BYTES, sniff
from csisurvey.radio.packets import Packets


class SniffingDecoder:
    """A StreamDecoder for any codec. Until the first packet, a codec with a better claim takes over from the start."""

    def __init__(self, head: bytes = b"") -> None:
        """`head` is as in `Codec.stream`."""
        self._head = head
        self.codec, self.match = sniff(head)
        self._decoder = self.codec.stream(head)
        self._undecided: bytes | None = b""  # the latest bytes, while they have given no packet

    @property
    def skipped_bytes(self) -> int:
        return self._decoder.skipped_bytes

    @property
    def mid_record(self) -> bool:
        return self._decoder.mid_record

    def feed(self, chunk: bytes) -> Packets:
        if self._undecided is None:
            return self._decoder.feed(chunk)
        seen = self._undecided + chunk
        codec, match = sniff((self._head + seen)[:SNIFF_BYTES])
        if match >= self.match:
            self.match = match
            if codec is not self.codec:
                self.codec, self._decoder, chunk = codec, codec.stream(self._head), seen
        packets = self._decoder.feed(chunk)
        self._undecided = None if len(packets) else seen[-SNIFF_BYTES // 2 :]
        return packets
