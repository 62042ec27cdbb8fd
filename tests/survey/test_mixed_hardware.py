"""One survey with a 5300, an ESP32 and made-up hardware that is far wider than both."""

import socket
import time
from dataclasses import replace

import numpy as np
import pytest

import nexmon_device as nexmon
import wide_codec
from csisurvey import Survey
from csisurvey.capture import history, recorder
from csisurvey.capture.follow import FollowedFile
from csisurvey.capture.hub import Hub
from csisurvey.capture.network import TcpSource
from csisurvey.capture.source import Receiver
from csisurvey.errors import SurveyError
from csisurvey.exchange.exporter import export_file
from csisurvey.exchange.importer import import_file
from csisurvey.radio import packets as packets_module
from csisurvey.radio.codecs.registry import CODECS
from csisurvey.radio.packets import Packets, channel_at
from csisurvey.survey import recording as recording_module
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point
from csisurvey.survey.listening import ALWAYS
from csisurvey.survey.project import Project
from csisurvey.tracking.newest import NewestWindow
from exchange_surveys import dataset, esp, everything, heard, intel
from live_support import until
from wide_codec import WIDE, WIDE_FLOAT, wide_packets


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    wide_codec.register(monkeypatch)


def heard_at(seed):
    return {
        "card": intel(seed),
        "board": esp(seed),
        "wide": wide_packets(seed, streams=2),
        "deaf to level": wide_packets(seed, 12, WIDE_FLOAT, width_mhz=20, antennas=2, rss_dbm=np.nan),
    }


