"""The radio map's own test of a survey: its coarse layer is refitted without each fold of the spots in turn.

That is rougher than an evaluation, and far quicker. On a large survey, one more point changes the maps only around
itself. So an update reads just the new captures, and refits just the fold that holds them out. New places join the
folds in turn, so that no fix comes from a map that is more than FOLDS places old.
"""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.models.features import phase_folds
from csisurvey.models.fixes import Fixes
from csisurvey.models.grid import Grid
from csisurvey.models.held_out import LONGEST_PIECE_M, pieces
from csisurvey.models.radiomap.band import known_tones
from csisurvey.models.radiomap.calibration import NEVER, Calibration, Folds, assign_folds, calibrate, tested_windows
from csisurvey.models.radiomap.mapper import Mapper
from csisurvey.models.radiomap.observations import WINDOWS_PER_VISIT, Observations, map_samples
from csisurvey.models.radiomap.reading import read_survey
from csisurvey.models.radiomap.settings import Settings
from csisurvey.parallel import one_blas_thread
from csisurvey.progress import Progress, portion, silent
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset, Link
from csisurvey.survey.places import spot_numbers
from csisurvey.survey.windows import worth_scoring
from csisurvey.tracking.calibration.alignment import Alignment

FOLDS = Settings().folds
LEAST_POINTS = 4  # with fewer, a point that is left out has too little around it to say anything
# An update keeps the temperature and the hardware's alignment, so it gives way to a fresh estimate now and then. Looser
# limits do that less often, and let it drift further: benchmarks/large_survey.py measures how far.
LEAST_SPOTS_TO_UPDATE = 100
MOST_CHANGED = 0.1  # of the windows, since the last fresh estimate
MOST_MISSES = 3  # updates in a row with unusual errors at the new points, as there are once the hardware has changed

NO_FIX = np.array([(np.nan, 0, np.nan)], [("xy", float, 2), ("floor", int), ("radius90", float)])


class Reader(NamedTuple):
    """How a survey's packets were read, so that later ones are read alike."""

    links: tuple[Link, ...]
    no_csi: np.ndarray  # [0, link, antenna, subcarrier], for its shape and type
    phase_folds: np.ndarray
    correction: np.ndarray | None  # for the latest hardware, as in `Alignment`

    def observe(self, data: Dataset, progress: Progress = silent) -> tuple[Observations, np.ndarray]:
        """Return the windows of packets that are aligned already, and the capture of each."""
        samples, tones_hz = map_samples(data), known_tones(self.links, self.no_csi.shape[-1])
        signatures, _ = read_survey(data.csi, samples.rows, tones_hz, self.phase_folds, progress)
        return Observations(samples, signatures, data.listening(samples.rows)), data.capture[samples.rows[:, 0]]

    def aligned(self, data: Dataset) -> Dataset:
        correction = self.correction
        return data if correction is None else data.converted(lambda csi: (csi * correction).astype(csi.dtype))


