"""Importing the logs of a carried receiver: which of the senders in them are the survey's fixed nodes."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from csisurvey.capture.routing import addressed_sender, sender_address
from csisurvey.errors import SurveyError
from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import is_injector, is_label, named_sender, spelling
from csisurvey.site.layout import Node
from csisurvey.survey.arrangement import Listening
from csisurvey.survey.carried import split_by_sender
from csisurvey.survey.items import Capture, Feed
from csisurvey.survey.listening import ALWAYS
from csisurvey.survey.project import Edit
from csisurvey.survey.recording import Recording, align
from csisurvey.wording import listed

ONLY_SENDER = "sender"


class FixedSendersNeeded(SurveyError):
    """Only the user can say which of the `heard` transmitters stood still."""

    def __init__(self, source: str, heard: Counter[int]) -> None:
        senders = listed(spelling(sender) for sender, _ in heard.most_common())
        super().__init__(
            f"{source}: the log holds several senders. Heard in all the logs: {senders}. "
            "Name each fixed one with --sender."
        )
        self.heard = heard


class FixedSenders:
    """They are those that the project has, those that the user names, and any injector. Others may be passers-by."""

    def __init__(self, edit: Edit, named: Sequence[str]) -> None:
        self._edit = edit
        self._nodes = {
            sender: node.name for node in edit.nodes.values() if (sender := addressed_sender(node.address)) is not None
        }
        self._named = [named_sender(text) for text in named]
        self._heard: Counter[int] = Counter()  # records
        self._ambiguous = ""  # the first log that cannot be divided until the user names the senders
        self._only_node = ""  # where the logs hold one sender, or name none
        self._has_split = False

    def split(self, packets: Packets, source: str) -> tuple[dict[str, Recording], Listening]:
        """Divide one log among the nodes. `source` says which log, for a refusal."""
        senders, counts = np.unique(packets.meta["sender"], return_counts=True)
        records = {sender: count for sender, count in zip(senders.tolist(), counts.tolist(), strict=True) if sender}
        heard = list(records)
        self._heard.update(records)
        self._has_split = True
        self._check_labels(heard, source)
        for sender in (*self._named, *filter(is_injector, heard)):
            if sender not in self._nodes:
                self._nodes[sender] = self._node_for(sender)
        if self._nodes and (heard or not len(packets)):
            return split_by_sender(packets, self._nodes)
        if not len(packets):
            return {}, {}  # `finish` says who was silent, once the other logs have shown who there is
        if len(heard) > 1 or self._ambiguous:
            self._ambiguous = self._ambiguous or source
            return {}, {}  # `finish` asks, once the other logs have shown every sender
        names = [node.name for node in self._edit.nodes.values()]
        if len(names) > 1:
            raise SurveyError(
                f"{source}: the log does not show which of {', '.join(names)} it heard. "
                "Give each its own log, and the table a receiver column that names it."
            )
        self._only_node = names[0] if names else ONLY_SENDER
        return align({self._only_node: packets}), {self._only_node: None}

    def finish(self, captures: Iterable[Capture]) -> None:
        """Check that each named sender was found. One that only a later log showed was silent in the earlier ones."""
        if self._ambiguous:
            raise FixedSendersNeeded(self._ambiguous, self._heard)
        if self._named and not self._has_split:
            raise SurveyError(
                "The file already says which node each packet belongs to, so --sender has nothing to choose. "
                "Leave it out, or import a points.csv with no receiver column."
            )
        for sender in self._named:
            if sender not in self._heard:
                raise SurveyError(f"No log holds a packet from {spelling(sender)}.")
        if self._only_node and self._nodes and self._only_node not in self._nodes.values():
            raise SurveyError(
                f"Some logs hold {', '.join(self._nodes.values())}, and others only an unknown sender. Name each fixed "
                "one with --sender, and remove the logs whose packets name none."
            )
        nodes = [node for sender, node in self._nodes.items() if is_injector(sender) and sender in self._heard]
        if self._only_node:
            nodes.append(self._only_node)
        for capture in captures:
            if silent := {node: Feed(ALWAYS) for node in nodes if node not in capture.feeds}:
                self._edit.change(capture, feeds=capture.feeds | silent)

    def _node_for(self, sender: int) -> str:
        """Return the name of the node that is called after a sender. It is added unless it was placed beforehand."""
        name = spelling(sender)
        placed = next((node for node in self._edit.nodes.values() if node.name == name), Node(name))
        return self._edit.change(placed, address=sender_address(sender)).name

    def _check_labels(self, heard: list[int], source: str) -> None:
        labelled = [node for sender, node in self._nodes.items() if is_label(sender)]
        if labelled and any(not (is_label(sender) or is_injector(sender)) for sender in heard):
            raise SurveyError(
                f"{source}: the project knows {', '.join(labelled)} only by an export's labels, so it cannot tell "
                "which of the log's senders they are. Start from an export that was made with --addresses."
            )
