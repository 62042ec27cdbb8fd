import time
from queue import Queue

import numpy as np
import pytest

import toy_survey
from csisurvey.capture.hub import Hub
from csisurvey.capture.source import Receiver, Source
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.dataset import Link
from csisurvey.tracking.live import LiveTracker
from csisurvey.tracking.locator import Locator
from csisurvey.tracking.newest import NewestWindow
from live_support import LAPTOP, PHONE, Puppet, until

NODES = list(toy_survey.RECEIVERS)
LISTENING = dict.fromkeys(NODES, 0.0)
LINKS = tuple(Link(name, name, subcarriers=8, antennas=3, phase=True) for name in NODES)


def heard(time_s, xy=(1.0, 2.0), subcarriers=8):
    """Return each node's packets at these times."""
    recordings = toy_survey.recordings(np.tile(xy, (len(time_s), 1)), subcarriers=subcarriers)
    for recording in recordings.values():
        recording.packets.meta["time_s"] = time_s
    return {node: recording.packets for node, recording in recordings.items()}


def counts(windows):
    return np.isfinite(windows.csi[0, :, :, 0, 0]).sum(axis=0).tolist()


def test_a_backlog_is_skipped_and_no_packet_is_used_twice():
    newest, packets = NewestWindow(LINKS), heard(100 + np.arange(1009) / 1000)
    windows = newest.take({node: p[:1000] for node, p in packets.items()}, LISTENING)
    assert windows.time_s[0] == pytest.approx(100.999)
    assert (windows.csi[0, :, 0] == packets["north"].raw[990:1000, 0]).all()
    assert windows.age_s[0, :, 0] == pytest.approx(np.arange(10)[::-1] / 1000)
    assert newest.take(packets, LISTENING) is None


def test_a_late_receiver_is_not_taken_for_silent_and_a_weak_one_keeps_its_losses():
    packets = heard(100 + np.arange(1000) / 1000)
    packets["west"], packets["east"] = packets["west"][:-80], packets["east"][::4]
    assert counts(NewestWindow(LINKS).take(packets, LISTENING)) == [10, 10, 3]


def test_a_receiver_that_stops_is_unknown_at_first_and_silent_only_if_it_stays_online():
    newest = NewestWindow(LINKS)
    newest.take(heard(100 + np.arange(10) / 100), LISTENING)
    for start, online, evidence in ((100.5, NODES, False), (103, NODES, True), (104, NODES[:2], False)):
        packets = heard(start + np.arange(10) / 100)
        del packets["east"]
        assert newest.take(packets, dict.fromkeys(online, 0.0)).online[0].tolist() == [True, True, evidence]


def test_no_window_spans_a_pause_yet_a_ping_a_second_is_enough():
    time_s = np.r_[100 + np.arange(7) / 100, 105 + np.arange(10) / 100]
    assert NewestWindow(LINKS).take(heard(time_s[:12]), LISTENING) is None
    assert counts(NewestWindow(LINKS).take(heard(time_s), LISTENING)) == [10, 10, 10]
    assert counts(NewestWindow(LINKS).take(heard(100 + 1.01 * np.arange(10)), LISTENING)) == [10, 10, 10]


def test_packets_of_another_kind_give_no_fix_and_are_reported():
    newest = NewestWindow(LINKS)
    assert newest.take(heard(100 + np.arange(20) / 100, subcarriers=16), LISTENING) is None
    assert newest.unusable


def test_a_receiver_that_joined_during_a_slow_window_is_not_silent():
    packets = heard(100.0 + np.arange(10))
    del packets["east"]
    for since, silent in ((99, True), (107, False)):
        assert NewestWindow(LINKS).take(packets, LISTENING | {"east": since}).online[0, 2] == silent


def test_a_window_is_found_among_many_packets_of_another_kind():
    packets = heard(100 + np.arange(1000) / 1000)
    for own in packets.values():
        own.meta["streams"][np.arange(1000) % 50 > 0] = 2
    assert counts(NewestWindow(LINKS).take(packets, LISTENING)) == [10, 10, 10]


class Carried(Source):
    label, xy = "toy", (1.0, 2.0)

    def run(self, sink, stop):
        while not stop.wait(0.05):
            now = time.time()
            for node, packets in heard(now - np.arange(5)[::-1] / 100, self.xy).items():
                sink.deliver(Receiver(node, node), packets)
                sink.alive(Receiver(node, node), now)


@pytest.fixture
def hub():
    hub = Hub()
    yield hub
    hub.close()


def test_the_thread_follows_a_device_and_says_when_it_leaves(hub, tmp_path):
    with toy_survey.create(tmp_path) as project:
        saved = Locator.train("knn", load_dataset(project), project.site).to_bytes()
    hub.add(source := Carried())
    fixes = Queue()
    tracker = LiveTracker(hub, lambda: Locator.from_bytes(saved), fixes.put, [0])
    try:
        for source.xy in ((1.0, 2.0), (2.0, 1.0)):
            while np.linalg.norm(np.subtract((fix := fixes.get(timeout=20)).xy, source.xy)) > 0.4:
                pass
            assert fix.likelihood.sum() == pytest.approx(1, abs=1e-3)
        source.xy = (30.0, 30.0)
        while (fix := fixes.get(timeout=20)).fits:
            pass
        assert fix.suspect in NODES
    finally:
        tracker.close()


def test_a_packet_a_second_gets_a_fix_beside_a_thousand_and_a_flood_of_addresses(hub, tmp_path):
    with toy_survey.create(tmp_path) as project:
        saved = Locator.train("knn", load_dataset(project), project.site).to_bytes()
    fixes, source = Queue(), Puppet(hub)
    tracker = LiveTracker(hub, lambda: Locator.from_bytes(saved), fixes.put, [PHONE])
    try:
        until(lambda: tracker.locator)
        slow, fast = heard(np.zeros(1), (1.0, 2.0)), heard(np.zeros(1100), (2.0, 1.0))
        start = time.time() - 10
        with hub._lock:  # the tracker must see all ten seconds at once, as it would have seen them arrive
            for second in range(10):
                for node in NODES:
                    slow[node].meta["time_s"], slow[node].meta["sender"] = start + second, PHONE
                    fast[node].meta["time_s"] = start + second + np.arange(1100) / 1100
                    fast[node].meta["sender"] = LAPTOP
                    fast[node].meta["sender"][::11] = 1 + 100 * second + np.arange(100)
                    source.sink.deliver(source.receiver(node), slow[node])
                    source.sink.deliver(source.receiver(node), fast[node])
        fix = fixes.get(timeout=20)
    finally:
        tracker.close()
    assert (fix.sender, fix.offline) == (PHONE, ())
    assert fix.xy == pytest.approx((1.0, 2.0), abs=0.5)


def test_a_model_that_will_not_load_ends_the_thread_with_a_message(hub):
    tracker = LiveTracker(hub, lambda: Locator.from_bytes(b"rubbish"), print)
    tracker.close()
    assert "damaged" in tracker.error
