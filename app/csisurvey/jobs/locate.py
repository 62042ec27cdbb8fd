"""Placing a dataset, or logs that were recorded together, with a stored model. It only reads the project."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.progress import Progress, silent
from csisurvey.radio.logs import read_log
from csisurvey.radio.senders import evident_sender, named_sender, spelling
from csisurvey.survey.arrangement import Listening, arrange
from csisurvey.survey.assemble import fill
from csisurvey.survey.carried import split_by_sender
from csisurvey.survey.dataset import Dataset, Link
from csisurvey.survey.items import Senders
from csisurvey.survey.links import mismatch
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording, align
from csisurvey.survey.surveyed_sender import SenderNeeded, transmitter_of
from csisurvey.tracking.context import ModelContext, on_any_channel
from csisurvey.tracking.faults.fault import messages
from csisurvey.tracking.given_logs import UNNAMED, Logs, named_logs
from csisurvey.tracking.loading import load_locator
from csisurvey.tracking.locator import Located, choose_model


class Answer(NamedTuple):
    located: Located
    notes: list[str]


class Query:
    """One of a project's models, ready to place packets in today's coordinates."""

    def __init__(self, project: Project, model: str | None = None) -> None:
        self._stored = choose_model(project, model)
        self._context = ModelContext.of(project, self._stored)
        self._locator = load_locator(project, self._stored)
        self.nodes = list(dict.fromkeys(link.node for link in self._locator.links))
        self._other_nodes = [node.name for node in project.nodes.values() if node.name not in self.nodes]
        self._notes = list(self._locator.notes)
        if project.is_stale(self._stored):
            self._notes.append(f"The {self._stored.name} model is stale: the survey has changed since it was trained.")

    def locate(
        self,
        data: Dataset | Logs,
        window: int,
        track: bool,
        sender: str | None = None,
        progress: Progress = silent,
        smooth: bool = False,
    ) -> Answer:
        """Place every `window` packets. `sender` names the transmitter to follow in logs."""
        notes = list(self._notes)
        if isinstance(data, Dataset):
            if sender is not None:
                raise SurveyError("A dataset does not name its senders, so none can be chosen.")
            off_channel = np.zeros(len(data), bool)
        else:
            data, off_channel = self._read(data, sender, notes)
        located = self._locator.locate(data, window, track, progress, smooth)
        notes += _notes_on_faults(located)
        fits = located.fits & ~off_channel[located.packet]
        return Answer(replace(located, fixes=self._context.carried_along(located.fixes), fits=fits), notes)

    def _read(self, logs: Logs, sender: str | None, notes: list[str]) -> tuple[Dataset, np.ndarray]:
        """Return the logs as one capture, and which of its rows were heard on another channel than the survey."""
        logs = named_logs(logs, self.nodes, self._other_nodes, receiver_carried=bool(self._fixed_senders()))
        streams = {}
        for node, path in logs.items():
            decoded = read_log(path)
            if decoded.skipped_bytes:
                notes.append(f"{Path(path).name}: skipped {decoded.skipped_bytes:,} damaged bytes.")
            if node in self._other_nodes:
                notes.append(f"{node} is not used: it heard nothing in the survey that the model was trained on.")
            else:
                streams[node] = decoded.packets
        listening: Listening
        if UNNAMED in streams:
            recordings, listening = split_by_sender(streams[UNNAMED], self._fixed_senders())
        else:
            recordings, listening = align(streams), dict.fromkeys(streams)
        if missing := [node for node in self.nodes if node not in listening]:
            notes.append(f"Taken to be offline, since no log was given: {', '.join(missing)}.")
        links = on_any_channel(self._locator.links)
        arrangement = arrange(recordings, links, listening, self._senders(recordings, sender))
        unused = _unused_logs(recordings, links)
        if not len(arrangement.rows):
            nothing = "The logs hold no packets of the kind that the model was trained on."
            raise SurveyError(" ".join([nothing, *unused]))
        notes += unused
        off_channel = np.zeros(len(arrangement.rows), bool)
        for link, packet, heard in zip(links, arrangement.packet.T, arrangement.heard.T, strict=True):
            if heard.any():
                channels = recordings[link.node].packets.meta["channel"][packet]
                for channel in np.unique(channels[heard]).tolist():
                    if change := self._context.changed_channel({link.node: channel}):
                        off_channel |= heard & (channels == channel)
                        notes.append(f"The logs do not compare with the survey: {change}.")
        return fill(recordings, links, arrangement), off_channel

    def _fixed_senders(self) -> dict[int, str]:
        """Return each sender's node, if the survey's nodes are the senders and its receiver was carried."""
        senders = self._stored.selection.senders
        if transmitter_of(senders):
            return {}
        return {sender: node for node in self.nodes for sender in senders.get(node, ())}

    def _senders(self, recordings: Mapping[str, Recording], named: str | None) -> Senders:
        """Return whom to follow. Nobody is taken for the surveyed device just because no other is heard."""
        heard: Counter[int] = Counter()
        for recording in recordings.values():
            here: Counter[int] = Counter()
            for kind in recording.kinds():
                here[kind.sender] += kind.packets
            heard |= here
        del heard[0]
        if named is not None:
            if (chosen := named_sender(named, heard)) not in heard:
                raise SenderNeeded(f"The logs hold no packet from {spelling(chosen)}.", heard)
            return dict.fromkeys(self.nodes, (chosen,))
        if not heard:
            return {}
        if fixed := self._fixed_senders():
            if fixed.keys().isdisjoint(heard):
                raise SurveyError(f"The logs hold none of the survey's senders: {', '.join(map(spelling, fixed))}.")
            return self._stored.selection.senders
        surveyed = self._context.transmitter or (evident_sender([heard]),)
        if followed := next((sender for sender in surveyed if sender in heard), 0):
            return dict.fromkeys(self.nodes, (followed,))
        if self._context.transmitter and not self._context.knows_address:
            raise SenderNeeded("The survey came from an export that left out its transmitter's address.", heard)
        if self._context.transmitter:
            raise SenderNeeded(
                f"The logs hold no packet from the surveyed transmitter, {spelling(surveyed[0])}.", heard
            )
        raise SenderNeeded("The logs hold several transmitters, and the survey does not name its own.", heard)


def _unused_logs(recordings: Mapping[str, Recording], links: Sequence[Link]) -> list[str]:
    """Say which nodes have packets, but none of the surveyed kind."""
    notes = []
    for node, link in {link.node: link for link in links if link.node in recordings}.items():
        faults = [mismatch(kind, link) for kind in recordings[node].kinds()]
        if faults and all(faults):
            notes.append(f"{node} is not used: its packets have {faults[0]}, unlike the survey's.")
    return notes


def _notes_on_faults(located: Located) -> list[str]:
    counts = Counter(text for faults in located.faults for text in messages(faults))
    return [f"In {count:,} of {len(located.faults):,} windows: {text}" for text, count in counts.items()]
