from itertools import pairwise, product

import csiread
import numpy as np
import pytest

from csisurvey.errors import SurveyError
from csisurvey.radio.codecs import nexmon
from csisurvey.radio.codecs.nexmon import tones
from csisurvey.radio.logs import read_log
from csisurvey.radio.matching import match
from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import INJECTOR
from nexmon_device import CHIPS, LINKS, PHONE, datagram, frame_of, ip_packet, pcap, pcapng, spectrum, timed

CODEC = nexmon.Nexmon()
# From IEEE 802.11: what is not guard, null or pilot in an 802.11ac frame.
NOT_DATA = {
    20: [0, 7, 21, *range(29, 33)],
    40: [0, 1, 11, 25, 53, *range(59, 65)],
    80: [0, 1, 11, 39, 75, 103, *range(123, 129)],
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "log.pcap").write_bytes(data)
        return read_log(tmp_path / "log.pcap")

    return read


def decoded(payloads, **timing):
    return CODEC.decode(pcap(timed(payloads, **timing))).packets


def frames(rng, count, **form):
    return [each for number in range(1, count + 1) for each in frame_of(rng, number, **form)]


def values_of(packets):
    return packets.raw @ [1, 1j]


def tone_numbers(width_mhz):
    return np.rint(CODEC.tones_hz(width_mhz, width_mhz * 12 // 5) / 312.5e3).astype(int)


def as_the_tool_rounds(values):
    """Scale each row's largest part to between 2**10 and 2**11, and cut off the fractions."""
    parts = np.stack([values.real, values.imag])
    parts = np.trunc(np.ldexp(parts, 11 - np.frexp(np.abs(parts).max(axis=(0, 2)))[1][:, None]))
    return parts[0] + 1j * parts[1]


@pytest.mark.parametrize(
    ("chip", "count", "shape", "width_mhz", "channel"),
    [
        ("4339", 67, (3, 1), 20, 36),
        ("43455c0", 566, (1, 1), 40, 36),
        ("4358", 1, (2, 2), 80, 157),
        ("4366c0", 293, (1, 1), 20, 100),
    ],
)
def test_real_captures_agree_with_csiread_on_every_value(shared, chip, count, shape, width_mhz, channel):
    path = shared / f"data/other-hardware/nexmon-{chip}.pcap"
    peer = csiread.Nexmon(str(path), chip, 80, if_report=False)
    peer.read()
    data = path.read_bytes()
    starts = 24 + np.cumsum(peer.caplen + 16) - peer.caplen + 60
    words = np.array([np.frombuffer(data, "<u4", 256, start) for start in starts])
    packing = tones.CHIPS[int(peer.chip_version[0])]
    every_tone = tones.unpack(words, packing) @ [1, 1j]
    np.testing.assert_array_equal(as_the_tool_rounds(every_tone) if packing else every_tone, peer.csi)

    log = read_log(path)
    packets, meta = log.packets, log.packets.meta
    assert (len(packets), packets.raw.shape[1:3], log.skipped_bytes) == (count, shape, 0)
    assert set(meta[["width_mhz", "channel"]].tolist()) == {(width_mhz, channel)}
    first = (peer.core == 0) & (peer.spatial == 0)
    centre = {20: -96, 40: -64, 80: 0}[width_mhz]  # the narrow frames are all at the bottom of the channel
    ours = values_of(packets)[first.cumsum() - 1, peer.spatial, peer.core]
    np.testing.assert_array_equal(ours, every_tone[:, centre + tone_numbers(width_mhz)])
    np.testing.assert_allclose(meta["time_s"], (peer.sec + peer.usec / 1e6)[first], rtol=0, atol=1e-6)
    assert meta["sender"].tolist() == [int.from_bytes(bytes(row.tolist())) for row in peer.src_addr[first]]
    np.testing.assert_array_equal(meta["key"] % 2**16, peer.seq[first])
    np.testing.assert_array_equal(packets.header["chanspec"], peer.chan_spec[first])
    rssi = np.nan if chip != "43455c0" else (peer.magic >> 16).astype(np.int8)
    np.testing.assert_array_equal(meta["rss_dbm"], rssi)
    np.testing.assert_array_equal(CODEC.decode(CODEC.encode(packets)).packets.raw, packets.raw)


@pytest.mark.parametrize(("chip", "width_mhz"), list(product(CHIPS, NOT_DATA)))
def test_only_data_tones_are_kept_with_their_exact_values(rng, chip, width_mhz):
    sent = spectrum(rng, width_mhz)
    number = np.arange(len(sent)) - len(sent) // 2
    sent[np.isin(np.abs(number), NOT_DATA[width_mhz])] = 255 + 255j
    packets = decoded([datagram(sent, chip=chip, exponent=-3)])
    found = values_of(packets)[0, 0, 0] * (8 if chip in ("4358", "4366c0") else 1)
    assert 255 + 255j not in found
    np.testing.assert_array_equal(found, sent[np.isin(number, tone_numbers(width_mhz))])
    assert packets.meta[["width_mhz", "channel", "sender", "rss_dbm"]].tolist() == [(width_mhz, 36, PHONE, -50)]


@pytest.mark.parametrize("packing", [tones.Packing(8, 5), tones.Packing(11, 6)])
def test_any_word_keeps_its_value_when_written_again(rng, packing):
    values = tones.unpack(rng.integers(2**32, size=20_000).astype("<u4"), packing)
    np.testing.assert_array_equal(tones.unpack(tones.pack(values, packing), packing), values)


def test_the_antennas_keep_their_ratio(rng):
    sent = spectrum(rng)
    packets = decoded([datagram(sent, chip="4366c0", core=core, exponent=-8 - core) for core in (0, 1)])
    assert np.diff(CODEC.antenna_db(packets)[0]) == pytest.approx(-6.02, abs=0.01)


@pytest.mark.parametrize("primary", range(4))
def test_a_narrow_frame_in_a_wide_channel_leaves_its_noise_behind(rng, primary):
    spans = {20: (primary, 1), 40: (primary // 2 * 2, 2), 80: (0, 4)}
    sent = {mhz: spectrum(rng, 80, range(64 * first, 64 * (first + n))) for mhz, (first, n) in spans.items()}
    packets = decoded([datagram(values, chanspec=0xE02A | primary << 8) for values in sent.values()])
    assert packets.meta[["width_mhz", "channel"]].tolist() == [(mhz, 36 + 4 * primary) for mhz in spans]
    for found, (mhz, (first, count)) in zip(values_of(packets)[:, 0, 0], spans.items(), strict=True):
        wanted = sent[mhz][64 * first + 32 * count + tone_numbers(mhz)]
        np.testing.assert_array_equal(found, np.pad(wanted, (0, 192 - len(wanted))))
    np.testing.assert_array_equal(CODEC.decode(CODEC.encode(packets)).packets.raw, packets.raw)


def test_a_wide_frame_stays_wide_through_a_steep_fade(rng):
    faded = [np.round(spectrum(rng, 80) * 10 ** -np.linspace(0, 1.5, 256)) for _ in range(50)]
    assert set(decoded(map(datagram, faded)).meta["width_mhz"]) == {80}


@pytest.mark.parametrize(("write", "order", "nano", "link"), list(product((pcap, pcapng), "<>", (False, True), LINKS)))
def test_every_container_gives_the_same_packets_among_other_traffic(rng, read, write, order, nano, link):
    sent = timed(frames(rng, 6, cores=2))
    wanted = CODEC.decode(pcap(sent)).packets
    others = [b"\0" * 28, ip_packet(b"\x11" * 275, 53), ip_packet(b"hello"), ip_packet(pcap(sent[:1]), 9)]
    mixed = [
        pair
        for number, (time_s, packet) in enumerate(sent)
        for pair in ((time_s, others[number % 4]), (time_s, packet + bytes(4 * (number % 2))))
    ]
    data = write(mixed, order, nano, link)
    log, decoder = read(data), CODEC.stream()
    streamed = Packets.join([decoder.feed(data[at : at + 97]) for at in range(0, len(data), 97)])
    assert (len(wanted), log.skipped_bytes, decoder.skipped_bytes) == (6, 0, 0)
    for found in (log.packets, streamed):
        np.testing.assert_array_equal(found.raw, wanted.raw)
        np.testing.assert_allclose(found.meta["time_s"], wanted.meta["time_s"], rtol=0, atol=1e-6)


def test_captures_joined_end_to_end_read_whole(rng, read):
    sent = timed(frames(rng, 8))
    log = read(pcap(sent[:2]) + pcapng(sent[2:4]) + pcapng(sent[4:6], ">") + pcap(sent[6:], ">", link="cooked"))
    assert (len(log.packets), log.skipped_bytes) == (8, 0)


def test_frames_are_joined_across_the_blocks_of_a_large_file(rng, read, monkeypatch):
    data = pcap(timed(frames(rng, 20, cores=4, streams=4, chip="4366c0")))
    whole = read(data).packets
    monkeypatch.setattr(nexmon.stream, "BLOCK_BYTES", 3001)
    assert whole.raw.shape == (20, 4, 4, 48, 2)
    np.testing.assert_array_equal(read(data).packets.raw, whole.raw)


def test_a_large_file_may_change_its_form_between_blocks(rng, read, monkeypatch):
    forms = [{}, {"width_mhz": 80}, {"cores": 2}, {"chip": "4358"}, {}]
    data = pcap(timed([each for form in forms for each in frames(rng, 12, **form)]))
    monkeypatch.setattr(nexmon.stream, "BLOCK_BYTES", len(data) // 4 + 1)
    np.testing.assert_array_equal(read(data).packets.raw, CODEC.stream().feed(data).raw)


def test_a_core_that_lost_a_stream_is_left_out_and_retries_stay_apart(rng):
    first, second, third = (frame_of(rng, 7, cores=2, streams=2) for _ in range(3))
    packets = decoded(first + second[:1] + second[2:] + third)
    assert packets.meta[["streams", "antennas"]].tolist() == [(2, 0b11), (2, 0b10), (2, 0b11)]
    assert not packets.raw[1, :, 0].any()
    np.testing.assert_array_equal(packets.raw[1, :, 1], decoded(second).raw[0, :, 1])


def test_core_and_stream_may_come_in_the_high_byte(rng):
    sent = frame_of(rng, 1, cores=3, streams=2, chip="4366c0")
    swapped = [each[:12] + each[13:11:-1] + each[14:] for each in sent]
    np.testing.assert_array_equal(decoded(swapped).raw, decoded(sent).raw)


@pytest.mark.parametrize("rssi", [None, 0])
def test_no_level_is_invented(rng, rssi):
    packets = decoded(frames(rng, 3, rssi=rssi))
    assert np.isnan(packets.meta["rss_dbm"]).all()
    assert "no RSSI" in CODEC.advice(packets)[0].problem


def test_the_doctor_notices_narrow_frames(rng):
    assert CODEC.advice(decoded(frames(rng, 3, width_mhz=80))) == []
    (advice,) = CODEC.advice(decoded([datagram(spectrum(rng, 80, range(64)))]))
    assert "part of the 80 MHz" in advice.problem


def test_receivers_match_by_sequence_number_whatever_their_clocks(rng):
    numbers = [np.flatnonzero(rng.random(200) > 0.2) + 4000 for _ in range(2)]  # these pass 4095, and wrap
    numbers[1] = numbers[1][30:]
    streams = [
        CODEC.decode(pcap([(start + n / 100, ip_packet(datagram(spectrum(rng), n))) for n in heard.tolist()])).packets
        for heard, start in zip(numbers, (1.7e9, 1.7e9 + 3.217), strict=True)
    ]
    everything = np.union1d(*numbers)
    for rows, heard in zip(match(streams), numbers, strict=True):
        np.testing.assert_array_equal(everything[rows], heard)


def test_an_injector_is_unnamed_since_its_frames_length_is_unknown(rng):
    assert decoded(frames(rng, 1, sender=INJECTOR)).meta[["sender", "key"]].tolist() == [(0, 0)]


def test_a_clock_that_is_set_back_does_not_reorder_packets(rng, read):
    sent = frames(rng, 10)
    times = read(pcap(timed(sent[:7]) + timed(sent[7:], start_s=1.6e9))).packets.meta["time_s"]
    assert (np.diff(times) >= 0).all()
    assert np.ptp(times) < 1


def test_an_empty_capture_heard_nothing(read):
    assert len(read(pcap([])).packets) == len(read(pcapng([])).packets) == 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda sent: pcap(timed(sent), snap=96), "only the start of each datagram.*-s 0"),
        (lambda sent: pcap([(1.7e9, ip_packet(each, 53)) for each in sent]), "none of its 5 frames holds"),
        (lambda sent: pcap([])[:20] + b"\x7f\0\0\0" + pcap(timed(sent))[24:], "as from mon0"),
        (lambda sent: pcap(timed([each[:16] + b"\x69\0" + each[18:] for each in sent])), "chip 0x0069"),
        (lambda sent: pcap([]) + bytes(500), "damaged"),
        (lambda sent: pcapng([])[:4] + bytes(4) + pcapng(timed(sent))[8:], "damaged"),
    ],
)
def test_a_capture_without_usable_csi_says_why(rng, read, spoil, message):
    with pytest.raises(SurveyError, match=rf"log\.pcap .*{message}"):
        read(spoil(frames(rng, 5)))


@pytest.mark.parametrize("write", [pcap, pcapng])
def test_lost_bytes_never_pass_for_csi(rng, write):
    data = write(timed(frames(rng, 12)))
    true = {row.tobytes() for row in CODEC.decode(data).packets.raw}
    for at in rng.integers(400, len(data) - 800, 60):
        found = CODEC.decode(data[:at] + data[at + rng.integers(1, 90) :]).packets
        assert len(found) >= 9
        assert {row.tobytes() for row in found.raw} <= true


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("write", [pcap, pcapng])
def test_fuzzed_headers_raise_nothing(rng, write):
    sent = frames(rng, 3, cores=2, streams=2, chip="4366c0", width_mhz=40) + frames(rng, 3, width_mhz=80)
    data = np.frombuffer(write(timed(sent)), np.uint8)
    magic = np.flatnonzero((data[:-1] == 0x11) & (data[1:] == 0x11))
    headers = np.r_[:140, (magic[:, None] + np.arange(-72, 18)).ravel()].clip(0, len(data) - 1)
    for _ in range(120):
        spoiled = data.copy()
        places = rng.choice(headers, rng.integers(1, 30))
        spoiled[places] = rng.choice([0, 1, 0xFF, *rng.integers(256, size=5)], len(places))
        spoiled = spoiled.tobytes()
        packets = CODEC.decode(spoiled).packets
        assert len(packets) <= len(sent)
        assert np.isfinite(packets.meta["time_s"]).all()
        assert not packets.raw[np.isnan(packets.csi())].any()
        CODEC.encode(packets)
        decoder = CODEC.stream()
        for start, stop in pairwise([0, *sorted(rng.integers(len(data), size=3)), len(data)]):
            decoder.feed(spoiled[start:stop])
