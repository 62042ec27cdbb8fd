import json
import socket
import time
from contextlib import ExitStack, suppress

import numpy as np
import pytest

from csisurvey.capture import forwarder, network, peers
from csisurvey.capture.listening import THROUGHOUT
from csisurvey.capture.network import LOOPBACK, TcpSource, UdpSource
from csisurvey.capture.routing import Routing
from csisurvey.errors import SurveyError
from csisurvey.radio.codecs import intel5300
from live_support import (
    PHONE,
    Forwarder,
    accept_all,
    count_of,
    csi_record,
    marks,
    packets_at,
    split_records,
    status_of,
    until,
)


def connect(source):
    return socket.create_connection((LOOPBACK, source.port), 10)


def greeting(name="rogue"):
    hello = json.dumps({"name": name, "run": "1", "findings": []})
    return forwarder.MAGIC + forwarder.message(forwarder.HELLO, hello.encode())


def reasons(hub):
    return " ".join(status.reason for status in hub.receivers())


def test_listeners_default_to_loopback_and_say_when_a_port_is_taken(tcp):
    udp = UdpSource(port=0)
    udp.close()
    assert (tcp.host, udp.host) == (LOOPBACK, LOOPBACK)
    with pytest.raises(SurveyError, match="using that port"):
        TcpSource(port=tcp.port)


def test_a_forwarders_packets_arrive_on_our_clock_and_its_silence_counts(hub, tcp):
    with Forwarder(tcp.port, "near").connected() as near, Forwarder(tcp.port, "deaf").connected():
        accept_all(hub, 2)
        until(lambda: hub.recent(1).online == {"near", "deaf"})
        recording = hub.record(20, 0)
        while not recording.done:
            near.hear(5)
            time.sleep(0.02)
    result = recording.result()
    assert (list(result.packets), result.listening) == (["near"], {"near": THROUGHOUT, "deaf": THROUGHOUT})
    assert (np.abs(result.packets["near"].meta["time_s"] - time.time()) < 30).all()


def test_a_forwarder_with_no_driver_is_not_taken_for_silent(hub, tcp, monkeypatch):
    monkeypatch.setattr(forwarder, "check_machine", lambda: [forwarder.Finding("No driver.", "load it", True)])
    with Forwarder(tcp.port, "broken").connected():
        accept_all(hub)
        recording = hub.record()
        time.sleep(0.2)
        assert status_of(hub, "broken").online
        assert recording.result().listening == {"broken": ()}


def test_a_backlog_is_delivered_but_never_labelled_with_a_later_point(hub, tcp):
    hall = Forwarder(tcp.port, "hall")
    hall.hear(50, mark=1)
    hub.route(Routing(accepted=frozenset({f"hall@{LOOPBACK}"})))
    recording = hub.record(10, 0)
    time.sleep(0.5)
    hall.hear(10, mark=2)
    with hall.connected():
        until(lambda: recording.done)
    assert marks(recording.result().packets["hall"]) == [2] * 10
    assert count_of(hub, "hall") == 60


def test_a_cut_link_loses_and_repeats_nothing(hub, tcp):
    with Forwarder(tcp.port, "hall").connected() as hall:
        for turn in range(1, 4):
            hall.hear(30)
            until(lambda: count_of(hub, "hall") >= 60 * turn - 30)  # noqa: B023
            tcp._connections[0].socket.shutdown(socket.SHUT_RDWR)
            hall.hear(30)
            until(lambda: count_of(hub, "hall") >= 60 * turn)  # noqa: B023
    assert np.array_equal(
        hub._stations[f"hall@{LOOPBACK}"].history.senders[PHONE].packets.header["count"], np.arange(1, 181)
    )
    assert status_of(hub, "hall").lost == 0


def test_a_full_backlog_drops_the_oldest_and_the_app_counts_them(hub, tcp):
    with Forwarder(tcp.port, "hall", most_bytes=20_000).connected() as hall:
        hall.hear(10)
        until(lambda: count_of(hub, "hall") == 10)
        with hall.lock, hall.backlog._changed:  # keeps the sender waiting, as a dead link would
            for _ in range(100):
                hall.hear(10)
        status = until(lambda: (s := status_of(hub, "hall")).packets + s.lost == 1010 and s)
    assert status.packets <= 10 + 20_000 // 250


@pytest.mark.parametrize("order", ["big", "little"])
def test_log_to_server_in_either_byte_order(hub, tcp, shared, order):
    log = (shared / "data/captures/sample_0x5_64_3000.dat").read_bytes()
    stream = b"".join(len(record).to_bytes(2, order) + record for record in split_records(log))
    with connect(tcp) as link:
        for start in range(0, len(stream), 4999):
            link.sendall(stream[start : start + 4999])
        until(lambda: count_of(hub, LOOPBACK) == 2998)
    (kept,) = hub._stations[f"tcp/{LOOPBACK}:{tcp.port}"].history.senders.values()
    assert np.array_equal(kept.packets.raw, intel5300.decode(log).packets.raw)


