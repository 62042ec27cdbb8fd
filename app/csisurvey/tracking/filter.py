"""Following one device. Each fix uses its own window and those before it, never a later one."""

from typing import NamedTuple

import numpy as np

from csisurvey.models.evidence import Evidence
from csisurvey.models.posterior import draw, summarise_points
from csisurvey.models.radius import widening
from csisurvey.survey.dataset import Windows
from csisurvey.tracking.belief import Belief, Cloud
from csisurvey.tracking.body import Body, LevelMap
from csisurvey.tracking.dot import Barriers, Dot, Place
from csisurvey.tracking.matches import split
from csisurvey.tracking.misfit import MisfitHistory
from csisurvey.tracking.motion import Motion
from csisurvey.tracking.movement import Movement, MovementSensor

NEWEST_WEIGHT = 0.3  # that the newest window has in its own fix, beyond its due: more lags less, and jitters more
# These were chosen so that about nine fixes in ten lie inside the radius, on traced and simulated walks.
SPREAD_SHARE = 0.65  # of the particles' spread
BIAS_SHARE = 0.41  # of the window's own radius: the map's error, which successive windows share, does not average away
MOST_BIAS = 2.0  # times the particles' spread, which is small where a surveyed spot is recognised
MISFIT_S = 2.0  # the time constant of the levels' mean misfit: a longer one is steadier, and lags a turn of the body
FADING_SHARE = 0.2  # of a standing window's misfit, which walking averages away
LASTING_WEIGHT = 2.5  # of that misfit, which shows a bias that the filter cannot average away
USUAL_WIDENING = 1.15  # in its place, for a model that cannot tell its misfit


class Tracked(NamedTuple):
    xy: np.ndarray  # [2]
    floor: int
    radius90: float
    fits: bool  # False where the CSI fits nowhere in the survey
    jumped: bool  # the track starts afresh here, and no line joins it to the fix before


class Tracker:
    """Follows one device."""

    # Of the latest window
    movement: Movement
    cloud: Cloud

    def __init__(self, motion: Motion, barriers: Barriers, usual_shape: np.ndarray, levels: LevelMap | None) -> None:
        self.grid = motion.grid
        self.barriers = barriers
        self._centres = motion.centres
        self._sensor = MovementSensor(usual_shape)
        self.body = Body(levels) if levels else None
        self._belief = Belief(motion, self.body, len(usual_shape))
        self._dot = Dot(barriers)
        self._misfit = MisfitHistory()
        self._level_misfit = 1.0

    @property
    def moved(self) -> bool:
        """Whether the latest window's CSI showed that the device had moved."""
        return self.movement.still < 0.5

    def update(self, windows: Windows, evidence: Evidence, strangeness: np.ndarray, number: int = 0) -> Tracked:
        """Take in window `number`, with its rows of evidence and of strangeness. Its time may be unknown."""
        window = windows if len(windows) == 1 else windows[number : number + 1]
        movement = self.movement = self._sensor.update(window)
        log, matches = split(self.grid, evidence.log[number], evidence.xy[number])
        fits = self._misfit.fits(strangeness[number], movement.seconds, movement.still)
        if not fits and self.moved and strangeness[number] > 1:
            self._belief.doubt(movement.seconds)
        cloud = self.cloud = self._belief.update(movement, log, matches, window.csi)

        weights = cloud.weights * np.exp(NEWEST_WEIGHT * movement.walking * log[cloud.cell])
        drawn, alone = draw(weights[None])[0], draw(np.exp(log)[None])[0]
        points = np.stack([cloud.position[drawn], self._centres[alone]])
        fixes = summarise_points(self.grid, points, np.stack([cloud.cell[drawn], alone]))
        estimate = Place(fixes.xy[0], int(fixes.floor[0]))
        filtered, unfiltered = fixes.radius90 * evidence.radius_scale
        radius = float(np.hypot(SPREAD_SHARE * filtered, min(BIAS_SHARE * unfiltered, MOST_BIAS * filtered)))
        dot = self._dot.follow(estimate, radius, movement)
        widened = USUAL_WIDENING if evidence.misfit is None else self._widening(evidence.misfit[number], movement)
        return Tracked(dot.xy, dot.floor, dot.radius90 * widened, fits, dot.jumped)

    def _widening(self, misfit: float, movement: Movement) -> float:
        """Take in a window's misfit, and return what their running mean multiplies the radius by."""
        misfit /= 1 - FADING_SHARE * movement.walking
        self._level_misfit += -np.expm1(-movement.seconds / MISFIT_S) * (misfit - self._level_misfit)
        # The map's error may all have gone into the position, so a low misfit does not narrow the radius.
        return float(widening(max(self._level_misfit, 1), LASTING_WEIGHT))
