"""Which of a capture's packets count, and where each link was listening. None of it needs any CSI decoded."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from csisurvey.survey.dataset import Link
from csisurvey.survey.items import Capture, Selection, Senders
from csisurvey.survey.listening import NEVER, Spans, rows_in, shown_by_log
from csisurvey.survey.recording import Recording, fitting

UNHEARD = -1
OTHER_KINDS = "another sender, width, stream count, channel or hardware"

Listening = Mapping[str, Spans | None]
"""By node, as `Feed.listening`. A node that is not listed is read from its log if it has one, and else was offline."""


class Arrivals(NamedTuple):
    """The little that an arrangement needs of a node's recording, so that a long one can be let go. All [packet]."""

    row: np.ndarray  # as `Recording.row`
    ours: np.ndarray  # whether it names the surveyed sender
    named: np.ndarray  # whether it names any sender
    fits: np.ndarray  # whether it has the form of the node's links

    @staticmethod
    def of(node: str, recording: Recording, links: Sequence[Link], senders: Senders) -> Arrivals:
        """At a node that `senders` does not list, any sender counts."""
        sender = recording.packets.meta["sender"]
        named = sender != 0
        ours = (sender == np.array(senders[node], np.uint64)[:, None]).any(axis=0) if node in senders else named
        link = next((link for link in links if link.node == node), None)  # a node's streams share their form
        fits = fitting(recording.packets, link) if link else np.zeros_like(named)
        return Arrivals(recording.row, ours, named, fits)


class Arrangement(NamedTuple):
    """Which packets of one capture go where in a dataset. It keeps the rows in which some link has a packet."""

    rows: np.ndarray  # [kept row] its number in the capture
    packet: np.ndarray  # [kept row, link] the packet's number in its node's recording, or UNHEARD
    online: np.ndarray  # [kept row, link]

    @staticmethod
    def of(arrivals: Mapping[str, Arrivals], links: Sequence[Link], listening: Listening) -> Arrangement:
        count = max((int(each.row.max(initial=-1)) + 1 for each in arrivals.values()), default=0)
        ours = _from_surveyed_sender(arrivals, count)
        packet = np.full((count, len(links)), UNHEARD, np.int32)
        for index, link in enumerate(links):
            if arrived := arrivals.get(link.node):
                (usable,) = np.nonzero(ours[link.node] & arrived.fits)
                packet[arrived.row[usable], index] = usable
        heard = packet != UNHEARD
        kept = heard.any(axis=1)
        online = heard.copy()
        for index in np.flatnonzero(~heard.all(axis=0)).tolist():
            node = links[index].node
            arrived = arrivals.get(node)
            if arrived and ours[node].any() and not heard[:, index].any():
                continue  # it heard our sender only in other forms
            spans = listening.get(node, None if arrived else NEVER)
            listened = _shown_by(arrived, kept) if spans is None else rows_in(spans, count)
            if arrived:
                # Our packet that came in another form says nothing of position, unlike one that never arrived.
                listened[arrived.row[ours[node]]] = False
            online[:, index] |= listened
        return Arrangement(np.flatnonzero(kept), packet[kept], online[kept])

    @property
    def heard(self) -> np.ndarray:
        return self.packet != UNHEARD


def arrange(
    recordings: Mapping[str, Recording], links: Sequence[Link], listening: Listening, senders: Senders
) -> Arrangement:
    arrivals = {node: Arrivals.of(node, recording, links, senders) for node, recording in recordings.items()}
    return Arrangement.of(arrivals, links, listening)


def arrange_capture(capture: Capture, recordings: Mapping[str, Recording], selection: Selection) -> Arrangement:
    return arrange(recordings, selection.links, listening_in(capture), selection.senders)


def listening_in(capture: Capture) -> Listening:
    return {node: feed.listening for node, feed in capture.feeds.items()}


def _shown_by(arrived: Arrivals | None, kept: np.ndarray) -> np.ndarray:
    """Return the rows [row] in which a logger ran. Other senders' packets show that too, but only if it heard them."""
    logged = np.zeros(len(kept), bool)
    if arrived:
        logged[arrived.row] = True
    ran = np.zeros(len(kept), bool)
    ran[kept | logged] = shown_by_log(logged[kept | logged])
    return ran


def _from_surveyed_sender(arrivals: Mapping[str, Arrivals], rows: int) -> dict[str, np.ndarray]:
    """Flag each node's packets that the surveyed sender sent, or that name no sender and cannot be another's."""
    ours = {node: arrived.ours for node, arrived in arrivals.items()}
    if all(arrived.named.all() for arrived in arrivals.values()):
        return ours
    strangers = {node: arrived.named & ~arrived.ours for node, arrived in arrivals.items()}
    our_rows, strangers_rows = np.zeros((2, rows), bool)
    for node, arrived in arrivals.items():
        our_rows[arrived.row[arrived.ours]] = True
        strangers_rows[arrived.row[strangers[node]]] = True
    may_be_ours = our_rows | ~strangers_rows
    for node, arrived in arrivals.items():
        if not strangers[node].any():
            ours[node] = arrived.ours | (~arrived.named & may_be_ours[arrived.row])
    return ours


def records_used(arrangement: Arrangement, links: Sequence[Link]) -> int:
    """Count the records behind an arrangement. One record fills a link for each of its streams."""
    return int(arrangement.heard[:, [link.stream == 0 for link in links]].sum())


def set_aside(captures: Iterable[Capture], used: int) -> list[str]:
    """Return a note if some of the captures' records were not used."""
    recorded = sum(kind.packets for capture in captures for feed in capture.feeds.values() for kind in feed.kinds)
    if used >= recorded:
        return []
    return [f"{recorded - used:,} of {recorded:,} records were set aside: {OTHER_KINDS}."]