def test_a_log_poured_down_the_socket_enters_no_capture_and_the_user_is_told(hub, tcp):
    hub.route(Routing(accepted=frozenset({f"tcp/{LOOPBACK}:{tcp.port}"})))
    recording = hub.record(10, 0)
    with connect(tcp) as link:
        link.sendall(intel5300.encode(packets_at(np.arange(6000) / 100)))
        until(lambda: count_of(hub, LOOPBACK) == 6000)
        assert recording.packets == 0
        assert "use Replay" in hub.why_nothing()


def record_live(hub, send):
    """Send fresh records until a capture has twenty."""
    number, recording = 0, None
    while not (recording and recording.done):
        number += 1
        send(csi_record(number, mark=2 if recording else 1))
        time.sleep(0.01)
        if not recording and count_of(hub, LOOPBACK):
            accept_all(hub)
            time.sleep(0.3)
            recording = hub.record(20, 0)
        assert number < 3000
    return marks(recording.result().packets[LOOPBACK])


def test_a_capture_from_log_to_server(hub, tcp):
    with connect(tcp) as link:
        assert set(record_live(hub, lambda record: link.sendall(len(record).to_bytes(2) + record))) == {2}


def test_a_capture_from_csireads_datagrams(hub):
    hub.add(source := UdpSource(port=0))
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        assert set(record_live(hub, lambda record: link.sendto(record, (LOOPBACK, source.port)))) == {2}


def test_udp_rubbish_is_ignored_with_a_reason(hub):
    hub.add(source := UdpSource(port=0))
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        for _ in range(40):
            link.sendto(np.random.default_rng(0).bytes(1000), (LOOPBACK, source.port))
    until(lambda: "not CSI" in reasons(hub))


PONG = forwarder.message(forwarder.PONG, forwarder.PONG_BODY.pack(0, 0))
BAD_PEERS = {
    "rubbish": (np.random.default_rng(0).bytes(200_000), "not CSI"),
    "a web browser": (b"GET / HTTP/1.1\r\n\r\n", "not CSI"),
    "a bad greeting": (forwarder.MAGIC + forwarder.message(forwarder.HELLO, b"[[["), "not a forwarder's"),
    "a name with a line break": (greeting("a\nb"), "not a forwarder's"),
    "half a greeting": (greeting()[:20], "stalled"),
    "half a record": (b"".join(b"\x00\xd5" + csi_record(n) for n in (1, 2))[:-50], "stalled"),
    "no heartbeat": (greeting(), "no heartbeat"),
    "a huge message": (greeting() + forwarder.MESSAGE.pack(forwarder.BATCH, 2**31), "over the limit"),
    "an unknown message": (greeting() + forwarder.message(9, b""), "do not send"),
    "a short batch": (greeting() + forwarder.message(3, forwarder.BATCH_HEAD.pack(1, 0, 2**30, 0, 0)), "cut short"),
    "a clock of NaN": (
        greeting() + PONG + forwarder.message(3, forwarder.BATCH_HEAD.pack(1, 0, 0, 0, np.nan)),
        "clock",
    ),
    "a flood": (greeting() + PONG * 200_000, "MB a second"),
    "a taken name": (greeting("good"), "connected already"),
}


@pytest.mark.parametrize("case", BAD_PEERS)
def test_a_bad_peer_is_dropped_with_a_reason_and_harms_no_other(hub, tcp, monkeypatch, case):
    data, reason = BAD_PEERS[case]
    if case != "a flood":
        for module, limit in ((peers, "STALL_S"), (peers, "BARE_STALL_S"), (network, "STALL_S")):
            monkeypatch.setattr(module, limit, 0.7)
    monkeypatch.setattr(peers, "MOST_BYTES_A_SECOND", 2**20)
    with Forwarder(tcp.port, "good").connected() as good, connect(tcp) as link:
        good.hear(10)
        until(lambda: count_of(hub, "good") == 10)
        with suppress(ConnectionError):
            link.sendall(data)
        until(lambda: reason in reasons(hub))
        with suppress(ConnectionError):
            while link.recv(4096):
                pass
        good.hear(10)
        until(lambda: count_of(hub, "good") == 20)
    assert status_of(hub, "good").lost == 0


def test_idle_connections_cannot_crowd_out_a_receiver(hub, tcp):
    with ExitStack() as stack:
        for _ in range(network.MOST_PEERS_A_HOST + 5):
            stack.enter_context(connect(tcp))
        until(lambda: "over the limit" in reasons(hub))
        stack.enter_context(Forwarder(tcp.port, "good").connected()).hear(10)
        until(lambda: count_of(hub, "good") == 10)
        assert len(tcp._connections) <= network.MOST_PEERS_A_HOST
