from dataclasses import replace

import numpy as np
import pytest

from changed_hardware import POINTS, surveyed
from csisurvey.errors import SurveyError
from csisurvey.evaluate.drift import check
from csisurvey.site.layout import Site
from model_surveys import GRID, standing


def checked(change=lambda visit: None, points=GRID[[9]]):
    visit = standing(points, seed=1)
    change(visit)
    return check(standing(), visit, Site())


def scale(links, factor):
    def change(visit):
        visit.csi[:, links] *= factor

    return change


def test_an_unchanged_site_holds():
    result = checked()
    assert result.holds
    assert result.error_m < 0.2
    assert [finding.state for finding in result.findings] == ["steady"] * 4


@pytest.mark.parametrize(("factor", "state"), [(0.4, "weaker"), (2.5, "stronger")])
def test_the_drifted_receiver_is_named_with_its_change(factor, state):
    result = checked(scale(2, factor))
    assert (result.holds, result.headline) == (False, "link3 has drifted.")
    assert result.findings[2].state == state
    assert result.findings[2].gain_db == pytest.approx(20 * np.log10(factor), abs=1)


def test_a_turned_receiver_has_changed_shape():
    result = checked(scale(1, np.exp(1.5j * np.arange(3))[:, None].astype(np.complex64)))
    assert (result.drifted, result.findings[1].state) == (["link2"], "changed")


def test_a_change_on_every_link_blames_the_carried_device():
    result = checked(scale(slice(None), 0.5))
    assert not result.holds
    assert "6 dB weaker" in result.headline


def test_silence_is_drift_but_being_offline_is_not():
    def change(visit):
        visit.csi[:, :2], visit.online[:, 1] = np.nan, False

    result = checked(change, GRID[[0]])
    assert [finding.state for finding in result.findings] == ["silent", "unchecked", "steady", "steady"]
    assert result.drifted == ["link1"]


def test_enough_points_show_a_swap_as_tracking_would():
    visit = surveyed(POINTS[::4], seed=1)
    result = check(surveyed(), replace(visit, csi=visit.csi[:, [1, 0, 2, 3]]), Site())
    assert [finding.state for finding in result.findings] == ["faulty", "faulty", "steady", "steady"]
    assert {(fault.receiver, fault.other) for fault in result.faults} == {("link1", "link2"), ("link2", "link1")}


def test_standing_on_the_wrong_point_does_not_pass():
    assert not checked(lambda visit: np.copyto(visit.xy, GRID[0]), GRID[[19]]).holds


def test_another_floor_is_refused():
    visit = standing(GRID[:1])
    with pytest.raises(SurveyError, match="no other training captures"):
        check(standing(), replace(visit, floor=visit.floor + 1), Site())
