"""Calibration while tracking, on a made-up site whose changes are known."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from changed_hardware import GAINS_DB, PHASES_DEG, POINTS, POWER_DB, TILT_DB, changed, heard_at, surveyed, walk
from csisurvey.site.layout import Site
from csisurvey.tracking.calibration.state import CalibrationState, SharedCalibration
from csisurvey.tracking.locator import Locator


@pytest.fixture(scope="module")
def survey():
    return surveyed()


@pytest.fixture(scope="module")
def locator(survey):
    return Locator.train("radiomap", survey, Site())


@pytest.fixture(scope="module")
def learned(locator):
    shared = SharedCalibration()
    follow(locator.device(shared, "trolley"), changed(walk()))
    return shared.state


def follow(device, data):
    """Return each fix's error, its radius and whether it fits."""
    rows = data.window_rows(10)
    fixes = [device.follow(data.windows(row[None])).tracked for row in rows]
    error = np.linalg.norm([fix.xy for fix in fixes] - data.xy[rows[:, -1]], axis=1)
    return error, np.array([fix.radius90 for fix in fixes]), np.array([fix.fits for fix in fixes])


def test_one_walk_finds_the_change(learned):
    device, receivers = learned.devices["trolley"], [learned.receivers[name] for name in sorted(learned.receivers)]
    assert [device.power_db + each.gain_db for each in receivers] == pytest.approx(POWER_DB + GAINS_DB, abs=0.7)
    assert device.tilt_db == pytest.approx(TILT_DB, abs=0.7)
    turn = np.radians([each.phases_deg for each in receivers] - PHASES_DEG)
    assert np.cos(turn).min() > np.cos(np.radians(16))


def test_the_state_is_saved_and_serves_at_once(locator, learned):
    saved = msgspec.json.decode(msgspec.json.encode(learned), type=CalibrationState)
    assert saved == learned
    start = changed(walk(2))[:60]
    afresh, _, _ = follow(locator.device(), start)
    error, _, fits = follow(locator.device(SharedCalibration(saved), "trolley"), start)
    assert error.mean() < 0.8 * afresh.mean()
    assert fits.all()


def test_a_standing_device_teaches_nothing(locator):
    shared = SharedCalibration()
    follow(locator.device(shared), changed(heard_at(np.tile((2.5, 3.5), (100, 1)))))
    assert shared.state == CalibrationState()


def test_an_unchanged_set_up_is_left_alone(locator):
    shared = SharedCalibration()
    follow(locator.device(shared), walk())
    receivers = shared.state.receivers.values()
    assert len(receivers) == 4
    assert max(abs(each.gain_db + shared.state.devices[""].power_db) for each in receivers) < 0.5
    assert not np.any([each.phases_deg for each in receivers])


def test_another_device_is_served_by_the_receivers_that_one_has_learned(locator, learned):
    start = changed(walk(2), power_db=0, tilt_db=0)[:60]
    assert follow(locator.device(SharedCalibration(learned), "phone"), start)[2].all()
    assert not follow(locator.device(), start)[2].any()


def test_the_radius_is_wide_while_it_is_unsure(locator):
    _, radius, _ = follow(locator.device(), changed(walk()))
    assert radius[:6].mean() > 2 * radius[-20:].mean()


@pytest.mark.parametrize("while_tracking", [False, True])
def test_a_further_restart_and_another_spectrum_are_learned_too(locator, learned, while_tracking):
    shared = SharedCalibration(learned)
    device = locator.device(shared, "trolley")
    if while_tracking:
        follow(device, changed(walk()))
    again = changed(walk(2, laps=2), power_db=8, tilt_db=-8, gains_db=-GAINS_DB, phases_deg=PHASES_DEG[::-1])
    error, _, fits = follow(device, replace(again, time_s=again.time_s + 30))
    assert fits[-20:].all()
    assert error[-20:].mean() < 0.5
    assert shared.state.devices["trolley"].tilt_db == pytest.approx(-8, abs=1)


def test_forgetting_reaches_a_device_that_is_being_followed(locator, learned):
    shared = SharedCalibration(learned)
    device = locator.device(shared, "trolley")
    stay = changed(heard_at(np.tile((2.5, 3.5), (12, 1))))
    assert follow(device, stay)[2].all()
    shared.forget()
    assert not follow(device, replace(stay, time_s=stay.time_s + 4))[2][-1]
    assert shared.state == CalibrationState()


def test_another_room_is_not_explained_away():
    locator = Locator.train("radiomap", surveyed(POINTS[POINTS[:, 0] <= 3]), Site())
    shared = SharedCalibration()
    beyond = np.array([(x, y) for x in (7, 8) for y in np.arange(0, 6, 1 / 3)[:: 1 if x == 7 else -1]])
    assert not follow(locator.device(shared), heard_at(beyond))[2].any()
    assert shared.state == CalibrationState()


def test_a_row_uses_only_the_past_of_its_own_capture(locator):
    data = changed(walk())
    twice = data[np.r_[: len(data), :200]]
    twice = replace(twice, capture=np.repeat([0, 1], [len(data), 200]))
    xy = locator.locate(twice, track=True).fixes.xy
    assert np.array_equal(xy[:20], xy[-20:])


def test_smoothing_uses_the_calibration_of_the_whole_capture_from_its_first_row(locator):
    data = changed(walk())
    tracked, smoothed = (locator.locate(data, **{way: True}) for way in ("track", "smooth"))
    early = [np.linalg.norm(each.fixes.xy - data.xy[each.packet], axis=1)[:8].mean() for each in (tracked, smoothed)]
    assert early[1] < 0.5 * early[0]
