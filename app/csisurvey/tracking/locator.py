"""A trained model with all that it needs to place packets: its links, its site, and what tracking learned."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from csisurvey.errors import SurveyError
from csisurvey.models import registry
from csisurvey.models.evidence import Evidence
from csisurvey.models.grid import Grid
from csisurvey.models.model import WINDOW, Fixes, Model
from csisurvey.models.radiomap.familiarity import Verdict
from csisurvey.models.radiomap.model import RadioMap
from csisurvey.models.radiomap.settings import ACCOMPANYING
from csisurvey.models.record import Arrays, matching
from csisurvey.progress import Progress, Step, portion, silent
from csisurvey.site.layout import PASSAGES, Floor, Node, Shape, Site
from csisurvey.survey import blobs
from csisurvey.survey.contents import Contents
from csisurvey.survey.dataset import Dataset, Link, Windows
from csisurvey.survey.items import StoredModel
from csisurvey.survey.windows import at_most
from csisurvey.tracking.body import LevelMap
from csisurvey.tracking.calibration.alignment import aligned
from csisurvey.tracking.calibration.calibrator import Calibrator
from csisurvey.tracking.calibration.comparison import Comparison
from csisurvey.tracking.calibration.offsets import Layout
from csisurvey.tracking.calibration.state import SharedCalibration
from csisurvey.tracking.captures import track_captures
from csisurvey.tracking.device import Device
from csisurvey.tracking.dot import Barriers
from csisurvey.tracking.faults.agreement import Agreement
from csisurvey.tracking.faults.fault import Fault
from csisurvey.tracking.faults.watch import ReceiverWatch
from csisurvey.tracking.filter import Tracker
from csisurvey.tracking.measured import Measured, require_same_channels
from csisurvey.tracking.motion import Motion
from csisurvey.tracking.stillness import usual_shape

FITTING_SHARE = 0.95  # of the progress bar, for the model itself
CHUNK_VALUES = 2_000_000  # CSI values, or cells, that are worked on at once
SHAPE_PACKETS = 2000  # that the hardware's usual shape is averaged over: more are steadier, and slower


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
    faults: tuple[tuple[Fault, ...], ...]  # [window] the receivers known to be faulty by then; only tracking finds any


class Checks(NamedTuple):
    """What new packets are compared with, whatever the model."""

    measured: Measured
    usual_shape: np.ndarray  # [link, antenna, subcarrier], for `MovementSensor`


class Locator:
    def __init__(self, header: Header, model: Model, grid: Grid, checks: Checks, radio_map: RadioMap | None) -> None:
        self._header = header
        self._checks = checks
        self.name = header.name
        self.links = header.links
        self.site = header.site
        self.model = model
        self.grid = grid
        # On `grid`. It is the model itself for the radio map, and None where no map could be fitted.
        self.map = radio_map
        self.notes: tuple[str, ...] = ()  # what the user should know about how it was trained or loaded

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
        """Train on every packet of `data`, once its changes of hardware have been taken out."""
        model = registry.create(name, preset, changes)
        if not len(data):
            raise SurveyError("There are no training packets. Capture or import some points first.")
        measured = Measured.of(data)
        if np.iscomplexobj(data.csi) and not measured.phase.any():
            data = data.converted(np.abs)
        notes_before = len(data.notes)
        data = aligned(data, site)
        model.fit(data, site, seed, portion(progress, 0, FITTING_SHARE))
        progress(Step(FITTING_SHARE, "Preparing to track"))
        grid = model.grid or Grid.over_survey(site, data)
        radio_map = model if isinstance(model, RadioMap) else None
        if radio_map is None:
            with suppress(SurveyError):  # a single point makes no map, though some models accept it
                radio_map = RadioMap.accompanying(data, site, grid, portion(progress, FITTING_SHARE, 1))
        floors = tuple(Floor(floor.name, id=floor.id) for floor in site.floors)
        drawn = Site(floors, site.shapes, tuple(Node(node.name) for node in site.nodes))  # no plans or addresses
        header = Header(name, preset, msgspec.to_builtins(model.settings), data.links, np.iscomplexobj(data.csi), drawn)
        shape = usual_shape(data[at_most(len(data), SHAPE_PACKETS)].csi)
        locator = Locator(header, model, grid, Checks(measured, shape), radio_map)
        locator.notes = data.notes[notes_before:]
        return locator

    @property
    def is_complete(self) -> bool:
        """Whether it has all that this version stores with a model."""
        return self.map is not None and self.map.familiarity is not None

    def completed(self, data: Dataset, site: Site) -> Locator:
        """Return a locator with the missing parts fitted to the model's own survey, given in its own coordinates."""
        radio_map = RadioMap.accompanying(self.conform(data), site, self.grid, silent)
        return Locator(self._header, self.model, self.grid, self._checks, radio_map)

    def with_passages(self, ends: Sequence[Shape]) -> Locator:
        """Return a locator that tracks by these stairs and lifts, which are in its own coordinates."""
        shapes = (*(shape for shape in self.site.shapes if shape.kind not in PASSAGES), *ends)
        header = msgspec.structs.replace(self._header, site=msgspec.structs.replace(self.site, shapes=shapes))
        return Locator(header, self.model, self.grid, self._checks, self.map)

    def to_bytes(self) -> bytes:
        measured, shape = self._checks
        arrays = {"header": np.frombuffer(msgspec.json.encode(self._header), np.uint8), "shape": shape}
        arrays |= {f"model.{name}": array for name, array in self.model.state.items()}
        if self.map and self.map is not self.model:
            arrays |= {f"map.{name}": array for name, array in self.map.state.items() if not name.startswith("grid.")}
        if self.model.grid is None:
            arrays |= self.grid.to_arrays()
        return blobs.pack(arrays | measured.to_arrays())

    @staticmethod
    def from_bytes(data: bytes) -> Locator:
        """Load a saved locator, and prove on one made-up window that its parts fit together."""
        arrays = blobs.unpack(data)
        try:
            header = msgspec.json.decode(arrays["header"].tobytes(), type=Header)
            model = registry.create(header.name, header.preset, header.settings)
            model.restore(dict(matching(arrays, "model.*")))
            checks = Checks(_measured(header, arrays), arrays["shape"])
            grid = model.grid or Grid.from_arrays(arrays)
            locator = Locator(header, model, grid, checks, _radio_map(model, grid, arrays))
            locator._prove()
        except (msgspec.MsgspecError, LookupError, ValueError, TypeError, RuntimeError, ArithmeticError) as error:
            raise SurveyError(f"The stored model is damaged ({error}). Train it again.") from error
        return locator

    def _prove(self) -> None:
        shape = self._checks.usual_shape
        if shape.ndim != 3 or len(shape) != len(self.links):
            raise ValueError("its links do not match")
        if shape.shape != self._checks.measured.presence.shape:
            raise ValueError("its antennas and subcarriers do not match")
        csi = np.full((WINDOW, *shape.shape), 1 + 1j, np.complex64)
        for track in (False, True):
            fixes = self.locate(Dataset.of(csi, np.zeros(WINDOW, int), self.links), track=track).fixes
            if not (np.isfinite(fixes.xy).all() and np.isin(fixes.floor, self.grid.floor).all()):
                raise ValueError("it gives no position")

    def floor_name(self, floor: int) -> str:
        return next((item.name for item in self.site.floors if item.id == floor), str(floor))

    def conform(self, data: Dataset) -> Dataset:
        """Return a dataset in the survey's form, or raise SurveyError with the way in which they differ."""
        require_same_channels(data.links, self.links)
        data = data.with_links(self.links, [node.name for node in self.site.nodes])
        data = self._checks.measured.conform(data)
        return replace(data, csi=np.asarray(data.csi, np.complex64) if self._header.phase else np.real(data.csi))

    @threadpool_limits.wrap(limits=1, user_api="blas")  # these products are too small to share out
    def locate(
        self,
        data: Dataset,
        window: int = WINDOW,
        track: bool = False,
        progress: Progress = silent,
        smooth: bool = False,
    ) -> Located:
        """Place every `window` consecutive packets of each capture.

        With `track`, each may use its capture's past. With `smooth`, it may use the whole capture.
        """
        data = self.conform(data)
        grouped = np.argsort(data.capture, kind="stable")  # a file may interleave its captures
        if not 1 <= window <= np.unique(data.capture, return_counts=True)[1].max(initial=0):
            raise SurveyError(f"No capture has the {window} packets that one fix needs. Try a smaller window.")
        rows = grouped[replace(data, capture=data.capture[grouped]).window_rows(window)]
        if track or smooth:
            fixes, fits, faults = track_captures(data, rows, self.device, smooth, progress)
        else:
            fixes, fits = self._alone(data, rows, progress)
            faults = [()] * len(rows)
        order = np.argsort(rows[:, -1])
        last = rows[order, -1]
        in_order = tuple(faults[window] for window in order)
        return Located(data.capture[last], last, Fixes.joined([fixes], order), fits[order], in_order)

    def _alone(self, data: Dataset, rows: np.ndarray, progress: Progress) -> tuple[Fixes, np.ndarray]:
        """Place each of the windows `rows` on its own, and say whether it fits the survey."""
        parts, fits = [], []
        size = max(CHUNK_VALUES // max(rows.shape[1] * data.csi[0].size, len(self.grid)), 1)
        for first in range(0, len(rows), size):
            progress(Step(first / len(rows), "Locating"))
            windows = data.windows(rows[first : first + size])
            fits.append(self.judge(windows).strangeness <= 1)
            parts.append(self.model.locate(windows))
        return Fixes.joined(parts, np.arange(len(rows))), np.concatenate(fits)

    def device(self, calibration: SharedCalibration | None = None, name: str = "") -> Device:
        """Return the means to follow one transmitter, which reads and teaches `calibration` under its `name`.

        With none given, it starts from the survey's own state and shares nothing.
        """
        shared = calibration or SharedCalibration()
        calibrator = Calibrator(self._comparison, shared, name) if self._comparison else None
        watch = ReceiverWatch(self._agreement, shared) if self._agreement else None
        return Device(self.model, self.grid, self.judge, self.tracker(), calibrator, watch)

    def evidence(self, windows: Windows) -> Evidence:
        """Return what each window alone says about every cell."""
        return self.model.evidence(windows, self.grid)

    def judge(self, windows: Windows) -> Verdict:
        """Say whether each window alone fits anywhere in the survey. With no map, all do."""
        return self.map.judge(windows) if self.map else Verdict.unchecked(len(windows))

    def tracker(self) -> Tracker:
        """Return a filter for one device that has not been seen yet."""
        return Tracker(self._motion, self._barriers, self._checks.usual_shape, self._levels)

    @cached_property
    def _levels(self) -> LevelMap | None:
        return LevelMap(self.map, self.map is self.model) if self.map else None

    @cached_property
    def _comparison(self) -> Comparison | None:
        return Comparison(self.map, Layout(self.links, self._checks.measured)) if self.map else None

    @cached_property
    def _agreement(self) -> Agreement | None:
        return Agreement(self.map, Layout(self.links, self._checks.measured)) if self.map else None

    @cached_property
    def _motion(self) -> Motion:
        return Motion(self.grid)

    @cached_property
    def _barriers(self) -> Barriers:
        return Barriers(self.grid, self.site)


def _radio_map(model: Model, grid: Grid, arrays: Arrays) -> RadioMap | None:
    """Load the map that is stored beside a model. Format version 1 stored none."""
    if state := dict(matching(arrays, "map.*")):
        radio_map = RadioMap(ACCOMPANYING)
        radio_map.restore(state | grid.to_arrays())
        return radio_map
    return model if isinstance(model, RadioMap) else None


def _measured(header: Header, arrays: Arrays) -> Measured:
    """Load what the survey measured. A model of format version 1 knows only which of its links had phase."""
    if any(name.startswith(Measured.prefix) for name in arrays):
        return Measured.from_arrays(arrays)
    phase = np.array([header.phase and link.phase for link in header.links])
    return Measured(phase, np.full(arrays["shape"].shape, np.nan))


def choose_model(project: Contents, name: str | None = None) -> StoredModel:
    """Return the latest stored model of a name. With none: the default model if it is stored, else the latest."""
    stored = sorted(project.models.values(), key=lambda model: (model.trained, model.id))
    if name is not None:
        registry.entry(name)
    named = [model for model in stored if model.name == (name or registry.DEFAULT_MODEL)]
    if named:
        return named[-1]
    if stored and name is None:
        return stored[-1]
    wanted = f"{name} model" if name else "model"
    others = f" It has: {', '.join(dict.fromkeys(model.name for model in stored))}." if stored else ""
    raise SurveyError(f"The project has no trained {wanted}. Train one first.{others}")
