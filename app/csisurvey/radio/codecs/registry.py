"""Every codec, and telling which one some bytes belong to."""

from csisurvey.radio.codecs.codec import Codec, Match
from csisurvey.radio.codecs.esp32 import Esp32
from csisurvey.radio.codecs.intel5300 import Intel5300
from csisurvey.radio.codecs.nexmon import Nexmon
from csisurvey.radio.packets import DATASET
from csisurvey.radio.senders import is_injector

SNIFF_BYTES = 1 << 18

CODECS: dict[str, Codec] = {
    codec.name: codec
    for codec in (
        Intel5300(),
        Esp32(),
        Nexmon(),
    )
}
"""By `Packets.hardware`. Of two that claim a file equally, the earlier wins."""


def sniff(start: bytes) -> tuple[Codec, Match]:
    """Return the codec with the best claim to a file or stream that starts so."""
    return max(((codec, codec.sniff(start)) for codec in CODECS.values()), key=lambda claim: claim[1])


def title_of(hardware: str) -> str:
    if hardware in CODECS:
        return CODECS[hardware].title
    return "unknown (imported from a dataset)" if hardware == DATASET else hardware


def known_hardware() -> str:
    """List the hardware whose logs can be read, for a sentence."""
    *others, last = (codec.title for codec in CODECS.values())
    return f"{', '.join(others)} or {last}"


def always_heard_in_range(sender: int, hardware: str | None) -> bool:
    """Say whether a receiver would hear this sender without having joined it. Its hardware may not be known yet."""
    return is_injector(sender) or (hardware in CODECS and CODECS[hardware].hears_every_sender)
