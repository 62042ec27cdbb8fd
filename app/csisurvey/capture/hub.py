"""The meeting point of all live sources: it takes their reports, and serves their packets by node."""

import math
import time
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from threading import Condition, RLock
from typing import NamedTuple

from csisurvey.capture import advice
from csisurvey.capture.history import Held
from csisurvey.capture.recorder import Recorder
from csisurvey.capture.routing import Route, Routing
from csisurvey.capture.runner import SourceRunner
from csisurvey.capture.source import Receiver, Source
from csisurvey.capture.station import SenderStatus, SenderWindow, Station
from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import evident_sender

MOST_RECEIVERS = 128  # beyond this, those longest offline are forgotten
STILL_LISTENING_S = 1.0  # a receiver counts as listening for this long after it last heard a packet or was vouched for
REUSED_S = 0.1  # how long an answer that is costly to find is reused
JUDGED_S = 20.0  # senders are compared by what they send in this time, so that a slow ping is no passer-by


class Heard(NamedTuple):
    packets: dict[str, Packets]  # by node, for those that heard any
    online: frozenset[str]  # nodes known to be listening; one of these without packets is silent
    listening_since: dict[str, float]  # for each online node, the start of its present listening interval
    simulated: bool
    counts: dict[str, int]  # by node, the sender's packets so far, for `Awaited`


class Awaited(NamedTuple):
    """So many more of one sender's packets, at any one node."""

    counts: Mapping[str, int]  # as last `Heard`
    packets: int


class SourceStatus(NamedTuple):
    source: Source
    running: bool
    error: str


@dataclass(frozen=True)
class ReceiverStatus:
    receiver: Receiver
    source: Source
    nodes: tuple[str, ...]  # those that it feeds
    accepted: bool
    online: bool
    reason: str  # why it is offline
    packets: int
    lost: int
    senders: tuple[SenderWindow, ...]  # those that it hears now
    backlog: bool  # its newest packets are of unknown age

    @property
    def rate_hz(self) -> float:
        """Packets a second from all senders together."""
        return sum(window.rate_hz for window in self.senders)

    @cached_property
    def latest(self) -> Packets | None:
        """Its latest packets, one sender after another."""
        return Packets.join([window.packets for window in self.senders]) if self.senders else None


