"""The choices that only the user can make about a survey: which transmitter, and which radio set-up."""

from pathlib import Path

from msgspec.structs import asdict, replace

from csisurvey.errors import SurveyError
from csisurvey.radio.senders import is_label, named_sender, spelling
from csisurvey.survey.items import Setup
from csisurvey.survey.project import Edit, Project
from csisurvey.survey.surveyed_sender import SenderNeeded, heard_in


def choose_sender(edit: Edit, sender: int) -> None:
    """Say which transmitter is surveyed. A label is kept apart too, for when the device's address is chosen later."""
    edit.change(edit.options, sender=sender, sender_label=sender if is_label(sender) else edit.options.sender_label)


def change_setup(edit: Edit, setup: Setup) -> None:
    """Put a set-up in force. Where it replaces a known value, captures that gave none were made under the old one.

    Otherwise imported logs, which state no channel or device, would compare with both.
    """
    old = asdict(edit.options.setup)
    replaced = {
        name: old[name]
        for name in ("channel", "width_mhz", "device", "height_m")
        if old[name] not in (None, "", getattr(setup, name)) and getattr(setup, name) not in (None, "")
    }
    for capture in list(edit.captures.values()):
        if unknown := {name: value for name, value in replaced.items() if getattr(capture.setup, name) in (None, "")}:
            edit.change(capture, setup=replace(capture.setup, **unknown))
    edit.change(edit.options, setup=setup)


def apply_choices(edit: Edit, sender: str | None, channel: int | None) -> None:
    """Take `--sender` and `--channel`, each of which must be among those that the captures hold."""
    if sender is not None:
        heard = heard_in(edit.captures.values())
        chosen = named_sender(sender, heard)
        if not heard:
            raise SurveyError("No packet of this survey names its sender, so none can be chosen.")
        if chosen not in heard:
            raise SenderNeeded(f"No capture holds a packet from {spelling(chosen)}.", heard)
        choose_sender(edit, chosen)
    if channel is not None:
        feeds = (feed for capture in edit.captures.values() for feed in capture.feeds.values())
        reported = sorted({kind.channel for feed in feeds for kind in feed.kinds} - {0})
        if channel not in reported:
            found = ", ".join(map(str, reported)) or "none, since their hardware does not report it"
            raise SurveyError(f"No log is on channel {channel}. They name: {found}.")
        edit.change(edit.options, setup=replace(edit.options.setup, channel=channel))


def remember_choices(path: Path, sender: str | None, channel: int | None) -> None:
    """Store the choices, if there are any, in a project that is not open."""
    if sender is not None or channel is not None:
        with Project.open(path) as project, project.edit("Choose what is surveyed") as edit:
            apply_choices(edit, sender, channel)
