"""How the service is doing, in words that hold no address and no path. docs/service.md describes the fields."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

import msgspec

from csisurvey.capture.hub import Hub
from csisurvey.capture.routing import playback_of
from csisurvey.survey.devices import SURVEYED_DEVICE
from csisurvey.tracking.faults.fault import Fault, messages
from csisurvey.tracking.followed import SURVEYED, UNNAMED
from csisurvey.tracking.messages import Fix
from csisurvey.tracking.rough import CAUTION
from csisurvey.tracking.session import MISFIT_CAUSES, TrackingSession
from csisurvey.wording import listed

OFFLINE = "Offline:"  # begins the problem that names such receivers

Labelled = Callable[[str], str]
"""Puts labels in place of the addresses in a text. A node may be called by its address."""


class ReceiverHealth(msgspec.Struct, frozen=True):
    name: str
    online: bool
    packets_a_second: float = 0.0
    packets: int = 0
    lost: int = 0
    fault: str = ""


class Status(msgspec.Struct, frozen=True, tag="status"):
    status: Literal["ok", "degraded", "failed"]
    problems: tuple[str, ...]
    model: str
    trained: float
    stale: bool
    revision: int  # changes when the project has, so that a reader knows to ask for the plan and the names again
    receivers: tuple[ReceiverHealth, ...]


def devices(session: TrackingSession) -> dict[str, Fix | None]:
    """Return each device's latest fix by its name. One with no name is left out until it has a fix."""
    latest = {fix.name: fix for fix in session.announcer.latest().values()}
    return dict.fromkeys(session.followed.names.values()) | latest


def expected_devices(session: TrackingSession) -> dict[str, Fix | None]:
    """Add the surveyed device before its first fix, or each restart would remove it from Home Assistant."""
    followed, context = session.followed, session.context
    # Where the survey does not hold its address, it may well be one of the named devices.
    expected = not followed.names or (context and context.knows_address)
    return ({followed.name(SURVEYED): None} if expected else {}) | devices(session)


def describe_device(name: str, fix: Fix | None) -> dict[str, Any]:
    if fix:
        return msgspec.to_builtins(fix)
    return {"type": "fix"} | dict.fromkeys(Fix.__struct_fields__) | {"name": name, "sender": name, "quiet": True}


def receivers(hub: Hub, nodes: Iterable[str], faults: Iterable[Fault], labelled: Labelled) -> list[ReceiverHealth]:
    """Describe the model's nodes. One that has never connected is offline too."""
    feeding = {node: status for status in hub.receivers() for node in status.nodes}
    faulty = {fault.receiver: labelled(messages([fault])[0]) for fault in faults}
    described = []
    for node in dict.fromkeys(nodes):
        if status := feeding.get(node):
            counts = round(status.rate_hz, 1), status.packets, status.lost
            described.append(ReceiverHealth(labelled(node), status.online, *counts, faulty.get(node, "")))
        else:
            described.append(ReceiverHealth(labelled(node), online=False))
    return described


def tracking_problems(session: TrackingSession, hub: Hub, health: list[ReceiverHealth]) -> list[str]:
    """Say what keeps fixes from being made, or from being right."""
    problems = [CAUTION if session.rough else "", session.mismatch, *messages(session.faults)]
    if not session.mismatch and (names := session.announcer.fitting_nowhere()):
        problems.append(f"The CSI of {listed(names)} fits nowhere in the survey. {MISFIT_CAUSES}")
    if (playback := playback_of(hub.routes())) and playback.state == "ended":
        problems.append("The replay has ended.")
    elif offline := [receiver.name for receiver in health if not receiver.online]:
        problems.append(f"{OFFLINE} {', '.join(offline)}.")
        if any(status.online and not status.accepted for status in hub.receivers()):
            problems.append("A receiver that the project has not accepted is sending. Accept it in the window.")
    problems.append(_only_strangers(session, hub))
    return [problem for problem in problems if problem]


def _only_strangers(session: TrackingSession, hub: Hub) -> str:
    """Say so if senders are heard and none can give a fix, as when the survey came from an export with no addresses."""
    heard = {status.sender for status in hub.senders()}
    if not heard or UNNAMED in heard:
        return ""
    if fixed := {route.fixed_sender for route in hub.routes().values()} - {None}:
        advice = "Senders are heard, but none of the survey's fixed ones. Accept them as its nodes in the window."
        return advice if fixed.isdisjoint(heard) else ""
    named_others = session.followed.named.keys() - {SURVEYED_DEVICE}
    if named_others or session.announcer.latest() or not session.tracker or session.tracker.senders:
        return ""
    return (
        "None of the transmitters that are heard is known to be the surveyed one. "
        "Name those to follow, in the window or with csi-survey devices."
    )
