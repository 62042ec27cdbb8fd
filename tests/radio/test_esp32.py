import csv
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from csisurvey.capture.doctor import check_packets
from csisurvey.radio import senders
from csisurvey.radio.codecs import esp32
from csisurvey.radio.codecs.esp32.integers import read_integers
from csisurvey.radio.logs import read_log
from csisurvey.radio.packets import Packets
from radio_samples import esp32_line

VALUES = list(range(-64, 64))
VARIANTS = ["tool", "esp-csi", "c5"]
BOOT = b"ets Jun  8 2016\r\n\xff\xfe\x00\x1b[0;32mI (29) boot: ESP-IDF\x1b[0m\r\ntype,role,mac,len,CSI_DATA\n"


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_decode_and_encode(variant):
    packets = esp32.decode(BOOT + esp32_line(variant, VALUES) + esp32_line(variant, VALUES[::-1], 3000)).packets
    first = 0 if variant == "c5" else 6
    assert packets.raw[0, 0, 0, 0].tolist() == [VALUES[2 * first + 1], VALUES[2 * first]]
    assert packets.meta["time_s"].tolist() == [0.001, 0.003]
    assert senders.label(packets.meta["sender"][0]) == "3c:71:bf:6d:2a:78"
    assert 10 * np.log10(np.mean(np.abs(packets.csi()[0]) ** 2)) == pytest.approx(-53, abs=0.01)
    again = esp32.decode(esp32.encode(packets)).packets
    assert all(np.array_equal(getattr(again, part), getattr(packets, part)) for part in ("raw", "meta", "header"))


def test_null_subcarriers_are_dropped_in_either_order():
    def kept(secondary):
        return esp32.decode(esp32_line("esp-csi", np.repeat(range(64), 2), secondary=secondary)).packets.raw[
            0, 0, 0, :, 0
        ]

    assert kept(1).tolist() == [*range(6, 32), *range(33, 59)]
    assert kept(0).tolist() == [*range(38, 64), *range(2, 27)]


def test_twelve_bit_values_and_a_signed_clock():
    lines = [esp32_line("c5", [2047, -2048] * 26, stamp) for stamp in (2**31 - 1000, -(2**31))]
    packets = esp32.decode(b"".join(lines)).packets
    assert packets.raw[0, 0, 0, 0].tolist() == [-2048, 2047]
    assert np.diff(packets.meta["time_s"]) == pytest.approx(0.001)


@pytest.mark.parametrize("variant", VARIANTS)
def test_broken_lines_are_counted_and_their_neighbours_kept(variant):
    good = [esp32_line(variant, VALUES, stamp) for stamp in (1, 2, 3, 4)]
    line = esp32_line(variant, VALUES, 99)
    short = esp32_line(variant, VALUES, 99).replace(b"-60,-59,", b"").replace(b"-60 -59 ", b"")
    decoded = esp32.decode(line[200:] + good[0] + line[:150] + good[1] + short + good[2] + good[3].rstrip())
    assert decoded.packets.header["timestamp_us"].tolist() == [1, 2, 3, 4]
    assert decoded.skipped_bytes == len(line[200:].rstrip()) + 150 + len(short.rstrip())


@pytest.mark.parametrize("chunk", [1, 100, 5000])
def test_stream_cut_anywhere(chunk):
    data = BOOT + b"".join(esp32_line(VARIANTS[n % 3], VALUES, 1000 * n) for n in range(9))
    decoder = esp32.StreamDecoder()
    packets = Packets.join([decoder.feed(data[at : at + chunk]) for at in range(0, len(data), chunk)])
    assert len(packets) == 9
    assert np.array_equal(packets.raw, esp32.decode(data).packets.raw)
    assert decoder.skipped_bytes == 0


def test_real_logs_give_every_line_and_no_null_subcarrier(shared):
    for log in [shared / "data/captures/esp32-csi-tool.csv", *shared.glob("data/esp32-lab/logs/*")]:
        decoded = read_log(log)
        assert (len(decoded.packets), decoded.skipped_bytes) == (log.read_bytes().count(b"CSI_DATA,"), 0)
        assert decoded.packets.raw.any(axis=(0, 1, 2, 4)).tolist() == [True] * 52