@dataclass(frozen=True)
class QuickEstimate:
    """It holds signatures and no packets, so it is small enough to pass between the window and its worker."""

    site: Site
    simulated: bool
    reader: Reader
    observed: Observations
    capture: np.ndarray  # [window] as in `Dataset.capture`
    fold: np.ndarray  # [window]
    fixes: np.ndarray  # [window] records; NO_FIX where a window was not located
    calibration: Calibration  # of the last fresh estimate
    updates: int = 0  # folds that have been taken in turn since then
    changed: int = 0  # windows that have been added or removed since then
    misses: int = 0  # as for MOST_MISSES
    halves: list[Evaluation] | None = None  # see `with_halves`

    @staticmethod
    def of(data: Dataset, site: Site, progress: Progress = silent) -> QuickEstimate | None:
        """Test some training packets afresh. Return None where they have too few places."""
        if not data.walking().any() and len(np.unique(data.place)) < LEAST_POINTS:
            return None
        alignment = Alignment.of(data, site)
        data = alignment.apply(data)
        latest_group = alignment.group[-1]
        correction = alignment.corrections[latest_group - 1] if latest_group else None
        reader = Reader(data.links, data.csi[:0], phase_folds(data), correction)
        observed, capture = reader.observe(data, portion(progress, 0, 0.3))
        return QuickEstimate._tested(site, data.simulated, reader, observed, capture, portion(progress, 0.3, 1))

    @staticmethod
    def _tested(
        site: Site, simulated: bool, reader: Reader, observed: Observations, capture: np.ndarray, progress: Progress
    ) -> QuickEstimate:
        folds, fixes = assign_folds(observed.samples, FOLDS), NO_FIX.repeat(len(capture))
        calibration = _locate(observed, reader, site, folds, fixes, progress)
        return QuickEstimate(site, simulated, reader, observed, capture, folds.of_window, fixes, calibration)

    @property
    def evaluation(self) -> Evaluation:
        scored = ~np.isnan(self.fixes["radius90"])
        scored[scored] = worth_scoring(self.observed.samples[scored], self.capture[scored], WINDOWS_PER_VISIT)
        samples, found = self.observed.samples[scored], self.fixes[scored]
        fixes = Fixes(found["xy"].copy(), found["floor"].copy(), found["radius90"].copy())
        evaluation = Evaluation.approximate(
            "radiomap", samples.xy, samples.floor, fixes, self.simulated, samples.walking
        )
        return evaluation.on(self.site)

    @property
    def can_update(self) -> bool:
        large = self.observed.samples.spot_count >= LEAST_SPOTS_TO_UPDATE
        return large and self.changed <= MOST_CHANGED * len(self.capture) and self.misses < MOST_MISSES

    def updated(self, removed: Collection[int], added: Dataset, progress: Progress = silent) -> QuickEstimate | None:
        """Take some captures out and others in. Return None where that needs a fresh estimate."""
        kept = ~np.isin(self.capture, list(removed))
        observed, capture = self.observed[kept], self.capture[kept]
        if len(added):
            more, its_capture = self.reader.observe(self.reader.aligned(added))
            observed, capture = observed.joined(more), np.r_[capture, its_capture]
        is_new = np.arange(len(capture)) >= kept.sum()
        changed = self.changed + int(is_new.sum() + (~kept).sum())
        grown = replace(self, observed=observed, capture=capture, changed=changed)
        if not grown.can_update:
            return None

        # A known place stays in its fold. Each new place takes the next, and each removal refits the next.
        piece = pieces(observed.samples)
        fold_of_piece = np.r_[self.fold[kept], np.full(is_new.sum(), NEVER)][np.unique(piece, return_index=True)[1]]
        unplaced = fold_of_piece == NEVER
        in_turn = (self.updates + np.arange(max(unplaced.sum(), len(removed)))) % FOLDS
        fold_of_piece[unplaced] = in_turn[: unplaced.sum()]
        fold = fold_of_piece[piece]
        due = np.isin(fold, np.r_[in_turn, fold[is_new]])

        fixes = np.r_[self.fixes[kept], NO_FIX.repeat(is_new.sum())]
        folds = Folds(np.where(due, fold, NEVER), len(np.unique(piece[due])))
        _locate(observed, self.reader, self.site, folds, fixes, progress, self.calibration)
        errors = np.linalg.norm(fixes["xy"] - observed.samples.xy, axis=1)
        misses = self.misses + 1 if _are_unusual(errors, is_new) else 0
        return replace(grown, fold=fold, fixes=fixes, updates=self.updates + len(in_turn), misses=misses)

    def with_halves(self, progress: Progress = silent) -> QuickEstimate:
        """Add the estimate of each half of the survey, taken alone. Both are spread over all of it.

        They show only how the error falls as a survey doubles, so updates keep them.
        """
        if self.halves is not None:
            return self
        samples = self.observed.samples
        piece = spot_numbers(samples.place, samples.xy, samples.floor, LONGEST_PIECE_M)
        in_second_half = np.random.default_rng(0).permutation(piece.max() + 1)[piece] % 2
        halves = []
        for number in np.unique(in_second_half).tolist():
            here, part = in_second_half == number, portion(progress, number / 2, (number + 1) / 2)
            half = self.observed[here]
            if half.samples.walking.any() or half.samples.spot_count >= LEAST_POINTS:
                with suppress(SurveyError):  # a few metres of walk are too little to fit
                    tested = self._tested(self.site, self.simulated, self.reader, half, self.capture[here], part)
                    halves.append(tested.evaluation)
        return replace(self, halves=halves)


def _locate(
    observed: Observations,
    reader: Reader,
    site: Site,
    folds: Folds,
    fixes: np.ndarray,
    progress: Progress,
    settled: Calibration | None = None,
) -> Calibration:
    """Refit without each of some folds, and write their windows' `fixes` [window] anew."""
    samples = observed.samples
    positions = np.where(samples.walking[:, None], samples.xy, samples.spot_xy[samples.spot])
    with one_blas_thread():
        mapper = Mapper(observed, reader.links, reader.no_csi, site, Grid.over(site, positions, samples.floor))
        held_out, _ = calibrate(observed, mapper, folds, progress, settled)
    fixes[folds.of_window != NEVER] = NO_FIX
    tested = tested_windows(samples, folds)
    fixes[tested] = list(zip(held_out.xy, held_out.floor, held_out.radius90, strict=True))
    return held_out


def _are_unusual(errors: np.ndarray, is_new: np.ndarray) -> bool:
    """Say whether most new fixes err more than nine in ten of all. Both are [window]; NaN where not located."""
    located = ~np.isnan(errors)
    return bool((located & is_new).any() and np.median(errors[located & is_new]) > np.quantile(errors[located], 0.9))
