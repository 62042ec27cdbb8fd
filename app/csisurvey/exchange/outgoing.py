"""A project as every export sees it: described, and with labels for addresses unless those were asked for."""

from __future__ import annotations

import zipfile
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from csisurvey.exchange.aliases import Aliases
from csisurvey.exchange.extras import MANIFEST, PREFIX
from csisurvey.exchange.manifest import VERSION, Manifest, RawForm
from csisurvey.exchange.record_files import write_array
from csisurvey.radio.codecs.registry import title_of
from csisurvey.radio.senders import is_label
from csisurvey.site.layout import Floor
from csisurvey.survey.items import Capture, Options, Senders, hardware_in
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording
from csisurvey.survey.surveyed_sender import transmitter_of

COORDINATES = "Metres on the floor plan, x to the right and y up. Not longitude and latitude."


class Outgoing:
    """`contents` is for names and descriptions. Its items have the project's ids; its blobs are the extras' names."""

    def __init__(self, project: Project, addresses: bool) -> None:
        self.project = project
        self.aliases = Aliases(project, keep=addresses)
        self._forms: dict[str, RawForm] = {}
        self.manifest = self._manifest()
        self.contents = self.manifest.contents()
        self.floor_labels = self.manifest.floor_labels()

    @cached_property
    def hardware(self) -> set[str]:
        """What recorded the survey."""
        return hardware_in(self.project.captures.values())

    def setups(self) -> list[dict[str, Any]]:
        """List each set-up with the captures made under it."""
        groups: dict[bytes, dict[str, Any]] = {}
        for capture in self.manifest.captures:
            if (key := msgspec.json.encode(capture.setup)) not in groups:
                positions = {
                    name: {"floor": self.floor_labels.get(floor), "x": x, "y": y}
                    for name, (floor, x, y) in capture.setup.positions.items()
                }
                groups[key] = msgspec.to_builtins(capture.setup) | {"positions": positions, "captures": []}
            groups[key]["captures"].append(capture.id)
        return list(groups.values())

    def about(self, **details: object) -> dict[str, Any]:
        """Describe the export."""
        return {
            "made_by": f"CSI Survey {version('csi-survey')}",
            "exported": datetime.now(UTC).isoformat(timespec="seconds"),
            "simulated": self.project.simulated,
            "coordinates": COORDINATES,
            "hardware": sorted(title_of(name) for name in self.hardware),
            "senders": "True addresses" if self.aliases.keep else "Labels: sender N has the address 02:00:00:00:00:0N",
        } | details

    def about_every_capture(self, **details: object) -> dict[str, Any]:
        """Describe a file that may hold any capture, so that real and simulated ones can lie side by side."""
        simulated = [capture.id for capture in self.project.captures.values() if capture.simulated]
        return self.about(simulated_captures=simulated, **details)

    def recording_name(self, capture: Capture, node: str) -> str:
        """Return the `Feed.blob` that stands in the export for a recording of one of the project's captures."""
        return _recording_name(capture, list(capture.feeds).index(node))

    def write_capture(self, file: zipfile.ZipFile, capture: Capture, recordings: Mapping[str, Recording]) -> None:
        """Add a capture's path, and the form of its recordings, to the extras. Its packets go elsewhere."""
        for node, recording in recordings.items():
            self._forms[self.recording_name(capture, node)] = RawForm.of(recording.packets)
        if capture.path:
            write_bytes(file, PREFIX + self.contents.captures[capture.id].path, self.project.blob(capture.path))

    def write_manifest(self, file: zipfile.ZipFile, **listing: Any) -> None:
        """Finish the extras. `listing` says how the standard part of the export relates to them."""
        for original, floor in zip(self.project.floors.values(), self.manifest.floors, strict=True):
            if original.plan and floor.plan:
                write_bytes(file, PREFIX + floor.plan.blob, self.project.blob(original.plan.blob))
        for track in self.manifest.tracks:
            write_bytes(file, PREFIX + track.blob, self.project.blob(self.project.tracks[track.id].blob))
        write_bytes(file, MANIFEST, msgspec.json.encode(replace(self.manifest, forms=self._forms, **listing)))

    def _manifest(self) -> Manifest:
        project, aliases = self.project, self.aliases
        surveyed = project.surveyed_senders
        senders = {node: tuple(dict.fromkeys(map(aliases.sender, names))) for node, names in surveyed.items()}
        manifest = Manifest(
            VERSION,
            self._options(senders),
            tuple(map(_renamed_plan, project.floors.values())),
            tuple(project.shapes.values()),
            tuple(replace(node, address=aliases.node_address(node.address)) for node in project.nodes.values()),
            tuple(project.zones.values()),
            tuple(project.points.values()),
            tuple(map(_renamed_blobs, project.captures.values())),
            tuple(replace(track, blob=f"track{track.id}") for track in project.tracks.values()),
            senders,
            requirements=tuple(project.requirements.values()),
        )
        if aliases.keep:
            return replace(manifest, devices=tuple(project.devices.values()))
        return msgspec.convert(_with_texts_replaced(msgspec.to_builtins(manifest), cache(aliases.text)), Manifest)

    def _options(self, senders: Senders) -> Options:
        options, aliases = self.project.options.with_connections_of(Options()), self.aliases
        if aliases.keep:
            return options
        accepted = tuple(filter(None, map(aliases.node_address, options.accepted)))
        if transmitter := transmitter_of(senders):
            sender, sender_label = (0, transmitter[0]) if is_label(transmitter[0]) else (transmitter[0], 0)
        else:
            sender, sender_label = aliases.sender(options.sender), aliases.sender(options.sender_label)
            if is_label(sender):
                sender, sender_label = 0, sender
        return replace(options, sender=sender, sender_label=sender_label, accepted=accepted)


def _with_texts_replaced(value: Any, replaced: Callable[[str], str]) -> Any:
    """Go through every name and note, since an access point is often called by its address."""
    if isinstance(value, str):
        return replaced(value)
    if isinstance(value, dict):
        return {replaced(key): _with_texts_replaced(item, replaced) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_with_texts_replaced(item, replaced) for item in value]
    return value


def role_of(visits: Sequence[Capture]) -> str:
    """Say what a point is for: train, test, “train and test” or planned."""
    return " and ".join(sorted({visit.role for visit in visits}, reverse=True)) or "planned"


def _recording_name(capture: Capture, feed_index: int) -> str:
    return f"capture{capture.id}_{feed_index + 1}"


def _renamed_blobs(capture: Capture) -> Capture:
    """Name a capture's blobs for the extras. Its kinds of packet hold senders, and an import counts them again."""
    feeds = {
        node: replace(feed, blob=_recording_name(capture, index) if feed.blob else "", kinds=())
        for index, (node, feed) in enumerate(capture.feeds.items())
    }
    return replace(capture, feeds=feeds, path=f"walk{capture.id}" if capture.path else "")


def _renamed_plan(floor: Floor) -> Floor:
    return replace(floor, plan=replace(floor.plan, blob=f"plan{floor.id}")) if floor.plan else floor


def write_bytes(file: zipfile.ZipFile, name: str, data: bytes) -> None:
    write_array(file, name, np.frombuffer(data, np.uint8))
