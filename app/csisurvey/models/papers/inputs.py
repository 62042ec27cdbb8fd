"""Windows of packets to the scaled, gapless vectors that the networks read."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.models import features
from csisurvey.models.features import known_mean
from csisurvey.models.papers.samples import Samples
from csisurvey.survey.dataset import Dataset, Windows

State = dict[str, np.ndarray]

CHUNK = 128  # windows at a time, to bound memory
STAND_INS = 3  # surveyed points whose mean stands in for an offline link
UNIT_MARGIN = 0.02  # keeps (0, 1) inputs off the ends, which a sigmoid never reaches


class Block(NamedTuple):
    read: Callable[[np.ndarray, np.ndarray], np.ndarray]  # (csi, phase folds) to [..., link, a, b]
    phase: bool = False


def _parts(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values.real, np.where(np.isnan(values), np.nan, values.imag)], axis=-2)


def _shape(csi: np.ndarray) -> np.ndarray:
    decibels = features.decibels(csi)
    return decibels - known_mean(decibels, -1, keepdims=True)


def _pair_means(csi: np.ndarray) -> np.ndarray:
    return (np.abs(csi[..., :-1, :]) + np.abs(csi[..., 1:, :])) / 2


def _arrival_angles(csi: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Take the antennas to be half a wavelength apart."""
    return np.arcsin(np.clip(np.angle(features.phasors(csi, folds, adjacent=True)) / np.pi, -1, 1))


