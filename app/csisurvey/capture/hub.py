"""The meeting point of all live sources: it runs them, and serves their packets by node to any thread."""

import logging
import time
from threading import Condition, Event, RLock, Thread
from typing import NamedTuple

import numpy as np

from csisurvey.capture.clocks import ANY_AGE
from csisurvey.capture.recorder import Recorder
from csisurvey.capture.routing import Route, Routing
from csisurvey.capture.source import Receiver, Source
from csisurvey.capture.station import SenderStatus, Station
from csisurvey.errors import SurveyError
from csisurvey.radio.packets import Packets

MOST_RECEIVERS = 128  # beyond this, those longest offline are forgotten
WITNESS_S = 1.0  # a receiver counts as listening for this long after it was last vouched for
LATE_S = 2.5
STRAY_SHARE = 0.1  # a sender below this share of the busiest one's rate is background traffic
FRESH_S = 0.1  # how long an answer that is costly to find is reused
BACKLOG = "Old packets are arriving, faster than they were heard, and none is captured. To play a log, use Replay."

log = logging.getLogger(__name__)


class Heard(NamedTuple):
    packets: dict[str, Packets]  # by node, for those that heard any
    online: frozenset[str]  # nodes known to be listening; one of these without packets is silent
    simulated: bool


class SourceStatus(NamedTuple):
    source: Source
    running: bool
    error: str


class ReceiverStatus(NamedTuple):
    receiver: Receiver
    source: Source
    nodes: tuple[str, ...]  # those that it feeds
    accepted: bool
    online: bool
    reason: str  # why it is offline
    rate_hz: float
    packets: int
    lost: int
    latest: Packets | None  # its last two seconds, from every sender
    backlog: bool  # its newest packets are of unknown age


