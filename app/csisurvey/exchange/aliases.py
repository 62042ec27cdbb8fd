"""Labels in place of senders' and receivers' addresses, which identify people's devices."""

import ipaddress
import itertools
import re
from dataclasses import replace

import numpy as np

from csisurvey.capture.routing import SENDER_PREFIX, sender_address
from csisurvey.radio.senders import FIRST_LABEL, WRITTEN_ADDRESS, is_injector, is_label, label
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording
from csisurvey.survey.surveyed_sender import heard_in

LOOSE_ADDRESS = re.compile(r"(?=([0-9a-f]{2}(?:[:._ -]?[0-9a-f]{2}){5}))", re.IGNORECASE)  # counts only if heard


def with_senders(recording: Recording, changes: dict[int, int]) -> Recording:
    """Return a recording with some senders replaced, or the recording itself where there are no changes."""
    if not changes:
        return recording
    meta = recording.packets.meta.copy()
    for old, new in changes.items():
        meta["sender"][recording.packets.meta["sender"] == old] = new
    return Recording(replace(recording.packets, meta=meta), recording.row)


class Aliases:
    """Numbers a project's senders, and the receivers that are called by their IP address. With `keep`, it does not."""

    def __init__(self, project: Project, keep: bool) -> None:
        self.keep = keep
        self._aliases: dict[int, int] = {}
        self._count = 0
        # The surveyed device comes first, with one number even if the project knows it by a label and an address.
        for same in project.surveyed_senders.values():
            first = self.sender(same[0])
            if not keep:
                self._aliases |= dict.fromkeys(same, first)
        if self._aliases:
            self._count = max(self._count, 1)  # beside an injector too, no neighbour is ever sender 1
        for sender in (project.options.sender, *heard_in(project.captures.values())):
            self.sender(sender)
        names = dict.fromkeys(node.name for node in project.nodes.values())
        free = (name for number in itertools.count(1) if (name := f"host {number}") not in names)
        self._hosts = dict(zip(filter(_is_ip_address, names), free, strict=False))

    def sender(self, sender: int) -> int:
        """Return the address that stands for a sender. The injector's is the same everywhere, so it stays."""
        if self.keep or not sender or is_injector(sender):
            return sender
        if sender not in self._aliases:
            self._count += 1
            self._aliases[sender] = FIRST_LABEL + self._count
        return self._aliases[sender]

    def recording(self, recording: Recording) -> Recording:
        sent_by = recording.packets.meta["sender"]
        one_sender = (sent_by == sent_by[:1]).all()  # usual, and far quicker than sorting
        senders = (sent_by[:1] if one_sender else np.unique(sent_by)).tolist()
        return with_senders(recording, {old: self.sender(old) for old in senders if self.sender(old) != old})

    def name(self, alias: int) -> str:
        """Name a sender that has been through `sender`."""
        return f"sender {alias - FIRST_LABEL}" if not self.keep and is_label(alias) else label(alias)

    def text(self, text: str) -> str:
        """Replace the addresses in a name or a note."""
        if self.keep:
            return text
        for host, name in self._hosts.items():
            if host in text:
                text = re.sub(rf"(?<!\d){re.escape(host)}(?!\d)", name, text)
        if len(text) < len("a4c3f0857e21"):
            return text
        text = WRITTEN_ADDRESS.sub(lambda match: self._name_of(match[0]), text)
        for written in LOOSE_ADDRESS.findall(text):
            if _number(written) in self._aliases:
                text = text.replace(written, self._name_of(written))
        return text

    def _name_of(self, written: str) -> str:
        address = _number(written)
        return written if (alias := self.sender(address)) == address else self.name(alias)

    def node_address(self, address: str) -> str:
        """Replace an access point's address, and drop a receiver's, which names a machine on the user's network."""
        if self.keep or address.startswith("simulator/"):
            return address
        if access_point := re.fullmatch(f"{SENDER_PREFIX}([0-9a-f]{{1,16}})", address):
            return sender_address(self.sender(int(access_point[1], 16)))
        return ""


def _number(address: str) -> int:
    return int(re.sub("[:._ -]", "", address), 16)


def _is_ip_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
