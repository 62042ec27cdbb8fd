"""FeitCSI, the Atheros CSI Tool and PicoScenes: what their formats say, beyond what every codec must do."""

import struct

import numpy as np
import pytest

from csisurvey.errors import SurveyError
from csisurvey.radio import senders
from csisurvey.radio.codecs import record_codec
from csisurvey.radio.codecs.registry import CODECS
from csisurvey.radio.logs import read_log
from csisurvey.radio.matching import match
from other_logs import (
    AX200,
    HE,
    IWL5300,
    LEGACY,
    QCA9300,
    SENDER,
    USRP,
    VHT,
    atheros_record,
    data_frame,
    feitcsi_record,
    picoscenes_frame,
    random_csi,
    segment,
)

ADDRESS = int.from_bytes(SENDER)
INJECTOR = senders.INJECTOR.to_bytes(6)
WRITERS = {
    "atheros": lambda n, frame: atheros_record(random_csi(n, 56), 1000 * n, frame),
    "picoscenes": lambda n, frame: picoscenes_frame(random_csi(n, 56), 1000 * n, frame),
    "feitcsi": lambda n, frame: feitcsi_record(random_csi(n, 56), 1000 * n),
}
# Which of the reported values are pilots, as FeitCSI lists them, in the lower half. The upper half mirrors it.
HE_80_PILOTS = [32, 100, 166, 234, 274, 342, 408, 476]
AX200_FORMS = {
    (20, LEGACY, 52): ([5, 19], 26),
    (20, VHT, 56): ([7, 21], 28),
    (40, VHT, 114): ([5, 33, 47], 58),
    (80, VHT, 242): ([19, 47, 83, 111], 122),
    (160, VHT, 484): ([19, 47, 83, 111, 130, 158, 194, 222], 250),
    (20, HE, 242): ([6, 32, 74, 100], 122),
    (40, HE, 484): ([6, 32, 74, 100, 140, 166, 208, 234], 244),
    (80, HE, 996): (HE_80_PILOTS, 500),
    (160, HE, 1992): ([*HE_80_PILOTS, 519, 587, 653, 721, 761, 829, 895, 963], 1012),
}


@pytest.fixture
def read(tmp_path):
    def read(*records):
        (tmp_path / "a.log").write_bytes(b"".join(records))
        return read_log(tmp_path / "a.log")

    return read


def records_of(hardware, count):
    return [WRITERS[hardware](n, data_frame(n)) for n in range(1, count + 1)]


