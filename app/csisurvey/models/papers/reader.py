"""The kinds of input that the papers' models read, and how each is measured from CSI."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.models import features
from csisurvey.models.features import known_mean, real_and_imaginary
from csisurvey.models.record import Axes, Record
from csisurvey.survey.dataset import Dataset, Windows, heard
from csisurvey.survey.lazy_csi import batches


class Block(NamedTuple):
    read: Callable[[np.ndarray, np.ndarray], np.ndarray]  # (csi, phase folds) to [..., link, a, b]
    phase: bool = False


def _shape(csi: np.ndarray) -> np.ndarray:
    decibels = features.decibels(csi)
    return decibels - known_mean(decibels, -1, keepdims=True)


def _pair_means(csi: np.ndarray) -> np.ndarray:
    return (np.abs(csi[..., :-1, :]) + np.abs(csi[..., 1:, :])) / 2


def _arrival_angles(csi: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Return arcsin(phase difference / π), which takes the antennas to be half a wavelength apart."""
    return np.arcsin(np.clip(np.angle(features.phasors(csi, folds, adjacent=True)) / np.pi, -1, 1))


BLOCKS = {
    "amplitude": Block(lambda csi, _: np.abs(csi)),
    "decibels": Block(lambda csi, _: features.decibels(csi)),
    "levels": Block(lambda csi, _: features.antenna_levels(csi)[..., None]),
    "shape": Block(lambda csi, _: _shape(csi)),
    "pair means": Block(lambda csi, _: _pair_means(csi)),
    "phasors": Block(lambda csi, folds: real_and_imaginary(features.phasors(csi, folds), -2), phase=True),
    "correlations": Block(
        lambda csi, folds: real_and_imaginary(features.correlations(csi, folds)[..., None], -2), phase=True
    ),
    "angles": Block(_arrival_angles, phase=True),
}

RECIPES: dict[str, dict[str, float]] = {
    "amplitude": {"amplitude": 1},
    "decibels": {"decibels": 1},
    "phasors": {"phasors": 1},
    "mixed": {"levels": 1, "shape": 0.1, "correlations": 0.5},
    "angles": {"angles": 1},
    "bimodal": {"pair means": 1, "angles": 1},
}
"""The blocks of each kind of input, and the weight of each."""

PHASE_OPTIONAL = {"mixed"}


class Measurements(NamedTuple):
    values: np.ndarray  # [window, packet, link, feature]; NaN where a link heard nothing
    levels: np.ndarray  # [window, link] dB; NaN likewise
    silent: np.ndarray  # [window, link]


@dataclass(frozen=True)
class Layout(Record):
    """What a survey's hardware can supply of a recipe."""

    prefix = "input."

    phase: bool  # whether there is a phase between antennas
    folds: Annotated[np.ndarray, Axes("link")]  # from `features.phase_folds`
    widths: Annotated[np.ndarray, Axes("block")]  # the features in each block of a link


@dataclass(frozen=True)
class Reader:
    recipe: str
    average: bool  # whether a window's packets are averaged into one
    layout: Layout

    @staticmethod
    def of(data: Dataset, recipe: str, average: bool) -> Reader:
        phase = features.has_phase(data.csi)
        names = _blocks(recipe, phase)
        if len(names) < len(RECIPES[recipe]) and recipe not in PHASE_OPTIONAL:
            lack = "one antenna" if np.iscomplexobj(data.csi) else "amplitudes only"
            raise SurveyError(
                f"These settings read the phase between antennas, but this survey has {lack}. "
                "Choose a model or preset that can do without it, such as the default sae or vsdl."
            )
        folds = features.phase_folds(data)
        widths = [BLOCKS[name].read(np.ones_like(data.csi[0]), folds)[0].size for name in names]
        return Reader(recipe, average, Layout(phase, folds, np.array(widths)))

    def blocks(self) -> dict[str, float]:
        """Return the blocks that the survey could supply, with their weights."""
        return _blocks(self.recipe, self.layout.phase)

    def columns(self) -> list[slice]:
        """Return where each block lies among a link's features."""
        ends = np.cumsum(self.layout.widths)
        return [slice(end - width, end) for end, width in zip(ends, self.layout.widths, strict=True)]

    def measure_survey(self, data: Dataset, rows: np.ndarray) -> Measurements:
        """Read the windows `rows` [window, packet] of a survey, a batch at a time."""
        first = self.measure(data.windows(rows[:1]))
        measured = Measurements(*(np.empty((len(rows), *column.shape[1:]), column.dtype) for column in first))
        done = 0
        for batch in batches(data.csi, rows):
            for whole, part in zip(measured, self.measure(data.windows(batch)), strict=True):
                whole[done : done + len(batch)] = part
            done += len(batch)
        return measured

    def measure(self, windows: Windows) -> Measurements:
        """Read windows. A lost packet takes its window's mean."""
        values = self._features(windows.csi)
        values[~heard(windows.csi)] = np.nan
        mean = known_mean(values, 1, keepdims=True)
        values = mean if self.average else np.where(np.isnan(values), mean, values)
        return Measurements(values, known_mean(features.link_levels(windows.csi), 1), features.silent_links(windows))

    def featureless(self, levels: np.ndarray, like: np.ndarray) -> np.ndarray:
        """Return [link, feature] for a flat spectrum with no phase, at `levels` [link] in dB. `like` is any packet."""
        values = self._features(np.ones_like(like) * 10 ** (levels[:, None, None] / 20))
        is_phase = np.repeat([BLOCKS[name].phase for name in self.blocks()], self.layout.widths)
        return np.where(is_phase, 0, values)

    def _features(self, csi: np.ndarray) -> np.ndarray:
        blocks = [BLOCKS[name].read(csi, self.layout.folds) for name in self.blocks()]
        rows = [block.reshape(*block.shape[:-2], block.shape[-2] * block.shape[-1]) for block in blocks]
        return np.concatenate(rows, axis=-1, dtype=np.float32)


def _blocks(recipe: str, phase: bool) -> dict[str, float]:
    return {name: weight for name, weight in RECIPES[recipe].items() if phase or not BLOCKS[name].phase}
