import socket

import pytest

from csisurvey.capture import feitcsi
from csisurvey.capture.doctor import diagnose
from csisurvey.capture.feitcsi import FeitCsiSource, Tuning
from csisurvey.capture.follow import FollowedFile
from csisurvey.cli.main import main
from csisurvey.errors import SurveyError
from feitcsi_tool import FeitCsiTool
from live_support import count_of, finished, status_of, until
from other_logs import SENDER, atheros_record, data_frame, feitcsi_record, random_csi

HOST = "127.0.0.1"
WIDE = Tuning(5500, "160", "HESU")


def test_it_asks_records_and_says_stop(hub):
    with FeitCsiTool() as tool:
        hub.add(source := FeitCsiSource(HOST, WIDE, tool.port))
        until(lambda: count_of(hub, HOST))
        packets = finished(hub.record(10, 0)).packets[HOST]
        assert set(packets.meta[["sender", "width_mhz", "subcarriers", "channel"]].tolist()) == {
            (int.from_bytes(SENDER), 160, 1960, 100)
        }
        assert (tool.measurements, tool.settings.frequency) == (1, 5500)
        FeitCsiSource(HOST, WIDE, tool.port).close()  # as the window does with a second source for one machine
        hub.remove(source)
        until(lambda: not tool.measurements)
        assert [command.split()[0] for command in tool.commands] == ["stop", "feitcsi", "stop"]


@pytest.mark.parametrize("noticed", [True, False], ids=["slowly", "at once"])
def test_it_recovers_when_the_tool_restarts(hub, monkeypatch, noticed):
    monkeypatch.setattr(feitcsi, "ASK_AGAIN_S", 0.5)
    monkeypatch.setattr(feitcsi, "REFUSED_RETRY_S", 0.05)
    with FeitCsiTool() as tool:
        hub.add(FeitCsiSource(HOST, WIDE, tool.port))
        until(lambda: count_of(hub, HOST))
    if noticed:
        until(lambda: "feitcsi --udp-socket" in status_of(hub, HOST).reason)
    with FeitCsiTool(tool.port) as again:
        until(lambda: again.measurements)
        before = count_of(hub, HOST)
        until(lambda: count_of(hub, HOST) > before + 5 and status_of(hub, HOST).online)
        assert again.measurements == 1
        hub.close()


def test_only_the_tools_whole_records_count(hub):
    record = feitcsi_record(random_csi(0, 56), 1)
    with socket.socket(type=socket.SOCK_DGRAM) as tool, socket.socket(type=socket.SOCK_DGRAM) as stranger:
        tool.bind((HOST, 0))
        tool.settimeout(10)
        hub.add(FeitCsiSource(HOST, Tuning(), tool.getsockname()[1]))
        _, app = tool.recvfrom(1024)
        stranger.sendto(feitcsi_record(random_csi(0, 56), 1, sender=b"\2" * 6), app)
        for datagram in (b"", b"rubbish" * 99, record[:300], record):
            tool.sendto(datagram, app)
        assert until(lambda: count_of(hub, HOST)) == 1
        hub.close()


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ((36, "20", "HT"), "no Wi-Fi band"),
        ((10**30, "20", "HT"), "no Wi-Fi band"),
        ((5180, "80", "HT"), "HT packets cannot have the width 80"),
        ((5180, "20 --mode inject", "VHT"), "cannot have the width"),
        ((5180, "20", "EHT"), "not a format"),
        ((2437, "160", "HESU"), "no room"),
    ],
)
def test_settings_that_would_end_the_tool_are_refused(settings, problem):
    with pytest.raises(SurveyError, match=problem):
        Tuning(*settings)


def test_the_doctor_reports_packets_or_gives_feitcsis_own_advice(capsys):
    with FeitCsiTool() as tool:
        doctor = ["doctor", "--feitcsi", HOST, "--port", str(tool.port), "--frequency", "5500"]
        assert main([*doctor, "--width", "160", "--format", "HESU", "--seconds", "1.5"]) == 0
        assert "packets a second arrive" in capsys.readouterr().out
        assert main([*doctor, "--seconds", "0.3"]) == 1
        said = capsys.readouterr().out
        assert "very frequency, width and format" in said
        assert "connector_log" not in said
        until(lambda: not tool.measurements)


@pytest.mark.parametrize(
    ("name", "log", "advice"),
    [
        ("a.log", atheros_record(None, 1, data_frame(1)), "addressed to it"),
        ("a.dat", b"", "Atheros CSI Tool: The card measures only"),
        ("rx_3.csi", b"", "PicoScenes: The card may not be in monitor mode"),
    ],
    ids=["atheros", "empty .dat", "empty .csi"],
)
def test_a_silent_followed_log_gets_its_tools_advice(hub, tmp_path, name, log, advice):
    (tmp_path / name).write_bytes(log)
    hub.add(FollowedFile(tmp_path / name))
    until(hub.receivers)
    (diagnosis,) = diagnose(hub)
    assert any(advice in finding.problem for finding in diagnosis.findings)
