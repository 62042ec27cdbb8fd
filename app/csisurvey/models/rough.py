"""A rough position with no survey, from the levels at placed nodes and the law in `propagation.py`.

    level = power + exponent × gain(x) - wall factor × wall loss(x) + noise

The transmitter's power is unknown, and is integrated out with a flat prior, so only differences between nodes count.
The exponent, the wall factor and the noise's size are uncertain too, and are averaged over.
"""

import itertools

import numpy as np

from csisurvey.models.evidence import Evidence
from csisurvey.models.features import known_mean, link_levels, silent_links
from csisurvey.models.grid import Grid
from csisurvey.models.model import Fixes, Model
from csisurvey.models.posterior import DEEPEST_NATS, normalise, summarise
from csisurvey.models.propagation import EXPONENT, EXPONENT_SPREAD, distance_gain, wall_loss
from csisurvey.progress import Progress
from csisurvey.site import geometry
from csisurvey.site.layout import XY, Node, Site
from csisurvey.site.materials import wall_losses
from csisurvey.survey.dataset import Dataset, Windows, levels_known

EXPONENTS = EXPONENT + EXPONENT_SPREAD * np.array([-1, 0, 1])
WALL_FACTORS = 0.3, 0.65, 1.0  # of the materials' losses: signals also go round walls, and through their doors
# Round figures for indoor Wi-Fi, chosen with real levels among walls that were not drawn. benchmarks/rough.py says how
# often the radius holds. Larger spreads, more sharing and fewer degrees of freedom all widen it.
SPREAD_DB = 6.0  # from shadows, fading, the carrier's body and each receiver's own gain
WALL_SPREAD = 0.2  # of the walls' loss, besides
SHARED_NOISE, SHARED_WITHIN_M = 0.7, 8.0  # nodes near each other are behind much the same obstacles
DEGREES_OF_FREEDOM = 3
STOREY_M, STOREY_LOSS_DB, OTHER_FLOOR_SPREAD_DB = 3.0, 18.0, 10.0  # floors are taken to share their coordinates
DEAF_CHANCE = 0.05  # that a node hears nothing although it should


class RoughModel(Model):
    """It is never stored, since `fit` reads nothing but the plan and the data's links."""

    def __init__(self) -> None:
        super().__init__(None)

    @property
    def grid(self) -> Grid:
        return self._grid

    def fit(self, data: Dataset, site: Site, seed: int, progress: Progress) -> None:
        """Every link's node must be on the plan."""
        placed = {node.name: node for node in site.nodes}
        nodes = [placed[link.node] for link in data.links]
        self._has_level = levels_known(data.links)
        self._grid = grid = _grid_round(site, nodes)
        storey_of = {floor.id: number for number, floor in enumerate(site.floors)}
        cell_storey = np.array([storey_of[floor] for floor in grid.floor.tolist()])
        storeys = np.abs(cell_storey - np.array([storey_of[node.floor] for node in nodes])[:, None])  # [link, cell]
        walls = {floor: wall_losses(site, floor) for floor in {node.floor for node in nodes}}
        gain, loss = np.zeros((2, len(nodes), len(grid)), np.float32)
        for link, node in enumerate(nodes):
            segments, loss_db = walls[node.floor]
            offset = (grid.xy - node.xy) @ [1, 1j]
            gain[link] = distance_gain(np.abs(offset) ** 2 + (STOREY_M * storeys[link]) ** 2)
            loss[link] = wall_loss(offset, (segments - node.xy) @ [1, 1j], loss_db)
        laws = itertools.product(EXPONENTS, WALL_FACTORS)
        expected = [exponent * gain - factor * loss - STOREY_LOSS_DB * storeys for exponent, factor in laws]
        self._expected = np.stack(expected, axis=1, dtype=np.float32)  # [link, law, cell] level less power
        variance = SPREAD_DB**2 + (WALL_SPREAD * loss) ** 2 + OTHER_FLOOR_SPREAD_DB**2 * (storeys > 0)
        self._inverse_spread = (variance[:, None] ** -0.5).astype(np.float32)  # [link, 1, cell]
        at = np.column_stack(
            [np.array([node.xy for node in nodes]), [STOREY_M * storey_of[node.floor] for node in nodes]]
        )
        shared = SHARED_NOISE * np.exp(-np.linalg.norm(at[:, None] - at, axis=2) / SHARED_WITHIN_M)
        self._correlation = shared + (1 - SHARED_NOISE) * np.eye(len(nodes))

    def evidence(self, windows: Windows, grid: Grid) -> Evidence:
        levels = np.where(self._has_level, known_mean(link_levels(windows.csi), 1), np.nan)
        log = np.array(list(map(self._log_likelihood, levels, silent_links(windows))), np.float32)
        return Evidence(log, np.repeat(grid.xy[None], len(log), axis=0), {}, least_radius=1.0)

    def locate(self, windows: Windows) -> Fixes:
        return summarise(self.grid, normalise(self.evidence(windows, self.grid).log))

    def _log_likelihood(self, level: np.ndarray, silent: np.ndarray) -> np.ndarray:
        """Return [cell], with a peak of 0, for one window's levels [link].

        The n residuals r of the links that heard follow a Student t with ν degrees of freedom, the spreads σ and the
        correlation C. With ⟨a, b⟩ = (a / σ)ᵀ C⁻¹ (b / σ):

            power = ⟨1, r⟩ / ⟨1, 1⟩
            log p = -((ν + n - 1) / 2) log(ν + ⟨r - power, r - power⟩) - Σ log σ - ½ log ⟨1, 1⟩
        """
        heard = np.isfinite(level)
        if not heard.any():
            return np.zeros(len(self.grid))
        whitener = np.linalg.inv(np.linalg.cholesky(self._correlation[np.ix_(heard, heard)])).astype(np.float32)
        scale = self._inverse_spread[heard]
        residual = np.tensordot(
            whitener, (level[heard, None, None].astype(np.float32) - self._expected[heard]) * scale, 1
        )
        decibel = np.tensordot(whitener, scale, 1)  # the whitened effect of one decibel of power
        information = np.square(decibel).sum(axis=0)
        power = (decibel * residual).sum(axis=0) / information  # [law, cell]
        squares = np.square(residual - power * decibel).sum(axis=0)
        log = -(DEGREES_OF_FREEDOM + heard.sum() - 1) / 2 * np.log(DEGREES_OF_FREEDOM + squares)
        log += np.log(scale).sum(axis=0) - np.log(information) / 2
        # A silent node has less than the weakest level that was heard. (1 + tanh(0.8 z)) / 2 is near the normal CDF.
        below = (level[heard].min() - power - self._expected[silent]) * self._inverse_spread[silent]
        log += np.log(DEAF_CHANCE + (1 - DEAF_CHANCE) * (1 + np.tanh(0.8 * below)) / 2).sum(axis=0)
        likelihood = np.exp(np.maximum(log - log.max(), -DEEPEST_NATS)).sum(axis=0)
        return np.log(likelihood / likelihood.max())


def _grid_round(site: Site, nodes: list[Node]) -> Grid:
    """Cover the drawn interior of each floor that has a node, or where nothing is drawn, the area round its nodes."""
    xy: list[XY] = []
    floors: list[int] = []
    for floor in dict.fromkeys(node.floor for node in nodes):
        indoors = geometry.indoors(site, floor)
        own = [node.xy for node in nodes if node.xy and node.floor == floor]
        inside = indoors.representative_point()
        xy += own if indoors.is_empty else [(inside.x, inside.y)]
        floors += [floor] * (len(xy) - len(floors))
    return Grid.over(site, np.array(xy, float), np.array(floors))
