"""EZ: a log-distance law whose sources and constants are all unknown. It reads levels alone, and no placed node.

With the setting `labels`, only some points of each floor keep their positions. The others are solved for with the laws,
by expectation-maximisation: each is spread over the cells that explain its levels, and the laws are fitted again.

After Chintalapudi, Iyer and Padmanabhan, “Indoor Localization Without the Pain”, whose case is `labels` = 3. By default
every point keeps its position, since solved points helped at some sites and did harm at others. In place of the paper's
genetic algorithm, a lattice of sources is tried for each link, and averaged by marginal likelihood. Its estimate of
each device's gain is left to `tracking/calibration/`.
"""

from typing import Annotated

import numpy as np
from scipy.spatial.distance import cdist

from csisurvey.models.cited.geometric import Geometric
from csisurvey.models.cited.needs import links_with_level
from csisurvey.models.cited.ranges import Ranges
from csisurvey.models.features import known_mean, link_levels
from csisurvey.models.pooled_law import Law
from csisurvey.models.posterior import DRAWS, draw, normalise
from csisurvey.models.radiomap.observations import Observations
from csisurvey.models.radiomap.pathloss import distance_gains, lattice_round
from csisurvey.models.record import Axes
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.windows import at_most

ROUNDS = 3  # of expectation-maximisation: with more, the positions drift towards wherever the law fits best
POSITIONS = 8  # drawn for each unlabelled point: a single best one would draw the whole survey inwards
MOST_UNLABELLED = 300  # of a floor: more add little but time
MOST_CANDIDATES = 1000  # cells that an unlabelled point may be in: more are finer, and slower


class Ez(Geometric):
    level_known: Annotated[np.ndarray, Axes("link")]

    def learn_links(self, data: Dataset, site: Site) -> None:
        self.level_known = links_with_level(data)

    def measure(self, csi: np.ndarray) -> np.ndarray:
        return known_mean(link_levels(csi), 1)[..., None]

    def learn(self, observed: Observations) -> None:
        self.ranges = self.fit_ranges(observed, self.level_known, self._solve)

    def _solve(self, xy: np.ndarray, levels: np.ndarray, links: np.ndarray, floor: int) -> tuple[Law, np.ndarray]:
        cells = self.grid.xy[self.grid.floor == floor]
        sources = lattice_round(cells)
        anywhere = np.zeros((len(sources), len(links)))
        heard = ~np.isnan(levels).all(axis=1)
        xy, levels = xy[heard], levels[heard]
        labelled = _far_apart(xy, self.settings.labels or len(xy))
        gains = distance_gains(xy[labelled], sources)
        law = Law.fit(gains, levels[labelled], anywhere)
        if labelled.all():
            return law, sources
        cell_gains, unlabelled = distance_gains(cells[at_most(len(cells), MOST_CANDIDATES)], sources), levels[~labelled]
        unlabelled = unlabelled[at_most(len(unlabelled), MOST_UNLABELLED)]
        every_level = np.r_[levels[labelled], np.repeat(unlabelled, POSITIONS, axis=0)]
        weights = np.where(np.arange(len(every_level)) < labelled.sum(), 1, 1 / POSITIONS)[:, None]
        for _ in range(ROUNDS):
            ranges = Ranges(*law.predict(cell_gains), silence_db=np.zeros(len(links)))
            drawn = draw(normalise(ranges.log_likelihood(unlabelled, ~np.isnan(unlabelled))))
            solved = cell_gains[drawn[:, (2 * np.arange(POSITIONS) + 1) * DRAWS // (2 * POSITIONS)].ravel()]
            law = Law.fit(np.r_[gains, solved], every_level, anywhere, weights)
        return law, sources


def _far_apart(xy: np.ndarray, count: int) -> np.ndarray:
    """Mark `count` of the positions [n, 2], each the furthest from those before it, as a site's entrances would be."""
    if count >= len(xy):
        return np.ones(len(xy), bool)
    chosen = np.zeros(len(xy), bool)
    distance = np.linalg.norm(xy - xy.mean(axis=0), axis=1)
    for _ in range(count):
        chosen[distance.argmax()] = True
        distance = cdist(xy, xy[chosen]).min(axis=1)
    return chosen