def test_integers_are_read_as_python_reads_them():
    rng = np.random.default_rng(0)
    lists = [(rng.integers(-32767, 32767, 30) // 10 ** rng.integers(5, size=30)).tolist() for _ in range(20)]
    broken = [b"1,2-3", b"1,--2", b"1,-,2", b"123456", b"1,x", b"1.5", b"1\n2", b"-"]
    found = read_integers([*(str(each)[1:-1].encode() for each in lists), *broken, b""], np.int16)
    assert found.counts.tolist() == [30] * 20 + [-1] * len(broken) + [0]
    assert found.table(np.arange(20), 30).tolist() == lists


@pytest.mark.parametrize("order", ["centred", "from zero"])
@pytest.mark.parametrize(
    ("pairs", "fields", "inner", "outer", "width_mhz", "spacing_hz"),
    [
        *((pairs, 1, 1, 26, 20, 312.5e3) for pairs in (53, 64)),
        *((pairs, fields, 1, 28, 20, 312.5e3) for pairs in (57, 64) for fields in (1, 2)),
        *((pairs, fields, 2, 58, 40, 312.5e3) for pairs in (117, 128) for fields in (1, 2)),
        *((pairs, 1, 2, 122, 20, 78.125e3) for pairs in (245, 256)),
    ],
)
def test_every_layout_of_the_newer_chips(order, pairs, fields, inner, outer, width_mhz, spacing_hz):
    """Each tone's real part is its number."""
    numbers = np.arange(pairs) - pairs // 2
    numbers = numbers if order == "centred" else np.fft.ifftshift(numbers)
    used = (abs(numbers) >= inner) & (abs(numbers) <= outer)
    values = np.stack([40 * used, numbers * used], axis=1).ravel().tolist() * fields
    packets = esp32.decode(esp32_line("c5", values)).packets
    assert packets.meta["width_mhz"].tolist() == [width_mhz]
    tones_hz = esp32.Esp32().tones_hz(width_mhz, packets.meta["subcarriers"][0])
    np.testing.assert_array_equal(packets.raw[0, 0, 0, :, 0] * spacing_hz, tones_hz)
    assert len(tones_hz) == used.sum()
    np.testing.assert_array_equal(esp32.decode(esp32.encode(packets)).packets.raw, packets.raw)


def test_a_line_with_no_nulls_has_no_frequencies():
    assert esp32.decode(esp32_line("c5", [20, 30] * 57)).packets.meta["width_mhz"].tolist() == [0]


@pytest.mark.parametrize(
    "form",
    [
        "{line},{seconds:.6f}",
        "{line},{seconds_ms}",
        "{seconds:.3f},{line}",
        "{seconds_ms}000000 {line}",
        "[{date}] {line}",
        "{date}+00:00 -> {line}",
    ],
)
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_loggers_time_is_used_wherever_it_stands(variant, form):
    seconds, text = 1_700_000_000 + np.arange(6) / 4, ""
    for number, each in enumerate(seconds):
        line = esp32_line(variant, VALUES, 250_000 * number).decode().rstrip()
        date = datetime.fromtimestamp(each, UTC if "+" in form else None).strftime("%Y-%m-%d %H:%M:%S.%f")
        text += form.format(line=line, seconds=each, seconds_ms=round(each * 1000), date=date) + "\r\n"
    decoded = esp32.decode((text + esp32_line(variant, VALUES, 1_500_000).decode()).encode())
    assert decoded.skipped_bytes == 0
    np.testing.assert_allclose(decoded.packets.meta["time_s"] - seconds[0], np.arange(7) / 4, atol=1e-5)


def test_times_to_the_second_only_place_the_boards_clock():
    lines = (
        esp32_line("esp-csi", VALUES, 10**5 * n).rstrip() + b",%d\n" % (1_700_000_000 + n // 10) for n in range(30)
    )
    time_s = esp32.decode(b"".join(lines)).packets.meta["time_s"]
    np.testing.assert_allclose(np.diff(time_s), 0.1, atol=1e-5)
    assert abs(time_s[0] - 1_700_000_000) < 1


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("reorder", [False, True])
def test_a_table_is_read_by_its_heading(tmp_path, delimiter, reorder):
    original = Path(__file__).parents[1] / "fixtures/logs/esp_radar_saved.csv"
    rows = [["label", *row[::-1]] if reorder else row for row in csv.reader(original.read_text().splitlines())]
    with (tmp_path / "a.csv").open("w", encoding="utf-16", newline="") as file:
        csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(rows)
    found, wanted = read_log(tmp_path / "a.csv").packets, read_log(original).packets
    assert all(np.array_equal(getattr(found, part), getattr(wanted, part)) for part in ("raw", "meta", "header"))


@pytest.mark.parametrize(
    ("heading", "cells", "rss_dbm"),
    [
        ("time,src_mac,rssi,noise_floor,csi", "3c:71:bf:6d:2a:78,-61,-95", -61),
        ("time,movement_detected,csi", "0", np.nan),
    ],
)
@pytest.mark.parametrize(("kept", "tones"), [(np.r_[6:32, 33:59], 52), (np.r_[2:27, 38:64], 51)])
def test_the_short_tables_that_csikit_reads(tmp_path, heading, cells, rss_dbm, kept, tones):
    array = " ".join("7 9" if pair in kept else "0 0" for pair in range(64))
    (tmp_path / "a.csv").write_text(heading + "".join(f"\n{500 + 10 * n},{cells},[{array} ]" for n in range(3)))
    packets = read_log(tmp_path / "a.csv").packets
    assert packets.raw.reshape(3, -1, 2).tolist() == [[[9, 7]] * tones] * 3
    np.testing.assert_allclose(packets.meta["time_s"], [0.5, 0.51, 0.52])
    np.testing.assert_array_equal(packets.meta["rss_dbm"], rss_dbm)


def advice_for(variant, sender=1, gain_moves=False, size_follows_rssi=False, counts=None):
    rssi = np.linspace(-70, -40, 60).round()
    sizes = 10 ** ((rssi + 80) / 20) if size_follows_rssi else np.full(60, 20)
    packets = esp32.decode(b"".join(esp32_line(variant, [round(size)] * 128) for size in sizes)).packets
    packets.meta["rss_dbm"], packets.meta["sender"] = rssi, sender
    packets.header["id"] = np.arange(60) if counts is None else counts
    packets.header["agc_gain"][::7] += gain_moves
    return " ".join(finding.problem for finding in check_packets(packets, 100))


def test_the_doctor_says_what_to_change_in_the_firmware():
    assert advice_for("c5", gain_moves=True) == advice_for("esp-csi") == ""
    assert "CONFIG_FORCE_GAIN to 0" in advice_for("c5")
    assert "CONFIG_FORCE_GAIN to 0" in advice_for("esp-csi", size_follows_rssi=True)
    alone = advice_for("esp-csi", 0x1A0000000000)
    assert "CONFIG_CSI_SEND_MAC" in alone
    assert "Several" not in alone
    assert "Several boards" in advice_for("esp-csi", 0x1A0000000000, counts=np.arange(60) + 900 * (np.arange(60) % 2))
