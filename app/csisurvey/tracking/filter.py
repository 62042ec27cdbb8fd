"""Following one device. Each fix uses its own window and those before it, never a later one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csisurvey.models.evidence import Evidence
from csisurvey.models.posterior import draw, summarise_points
from csisurvey.models.radius import widening
from csisurvey.survey.dataset import Windows
from csisurvey.tracking.belief import PARTICLES, PARTICLES_IN_A_CROWD, Belief, Cloud
from csisurvey.tracking.body import Body, LevelMap
from csisurvey.tracking.dot import Barriers, Dot, Place
from csisurvey.tracking.matches import split
from csisurvey.tracking.misfit import MisfitHistory
from csisurvey.tracking.motion import Motion
from csisurvey.tracking.movement import Movement, MovementSensor, sense

NEWEST_WEIGHT = 0.3  # that the newest window has in its own fix, beyond its due: more lags less, and jitters more
NEGLIGIBLE_NATS = 15  # below the best cell: all such cells together would hardly get one draw
# These were chosen so that about nine fixes in ten lie inside the radius, on traced and simulated walks.
SPREAD_SHARE = 0.65  # of the particles' spread
BIAS_SHARE = 0.41  # of the window's own radius: the map's error, which successive windows share, does not average away
MOST_BIAS = 2.0  # times the particles' spread, which is small where a surveyed spot is recognised
# The radio map errs alike over about the survey's spacing. Beyond this spacing, ever less of its error averages away in
# the walk that the filter remembers, until none does. It was chosen on simulated surveys with spacings of 3 to 20 m.
AVERAGED_SPACING_M = 2.5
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


class Draws(NamedTuple):
    """Equally likely places of a device: first by its particles, and then by its newest window alone."""

    points: list[np.ndarray]  # 2 × [draw] x + iy
    cells: list[np.ndarray]  # 2 × [draw]


class Tracker:
    """Follows one device, through `track`."""

    # Of the latest window
    movement: Movement
    cloud: Cloud
    _fits: bool

    def __init__(self, motion: Motion, barriers: Barriers, usual_shape: np.ndarray, levels: LevelMap | None) -> None:
        self.grid = motion.grid
        self.barriers = barriers
        self._centres = motion.centres
        self.sensor = MovementSensor(usual_shape)
        self.levels = levels
        self.body = Body(levels) if levels else None
        self._belief = Belief(motion, self.body, len(usual_shape), barriers.floor_changes)
        self._dot = Dot(barriers)
        self._misfit = MisfitHistory()
        self._level_misfit = 1.0
        spacing_m = self.grid.spacing_m if levels and levels.is_model else None
        self._sparseness = float(np.clip((spacing_m or 0) / AVERAGED_SPACING_M, 1, 1 / BIAS_SHARE))

    @property
    def moved(self) -> bool:
        """Whether the latest window's CSI showed that the device had moved."""
        return self.movement.still < 0.5

    def set_crowded(self, crowded: bool) -> None:
        """Say whether so many devices are followed that each must do with fewer particles."""
        self._belief.count = PARTICLES_IN_A_CROWD if crowded else PARTICLES

    def weigh(self, movement: Movement, evidence: Evidence, row: int, strangeness: float, level: np.ndarray) -> Draws:
        """Take in a window: its `row` of the evidence, and each link's `level` in dB. Call `show` next."""
        self.movement = movement
        log, matches = split(self.grid, evidence.log[row], evidence.xy[row])
        self._fits = self._misfit.fits(strangeness, movement.seconds, movement.still)
        if not self._fits and self.moved and strangeness > 1:
            self._belief.favour_restart(movement.seconds)
        cloud = self.cloud = self._belief.update(movement, log, matches, level)
        weights = cloud.weights * np.exp(NEWEST_WEIGHT * movement.walking * log.take(cloud.cell))
        likely = (log > -NEGLIGIBLE_NATS).nonzero()[0]
        chances = np.exp(log.take(likely)) * self.grid.sizes.take(likely)
        drawn, alone = draw(weights[None])[0], likely.take(draw(chances[None])[0])
        return Draws([cloud.position.take(drawn), self._centres.take(alone)], [cloud.cell.take(drawn), alone])

    def show(self, estimate: Place, filtered: float, unfiltered: float, misfit: float | None, least: float) -> Tracked:
        """Return the fix, given the particles' median and radius, that of the window alone, and the `least` radius."""
        bias = self._sparseness * min(BIAS_SHARE * unfiltered, MOST_BIAS * filtered)
        radius = math.hypot(SPREAD_SHARE * filtered, bias)
        dot = self._dot.follow(estimate, radius, self.movement)
        widened = USUAL_WIDENING if misfit is None else self._widening(misfit, self.movement)
        return Tracked(dot.xy, dot.floor, max(dot.radius90 * widened, least), self._fits, dot.jumped)

    def _widening(self, misfit: float, movement: Movement) -> float:
        """Take in a window's misfit, and return what their running mean multiplies the radius by."""
        misfit /= 1 - FADING_SHARE * movement.walking
        self._level_misfit += -math.expm1(-movement.seconds / MISFIT_S) * (misfit - self._level_misfit)
        # The map's error may all have gone into the position, so a low misfit does not narrow the radius.
        return float(widening(max(self._level_misfit, 1), LASTING_WEIGHT))


def track(trackers: Sequence[Tracker], windows: Windows, evidence: Evidence, strangeness: np.ndarray) -> list[Tracked]:
    """Take in the next window of each of some devices at one site, with its rows of evidence and of strangeness.

    All but the particles is worked out for the devices together. A window's time may be unknown.
    """
    grid, level_map = trackers[0].grid, trackers[0].levels
    movements = sense([tracker.sensor for tracker in trackers], windows)
    levels = level_map.read(windows.csi).level if level_map else np.full(windows.online.shape, np.nan)
    draws = [
        tracker.weigh(movements[row], evidence, row, float(strangeness[row]), levels[row])
        for row, tracker in enumerate(trackers)
    ]
    points, cells = (np.array(each).reshape(2 * len(trackers), -1) for each in zip(*draws, strict=True))
    fixes = summarise_points(grid, points, cells)
    estimates = map(Place, fixes.xy[::2], fixes.floor[::2].tolist())
    filtered, unfiltered = (fixes.radius90 * evidence.radius_scale).reshape(-1, 2).T.tolist()
    misfits = [None] * len(trackers) if evidence.misfit is None else evidence.misfit.tolist()
    least = [evidence.least_radius * radius for radius in unfiltered]
    return list(map(Tracker.show, trackers, estimates, filtered, unfiltered, misfits, least))
