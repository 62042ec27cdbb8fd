"""A forward filter over the grid. Each fix uses its own window and those before it, never a later one."""

from typing import NamedTuple

import numpy as np

from csisurvey.models.evidence import Evidence
from csisurvey.models.grid import Grid
from csisurvey.models.posterior import normalise, summarise
from csisurvey.survey.dataset import Windows
from csisurvey.survey.places import NARROW_RADIUS_M
from csisurvey.tracking.dot import Barriers, Dot, Place
from csisurvey.tracking.misfit import MisfitHistory
from csisurvey.tracking.motion import Motion
from csisurvey.tracking.stillness import Stillness

UNKNOWN_INTERVAL_S = 0.25  # between windows that have no times
FRESH_EVIDENCE_S = 0.25  # windows closer than this share their errors, so each counts for less
FORGETTING_S = 1.0  # of a standing device's old evidence: longer is steadier, and slower to mend a wrong fix
RESTARTS_A_SECOND = 0.002  # the chance of being anywhere: more recovers a lost track sooner, and jumps more often
LONGEST_WALK_S = 1.0  # after a longer silence the device may be anywhere
LOST_AFTER_S = 2.0  # of further silence, over which the old position is given up
DEEPEST_NATS = 40  # the most that one window can count against a cell
MOST_MATCHES = 256  # best cells that are checked for an old match: more take longer
PEAK_SHARE = 0.01  # of the prediction's peak, above which it is flattened
FLATTENING = 0.5  # from 0, which trusts the past fully, to 1, which keeps only where the device cannot be
LAG_SHARE = 0.35  # of the time between windows, by which a window's average trails its last packet
LEAST_RADIUS_SHARE = 0.75  # of the window's own: errors that successive windows share do not average away


class Tracked(NamedTuple):
    xy: np.ndarray  # [2]
    floor: int
    radius90: float
    fits: bool  # False where the CSI fits nowhere in the survey
    jumped: bool  # the track starts afresh here, and no line joins it to the fix before