def survey_of(path, captures):
    with Project.open(path, create=True) as project, project.edit("Survey") as edit:
        for number, streams in enumerate(captures):
            recordings = {node: heard(packets) for node, packets in streams.items()}
            add_capture(edit, 1, Point(1, (number % 2, number // 2)), recordings, dict.fromkeys(streams, ALWAYS))
    return Survey(path)


@pytest.fixture
def survey(tmp_path):
    return survey_of(tmp_path / "mixed.survey", map(heard_at, range(4)))


def test_links_keep_their_own_shapes_and_wide_ones_are_thinned(survey):
    data = survey.dataset()
    assert data.csi.shape == (48, 5, 4, 125)
    shapes = [(3, 30), (1, 52), (4, 125), (4, 125), (2, 121)]
    for index, (link, (antennas, tones)) in enumerate(zip(data.links, shapes, strict=True)):
        assert np.isfinite(data.csi[:, index, :antennas, :tones]).all()
        assert np.isfinite(data.csi[0, index]).sum() == antennas * tones
        assert len(link.tones_hz) == link.kept_tones == tones
    assert [link.level_known for link in data.links] == [True] * 4 + [False]
    np.testing.assert_array_equal(data.csi[:12, 3], heard_at(0)["wide"].csi()[:, 1, :, ::16])
    assert data.links[3].tones_hz[:2] == (-1012 * 78125, -996 * 78125)


@pytest.mark.parametrize(("out", "back"), [("out.npz", "out.npz"), ("out", "out/points.csv")])
def test_exports_come_back_whole(survey, tmp_path, out, back):
    export_file(survey.path, tmp_path / out, addresses=True)
    import_file(tmp_path / back, tmp_path / "back.survey")
    assert everything(tmp_path / "back.survey") == everything(survey.path)


@pytest.mark.parametrize("model", ["knn", "radiomap"])
def test_a_model_locates_the_dataset_and_the_export_with_every_tone_alike(survey, tmp_path, model):
    survey.train(model)
    export_file(survey.path, tmp_path / "out.npz")
    assert np.load(tmp_path / "out.npz")["csi"].shape == (48, 5, 4, 1992)
    thin, whole = (survey.locate(data, model).fixes.xy for data in (survey.dataset(), tmp_path / "out.npz"))
    np.testing.assert_array_equal(thin, whole)


def arrays_of(survey, tmp_path):
    survey.export(tmp_path / "out.npz")
    return dict(np.load(tmp_path / "out.npz"))


def imported(arrays, tmp_path):
    np.savez(tmp_path / "edited.npz", **arrays)
    import_file(tmp_path / "edited.npz", tmp_path / "back.survey")
    return Survey(tmp_path / "back.survey")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("extras", [True, False])
def test_a_trimmed_export_keeps_its_frequencies_and_unknown_levels(survey, tmp_path, extras):
    arrays = arrays_of(survey, tmp_path)
    later = np.arange(48) % 12 > 1
    arrays = {name: array[later] if array.shape[:1] == (48,) else array for name, array in arrays.items()}
    back = imported({name: array for name, array in arrays.items() if extras or "/" not in name}, tmp_path)
    expected, data = survey.dataset()[later], back.dataset()
    for ours, theirs in zip(expected.links, data.links, strict=True):
        assert (theirs.tones_hz, theirs.level_known) == (ours.tones_hz, ours.level_known)
    np.testing.assert_allclose(data.csi, expected.csi, rtol=1e-5)
    back.export(tmp_path / "again.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "again.npz")["tones_hz"], arrays["tones_hz"])


def test_a_dataset_at_other_frequencies_does_not_join_a_survey(tmp_path):
    tones_hz = np.tile(np.arange(8) * 312.5e3, (2, 1))
    imported(dataset(tones_hz=tones_hz), tmp_path)
    assert len(imported(dataset(seed=1, tones_hz=tones_hz + 2412e6), tmp_path).dataset()) == 80
    with pytest.raises(SurveyError, match="other frequencies"):
        imported(dataset(seed=2, tones_hz=tones_hz * 2), tmp_path)


@pytest.mark.parametrize("chip", nexmon.FLOATS)
@pytest.mark.parametrize("out", ["out.npz", "out.mat"])
def test_nexmons_floats_are_exported_once_and_come_back_exactly(tmp_path, chip, out):
    rng = np.random.default_rng(0)
    frames = [nexmon.frame_of(rng, number, cores=2, streams=2, chip=chip, exponent=-number) for number in range(1, 13)]
    log = nexmon.pcap(nexmon.timed([datagram for frame in frames for datagram in frame]))
    survey = survey_of(tmp_path / "a.survey", [{"router": CODECS["nexmon"].decode(log).packets}])
    survey.export(tmp_path / out, addresses=True)
    assert not list(tmp_path.glob("*set-aside*"))
    import_file(tmp_path / out, tmp_path / "back.survey")
    assert everything(tmp_path / "back.survey") == everything(survey.path)


@pytest.mark.parametrize(("narrow_packets", "width_mhz", "captures"), [(10, 20, 4), (2, 160, 2)])
def test_the_width_that_covers_the_site_wins_over_the_commonest(tmp_path, narrow_packets, width_mhz, captures):
    def heard_with(wide, narrow):
        parts = [wide_packets(0, wide, antennas=1), wide_packets(1, narrow, width_mhz=20, antennas=1)]
        return {"rx": Packets.join(parts)}

    near = [heard_with(40, narrow_packets)] * 2
    far = [{"rx": wide_packets(1, 12, width_mhz=20, antennas=1)}] * 2
    data = survey_of(tmp_path / "a.survey", near + far).dataset()
    assert (data.links[0].width_mhz, len(set(data.capture))) == (width_mhz, captures)


def test_a_live_window_is_laid_out_like_the_survey(survey):
    data, streams = survey.dataset(), heard_at(0)
    for packets in streams.values():
        packets.meta["time_s"] = time.time() + np.arange(12) / 100
    windows = NewestWindow(data.links).take(streams, dict.fromkeys(streams, 0))
    np.testing.assert_array_equal(windows.csi[0], data.csi[2:12])


def test_packets_with_and_without_a_level_never_share_a_scale(tmp_path):
    def narrow(rss_dbm):
        return {"rx": wide_packets(0, width_mhz=20, rss_dbm=rss_dbm)}

    mostly_with = survey_of(tmp_path / "a.survey", map(narrow, (-50, -50, np.nan))).dataset()
    assert len(mostly_with) == 24
    assert "no signal level" in mostly_with.notes[0]
    mostly_without = survey_of(tmp_path / "b.survey", map(narrow, (np.nan, np.nan, -50))).dataset()
    np.testing.assert_allclose(mostly_without.csi[24:], mostly_without.csi[:12], rtol=1e-6)
    assert "none of their levels are used" in mostly_without.notes[0]


def test_one_receiver_among_several_senders_is_told_how_to_say_that_it_was_carried(tmp_path):
    both = Packets.join([intel(0, sender=1), intel(1, sender=2)])
    with pytest.raises(SurveyError, match="--carried receiver"):
        survey_of(tmp_path / "a.survey", [{"rx": both}]).dataset()


def test_other_hardware_at_one_node_is_set_aside(tmp_path):
    captures = [{"rx": wide_packets(0, 12, codec, width_mhz=20)} for codec in (WIDE, WIDE, WIDE_FLOAT)]
    assert "other hardware" in survey_of(tmp_path / "a.survey", captures).dataset().notes[0]


def test_history_and_recordings_are_bounded_in_bytes(monkeypatch, tmp_path):
    monkeypatch.setattr(history, "KEPT_BYTES", 1 << 20)
    monkeypatch.setattr(recorder, "MOST_BYTES", 4 << 20)
    (tmp_path / "log").touch()
    hub, source, held = Hub(), FollowedFile(tmp_path / "log"), history.History()
    recording, batch = hub.record(), wide_packets(0, 10)
    for _ in range(50):
        batch = replace(batch, meta=batch.meta.copy())
        batch.meta["time_s"] = time.time()
        hub.report_packets(source, Receiver("a", "a"), batch)
        held.append(batch)
    assert 4 << 20 <= recording.packets * batch.bytes_each < 5 << 20
    assert 0.9 * 2**20 < held.senders[wide_codec.SENDER].packets.raw.nbytes <= 2 << 20


def test_padding_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(packets_module, "MOST_RAW_BYTES", 1 << 20)
    with pytest.raises(SurveyError, match="each as large as the widest"):
        Packets.join([wide_packets(0, 100, width_mhz=20, antennas=1), wide_packets(0, 1)])


def test_a_recording_too_large_to_store_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(recording_module, "MOST_RECORDING_BYTES", 1 << 20)
    with pytest.raises(SurveyError, match="40 packets of a capture need more"):
        survey_of(tmp_path / "a.survey", [{"rx": wide_packets(0, 40)}])


def test_a_bare_socket_stream_may_be_of_any_hardware():
    hub, source = Hub(), TcpSource(port=0)
    hub.add(source)
    try:
        with socket.create_connection((source.host, source.port)) as link:
            link.sendall(WIDE.encode(wide_packets(0, 20)))
            until(lambda: hub.receivers() and hub.receivers()[0].packets == 20)
    finally:
        hub.close()


@pytest.mark.parametrize("before", [0, 3])
def test_a_followed_log_may_be_of_any_hardware(tmp_path, before):
    (tmp_path / "log").write_bytes(WIDE.encode(wide_packets(0, before)))
    hub = Hub()
    hub.add(FollowedFile(tmp_path / "log"))
    try:
        with (tmp_path / "log").open("ab") as file:
            file.write(WIDE.encode(wide_packets(1, 5)))
        until(lambda: hub.receivers() and hub.receivers()[0].packets == 5)
    finally:
        hub.close()


def test_frequencies_become_channel_numbers():
    assert channel_at([2412, 2484, 5180, 5825, 5955, 0, 900]).tolist() == [1, 14, 36, 165, 1, 0, 0]
