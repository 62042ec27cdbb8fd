"""The simulator as a source of live packets."""

import time
from collections.abc import Sequence
from threading import Event, Lock

import numpy as np

from csisurvey.capture.simulator.cards import Cards
from csisurvey.capture.simulator.scene import LAST_2_4_GHZ_CHANNEL, Scene
from csisurvey.capture.simulator.walks import Motion, sway, tour
from csisurvey.capture.source import Receiver, Sink, Source
from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import injector
from csisurvey.site.layout import XY, Site

TICK_S = 0.025
LONGEST_CATCH_UP_S = 1.0  # after the machine sleeps, the packets in between were never sent
FRAME_BYTES = 128
PAYLOAD_PERIOD = 20_000
_SCRAMBLE = np.uint64(0xD1342543DE82EF95)


class Simulator(Source):
    """Injectors carried through a site, and a 5300 at each of its placed nodes. Any thread may steer it.

    Transmitters are numbered from 0. The first always exists, and starts amid the receivers.
    """

    label = "Simulator"
    simulated = True

    def __init__(self, site: Site, rate_hz: float = 100, seed: int = 0, channel: int = 36, loss: float = 0.02) -> None:
        self.rate_hz, self.channel, self._loss = rate_hz, channel, loss
        self._rng, self._tour_rng = np.random.default_rng(seed).spawn(2)
        self._lock = Lock()
        self._first = self._next = int(time.time() * rate_hz)  # packets' numbers; `capture` carries on from the next
        self._site = site
        self._scene, self._cards = self._build(site)
        floor = self._scene.nodes[0].floor if self._scene.nodes else site.floors[0].id if site.floors else 0
        around = [node.xy for node in self._scene.nodes if node.floor == floor and node.xy] or [(0.0, 0.0)]
        self._motions = [Motion(floor, np.mean(around, axis=0)[None])]

    def set_site(self, site: Site) -> None:
        """Follow a change to the walls, floors or nodes."""
        if site != self._site:
            built = self._build(site)
            with self._lock:
                self._site, (self._scene, self._cards) = site, built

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
        """Return at once what each node hears from the first transmitter. Each call follows the last in time.

        `xy` is where it stands for so many `packets`, or its position at each packet of a walk, [packet, xy].
        """
        xy = np.asarray(xy, float)
        xy = np.tile(xy, (packets, 1)) if xy.ndim == 1 else xy
        with self._lock:
            index = self._next + np.arange(len(xy))
            self._next += len(xy) + int(self.rate_hz)
            return self._hear(index, [(floor, xy)])

    def run(self, sink: Sink, stop: Event) -> None:
        sent = int(time.time() * self.rate_hz)
        online: set[Receiver] = set()
        while not stop.wait(TICK_S):
            now = time.time()
            due = int(now * self.rate_hz)
            index = np.arange(max(sent, due - int(LONGEST_CATCH_UP_S * self.rate_hz)), due) + 1
            sent = due
            with self._lock:
                heard = self._hear(index, [(motion.floor, motion.at(index / self.rate_hz)) for motion in self._motions])
            receivers = {Receiver(f"simulator/{name}", name): packets for name, packets in heard.items()}
            for receiver, packets in receivers.items():
                sink.deliver(receiver, packets)
                sink.alive(receiver, now)
            for receiver in online - receivers.keys():
                sink.gone(receiver, "It is no longer on the plan.")
            online = set(receivers)

    def _build(self, site: Site) -> tuple[Scene, Cards]:
        scene = Scene(site, self.channel)
        return scene, Cards(scene.nodes, self.channel <= LAST_2_4_GHZ_CHANNEL, self._loss, self._rng)

    def _hear(self, index: np.ndarray, places: list[tuple[int, np.ndarray]]) -> dict[str, Packets]:
        """Send packets with these numbers from each transmitter in turn, given its floor and positions."""
        count, scene = len(places), self._scene
        time_s = (index[:, None] - np.arange(count)[::-1] / count) / self.rate_hz
        age_s = (index - self._first) / self.rate_hz
        each = [scene.csi(floor, xy, sway(age_s + 7 * n)) for n, (floor, xy) in enumerate(places)]
        csi = np.stack(each, axis=2).reshape(len(scene.nodes), time_s.size, *each[0].shape[2:])
        sender = np.tile(np.array(self.senders[:count], np.uint64), len(index))
        key = np.repeat(((index - self._first) % PAYLOAD_PERIOD + 1).astype(np.uint64) * _SCRAMBLE, count)
        heard = self._cards.hear(csi, time_s.ravel(), sender, key)
        return {node.name: packets for node, packets in zip(scene.nodes, heard, strict=True)}
