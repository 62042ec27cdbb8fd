"""What FILA, EZ and SpotFi share: a few constants for each link give a likelihood for every cell.

The fix is the posterior's geometric median. As in the radio map, refits without some points set the likelihood's
temperature and the scale of the radius.

This takes the place of a least-squares trilateration. The walls' loss is ignored. An offline link is left out, and so
is an unplaced node where the model needs placed ones.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.models.cited.ranges import Ranges
from csisurvey.models.evidence import Evidence
from csisurvey.models.features import known_mean, silence_levels
from csisurvey.models.grid import Grid
from csisurvey.models.held_out import clear_of
from csisurvey.models.model import Fixes, Model
from csisurvey.models.pooled_law import USUAL_SHADOWING_DB, Law
from csisurvey.models.posterior import normalise, summarise, tempered
from csisurvey.models.radiomap.calibration import LEAST_RADIUS_SCALE, assign_folds, fitted_temperature
from csisurvey.models.radiomap.observations import Observations, map_samples
from csisurvey.models.radiomap.pathloss import distance_gains
from csisurvey.models.radius import fitted_scale
from csisurvey.parallel import one_blas_thread
from csisurvey.progress import Progress, Step
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset, Windows
from csisurvey.survey.lazy_csi import batches
from csisurvey.survey.windows import spread

MOST_WINDOWS = 2000  # of a survey, which are shared between its spots: more barely change a few constants
TESTED_WINDOWS = 400  # more steady the radius, and each is scored in every cell
MEASURING_SHARE = 0.5  # of the progress bar

LawOf = Callable[[np.ndarray, np.ndarray, np.ndarray, int], tuple[Law, np.ndarray]]
"""Fits one floor, given its spots [spot, 2], their levels [spot, link], the numbers of those links, and its id.

