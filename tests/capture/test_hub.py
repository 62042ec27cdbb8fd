import math
import threading
import time

import pytest

from csisurvey.capture.listening import SLACK_S, THROUGHOUT
from csisurvey.capture.routing import Routing
from csisurvey.capture.source import Source
from live_support import LAPTOP, PHONE, Puppet, finished, marks, packets_at, status_of, until


def test_a_capture_needs_both_its_count_and_its_time(hub):
    source = Puppet(hub)
    by_count, by_time = hub.record(10, 0), hub.record(5, 1000)
    source.hear("hall", 9)
    assert (by_count.progress, by_count.done) == (0.9, False)
    source.hear("hall", 1)
    assert len(finished(by_count).packets["hall"]) == 10
    assert not by_time.done


def test_packets_heard_before_the_click_stay_out_however_late_they_come(hub):
    source = Puppet(hub)
    source.hear("hall", 5, mark=1)
    recording = hub.record(3, 0)
    source.hear("hall", 5, age=2, mark=2)
    source.hear("hall", 3, mark=3)
    assert marks(finished(recording).packets["hall"]) == [3, 3, 3]


def test_the_user_is_told_when_packets_lag(hub):
    Puppet(hub).hear("hall", age=100)
    assert "s old" in hub.why_nothing()


def test_only_a_witnessed_silence_is_silence(hub):
    source = Puppet(hub)
    source.vouch("deaf", "unplugged", "overrun")
    source.hear("no heartbeat", 0)
    recording = hub.record(3, 0)
    source.sink.gone(source.receiver("unplugged"), "unplugged")
    source.sink.lost(source.receiver("overrun"), 3)
    source.hear("near", 3)
    source.vouch("near", "deaf", "overrun")
    listening = finished(recording).listening
    assert {node for node in listening if listening[node] != THROUGHOUT} == {"unplugged", "overrun", "no heartbeat"}
    assert listening["near"] == listening["deaf"] == THROUGHOUT
    assert listening["unplugged"] == listening["no heartbeat"] == ()


def test_a_receiver_that_drops_out_keeps_its_packets_and_listens_until_the_last(hub):
    source = Puppet(hub)
    source.vouch("steady", "flaky")
    recording = hub.record(4, 0)
    source.hear("steady", 2)
    source.hear("flaky", 2)
    time.sleep(SLACK_S + 0.05)
    source.hear("steady", 2)
    result = finished(recording)
    assert len(result.packets["flaky"]) == 2
    assert result.listening == {
        "steady": THROUGHOUT,
        "flaky": ((-math.inf, result.packets["flaky"].meta["time_s"][-1]),),
    }


@pytest.mark.parametrize("mishap", ["reconnects", "loses packets"])
def test_listening_is_broken_where_a_receiver_may_have_missed_packets(hub, mishap):
    source = Puppet(hub)
    source.vouch("steady", "flaky")
    source.hear("never", 0)
    recording = hub.record()
    source.hear("steady")
    source.vouch("flaky")
    broke = time.time()
    if mishap == "reconnects":
        source.sink.gone(source.receiver("flaky"), "unplugged")
    else:
        source.sink.lost(source.receiver("flaky"), 3)
    source.hear("steady")
    mended = time.time()
    source.vouch("flaky")
    source.hear("steady")
    source.vouch("flaky")
    listening = recording.result().listening
    (start, stopped), (resumed, end) = listening["flaky"]
    assert (start, end) == (-math.inf, math.inf)
    assert stopped <= broke <= mended <= resumed
    assert (listening["steady"], listening["never"]) == (THROUGHOUT, ())


def test_a_walk_leaves_out_its_pauses(hub):
    source = Puppet(hub)
    recording = hub.record()
    source.hear("hall", mark=1)
    recording.pause()
    in_pause = packets_at([time.time()], mark=2)
    recording.resume()
    source.sink.deliver(source.receiver("hall"), in_pause)
    source.hear("hall", mark=3)
    assert not recording.done
    recording.finish()
    source.hear("hall", mark=4)
    assert marks(finished(recording).packets["hall"]) == [1, 3]