BLOCKS = {
    "amplitude": Block(lambda csi, _: np.abs(csi)),
    "decibels": Block(lambda csi, _: features.decibels(csi)),
    "levels": Block(lambda csi, _: features.antenna_levels(csi)[..., None]),
    "shape": Block(lambda csi, _: _shape(csi)),
    "pair means": Block(lambda csi, _: _pair_means(csi)),
    "phasors": Block(lambda csi, folds: _parts(features.phasors(csi, folds)), phase=True),
    "correlations": Block(lambda csi, folds: _parts(features.correlations(csi, folds)[..., None]), phase=True),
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


class Inputs:
    """Reads windows as [window, packet, link, feature], with constants that it keeps in a model's state.

    A lost packet takes its window's mean, and a silent link reads as weaker than any that was heard. An offline link
    borrows from the surveyed points at which the other links sound most alike, so that it adds no evidence of its own.
    """

    def __init__(self, state: State, recipe: str, average: bool) -> None:
        self.state, self.recipe, self.average = state, recipe, average

    def learn(self, data: Dataset, samples: Samples, unit: bool) -> np.ndarray:
        """Set the constants from a survey and return its samples, centred or, with `unit`, inside (0, 1)."""
        state = self.state
        state["input.phase"] = np.array([features.has_phase(data.csi)])
        if len(self.blocks()) < len(RECIPES[self.recipe]) and self.recipe not in PHASE_OPTIONAL:
            lack = "one antenna" if np.iscomplexobj(data.csi) else "amplitudes only"
            raise SurveyError(
                f"These settings read the phase between antennas, but this survey has {lack}. "
                "Choose a model or preset that can do without it, such as the default sae or vsdl."
            )
        state["input.folds"] = features.phase_folds(data)
        chunks = np.split(samples.rows, range(CHUNK, len(samples.rows), CHUNK))
        parts = [self._measure(data.windows(rows)) for rows in chunks]
        values, levels, silent = (np.concatenate(part) for part in zip(*parts, strict=True))
        used = ~np.isnan(values).all(axis=(0, 1))

        state["input.quiet"] = features.silence_levels(levels)
        quiet_csi = np.ones(data.csi.shape[1:], data.csi.dtype) * 10 ** (state["input.quiet"][:, None, None] / 20)
        quiet = self._blocks_of(quiet_csi)
        state["input.widths"] = np.array([block.shape[-1] for block in quiet])
        phase = np.repeat([BLOCKS[name].phase for name in self.blocks()], state["input.widths"])
        state["input.silence"] = np.where(phase, 0, np.concatenate(quiet, axis=-1))
        self._fill_silence(values, levels, silent)

        points = samples.by_point()
        state["input.point_levels"] = np.array([known_mean(levels[point], 0) for point in points])
        state["input.point_values"] = np.array([known_mean(values[point], (0, 1)) for point in points])
        self._fill_offline(values, levels)
        self._learn_scale(values, used, unit)
        return self._scale(values)

    def read(self, windows: Windows) -> np.ndarray:
        """Return windows as the model's input. Where packets are averaged, each window has one."""
        values, levels, silent = self._measure(windows)
        self._fill_silence(values, levels, silent)
        self._fill_offline(values, levels)
        return self._scale(values)

    def blocks(self) -> dict[str, float]:
        """Return the blocks that the survey could supply, with their weights."""
        phase = self.state["input.phase"][0]
        return {name: weight for name, weight in RECIPES[self.recipe].items() if phase or not BLOCKS[name].phase}

    def columns(self) -> list[slice]:
        """Return where each block lies among a link's features."""
        ends = np.cumsum(self.state["input.widths"])
        return [slice(end - width, end) for end, width in zip(ends, self.state["input.widths"], strict=True)]

    def _blocks_of(self, csi: np.ndarray) -> list[np.ndarray]:
        blocks = [BLOCKS[name].read(csi, self.state["input.folds"]) for name in self.blocks()]
        return [block.reshape(*block.shape[:-2], block.shape[-2] * block.shape[-1]) for block in blocks]

    def _measure(self, windows: Windows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return features with NaN for links that heard nothing, levels [window, link], and which links are silent."""
        values = np.concatenate(self._blocks_of(windows.csi), axis=-1, dtype=np.float32)
        values[~features.heard(windows.csi)] = np.nan
        mean = known_mean(values, 1, keepdims=True)
        values = mean if self.average else np.where(np.isnan(values), mean, values)
        return values, known_mean(features.link_levels(windows.csi), 1), features.silent_links(windows)

    def _fill_silence(self, values: np.ndarray, levels: np.ndarray, silent: np.ndarray) -> None:
        np.copyto(values, self.state["input.silence"], where=silent[:, None, :, None])
        np.copyto(levels, self.state["input.quiet"], where=silent)

    def _fill_offline(self, values: np.ndarray, levels: np.ndarray) -> None:
        point_levels, point_values = self.state["input.point_levels"], self.state["input.point_values"]
        for window in np.flatnonzero(np.isnan(levels).any(axis=1)):
            order = np.argsort(known_mean(np.square(point_levels - levels[window]), 1))
            for link in np.flatnonzero(np.isnan(levels[window])):
                nearest = order[~np.isnan(point_levels[order, link])][:STAND_INS]
                values[window, :, link] = known_mean(point_values[nearest, link], 0)

    def _learn_scale(self, values: np.ndarray, used: np.ndarray, unit: bool) -> None:
        """Give each block one gain, so that a decibel counts the same on every link. Unused features read as 0."""
        centre = np.nan_to_num(known_mean(values, (0, 1)))
        gain = np.zeros(used.shape, np.float32)
        for columns, weight in zip(self.columns(), self.blocks().values(), strict=True):
            live = used[:, columns]
            if not live.any():
                continue
            block = values[..., columns][:, :, live]
            if unit:
                low, high = np.nanmin(block), np.nanmax(block)
                centre[:, columns], size = (low + high) / 2, (high - low) / (1 - 2 * UNIT_MARGIN)
            else:
                # A block's share of a distance follows its weight, however many features it has.
                variance = np.nanmean(np.square(block - centre[:, columns][live]))
                size = np.sqrt(variance * live.shape[1] / self.state["input.widths"][0]) / weight
            gain[:, columns] = live / (size or 1)
        self.state |= {"input.centre": centre, "input.gain": gain, "input.offset": np.array([0.5 * unit], np.float32)}

    def _scale(self, values: np.ndarray) -> np.ndarray:
        scaled = np.nan_to_num((values - self.state["input.centre"]) * self.state["input.gain"])
        return scaled + self.state["input.offset"]
