import numpy as np
import pytest

from csisurvey.errors import SurveyError
from csisurvey.radio.codecs import esp32, intel5300
from csisurvey.radio.logs import LARGEST_LOG, read_log, write_log
from radio_samples import esp32_line, log_records

NOW = 1_700_000_000
LINES = b"".join(esp32_line("esp-csi", range(128), 1000 * n) for n in range(5))


@pytest.mark.parametrize("hardware", ["intel5300", "esp32"])
def test_written_log_keeps_wall_clock_times(tmp_path, hardware):
    packets = (esp32.decode(LINES) if hardware == "esp32" else intel5300.decode(b"".join(log_records(5)))).packets
    own_clock = packets.meta["time_s"].copy()
    packets.meta["time_s"] = NOW + np.array([0, 0.25, 0.5, 2, 2.999999])
    packets.meta["sender"][2] = packets.meta["key"][2] = 0
    write_log(tmp_path / "a.any", packets)
    again = read_log(tmp_path / "a.any").packets
    assert again.hardware == hardware
    assert np.array_equal(again.meta, packets.meta)

    packets.meta["time_s"] = own_clock
    write_log(tmp_path / "a.any", packets)
    assert np.array_equal(read_log(tmp_path / "a.any").packets.meta["time_s"], own_clock)


@pytest.mark.parametrize("word", ["<u4", "<u8"])
@pytest.mark.parametrize("stamped", [10, 6, 13])
def test_side_file_of_either_word_size_and_any_length(tmp_path, word, stamped):
    (tmp_path / "a.dat").write_bytes(b"".join(log_records(5)))
    (tmp_path / "a.datstp").write_bytes(np.array([(NOW, 1000 * (n // 2)) for n in range(stamped)], word).tobytes())
    assert read_log(tmp_path / "a.dat").packets.meta["time_s"] - NOW == pytest.approx(np.arange(5) / 1000, abs=1e-6)


def test_real_side_file(shared):
    time_s = read_log(shared / "data/captures/sample_0x1_ap.dat").packets.meta["time_s"]
    card = intel5300.decode((shared / "data/captures/sample_0x1_ap.dat").read_bytes()).packets.meta["time_s"]
    assert time_s[0] > 1.5e9
    assert np.ptp(time_s - card) < 0.01


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_esp32_log_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "a.txt").write_text(LINES.decode(), encoding, newline="\r\n")
    assert np.array_equal(read_log(tmp_path / "a.txt").packets.raw, esp32.decode(LINES).packets.raw)


@pytest.mark.parametrize("content", [b"", b"type,id,mac,data\n", log_records(1)[0][:30], log_records(1)[0][:100]])
def test_a_receiver_that_heard_nothing_gives_no_packets(tmp_path, content):
    (tmp_path / "a.dat").write_bytes(content)
    assert len(read_log(tmp_path / "a.dat").packets) == 0


def test_plain_messages(tmp_path):
    (tmp_path / "notes.txt").write_text("These are my notes about the survey.\n" * 20)
    with (tmp_path / "huge.dat").open("wb") as file:
        file.truncate(LARGEST_LOG + 1)
    for name, message in [
        ("notes.txt", "no CSI"),
        ("gone.dat", "No such file"),
        (".", "not a file"),
        ("huge.dat", "limit"),
    ]:
        with pytest.raises(SurveyError, match=message):
            read_log(tmp_path / name)


def test_a_log_cut_before_its_first_csi_is_whole_has_no_packets(tmp_path):
    frame = (129).to_bytes(2) + b"\xc1" + bytes(range(128))
    first = frame + intel5300.encode(intel5300.build(np.ones((1, 1, 3, 30, 2)), np.zeros(1)))
    for start in [*(first[:size] for size in range(len(first))), b"CSI_DA"]:
        (tmp_path / "a.dat").write_bytes(start)
        assert not len(read_log(tmp_path / "a.dat").packets)


def test_an_esp32_that_only_booted_heard_nothing(tmp_path):
    (tmp_path / "a.txt").write_text("ets Jun  8 2016\n\x1b[0;32mI (29) boot: ESP-IDF v5.1 2nd stage bootloader\n")
    decoded = read_log(tmp_path / "a.txt")
    assert (decoded.packets.hardware, len(decoded.packets), decoded.skipped_bytes) == ("esp32", 0, 0)


@pytest.mark.parametrize("rubbish", [0, 3, 5])
def test_a_long_log_of_mixed_streams_is_read_whole_across_blocks_and_damage(tmp_path, rubbish):
    rng = np.random.default_rng(rubbish)
    streams = np.r_[rng.choice([1, 2], 12_000), 3]
    raw = rng.integers(-60, 60, (len(streams), 3, 3, 30, 2)) * (np.arange(3) < streams[:, None])[..., None, None, None]
    packets = intel5300.build(raw, np.arange(len(raw)) / 1000, ntx=streams, antenna_sel=0x09)
    (tmp_path / "a.dat").write_bytes(bytes(rubbish).join(map(intel5300.encode, (packets[:900], packets[900:]))))
    decoded = read_log(tmp_path / "a.dat")
    assert decoded.skipped_bytes == rubbish
    assert np.array_equal(decoded.packets.raw, raw)
