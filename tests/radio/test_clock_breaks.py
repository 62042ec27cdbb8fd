"""Clocks that wrap, step and restart, in logs and streams, and matching across such breaks."""

import numpy as np
import pytest

from csisurvey.radio import senders
from csisurvey.radio.clocks import times_of_rows
from csisurvey.radio.codecs import esp32, intel5300
from csisurvey.radio.logs import read_log, write_log
from csisurvey.radio.matching import match
from csisurvey.radio.packets import Packets
from radio_samples import esp32_line

WRAP_S = 2**32 / 1e6
NOW = 1.7e9
TICKS = np.arange(20) / 10
NUMBER = np.arange(20)


def log_of(codec, clock_s):
    if codec is esp32:
        return b"".join(esp32_line("esp-csi", range(128), round(each * 1e6) % 2**32) for each in clock_s)
    return intel5300.encode(intel5300.build(np.ones((len(clock_s), 1, 3, 30, 2)), clock_s))


def stepped(start_s, *steps):
    """Return a clock that ticks ten times a second, and jumps by so many seconds at each given packet."""
    return start_s + TICKS + sum(np.where(packet <= NUMBER, by_s, 0) for packet, by_s in steps)


CLOCKS = {
    "wrap": stepped(WRAP_S - 1),
    "brief step back": stepped(20, (8, -4), (10, 4)),
    "brief step back across zero": stepped(1, (8, -4), (10, 4)),
    "lasting step back": stepped(20, (8, -4)),
    "restart": stepped(600, (8, -600)),
    "restart after 50 minutes": stepped(3000, (8, -3000)),
    "restart after 69 minutes": stepped(4140, (8, -4140)),
    "three restarts": stepped(3000, (5, -3000), (10, -0.45), (15, -0.5)),
}


@pytest.mark.parametrize("codec", [intel5300, esp32])
@pytest.mark.parametrize("name", CLOCKS)
@pytest.mark.parametrize("chunk", [100, 700, 10**6])
def test_times_go_on_evenly(codec, name, chunk):
    data, decoder = log_of(codec, CLOCKS[name]), codec.StreamDecoder()
    streamed = Packets.join([decoder.feed(data[at : at + chunk]) for at in range(0, len(data), chunk)])
    for packets in (codec.decode(data).packets, streamed):
        assert packets.meta["time_s"] - CLOCKS[name][0] == pytest.approx(TICKS, abs=1e-5)


@pytest.mark.parametrize("codec", [intel5300, esp32])
def test_one_wild_stamp_is_undone_and_a_true_pause_is_kept(codec):
    wild = codec.decode(log_of(codec, stepped(20, (8, 900), (9, -900)))).packets
    assert wild.meta["time_s"] == pytest.approx(20 + TICKS)
    for paused in (stepped(20, (8, 900)), stepped(WRAP_S - 10, (8, 40))):
        assert codec.decode(log_of(codec, paused)).packets.meta["time_s"] == pytest.approx(paused)


@pytest.mark.parametrize("steps", [[(14, -3600)], [(8, -4), (10, 4)]])
def test_a_wall_clock_that_is_set_back(tmp_path, steps):
    packets = intel5300.decode(log_of(intel5300, stepped(20))).packets
    packets.meta["time_s"] = stepped(NOW, *steps)
    write_log(tmp_path / "a.dat", packets)
    lines = [
        esp32_line("tool", range(128), 100_000 * number).replace(b"80.363225", b"%.6f" % wall_s)
        for number, wall_s in enumerate(stepped(NOW, *steps))
    ]
    (tmp_path / "b.csv").write_bytes(b"".join(lines))
    for name in ("a.dat", "b.csv"):
        assert read_log(tmp_path / name).packets.meta["time_s"] - NOW == pytest.approx(TICKS, abs=1e-5)


class Visit:
    """An injector's 100 packets a second, whose payloads repeat every 20 s."""

    def __init__(self, seconds, jitter_s=1e-4, seed=0):
        self.rng = np.random.default_rng(seed)
        number = np.arange(seconds * 100)
        self.time_s = number / 100 + self.rng.normal(0, jitter_s, len(number))
        self.key = 1 + number % 2000

    def hear(self, uptime_s, restarts=(), span=(-1, np.inf), jump=(0, 0), keyed=True, loss=0.1):
        """Return a decoded log, and which transmission each packet is. A restart is its time and its length."""
        heard = (self.rng.random(len(self.key)) >= loss) & (span[0] <= self.time_s) & (self.time_s < span[1])
        clock_s = uptime_s + self.time_s + np.where(self.time_s > jump[0], jump[1], 0)
        for at_s, down_s in restarts:
            heard &= (self.time_s < at_s) | (self.time_s > at_s + down_s)
            clock_s = np.where(self.time_s > at_s, self.time_s - at_s - down_s + 0.3, clock_s)
        sent = np.flatnonzero(heard)
        sender, key = (senders.injector(128), self.key[sent]) if keyed else (0, 0)
        packets = intel5300.build(np.zeros((len(sent), 1, 3, 30, 2), np.int8), clock_s[sent], sender, key)
        return intel5300.decode(intel5300.encode(packets)).packets, sent


def assert_matched(*heard, ordered=True):
    rows = match([packets for packets, _ in heard])
    truth = np.unique(np.concatenate([sent for _, sent in heard]), return_inverse=True)[1]
    found = np.concatenate(rows)
    assert len(set(zip(found, truth, strict=True))) == found.max() + 1 == truth.max() + 1
    assert all((np.diff(row) > 0).all() for row in rows)
    if ordered:
        assert np.array_equal(found, truth)
    return rows


