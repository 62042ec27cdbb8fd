"""Collecting one capture from the live packets."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field
from threading import RLock
from typing import NamedTuple, Protocol

import numpy as np

from csisurvey.capture.listening import SLACK_S, Intervals, clip, widen
from csisurvey.capture.routing import Route, why_not_captured
from csisurvey.capture.station import Station
from csisurvey.radio.packets import Packets

MOST_BYTES = 500 << 20  # a recording ends here, before it can fill the memory
HINT_AFTER_S = 1.0  # without a packet; less would flash a hint between the packets of a slow sender


class Recorded(NamedTuple):
    """A finished recording."""

    packets: dict[str, Packets]  # by node, for those that heard any
    listening: dict[str, Intervals]  # by node: when it is known to have listened, from THROUGHOUT down to () for never
    started: float
    ended: float
    simulated: bool
    sender: int  # the transmitter that was recorded; 0 where unknown, or where the receiver is carried


class _Hub(Protocol):
    """What a recorder asks of the hub."""

    def routes(self) -> dict[str, Route]: ...
    def surveyed_sender(self) -> int: ...
    def why_nothing(self) -> str: ...


@dataclass
class _Feed:
    """What one node has given so far."""

    route: Route
    batches: list[Packets] = field(default_factory=list)
    packets: int = 0
    bytes_each: int = 0  # of its largest packet, to which the others will be padded
    first: float = math.inf  # when its first packet was heard
    last: float = -math.inf


class Recorder:
    """Keeps the packets heard from now on, however late they arrive, and none heard before. Poll `done`.

    Any thread may use it, since it shares the hub's lock.
    """

    def __init__(self, hub: _Hub, lock: RLock, packets: int | None, seconds: float) -> None:
        self._hub = hub
        self._lock = lock
        self._wanted = packets
        self._seconds = seconds
        self.started = time.time()
        self._edges = [self.started]  # recording runs from each even entry to the next
        self._ended: float | None = None
        self._sender = hub.surveyed_sender()
        self._feeds: dict[str, _Feed] = {}
        self._listening: dict[str, Intervals] | None = None  # None until it is closed
        self._first = math.inf  # when any node heard the first packet
        self._last = -math.inf

    @property
    def packets(self) -> int:
        """The count so far at the node that has heard most."""
        with self._lock:
            return max((feed.packets for feed in self._feeds.values()), default=0)

    @property
    def progress(self) -> float:
        """From 0 to 1: the lesser of the shares reached of the count and of the time."""
        if not self._wanted:
            return 0.0
        waited = (time.time() - self.started) / self._seconds if self._seconds else 1.0
        return min(self.packets / self._wanted, waited, 1.0)

    @property
    def hint(self) -> str:
        """Why no packets are being recorded, and what to do; empty while they are."""
        waited_s = time.time() - max(self.started, self._last)
        if self.paused or waited_s < HINT_AFTER_S:
            return ""
        return why_not_captured(self._hub.routes()) or self._hub.why_nothing()

    @property
    def paused(self) -> bool:
        return self._ended is None and not self._running

    @property
    def closed(self) -> bool:
        """Whether it takes no more packets."""
        return self._listening is not None

    @property
    def done(self) -> bool:
        with self._lock:
            if self.progress >= 1:
                self.finish()
            if self._ended is not None and not self.closed and self._all_arrived(self._edges[-1]):
                self._close()
            return self.closed

    def pause(self) -> None:
        with self._lock:
            if self._running:
                self._edges.append(time.time())

    def resume(self) -> None:
        with self._lock:
            if self.paused:
                self._edges.append(time.time())

    def finish(self) -> None:
        """End the recording now. It is `done` within half a second, once packets on their way have arrived."""
        with self._lock:
            if self._ended is None:
                self.pause()
                self._ended = time.time()

    def cancel(self) -> None:
        with self._lock:
            self.finish()
            self._feeds = {}
            self._listening = {}

    def result(self) -> Recorded:
        """Return what was recorded, ending the recording if it still runs."""
        with self._lock:
            self.finish()
            listening = self._close() if self._listening is None else self._listening
        packets = {node: Packets.join(feed.batches) for node, feed in self._feeds.items() if feed.packets}
        used = [feed.route for node, feed in self._feeds.items() if feed.packets or listening[node]]
        simulated = any(route.station.source.simulated for route in used)
        identified = any(route.fixed_sender is None and route.station.identifies for route in used)
        sender = self._sender if identified else 0
        return Recorded(packets, listening, self.started, self._edges[-1], simulated, sender)

    def offer(self, station: Station, batch: Packets) -> None:
        """Take what belongs to this recording from a delivery. The hub calls this, holding its lock."""
        if not self._sender and station.identifies:
            self._sender = self._hub.surveyed_sender()
        times = batch.meta["time_s"]
        in_time = (np.searchsorted(self._edges, times, "right") % 2 == 1) & np.isfinite(times)
        for node, route in self._routes().items():
            if route.station is station and (sender := route.sender(self._sender)) is not None:
                keep = in_time & (batch.meta["sender"] == sender)
                if count := np.count_nonzero(keep):  # quicker than any() and all()
                    self._keep(node, route, batch if count == len(batch) else batch[keep])
        if sum(feed.packets * feed.bytes_each for feed in self._feeds.values()) >= MOST_BYTES:
            self.finish()

    @property
    def _running(self) -> bool:
        return len(self._edges) % 2 == 1

    def _routes(self) -> dict[str, Route]:
        routes = self._hub.routes()
        return {} if why_not_captured(routes) else routes

    def _keep(self, node: str, route: Route, batch: Packets) -> None:
        feed = self._feeds.setdefault(node, _Feed(route))
        other_hardware = feed.batches and feed.batches[0].hardware != batch.hardware
        if feed.route != route or other_hardware:
            return  # another radio took the node over, and two radios never share a fingerprint
        feed.batches.append(batch)
        feed.packets += len(batch)
        feed.bytes_each = max(feed.bytes_each, batch.bytes_each)
        times = batch.meta["time_s"]
        feed.first = min(feed.first, float(times[0]))
        feed.last = max(feed.last, float(times[-1]))
        self._first = min(self._first, feed.first)
        self._last = max(self._last, feed.last)

    def _all_arrived(self, end: float) -> bool:
        now = time.time()
        stations = [route.station for route in self._hub.routes().values()]
        return now > end + SLACK_S or all(station.known_until >= end for station in stations if station.online(now))

    def _close(self) -> dict[str, Intervals]:
        for node, route in self._routes().items():
            self._feeds.setdefault(node, _Feed(route))
        self._listening = {node: self._intervals(feed) for node, feed in self._feeds.items()}
        return self._listening

    def _intervals(self, feed: _Feed) -> Intervals:
        route, station = feed.route, feed.route.station
        if not feed.packets and (route.sender(self._sender) is None or not route.can_be_silent):
            return ()
        first, last = (self._first, self._last) if self.packets else (self.started, self._edges[-1])
        intervals = station.listening.during(self.started, first, last, station.online(time.time()))
        if route.can_be_silent:
            return intervals
        # Only its packets show that the receiver had joined this access point.
        return clip(intervals, *widen(feed.first, feed.last, first + SLACK_S, last - SLACK_S))
