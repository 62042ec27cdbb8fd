"""What one window's CSI and times say about how the device moved since the window before."""

from typing import NamedTuple

import numpy as np

from csisurvey.survey.dataset import Windows
from csisurvey.tracking.odometer import Odometer
from csisurvey.tracking.stillness import Stillness, shapes_of

UNKNOWN_INTERVAL_S = 0.25  # between windows that have no times
SWAYING_M_S, WALKING_M_S = 0.08, 0.2  # a hand at rest sways at about the first; between them a device half walks
VETO_FROM = 0.5  # the stillness from which a reading of speed is put down to others who move near the device
UNWATCHED_S = (0.3, 0.6)  # a silence over which the last packets go from telling the speed in it to not telling it


class Movement(NamedTuple):
    seconds: float  # since the window before
    span_s: float  # from the window's first packet to its last
    speed: float  # as the odometer reads it
    trust: float  # in that speed, from 0 to 1
    walking: float  # 1 where the device is going somewhere, down to 0 where it stands
    still: float  # 1 where the window repeats the last, down to 0 where its CSI is new


class MovementSensor:
    """Reads the windows of one device, in order."""

    def __init__(self, usual_shape: np.ndarray) -> None:
        self._usual_shape = usual_shape
        self._odometer = Odometer()
        self._stillness = Stillness()
        self._last_time_s = np.nan
        self._clock_s = 0.0  # runs on evenly where the packets' own clock is unknown, stalls or goes back

    def update(self, window: Windows) -> Movement:
        """Take in one row of Windows."""
        time_s = float(window.time_s[0])
        timed = time_s > self._last_time_s
        seconds = time_s - self._last_time_s if timed else UNKNOWN_INTERVAL_S
        self._last_time_s = time_s
        self._clock_s += seconds
        age_s = _ages(window, seconds)
        span_s = float(np.nanmax(age_s))
        shapes = shapes_of(window.csi[0]) - self._usual_shape
        still = self._stillness.update(shapes, self._clock_s)
        speed, trust = self._odometer.update(shapes, self._clock_s - age_s)
        if timed:
            trust *= np.interp(seconds - span_s, UNWATCHED_S, (1, 0))
        walking = trust * np.interp(speed, (SWAYING_M_S, WALKING_M_S), (0, 1)) + (1 - trust)
        walking *= np.interp(still, (VETO_FROM, 1), (1, 0))
        return Movement(seconds, span_s, speed, float(trust), float(walking), still)


def _ages(window: Windows, seconds: float) -> np.ndarray:
    """Return how long before the window's end each packet was heard, [packet, link].

    Packets with no times are spread evenly over `seconds`.
    """
    packets, links = window.csi.shape[1:3]
    if window.age_s is not None and (window.age_s > 0).any():
        return np.broadcast_to(window.age_s[0], (packets, links))
    evenly = np.arange(packets)[::-1] * seconds / packets
    return np.broadcast_to(evenly[:, None], (packets, links))
