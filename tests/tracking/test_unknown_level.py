"""Links whose hardware reports no RSSI, alone and beside links that have one."""

import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from csisurvey import Survey
from csisurvey.cli.main import main
from csisurvey.errors import SurveyError
from csisurvey.models.papers.inputs import Inputs
from csisurvey.models.papers.views import derive_zones
from csisurvey.radio.senders import SEQUENCE_KEY
from csisurvey.site.layout import Site
from csisurvey.survey.windows import sample_windows
from csisurvey.tracking.calibration.offsets import GAINS, POWER, Layout, correction
from csisurvey.tracking.locator import Locator
from csisurvey.tracking.measured import Measured
from exchange_surveys import logs_folder
from live_support import packets_at
from model_surveys import BETWEEN, RECEIVERS, standing
from nexmon_device import PHONE, datagram, pcap, spectrum, timed

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def lacking(data, *numbers):
    """Return a dataset as it is when some of its links have no level."""
    links = (msgspec.structs.replace(link, level_known=n not in numbers) for n, link in enumerate(data.links))
    return data.with_links(tuple(links))


def louder(data, decibels):
    return replace(data, csi=data.csi * np.float32(10 ** (np.reshape(decibels, (-1, 1, 1)) / 20)))


@pytest.fixture(scope="module")
def mixed():
    return Locator.train("radiomap", lacking(standing(), 0), Site())


def test_a_querys_level_is_dropped_where_the_survey_had_none(mixed):
    query = standing(BETWEEN, seed=1)
    found = mixed.locate(query)
    np.testing.assert_allclose(mixed.locate(louder(query, [23, 0, 0, 0])).fixes.xy, found.fixes.xy, atol=1e-2)
    assert np.linalg.norm(found.fixes.xy - query.xy[found.packet], axis=1).mean() < 0.4


def test_a_query_without_the_surveys_levels_is_refused(mixed):
    with pytest.raises(SurveyError, match="no signal level for link2"):
        mixed.locate(lacking(standing(BETWEEN), 0, 1))


def test_a_stronger_transmitter_is_still_placed_since_only_known_levels_follow_it():
    locator = Locator.train("radiomap", lacking(standing(antennas=1), 0), Site())
    query = standing(BETWEEN, seed=1, antennas=1)
    usual, stronger = (locator.locate(louder(query, decibels)).fixes.xy for decibels in (0, 4.5))
    assert np.linalg.norm(stronger - usual, axis=1).mean() < 0.15


def test_calibration_gives_no_gain_to_a_link_without_a_level():
    data = lacking(standing(), 0)
    layout = Layout(data.links, Measured.of(data))
    decibels = np.zeros(layout.link_terms.shape[-1])
    decibels[POWER], decibels[GAINS] = 15, 5
    factors = correction(decibels, np.zeros((4, 3)), layout)
    np.testing.assert_allclose(factors[:, 0, 0], [1, 0.1, 0.1, 0.1], rtol=1e-5)


def test_the_papers_inputs_neither_magnify_rounding_nor_drown_the_known_links():
    def spreads(data, recipe):
        return Inputs.learn(data, sample_windows(data, 2), recipe, True, False)[1].std(axis=(0, 1))

    assert spreads(lacking(standing(antennas=1), 0, 1, 2, 3), "mixed")[:, 0].max() < 1e-3
    assert spreads(lacking(standing(), 0), "amplitude")[1:].min() > 0.5


def test_views_keep_the_links_whose_level_is_known():
    data = lacking(standing(receivers=np.r_[RECEIVERS, RECEIVERS + 0.5]), 0)
    assert [len(zone.nodes) for zone in derive_zones(data)] == [8, 8]


def nexmon_log(x, rssi, seed=0):
    rng = np.random.default_rng([seed, x])
    sent = [datagram(spectrum(rng, echo_ns=40 + 25 * x), n + 1, rssi=rssi) for n in range(20)]
    return pcap(timed(sent, step_s=0.01))


def intel_log(x):
    """The same twenty frames, on a clock that is five seconds off."""
    packets = packets_at(1.7e9 + 5 + np.arange(20) / 100, PHONE, mark=20, rssi=60 - 2 * x)
    packets.meta["key"] = SEQUENCE_KEY + 16 * np.arange(1, 21)
    return packets


@pytest.mark.parametrize("rssi", [None, -50])
def test_a_survey_mixes_nexmon_with_the_5300(tmp_path, rssi):
    rows = [row for x in range(6) for row in ((nexmon_log(x, rssi), x, "pi"), (intel_log(x), x, "laptop"))]
    survey = Survey(tmp_path / "mixed.survey", create=True)
    survey.add(logs_folder(tmp_path / "logs", rows))
    data = survey.dataset()
    assert [(link.hardware, link.level_known) for link in data.links] == [("nexmon", bool(rssi)), ("intel5300", True)]
    assert np.isfinite(data.csi[:, :, 0, 0]).all()
    survey.train()
    logs = {"pi": tmp_path / "now.pcap", "laptop": tmp_path / "logs/9.log"}
    logs["pi"].write_bytes(nexmon_log(4, -50, seed=1))
    np.testing.assert_allclose(survey.locate(logs).fixes.xy, [(4, 0)] * 2, atol=0.3)
    if rssi:
        logs["pi"].write_bytes(nexmon_log(4, None, seed=1))
        with pytest.warns(UserWarning, match="pi is not used: its packets have no signal level"):
            survey.locate(logs)
        with pytest.raises(SurveyError, match="no signal level"):
            survey.locate({"pi": logs["pi"]})


def test_the_real_corridor_imports_trains_and_reports(shared, tmp_path, capsys):
    project = str(tmp_path / "corridor.survey")
    assert main(["import", str(shared / "data/nexmon-corridor/points.csv"), project]) == 0
    survey = Survey(project)
    data = survey.dataset()
    assert (data.csi.shape, data.links[0].level_known, data.links[0].channel) == ((4600, 1, 1, 48), False, 108)
    capsys.readouterr()
    assert main(["evaluate", project, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["mean"] < 6.5
    survey.report(tmp_path / "report.html")
    assert "Nexmon" in (tmp_path / "report.html").read_text()
