"""The receiver is carried, and fixed senders are the nodes."""

import math
import os
import time
from contextlib import closing
from functools import partial
from queue import Queue

import numpy as np

from csisurvey.capture.listening import SLACK_S, THROUGHOUT
from csisurvey.capture.routing import Routing, sender_address
from csisurvey.capture.serialport import SerialSource
from csisurvey.capture.simulator import Simulator
from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import injector
from csisurvey.site.layout import Floor, Node, Site
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point, Setup
from csisurvey.survey.listening import ALWAYS
from csisurvey.survey.project import Project
from csisurvey.survey.recording import align
from csisurvey.tracking.live import LiveTracker
from csisurvey.tracking.locator import Locator
from live_support import LAPTOP, PHONE, Forwarder, Puppet, esp32_line, finished, marks, until

SITE = Site(
    (Floor("Ground", id=1),), nodes=(Node("west", 1, (0, 0)), Node("east", 1, (9, 0)), Node("far", 1, (900, 0)))
)
POINTS = [(1.0, 1.0), (8.0, 1.0)]


def carry(hub, senders, accepted=()):
    nodes = {sender_address(sender): name for sender, name in senders.items()}
    hub.route(Routing(receiver_carried=True, accepted=frozenset(accepted), nodes=nodes))


def survey_and_track(hub, folder, send_from):
    """Capture at each point, train, and follow the receiver. `send_from(xy)` makes a moment's packets arrive."""

    def dwell(xy, done):
        until(lambda: send_from(xy) or done())

    def capture_at(xy):
        dwell(xy, lambda: hub.recent(1).online == {"west", "east", "far"})
        recording = hub.record(40, 0)
        dwell(xy, lambda: recording.done)
        return recording.result()

    with Project.open(folder / "carried.survey", create=True) as project:
        for xy in POINTS:
            recorded = capture_at(xy)
            assert (recorded.packets.keys(), recorded.sender) == ({"west", "east"}, 0)
            assert recorded.listening == dict.fromkeys(["west", "east", "far"], THROUGHOUT)
            with project.edit("Capture") as edit:
                floor = next(iter(edit.floors))
                rows = align(recorded.packets)
                add_capture(
                    edit,
                    floor,
                    Point(floor, xy),
                    rows,
                    dict.fromkeys(recorded.listening, ALWAYS),
                    setup=Setup(carried="receiver"),
                )
        saved = Locator.train("knn", load_dataset(project), project.site).to_bytes()
    for xy in POINTS:
        capture_at(xy)  # so that the newest window is from here
        fixes = Queue()
        with closing(LiveTracker(hub, lambda: Locator.from_bytes(saved), fixes.put, [0])):
            dwell(xy, fixes.qsize)
        fix = fixes.get()
        assert fix.offline == ()
        assert min(POINTS, key=partial(math.dist, fix.xy)) == xy


def test_the_simulator_needs_nothing_accepted(hub, tmp_path):
    hub.add(simulator := Simulator(SITE))
    until(lambda: len(hub.receivers()) == 3)
    carry(hub, {})
    until(lambda: [status.receiver.name for status in hub.receivers()] == ["carried card"])
    survey_and_track(hub, tmp_path, lambda xy: simulator.place(1, xy))
    hub.route(Routing())
    until(lambda: {status.receiver.name for status in hub.receivers()} == {"west", "east", "far"})


def test_a_5300_with_fixed_injectors_over_tcp(hub, tcp, tmp_path):
    radio = Simulator(SITE, receiver_carried=True)
    carry(hub, radio.fixed_senders, ["laptop@127.0.0.1"])
    with Forwarder(tcp.port, "laptop").connected() as laptop:
        survey_and_track(hub, tmp_path, lambda xy: laptop.forward(Packets.join([*radio.capture(1, xy, 1).values()])))


def test_an_esp32_with_fixed_senders_on_a_pseudo_terminal(hub, tmp_path):
    board, port = os.openpty()
    rng = np.random.default_rng(0)
    carry(hub, {0x1A0000000001: "west", 0x1A0000000002: "east", 0x1A0000000003: "far"})
    hub.add(source := SerialSource(os.ttyname(port)))

    def send_from(xy):
        for number, distance in ((1, xy[0]), (2, 9 - xy[0])):
            level = round(rng.normal(-40 - 4 * distance))
            os.write(board, esp32_line(rng.integers(4096), f"1a:00:00:00:00:0{number}", level))

    survey_and_track(hub, tmp_path, send_from)
    hub.remove(source)
    os.close(board)
    os.close(port)


def test_a_5300_cannot_tell_that_an_access_point_is_silent(hub):
    source = Puppet(hub)
    carry(hub, {PHONE: "joined", LAPTOP: "other", injector(200): "injector"})
    source.vouch("card")
    recording = hub.record(3, 0)
    source.hear("card", 9, sender=99, mark=9)
    source.hear("card", 3, sender=PHONE, mark=1)
    source.vouch("card")
    assert hub.recent(60).online == {"joined", "injector"}
    result = finished(recording)
    assert {node: marks(heard) for node, heard in result.packets.items()} == {"joined": [1, 1, 1]}
    assert (result.listening, result.sender) == ({"joined": THROUGHOUT, "other": (), "injector": THROUGHOUT}, 0)


def test_a_5300_that_roams_listens_to_each_access_point_only_while_it_hears_it(hub):
    source = Puppet(hub)
    carry(hub, {PHONE: "east", LAPTOP: "west"})
    source.vouch("card")
    recording = hub.record()
    source.hear("card", sender=PHONE)
    time.sleep(SLACK_S + 0.05)
    source.hear("card", sender=LAPTOP)
    result = recording.result()
    left, joined = (result.packets[node].meta["time_s"][0] for node in ("east", "west"))
    assert result.listening == {"east": ((-math.inf, left),), "west": ((joined, math.inf),)}


def test_a_second_access_point_is_refused_for_a_5300_with_the_reason(hub):
    source = Puppet(hub)
    for sender in (PHONE, LAPTOP, injector(200)):
        source.hear("card", sender=sender)
    carry(hub, {injector(100): "hall"})
    assert hub.why_not_acceptable(PHONE, "east") == ""
    carry(hub, {PHONE: "east"})
    assert "only the access point that it has joined, and east" in hub.why_not_acceptable(LAPTOP, "west")
    assert hub.why_not_acceptable(LAPTOP, "east") == hub.why_not_acceptable(injector(200), "west") == ""


def test_a_receiver_that_logs_no_frames_cannot_tell_fixed_senders_apart(hub):
    source = Puppet(hub)
    carry(hub, {injector(100): "east", injector(200): "west"})
    source.vouch("card")
    recording = hub.record()
    source.hear("card", 5, sender=0)
    source.vouch("card")
    assert "cannot tell senders apart" in hub.why_nothing()
    assert "cannot tell senders apart" in hub.why_not_acceptable(0, "north")
    assert recording.result().listening == {"east": (), "west": ()}
    carry(hub, {0: "only"})
    assert "apart" not in hub.why_nothing()
    assert len(hub.recent(60).packets["only"]) == 5


def test_the_user_is_told_when_only_other_senders_are_heard(hub):
    carry(hub, {injector(100): "east"})
    Puppet(hub).hear("card", sender=injector(200))
    assert "None of the accepted senders" in hub.why_nothing()
