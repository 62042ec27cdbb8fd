"""Several senders at one receiver: slow beside fast, and crowds of passers-by."""

import time

import numpy as np
import pytest

from csisurvey.capture import history
from csisurvey.capture.doctor import diagnose
from csisurvey.capture.routing import Routing, sender_address
from csisurvey.radio.senders import injector
from live_support import LAPTOP, PHONE, Puppet, marks, packets_at


def play(source, rates_hz, seconds=10, **details):
    """Deliver the last `seconds` of senders at these rates, a second at a time."""
    start = time.time() - seconds
    for second in range(seconds):
        for sender, rate_hz in rates_hz.items():
            every = np.arange(0, seconds, 1 / rate_hz)
            times = start + every[every.astype(int) == second]
            source.sink.deliver(source.receiver("hall"), packets_at(times, sender, **details))
    source.sink.alive(source.receiver("hall"), start + seconds)


def test_history_is_bounded_and_takes_mixed_stream_counts():
    kept = history.History()
    kept.append(packets_at([0.0], mark=7))
    early = kept.senders[PHONE].packets
    for start in range(1, 20_000, 500):
        kept.append(packets_at(np.arange(start, start + 500), streams=2 if start == 19_001 else 1))
    packets = kept.senders[PHONE].packets
    times = packets.meta["time_s"]
    assert history.KEPT <= len(times) <= 2 * history.KEPT
    assert np.array_equal(times, np.arange(20_001 - len(times), 20_001))
    assert np.array_equal(packets.raw[:, 1].any(axis=(1, 2, 3)), (times > 19_000) & (times <= 19_500))
    assert marks(early) == [7]


def test_one_off_addresses_fill_no_memory_and_push_out_nobody():
    kept = history.History()
    for second in range(10):
        kept.append(packets_at(np.full(1000, second), 1 + 1000 * second + np.arange(1000)))
        kept.append(packets_at([second], PHONE))
    assert len(kept.senders) == history.MOST_SENDERS
    assert len(kept._turned_away) == history.MOST_TURNED_AWAY
    assert kept.senders[PHONE].packets.meta["time_s"].tolist() == list(range(1, 10))


def test_a_crowd_of_busy_senders_pushes_out_neither_the_surveyed_nor_the_followed(hub):
    source = Puppet(hub)
    hub.route(Routing(sender=PHONE))
    hub.follow("a tracker", [LAPTOP])
    for _ in range(3):
        for sender in range(1, 100):
            source.hear("hall", 20, sender=sender)
        source.hear("hall", sender=PHONE)
        source.hear("hall", sender=LAPTOP)
    assert [len(hub.recent(60, sender).packets["hall"]) for sender in (PHONE, LAPTOP)] == [3, 3]
    assert len(hub.senders()) <= history.MOST_SENDERS + 2


@pytest.mark.parametrize("slow_hz", [1, 0.4])
def test_a_slow_sender_beside_a_fast_one_has_its_own_rate_and_counts_as_heard(hub, slow_hz):
    hub.route(Routing(sender=PHONE))
    play(Puppet(hub), {PHONE: slow_hz, LAPTOP: 5000})
    rates = {status.sender: status.rate_hz for status in hub.senders()}
    assert rates == pytest.approx({PHONE: slow_hz, LAPTOP: 5000}, rel=0.01)
    assert "not heard" not in hub.why_nothing()


@pytest.mark.parametrize(
    ("rates_hz", "surveyed"),
    [
        ({PHONE: 1, LAPTOP: 1000}, 0),
        ({PHONE: 100, LAPTOP: 120}, 0),
        ({PHONE: 100, LAPTOP: 0.4}, PHONE),
        ({PHONE: 1}, PHONE),
        ({injector(128): 1, LAPTOP: 1000}, injector(128)),
    ],
)
def test_being_the_busiest_does_not_make_a_sender_the_surveyed_one(hub, rates_hz, surveyed):
    play(Puppet(hub), rates_hz)
    assert hub.surveyed_sender() == surveyed


def test_the_doctor_judges_the_surveyed_sender_and_not_its_busy_neighbour(hub):
    source = Puppet(hub)
    hub.route(Routing(sender=PHONE))
    play(source, {PHONE: 1})
    source.hear("hall", 500, sender=LAPTOP, streams=2, rssi=(10, 35, 35))
    source.hear("hall", 500, sender=LAPTOP, rssi=(10, 35, 35))
    ((finding,),) = [diagnosis.findings for diagnosis in diagnose(hub)]
    assert finding.problem.startswith("02:00:00:00:00:01: Only 1.0 packets")


def test_a_slow_fixed_sender_is_not_silent_between_its_packets_but_one_that_stopped_is(hub):
    source = Puppet(hub)
    nodes = {"fast": injector(100), "slow": injector(200), "stopped": injector(300)}
    hub.route(Routing(receiver_carried=True, nodes={sender_address(sender): name for name, sender in nodes.items()}))
    source.sink.deliver(source.receiver("hall"), packets_at(time.time() - 3 + np.arange(20) / 100, nodes["stopped"]))
    play(source, {nodes["fast"]: 1000, nodes["slow"]: 0.5})
    source.hear("hall", sender=nodes["fast"])
    heard = hub.recent(1.5)
    assert (heard.packets.keys(), heard.online) == ({"fast", "slow"}, nodes.keys())