def test_a_cancelled_recording_keeps_nothing(hub):
    source = Puppet(hub)
    recording = hub.record(5, 0)
    source.hear("hall")
    recording.cancel()
    source.hear("hall", 5)
    assert recording.result().packets == {}


def test_strangers_enter_nothing_until_accepted(hub):
    source = Puppet(hub, needs_acceptance=True)
    recording = hub.record(2, 0)
    source.hear("hall", 2, mark=1)
    assert (recording.packets, hub.recent(60, PHONE).packets, hub.senders()) == (0, {}, [])
    assert "Accept" in hub.why_nothing()
    hub.route(Routing(accepted=frozenset({"puppet/hall"}), nodes={"puppet/hall": "ap1"}))
    source.hear("hall", 2, mark=2)
    assert marks(finished(recording).packets["ap1"]) == [2, 2]


def test_two_transmitters_are_never_blended_or_guessed_between(hub):
    source = Puppet(hub)

    def both():
        source.hear("hall", 4, sender=PHONE, mark=1)
        source.hear("hall", 3, sender=LAPTOP, mark=2)

    both()
    recording = hub.record(3, 0)
    both()
    assert recording.packets == 0
    assert "Choose" in hub.why_nothing()
    hub.route(Routing(sender=LAPTOP))
    both()
    result = finished(recording)
    assert (marks(result.packets["hall"]), result.sender) == ([2, 2, 2], LAPTOP)
    assert set(marks(hub.recent(60).packets["hall"])) == {2}
    assert set(marks(hub.recent(60, PHONE).packets["hall"])) == {1}


def test_a_receiver_that_logs_no_frames_still_counts(hub):
    source = Puppet(hub)
    hub.route(Routing(sender=PHONE))
    recording = hub.record(2, 0)
    source.hear("bare", 2, sender=0)
    source.hear("framed", 1)
    source.hear("framed", 1, sender=0)
    assert {node: len(heard) for node, heard in finished(recording).packets.items()} == {"bare": 2, "framed": 1}


def test_recent_packets_are_never_from_a_sender_that_nobody_asked_for(hub):
    source = Puppet(hub)
    source.hear("hall", 20, sender=LAPTOP)
    source.vouch("hall")
    heard = hub.recent(60)
    assert (heard.packets, heard.online) == ({}, set())


def test_a_real_receiver_outranks_the_simulator_and_simulated_packets_are_labelled(hub):
    real, simulated = Puppet(hub), Puppet(hub, simulated=True)
    simulated.hear("hall", mark=2)
    assert hub.recent(60, PHONE).simulated
    real.hear("hall", mark=1)
    recording = hub.record(1, 0)
    simulated.hear("hall", mark=2)
    real.hear("hall", mark=1)
    result = finished(recording)
    assert (marks(result.packets["hall"]), result.simulated) == ([1], False)
    recording = hub.record(1, 0)
    simulated.hear("attic")
    assert finished(recording).simulated


def test_the_tracker_is_woken_and_told_who_listens(hub):
    source = Puppet(hub)
    version = hub.wait(-1, 0)
    threading.Timer(0.01, source.hear, ["near"]).start()
    assert hub.wait(version, 20) != version
    source.vouch("deaf", "unplugged")
    source.sink.gone(source.receiver("unplugged"), "unplugged")
    heard = hub.recent(60, PHONE)
    assert (list(heard.packets), heard.online) == (["near"], {"near", "deaf"})


def test_gaps_in_the_drivers_count_are_loss_but_wraps_and_reloads_are_not(hub):
    source = Puppet(hub)
    for first, count in ((65530, 10), (65543, 2), (1, 3)):
        source.hear("hall", count, first=first)
    assert status_of(hub, "hall").lost == 3


def test_one_failing_source_is_a_message_and_stops_no_other(hub):
    class Broken(Source):
        label = "Broken"

        def run(self, sink, stop):
            raise ValueError("no good")

    source = Puppet(hub)
    hub.add(Broken())
    assert "no good" in until(lambda: hub.sources()[1].error)
    source.hear("hall")
    assert status_of(hub, "hall").online
    hub.remove(source)
    assert hub.receivers() == []
