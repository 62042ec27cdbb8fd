"""Nexmon's datagrams, from a stand-in on loopback through the real forwarder, and the channel that forwarders tell."""

import json
import shlex
import socket
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from csisurvey.capture import forwarder
from csisurvey.capture.doctor import diagnose
from csisurvey.capture.network import save_forwarder
from csisurvey.radio.codecs.nexmon import Nexmon
from live_support import PHONE as INTEL_PHONE
from live_support import Forwarder, accept_all, count_of, csi_record, status_of, until
from nexmon_device import PHONE, Firmware, frame_of, pcap, timed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the forwarder runs on Linux")


@pytest.fixture
def command(tcp, tmp_path):
    save_forwarder(tmp_path / "forwarder.py")
    return shlex.split(tcp.command(str(tmp_path / "forwarder.py"), nexmon=True))


def heard(hub, name, sender=PHONE):
    return hub.recent(60, sender).packets[name]


def read_all(reader):
    log = b""
    while records := reader.read()[1]:
        log += records
    return log


def test_every_value_arrives_joined_dated_and_with_its_channel(hub, command):
    firmware, sent, windows = Firmware(), [], []
    with firmware.forwarder(command):
        accept_all(hub)
        firmware.send(b"not CSI")
        for _ in range(12):
            began = time.time()
            frame = frame_of(np.random.default_rng(len(sent)), len(sent) + 1, 80, 2, 2, chip="4366c0")
            firmware.send(*frame[:3])
            time.sleep(2 * forwarder.BATCH_S)  # so that the frame is split between batches
            firmware.send(*frame[3:])
            sent += frame
            windows.append(began)
        until(lambda: count_of(hub, "pi") == 12)
        packets, status = heard(hub, "pi"), status_of(hub, "pi")
    np.testing.assert_array_equal(packets.raw, Nexmon().decode(pcap(timed(sent))).packets.raw)
    assert set(packets.meta[["channel", "streams", "antennas", "rss_dbm"]].tolist()) == {(36, 2, 0b11, -50)}
    assert np.abs(packets.meta["time_s"] - windows).max() < 2
    assert (np.diff(packets.meta["time_s"]) > 0).all()
    assert status.lost == 0


def test_silence_is_no_evidence_until_it_has_heard_and_the_doctors_know_nexmon(hub, command):
    firmware = Firmware()
    machine_is_set_up = not any(finding.blocking for finding in forwarder.check_nexmon("lo"))
    with firmware.forwarder(command):
        accept_all(hub)
        (diagnosis,) = diagnose(hub)
        assert hub.recent(60, PHONE).listening_since == {}
        until(lambda: firmware.hear() and "pi" in hub.recent(60, PHONE).listening_since)
    remedies = " ".join(finding.remedy for finding in diagnosis.findings)
    assert ("nexutil" if machine_is_set_up else "rp_filter") in remedies
    assert "random_packets" not in remedies
    with firmware.forwarder(command, "--doctor") as doctor:
        while doctor.poll() is None:
            firmware.hear()
            time.sleep(0.05)
        assert (doctor.returncode, doctor.stdout.readline()) == (0, "CSI is arriving.\n")


def test_the_forwarders_own_doctor_gives_nexmons_causes(monkeypatch, capsys):
    monkeypatch.setattr(forwarder, "check_nexmon", lambda name: [])
    monkeypatch.setattr(forwarder, "check_stream", lambda *arguments: ([], b""))
    assert forwarder.doctor(None, "lo", 0) == 1
    assert "makecsiparams" in capsys.readouterr().out


@pytest.mark.parametrize("interface", ["", "no-such0"])
def test_the_reader_needs_a_real_interface(interface):
    (finding,), _ = forwarder.check_stream(0, interface, 0)
    assert "Cannot listen" in finding.problem


def test_the_kernels_losses_are_counted_and_a_full_batch_fits_a_message():
    firmware = Firmware()
    with closing(forwarder.NexmonReader("lo", firmware.port)) as reader:
        (widest,) = firmware.hear(width_mhz=80)
        assert forwarder.MOST_BATCH_RECORDS * (len(read_all(reader)) + 8) < 2**18
        reader._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        firmware.send(*[widest] * 50)
        kept = len(Nexmon().decode(read_all(reader)).packets)
        firmware.hear()
        read_all(reader)
    assert 0 < kept == 50 - reader.overruns


def test_tcpdump_piped_to_the_app_needs_no_forwarder(hub, tcp):
    rng = np.random.default_rng(0)
    with socket.create_connection(("127.0.0.1", tcp.port)) as link:
        link.sendall(pcap([]))
        accept_all(hub)
        for number in range(1, 21):
            link.sendall(pcap(timed(frame_of(rng, number, cores=2), start_s=1.6e9 + time.monotonic()))[24:])
            time.sleep(0.01)
        until(lambda: count_of(hub, "127.0.0.1") == 20)


def test_each_packet_of_a_5300_has_the_channel_on_which_it_was_heard(hub, tcp):
    hall = Forwarder(tcp.port, "hall")
    for hall.mhz in (0, 5320, 2437):  # all of this waits in the backlog, and arrives at once
        hall.hear(2)
    with hall.connected():
        accept_all(hub)
        until(lambda: count_of(hub, "hall") == 6)
        assert heard(hub, "hall", INTEL_PHONE).meta["channel"].tolist() == [0, 0, 64, 64, 6, 6]


def test_a_released_forwarder_still_streams(hub, tcp):
    """Its greeting names no hardware, and its batches no channel."""
    backlog = forwarder.Backlog()
    record = csi_record(1)
    backlog.add([forwarder.clock()], len(record).to_bytes(2) + record, 0, forwarder.clock())
    with socket.create_connection(("127.0.0.1", tcp.port)) as link:
        link.sendall(
            b"CSIFWD1\n" + forwarder.message(1, json.dumps({"name": "old", "run": "1", "findings": []}).encode())
        )
        pinged, _ = forwarder.PING.unpack(link.recv(16, socket.MSG_WAITALL))
        link.sendall(forwarder.message(2, forwarder.PONG_BODY.pack(pinged, forwarder.clock())) + backlog.after(0)[1])
        until(lambda: count_of(hub, "old") == 1)
