"""The newest window of a live stream.

Receivers deliver with different delays, which at a high rate exceed a whole window. Waiting for the slowest would delay
the dot, and going without it would mistake it for silent. So each gives its own latest packets, over the same length
of time, and they are laid side by side unmatched.
"""

import time
from collections.abc import Collection, Mapping

import numpy as np

from csisurvey.capture.hub import WITNESS_S
from csisurvey.localize.model import WINDOW
from csisurvey.radio.packets import Packets
from csisurvey.survey.assemble import assemble
from csisurvey.survey.dataset import Dataset, Link, Windows
from csisurvey.survey.recording import Recording

LONGEST_WINDOW_S = 15.0  # room for a ping a second
MOST_DELAY_S = 0.3  # behind the promptest receiver
PAUSE_S = 1.0
SEARCHED = 5 * WINDOW  # packets, among which a window of the surveyed kind must be found


class NewestWindow:
    """Hands out windows of one sender that never overlap, and skips whatever it was too slow for."""

    def __init__(self, links: tuple[Link, ...]) -> None:
        self._links = links
        self._used = dict.fromkeys((link.node for link in links), 0.0)  # the time of each node's last packet used
        self._start_s = 0.0
        self.unusable = False

    @property
    def horizon_s(self) -> float:
        """How far back the next window can reach."""
        return min(time.time() - self._start_s + MOST_DELAY_S, LONGEST_WINDOW_S)

    def take(self, packets: Mapping[str, Packets], online: Collection[str]) -> Windows | None:
        """Return one window from each node's recent packets, or None unless a node has a whole new one."""
        latest = {node: packets[node][-SEARCHED:] for node in self._used if node in packets}
        if not any(self._fresh(node, heard.meta["time_s"]) >= WINDOW for node, heard in latest.items()):
            self.unusable &= bool(latest)
            return None
        every = {n: assemble({n: Recording(p, np.arange(len(p)))}, self._links) for n, p in latest.items()}
        usable = {node: data for node, data in every.items() if len(data)}
        self.unusable = not usable
        whole = [data.time_s for node, data in usable.items() if self._fresh(node, data.time_s) >= WINDOW]
        if not whole:
            return None
        end = max(data.time_s[-1] for data in usable.values())
        span = min(times[-1] - times[-WINDOW] for times in whole) * (WINDOW + 0.5) / (WINDOW - 1)
        self._start_s = end - span
        return self._lay_out(usable, {node for node in online if node in usable or node not in every}, end, span)

    def _fresh(self, node: str, time_s: np.ndarray) -> int:
        """Count the packets that are unused, and that no pause parts from the last."""
        new = time_s[time_s > self._used[node]]
        gaps = np.diff(new)
        if len(new) < WINDOW:
            return len(new)
        pauses = np.flatnonzero(gaps > max(PAUSE_S, 5 * np.median(gaps)))
        return len(gaps) - pauses[-1] if len(pauses) else len(new)

    def _lay_out(self, usable: dict[str, Dataset], listening: set[str], end: float, span: float) -> Windows:
        sample = next(iter(usable.values())).csi
        csi = np.full((1, WINDOW, *sample.shape[1:]), np.nan, sample.dtype)
        for node, data in usable.items():
            self._used[node] = last = data.time_s[-1]
            if last >= end - span - MOST_DELAY_S:
                count = min(int((data.time_s >= last - span).sum()), WINDOW)
                own = [index for index, link in enumerate(self._links) if link.node == node]
                csi[0][-count:, own] = data.csi[-count:, own]
        # A receiver that has just been unplugged still counts as online for a moment, and must not pass for silent.
        silent = [
            link.node in listening and self._used[link.node] < end - WITNESS_S - MOST_DELAY_S for link in self._links
        ]
        return Windows(csi, np.isfinite(csi).any(axis=(1, 3, 4)) | silent, np.array([end]))
