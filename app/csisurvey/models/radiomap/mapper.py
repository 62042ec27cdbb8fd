"""What every coarse map of one survey shares, whichever of its spots are held out."""

from collections.abc import Sequence

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.models.grid import Grid
from csisurvey.models.radiomap.coarse import Coarse
from csisurvey.models.radiomap.field import node_coordinates
from csisurvey.models.radiomap.observations import Observations
from csisurvey.models.radiomap.reading import feature_kinds, power_features
from csisurvey.models.radiomap.walls import nodes_among_walls
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Link
from csisurvey.survey.lazy_csi import Csi

FEW_SPOTS = 6  # up to which path loss alone placed held-out points best, on real and ray-traced sites


class Mapper:
    def __init__(self, observed: Observations, links: Sequence[Link], csi: Csi, site: Site, grid: Grid) -> None:
        """Of the survey's `csi`, only the type and the shape of a packet are read."""
        if np.isnan(observed.features).all():
            raise SurveyError("No receiver heard any of the training packets.")
        if observed.samples.spot_count < 2:
            raise SurveyError("The radio map needs captures at two or more points.")
        self.grid = grid
        self._powers, self._kinds = power_features(csi), feature_kinds(csi)
        self._nodes = nodes_among_walls(observed, node_coordinates(links, site), site, grid)
        self._trend_only = observed.samples.spot_count <= FEW_SPOTS and all(link.level_known for link in links)

    def fit(self, part: Observations) -> Coarse:
        """Map some of the survey's observations onto the grid."""
        return Coarse.fit(part, self._powers, self._kinds, self._nodes, self.grid, self._trend_only)
