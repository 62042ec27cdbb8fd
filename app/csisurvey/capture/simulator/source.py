"""The simulator as a source of live packets."""

import time
import zlib
from collections.abc import Sequence
from threading import Event, Lock

import numpy as np

from csisurvey.capture.simulator.cards import Cards
from csisurvey.capture.simulator.scene import LAST_2_4_GHZ_CHANNEL, Scene
from csisurvey.capture.simulator.walks import Motion, sway, tour
from csisurvey.capture.source import Receiver, Sink, Source
from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import injector
from csisurvey.site.layout import XY, Node, Site

TICK_S = 0.025
LONGEST_CATCH_UP_S = 1.0  # after the machine sleeps, the packets in between were never sent
FRAME_BYTES = 128
FIXED_FRAME_BYTES = range(512, 7936)  # up to the longest 802.11n frame, and clear of the carried injectors' lengths
PAYLOAD_PERIOD = 20_000  # packets, after which the injector's payloads repeat
SWAY_APART_S = 7.0  # so that two transmitters do not sway in step
CARRIED_CARD = Receiver("simulator/carried card", "carried card")
_SCRAMBLE = np.uint64(0xD1342543DE82EF95)  # odd, so that it turns distinct numbers into distinct payloads


class Simulator(Source):
    """Injectors carried through a site, and a 5300 at each of its placed nodes. Any thread may steer it.

    Transmitters are numbered from 0. The first always exists, and starts amid the nodes.
    With the receiver carried, one 5300 goes where the first transmitter would, and each placed node is an injector.
    """

    label = "Simulator"
    simulated = True

    def __init__(
        self,
        site: Site,
        rate_hz: float = 100,
        seed: int = 0,
        channel: int = 36,
        loss: float = 0.02,
        receiver_carried: bool = False,
    ) -> None:
        self.rate_hz = rate_hz
        self.channel = channel
        self.receiver_carried = receiver_carried
        self._loss = loss
        self._rng, self._tour_rng = np.random.default_rng(seed).spawn(2)
        self._lock = Lock()
        self._first = int(time.time() * rate_hz)  # the number of the first packet
        self._next = self._first  # the number at which `capture` carries on
        self._carried_card = self._new_cards([Node(CARRIED_CARD.name)])
        self._build(site)
        self._motions = [self._amid_nodes()]

    def set_site(self, site: Site) -> None:
        """Follow a change to the walls, floors or nodes."""
        if site != self._site:
            self._build(site)

    def set_receiver_carried(self, carried: bool) -> None:
        with self._lock:
            self.receiver_carried = carried

    @property
    def senders(self) -> list[int]:
        """Each transmitter's `sender`, as its packets have it."""
        return [injector(FRAME_BYTES + 4 * number) for number in range(len(self._motions))]

    @property
    def positions(self) -> list[tuple[int, XY]]:
        """Each transmitter's floor and position now."""
        now = np.array([time.time()])
        return [(motion.floor, tuple(motion.at(now)[0].tolist())) for motion in self._motions]

    @property
    def position(self) -> tuple[int, XY]:
        """The first transmitter's floor and position now."""
        return self.positions[0]

    def walking(self, transmitter: int = 0) -> bool:
        return self._motions[transmitter].moving(time.time())

    def place(self, floor: int, xy: XY, transmitter: int = 0) -> None:
        """Stand a transmitter somewhere, ending any walk."""
        self._motions[transmitter] = Motion(floor, np.array([xy], float))

    def walk(self, path: Sequence[XY] | None = None, speed_m_s: float = 1.0, transmitter: int = 0) -> None:
        """Walk a transmitter along a path on its floor and stop, or with no path, wander until it is placed again."""
        floor, xy = self.positions[transmitter]
        vertices = tour(self._site, floor, xy, self._tour_rng) if path is None else np.array(path, float)
        self._motions[transmitter] = Motion(floor, vertices, time.time(), speed_m_s, loop=path is None)

    def add_transmitter(self, floor: int, xy: XY) -> int:
        """Add a transmitter, and return its number."""
        with self._lock:
            self._motions.append(Motion(floor, np.array([xy], float)))
            return len(self._motions) - 1

    def remove_transmitter(self) -> None:
        """Remove the newest transmitter, unless it is the only one."""
        with self._lock:
            del self._motions[max(len(self._motions) - 1, 1) :]

    def capture(self, floor: int, xy: XY | np.ndarray, packets: int = 100) -> dict[str, Packets]:
        """Return at once each node's packets, from or to the first device. Each call follows the last in time.

        `xy` is where it stands for so many `packets`, or its position at each packet of a walk, [packet, xy].
        """
        xy = np.asarray(xy, float)
        xy = np.tile(xy, (packets, 1)) if xy.ndim == 1 else xy
        with self._lock:
            index = self._next + np.arange(len(xy))
            self._next += len(xy) + int(self.rate_hz)
            if not self.receiver_carried:
                return self._hear_at_nodes(index, [(floor, xy)])
            heard = self._hear_at_carried_card(index, floor, xy)
            return {name: heard[heard.meta["sender"] == sender] for sender, name in self.fixed_senders.items()}

    def run(self, sink: Sink, stop: Event) -> None:
        sent = int(time.time() * self.rate_hz)
        online: set[Receiver] = set()
        while not stop.wait(TICK_S):
            now = time.time()
            due = int(now * self.rate_hz)
            sent = max(sent, due - int(LONGEST_CATCH_UP_S * self.rate_hz))
            heard = self._hear_live(np.arange(sent, due) + 1)
            for receiver in online - heard.keys():
                if receiver == CARRIED_CARD or CARRIED_CARD in heard:  # the other end is carried now
                    sink.forget(receiver)
                else:
                    sink.gone(receiver, "it is no longer on the plan")
            for receiver, packets in heard.items():
                if receiver not in online:  # it has listened since the first of these packets was sent
                    sink.alive(receiver, sent / self.rate_hz)
                sink.deliver(receiver, packets)
                sink.alive(receiver, now)
            online = set(heard)
            sent = due

    def _build(self, site: Site) -> None:
        scene = Scene(site, self.channel)
        cards = self._new_cards(scene.nodes)
        with self._lock:
            self._site = site
            self._scene = scene
            self._cards = cards
            self.fixed_senders: dict[int, str] = _injectors(scene.nodes)

    def _new_cards(self, nodes: Sequence[Node]) -> Cards:
        return Cards(nodes, self.channel <= LAST_2_4_GHZ_CHANNEL, self._loss, self._rng)

    def _amid_nodes(self) -> Motion:
        nodes, floors = self._scene.nodes, self._site.floors
        if not nodes:
            return Motion(floors[0].id if floors else 0, np.zeros((1, 2)))
        around = [node.xy for node in nodes if node.floor == nodes[0].floor and node.xy]
        return Motion(nodes[0].floor, np.mean(around, axis=0)[None])

    def _hear_live(self, index: np.ndarray) -> dict[Receiver, Packets]:
        with self._lock:
            places = [(motion.floor, motion.at(index / self.rate_hz)) for motion in self._motions]
            if self.receiver_carried:
                return {CARRIED_CARD: self._hear_at_carried_card(index, *places[0])}
            heard = self._hear_at_nodes(index, places)
        return {Receiver(f"simulator/{name}", name): packets for name, packets in heard.items()}

    def _hear_at_nodes(self, index: np.ndarray, places: list[tuple[int, np.ndarray]]) -> dict[str, Packets]:
        """Send packets with these numbers from each transmitter, given its floor and positions."""
        age_s = (index - self._first) / self.rate_hz
        each = [
            self._scene.csi(floor, xy, sway(age_s + SWAY_APART_S * number), receiver_carried=False)
            for number, (floor, xy) in enumerate(places)
        ]
        heard = self._send(self._cards, np.stack(each, axis=2), index, self.senders[: len(places)])
        return {node.name: packets for node, packets in zip(self._scene.nodes, heard, strict=True)}

    def _hear_at_carried_card(self, index: np.ndarray, floor: int, xy: np.ndarray) -> Packets:
        """Send packets with these numbers from each node, given the card's floor and positions."""
        age_s = (index - self._first) / self.rate_hz
        by_node = self._scene.csi(floor, xy, sway(age_s), receiver_carried=True)
        return self._send(self._carried_card, by_node.swapaxes(0, 1)[None], index, list(self.fixed_senders))[0]

    def _send(self, cards: Cards, csi: np.ndarray, index: np.ndarray, senders: list[int]) -> list[Packets]:
        """Return what each card hears, given [card, packet, sender, antenna, subcarrier]. Senders take turns."""
        turn = np.linspace(-1, 0, len(senders) + 1)[1:]  # in packet intervals; the last sender is on time
        time_s = ((index[:, None] + turn) / self.rate_hz).ravel()
        payload = ((index - self._first) % PAYLOAD_PERIOD + 1).astype(np.uint64) * _SCRAMBLE
        sender = np.tile(np.array(senders, np.uint64), len(index))
        in_order = csi.reshape(len(csi), len(time_s), *csi.shape[3:])
        return cards.hear(in_order, time_s, sender, np.repeat(payload, len(senders)))


def _injectors(nodes: Sequence[Node]) -> dict[int, str]:
    """Give each node an injector whose frame length follows from its name, so that it is the same in every run."""
    names: dict[int, str] = {}
    for node in nodes:
        choice = zlib.crc32(node.name.encode()) % len(FIXED_FRAME_BYTES)
        length = FIXED_FRAME_BYTES[choice]
        while injector(length) in names:
            length += 1
        names[injector(length)] = node.name
    return names
