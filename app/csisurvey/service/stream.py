"""Live fixes for a Python program. See docs/python.md."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from threading import Condition

import numpy as np

from csisurvey.capture.fed import FedSource
from csisurvey.errors import SurveyError
from csisurvey.exchange.from_dataset import recordings_of
from csisurvey.exchange.npz import NUMBERS, checked_csi
from csisurvey.radio.packets import Packets
from csisurvey.survey.devices import SURVEYED_DEVICE, sender_of
from csisurvey.tracking.given_logs import UNNAMED
from csisurvey.tracking.headless import NO_SOURCES, HeadlessTracking
from csisurvey.tracking.messages import Event, Fix

MOST_WAITING = 100_000  # fixes that nobody has read; beyond this the oldest are dropped
CHECK_S = 0.1
LAST_FIX_S = 0.5  # how long after a replay's last packet its last fix may come


class LiveStream:
    """A model, loaded once. Iterate over it for fixes, and close it or use it in a `with` block."""

    def __init__(self, path: Path, model: str | None = None) -> None:
        self._tracking = HeadlessTracking(path, model)
        self._waiting: deque[Fix | Event] = deque(maxlen=MOST_WAITING)
        self._arrived = Condition()
        self._fed: FedSource | None = None
        self._closed = False
        self._warned: set[str] = set()  # of the problems that still last
        self._tracking.session.announcer.listeners.append(self._take)
        self._tracking.start()

    def __enter__(self) -> LiveStream:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Fix]:
        return self.fixes()

    def connect(self) -> None:
        """Open the project's saved sources, and keep them open."""
        self._tracking.connect()

    def replay(self, logs: Mapping[str, str | Path] | str | Path) -> None:
        """Play logs, by receiver, at their recorded pace. Iterating ends when they have."""
        by_node = logs if isinstance(logs, Mapping) else {UNNAMED: logs}
        paths = {node: Path(path).expanduser() for node, path in by_node.items()}
        self._tracking.add(self._tracking.replay_of(paths))

    def feed(self, heard: Mapping[str, Packets | bytes] | np.ndarray, sender: str | None = None) -> None:
        """Hand over what has just been heard: by receiver, packets or the bytes of its log; or CSI as in a dataset."""
        if self._closed:
            raise SurveyError("Tracking has been closed.")
        if not isinstance(heard, Mapping):
            heard = self._by_receiver(heard, sender)
        elif sender:
            raise SurveyError("Packets name their own senders. Give `sender` only with an array of CSI.")
        heard = {node: _packets_or_bytes(data) for node, data in heard.items()}
        self._tracking.check_receivers(heard)
        with self._tracking.lock:
            self._fed = self._fed or FedSource(self._tracking.hub)
        self._fed.feed(heard)

    def fixes(self, timeout: float | None = None) -> Iterator[Fix]:
        """Yield fixes as they are made. It ends when nothing has come for `timeout` seconds."""
        return (message for message in self.messages(timeout) if isinstance(message, Fix))

    def messages(self, timeout: float | None = None) -> Iterator[Fix | Event]:
        """Yield events as well as fixes, in order."""
        while message := self._next(np.inf if timeout is None else timeout):
            yield message

    def close(self) -> None:
        self._closed = True
        self._tracking.close()

    def _take(self, message: Fix | Event) -> None:
        with self._arrived:
            self._waiting.append(message)
            self._arrived.notify_all()

    def _next(self, patience_s: float) -> Fix | Event | None:
        while True:
            self._warn_of_problems()
            if self._has_played_out():
                patience_s = min(patience_s, LAST_FIX_S)
            with self._arrived:
                if self._arrived.wait_for(lambda: self._waiting, min(patience_s, CHECK_S)):
                    return self._waiting.popleft()
            patience_s -= CHECK_S
            if not self._closed and (error := self._tracking.session.error):
                raise SurveyError(error)
            if self._closed or patience_s <= 0:
                return None

    def _warn_of_problems(self) -> None:
        """Otherwise a program would wait for fixes that cannot come, and never learn why."""
        tracking = self._tracking
        with tracking.lock:
            problems = {tracking.session.mismatch, tracking.project_problem, *tracking.sources.problems.values()} - {""}
        if tracking.lacks_sources:
            problems.add(NO_SOURCES)
        new, self._warned = problems - self._warned, problems
        for problem in sorted(new):
            warnings.warn(problem, stacklevel=1)

    def _has_played_out(self) -> bool:
        sources = self._tracking.hub.sources()
        return bool(sources) and not self._tracking.sources.wanted and not any(each.running for each in sources)

    def _by_receiver(self, array: np.ndarray, sender: str | None) -> dict[str, Packets | bytes]:
        links, csi = self._tracking.links, np.asarray(array)
        if csi.ndim != 4 or csi.shape[1] != len(links) or csi.dtype.kind not in "c" + NUMBERS or 0 in csi.shape[2:]:
            raise SurveyError(
                f"The CSI has the shape {csi.shape} and holds {csi.dtype}. Give numbers shaped [packet, link, "
                f"antenna, subcarrier], with the model's {len(links)} links, or a dictionary of packets by receiver."
            )
        address = sender_of(sender, self._tracking.project) if sender else SURVEYED_DEVICE
        heard: dict[str, Packets | bytes] = {link.node: b"" for link in links}  # one that missed them all is silent
        for node, recording in recordings_of(checked_csi(csi), np.full(len(csi), np.nan), links).items():
            recording.packets.meta["sender"] = address
            heard[node] = recording.packets
        return heard


def _packets_or_bytes(data: object) -> Packets | bytes:
    if isinstance(data, Packets):
        return data
    if isinstance(data, bytes | bytearray | memoryview):
        return bytes(data)
    raise SurveyError("For each receiver, give packets, as in `read_log(path).packets`, or the bytes of its log.")
