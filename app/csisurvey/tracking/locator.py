"""A trained model with all that it needs to place packets: its links, its site, and what tracking learned."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from csisurvey.errors import SurveyError
from csisurvey.models import registry
from csisurvey.models.evidence import Evidence
from csisurvey.models.familiarity import Familiarity
from csisurvey.models.grid import Grid
from csisurvey.models.model import WINDOW, Fixes, Model
from csisurvey.progress import Progress, Step, portion, silent
from csisurvey.site.layout import Floor, Node, Site
from csisurvey.survey import blobs
from csisurvey.survey.contents import Contents
from csisurvey.survey.dataset import Dataset, Link, Windows
from csisurvey.survey.items import StoredModel
from csisurvey.tracking.dot import Barriers
from csisurvey.tracking.filter import Tracker
from csisurvey.tracking.motion import Motion
from csisurvey.tracking.stillness import Stillness, usual_shape

CHUNK_VALUES = 2_000_000  # CSI values, or cells, that are worked on at once
SHAPE_PACKETS = 2000


class Header(msgspec.Struct, frozen=True):
    name: str
    preset: str
    settings: dict[str, Any]
    links: Annotated[tuple[Link, ...], msgspec.Meta(min_length=1)]
    phase: bool  # False where the survey had amplitudes only
    site: Site


@dataclass(frozen=True)
class Located:
    """A row for each window."""

    capture: np.ndarray  # [window]
    packet: np.ndarray  # [window] the dataset's row of its last packet
    fixes: Fixes
    fits: np.ndarray  # [window] False where the CSI fits nowhere in the survey


class Locator:
    def __init__(self, header: Header, model: Model, grid: Grid, familiarity: Familiarity, shape: np.ndarray) -> None:
        self._header, self._usual_shape = header, shape
        self.name, self.links, self.site = header.name, header.links, header.site
        self.model, self.grid, self.familiarity = model, grid, familiarity

    @staticmethod
    def train(
        name: str,
        data: Dataset,
        site: Site,
        preset: str = "default",
        changes: dict[str, Any] | None = None,
        seed: int = 0,
        progress: Progress = silent,
    ) -> Locator:
        """Train on every packet of `data`."""
        model = registry.create(name, preset, changes)
        if not len(data):
            raise SurveyError("There are no training packets. Capture or import some points first.")
        model.fit(data, site, seed, portion(progress, 0, 0.97))
        progress(Step(0.97, "Preparing to track"))
        grid = model.grid or Grid.over(site, data.xy, data.floor)
        floors = tuple(Floor(floor.name, id=floor.id) for floor in site.floors)
        drawn = Site(floors, site.shapes, tuple(Node(node.name) for node in site.nodes))  # no plans or addresses
        header = Header(name, preset, msgspec.to_builtins(model.settings), data.links, np.iscomplexobj(data.csi), drawn)
        shape = usual_shape(data.csi[:: -(-len(data) // SHAPE_PACKETS)])
        return Locator(header, model, grid, Familiarity.learn(data), shape)

    def to_bytes(self) -> bytes:
        arrays = {"header": np.frombuffer(msgspec.json.encode(self._header), np.uint8), "shape": self._usual_shape}
        arrays |= {f"model.{name}": array for name, array in self.model.state.items()}
        if self.model.grid is None:
            arrays |= self.grid.to_state()
        return blobs.pack(arrays | self.familiarity.to_state("familiarity."))

    @staticmethod
    def from_bytes(data: bytes) -> Locator:
        """Load a saved locator, and prove on one made-up window that its parts fit together."""
        arrays = blobs.unpack(data)
        try:
            header = msgspec.json.decode(arrays["header"].tobytes(), type=Header)
            model = registry.create(header.name, header.preset, header.settings)
            model.state = _part(arrays, "model.")
            grid = model.grid or Grid.from_state(arrays)
            familiarity = Familiarity(**_part(arrays, "familiarity."))
            locator = Locator(header, model, grid, familiarity, arrays["shape"])
            locator._prove()
        except (msgspec.MsgspecError, LookupError, ValueError, TypeError, RuntimeError, ArithmeticError) as error:
            raise SurveyError(f"The stored model is damaged ({error}). Train it again.") from error
        return locator

    def _prove(self) -> None:
        if self._usual_shape.ndim != 3 or len(self._usual_shape) != len(self.links):
            raise ValueError("its links do not match")
        csi = np.repeat(self._usual_shape[None], WINDOW, axis=0).astype(np.complex64 if self._header.phase else "f4")
        for track in (False, True):
            fixes = self.locate(Dataset.of(csi, np.zeros(WINDOW, int), self.links), track=track).fixes
            if not (np.isfinite(fixes.xy).all() and np.isin(fixes.floor, self.grid.floor).all()):
                raise ValueError("it gives no position")

    def floor_name(self, floor: int) -> str:
        return next((item.name for item in self.site.floors if item.id == floor), str(floor))

    def conform(self, data: Dataset) -> Dataset:
        """Return a dataset in the survey's form, or raise SurveyError with the way in which they differ."""
        data = data.with_links(self.links, [node.name for node in self.site.nodes])
        (antennas, subcarriers), wanted = data.csi.shape[2:], self._usual_shape.shape[1:]
        if (antennas, subcarriers) != wanted:
            raise SurveyError(
                f"The data has {antennas} antennas and {subcarriers} subcarriers, "
                f"but the survey has {wanted[0]} and {wanted[1]}."
            )
        if self._header.phase and not np.iscomplexobj(data.csi):
            raise SurveyError("The data has amplitudes only, but the model was trained on complex CSI.")
        return replace(data, csi=np.abs(data.csi)) if np.iscomplexobj(data.csi) and not self._header.phase else data

    @threadpool_limits.wrap(limits=1, user_api="blas")  # these products are too small to share out
    def locate(self, data: Dataset, window: int = WINDOW, track: bool = False, progress: Progress = silent) -> Located:
        """Place every `window` consecutive packets of each capture. With `track`, each may use its capture's past."""
        data = self.conform(data)
        grouped = np.argsort(data.capture, kind="stable")  # a file may interleave its captures
        if not 1 <= window <= np.unique(data.capture, return_counts=True)[1].max(initial=0):
            raise SurveyError(f"No capture has the {window} packets that one fix needs. Try a smaller window.")
        rows = grouped[replace(data, capture=data.capture[grouped]).window_rows(window)]
        capture, parts, fits = data.capture[rows[:, -1]], [], []
        size = max(CHUNK_VALUES // max(window * data.csi[0].size, len(self.grid)), 1)
        for first in range(0, len(rows), size):
            progress(Step(first / len(rows), "Locating"))
            windows = data.windows(rows[first : first + size])
            strangeness = self.familiarity.judge(windows).strangeness
            if not track:
                fits.append(strangeness <= 1)
                parts.append(self.model.locate(windows))
                continue
            evidence, steps = self.evidence(windows), []
            for n in range(len(windows)):
                if first + n == 0 or capture[first + n] != capture[first + n - 1]:
                    tracker = self.tracker()
                steps.append(tracker.update(windows, evidence, strangeness, n))
            xy, floor, radius90, familiar, _ = map(np.array, zip(*steps, strict=True))
            fits.append(familiar)
            parts.append(Fixes(xy, floor, radius90, evidence.extra))
        order = np.argsort(rows[:, -1])
        return Located(capture[order], rows[order, -1], Fixes.joined(parts, order), np.concatenate(fits)[order])

    def evidence(self, windows: Windows) -> Evidence:
        """Return what each window alone says about every cell."""
        return self.model.evidence(windows, self.grid)

    def tracker(self) -> Tracker:
        """Return a filter for one device that has not been seen yet."""
        return Tracker(self.grid, self._motion, self._barriers, Stillness(self._usual_shape))

    @cached_property
    def _motion(self) -> Motion:
        return Motion(self.grid)

    @cached_property
    def _barriers(self) -> Barriers:
        return Barriers(self.grid, self.site)


def _part(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def choose_model(project: Contents, name: str | None = None) -> StoredModel:
    """Return the latest stored model of a name. With none: the default model if it is stored, else the latest."""
    stored = sorted(project.models.values(), key=lambda model: (model.trained, model.id))
    if name is not None:
        registry.entry(name)
    named = [model for model in stored if model.name == (name or registry.DEFAULT_MODEL)]
    if not named and (name or not stored):
        others = f" It has: {', '.join(dict.fromkeys(model.name for model in stored))}." if stored else ""
        raise SurveyError(f"The project has no trained {f'{name} ' if name else ''}model. Train one first.{others}")
    return (named or stored)[-1]
