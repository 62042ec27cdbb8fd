"""How far the coarse layer can be trusted, found by refitting it without some spots and then locating those."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from csisurvey.models.features import known_mean
from csisurvey.models.grid import Grid
from csisurvey.models.posterior import normalise, summarise
from csisurvey.models.radiomap.coarse import Coarse
from csisurvey.models.radiomap.field import places
from csisurvey.models.radiomap.samples import SAME_SPOT_M, STRETCH_M, Samples, averager, squares
from csisurvey.progress import Progress, Step

TEMPERATURES = np.geomspace(1, 16, 9)
USUAL_TEMPERATURE, TEMPERATURE_SPREAD = 1.5, 0.7  # a log-normal prior, which decides on a small survey
WALK_BLOCK_M = 3.0  # a walk is held out in pieces this wide, or else its own next step would give the answer
MOST_WINDOWS = 2000
LEAST_TRIALS = 3
LEAST_RADIUS_SCALE = 0.7  # a few lucky spots must not shrink it further
OUTLIERS = 0.01  # so that one misplaced click cannot set the temperature
DEEPEST_NATS = 50


@dataclass(frozen=True)
class Calibration:
    temperature: np.ndarray  # [1] divides the log-likelihood, whose features are less independent than it assumes
    radius_scale: np.ndarray  # [1] what the tempered posterior's 90% radius still has to be multiplied by
    usual: np.ndarray  # [link, 2] `Coarse.departures` while nothing has changed; NaN if the survey is too small
    spread: np.ndarray  # [link, 2]
    true_xy: np.ndarray  # [window, 2] of each held-out window
    true_floor: np.ndarray
    xy: np.ndarray  # [window, 2] where it was placed
    floor: np.ndarray
    radius90: np.ndarray


def calibrate(
    samples: Samples, grid: Grid, refit: Callable[[Samples], Coarse], folds: int, progress: Progress
) -> Calibration:
    """Hold out each spot once. `refit` maps the remaining samples onto the cells of `grid`."""
    spots, (fold, trials) = samples.spot.max() + 1, _deal(samples, folds)
    folds = min(folds, trials)
    asked = np.sort(np.argsort(samples.turns(), kind="stable")[: max(MOST_WINDOWS, spots)])
    held = samples[asked]
    truth, log = grid.nearest(held.xy, held.floor), np.zeros((len(asked), len(grid)), np.float32)
    departures = np.full((*held.known.shape, 2), np.nan)
    for n in range(folds if trials >= LEAST_TRIALS else 0):
        progress(Step(n / folds, "Testing on held-out points"))
        out, coarse = fold[asked] == n, refit(samples[fold != n])
        log[out] = coarse.log_likelihood(held.features[out], held.known[out])
        departures[out] = coarse.departures(held.features[out], truth[out])
    departures[np.isnan(held.features[..., 0])] = np.nan
    log -= log.max(axis=1, keepdims=True)
    temperature = _temperature(log, truth, trials)

    fixes = summarise(grid, normalise(np.maximum(log / temperature, -DEEPEST_NATS)))
    needed = np.linalg.norm(fixes.xy - held.xy, axis=1) / fixes.radius90
    # One more spot than was seen has to be covered, as in conformal prediction.
    scale = np.quantile(needed, min(0.9 * (1 + 1 / trials), 1), keepdims=True).clip(min=LEAST_RADIUS_SCALE)
    placed = fixes.xy, fixes.floor, fixes.radius90 * scale
    return Calibration(np.array([temperature]), scale, *_normal_range(departures), held.xy, held.floor, *placed)


def _deal(samples: Samples, folds: int) -> tuple[np.ndarray, int]:
    """Return each window's fold, and the number of points and pieces of walks that were dealt out."""
    xy, floor = samples.spots()
    walked = averager(samples.spot) @ samples.walking.astype(float) > 0
    side = np.clip(np.ptp(xy, axis=0).max() / 4, STRETCH_M, WALK_BLOCK_M)
    block = squares(xy, floor, np.where(walked, side, SAME_SPOT_M))
    # Neighbours go to different folds, so that each is nearly left out alone.
    turn = np.argsort(KDTree(averager(block) @ places(xy, floor), leafsize=1).indices)
    return turn[block][samples.spot] % folds, len(turn)


def _temperature(log: np.ndarray, truth: np.ndarray, trials: int) -> float:
    """Return the temperature that makes the true cells [window] likeliest. They count as so many trials."""
    merit = -0.5 * (np.log(TEMPERATURES / USUAL_TEMPERATURE) / TEMPERATURE_SPREAD) ** 2
    for n, temperature in enumerate(TEMPERATURES.tolist()):
        weights = np.exp(np.maximum(log / temperature, -DEEPEST_NATS))
        chance = weights[np.arange(len(log)), truth] / weights.sum(axis=1)
        merit[n] += trials * np.log(chance + OUTLIERS / log.shape[1]).mean()
    return float(TEMPERATURES[merit.argmax()])


def _normal_range(departures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    usual = known_mean(departures, 0)
    usual[:, 0] = 0
    # The mean absolute deviation, scaled to a normal spread: a few points behind a wall should not widen it.
    return usual, np.sqrt(np.pi / 2) * known_mean(np.abs(departures - usual), 0)
