import numpy as np
import pytest

from csisurvey.radio import senders
from csisurvey.radio.codecs import esp32
from csisurvey.radio.logs import read_log
from csisurvey.radio.packets import Packets
from radio_samples import esp32_line

VALUES = list(range(-64, 64))
VARIANTS = ["tool", "esp-csi", "c5"]
BOOT = b"ets Jun  8 2016\r\n\xff\xfe\x00\x1b[0;32mI (29) boot: ESP-IDF\x1b[0m\r\ntype,role,mac,len,CSI_DATA\n"


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_decode_and_encode(variant):
    packets = esp32.decode(BOOT + esp32_line(variant, VALUES) + esp32_line(variant, VALUES[::-1], 3000)).packets
    first = 2 if variant == "c5" else 6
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
    lines = [esp32_line("c5", [2047, -2048] * 53, stamp) for stamp in (2**31 - 1000, -(2**31))]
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
