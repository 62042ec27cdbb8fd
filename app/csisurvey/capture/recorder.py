"""Collecting one capture from the live packets."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field
from threading import RLock
from typing import Literal, NamedTuple, Protocol

import numpy as np

from csisurvey.capture.routing import Route
from csisurvey.capture.station import Station
from csisurvey.radio.packets import Packets

MOST_PACKETS = 2_000_000  # a recording ends here, before it can fill the memory
SLACK_S = 0.5  # how long a finished recording waits for packets still on their way


class Recorded(NamedTuple):
    """A finished recording. A node that was online for only part of it keeps its packets, but counts as offline."""

    packets: dict[str, Packets]  # by node, for those that heard any
    states: dict[str, Literal["heard", "silent", "offline"]]
    started: float
    ended: float
    simulated: bool
    sender: int  # the transmitter that was recorded; 0 where unknown, or where the receiver is carried


class Supply(Protocol):
    """What a recorder asks of the hub."""

    lock: RLock

    def routes(self) -> dict[str, Route]: ...
    def surveyed_sender(self) -> int: ...
    def why_nothing(self) -> str: ...


@dataclass
class _Share:
    route: Route
    batches: list[Packets] = field(default_factory=list)
    packets: int = 0


class Recorder:
    """Keeps the packets heard from now on, however late they arrive, and none heard before. Poll `done`."""

    def __init__(self, supply: Supply, packets: int | None, seconds: float) -> None:
        self._supply, self._wanted, self._seconds = supply, packets, seconds
        self.started = time.time()
        self._edges = [self.started]  # recording runs from each even entry to the next
        self._ended: float | None = None
        self._sender = supply.surveyed_sender()
        self._shares: dict[str, _Share] = {}
        self._states: dict[str, Literal["heard", "silent", "offline"]] | None = None
        self._first, self._last = math.inf, -math.inf

    @property
    def packets(self) -> int:
        """The count so far at the node that has heard most."""
        with self._supply.lock:
            return max((share.packets for share in self._shares.values()), default=0)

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
        return "" if self.paused or time.time() - max(self.started, self._last) < 1 else self._supply.why_nothing()

    @property
    def paused(self) -> bool:
        return self._ended is None and len(self._edges) % 2 == 0

    @property
    def closed(self) -> bool:
        """Whether it takes no more packets."""
        return self._states is not None

    @property
    def done(self) -> bool:
        with self._supply.lock:
            if self.progress >= 1:
                self.finish()
            if self._ended is not None and not self.closed and self._all_arrived(self._edges[-1]):
                self._close()
            return self.closed

    def pause(self) -> None:
        with self._supply.lock:
            if len(self._edges) % 2:
                self._edges.append(time.time())

    def resume(self) -> None:
        with self._supply.lock:
            if self.paused:
                self._edges.append(time.time())

    def finish(self) -> None:
        """End the recording now. It is `done` within half a second, once packets on their way have arrived."""
        with self._supply.lock:
            if self._ended is None:
                self.pause()
                self._ended = time.time()

    def cancel(self) -> None:
        with self._supply.lock:
            self.finish()
            self._shares, self._states = {}, {}

    def result(self) -> Recorded:
        """Return what was recorded, ending the recording if it still runs."""
        with self._supply.lock:
            self.finish()
            states = self._close() if self._states is None else self._states
        shares = self._shares.items()
        packets = {node: Packets.join(share.batches) for node, share in shares if share.packets}
        used = [share.route for node, share in shares if share.packets or states[node] == "silent"]
        simulated = any(route.station.source.simulated for route in used)
        sender = self._sender if any(r.access_point is None and r.station.identifies for r in used) else 0
        return Recorded(packets, states, self.started, self._edges[-1], simulated, sender)

    def offer(self, station: Station, batch: Packets) -> None:
        """Take what belongs to this recording from a delivery. The hub calls this, holding its lock."""
        if not self._sender and station.identifies:
            self._sender = self._supply.surveyed_sender()
        times = batch.meta["time_s"]
        in_time = (np.searchsorted(self._edges, times, "right") % 2 == 1) & np.isfinite(times)
        for node, route in self._supply.routes().items():
            if route.station is not station:
                continue
            keep = in_time & route.admits(batch.meta["sender"], self._sender)
            if not keep.any():
                continue
            share = self._shares.setdefault(node, _Share(route))
            if share.route != route:  # another radio took the node over; two radios never share a fingerprint
                continue
            kept = batch if keep.all() else batch[keep]
            share.batches.append(kept)
            share.packets += len(kept)
            heard = kept.meta["time_s"]
            self._first, self._last = min(self._first, heard[0]), max(self._last, heard[-1])
        if sum(share.packets for share in self._shares.values()) >= MOST_PACKETS:
            self.finish()

    def _all_arrived(self, end: float) -> bool:
        now = time.time()
        stations = [route.station for route in self._supply.routes().values()]
        return now > end + SLACK_S or all(max(s.vouched, s.newest) >= end for s in stations if s.online(now))

    def _close(self) -> dict[str, Literal["heard", "silent", "offline"]]:
        for node, route in self._supply.routes().items():
            self._shares.setdefault(node, _Share(route))
        self._states = {node: self._state(share) for node, share in self._shares.items()}
        return self._states

    def _state(self, share: _Share) -> Literal["heard", "silent", "offline"]:
        station = share.route.station
        first, last = (self._first, self._last) if self.packets else (self.started, self._edges[-1])
        if share.packets:
            whole = station.since <= first + SLACK_S and max(station.vouched, station.newest) >= last - SLACK_S
            return "heard" if whole else "offline"
        # Silence is evidence of position, so it needs a witness for all the time that the others heard packets.
        witnessed = station.since <= first + SLACK_S and station.vouched >= max(first, last - SLACK_S)
        return "silent" if witnessed and station.lost_at < self.started else "offline"
