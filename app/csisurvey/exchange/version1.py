"""Reading exports of format version 1, whose extras hold a whole second copy of the packets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import asdict, replace

from csisurvey.errors import SurveyError
from csisurvey.exchange.limits import MAX_CSI_SHAPE
from csisurvey.exchange.manifest import Manifest
from csisurvey.survey import version1 as project_version1
from csisurvey.survey.items import Capture, Senders
from csisurvey.survey.recording import Recording, row_count
from csisurvey.survey.surveyed_sender import surveyed_senders

if TYPE_CHECKING:
    from csisurvey.exchange.extras import Extras


class _Manifest(Manifest, frozen=True):
    captures: tuple[project_version1.Capture, ...]  # type: ignore[assignment]
    senders: dict[str, int] = msgspec.field(default_factory=dict)  # type: ignore[assignment]


def read_manifest(text: bytes) -> Manifest:
    """Its `senders` are dropped. They named each node's busiest sender, which may have been a neighbour."""
    old = msgspec.json.decode(text, type=_Manifest)
    live_nodes = {node.name for node in old.nodes if node.address}
    captures = tuple(project_version1.upgraded_capture(capture, live_nodes) for capture in old.captures)
    fields = asdict(old)
    fields.update(options=project_version1.upgraded_options(old.options), captures=captures, senders={})
    return Manifest(**fields)


def holds_copy(extras: Extras, capture: Capture) -> bool:
    """The copy was left out where `csi` already was the raw record."""
    return all(extras.holds(feed.blob) for feed in capture.feeds.values() if feed.blob)


def copy_of(extras: Extras, capture: Capture) -> dict[str, Recording]:
    found = {node: Recording.from_bytes(extras.blob(feed.blob)) for node, feed in capture.feeds.items() if feed.blob}
    if not row_count(found) == capture.rows <= MAX_CSI_SHAPE["packets"]:
        raise extras.damaged(f"capture {capture.id} does not hold the packets that it lists")
    return found


def unlisted_copies(extras: Extras) -> Iterator[tuple[Capture, Mapping[str, Recording]]]:
    """Yield the captures that the standard format had no room for, such as a folder's walks."""
    for capture in extras.manifest.unlisted_captures():
        yield capture, copy_of(extras, capture)


def senders_by_todays_rules(extras: Extras) -> Senders:
    """Work out who was surveyed from the packets themselves. It is empty if only the user can say."""
    training = []
    for capture in extras.manifest.captures:
        if capture.role == "train" and holds_copy(extras, capture):
            copy = copy_of(extras, capture)
            feeds = {node: replace(capture.feeds[node], kinds=recording.kinds()) for node, recording in copy.items()}
            training.append(replace(capture, feeds=feeds))
    try:
        return surveyed_senders(extras.contents, training)
    except SurveyError:
        return {}