@pytest.mark.parametrize("uptime_s", [100, 3000, WRAP_S - 45])
@pytest.mark.parametrize("restarts", [[(25, 3)], [(5, 12)], [(10, 20)], [(20, 27)], [(8, 2), (25, 11), (50, 4)]])
@pytest.mark.parametrize("others_loss", [0.1, 0.8])
def test_every_copy_is_paired_on_both_sides_of_a_restart(uptime_s, restarts, others_loss):
    visit = Visit(60)
    assert_matched(visit.hear(uptime_s, restarts), visit.hear(7, loss=others_loss), visit.hear(900, loss=others_loss))


@pytest.mark.parametrize("seconds", [10, 60])
@pytest.mark.parametrize("down_s", [0.5, 3])
def test_a_restart_of_a_transmitter_without_jitter(seconds, down_s):
    visit = Visit(seconds, jitter_s=0)
    assert_matched(visit.hear(500, [(0.4 * seconds, down_s)]), visit.hear(7))


@pytest.mark.parametrize("seed", range(12))
def test_every_receiver_restarts(seed):
    visit = Visit(60, seed=seed)
    heard = [visit.hear(uptime_s, [visit.rng.uniform((3, 1), (45, 12))]) for uptime_s in (100, 3000, 700)]
    assert_matched(*heard, ordered=False)


@pytest.mark.parametrize("by_s", [-500, -4, 4, 15, 500])
@pytest.mark.parametrize("others_loss", [0.1, 0.8])
def test_a_lasting_step_either_way(by_s, others_loss):
    visit = Visit(50)
    assert_matched(visit.hear(900, jump=(30, by_s)), visit.hear(7, loss=others_loss))


@pytest.mark.parametrize("broken", [{"restarts": [(4, 2)]}, {"jump": (4, -50)}, {"jump": (4, 500)}])
def test_without_keys_logs_are_taken_to_start_and_end_together(broken):
    visit = Visit(10)
    assert_matched(visit.hear(3000, keyed=False, loss=0, **broken), visit.hear(7, keyed=False, loss=0))


def test_rows_keep_rising_times_across_a_restart():
    visit = Visit(15)
    heard = visit.hear(500, [(5, 3)], loss=0), visit.hear(7, loss=0.5)
    assert (np.diff(times_of_rows([packets.meta["time_s"] for packets, _ in heard], assert_matched(*heard))) > 0).all()


@pytest.mark.parametrize("seconds", [5, 30, 100])
def test_logs_trimmed_to_different_parts_of_a_visit(seconds):
    visit = Visit(seconds)
    starts = {100: 0, 900: 0.4, 3000: 0.15}
    heard = [visit.hear(up_s, span=(start * seconds, (start + 0.6) * seconds)) for up_s, start in starts.items()]
    assert_matched(*heard)
    assert_matched(*heard[:2])


def test_logs_that_do_not_overlap_share_no_row_and_do_not_interleave():
    visit = Visit(15)
    assert_matched(visit.hear(100, span=(0, 8)), visit.hear(103, span=(9, 15)))


def test_many_true_pauses_of_a_transmitter_that_starts_its_payloads_again():
    visit = Visit(60)
    burst = np.arange(6000) // 300
    visit.time_s += 8 * burst
    visit.key = 1 + np.arange(6000) % 300
    assert_matched(visit.hear(100), visit.hear(7, loss=0.6), visit.hear(900, span=(30, 100)))


def real_visits(shared):
    for point in ("sp01", "sp09", "sp17", "walk"):
        streams = [read_log(log).packets for log in sorted(shared.glob(f"data/corridors/logs/{point}_*"))]
        yield [packets for packets in streams if len(packets)]


def assert_one_row_for_each_key(streams):
    meta, rows = np.concatenate([packets.meta for packets in streams]), np.concatenate(match(streams))
    sent = meta[["sender", "key"]].tolist()
    assert len(set(zip(rows, sent, strict=True))) == len(set(sent)) == rows.max() + 1


def test_ray_traced_logs_trimmed_or_apart(shared):
    for streams in real_visits(shared):
        for share in (0.6, 0.1):
            starts = np.linspace(0, 1 - share, len(streams))
            assert_one_row_for_each_key(
                [
                    packets[int(start * len(packets)) : int((start + share) * len(packets))]
                    for packets, start in zip(streams, starts, strict=True)
                ]
            )


def test_ray_traced_logs_with_a_busier_neighbour(shared):
    for streams in real_visits(shared):
        full = max(streams, key=len)
        count = int(1.2 * len(full))
        mixed = []
        for packets in streams:
            _, own, theirs = np.intersect1d(packets.meta["key"], full.meta["key"], return_indices=True)
            offset_s = np.median(packets.meta["time_s"][own] - full.meta["time_s"][theirs])
            time_s = np.linspace(*full.meta["time_s"][[0, -1]], count) + offset_s
            keys = senders.SEQUENCE_KEY + np.arange(count)
            both = Packets.join([packets, intel5300.build(np.ones((count, 1, 3, 30, 2)), time_s, 0x0200000000AA, keys)])
            mixed.append(both[both.meta["time_s"].argsort()])
        assert_one_row_for_each_key(mixed)
