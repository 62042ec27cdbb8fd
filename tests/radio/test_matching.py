import numpy as np
import pytest

from csisurvey.radio import senders
from csisurvey.radio.codecs import intel5300
from csisurvey.radio.matching import match
from csisurvey.radio.packets import Packets

NOW = 1.7e9
INJECTOR = senders.injector(128)
ACCESS_POINT = 0x020000000001


class Air:
    """Transmissions at 100 a second, whose payloads repeat every 20 s and start again at each restart."""

    def __init__(self, seconds, restarts=(), jitter_s=0.0, sender=INJECTOR, period=2000, phase_s=0.0):
        self.rng, self.sender = np.random.default_rng(0), sender
        number = np.arange(int(seconds * 100))
        self.time_s = phase_s + number / 100 + self.rng.normal(0, jitter_s, len(number))
        starts = np.array([0, *restarts]) * 100
        self.key = 1 + (number - starts[starts.searchsorted(number, "right") - 1]) % period

    def hear(self, clock=NOW, loss=0.1, span=(-1, 1e9), backlog=(0, 0), card=True, keyed=True, drift=0.0):
        """Return a receiver's packets, and which transmission each is."""
        rng = self.rng
        sent = np.flatnonzero(
            (rng.random(len(self.time_s)) >= loss) & (self.time_s >= span[0]) & (self.time_s < span[1])
        )
        time_s = self.time_s[sent] * (1 + drift)
        stamps = time_s + 4290 if card else np.zeros(len(sent))  # the card's counter wraps after five seconds
        raw = np.zeros((len(sent), 1, 1, 1, 2), np.int8)
        packets = intel5300.build(raw, stamps, self.sender * keyed, self.key[sent] * keyed)
        held = (time_s >= backlog[0]) & (time_s < backlog[1])
        packets.meta["time_s"] = clock + np.where(held, backlog[1], time_s) + rng.random(len(sent)) * 1e-3
        return packets, sent


def check(*heard, ordered=True):
    """Assert that rows and transmissions correspond one to one."""
    rows = np.concatenate(match([packets for packets, _ in heard]))
    truth = np.unique(np.concatenate([sent for _, sent in heard]), return_inverse=True)[1]
    if ordered:
        assert np.array_equal(rows, truth)
    assert len(set(zip(rows, truth, strict=True))) == rows.max() + 1 == truth.max() + 1


def test_packets_with_no_key_pair_past_a_neighbours():
    ours, theirs = Air(1), Air(1, sender=ACCESS_POINT, phase_s=0.004)

    def log(clock, first_s):
        both = Packets.join([air.hear(clock, 0, (first_s, 1e9), card=False)[0] for air in (ours, theirs)])
        both.meta["key"] = 0
        return both[both.meta["time_s"].argsort()]

    logs = [log(100, -1), log(5000, 0.002)]  # one starts with our packet, and the other with the neighbour's
    rows = match(logs)
    assert max(row.max() for row in rows) + 1 == 200
    np.testing.assert_array_equal(logs[0].meta["sender"][rows[1]], logs[1].meta["sender"])


def test_no_streams_one_stream_and_deaf_receivers():
    air = Air(1)
    assert match([]) == []
    check(air.hear(loss=1), air.hear())
    check(air.hear(), air.hear(loss=1), air.hear(), air.hear(span=(0.5, 0.505), loss=0))


@pytest.mark.parametrize("seconds", [0.3, 15, 70, 600])
@pytest.mark.parametrize("apart", [0, 9, 60, -47])
def test_clocks_apart_with_repeating_payloads(seconds, apart):
    air = Air(seconds)
    check(air.hear(), air.hear(NOW + apart, drift=4e-5), air.hear(NOW - apart, loss=0.6))


@pytest.mark.parametrize("card", [True, False])
def test_repeats_a_restart_and_a_backlog_together(card):
    air = Air(100, restarts=[33, 36])
    late = (30, 55 if card else 32.5)  # without the card's clock, only a delay under half a period can be undone
    heard = air.hear(card=card), air.hear(NOW + 60, backlog=late, card=card), air.hear(NOW - 31, 0.4, card=card)
    check(*heard, ordered=card)


def test_payloads_from_before_a_restart_do_not_match_those_after():
    air = Air(8, restarts=[4], jitter_s=1e-4)
    check(air.hear(loss=0.3, span=(0, 4)), air.hear(loss=0.3))


def test_a_receiver_that_hears_only_the_middle():
    steady, jittery = Air(100), Air(100, jitter_s=1e-4)
    check(steady.hear(), steady.hear(span=(45, 55)))
    check(jittery.hear(), jittery.hear(NOW + 60, span=(45, 55)))


def test_receivers_that_overlap_only_through_a_third():
    air = Air(12)
    check(air.hear(5, span=(0, 5)), air.hear(900, span=(7.5, 12)), air.hear(3000, span=(4.5, 8)))


def test_constant_timestamps():
    air = Air(45)
    check(air.hear(np.nan, card=False), air.hear(np.nan, loss=0.3, card=False), air.hear(), ordered=False)


def test_sequence_numbers_that_wrap_and_retries():
    air = Air(130, sender=ACCESS_POINT, period=4096)
    air.key[10::10] = air.key[9:-1:10]
    check(air.hear(loss=0), air.hear(NOW + 60))


@pytest.mark.parametrize("clock", [NOW, NOW + 0.002, NOW + 60, 77.7])
def test_time_alone(clock):
    air = Air(5)
    check(air.hear(keyed=False, loss=0), air.hear(clock, keyed=False, span=(0, 4.9), loss=0))


def test_a_sequence_number_that_never_changes_falls_back_on_time():
    air = Air(5, sender=ACCESS_POINT, period=1)
    check(air.hear(), air.hear(), air.hear())


def test_packets_that_lost_their_frame_still_find_their_row():
    air = Air(5)
    heard = air.hear(), air.hear(NOW + 60), air.hear()
    for n, (packets, _) in enumerate(heard):
        packets.meta["sender"][n::7] = packets.meta["key"][n::7] = 0
    check(*heard)


def test_two_injectors_never_share_a_row():
    air = Air(5)
    air.key = np.arange(500) // 2 + 1
    heard = air.hear(), air.hear(loss=0.4)
    for packets, sent in heard:
        packets.meta["sender"][sent % 2 == 1] = senders.injector(132)
    check(*heard)


def test_access_points_heard_by_one_receiver_share_rows_by_time():
    heard = [Air(5, sender=ACCESS_POINT + n, phase_s=0.0015 * n).hear(loss=0.1 * n) for n in range(3)]
    check(*heard)
    first, second = Air(9, sender=ACCESS_POINT), Air(9, sender=ACCESS_POINT + 1)
    check(first.hear(span=(0, 4)), second.hear(span=(5, 9)))


def test_ray_traced_walk(shared):
    streams = [intel5300.decode(log.read_bytes()).packets for log in shared.glob("data/corridors/logs/walk_*")]
    rows, keys = np.concatenate(match(streams)), np.concatenate([packets.meta["key"] for packets in streams])
    assert len(set(zip(rows, keys, strict=True))) == len(set(keys)) == rows.max() + 1
