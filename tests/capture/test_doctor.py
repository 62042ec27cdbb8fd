import os
import threading
import time

import numpy as np
import pytest

from csisurvey.capture import forwarder
from csisurvey.capture.doctor import check_packets, diagnose
from csisurvey.cli.main import main
from csisurvey.radio.logs import read_log
from csisurvey.radio.packets import Packets
from live_support import Forwarder, csi_record, packets_at, status_of, until

TIMES = np.arange(50) / 100


def problems(findings):
    return " ".join(finding.problem for finding in findings)


def test_a_sound_stream_has_no_findings():
    assert check_packets(packets_at(TIMES, rssi=(35, 30, 38)), 100) == []


@pytest.mark.parametrize(
    ("packets", "rate_hz", "problem"),
    [
        (packets_at(TIMES), 1, "Only 1.0 packets"),
        (packets_at(TIMES, rssi=(35, 35, 0), nrx=2), 100, "The driver chose two receive chains"),
        (packets_at(TIMES, rssi=(35, 35, 0)), 100, "Antenna C is dead"),
        (packets_at(TIMES, rssi=(15, 35, 35)), 100, "Antenna A is weak: 20 dB"),
        (Packets.join([packets_at(TIMES), packets_at(TIMES, streams=2)]), 100, "streams keeps changing, so 50%"),
    ],
)
def test_each_fault_of_a_stream_is_named(packets, rate_hz, problem):
    (finding,) = check_packets(packets, rate_hz)
    assert problem in finding.problem


def test_the_weak_antenna_of_a_real_capture_is_found(shared):
    packets = read_log(shared / "data/captures/sample_0x5_64_3000.dat").packets
    assert "Antenna B is weak" in problems(check_packets(packets, 1000))


def test_an_empty_stream_gets_the_usual_causes_or_its_machines_own(hub, tcp, monkeypatch):
    assert tcp.command() in diagnose(hub)[0].findings[0].remedy
    with Forwarder(tcp.port, "quiet").connected():
        until(lambda: status_of(hub, "quiet"))
        monkeypatch.setattr(forwarder, "check_machine", lambda: [forwarder.Finding("No driver.", "load it", True)])
        with Forwarder(tcp.port, "broken").connected():
            until(lambda: status_of(hub, "broken"))
            quiet, broken = diagnose(hub)
    assert all(cause in problems(quiet.findings) for cause in ("encrypted", "legacy rates", "mode 0"))
    assert problems(broken.findings) == "No driver."


def test_the_command_fails_plainly_when_nothing_arrives(capsys, monkeypatch):
    monkeypatch.setattr(forwarder, "check_machine", lambda: [forwarder.Finding("No driver.", "load it", True)])
    monkeypatch.setattr(forwarder, "check_stream", lambda seconds: ([], b""))
    assert main(["doctor", "--port", "0", "--seconds", "0"]) == 1
    output, errors = capsys.readouterr()
    assert "No driver.\n    load it" in output
    assert "No CSI arrived" in errors


def test_the_command_passes_a_live_stream(capsys, tmp_path):
    stop = threading.Event()

    def write():
        number = 0
        while not stop.wait(0.01):
            number += 1
            os.write(log.fileno(), b"\x00\xd5" + csi_record(number, time_s=time.time()))

    with (tmp_path / "hall.dat").open("wb") as log:
        writer = threading.Thread(target=write)
        writer.start()
        status = main(["doctor", "--follow", log.name, "--seconds", "1"])
        stop.set()
        writer.join()
    assert status == 0
    assert "packets a second arrive" in capsys.readouterr().out


def test_the_command_saves_the_forwarder(tmp_path):
    assert main(["doctor", "--save-forwarder", str(tmp_path / "f.py")]) == 0
    assert "class NetlinkReader" in (tmp_path / "f.py").read_text()
