"""The radio map as a model: fit both layers, calibrate them, and join their evidence."""

from collections import deque
from dataclasses import replace
from functools import cached_property
from typing import Annotated

import numpy as np

from csisurvey.models.evidence import Evidence
from csisurvey.models.features import phase_folds
from csisurvey.models.grid import Grid
from csisurvey.models.model import Fixes, HeldOut, Model
from csisurvey.models.posterior import DEEPEST_NATS, normalise, summarise
from csisurvey.models.radiomap.band import known_tones
from csisurvey.models.radiomap.calibration import Calibration, calibrate, enough_folds
from csisurvey.models.radiomap.coarse import CellTerms, Coarse, WindowTerms
from csisurvey.models.radiomap.familiarity import Familiarity, Verdict
from csisurvey.models.radiomap.field import floors_of
from csisurvey.models.radiomap.fine import Fine
from csisurvey.models.radiomap.mapper import Mapper
from csisurvey.models.radiomap.observations import Observations, map_samples
from csisurvey.models.radiomap.reading import Reading, read_survey, read_windows
from csisurvey.models.radiomap.screening import Screen
from csisurvey.models.radiomap.settings import ACCOMPANYING
from csisurvey.models.radiomap.thinned import ThinnedMap, spread_evenly
from csisurvey.models.radius import relative_misfit, widening
from csisurvey.models.record import Axes, SavedAs
from csisurvey.parallel import meanwhile, one_blas_thread
from csisurvey.progress import Progress, Step, portion, silent
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset, Windows, levels_known
from csisurvey.survey.windows import Samples, sliding_rows

# Another device, or a hand over the antenna, shifts every link alike. More chance of that blurs the surveyed device.
GAINS_DB = (-9, -4.5, 0, 4.5, 9)
GAIN_CHANCES = np.array([0.01, 0.02, 0.94, 0.02, 0.01], np.float32)
# A match counts for less where the coarse layer disagrees. More of that stops chance matches, and true ones once the
# site has changed. Both were chosen with benchmarks/repeat_visits.py.
COARSE_SAY, LEAST_SHARE = 0.5, 0.02
MOST_WALK_ANCHORS = 5000  # more place a retraced walk more finely, and slow every fix