It returns the law, and the positions of its sources [source, 2].
"""


class Geometric(Model):
    cells: Grid
    ranges: Ranges
    temperature: float
    radius_scale: float

    @property
    def grid(self) -> Grid:
        return self.cells

    @abstractmethod
    def learn_links(self, data: Dataset, site: Site) -> None:
        """Learn what `measure` needs to know, without using any position, or raise SurveyError."""

    @abstractmethod
    def measure(self, csi: np.ndarray) -> np.ndarray:
        """Read windows of CSI as [window, link, feature]. The first is a level in dB, and NaN if nothing was heard."""

    @abstractmethod
    def learn(self, observed: Observations) -> None:
        """Fit the constants afresh, to a survey or a part of it."""

    def log_likelihood(self, features: np.ndarray, listening: np.ndarray) -> np.ndarray:
        """Return [window, cell]."""
        return self.ranges.log_likelihood(features[..., 0], listening)

    def columns(self, features: np.ndarray, fixes: Fixes) -> dict[str, np.ndarray]:
        """Return what goes with the fixes as `extra`."""
        return {}

    def fit(self, data: Dataset, site: Site, seed: int, progress: Progress) -> None:
        """Nothing is drawn at random, so `seed` has no effect."""
        with one_blas_thread():
            self.cells = Grid.over_survey(site, data)
            observed = self._observe(data, site, progress)
            self._calibrate(observed, progress)
            self.learn(observed)

    def evidence(self, windows: Windows, grid: Grid) -> Evidence:
        log, fixes = self._place(windows)
        return Evidence(log, np.repeat(grid.xy[None], len(log), axis=0), fixes.extra, self.radius_scale)

    def locate(self, windows: Windows) -> Fixes:
        return self._place(windows)[1]

    def fit_ranges(self, observed: Observations, used: np.ndarray, law_of: LawOf) -> Ranges:
        """Fit a law on each floor to the `used` [link]. Where a link never listened, any surveyed level may come."""
        grid, samples = self.grid, observed.samples
        measured = observed.features[..., 0]
        used = used & ~np.isnan(measured).all(axis=0)
        levels = observed.levels()
        with np.errstate(invalid="ignore"):  # NaN where a link was not listening
            means = np.where(used, levels.spot_means(levels.features)[..., 0], np.nan)
        usual = np.nan_to_num(known_mean(means, 0))
        scatter = np.sqrt(np.nan_to_num(known_mean(np.square(means - usual), 0)) + USUAL_SHADOWING_DB**2)
        expected_db, spread_db = (
            np.repeat(each[:, None].astype(np.float32), len(grid), 1) for each in (usual, scatter)
        )
        for floor in np.unique(samples.spot_floor).tolist():
            spots, cells = samples.spot_floor == floor, grid.floor == floor
            if len(links := np.flatnonzero(~np.isnan(means[spots]).all(axis=0))):
                law, sources = law_of(samples.spot_xy[spots], means[np.ix_(spots, links)], links, floor)
                own = np.ix_(links, cells)
                expected_db[own], spread_db[own] = law.predict(distance_gains(grid.xy[cells], sources))
        return Ranges(expected_db, spread_db, np.where(used, silence_levels(measured), np.nan))

    def _place(self, windows: Windows) -> tuple[np.ndarray, Fixes]:
        """Return the tempered log-likelihood [window, cell], and the fixes."""
        features = self.measure(windows.csi)
        log = tempered(self.log_likelihood(features, windows.online), self.temperature)
        fixes = summarise(self.grid, normalise(log))
        # Where no link had a say, the belief is the whole floor, and there is no likelihood to correct.
        scale = np.where(np.ptp(log, axis=1) > 0, self.radius_scale, 1)
        return log, replace(fixes, radius90=fixes.radius90 * scale, extra=self.columns(features, fixes))

    def _observe(self, data: Dataset, site: Site, progress: Progress) -> Observations:
        samples = map_samples(data)
        if samples.spot_count < 2:
            raise SurveyError("Training needs at least two surveyed points, and this survey has one.")
        samples = samples.thinned(max(MOST_WINDOWS // samples.spot_count, 1))
        if not data.heard_any(samples.rows):
            raise SurveyError("No receiver heard any of the training packets.")
        self.learn_links(data, site)
        features = []
        parts = batches(data.csi, samples.rows)
        for done, rows in enumerate(parts):
            progress(Step(MEASURING_SHARE * done / len(parts), "Measuring each link"))
            features.append(self.measure(data.csi[rows]))
        return Observations(samples, np.concatenate(features), data.listening(samples.rows))

    def _calibrate(self, observed: Observations, progress: Progress) -> None:
        samples, grid = observed.samples, self.grid
        fold, piece_count = assign_folds(samples, self.settings.folds)
        tested = spread(len(samples), TESTED_WINDOWS)
        log = np.zeros((len(tested), len(grid)), np.float32)  # a window that nothing is left to place may be anywhere
        for number in np.unique(fold[tested]).tolist():
            done = number / (fold.max() + 1)
            progress(Step(MEASURING_SHARE + (1 - MEASURING_SHARE) * done, "Testing on held-out points"))
            if len((rest := observed[clear_of(samples, fold == number)]).samples):
                self.learn(rest)
                out = fold[tested] == number
                log[out] = self.log_likelihood(observed.features[tested[out]], observed.listening[tested[out]])
        log -= log.max(axis=1, keepdims=True)
        true_xy = samples.xy[tested]
        self.temperature = fitted_temperature(log, grid.nearest(true_xy, samples.floor[tested]), piece_count)
        fixes = summarise(grid, normalise(tempered(log, self.temperature)))
        needed = np.linalg.norm(fixes.xy - true_xy, axis=1) / fixes.radius90
        self.radius_scale = max(fitted_scale(needed, piece_count), LEAST_RADIUS_SCALE)


def law_from_nodes(nodes: np.ndarray) -> LawOf:
    """Return the means to fit laws whose sources are known. `nodes` [link, 3] are site coordinates."""

    def law_of(xy: np.ndarray, levels: np.ndarray, links: np.ndarray, floor: int) -> tuple[Law, np.ndarray]:
        sources = nodes[links, :2]
        return Law.fit(distance_gains(xy, sources), levels, np.where(np.eye(len(links)), 0, -np.inf)), sources

    return law_of
