"""Calibration while tracking, on a made-up site whose changes are known."""

import msgspec
import numpy as np
import pytest

from changed_hardware import GAINS_DB, PHASES_DEG, POWER_DB, TILT_DB, changed, heard_at, surveyed, walk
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
    assert error.mean() < 0.6 * afresh.mean()
    assert fits.all()


def test_a_standing_device_teaches_nothing(locator):
    shared = SharedCalibration()
    follow(locator.device(shared), changed(heard_at(np.tile((2.5, 3.5), (100, 1)))))
    assert shared.state == CalibrationState()
