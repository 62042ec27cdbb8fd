"""The log of a carried receiver, in which each fixed sender is a node."""

from collections.abc import Mapping

from csisurvey.radio.codecs.registry import always_heard_in_range
from csisurvey.radio.packets import Packets
from csisurvey.survey.listening import ALWAYS, NEVER, Spans
from csisurvey.survey.recording import Recording, align


def split_by_sender(packets: Packets, nodes: Mapping[int, str]) -> tuple[dict[str, Recording], dict[str, Spans]]:
    """Return a recording for each of the fixed senders `nodes` that was heard, and when each was listened for."""
    streams = {node: packets[packets.meta["sender"] == sender] for sender, node in nodes.items()}
    listening = {
        node: ALWAYS if always_heard_in_range(sender, packets.hardware) else NEVER for sender, node in nodes.items()
    }
    return align(streams), listening
