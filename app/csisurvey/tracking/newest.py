"""The newest window of a live stream.

Receivers deliver with different delays, which at a high rate exceed a whole window. Waiting for the slowest would delay
the dot, and going without it would mistake it for silent. So each gives its own latest packets, over the same length
of time, and they are laid side by side unmatched.
"""

import time
from collections.abc import Mapping

import numpy as np

from csisurvey.capture.history import PAUSE_GAPS
from csisurvey.capture.hub import WITNESS_S
from csisurvey.models.model import WINDOW
from csisurvey.radio.packets import Packets
from csisurvey.survey.assemble import assemble
from csisurvey.survey.dataset import Link, Windows
from csisurvey.survey.listening import ALWAYS
from csisurvey.survey.recording import Recording, fitting

LONGEST_WINDOW_S = 15.0  # room for a ping a second
MOST_DELAY_S = 0.3  # behind the promptest receiver
PAUSE_S = 1.0  # a shorter gap never splits a window, however fast the sender is
SEARCHED_FIRST = 20 * WINDOW  # packets; searching only these is quicker, and nearly always enough


class NewestWindow:
    """Hands out windows of one sender that never overlap, and skips whatever it was too slow for."""

    def __init__(self, links: tuple[Link, ...]) -> None:
        self._links = links
        self._link_of = {link.node: link for link in links}
        self._used = dict.fromkeys(self._link_of, 0.0)  # the time of each node's last packet used
        self._start_s = 0.0
        self.unusable = False  # packets arrive, but none of the surveyed kind

    @property
    def horizon_s(self) -> float:
        """How far back the next window can reach."""
        return min(time.time() - self._start_s + MOST_DELAY_S, LONGEST_WINDOW_S)

    def take(self, packets: Mapping[str, Packets], listening_since: Mapping[str, float]) -> Windows | None:
        """Return one window from each node's recent packets, or None unless a node has a whole new one.

        `listening_since` names the nodes that are listening now, and says when each began.
        """
        heard = {node: packets[node] for node in self._link_of if node in packets}
        if not any((each.meta["time_s"] > self._used[node]).sum() >= WINDOW for node, each in heard.items()):
            if not heard:
                self.unusable = False
            return None
        latest = {node: self._latest(node, each) for node, each in heard.items()}
        times = {node: each.meta["time_s"] for node, each in latest.items() if len(each)}
        self.unusable = not any(own[-1] > self._used[node] for node, own in times.items())
        spans = [own[-1] - own[0] for node, own in times.items() if self._is_whole(node, own)]
        if not spans:
            return None
        end = max(own[-1] for own in times.values())
        # A window's packets span WINDOW - 1 gaps. The margin keeps a jittered first packet inside.
        span = min(spans) * (WINDOW + 0.5) / (WINDOW - 1)
        self._start_s = end - span
        recordings = {}
        for node, own in times.items():
            self._used[node] = own[-1]
            if own[-1] >= self._start_s - MOST_DELAY_S:
                count = int((own >= own[-1] - span).sum())
                recordings[node] = Recording(latest[node][-count:], np.arange(WINDOW - count, WINDOW))
        listened = [node for node, since in listening_since.items() if since <= end - min(spans) + MOST_DELAY_S]
        # A receiver that has just been unplugged still counts as listening for a moment, and must not pass for silent.
        long_ago = end - WITNESS_S - MOST_DELAY_S
        silent = [node for node in listened if node not in heard and self._used.get(node, end) < long_ago]
        data = assemble(recordings, self._links, dict.fromkeys([*recordings, *silent], ALWAYS))
        listening = data.listening(np.arange(len(data))[None])
        return Windows(data.csi[None], listening, np.array([end]), end - self._times(recordings, len(data))[None])

    def _times(self, recordings: Mapping[str, Recording], rows: int) -> np.ndarray:
        """Return when each link heard each of a window's packets, [packet, link]; NaN where it did not."""
        time_s = np.full((rows, len(self._links)), np.nan)
        for number, link in enumerate(self._links):
            if link.node in recordings:
                own = recordings[link.node].packets.meta["time_s"][-rows:]
                time_s[rows - len(own) :, number] = own
        return time_s

    def _latest(self, node: str, packets: Packets) -> Packets:
        """Return a window's worth at most of the kind that was surveyed."""
        for searched in (packets[-SEARCHED_FIRST:], packets):
            rows = np.flatnonzero(fitting(searched, self._link_of[node]))
            if len(rows) >= WINDOW:
                break
        return searched[rows[-WINDOW:]]

    def _is_whole(self, node: str, time_s: np.ndarray) -> bool:
        """Say whether these packets fill a window, are all unused, and have no pause among them."""
        if len(time_s) < WINDOW or time_s[0] <= self._used[node]:
            return False
        gaps = np.sort(np.diff(time_s))
        longest, usual = gaps[-1], gaps[len(gaps) // 2]
        return bool(longest <= max(PAUSE_S, PAUSE_GAPS * usual))
