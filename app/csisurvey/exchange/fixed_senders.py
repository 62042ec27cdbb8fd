"""Importing the logs of a carried receiver: which of the senders in them are the survey's fixed nodes."""

from collections.abc import Iterable, Sequence

import numpy as np

from csisurvey.capture.routing import SENDER_PREFIX, sender_address
from csisurvey.errors import SurveyError
from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import is_injector, named_sender, spelling
from csisurvey.site.layout import Node
from csisurvey.survey.assemble import Listening
from csisurvey.survey.carried import split_by_sender
from csisurvey.survey.items import Capture, Feed
from csisurvey.survey.listening import ALWAYS
from csisurvey.survey.project import Edit
from csisurvey.survey.recording import Recording, align

ONLY_SENDER = "sender"


class FixedSenders:
    """They are those that the project has, those that the user names, and any injector. Others may be passers-by."""

    def __init__(self, edit: Edit, named: Sequence[str]) -> None:
        self._edit = edit
        self._nodes = {
            int(node.address.removeprefix(SENDER_PREFIX), 16): node.name
            for node in edit.nodes.values()
            if node.address.startswith(SENDER_PREFIX)
        }
        self._named = [named_sender(text) for text in named]
        self._heard: set[int] = set()

    def split(self, packets: Packets, source: str) -> tuple[dict[str, Recording], Listening]:
        """Divide one log among the nodes. `source` says which log, for a refusal."""
        heard = [sender for sender in np.unique(packets.meta["sender"]).tolist() if sender]
        self._heard.update(heard)
        for sender in (*self._named, *filter(is_injector, heard)):
            if sender not in self._nodes:
                self._nodes[sender] = self._edit.put(Node(spelling(sender), address=sender_address(sender))).name
        if self._nodes and (heard or not len(packets)):
            return split_by_sender(packets, self._nodes)
        if len(heard) > 1:
            raise SurveyError(
                f"{source}: the log holds several senders: {', '.join(map(spelling, heard[:8]))}. "
                "Name each fixed one with --sender, or accept it in the window's Receivers."
            )
        names = [node.name for node in self._edit.nodes.values()]
        if len(names) > 1:
            raise SurveyError(
                f"{source}: the log does not show which of {', '.join(names)} it heard. "
                "Give each its own log, and the table a receiver column that names it."
            )
        node = names[0] if names else ONLY_SENDER
        return align({node: packets}), {node: None}

    def finish(self, captures: Iterable[Capture]) -> None:
        """An injector that only a later log brought to light was silent in the earlier ones."""
        if self._heard and (unheard := [sender for sender in self._named if sender not in self._heard]):
            raise SurveyError(f"No log holds a packet from {spelling(unheard[0])}.")
        injectors = [node for sender, node in self._nodes.items() if is_injector(sender) and sender in self._heard]
        for capture in captures:
            if silent := {node: Feed(ALWAYS) for node in injectors if node not in capture.feeds}:
                self._edit.change(capture, feeds=capture.feeds | silent)