class RadioMap(Model):
    trains_on_threads = True

    cells: Grid
    phase_folds: Annotated[np.ndarray, Axes("link"), SavedAs("folds")]
    level_known: Annotated[np.ndarray | None, Axes("link")]  # None in format version 1, where all links have one
    tones_hz: Annotated[np.ndarray | None, Axes("link", "subcarrier")]  # as from `known_tones`
    coarse: Coarse
    fine: Fine | None  # None in a map that only accompanies another model
    calibration: Calibration
    familiarity: Familiarity | None  # None in format version 1

    @property
    def grid(self) -> Grid:
        return self.cells

    @property
    def node_xy(self) -> np.ndarray:
        """Where each link's node is, [link, 2]: as placed on the plan, or else as inferred. NaN where unknown."""
        return self._nodes[:, :2]

    @property
    def node_floor(self) -> np.ndarray:
        """The id of the floor of each link's node, [link]. NaN where unknown."""
        return floors_of(self._nodes)

    @property
    def _nodes(self) -> np.ndarray:
        if self.coarse.nodes is None:
            return np.full((len(self.phase_folds), 3), np.nan)
        return self.coarse.nodes

    @staticmethod
    def accompanying(data: Dataset, site: Site, grid: Grid, progress: Progress) -> "RadioMap":
        """Fit the map that checks and calibrates the CSI for another model: on its grid, and with no fine layer."""
        model = RadioMap(ACCOMPANYING)
        with one_blas_thread():
            model._fit(data, site, grid, progress, with_fine=False)
        return model

    def fit(self, data: Dataset, site: Site, seed: int, progress: Progress) -> None:
        """Nothing is drawn at random, so `seed` has no effect."""
        with one_blas_thread():
            self._fit(data, site, Grid.over_survey(site, data), progress, with_fine=True)

    def _fit(self, data: Dataset, site: Site, grid: Grid, progress: Progress, with_fine: bool) -> None:
        self.cells = grid
        self.phase_folds = phase_folds(data)
        self.level_known = levels_known(data.links)
        self.tones_hz = known_tones(data.links, data.csi.shape[-1])
        samples = map_samples(data)
        reading = portion(progress, 0, 0.3)
        signatures, fingerprints = read_survey(data.csi, samples.rows, self.tones_hz, self.phase_folds, reading)
        observed = Observations(samples, signatures, data.listening(samples.rows))
        progress(Step(0.3, "Mapping"))
        mapper = Mapper(observed, data.links, data.csi, site, grid)
        folds = enough_folds(samples, self.settings.folds)
        with meanwhile(mapper.fit, observed) as coarse:
            self.calibration, self.familiarity = calibrate(observed, mapper, folds, portion(progress, 0.3, 0.95))
            self.fine = self._fit_fine(data, samples, fingerprints) if with_fine else None
            self.coarse = coarse()

    def _fit_fine(self, data: Dataset, samples: Samples, fingerprints: np.ndarray) -> Fine:
        """Keep the standing windows' fingerprints, and read the walks again in overlapping windows."""
        standing = ~samples.walking
        walked = sliding_rows(data, MOST_WALK_ANCHORS)
        prints = [*fingerprints[standing], *read_windows(data.csi, walked, self.tones_hz, Reading.fingerprint, silent)]
        dense = Samples.of(data, np.r_[samples.rows[standing], walked])
        return Fine.fit(np.array(prints), dense, data.capture[dense.rows[:, 0]], self.grid)

    def read(self, csi: np.ndarray) -> Reading:
        """Read windows [window, packet, link, antenna, subcarrier] as the survey's were read.

        Placing, judging and tracking all read the same windows, so the last reading is kept.
        """
        for last in tuple(self._last_reading):
            if last.csi is csi and last.tones_hz is self.tones_hz:
                return last
        self._last_reading.append(reading := Reading(csi, self.tones_hz))
        return reading

    @cached_property
    def _last_reading(self) -> deque[Reading]:
        return deque(maxlen=1)

    def evidence(self, windows: Windows, grid: Grid) -> Evidence:
        reading = self.read(windows.csi)
        fingerprints = reading.fingerprint() if self.settings.matching else None
        return self._evidence(reading.signature(self.phase_folds), fingerprints, windows.online)

    def _evidence(self, signatures: np.ndarray, fingerprints: np.ndarray | None, listening: np.ndarray) -> Evidence:
        log = self._coarse_evidence(signatures, listening)
        misfit = self._misfit(signatures, listening, log.argmax(axis=1))
        xy = np.repeat(self.grid.xy[None], len(log), axis=0)
        if self.fine and self.settings.matching and fingerprints is not None:
            # Somewhere new has the coarse layer's whole mass. Each match adds its odds of that to its own cell.
            anchors, odds = self.fine.matches(fingerprints, listening)
            cells = self.fine.cell[anchors]
            unmatched = np.take_along_axis(log, cells, axis=1)
            mass = np.exp(log) @ self.grid.sizes
            matched = odds + _plausibility(unmatched) + np.log(mass[:, None] / self.grid.sizes[cells])
            # In reverse, so that the best of a cell's anchors is written last.
            window, rank = (index[::-1].copy() for index in np.nonzero(matched > unmatched))
            log[window, cells[window, rank]] = matched[window, rank]
            xy[window, cells[window, rank]] = self.fine.xy[anchors[window, rank]]
        return Evidence(log, xy, {}, self.calibration.radius_scale, misfit)

    def locate(self, windows: Windows) -> Fixes:
        return self._fixes(self.evidence(windows, self.grid), windows.online)

    def locate_surveyed(self, data: Dataset, rows: np.ndarray) -> Fixes:
        listening = data.listening(rows)
        signatures, fingerprints = read_survey(data.csi, rows, self.tones_hz, self.phase_folds)
        return self._fixes(self._evidence(signatures, fingerprints, listening), listening)

    def _fixes(self, evidence: Evidence, listening: np.ndarray) -> Fixes:
        fixes = summarise(self.grid, normalise(evidence.log), evidence.xy)
        widened = 1 if evidence.misfit is None else widening(evidence.misfit)
        # Where nobody listened, the belief is the whole floor, and there is no likelihood to correct.
        scale = np.where(listening.any(axis=1), evidence.radius_scale * widened, 1)
        return replace(fixes, radius90=fixes.radius90 * scale)

    def judge(self, windows: Windows) -> Verdict:
        """Say whether each window fits anywhere in the surveyed area."""
        if self.familiarity is None:
            return Verdict.unchecked(len(windows))
        return self.familiarity.judge(self.thinned, self.read(windows.csi).signature(self.phase_folds), windows.online)

    @cached_property
    def thinned(self) -> ThinnedMap:
        """The coarse layer at a few hundred cells of the surveyed area, or of the whole grid if that is unknown."""
        if self.familiarity is None:
            return ThinnedMap(self.coarse, spread_evenly(self.grid, np.arange(len(self.grid))))
        return ThinnedMap(self.coarse, self.familiarity.cells)

    def leave_one_out(self) -> HeldOut:
        held = self.calibration
        return HeldOut(held.true_xy, held.true_floor, Fixes(held.xy, held.floor, held.radius90))

    def departures(self, windows: Windows, xy: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Return `Coarse.departures` for windows at known positions, NaN where a link was not listening."""
        signatures = self.read(windows.csi).signature(self.phase_folds)
        found = self.coarse.departures(signatures, self.grid.nearest(xy, floor))
        found[~windows.online] = np.nan
        return found

    def _misfit(self, signatures: np.ndarray, listening: np.ndarray, cells: np.ndarray) -> np.ndarray | None:
        if (usual := self.calibration.level_squares) is None:
            return None
        return relative_misfit(self.coarse.level_squares(signatures, listening, cells), usual)

    def _coarse_evidence(self, features: np.ndarray, listening: np.ndarray) -> np.ndarray:
        """Return log Σ P(gain) p(features - gain | cell)^(1 / temperature), [window, cell], up to a constant."""
        gains = len(GAINS_DB)
        shifted = (features[:, None] - self._gain_shifts).reshape(-1, *features.shape[1:])
        terms = self.coarse.window_terms(shifted, np.repeat(listening, gains, axis=0))
        rows = np.arange(len(shifted)).reshape(-1, gains)

        def log_likelihood(windows: slice | list[int], cells: CellTerms) -> np.ndarray:
            own = rows[windows].ravel()
            log = self.coarse.joined(WindowTerms(*(each.take(own, axis=1) for each in terms)), cells)
            log = log.reshape(-1, gains, log.shape[1])
            peak = log.max(axis=(1, 2), keepdims=True)
            log = np.maximum((log - peak) / self.calibration.temperature, -DEEPEST_NATS)
            return np.log(GAIN_CHANCES @ np.exp(log, out=log)) + peak[:, 0] / self.calibration.temperature

        log = self._screen.apply(log_likelihood)
        log -= log.max(axis=1, keepdims=True)
        return log

    @cached_property
    def _gain_shifts(self) -> np.ndarray:
        """What each of GAINS_DB adds to a signature, [gain, link, feature]."""
        shifts = np.zeros((len(GAINS_DB), *self.coarse.mapped.shape), np.float32)
        shifts[..., : self.coarse.powers] = np.array(GAINS_DB)[:, None, None]
        return shifts if self.level_known is None else shifts * self.level_known[:, None]

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self.coarse, self.grid, self.calibration.temperature)


def _plausibility(log: np.ndarray) -> np.ndarray:
    """Return the nats that each match loses, given the coarse layer's evidence at its anchor, [window, rank]."""
    share = np.exp(log - log.max(axis=1, keepdims=True))
    return COARSE_SAY * np.log((share + LEAST_SHARE) / (1 + LEAST_SHARE))
