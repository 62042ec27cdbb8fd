"""How far the coarse layer can be trusted, found by refitting it without some spots and then locating those."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from csisurvey.models.features import known_mean
from csisurvey.models.fixes import Fixes
from csisurvey.models.held_out import clear_of, pieces
from csisurvey.models.posterior import DEEPEST_NATS, normalise, summarise, tempered
from csisurvey.models.radiomap.coarse import Coarse
from csisurvey.models.radiomap.familiarity import Familiarity, FamiliarityTrials
from csisurvey.models.radiomap.field import site_coordinates
from csisurvey.models.radiomap.mapper import Mapper
from csisurvey.models.radiomap.observations import Observations, averager
from csisurvey.models.radius import fitted_scale, relative_misfit, widening
from csisurvey.models.record import Axes, Record
from csisurvey.parallel import in_parallel
from csisurvey.progress import Progress, Step
from csisurvey.survey.windows import Samples, turns

TEMPERATURES = np.geomspace(1, 16, 9)
USUAL_TEMPERATURE, TEMPERATURE_SPREAD = 1.5, 0.7  # a log-normal prior, which decides on a small survey
MOST_WINDOWS = 2000  # that are located: more steady the figures, and take longer
WINDOWS_AT_ONCE = 128  # that are scored, or summarised, together: more take more memory
# So many held-out pieces give the radius to about 5%, and its coverage to 2 points. More take more refits.
ENOUGH_PIECES = 150
LARGE_SURVEY_FOLDS = 4  # a map without a quarter of the spots errs a little more, but its radius widens to match
NEVER = -1
LEAST_PIECES = 3  # with one of them held out, a map needs two others
LEAST_RADIUS_SCALE = 0.7  # a few spots that happen to be placed well must not shrink the radius further
OUTLIER_SHARE = 0.01  # of positions that may be anywhere, so that one misplaced click cannot set the temperature


@dataclass(frozen=True)
class Calibration(Record):
    prefix = "calibration."

    temperature: float  # divides the log-likelihood, whose features are less independent than it assumes
    radius_scale: float  # what the tempered posterior's 90% radius still has to be multiplied by
    # `Coarse.departures` while nothing has changed; NaN if the survey is too small.
    usual: Annotated[np.ndarray, Axes("link", 2)]
    spread: Annotated[np.ndarray, Axes("link", 2)]
    # Where each held-out window was, and where it was placed.
    true_xy: Annotated[np.ndarray, Axes("window", 2)]
    true_floor: Annotated[np.ndarray, Axes("window")]
    xy: Annotated[np.ndarray, Axes("window", 2)]
    floor: Annotated[np.ndarray, Axes("window")]
    radius90: Annotated[np.ndarray, Axes("window")]
    # The mean of `Coarse.level_squares` at their best cells; None in format version 1.
    level_squares: float | None = None


class Folds(NamedTuple):
    of_window: np.ndarray  # [window] the fold in which it is held out, or NEVER
    piece_count: int  # of the places and pieces of walks that are held out


def calibrate(
    observed: Observations, mapper: Mapper, folds: Folds, progress: Progress, settled: Calibration | None = None
) -> tuple[Calibration, Familiarity]:
    """Refit without each fold in turn. With `settled`, the fixes take its temperature and scale, and fit none."""
    samples, grid = observed.samples, mapper.grid
    fold, piece_count = folds
    tested = tested_windows(samples, folds)
    numbers = np.unique(fold[tested]).tolist() if settled or piece_count >= LEAST_PIECES else []
    features, listening = observed.features[tested], observed.listening[tested]
    true_xy, true_floor = samples.xy[tested], samples.floor[tested]
    true_cell = grid.nearest(true_xy, true_floor)

    log = np.zeros((len(tested), len(grid)), np.float32)  # a window that no map can be made for may be anywhere
    departures = np.full((*listening.shape, 2), np.nan)
    squares = np.full(len(tested), np.nan)
    trials = FamiliarityTrials(samples, grid)

    def map_without(number: int) -> Coarse | None:
        rest = observed[clear_of(samples, fold == number)]
        return mapper.fit(rest) if rest.samples.spot_count >= 2 else None

    progress(Step(0, "Testing on held-out points"))
    for done, coarse in enumerate(in_parallel(map_without, numbers)):
        progress(Step((done + 1) / len(numbers), "Testing on held-out points"))
        if coarse is None:
            continue
        out = fold[tested] == numbers[done]
        for some in np.array_split(np.flatnonzero(out), out.sum() // WINDOWS_AT_ONCE + 1):
            log[some] = coarse.log_likelihood(features[some], listening[some])
        departures[out] = coarse.departures(features[out], true_cell[out])
        squares[out] = coarse.level_squares(features[out], listening[out], log[out].argmax(axis=1))
        trials.add(coarse, observed[tested[out]])
    departures[np.isnan(features[..., 0])] = np.nan
    log -= log.max(axis=1, keepdims=True)
    temperature = settled.temperature if settled else fitted_temperature(log, true_cell, piece_count)

    parts = np.array_split(log, len(log) // WINDOWS_AT_ONCE + 1)
    fixes = Fixes.joined([summarise(grid, normalise(tempered(part, temperature))) for part in parts])
    usual_squares = float(np.nan_to_num(known_mean(squares, 0), nan=1))
    radius90 = fixes.radius90 * widening(relative_misfit(squares, usual_squares))
    needed = np.linalg.norm(fixes.xy - true_xy, axis=1) / radius90
    scale = settled.radius_scale if settled else max(fitted_scale(needed, piece_count), LEAST_RADIUS_SCALE)
    usual, spread = _normal_range(departures)
    calibration = Calibration(
        temperature, scale, usual, spread, true_xy, true_floor, fixes.xy, fixes.floor, radius90 * scale, usual_squares
    )
    return calibration, trials.result(piece_count)


def tested_windows(samples: Samples, folds: Folds) -> np.ndarray:
    """Return the numbers of the windows that are located while their folds are held out."""
    # Every spot's first window is taken before any spot's second.
    tested = np.sort(np.argsort(turns(samples.spot), kind="stable")[: max(MOST_WINDOWS, samples.spot_count)])
    return tested[folds.of_window[tested] != NEVER]


def enough_folds(samples: Samples, most: int) -> Folds:
    """Hold out every piece of a small survey, and of a large one as many as calibration needs, in few refits."""
    piece = pieces(samples)
    count = int(piece.max()) + 1
    folds = min(most, LARGE_SURVEY_FOLDS) if count >= 2 * ENOUGH_PIECES else most
    fold = assign_folds(samples, folds).of_window
    held_out = fold < math.ceil(folds * ENOUGH_PIECES / count)
    return Folds(np.where(held_out, fold, NEVER), len(np.unique(piece[held_out])))


def assign_folds(samples: Samples, folds: int) -> Folds:
    """Share out all the places and pieces of walks."""
    from scipy.spatial import KDTree

    piece = pieces(samples)
    spots = site_coordinates(samples.spot_xy, samples.spot_floor)
    centres = averager(piece[samples.first_of_spot]) @ spots
    # A k-d tree lists neighbours together. They then go to different folds, so that each is nearly left out alone.
    rank = np.argsort(KDTree(centres, leafsize=1).indices)
    return Folds(rank[piece] % folds, len(rank))


def fitted_temperature(log: np.ndarray, true_cell: np.ndarray, piece_count: int) -> float:
    """Return the T that maximises log prior(T) + pieces × mean log P(true cell | window, T).

    The windows of one piece are near copies, so it is the pieces that count as independent trials.
    """
    log_posterior = -0.5 * (np.log(TEMPERATURES / USUAL_TEMPERATURE) / TEMPERATURE_SPREAD) ** 2
    weights = np.empty_like(log)
    for number, temperature in enumerate(TEMPERATURES.tolist()):
        np.multiply(log, 1 / temperature, out=weights)
        np.exp(weights.clip(-DEEPEST_NATS, 0, out=weights), out=weights)
        chance = weights[np.arange(len(log)), true_cell] / weights.sum(axis=1)
        log_posterior[number] += piece_count * np.log(chance + OUTLIER_SHARE / log.shape[1]).mean()
    return float(TEMPERATURES[log_posterior.argmax()])


def _normal_range(departures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    usual = known_mean(departures, 0)
    usual[:, 0] = 0  # the gain of an unchanged link
    # The mean absolute deviation, scaled to a normal spread: a few points behind a wall should not widen it.
    return usual, np.sqrt(np.pi / 2) * known_mean(np.abs(departures - usual), 0)
