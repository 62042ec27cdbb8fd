"""The newest window of a live stream.

Receivers deliver with different delays, which at a high rate exceed a whole window. Waiting for the slowest would delay
the dot, and going without it would mistake it for silent. So each gives its own latest packets, over the same length
of time, and they are laid side by side unmatched.
"""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from itertools import chain
from operator import sub
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from csisurvey.capture.history import PAUSE_GAPS
from csisurvey.capture.hub import STILL_LISTENING_S
from csisurvey.models.model import WINDOW
from csisurvey.radio.packets import Packets
from csisurvey.survey.assemble import empty_csi, kept_csi
from csisurvey.survey.dataset import Link, Windows, links_by_node, without_unknown_levels
from csisurvey.survey.recording import fitting

LONGEST_WINDOW_S = 15.0  # room for a ping a second
MOST_DELAY_S = 0.3  # behind the promptest receiver
PAUSE_S = 1.0  # a shorter gap never splits a window, however fast the sender is
SEARCHED_FIRST = 4 * WINDOW  # packets; searching only these is quicker, and nearly always enough


class _Latest(NamedTuple):
    """A window's worth at most of one node's packets, of the kind that was surveyed."""

    rows: list[int]  # among the packets of its `_Group`
    time_s: list[float]


class _Group(NamedTuple):
    """Nodes with the same form of packet. They are decoded together, which takes little longer than one."""

    link: Link  # of any one of them
    packets: Packets
    latest: dict[str, _Latest]  # of those that have any


class NewestWindow:
    """Hands out windows of one sender that never overlap, and skips whatever it was too slow for."""

    def __init__(self, links: tuple[Link, ...]) -> None:
        self._links = links
        self._links_of = links_by_node(links)
        self._form_of = _forms(links)
        self._used = dict.fromkeys(self._links_of, 0.0)  # the time of each node's last packet used
        self._start_s = 0.0
        self.unusable = False  # packets arrive, but none of the surveyed kind
        self.missing = WINDOW  # packets that some node must hear before `take` is worth calling again

    @property
    def horizon_s(self) -> float:
        """How far back the next window can reach."""
        return min(time.time() - self._start_s + MOST_DELAY_S, LONGEST_WINDOW_S)

    def take(self, packets: Mapping[str, Packets], listening_since: Mapping[str, float]) -> Windows | None:
        """Return one window from each node's recent packets, or None unless a node has a whole new one.

        `listening_since` names the nodes that are listening now, and says when each began.
        """
        heard = {node: packets[node] for node in self._links_of if node in packets}
        groups = self._grouped(heard)
        times = {node: latest.time_s for group in groups for node, latest in group.latest.items()}
        new = max((len(own) - bisect_right(own, self._used[node]) for node, own in times.items()), default=0)
        self.unusable = not new and any(
            np.count_nonzero(each.meta["time_s"] > self._used[node]) >= WINDOW for node, each in heard.items()
        )
        spans = [own[-1] - own[0] for node, own in times.items() if self._is_whole(node, own)]
        self.missing = WINDOW if spans else max(WINDOW - new, 1)
        if not spans:
            return None
        end = max(own[-1] for own in times.values())
        # A window's packets span WINDOW - 1 gaps. The margin keeps a jittered first packet inside.
        span = min(spans) * (WINDOW + 0.5) / (WINDOW - 1)
        self._start_s = end - span
        counts = {}
        for node, own in times.items():
            self._used[node] = own[-1]
            if own[-1] >= self._start_s - MOST_DELAY_S:
                counts[node] = len(own) - bisect_left(own, own[-1] - span)
        listened = [node for node, since in listening_since.items() if since <= end - min(spans) + MOST_DELAY_S]
        # A receiver that has just been unplugged still counts as listening for a moment, and must not pass for silent.
        long_ago = end - STILL_LISTENING_S - MOST_DELAY_S
        silent = [node for node in listened if node not in heard and self._used.get(node, end) < long_ago]
        online = np.array([[link.node in counts or link.node in silent for link in self._links]])
        csi, time_s = self._side_by_side(groups, counts)
        return Windows(csi[None], online, np.array([end]), end - time_s[None])

    def _grouped(self, heard: Mapping[str, Packets]) -> list[_Group]:
        alike: dict[tuple[int, str], dict[str, Packets]] = {}
        for node, packets in heard.items():
            alike.setdefault((self._form_of[node], packets.hardware), {})[node] = packets
        return [_group(self._links[form], nodes) for (form, _), nodes in alike.items()]

    def _side_by_side(self, groups: list[_Group], counts: Mapping[str, int]) -> tuple[np.ndarray, np.ndarray]:
        """Return the CSI [packet, link, antenna, subcarrier] and the times [packet, link] of so many packets by node.

        Each node's packets end in the last row. All is NaN in the rows before them.
        """
        csi = empty_csi(WINDOW, self._links, [group.packets for group in groups if group.latest])
        time_s = np.full(csi.shape[:2], np.nan)
        for link, packets, latest in groups:
            rows = {node: own.rows[-counts[node] :] for node, own in latest.items() if node in counts}
            if not rows:
                continue
            values = kept_csi(packets.take(np.array([*chain(*rows.values())])), link, csi.shape[2:])
            stop = 0
            for node, own in rows.items():
                start, stop = stop, stop + len(own)
                for index in self._links_of[node]:
                    stream = values[start:stop, self._links[index].stream]
                    csi[-len(own) :, index, : values.shape[2], : values.shape[3]] = stream
                    time_s[-len(own) :, index] = latest[node].time_s[-len(own) :]
        return without_unknown_levels(csi, self._links), time_s

    def _is_whole(self, node: str, time_s: list[float]) -> bool:
        """Say whether these packets fill a window, are all unused, and have no pause among them."""
        if len(time_s) < WINDOW or time_s[0] <= self._used[node]:
            return False
        gaps = sorted(map(sub, time_s[1:], time_s))
        longest, usual = gaps[-1], gaps[len(gaps) // 2]
        return longest <= max(PAUSE_S, PAUSE_GAPS * usual)


def _forms(links: tuple[Link, ...]) -> dict[str, int]:
    """Return for each node the number of the first link that takes the same form of packet as its own."""
    forms = [replace(link, name="", node="", stream=0) for link in links]
    return {link.node: forms.index(form) for link, form in zip(links, forms, strict=True)}


def _group(link: Link, heard: Mapping[str, Packets], searched: int | None = SEARCHED_FIRST) -> _Group:
    """Find each node's latest packets of a link's form, among its last `searched` if that is enough."""
    parts = [own[-searched:] if searched and len(own) > searched else own for own in heard.values()]
    packets = Packets.join(parts)
    found = fitting(packets, link).nonzero()[0]
    rows, time_s = found.tolist(), packets.meta["time_s"].take(found).tolist()
    latest = {}
    stop = searched_until = 0
    for (node, own), part in zip(heard.items(), parts, strict=True):
        searched_until += len(part)
        start, stop = stop, bisect_left(rows, searched_until)
        if stop - start < WINDOW and part is not own:
            return _group(link, heard, None)
        if start < stop:
            last = slice(max(start, stop - WINDOW), stop)
            latest[node] = _Latest(rows[last], time_s[last])
    return _Group(link, packets, latest)
