"""Which live packets belong to which of a project's nodes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from csisurvey.capture.station import Station

SENDER_PREFIX = "sender/"


def sender_address(sender: int) -> str:
    """Return the `Node.address` of a fixed access point."""
    return f"{SENDER_PREFIX}{sender:x}"


class Route(NamedTuple):
    """Where a node's packets come from."""

    station: Station
    access_point: int | None  # the sender that is this node; None where the node is the receiver itself

    def admits(self, senders: np.ndarray, transmitter: int) -> np.ndarray:
        """Mark the packets that belong to the node, when `transmitter` is the carried one."""
        if self.access_point is not None:
            return senders == self.access_point
        if not self.station.identifies:  # it logs no frames, so all that it hears must count as one sender
            return np.ones(len(senders), bool)
        return senders == transmitter if transmitter else np.zeros(len(senders), bool)


@dataclass(frozen=True)
class Routing:
    """The project's choices about live packets."""

    receiver_carried: bool = False
    sender: int = 0  # the surveyed transmitter; 0 until one is chosen
    accepted: frozenset[str] = frozenset()  # receivers' addresses
    nodes: Mapping[str, str] = field(default_factory=dict)  # a receiver's or access point's address -> node name

    def accepts(self, station: Station) -> bool:
        return not station.source.needs_acceptance or station.receiver.address in self.accepted

    def routes(self, stations: Iterable[Station], now: float) -> dict[str, Route]:
        """Give each node one receiver: of several, an online one, then a real one, then the latest to arrive."""
        ranked = sorted(filter(self.accepts, stations), key=lambda s: (s.online(now), not s.source.simulated, s.since))
        routes = {}
        for station in ranked:
            # A channel is the same both ways, so the simulator's receivers also stand for access points.
            if self.receiver_carried and not station.source.simulated:
                for address, name in self.nodes.items():
                    if address.startswith(SENDER_PREFIX):
                        routes[name] = Route(station, int(address.removeprefix(SENDER_PREFIX), 16))
            else:
                routes[self.nodes.get(station.receiver.address, station.receiver.name)] = Route(station, None)
        return routes
