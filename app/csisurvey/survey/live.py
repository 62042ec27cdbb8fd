"""A project and its live packets: which of them it admits, and storing a recording of them."""

from collections.abc import Iterable, Mapping

import numpy as np
from msgspec.structs import replace

from csisurvey.capture.hub import ReceiverStatus
from csisurvey.capture.recorder import Recorded
from csisurvey.capture.routing import SENDER_PREFIX, Routing
from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import is_label
from csisurvey.site.layout import Node
from csisurvey.survey.choices import change_setup, choose_sender
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Capture, Point, Role
from csisurvey.survey.listening import spans_during
from csisurvey.survey.project import Edit, Project
from csisurvey.survey.recording import Recording, row_times
from csisurvey.survey.surveyed_sender import transmitter_of


def routing_of(project: Project, simulating: bool = False) -> Routing:
    """With no transmitter chosen, the one that an imported survey shows is still the only one to capture."""
    options = project.options
    sender = options.sender
    if not (sender or simulating or project.simulated) and (selection := project.selection_if_any):
        sender = next((name for name in transmitter_of(selection.senders) if not is_label(name)), 0)
    nodes = {node.address: node.name for node in project.nodes.values() if node.address}
    return Routing(options.setup.carried == "receiver", sender, frozenset(options.accepted), nodes)


def accept(project: Project, address: str, name: str | None) -> None:
    """Let a receiver or access point into the survey, as the node `name`. A carried receiver is no node."""
    with project.edit("Accept receiver") as edit:
        accepted = dict.fromkeys(edit.options.accepted)
        for node in list(edit.nodes.values()):
            if node.name == name:
                accepted.pop(node.address, None)  # or the radio that it replaces would come back as a new node
                edit.change(node, address=address)
            elif node.address == address:
                edit.change(node, address="")
        if name and not any(node.name == name for node in edit.nodes.values()):
            edit.put(Node(name, address=address))
        if not address.startswith(SENDER_PREFIX):
            accepted[address] = None
        edit.change(edit.options, accepted=tuple(accepted))


def refuse(project: Project, address: str) -> None:
    with project.edit("Stop accepting receiver") as edit:
        edit.change(edit.options, accepted=tuple(each for each in edit.options.accepted if each != address))
        _change_address(edit, address, "")


def accept_by_key(project: Project, receivers: Iterable[ReceiverStatus]) -> None:
    """Once a receiver that was accepted by its IP address has proved the key, accept nothing but that proof."""
    for status in receivers:
        address, keyless = status.receiver.address, status.source.keyless_address(status.receiver)
        if keyless and keyless in project.options.accepted and address not in project.options.accepted:
            with project.edit("Accept receiver by its key", undoable=False) as edit:
                accepted = tuple(address if each == keyless else each for each in edit.options.accepted)
                edit.change(edit.options, accepted=accepted)
                _change_address(edit, keyless, address)


def _change_address(edit: Edit, old: str, new: str) -> None:
    for node in list(edit.nodes.values()):
        if node.address == old:
            edit.change(node, address=new)


def sole_channel(heard: Iterable[Packets]) -> int:
    """Return the channel that receivers report; 0 if none does, or if they differ."""
    channels = {channel for packets in heard for channel in np.unique(packets.meta["channel"]).tolist()} - {0}
    return channels.pop() if len(channels) == 1 else 0


def store_recorded(
    edit: Edit, floor: int, where: Point | np.ndarray, recorded: Recorded, rows: Mapping[str, Recording], role: Role
) -> Capture:
    """Add a live capture, given its packets as matched into `rows`. The channel that they report enters the set-up."""
    if recorded.sender and not edit.options.sender and not recorded.simulated:
        choose_sender(edit, recorded.sender)  # so that later captures cannot drift to another
    channel = sole_channel(recording.packets for recording in rows.values())
    if channel and channel != edit.options.setup.channel:
        change_setup(edit, replace(edit.options.setup, channel=channel))
    times = row_times(rows)
    listening = {node: spans_during(intervals, times) for node, intervals in recorded.listening.items()}
    started = recorded.started
    return add_capture(edit, floor, where, rows, listening, role=role, started=started, simulated=recorded.simulated)