@pytest.mark.parametrize(("width_mhz", "form", "tones"), AX200_FORMS)
def test_the_ax200_keeps_its_data_tones_at_their_frequencies(read, width_mhz, form, tones):
    pilots, highest = AX200_FORMS[width_mhz, form, tones]
    csi = random_csi(0, tones, streams=2)
    wanted = np.delete(csi, [*pilots, *(tones - 1 - np.array(pilots))], axis=2)
    reports = [csi]
    if width_mhz == 160:  # as newer firmware pads it
        reports.append(np.insert(csi, [tones // 2] * {484: 14, 1992: 28}[tones], 77, axis=2))
    for report in reports:
        for record in (
            feitcsi_record(report, 1, width_mhz, form),
            picoscenes_frame(report, 1, data_frame(1), AX200, width_mhz, form),
        ):
            packets = read(record).packets
            np.testing.assert_array_equal(packets.raw[0], wanted)
            hz = CODECS[packets.hardware].tones_hz(*packets.meta[["width_mhz", "subcarriers"]][0].tolist())
            spacing_hz = 78_125 if form == HE else 312_500
            assert (len(hz), hz[-1], np.diff(hz).min()) == (wanted.shape[2], highest * spacing_hz, spacing_hz)
            np.testing.assert_array_equal(hz, -hz[::-1])


@pytest.mark.parametrize("start", [b"<", b">", b"<\x00", b">\xff"])
def test_atheros_logs_read_in_either_order_with_or_without_its_mark(read, start):
    order, mark = chr(start[0]), start[1:]
    sent = [random_csi(n, 114, 3, 3, largest=512) for n in range(3)]
    records = [atheros_record(csi, 2**32 - 500 + 1000 * n, data_frame(n), order) for n, csi in enumerate(sent)]
    log = b"".join([mark, atheros_record(None, 5, data_frame(9), order), *records])
    decoded = read(log)
    meta = decoded.packets.meta
    np.testing.assert_array_equal(decoded.packets.raw, sent)
    np.testing.assert_allclose(np.diff(meta["time_s"]), 0.001)
    assert (decoded.skipped_bytes, decoded.records, decoded.record.tolist()) == (0, 4, [1, 2, 3])
    assert set(meta[["sender", "rss_dbm", "width_mhz", "channel"]].tolist()) == {(ADDRESS, -43, 40, 6)}
    stream = CODECS["atheros"].stream()
    assert sum(len(stream.feed(bytes([byte]))) for byte in log[:3000]) + len(stream.feed(log[3000:])) == 3
    assert stream.skipped_bytes == 0


@pytest.mark.parametrize("word", [">u4", ">u8"])
def test_a_routers_side_file_is_big_endian_too(read, tmp_path, word):
    stamps = np.array([(1_800_000_065, 1000 * n) for n in range(1, 4)], word)
    (tmp_path / "a.logstp").write_bytes(stamps.tobytes())
    packets = read(*(atheros_record(random_csi(n, 56), 1000 * n, data_frame(n), ">") for n in range(3))).packets
    np.testing.assert_allclose(packets.meta["time_s"], stamps @ (1, 1e-6), rtol=0, atol=1e-6)


def test_an_atheros_packet_received_with_an_error_is_not_used(read):
    meta = read(*(atheros_record(random_csi(0, 56), 9, data_frame(1), error=error) for error in (0, 4))).packets.meta
    assert meta[["antennas", "sender"]].tolist() == [(0b11, ADDRESS), (0, 0)]


def test_every_version_of_a_picoscenes_frame_says_the_same(read):
    csi = random_csi(0, 56, 3, 2)
    more = [segment(b"LegacyCSI\0", 4, bytes(90)), segment(b"CSIExtra", 1, b"")]
    versions = [(1 + n % 2, basic, form) for n, (basic, form) in enumerate(np.ndindex(6, 6)) if basic and form]
    frames = [
        picoscenes_frame(csi, 9, data_frame(5), QCA9300, versions=each, more=more[: n % 3])
        for n, each in enumerate(versions)
    ]
    decoded = read(*frames)
    np.testing.assert_array_equal(decoded.packets.raw, [csi] * 25)
    found = set(decoded.packets.meta[["sender", "key", "rss_dbm", "width_mhz", "channel"]].tolist())
    assert found == {(ADDRESS, senders.SEQUENCE_KEY | 5 << 4, -45, 20, 36)}
    assert decoded.skipped_bytes == 0


def test_a_5300_under_picoscenes_has_its_antennas_in_order(read):
    csi = random_csi(0, 30, 2, 2, largest=128)
    packets = read(picoscenes_frame(csi, 9, data_frame(1), IWL5300, antenna_sel=0x12)).packets
    np.testing.assert_array_equal(packets.raw[0][:, [2, 0]], csi)
    assert packets.meta["antennas"] == 0b101
    ratio = packets.csi()[0][:, [2, 0]] / (csi @ (1, 1j))
    np.testing.assert_allclose(ratio, ratio.flat[0], rtol=1e-5)  # its chains share one gain


@pytest.mark.parametrize(
    ("record", "levels_dbm"),
    [
        (feitcsi_record(random_csi(0, 56), 1, loss_db=(40, 62)), (-40, -62)),
        (atheros_record(random_csi(0, 56), 1, data_frame(1), rssi=(55, 55, 33, 128)), (-40, -62)),
        (picoscenes_frame(random_csi(0, 56), 1, data_frame(1), levels_dbm=(-40, -40, -62, -128)), (-40, -62)),
    ],
    ids=["feitcsi", "atheros", "picoscenes"],
)
def test_each_antenna_gets_its_own_level_and_a_weak_one_is_named(read, record, levels_dbm):
    packets = read(record).packets
    codec = CODECS[packets.hardware]
    np.testing.assert_allclose(codec.antenna_db(packets)[0], levels_dbm, atol=0.05)
    (advice,) = codec.advice(packets)
    assert "Antenna B is weak: 22 dB" in advice.problem


def test_no_level_is_invented(read):
    csi = random_csi(0, 56)
    for record in (
        feitcsi_record(csi, 1, loss_db=(0, 0)),
        atheros_record(csi, 1, data_frame(1), rssi=(128,) * 4),
        picoscenes_frame(csi, 1, data_frame(1), levels_dbm=(-128,) * 4),
    ):
        packets = read(record).packets
        assert not packets.level_known.any()
        assert np.isfinite(packets.csi()).all()


@pytest.mark.parametrize("hardware", ["atheros", "picoscenes"])
def test_only_frames_that_name_a_transmitter_have_a_sender(read, hardware):
    rts = b"\xb4\0\0\0" + bytes(6) + bytes([SENDER[0] | 1]) + SENDER[1:]
    block_ack, ack = b"\x94" + data_frame(7)[1:28], b"\xd4\0\0\0" + SENDER
    frames = [rts, block_ack, ack, ack + bytes(14), b"", data_frame(1, INJECTOR)]
    packets = read(*(WRITERS[hardware](n, frame) for n, frame in enumerate(frames))).packets
    injected = (senders.injector(64), int.from_bytes(bytes(range(1, 9)), "little"), 3)
    wanted = [(ADDRESS, 0, 3), (ADDRESS, 0, 3), (0, 0, 0), (0, 0, 0), (0, 0, 3), injected]
    again = read(CODECS[hardware].encode(packets)).packets
    for each in (packets, again):
        assert each.meta[["sender", "key", "antennas"]].tolist() == wanted


def test_feitcsi_names_an_injector_without_a_length_and_nobody_for_control_frames(read):
    heard = (INJECTOR, bytes.fromhex("efbeaddeadde"))
    meta = read(*(feitcsi_record(random_csi(0, 56), 9, sender=sender) for sender in heard)).packets.meta
    assert meta[["sender", "antennas"]].tolist() == [(senders.injector(0), 3), (0, 0)]
    assert senders.named_sender(senders.label(meta["sender"][0])) == senders.injector(0)


@pytest.mark.parametrize("sender", [SENDER, INJECTOR])
def test_receivers_started_apart_are_matched_by_key(read, sender):
    def heard(numbers, clock_us):
        frames = {
            n: data_frame(n, sender, struct.pack("<IIIHH", 0x20150315, 0x20201110, 1, n * 77, 0)) for n in numbers
        }
        return read(*(picoscenes_frame(random_csi(n, 56), clock_us + 9999 * n, frames[n]) for n in numbers)).packets

    early, late = match([heard(range(60), 10**6), heard(range(20, 80), 10**9)])
    assert (early.tolist(), late.tolist()) == (list(range(60)), list(range(20, 80)))


def test_unix_times_are_kept_and_the_radio_bridges_a_wrong_one(read):
    wall_us = 1_800_000_000 * 10**6 + 1000 * np.arange(9)
    logged = [*wall_us[:3], 0, *wall_us[4:6], wall_us[6] + 10**9, *wall_us[7:]]
    csi = random_csi(0, 56)
    for records in (
        [feitcsi_record(csi, 1000 * n, wall_us=us) for n, us in enumerate(logged)],
        [picoscenes_frame(csi, 1000 * n, b"", versions=(2, 4, 4), wall_ns=us * 1000) for n, us in enumerate(logged)],
    ):
        np.testing.assert_allclose(read(*records).packets.meta["time_s"], wall_us / 1e6, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (picoscenes_frame(random_csi(0, 56), 1, data_frame(1), USRP), "software-defined radio .* 0x1234"),
        (picoscenes_frame(random_csi(0, 56), 1, data_frame(1), versions=(1, 3, 6)), "newer .* CSI 6"),
        (picoscenes_frame(random_csi(0, 57), 1, data_frame(1), QCA9300), "damaged PicoScenes log"),
    ],
    ids=["radio", "version", "form"],
)
def test_picoscenes_frames_that_cannot_be_read_are_not_silence(read, frame, cause):
    with pytest.raises(SurveyError, match=cause):
        read(frame)


@pytest.mark.parametrize("hardware", WRITERS)
def test_damage_is_passed_over_and_never_decoded(read, hardware, monkeypatch):
    records = records_of(hardware, 30)
    whole = read(*records).packets
    size = len(records[0])
    lost_bytes, gained_bytes = records[5][:200] + records[5][230:], records[9][:200] + b"\7" * 300 + records[9][200:]
    too_long = records[12][:1] + b"\x70" + records[12][2:]
    damaged = [records[0][40:], *records[1:5], lost_bytes, *records[6:9], gained_bytes, *records[10:12], too_long]
    for block_bytes in (record_codec.BLOCK_BYTES, 3333):
        monkeypatch.setattr(record_codec, "BLOCK_BYTES", block_bytes)
        decoded = read(*damaged, *records[13:], bytes(200_000))
        kept = np.isin(whole.clock_us, decoded.packets.clock_us)
        np.testing.assert_array_equal(decoded.packets.raw, whole.raw[kept])
        assert set(np.flatnonzero(~kept)) - {11} == {0, 5, 9, 12}  # a record before a broken header is in doubt
        assert decoded.skipped_bytes == 200_230 + (30 - len(decoded.packets)) * size
    assert len(read(records[0][:-5]).packets) == 0  # the logger was stopped at once
    assert len(read(*records[:3], records[3][:150], bytes(9000)).packets) == 3  # the machine crashed


@pytest.mark.parametrize("hardware", ["atheros", "picoscenes"])
@pytest.mark.parametrize("odd_sizes", [(100, 100), (90, 110)])
def test_a_long_log_is_read_at_a_fixed_step_only_if_every_record_keeps_to_it(read, hardware, odd_sizes):
    sizes = [100] * 40 + [*odd_sizes] + [100] * 40  # two odd records put the later ones back in step
    records = [WRITERS[hardware](n, data_frame(n, payload=b"\1" * size)) for n, size in enumerate(sizes)]
    decoded = read(*records, records[0][:-5])
    assert decoded.packets.clock_us.tolist() == [1000 * n for n in range(len(sizes))]
    assert decoded.skipped_bytes == len(records[0]) - 5


def test_packets_that_grow_wider_from_block_to_block_are_padded(read, monkeypatch):
    forms = [(56, 2, 1)] * 20 + [(114, 2, 1)] * 20 + [(56, 3, 2)] * 20 + [(56, 1, 1)] * 20
    records = [atheros_record(random_csi(n, *form), n, data_frame(n)) for n, form in enumerate(forms)]
    at_once = read(*records).packets
    monkeypatch.setattr(record_codec, "BLOCK_BYTES", 3000)
    in_blocks = read(*records)
    np.testing.assert_array_equal(in_blocks.packets.raw, at_once.raw)
    assert in_blocks.packets.meta.tobytes() == at_once.meta.tobytes()
    assert in_blocks.record.tolist() == list(range(80))


def test_a_frame_longer_than_a_block_is_read(read, monkeypatch):
    monkeypatch.setattr(record_codec, "BLOCK_BYTES", 4096)
    frames = [picoscenes_frame(random_csi(n, 56), n, data_frame(n, payload=b"\1" * 60_000)) for n in range(3)]
    decoded = read(*frames)
    assert (len(decoded.packets), decoded.skipped_bytes) == (3, 0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("hardware", WRITERS)
def test_any_value_in_any_header_byte_is_survived(hardware):
    codec, rng = CODECS[hardware], np.random.default_rng(0)
    first, second = records_of(hardware, 2)
    for at in range({"atheros": 27, "feitcsi": 96, "picoscenes": 130}[hardware]):
        for value in (255, rng.integers(4)):
            log = first + second[:at] + bytes([value]) + second[at + 1 :]
            packets = codec.decode(log).packets
            assert len(codec.stream().feed(log)) <= 2
            assert len(packets.csi()) == len(codec.decode(codec.encode(packets)).packets)
