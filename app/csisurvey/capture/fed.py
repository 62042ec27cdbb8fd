"""Packets that a Python program hands over as it gets them."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from threading import Event

import numpy as np

from csisurvey.capture.clocks import Elapsed
from csisurvey.capture.hub import Hub
from csisurvey.capture.source import Receiver, Sink, Source
from csisurvey.radio.codecs.sniffing import SniffingDecoder
from csisurvey.radio.packets import Packets

UNTIMED_BATCH_S = 0.1  # the longest that a batch with no times of its own is taken to have lasted


class FedSource(Source):
    """Any thread may feed it. It adds itself to the hub."""

    label = "Packets from Python"

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._decoders: dict[str, SniffingDecoder] = defaultdict(SniffingDecoder)
        self._fed_at: dict[str, float] = {}
        hub.add(self)

    def run(self, sink: Sink, stop: Event) -> None:
        stop.wait()

    def feed(self, heard: Mapping[str, Packets | bytes]) -> None:
        """Take what each receiver has heard since it was last fed. Nothing, too, shows that it was listening."""
        with self._hub.together():
            now = time.time()
            for node, data in heard.items():
                packets = data if isinstance(data, Packets) else self._decoders[node].feed(data)
                own = replace(packets, meta=packets.meta.copy(), raw=packets.raw.copy())  # a caller may reuse arrays
                own.meta["time_s"] = now - _ages(packets, now - self._fed_at.get(node, -np.inf))
                self._fed_at[node] = now
                receiver = Receiver(f"python/{node}", node)
                self._hub.report_packets(self, receiver, own)
                self._hub.report_alive(self, receiver, now)


def _ages(packets: Packets, since_fed_s: float) -> np.ndarray:
    """Return how long ago each packet was heard, [packet]. The last is new, and all came after the batch before."""
    count = len(packets)
    if count < 2:
        return np.zeros(count)
    seconds = Elapsed().advance(packets)[0]
    ages = seconds[-1] - seconds
    if not ages[0]:
        ages = np.arange(count)[::-1] / count * UNTIMED_BATCH_S
    room_s = since_fed_s * (count - 1) / count
    return ages * (room_s / ages[0]) if ages[0] > room_s else ages
