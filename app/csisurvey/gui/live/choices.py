"""The project's choices about live packets: reading them for the hub, and changing them."""

from csisurvey.capture.routing import SENDER_PREFIX, Routing
from csisurvey.site.layout import Node
from csisurvey.survey.project import Project


def routing_of(project: Project) -> Routing:
    options = project.options
    nodes = {node.address: node.name for node in project.nodes.values() if node.address}
    return Routing(options.setup.carried == "receiver", options.sender, frozenset(options.accepted), nodes)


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
        for node in list(edit.nodes.values()):
            if node.address == address:
                edit.change(node, address="")


def choose_sender(project: Project, sender: int) -> None:
    with project.edit("Choose transmitter") as edit:
        edit.change(edit.options, sender=sender)
