"""A made-up site with fading, and known changes of the hardware on it."""

from dataclasses import replace

import numpy as np

from csisurvey.survey.dataset import Dataset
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


def walk(seed=1, laps=1):
    """Go round the site, a third of a metre in each window."""
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(LOOP, axis=0), axis=1))]
    steps = np.arange(0, laps * along[-1], 1 / 3) % along[-1]
    return heard_at(np.column_stack([np.interp(steps, along, coordinate) for coordinate in LOOP.T]), seed)


def changed(data, power_db=POWER_DB, tilt_db=TILT_DB, gains_db=GAINS_DB, phases_deg=PHASES_DEG):
    decibels = power_db + gains_db[:, None, None] + tilt_db * np.linspace(-0.5, 0.5, SUBCARRIERS)
    factor = 10 ** (decibels / 20) * np.exp(1j * np.radians(phases_deg))[..., None]
    return replace(data, csi=(data.csi * factor).astype(np.complex64))


def surveyed(points=POINTS, seed=0):
    return replace(heard_at(points, seed), capture=np.repeat(np.arange(len(points)), 10))
