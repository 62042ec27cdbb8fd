"""Tracking through the captures of a recording, each from its own beginning."""

from collections.abc import Callable

import numpy as np

from csisurvey.models.model import Fixes
from csisurvey.progress import Progress, Step
from csisurvey.survey.dataset import Dataset
from csisurvey.tracking.device import Device


def track_captures(
    data: Dataset, rows: np.ndarray, new_device: Callable[[], Device], progress: Progress
) -> tuple[Fixes, np.ndarray]:
    """Return a fix for each of the windows `rows`, [window, packet], and whether each fits the survey.

    The windows of a capture are consecutive and in time order.
    """
    capture = data.capture[rows[:, -1]]
    steps, extras = [], []
    for number in range(len(rows)):
        progress(Step(number / len(rows), "Tracking"))
        if number == 0 or capture[number] != capture[number - 1]:
            device = new_device()
        followed = device.follow(data.windows(rows[number : number + 1]))
        steps.append(followed.tracked)
        extras.append(followed.evidence.extra)
    xy, floor, radius90, fits, _ = map(np.array, zip(*steps, strict=True))
    return Fixes(
        xy, floor, radius90, {name: np.concatenate([each[name] for each in extras]) for name in extras[0]}
    ), fits
