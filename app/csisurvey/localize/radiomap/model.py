"""The radio map as a model: fit the layers, calibrate them on held-out spots, and locate."""

from __future__ import annotations

from dataclasses import fields, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from csisurvey.errors import SurveyError
from csisurvey.localize.features import phase_folds
from csisurvey.localize.grid import Grid
from csisurvey.localize.model import Fixes, Model
from csisurvey.localize.posterior import normalise, summarise
from csisurvey.localize.radiomap.coarse import Coarse
from csisurvey.localize.radiomap.field import places
from csisurvey.localize.radiomap.samples import Samples, sample_rows
from csisurvey.localize.radiomap.signature import power_features, signature
from csisurvey.progress import Progress, Step
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset, Windows

CHUNK_VALUES = 200_000
TEMPERATURE = 1.3


class RadioMap(Model):
    def fit(self, data: Dataset, site: Site, seed: int, progress: Progress) -> None:
        grid = Grid.over(site, data.xy, data.floor)
        rows, folds, powers = sample_rows(data), phase_folds(data), power_features(data.csi)
        chunks = np.array_split(rows, min(-(-rows.size * data.csi[0].size // CHUNK_VALUES), len(rows)))
        samples = Samples.of(np.concatenate([signature(data.csi[chunk], folds) for chunk in chunks]), data, rows)
        spots = places(*samples.spots())
        if len(spots) < 2:
            raise SurveyError("The radio map needs captures at two or more points.")
        placed = {node.name: places(np.array([node.xy]), np.array([node.floor]))[0] for node in site.nodes if node.xy}
        nodes = np.array([placed.get(link.node, np.full(3, np.nan)) for link in data.links])
        cells = places(grid.xy, grid.floor)
        coarse = Coarse.fit(samples, powers, nodes, cells)
        count = min(self.settings.folds, len(spots))
        fold = (np.argsort(KDTree(spots, leafsize=1).indices) % count)[samples.spot]
        xy, floor, radius = np.zeros_like(samples.xy), samples.floor.copy(), np.zeros(len(fold))
        for n in range(count):
            progress(Step(n / count, "Calibrating"))
            out = fold == n
            log = Coarse.fit(samples[~out], powers, nodes, cells).log_likelihood(
                samples.features[out], samples.known[out], powers
            )
            fixes = summarise(grid, normalise(log / TEMPERATURE))
            xy[out], floor[out], radius[out] = fixes.xy, fixes.floor, fixes.radius90
        scale = np.quantile(np.linalg.norm(xy - samples.xy, axis=1) / radius, 0.9)
        self.state = grid.to_state() | {f"coarse.{f.name}": getattr(coarse, f.name) for f in fields(coarse)}
        self.state |= {"folds": folds, "radius_scale": np.array([scale])}
        self.state |= {
            "true_xy": samples.xy,
            "true_floor": samples.floor,
            "xy": xy,
            "floor": floor,
            "radius": radius * scale,
        }

    @cached_property
    def grid(self) -> Grid:
        return Grid.from_state(self.state)

    @cached_property
    def _coarse(self) -> Coarse:
        return Coarse(*(self.state[f"coarse.{f.name}"] for f in fields(Coarse)))

    def evidence(self, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
        features = signature(windows.csi, self.state["folds"])
        log = self._coarse.log_likelihood(
            features, windows.online | ~np.isnan(features[..., 0]), power_features(windows.csi)
        )
        return log / TEMPERATURE, np.broadcast_to(self.grid.xy, (*log.shape, 2))

    def log_likelihood(self, windows: Windows) -> np.ndarray:
        return self.evidence(windows)[0]

    def locate(self, windows: Windows) -> Fixes:
        log, xy = self.evidence(windows)
        fixes = summarise(self.grid, normalise(log), xy)
        return replace(fixes, radius90=fixes.radius90 * self.state["radius_scale"])

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray, Fixes]:
        s = self.state
        return s["true_xy"], s["true_floor"], Fixes(s["xy"], s["floor"], s["radius"])
