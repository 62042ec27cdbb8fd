"""Calibration while tracking, on a made-up site whose changes are known."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset
from csisurvey.tracking.calibration.state import CalibrationState, SharedCalibration
from csisurvey.tracking.locator import Locator
from model_surveys import channel

SUBCARRIERS = 16
POINTS = np.array([(x, y) for x in range(9) for y in range(7)], float)
RECEIVERS = np.array([(-1.0, -1.0), (9.0, -1.0), (9.0, 7.0), (-1.0, 7.0)])
LOOP = np.array([(0.5, 0.5), (7.5, 0.5), (7.5, 5.5), (4, 3), (0.5, 5.5), (0.5, 0.5)])
POWER_DB, TILT_DB = -6.0, 3.0
GAINS_DB = np.array([2.0, -2.0, 1.0, -1.0])
PHASES_DEG = np.array([(0, 180, 0), (0, 0, 0), (0, 60, -135), (0, 180, 180)])


def heard_at(xy, seed=0):
    """Return ten packets from each position, with fading that is new at each distinct one."""
    random = np.random.default_rng(seed)
    spot = np.unique(xy, axis=0, return_inverse=True)[1]
    fading = random.normal(size=(len(xy), len(RECEIVERS), 3, SUBCARRIERS, 2)) @ [0.2, 0.2j]
    xy = np.repeat(xy, 10, axis=0)
    csi = channel(xy, 3, SUBCARRIERS, RECEIVERS, seed) * (1 + np.repeat(fading[spot], 10, axis=0))
    return Dataset.of(csi.astype(np.complex64), np.zeros(len(xy), int), xy=xy, time_s=np.arange(len(xy)) / 30)


def walk(seed=1):
    """Go once round the site, a third of a metre in each window."""
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(LOOP, axis=0), axis=1))]
    steps = np.arange(0, along[-1], 1 / 3)
    return heard_at(np.column_stack([np.interp(steps, along, coordinate) for coordinate in LOOP.T]), seed)


def changed(data, power_db=POWER_DB, tilt_db=TILT_DB, gains_db=GAINS_DB, phases_deg=PHASES_DEG):
    decibels = power_db + gains_db[:, None, None] + tilt_db * np.linspace(-0.5, 0.5, SUBCARRIERS)
    factor = 10 ** (decibels / 20) * np.exp(1j * np.radians(phases_deg))[..., None]
    return replace(data, csi=(data.csi * factor).astype(np.complex64))


@pytest.fixture(scope="module")
def survey():
    return replace(heard_at(POINTS), capture=np.repeat(np.arange(len(POINTS)), 10))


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
    device, receivers = learned.devices["trolley"], learned.receivers.values()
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
