"""What the Track stage says about its state."""

from csisurvey.capture.routing import playback_of
from csisurvey.gui.workspace import Workspace
from csisurvey.service.line_feed import HOST, Publisher
from csisurvey.tracking.faults.fault import Fault, messages, most_are_wrong
from csisurvey.tracking.locator import Locator
from csisurvey.tracking.recorded import Sighting
from csisurvey.tracking.rough import CAUTION, TOO_FEW
from csisurvey.tracking.session import MISFIT_CAUSES, TrackingSession
from csisurvey.wording import counted


def hint(session: TrackingSession, workspace: Workspace, sightings: list[Sighting]) -> str:
    """Say what keeps the dot from being trusted, and what to do about it."""
    tracker = session.tracker
    moving = [sighting for sighting in sightings if not sighting.stopped]
    if not (workspace.project.models or session.rough):
        return f"There is no model to track with yet. Train one in the Train stage. {TOO_FEW}"
    if session.error:
        return session.error
    if not (tracker and tracker.locator):
        return "Loading the model…"
    playback = playback_of(workspace.hub.routes())
    if playback and playback.state != "playing":
        return workspace.hub.why_nothing()
    if session.mismatch and (moving or tracker.unusable):
        return session.mismatch
    if not moving:
        if not session.followed.heard and (reason := workspace.hub.why_nothing()):
            return reason
        if not set(tracker.senders) & {0, *session.followed.heard}:
            if session.followed.choice == "ours" and session.context and not session.context.knows_address:
                if session.rough:
                    return "Choose your transmitter in Receivers, or name it under Devices."
                return "The survey does not hold its transmitter's address. Choose yours in Receivers."
            return "No followed transmitter is heard, but another is. If it is yours, name it under Devices."
        nodes = dict.fromkeys(link.node for link in tracker.locator.links)
        return (
            f"Waiting for packets from the {'placed' if session.rough else 'surveyed'} receivers: {', '.join(nodes)}."
        )
    if faults := session.faults:
        if _most_are_wrong(faults, tracker.locator):
            return "Most receivers are not as they were surveyed, so no fix can be trusted. The dock lists them."
        return " ".join(messages(faults))
    if strange := [sighting for sighting in moving if not sighting.fits]:
        suspect = session.latest[strange[0].sender].suspect
        return f"The live CSI fits nowhere in the survey. {MISFIT_CAUSES} {suspect} fits worst."
    if session.rough:
        return CAUTION
    if playback:
        return "Tracking a replay, not live packets. The ring holds the device nine times in ten."
    if workspace.simulator and session.latest[moving[0].sender].simulated:
        if all(floor != workspace.floor for floor, _ in workspace.simulator.positions):
            return "The simulated transmitter is on another floor. Drag its hollow star to bring it here."
        return "Tracking simulated packets. Drag the transmitter, or let it wander. The ring holds it 9 times in 10."
    return "Tracking. The ring holds the device nine times in ten."


def notes(session: TrackingSession, stale: bool, sightings: list[Sighting]) -> str:
    lines = ["This model is stale: the survey has changed since it was trained."] if stale else []
    if session.tracker and session.tracker.locator:
        lines += session.tracker.locator.notes
    moving = [session.latest[sighting.sender] for sighting in sightings if not sighting.stopped]
    if moving and moving[0].offline:
        lines.append(f"Tracking without {', '.join(moving[0].offline)}: offline.")
    if moving and moving[0].faults and session.tracker and session.tracker.locator:
        faults = moving[0].faults
        if _most_are_wrong(faults, session.tracker.locator):
            lines += messages(faults)
        else:
            names = ", ".join(fault.receiver for fault in faults)
            lines.append(f"Tracking without {names}: faulty.")
    return "\n".join(lines)


def _most_are_wrong(faults: tuple[Fault, ...], locator: Locator) -> bool:
    return most_are_wrong(faults, len({link.node for link in locator.links}))


def readers(publisher: Publisher | None) -> str:
    if not publisher:
        return "Off. Nothing listens."
    return f"On {HOST}:{publisher.port}, with {counted(publisher.readers, 'reader')}."
