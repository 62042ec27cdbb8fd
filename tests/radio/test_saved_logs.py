"""The made-up logs in fixtures/logs, each of which has the form of a real logger's file."""

import json
from pathlib import Path

import numpy as np
import pytest

from csisurvey import Survey
from csisurvey.capture.doctor import check_packets
from csisurvey.cli.main import main
from csisurvey.errors import SurveyError
from csisurvey.radio.codecs.registry import CODECS
from csisurvey.radio.codecs.sniffing import SniffingDecoder
from csisurvey.radio.logs import read_log, write_log
from csisurvey.radio.matching import match
from csisurvey.radio.packets import Packets

LOGS = Path(__file__).parents[1] / "fixtures/logs"
NOW = 1_700_000_000
# Packets, width, and the tones in steps of 312.5 kHz
ESP32 = {
    "control_esp32.csv": (20, 20, np.r_[-26:0, 1:27]),
    "esp_host_time_column.csv": (20, 20, np.r_[-26:0, 1:27]),
    "esp_radar_saved.csv": (20, 20, np.r_[-26:0, 1:27]),
    "esp_radar_base64.log": (20, 20, np.r_[-26:0, 1:27]),
    "esp_c6_null_tones.csv": (20, 40, np.r_[-58:-1, 2:59]),
    "esp_c5_ht20.csv": (5, 20, np.r_[-28:0, 1:29]),
    "esp_c5_lltf_12bit_raw.csv": (5, 20, np.r_[-26:26:2]),
    "esp_c5_lltf_forced.csv": (5, 20, np.r_[-26:26:2]),
}
INTEL = [
    "intel_18_extra_bytes.dat",
    "intel_little_endian_lengths.dat",
    "intel_clock_steps_back.dat",
    "matlab_trace.mat",
]


def packets_of(name):
    decoded = read_log(LOGS / name)
    assert decoded.skipped_bytes == 0
    return decoded.packets


@pytest.mark.parametrize("name", INTEL)
def test_each_5300_file_holds_the_same_packets(name):
    packets, control = packets_of(name), packets_of("control_5300.dat")
    assert (packets.hardware, len(packets), packets.raw[2, 0, 1, 0].tolist()) == ("intel5300", 20, [22, -15])
    np.testing.assert_array_equal(packets.csi(), control.csi())


@pytest.mark.parametrize("name", ESP32)
def test_each_esp32_file_knows_its_tones(name):
    count, width_mhz, tones = ESP32[name]
    packets = packets_of(name)
    assert packets.meta[["width_mhz", "subcarriers"]].tolist() == [(width_mhz, len(tones))] * count
    np.testing.assert_array_equal(CODECS["esp32"].tones_hz(width_mhz, len(tones)), tones * 312.5e3)


@pytest.mark.parametrize("name", [*INTEL[:2], *ESP32])
def test_each_reads_the_same_live_and_once_written_again(name, tmp_path):
    packets, data, decoder = packets_of(name), (LOGS / name).read_bytes(), SniffingDecoder()
    batches = [decoder.feed(data[at : at + 50]) for at in range(0, len(data), 50)]
    write_log(tmp_path / "log", packets)
    again = read_log(tmp_path / "log").packets
    for found in (Packets.join([batch for batch in batches if len(batch)]), again):
        np.testing.assert_array_equal(found.raw, packets.raw)
        assert found.meta[["sender", "key"]].tolist() == packets.meta[["sender", "key"]].tolist()
    np.testing.assert_allclose(again.meta["time_s"], packets.meta["time_s"], rtol=0, atol=2e-6)


@pytest.mark.parametrize("name", ["intel_18_extra_bytes.dat", "esp_host_time_column.csv"])
def test_a_loggers_unix_time_and_sender_are_kept(name):
    meta = packets_of(name).meta
    np.testing.assert_allclose(meta["time_s"] - NOW, np.arange(20) / 100, atol=1e-6)
    assert set(meta["sender"].tolist()) == {0x020000000001}


def test_the_wsr_count_matches_packets():
    packets = packets_of("intel_18_extra_bytes.dat")
    late = packets[7:]
    late = Packets(late.hardware, late.raw, late.meta.copy(), late.header)
    late.meta["time_s"] += 100
    assert match([packets, late])[1].tolist() == list(range(7, 20))


@pytest.mark.parametrize("name", ["esp_radar_saved.csv", "esp_radar_base64.log"])
def test_esp_radar(name):
    assert packets_of(name).raw[2, 0, 0, 0].tolist() == [22, -30]


def test_c5_tones_are_sorted():
    assert packets_of("esp_c5_ht20.csv").raw[0, 0, 0, :, 0].tolist() == [*range(-28, 0), *range(1, 29)]


def test_twelve_bit_data_is_the_same_packed_or_not():
    packed, unpacked = (packets_of(f"esp_c5_lltf_{name}.csv").raw for name in ("12bit_raw", "forced"))
    np.testing.assert_array_equal(packed, unpacked)
    np.testing.assert_allclose(np.hypot(packed[..., 0], packed[..., 1]), 300, atol=1)


def test_a_matlab_array_is_amplitudes():
    csi = packets_of("matlab_array.mat").csi()
    assert (csi.shape, csi.dtype.kind) == ((20, 1, 3, 30), "f")
    assert csi[2, 0, 1, 0] == pytest.approx(np.hypot(22, -15))


def test_a_clock_that_steps_back(tmp_path, capsys):
    assert main(["info", "--json", str(LOGS / "intel_clock_steps_back.dat")]) == 0
    assert json.loads(capsys.readouterr().out)["seconds"] == pytest.approx(1.9)
    assert main(["import", str(LOGS / "clock_steps_back_points.csv"), str(tmp_path / "a.survey")]) == 0
    assert 20 <= len(Survey(tmp_path / "a.survey").dataset()) <= 22


def test_two_chains_are_the_drivers_choice():
    (finding,) = check_packets(packets_of("intel_two_chains.dat"), 100)
    assert "driver chose two receive chains" in finding.problem
    assert "lead" not in finding.problem


def test_what_cannot_be_read_is_refused(tmp_path, capsys):
    assert main(["import", str(LOGS / "unreadable_beside_good_points.csv"), str(tmp_path / "a.survey")]) == 1
    assert "row 3: intel_code_only.dat" in capsys.readouterr().err
    for name, cause in (("intel_code_only.dat", "cannot be read"), ("esp_five_values.csv", "too few values")):
        with pytest.raises(SurveyError, match=cause):
            read_log(LOGS / name)
