"""Tracking through the captures of a recording, each from its own beginning."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from csisurvey.models.model import Fixes
from csisurvey.progress import Progress, Step, portion
from csisurvey.survey.dataset import Dataset, Windows
from csisurvey.tracking.calibration.state import SharedCalibration
from csisurvey.tracking.device import Device
from csisurvey.tracking.faults.fault import Fault
from csisurvey.tracking.hindsight import Hindsight

CALIBRATING_SHARE = 0.45  # of smoothing's progress bar


class FollowedWindows(NamedTuple):
    """A row for each window."""

    fixes: Fixes
    fits: np.ndarray
    faults: list[tuple[Fault, ...]]


def track_captures(
    data: Dataset, rows: np.ndarray, new_device: Callable[[SharedCalibration], Device], smooth: bool, progress: Progress
) -> FollowedWindows:
    """Follow a device through the windows `rows`, [window, packet].

    The windows of a capture are consecutive and in time order. With `smooth`, later ones count too.
    """
    tracks = []
    done = 0
    for own in np.split(rows, np.flatnonzero(np.diff(data.capture[rows[:, -1]])) + 1):
        share = portion(progress, done / len(rows), (done + len(own)) / len(rows))
        done += len(own)
        calibration = SharedCalibration()
        if smooth:
            # Going backwards ends with the calibration of the start, even if a receiver restarted on the way.
            device = new_device(calibration)
            for window in _windows(data, own[::-1], portion(share, 0, CALIBRATING_SHARE), "Calibrating"):
                device.follow(_in_reverse(window))
            share = portion(share, CALIBRATING_SHARE, 1)
        tracks.append(_follow(new_device(calibration), _windows(data, own, share, "Tracking"), len(own), smooth))
    fixes, fits, faults = zip(*tracks, strict=True)
    return FollowedWindows(Fixes.joined(list(fixes)), np.concatenate(fits), list(chain.from_iterable(faults)))


def _windows(data: Dataset, rows: np.ndarray, progress: Progress, doing: str) -> Iterator[Windows]:
    for number in range(len(rows)):
        progress(Step(number / len(rows), doing))
        yield data.windows(rows[number : number + 1])


def _in_reverse(window: Windows) -> Windows:
    """Return a window as it would be if time ran backwards."""
    age_s = None if window.age_s is None else window.age_s[:, :1] - window.age_s[:, ::-1]
    return replace(window, csi=window.csi[:, ::-1], time_s=-window.time_s, age_s=age_s)


def _follow(device: Device, windows: Iterator[Windows], count: int, smooth: bool) -> FollowedWindows:
    """Follow a device through one capture's `count` windows."""
    fixes = Fixes(np.empty((count, 2)), np.empty(count, int), np.empty(count))
    fits = np.empty(count, bool)
    faults = []
    hindsight = Hindsight(device.tracker) if smooth else None
    for number, window in enumerate(windows):
        followed = device.follow(window)
        tracked = followed.tracked
        fits[number] = tracked.fits
        faults.append(followed.faults)
        for name, values in followed.evidence.extra.items():
            if not number:
                fixes.extra[name] = np.empty(count, values.dtype)
            fixes.extra[name][number] = values[0]
        latest = [tracked]
        if hindsight:
            hindsight.add(float(window.time_s[0]), tracked)
            if hindsight.is_due or number == count - 1:
                latest = hindsight.revise().tracked
        for row, fix in enumerate(latest, number + 1 - len(latest)):
            fixes.xy[row], fixes.floor[row], fixes.radius90[row] = fix.xy, fix.floor, fix.radius90
    return FollowedWindows(fixes, fits, faults)
