"""Labels in place of senders' addresses, which identify people's devices."""

import re
from dataclasses import replace

from csisurvey.capture.routing import SENDER_PREFIX
from csisurvey.radio.senders import ADDRESS_MASK, INJECTOR, label
from csisurvey.survey.contents import Contents
from csisurvey.survey.recording import Recording

FIRST = 0x02_00_00_00_00_00  # locally administered, so that a label is never a real device's address
ADDRESS = re.compile(r"(?<![0-9a-f])[0-9a-f]{2}([:-])(?:[0-9a-f]{2}\1){4}[0-9a-f]{2}(?![0-9a-f])", re.IGNORECASE)


class Aliases:
    """Numbers a project's senders from 1. With `keep`, it changes nothing."""

    def __init__(self, project: Contents, keep: bool) -> None:
        self.keep = keep
        self._numbers: dict[int, int] = {}
        heard = (kind.sender for c in project.captures.values() for feed in c.feeds.values() for kind in feed.kinds)
        for sender in dict.fromkeys((project.options.sender, *heard)):
            self.sender(sender)

    def sender(self, sender: int) -> int:
        """Return the address that stands for a sender. The injector's is the same everywhere, so it stays."""
        if self.keep or not sender or sender & ADDRESS_MASK == INJECTOR:
            return sender
        return FIRST + self._numbers.setdefault(sender, len(self._numbers) + 1)

    def recording(self, recording: Recording) -> Recording:
        """Return the recording itself where none of its senders changes."""
        senders = recording.packets.meta["sender"]
        changes = {old: new for old in set(senders.tolist()) if (new := self.sender(old)) != old}
        if not changes:
            return recording
        meta = recording.packets.meta.copy()
        for old, new in changes.items():
            meta["sender"][senders == old] = new
        return Recording(replace(recording.packets, meta=meta), recording.row)

    def name(self, alias: int) -> str:
        """Name a sender that has been through `sender`."""
        return f"sender {alias - FIRST}" if not self.keep and 0 < alias - FIRST <= len(self._numbers) else label(alias)

    def text(self, text: str) -> str:
        """Replace the addresses in a name or a note."""

        def replacement(match: re.Match[str]) -> str:
            address = int(re.sub("[:-]", "", match[0]), 16)
            return match[0] if (alias := self.sender(address)) == address else self.name(alias)

        return text if self.keep else ADDRESS.sub(replacement, text)

    def node_address(self, address: str) -> str:
        """Replace an access point's address, and drop a receiver's, which names a machine on the user's network."""
        if self.keep or address.startswith("simulator/"):
            return address
        if access_point := re.fullmatch(f"{SENDER_PREFIX}([0-9a-f]{{1,16}})", address):
            return f"{SENDER_PREFIX}{self.sender(int(access_point[1], 16)):x}"
        return ""
