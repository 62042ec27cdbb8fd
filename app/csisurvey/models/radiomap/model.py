"""The radio map as a model: fit both layers, calibrate them, and join their evidence."""

from __future__ import annotations

from dataclasses import fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from csisurvey.errors import SurveyError
from csisurvey.models.evidence import Evidence
from csisurvey.models.features import phase_folds
from csisurvey.models.grid import Grid
from csisurvey.models.model import Fixes, HeldOut, Model
from csisurvey.models.posterior import normalise, summarise
from csisurvey.models.radiomap.calibration import DEEPEST_NATS, Calibration, calibrate
from csisurvey.models.radiomap.coarse import Coarse
from csisurvey.models.radiomap.field import places
from csisurvey.models.radiomap.fine import Fine
from csisurvey.models.radiomap.reading import Reading, power_features, readings
from csisurvey.models.radiomap.samples import Samples, sample_rows, walk_rows
from csisurvey.progress import Progress, Step, portion
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset, Windows

Part = TypeVar("Part", Coarse, Fine, Calibration)

# Another device, or a hand over the antenna, shifts every link alike.
GAINS_DB = (-9, -4.5, 0, 4.5, 9)
GAIN_CHANCES = np.array([0.01, 0.02, 0.94, 0.02, 0.01], np.float32)
THREADED_FROM_CAPTURES = 1500  # on smaller matrices, NumPy's and SciPy's thread pools only get in each other's way


class RadioMap(Model):
    def fit(self, data: Dataset, site: Site, seed: int, progress: Progress) -> None:
        """Nothing is drawn at random, so `seed` has no effect."""
        with threadpool_limits(1 if len(data.spans()) < THREADED_FROM_CAPTURES else None, "blas"):
            self._fit(data, site, progress)

    def _fit(self, data: Dataset, site: Site, progress: Progress) -> None:
        grid = Grid.over(site, data.xy, data.floor)
        rows, folds = sample_rows(data), phase_folds(data)
        signatures, prints = [], []
        for done, reading in readings(data.csi, rows):
            progress(Step(0.3 * done, "Reading fingerprints"))
            signatures.append(reading.signature(folds))
            prints.append(reading.fingerprint())
        samples = Samples.of(np.concatenate(signatures), data, rows)
        if np.isnan(samples.features).all():
            raise SurveyError("No receiver heard any of the training packets.")
        if not samples.spot.any():
            raise SurveyError("The radio map needs captures at two or more points.")

        progress(Step(0.3, "Mapping"))
        powers, nodes, cells = power_features(data.csi), _node_places(data, site), places(grid.xy, grid.floor)

        def map_of(part: Samples) -> Coarse:
            return Coarse.fit(part, powers, nodes, cells)

        coarse = map_of(samples)
        standing = ~data.walking()[rows[:, 0]]
        walked = walk_rows(data)
        prints = [np.concatenate(prints)[standing], *(r.fingerprint() for _, r in readings(data.csi, walked))]
        fine = Fine.fit(np.concatenate(prints), data, np.r_[rows[standing], walked], grid)
        calibration = calibrate(samples, grid, map_of, self.settings.folds, portion(progress, 0.4, 1))
        self.state = grid.to_state() | _arrays(coarse) | _arrays(fine) | _arrays(calibration)
        self.state |= {"folds": folds, "radius_scale": calibration.radius_scale}

    def evidence(self, windows: Windows, grid: Grid) -> Evidence:
        """Return each window's log-likelihood [window, cell], and where in each cell it would be [window, cell, 2]."""
        reading = Reading(windows.csi)
        known = windows.online | reading.heard
        log = self._coarse_evidence(reading.signature(self.state["folds"]), known)
        xy = np.repeat(self.grid.xy[None], len(log), axis=0)
        if self.settings.matching:
            # Somewhere new has the coarse layer's whole mass. Each match adds its odds of that to its own cell.
            anchors, odds = self._fine.matches(reading.fingerprint(), known)
            window, cells = np.arange(len(log))[:, None], self._fine.cell[anchors]
            elsewhere = log[window, cells]
            matched = odds + np.log(np.exp(log).sum(axis=1, keepdims=True))
            for rank in reversed(range(anchors.shape[1])):  # the best of a cell's anchors is written last
                won = np.flatnonzero(matched[:, rank] > elsewhere[:, rank])
                log[won, cells[won, rank]] = matched[won, rank]
                xy[won, cells[won, rank]] = self._fine.xy[anchors[won, rank]]
        return Evidence(log, xy, {}, self.calibration.radius_scale.item())

    def locate(self, windows: Windows) -> Fixes:
        log, xy, _, _ = self.evidence(windows, self.grid)
        fixes = summarise(self.grid, normalise(log), xy)
        return replace(fixes, radius90=fixes.radius90 * self.calibration.radius_scale)

    def leave_one_out(self) -> HeldOut:
        """Return surveyed windows' true positions and floors, and their fixes from maps made without their spots."""
        held = self.calibration
        return HeldOut(held.true_xy, held.true_floor, Fixes(held.xy, held.floor, held.radius90))

    def _coarse_evidence(self, features: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Return the tempered log-likelihood [window, cell], averaged over the device's possible powers."""
        gains = np.outer(GAINS_DB, np.arange(features.shape[-1]) < self._coarse.powers).astype(np.float32)
        shifted = (features[:, None] - gains[:, None]).reshape(-1, *features.shape[1:])
        log = self._coarse.log_likelihood(shifted, np.repeat(known, len(gains), axis=0))
        log = log.reshape(len(features), len(gains), -1) / float(self.calibration.temperature[0])
        log -= log.max(axis=(1, 2), keepdims=True)
        return np.log(GAIN_CHANCES @ np.exp(np.maximum(log, -DEEPEST_NATS)))

    def departures(self, windows: Windows, xy: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Return `Coarse.departures` for windows at known places, NaN where a link was offline."""
        reading = Reading(windows.csi)
        found = self._coarse.departures(reading.signature(self.state["folds"]), self.grid.nearest(xy, floor))
        found[~(windows.online | reading.heard)] = np.nan
        return found

    @cached_property
    def grid(self) -> Grid:
        return Grid.from_state(self.state)

    @cached_property
    def _coarse(self) -> Coarse:
        return self._part(Coarse)

    @cached_property
    def _fine(self) -> Fine:
        return self._part(Fine)

    @cached_property
    def calibration(self) -> Calibration:
        return self._part(Calibration)

    def _part(self, kind: type[Part]) -> Part:
        return kind(*(self.state[f"{kind.__name__.lower()}.{field.name}"] for field in fields(kind)))


def _arrays(part: Any) -> dict[str, np.ndarray]:
    return {f"{type(part).__name__.lower()}.{field.name}": getattr(part, field.name) for field in fields(part)}


def _node_places(data: Dataset, site: Site) -> np.ndarray:
    """Return the place of each link's node, [link, 3]; NaN where it is not on the plan."""
    placed = {node.name: (*node.xy, node.floor) for node in site.nodes if node.xy}
    found = np.array([placed.get(link.node, (np.nan,) * 3) for link in data.links], float)
    return places(found[:, :2], found[:, 2])