class Hub:
    def __init__(self) -> None:
        self.lock = RLock()
        self._changed = Condition(self.lock)
        self._version = 0
        self._runs: dict[Source, _Run] = {}
        self._stations: dict[str, Station] = {}
        self._recorders: list[Recorder] = []
        self._routing = Routing()
        self._routes: dict[str, Route] = {}
        self._routed_at = self._rivalled_at = 0.0

    def add(self, source: Source) -> None:
        """Start a source in a thread of its own."""
        run = _Run(self, source)
        with self.lock:
            self._runs[source] = run
        run.thread.start()

    def remove(self, source: Source) -> None:
        """Stop a source, and forget its receivers."""
        run = self._runs[source]
        run.stop.set()
        run.thread.join()
        with self.lock:
            del self._runs[source]
            self._stations = {address: s for address, s in self._stations.items() if s.source is not source}
            self._routed_at = 0.0

    def close(self) -> None:
        for run in self._runs.values():
            run.stop.set()
        for source in list(self._runs):
            self.remove(source)

    def route(self, routing: Routing) -> None:
        """Take on the project's choices of receivers, nodes and sender."""
        with self.lock:
            self._routing, self._routed_at = routing, 0.0

    def record(self, packets: int | None = None, seconds: float = 0.0) -> Recorder:
        """Record until one node has `packets` and `seconds` have passed; with no count, until told to finish."""
        with self.lock:
            self._recorders.append(Recorder(self, packets, seconds))
            return self._recorders[-1]

    def wait(self, version: int, timeout: float) -> int:
        """Block until packets have arrived since this method returned `version`, and return the new version."""
        with self._changed:
            self._changed.wait_for(lambda: self._version != version, timeout)
            return self._version

    def recent(self, seconds: float, sender: int | None = None) -> Heard:
        """Return one sender's packets of the last `seconds`.

        The sender defaults to the surveyed one, else the busiest. Each receiver keeps its last 4,096 packets.
        """
        now = time.time()
        start = now - seconds
        with self.lock:
            routes = self.routes()
            held = {node: route.station.history.packets for node, route in routes.items()}
            sender = sender or self._routing.sender
        if not sender and not self._routing.receiver_carried:
            sender = next((status.sender for status in self.senders() if status.sender), 0)
        packets = {}
        for node, history in held.items():
            if history is not None:
                keep = np.flatnonzero(
                    (history.meta["time_s"] > start) & routes[node].admits(history.meta["sender"], sender)
                )
                if len(keep):
                    unbroken = keep[-1] - keep[0] + 1 == len(keep)
                    packets[node] = history[keep[0] : keep[-1] + 1] if unbroken else history[keep]
        stations = {node: route.station for node, route in routes.items()}
        listening = {node for node, s in stations.items() if s.online(now) and s.vouched > now - WITNESS_S}
        online = frozenset(listening | packets.keys())
        return Heard(packets, online, any(stations[node].source.simulated for node in online))

    def routes(self) -> dict[str, Route]:
        with self.lock:
            now = time.time()
            if abs(now - self._routed_at) > FRESH_S:
                self._routes, self._routed_at = self._routing.routes(self._stations.values(), now), now
            return self._routes

    def senders(self) -> list[SenderStatus]:
        """List the senders that accepted receivers hear now, busiest first, each as its best receiver hears it."""
        with self.lock:
            now = time.time()
            stations = [s for s in self._stations.values() if s.online(now) and self._routing.accepts(s)]
            heard = sorted((status for station in stations for status in station.senders()), key=lambda s: s.rate_hz)
        return sorted({status.sender: status for status in heard}.values(), key=lambda s: -s.rate_hz)

    def surveyed_sender(self) -> int:
        """Return the chosen transmitter, else the only one that is heard, else 0: the user must choose."""
        if self._routing.sender:
            return self._routing.sender
        if abs(time.time() - self._rivalled_at) < FRESH_S:  # a waiting recorder asks on every delivery
            return 0
        named = [status for status in self.senders() if status.sender]
        if len(named) > 1 and named[1].rate_hz > STRAY_SHARE * named[0].rate_hz:
            self._rivalled_at = time.time()
            return 0
        return named[0].sender if named else 0

    def sources(self) -> list[SourceStatus]:
        with self.lock:
            return [SourceStatus(source, run.thread.is_alive(), run.error) for source, run in self._runs.items()]

    def receivers(self) -> list[ReceiverStatus]:
        with self.lock:
            return [self._status(station, time.time()) for station in self._stations.values()]

    def why_nothing(self) -> str:
        """Say what keeps packets out of a capture and what to do about it; empty if nothing does."""
        online = [status for status in self.receivers() if status.online]
        senders = [status.sender for status in self.senders()]
        if not self._runs:
            return "No source of packets is running. Add one in Receivers."
        if not online:
            return "No receiver is online. The doctor in Receivers can say why."
        if not any(status.accepted for status in online):
            return "Accept a receiver in Receivers, so that its packets may enter the survey."
        if not senders and any(status.backlog for status in online):
            return BACKLOG
        if not senders:
            return "The receivers are online but hear nothing. Is the transmitter on?"
        if self._routing.receiver_carried and not self.routes():
            return "Accept the access points to survey in Receivers."
        if self._routing.receiver_carried or 0 in senders or self.surveyed_sender() in senders:
            now = time.time()
            lag_s = min((now - status.latest.meta["time_s"][-1] for status in online if status.latest), default=0)
            return f"The newest packet is {lag_s:.0f} s old. Captures wait for fresh ones." if lag_s > LATE_S else ""
        if self._routing.sender:
            return "The surveyed transmitter is not heard, but another is. Choose it in Receivers if it is yours."
        return "Several transmitters are heard. Choose the one to survey in Receivers."

    def _status(self, station: Station, now: float) -> ReceiverStatus:
        online, (latest, seconds) = station.online(now), station.window()
        return ReceiverStatus(
            station.receiver,
            station.source,
            nodes=tuple(node for node, route in self.routes().items() if route.station is station),
            accepted=self._routing.accepts(station),
            online=online,
            reason="" if online else station.reason or "nothing has arrived lately",
            rate_hz=len(latest) / seconds if online and latest is not None else 0.0,
            packets=station.packets,
            lost=station.lost,
            latest=latest if online and latest is not None and len(latest) else None,
            backlog=station.packets > 0 and station.newest == ANY_AGE,
        )

    def _station(self, receiver: Receiver, source: Source) -> Station:
        now = time.time()
        station = self._stations.get(receiver.address)
        if station is None or station.source is not source:
            offline = [s for s in self._stations.values() if not s.online(now)]
            if len(self._stations) >= MOST_RECEIVERS and offline:
                del self._stations[min(offline, key=lambda s: s.since).receiver.address]
            station = self._stations[receiver.address] = Station(receiver, source, now)
            self._routed_at = 0.0
        return station

    def _deliver(self, station: Station, packets: Packets) -> None:
        station.add(packets)
        if self._routing.accepts(station):
            self._recorders = [recorder for recorder in self._recorders if not recorder.closed]
            for recorder in self._recorders:
                recorder.offer(station, packets)
            self._version += 1
            self._changed.notify_all()


class _Run:
    """One source's thread, and the Sink that it reports to."""

    def __init__(self, hub: Hub, source: Source) -> None:
        self._hub, self._source = hub, source
        self.stop, self.error = Event(), ""
        self.thread = Thread(target=self._run, name=f"source: {source.label}", daemon=True)

    def _run(self) -> None:
        try:
            self._source.run(self, self.stop)
        except (SurveyError, OSError) as error:
            self.error = str(error)
        except Exception as error:  # one source's fault must show in the window, and stop no other source
            log.exception("%s failed", self._source.label)
            self.error = f"Unexpected error: {error!r}"
        finally:
            self._source.close()
        with self._hub.lock:
            for station in self._hub._stations.values():
                if station.source is self._source and not station.reason:
                    station.reason = self.error or "its source has ended"

    def deliver(self, receiver: Receiver, packets: Packets) -> None:
        with self._hub.lock:
            station = self._hub._station(receiver, self._source)
            station.touch(time.time())
            if len(packets):
                self._hub._deliver(station, packets)

    def alive(self, receiver: Receiver, through_s: float) -> None:
        with self._hub.lock:
            station = self._hub._station(receiver, self._source)
            station.touch(time.time())
            station.vouched = through_s

    def lost(self, receiver: Receiver, packets: int) -> None:
        with self._hub.lock:
            self._hub._station(receiver, self._source).add_lost(packets, time.time())

    def gone(self, receiver: Receiver, reason: str) -> None:
        with self._hub.lock:
            self._hub._station(receiver, self._source).reason = reason
