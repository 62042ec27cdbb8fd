"""The simulator as a source of live packets."""

import time
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event, RLock

import numpy as np

from csisurvey.capture.simulator.body import Facing
from csisurvey.capture.simulator.cards import TONES, Cards
from csisurvey.capture.simulator.changes import DeviceResponse, ReceiverDrift
from csisurvey.capture.simulator.scene import LAST_2_4_GHZ_CHANNEL, Scene
from csisurvey.capture.simulator.walks import Motion, sway, tour
from csisurvey.capture.source import Receiver, Sink, Source
from csisurvey.errors import SurveyError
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


@dataclass
class _Carrier:
    """A person, and the device that they carry."""

    motion: Motion
    device: DeviceResponse = field(default_factory=DeviceResponse)
    facing: Facing = field(default_factory=Facing)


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
        body: bool = False,
    ) -> None:
        self.body = body  # whether carriers shadow the paths behind them; it may be changed at any time
        self.rate_hz = rate_hz
        self.channel = channel
        self.receiver_carried = receiver_carried
        self._loss = loss
        self._rng, self._tour_rng, self._change_rng = np.random.default_rng(seed).spawn(3)
        self._drifts: dict[str, ReceiverDrift] = {}
        self._lock = RLock()
        self._first = int(time.time() * rate_hz)  # the number of the first packet
        self._next = self._first  # the number at which `capture` carries on
        self._carried_card = self._new_cards([Node(CARRIED_CARD.name)])
        self._build(site)
        self._carriers = [_Carrier(self._amid_nodes())]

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
        return [injector(FRAME_BYTES + 4 * number) for number in range(len(self._carriers))]

    @property
    def positions(self) -> list[tuple[int, XY]]:
        """Each transmitter's floor and position now."""
        now = np.array([time.time()])
        motions = [carrier.motion for carrier in self._carriers]
        return [(motion.floor, tuple(motion.at(now)[0].tolist())) for motion in motions]

    @property
    def position(self) -> tuple[int, XY]:
        """The first transmitter's floor and position now."""
        return self.positions[0]

    def walking(self, transmitter: int = 0) -> bool:
        return self._carriers[transmitter].motion.moving(time.time())

    def place(self, floor: int, xy: XY, transmitter: int = 0) -> None:
        """Stand a transmitter somewhere, ending any walk."""
        self._carriers[transmitter].motion = Motion(floor, np.array([xy], float))

    def walk(self, path: Sequence[XY] | None = None, speed_m_s: float = 1.0, transmitter: int = 0) -> None:
        """Walk a transmitter along a path on its floor and stop, or with no path, wander until it is placed again."""
        floor, xy = self.positions[transmitter]
        vertices = tour(self._site, floor, xy, self._tour_rng) if path is None else np.array(path, float)
        self._carriers[transmitter].motion = Motion(floor, vertices, time.time(), speed_m_s, loop=path is None)

    def add_transmitter(self, floor: int, xy: XY) -> int:
        """Add a transmitter, and return its number."""
        with self._lock:
            self._carriers.append(_Carrier(Motion(floor, np.array([xy], float))))
            return len(self._carriers) - 1

    def remove_transmitter(self) -> None:
        """Remove the newest transmitter, unless it is the only one."""
        with self._lock:
            del self._carriers[max(len(self._carriers) - 1, 1) :]

    @property
    def devices(self) -> list[DeviceResponse]:
        """How each carried device differs from the surveyed one."""
        return [carrier.device for carrier in self._carriers]

    @property
    def drifts(self) -> dict[str, ReceiverDrift]:
        """How each restarted receiver differs from survey day, by name."""
        with self._lock:
            return dict(self._drifts)

    def change_device(self, device: DeviceResponse | None = None, transmitter: int = 0) -> DeviceResponse:
        """Swap a carried device for the one given, or for one drawn from the seed. Its `sender` stays the same."""
        with self._lock:
            device = device or DeviceResponse.draw(self._change_rng)
            self._carriers[transmitter].device = device
        return device

    def restart_receivers(
        self, which: Iterable[str] | Mapping[str, ReceiverDrift] | None = None, half_turns: bool = False
    ) -> None:
        """Restart the receivers named, or all. Each one's clock and counter begin again.

        A mapping gives each one's drift. Otherwise that is drawn from the seed, with any phases or only `half_turns`.
        """
        with self._lock:
            receivers = (self._carried_card if self.receiver_carried else self._cards).names
            names = receivers if which is None else list(which)
            if unknown := [name for name in names if name not in receivers]:
                raise SurveyError(f"The simulator has no receiver {unknown[0]}. It has {', '.join(receivers)}.")
            for name in names:
                drift = which[name] if isinstance(which, Mapping) else ReceiverDrift.draw(self._change_rng, half_turns)
                self._drifts[name] = drift
                self._restart(name, drift)

    def later_day(self) -> None:
        """Swap every carried device, and restart every receiver."""
        with self._lock:
            for transmitter in range(len(self._carriers)):
                self.change_device(transmitter=transmitter)
            self.restart_receivers()

    def survey_day(self) -> None:
        """Bring back the surveyed device, and restart each changed receiver with its first gain and phases."""
        with self._lock:
            for carrier in self._carriers:
                carrier.device = DeviceResponse()
            for name in self._drifts:
                self._restart(name, ReceiverDrift())
            self._drifts.clear()

    @property
    def is_survey_day(self) -> bool:
        return not self.drifts and all(device == DeviceResponse() for device in self.devices)

    def capture(self, floor: int, xy: XY | np.ndarray, packets: int = 100) -> dict[str, Packets]:
        """Return at once each node's packets, from or to the first device. Each call follows the last in time.

        `xy` is where it stands for so many `packets`, or its position at each packet of a walk, [packet, xy].
        The carrier faces the way that they last moved, be it from one call's position to the next.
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
            for name, drift in self._drifts.items():
                cards.restart(name, drift)
            self.fixed_senders: dict[int, str] = _injectors(scene.nodes)

    def _restart(self, name: str, drift: ReceiverDrift) -> None:
        for cards in (self._cards, self._carried_card):
            cards.restart(name, drift)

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
            motions = [carrier.motion for carrier in self._carriers]
            places = [(motion.floor, motion.at(index / self.rate_hz)) for motion in motions]
            if self.receiver_carried:
                return {CARRIED_CARD: self._hear_at_carried_card(index, *places[0])}
            heard = self._hear_at_nodes(index, places)
        return {Receiver(f"simulator/{name}", name): packets for name, packets in heard.items()}

    def _hear_at_nodes(self, index: np.ndarray, places: list[tuple[int, np.ndarray]]) -> dict[str, Packets]:
        """Send packets with these numbers from each transmitter, given its floor and positions."""
        each = [self._channel(number, index, floor, xy) for number, (floor, xy) in enumerate(places)]
        heard = self._send(self._cards, np.stack(each, axis=2), index, self.senders[: len(places)])
        return {node.name: packets for node, packets in zip(self._scene.nodes, heard, strict=True)}

    def _hear_at_carried_card(self, index: np.ndarray, floor: int, xy: np.ndarray) -> Packets:
        """Send packets with these numbers from each node, given the card's floor and positions."""
        by_node = self._channel(0, index, floor, xy)
        return self._send(self._carried_card, by_node.swapaxes(0, 1)[None], index, list(self.fixed_senders))[0]

    def _channel(self, number: int, index: np.ndarray, floor: int, xy: np.ndarray) -> np.ndarray:
        """Return the true CSI between one carried device and the nodes, [node, packet, antenna, subcarrier]."""
        carrier = self._carriers[number]
        age_s = (index - self._first) / self.rate_hz
        facing = carrier.facing.follow(xy)
        swaying = sway(age_s + SWAY_APART_S * number)
        csi = self._scene.csi(floor, xy, swaying, facing if self.body else None, self.receiver_carried)
        csi *= carrier.device.gain(TONES)
        return csi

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
