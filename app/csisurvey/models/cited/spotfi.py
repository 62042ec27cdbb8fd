"""SpotFi: the direct path's angle of arrival at each placed receiver, joined with ranges from the signal level.

`antenna_rows.py` calibrates the antennas, `music.py` finds the direct path, and `bearings.py` turns it into a bearing.

After Kotaru, Joshi, Bharadia and Katti, “SpotFi: Decimeter Level Localization Using WiFi”. Our build learns each row's
order, offsets, heading and spacing from the survey. It also favours the strongest cluster as the direct path. A
receiver whose phase jumps between packets, as the Intel 5300's does at 2.4 GHz, gives only its level.
"""

from dataclasses import replace
from typing import Annotated

import numpy as np

from csisurvey.models.cited.antenna_rows import AntennaRows
from csisurvey.models.cited.bearings import Bearings
from csisurvey.models.cited.geometric import Geometric, law_from_nodes
from csisurvey.models.cited.music import DirectPath
from csisurvey.models.cited.needs import placed_nodes
from csisurvey.models.features import known_mean, link_levels
from csisurvey.models.fixes import BEARING_PREFIX, Fixes
from csisurvey.models.radiomap.field import node_coordinates
from csisurvey.models.radiomap.observations import Observations
from csisurvey.models.record import Axes
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset, levels_known


class SpotFi(Geometric):
    nodes: Annotated[np.ndarray, Axes("link", 3)]  # site coordinates; NaN where not placed
    level_known: Annotated[np.ndarray, Axes("link")]
    rows: AntennaRows
    names: Annotated[np.ndarray, Axes("row")]  # of the rows' nodes
    bearings: Bearings

    def learn_links(self, data: Dataset, site: Site) -> None:
        rows = AntennaRows.find(data)
        placed = ~np.isnan(placed_nodes(data, site, np.isin(np.arange(len(data.links)), rows.link))[rows.link, 0])
        self.rows = replace(rows, link=rows.link[placed], order=rows.order[placed], correction=rows.correction[placed])
        self.names = np.array([data.links[link].node for link in self.rows.link])
        self.nodes = node_coordinates(data.links, site)
        self.level_known = levels_known(data.links)

    def measure(self, csi: np.ndarray) -> np.ndarray:
        """Return each link's level, followed by its `DirectPath` where it has a row of antennas."""
        features = np.full((len(csi), csi.shape[2], 1 + len(DirectPath._fields)), np.nan, np.float32)
        features[..., 0] = known_mean(link_levels(csi), 1)
        for row, link in enumerate(self.rows.link):
            features[:, link, 1:] = np.stack(self.rows.direct_path(row, csi), axis=1)
        return features

    def learn(self, observed: Observations) -> None:
        ranged = self.level_known & ~np.isnan(self.nodes[:, 0])
        self.ranges = self.fit_ranges(observed, ranged, law_from_nodes(self.nodes))
        paths, nodes = self._paths(observed.features), self.nodes[self.rows.link]
        self.bearings = Bearings.fit(observed.samples, paths, nodes, self.grid, self.settings.spacing)

    def log_likelihood(self, features: np.ndarray, listening: np.ndarray) -> np.ndarray:
        return super().log_likelihood(features, listening) + self.bearings.log_likelihood(self._paths(features))

    def columns(self, features: np.ndarray, fixes: Fixes) -> dict[str, np.ndarray]:
        steps = fixes.xy[:, None] - self.nodes[self.rows.link, :2]
        cells = self.grid.nearest(fixes.xy, fixes.floor)
        angles = self.bearings.angles(self._paths(features), cells, np.arctan2(steps[..., 1], steps[..., 0]))
        return {BEARING_PREFIX + name: np.degrees(own) % 360 for name, own in zip(self.names, angles.T, strict=True)}

    def _paths(self, features: np.ndarray) -> DirectPath:
        return DirectPath(features[:, self.rows.link, 1], features[:, self.rows.link, 2])
