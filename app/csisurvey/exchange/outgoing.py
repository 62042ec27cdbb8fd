"""A project as every export sees it: described, and with labels for addresses unless those were asked for."""

from __future__ import annotations

import zipfile
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from csisurvey.exchange.aliases import Aliases
from csisurvey.exchange.extras import MANIFEST, PREFIX, VERSION, Manifest
from csisurvey.radio.senders import is_label
from csisurvey.survey.items import Capture
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording

HARDWARE = {"intel5300": "Intel 5300", "esp32": "ESP32", "dataset": "unknown (imported from a dataset)"}
COORDINATES = "Metres on the floor plan, x to the right and y up. Not longitude and latitude."


class Outgoing:
    """`contents` is for names and descriptions. Its items have the project's ids; its blobs are the extras' names."""

    def __init__(self, project: Project, addresses: bool) -> None:
        self.project, self.aliases = project, Aliases(project, keep=addresses)
        self.manifest = self._manifest()
        self.contents = self.manifest.contents()
        self.floor_labels = self.manifest.floor_labels()

    @cached_property
    def hardware(self) -> set[str]:
        """What recorded the survey. Only a recording says, so one is read for each kind of packet."""
        feeds = (feed for capture in self.project.captures.values() for feed in capture.feeds.values())
        blob_of = {(k.width_mhz, k.subcarriers, k.antennas, k.phase): feed.blob for feed in feeds for k in feed.kinds}
        return {Recording.from_bytes(self.project.blob(blob)).packets.hardware for blob in blob_of.values()}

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
            "hardware": sorted(HARDWARE[name] for name in self.hardware),
            "senders": "True addresses" if self.aliases.keep else "Labels: sender N has the address 02:00:00:00:00:0N",
        } | details

    def write_capture(self, file: zipfile.ZipFile, capture: Capture, recordings: Mapping[str, Recording]) -> None:
        """Add some of a capture's recordings, and its path, to the extras."""
        for node, feed in zip(capture.feeds, self.contents.captures[capture.id].feeds.values(), strict=True):
            if node in recordings:
                labelled = self.aliases.recording(recordings[node])
                unchanged = labelled is recordings[node]
                data = self.project.blob(capture.feeds[node].blob) if unchanged else labelled.to_bytes()
                _write_bytes(file, PREFIX + feed.blob, data)
        if capture.path:
            _write_bytes(file, PREFIX + self.contents.captures[capture.id].path, self.project.blob(capture.path))

    def write_manifest(self, file: zipfile.ZipFile, **listing: Any) -> None:
        """Finish the extras. `listing` says how the standard part of the export relates to them."""
        for original, floor in zip(self.project.floors.values(), self.manifest.floors, strict=True):
            if original.plan and floor.plan:
                _write_bytes(file, PREFIX + floor.plan.blob, self.project.blob(original.plan.blob))
        for track in self.manifest.tracks:
            _write_bytes(file, PREFIX + track.blob, self.project.blob(self.project.tracks[track.id].blob))
        _write_bytes(file, MANIFEST, msgspec.json.encode(replace(self.manifest, **listing)))

    def _manifest(self) -> Manifest:
        project, aliases = self.project, self.aliases
        accepted = tuple(filter(None, map(aliases.node_address, project.options.accepted)))
        surveyed = project.selection_if_any.senders if project.selection_if_any else {}
        labels = {node: next(filter(is_label, map(aliases.sender, names)), 0) for node, names in surveyed.items()}
        sender, sender_label = aliases.sender(project.options.sender), aliases.sender(project.options.sender_label)
        if is_label(sender):
            sender, sender_label = 0, sender
        manifest = Manifest(
            VERSION,
            replace(project.options, sender=sender, sender_label=sender_label, accepted=accepted),
            tuple(replace(f, plan=f.plan and replace(f.plan, blob=f"plan{f.id}")) for f in project.floors.values()),
            tuple(project.shapes.values()),
            tuple(replace(node, address=aliases.node_address(node.address)) for node in project.nodes.values()),
            tuple(project.zones.values()),
            tuple(project.points.values()),
            tuple(map(_renamed_blobs, project.captures.values())),
            tuple(replace(track, blob=f"track{track.id}") for track in project.tracks.values()),
            {node: label for node, label in labels.items() if label},
        )
        return msgspec.convert(self._without_addresses(msgspec.to_builtins(manifest)), Manifest)

    def _without_addresses(self, value: Any) -> Any:
        """Go through every name and note, since an access point is often called by its address."""
        if isinstance(value, str):
            return self.aliases.text(value)
        if isinstance(value, dict):
            return {self._without_addresses(key): self._without_addresses(item) for key, item in value.items()}
        return [self._without_addresses(item) for item in value] if isinstance(value, list | tuple) else value


def role_of(visits: Sequence[Capture]) -> str:
    """Say what a point is for: train, test, “train and test” or planned."""
    return " and ".join(sorted({visit.role for visit in visits}, reverse=True)) or "planned"


def _renamed_blobs(capture: Capture) -> Capture:
    """Name a capture's blobs for the extras. Its kinds of packet hold senders, and an import counts them again."""
    feeds = {
        node: replace(feed, blob=feed.blob and f"capture{capture.id}_{number}", kinds=())
        for number, (node, feed) in enumerate(capture.feeds.items(), 1)
    }
    return replace(capture, feeds=feeds, path=capture.path and f"walk{capture.id}")


def write_array(file: zipfile.ZipFile, name: str, array: np.ndarray) -> None:
    with file.open(f"{name}.npy", "w") as member:
        np.lib.format.write_array(member, array, allow_pickle=False)


def _write_bytes(file: zipfile.ZipFile, name: str, data: bytes) -> None:
    write_array(file, name, np.frombuffer(data, np.uint8))