class Tracker:
    """Follows one device."""

    def __init__(self, grid: Grid, motion: Motion, barriers: Barriers, stillness: Stillness) -> None:
        self._grid, self._motion, self._barriers, self._stillness = grid, motion, barriers, stillness
        self._belief = np.repeat(motion.anywhere, len(grid), axis=1)  # [gait, cell]
        self._dot: Dot | None = None
        self._misfit = MisfitHistory()
        self._time_s = np.nan
        self.moved = False  # whether the last window's CSI showed that the device had moved
        self._last_xy = grid.xy
        self._last_match = np.full(2, np.nan)

    def update(self, windows: Windows, evidence: Evidence, strangeness: np.ndarray, number: int = 0) -> Tracked:
        """Take in window `number`, with its rows of evidence and of strangeness. Its time may be unknown."""
        time_s = windows.time_s[number]
        log = evidence.log[number]
        seconds = time_s - self._time_s if time_s > self._time_s else UNKNOWN_INTERVAL_S
        self._time_s = time_s
        still = self._stillness.update(windows.csi[number])
        self.moved = still < 0.5
        log = np.maximum(log - log.max(), -DEEPEST_NATS).astype(np.float32)
        if self._dot is None:
            belief = self._correct(log, added=1, replaced=0)
        else:
            self._predict(seconds, still)
            log = self._without_old_matches(log, evidence.xy[number], still)
            # A standing device repeats its fading in every window. Multiplying them would make one error look
            # certain, so a repeated window replaces a share of the old evidence instead of adding to it.
            added = (1 - still) * min(seconds / FRESH_EVIDENCE_S, 1)
            replaced = still * (1 - np.exp(-seconds / FORGETTING_S))
            belief = self._correct(log, added, replaced)

        self._last_xy = evidence.xy[number]
        walked_s = (1 - still) * seconds if seconds <= LONGEST_WALK_S else 0
        xy = self._at_last_packet(evidence.xy[number], int(log.argmax()), walked_s)
        fixes = summarise(self._grid, np.stack([belief, normalise(log)]), np.broadcast_to(xy, (2, *xy.shape)))
        estimate = Place(fixes.xy[0], int(fixes.floor[0]))
        filtered, alone = fixes.radius90 * evidence.radius_scale
        radius = max(filtered, min(LEAST_RADIUS_SHARE * alone, 2 * filtered))
        if self._dot is None:
            self._dot = Dot(self._barriers, estimate)
            jumped = True
        else:
            jumped = self._dot.follow(estimate, radius, seconds)
        place = self._dot.place
        radius = float(np.hypot(radius, np.linalg.norm(place.xy - estimate.xy)))
        return Tracked(place.xy, place.floor, radius, self._misfit.fits(strangeness[number], seconds, still), jumped)

    def _predict(self, seconds: float, still: float) -> None:
        """Move the belief on: belief ← (1 - restart) × walked + restart × anywhere."""
        belief = self._motion.advance(self._belief, min(seconds, LONGEST_WALK_S) * (1 - still))
        unheard = min(max(seconds - LONGEST_WALK_S, 0) / LOST_AFTER_S, 10)
        restart = -np.expm1(-RESTARTS_A_SECOND * seconds - (1 - still) * unheard**2)
        belief *= np.float32((1 - restart) / max(belief.sum(), 1e-20))
        belief += np.float32(max(restart, 1e-9)) * self._motion.anywhere
        self._belief = belief

    def _without_old_matches(self, log: np.ndarray, xy: np.ndarray, still: float) -> np.ndarray:
        """Level a cell that stands out for the same spot as last time: a device whose CSI changed has left it.

        Otherwise a surveyed point that resembles its surroundings would hold the dot as the device walks past.
        """
        best = np.argpartition(log, max(len(log) - MOST_MATCHES, 0))[-MOST_MATCHES:]
        best = best[(xy[best] == self._last_xy[best]).all(axis=1)]
        beside = self._grid.neighbours[best]
        around = np.where(beside == best[:, None], -DEEPEST_NATS, log[beside]).max(axis=1)
        log[best] -= (1 - still) * np.maximum(log[best] - around, 0)
        return log - log.max()

    def _correct(self, log: np.ndarray, added: float, replaced: float) -> np.ndarray:
        """Weigh the belief by a window's evidence, and return the belief to take this fix from, [cell].

        belief ∝ predicted^(1 - replaced) × likelihood^(added + replaced)
        """
        predicted = self._belief.sum(axis=0)
        gain = np.exp(np.float32(added + replaced) * log - np.float32(replaced) * np.log(predicted))
        gain /= gain @ predicted
        self._belief *= gain
        # A model errs the same way for a metre or two, so the past knows less of the exact spot than it seems to.
        # Flattening the prediction's peak keeps what it does know: which room, and which way was shut.
        return predicted * gain * (predicted / predicted.max() + PEAK_SHARE) ** np.float32(-FLATTENING * added)

    def _at_last_packet(self, xy: np.ndarray, best: int, walked_s: float) -> np.ndarray:
        """Carry positions [cell, 2] on from the middle of a window to its end.

        The cells' centres move at the belief's velocity. A spot that the model named stays, unless the `best` cell's
        is just beside the last window's: then the device is retracing a surveyed walk, a step in each window.
        """
        off_centre = np.abs(xy - self._grid.xy) > 1e-4
        named = off_centre[:, 0] | off_centre[:, 1]
        match = xy[best] if named[best] else np.full(2, np.nan)
        step = match - self._last_match
        self._last_match = match
        if not (walked_s > 0 and np.linalg.norm(step) < NARROW_RADIUS_M):
            step = np.zeros(2)
        walked = self._belief.sum(axis=1) @ self._motion.velocity * walked_s
        return (xy.T + LAG_SHARE * np.where(named, step[:, None], walked[:, None])).T