class Hub:
    """Its methods are in three groups, by the thread that calls them. One lock guards all of its state."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._changed = Condition(self._lock)
        self._version = 0
        self._runners: dict[Source, SourceRunner] = {}
        self._stations: dict[str, Station] = {}  # by receiver's address
        self._recorders: list[Recorder] = []
        self._routing = Routing()
        self._routes: dict[str, Route] = {}
        self._routed_at = 0.0
        self._contested_at = 0.0  # when several senders were last heard and none was evident
        self._followed: dict[object, Collection[int]] = {}  # by follower
        self._protected: frozenset[int] = frozenset()

    # Called by the one thread that owns the hub, such as the window's.

    def add(self, source: Source) -> None:
        """Start a source in a thread of its own."""
        source.set_receiver_carried(self._routing.receiver_carried)
        runner = SourceRunner(self, source)
        with self._lock:
            self._runners[source] = runner
        runner.thread.start()

    def remove(self, source: Source) -> None:
        """Stop a source, and forget its receivers."""
        runner = self._runners[source]
        runner.stop.set()
        runner.thread.join()
        with self._lock:
            del self._runners[source]
            for station in self._stations_of(source):
                self.report_withdrawn(station.receiver)

    def close(self) -> None:
        for runner in self._runners.values():
            runner.stop.set()
        for source in list(self._runners):
            self.remove(source)

    def route(self, routing: Routing) -> None:
        """Take on the project's choices of receivers, nodes and sender."""
        for source in self._runners:
            source.set_receiver_carried(routing.receiver_carried)
        with self._lock:
            self._routing = routing
            self._routed_at = 0.0
            self._update_protected()

    # Called by any thread.

    def record(self, packets: int | None = None, seconds: float = 0.0) -> Recorder:
        """Record until one node has `packets` and `seconds` have passed; with no count, until told to finish."""
        with self._lock:
            recorder = Recorder(self, self._lock, packets, seconds)
            self._recorders.append(recorder)
            return recorder

    def together(self) -> AbstractContextManager:
        """Hold back all readers during a `with` block, so that none sees only some of the reports made in it."""
        return self._lock

    def follow(self, follower: object, senders: Collection[int]) -> None:
        """Keep these senders' packets for a follower, however crowded the channel. Call it with none when done."""
        with self._lock:
            if senders:
                self._followed[follower] = senders
            else:
                self._followed.pop(follower, None)
            self._update_protected()

    def wait(self, version: int, timeout: float) -> int:
        """Block until packets have arrived since this method returned `version`, and return the new version."""
        with self._changed:
            self._changed.wait_for(lambda: self._version != version, timeout)
            return self._version

    def recent(self, seconds: float, sender: int = 0) -> Heard:
        """Return each node's packets of the last `seconds`, from `sender` or else from the project's chosen one.

        With neither, only receivers that log no frames count. Where the receiver is carried, `sender` is ignored, and
        a node that sends slowly reaches further back, so that it does not pass for silent between its packets.
        """
        now = time.time()
        held: dict[str, Held] = {}
        counts = {}
        listening = set()
        with self._lock:
            routes = self.routes()
            since = {node: route.station.listening.start for node, route in routes.items()}
            for node, route in routes.items():
                station, wanted = route.station, route.sender(sender or self._routing.sender)
                if wanted is None:
                    continue
                if route.can_be_silent and station.online(now) and station.listening.end > now - STILL_LISTENING_S:
                    listening.add(node)
                if history := station.history.senders.get(wanted):
                    start = now - seconds
                    if route.fixed_sender is not None and history.newest <= start:
                        start = now - history.longest_gap_s
                    held[node], counts[node] = history.after(start), history.count
        packets = {node: own.packets for node, own in held.items() if len(own.rows)}
        online = frozenset(listening | packets.keys())
        simulated = any(routes[node].station.source.simulated for node in online)
        return Heard(packets, online, {node: since[node] for node in online}, simulated, counts)

    def with_new_packets(self, awaited: Mapping[int, Awaited]) -> set[int]:
        """Return the senders for which `recent` now has what is awaited. This copies no packet, and so is cheap."""
        found: set[int] = set()
        with self._lock:
            for node, route in self.routes().items():
                histories = route.station.history.senders
                shared = route.sender(0)  # where the node's packets are the same whoever is carried
                for sender, (counts, packets) in awaited.items():
                    wanted = (sender or self._routing.sender or None) if shared is None else shared
                    if wanted in histories and not 0 <= histories[wanted].count - counts.get(node, 0) < packets:
                        found.add(sender)  # a count that has fallen began afresh
        return found

    def routes(self) -> dict[str, Route]:
        with self._lock:
            now = time.time()
            if abs(now - self._routed_at) > REUSED_S:
                self._routes = self._routing.routes(self._stations.values(), now)
                self._routed_at = now
            return self._routes

    def senders(self) -> list[SenderStatus]:
        """List the senders that accepted receivers hear now, busiest first, each as its best receiver hears it."""
        with self._lock:
            best: dict[int, tuple[float, int, Station]] = {}
            for station in filter(self._routing.accepts, self._online()):
                for sender, rate_hz, first in station.rates():
                    if sender not in best or rate_hz > best[sender][0]:
                        best[sender] = rate_hz, first, station
            windows = [station.window(sender, rate_hz, first) for sender, (rate_hz, first, station) in best.items()]
        return sorted((window.status() for window in windows), key=lambda status: status.rate_hz, reverse=True)

    def surveyed_sender(self) -> int:
        """Return the transmitter to capture: the chosen one, else the evident one, else 0: the user must choose."""
        with self._lock:
            if self._routing.sender or self._routing.receiver_carried:
                return self._routing.sender
            if abs(time.time() - self._contested_at) < REUSED_S:  # a waiting recorder asks on every delivery
                return 0
            counts = {status.sender: math.ceil(status.rate_hz * JUDGED_S) for status in self.senders()}
            evident = evident_sender([counts])
            if not evident and any(counts):
                self._contested_at = time.time()
            return evident

    def sources(self) -> list[SourceStatus]:
        with self._lock:
            return [SourceStatus(source, run.thread.is_alive(), run.error) for source, run in self._runners.items()]

    def receivers(self) -> list[ReceiverStatus]:
        with self._lock:
            return [self._status(station) for station in self._stations.values()]

    def why_nothing(self) -> str:
        """Say what keeps packets out of a capture and what to do about it; empty if nothing does."""
        with self._lock:
            if not self._runners:
                return advice.NO_SOURCE
            return advice.why_nothing(self._online(), self._routing, self.routes(), self.surveyed_sender(), time.time())

    def why_not_acceptable(self, sender: int, node: str) -> str:
        """Say why a fixed sender cannot be accepted as the node of this name, old or new; empty if it can."""
        with self._lock:
            fixed = self._routing.fixed_senders
            others = {other: name for other, name in fixed.items() if other != sender and name != node}
            hearing = [station for station in self._stations.values() if sender in station.history.senders]
            return advice.why_not_acceptable(sender, others, hearing)

    # Called by the sources' own threads, through SourceRunner. The Sink protocol says what each report means.

    def report_packets(self, source: Source, receiver: Receiver, packets: Packets) -> None:
        with self._lock:
            station = self._station(source, receiver)
            station.touch(time.time())
            if not len(packets):
                return
            station.add(packets, self._protected)
            if self._routing.accepts(station):
                self._recorders = [recorder for recorder in self._recorders if not recorder.closed]
                for recorder in self._recorders:
                    recorder.offer(station, packets)
                self._version += 1
                self._changed.notify_all()

    def report_alive(self, source: Source, receiver: Receiver, through_s: float) -> None:
        with self._lock:
            station = self._station(source, receiver)
            station.touch(time.time())
            station.vouch(through_s)

    def report_lost(self, source: Source, receiver: Receiver, packets: int) -> None:
        with self._lock:
            self._station(source, receiver).add_lost(packets, time.time())

    def report_gone(self, source: Source, receiver: Receiver, reason: str) -> None:
        with self._lock:
            self._station(source, receiver).reason = reason

    def report_withdrawn(self, receiver: Receiver) -> None:
        with self._lock:
            self._stations.pop(receiver.address, None)
            self._routed_at = 0.0

    def report_ended(self, source: Source, reason: str) -> None:
        with self._lock:
            for station in self._stations_of(source):
                station.reason = station.reason or reason

    # The rest is called with the lock held.

    def _online(self) -> list[Station]:
        now = time.time()
        return [station for station in self._stations.values() if station.online(now)]

    def _stations_of(self, source: Source) -> list[Station]:
        return [station for station in self._stations.values() if station.source is source]

    def _update_protected(self) -> None:
        surveyed = frozenset({self._routing.sender, *self._routing.fixed_senders})
        self._protected = surveyed.union(*self._followed.values())

    def _status(self, station: Station) -> ReceiverStatus:
        online = station.online(time.time())
        return ReceiverStatus(
            station.receiver,
            station.source,
            nodes=tuple(node for node, route in self.routes().items() if route.station is station),
            accepted=self._routing.accepts(station),
            online=online,
            reason="" if online else station.reason or "nothing has arrived lately",
            packets=station.packets,
            lost=station.lost,
            senders=tuple(station.windows()) if online else (),
            backlog=station.backlog,
        )

    def _station(self, source: Source, receiver: Receiver) -> Station:
        """Return a receiver's station, which is made if this source has not reported it before."""
        station = self._stations.get(receiver.address)
        if station is None or station.source is not source:
            now = time.time()
            offline = [other for other in self._stations.values() if not other.online(now)]
            if len(self._stations) >= MOST_RECEIVERS and offline:
                del self._stations[min(offline, key=lambda other: other.since).receiver.address]
            station = self._stations[receiver.address] = Station(receiver, source, now)
            self._routed_at = 0.0
        return station
