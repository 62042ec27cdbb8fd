"""Every codec, and telling which one some bytes belong to."""

from csisurvey.radio.codecs.atheros import Atheros
from csisurvey.radio.codecs.codec import Codec, Match
from csisurvey.radio.codecs.esp32 import Esp32
from csisurvey.radio.codecs.feitcsi import FeitCsi
from csisurvey.radio.codecs.intel5300 import Intel5300
from csisurvey.radio.codecs.nexmon import Nexmon
from csisurvey.radio.codecs.picoscenes import PicoScenes
from csisurvey.radio.packets import DATASET
from csisurvey.radio.senders import is_injector

SNIFF_BYTES = 1 << 18
GLANCE_BYTES = 1 << 10  # enough for a codec to claim its own log; searching the rest takes longer than decoding it

CODECS: dict[str, Codec] = {
    codec.name: codec
    for codec in (
        Intel5300(),
        Esp32(),
        Nexmon(),
        PicoScenes(),
        Atheros(),
        FeitCsi(),
    )
}
"""By `Packets.hardware`. Of two that claim a file equally, the earlier wins."""


def sniff(start: bytes) -> tuple[Codec, Match]:
    """Return the codec with the best claim to a file or stream that starts so."""
    codec, match = _best_claim(start[:GLANCE_BYTES])
    return (codec, match) if match >= Match.LIKELY or len(start) <= GLANCE_BYTES else _best_claim(start)


def _best_claim(start: bytes) -> tuple[Codec, Match]:
    claims = []
    for codec in CODECS.values():
        if (match := codec.sniff(start)) == Match.CERTAIN:
            return codec, match
        claims.append((codec, match))
    return max(claims, key=lambda claim: claim[1])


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
