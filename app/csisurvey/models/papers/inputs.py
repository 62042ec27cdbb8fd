"""Windows of packets to the scaled, gapless vectors that the networks read."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Annotated, NamedTuple

import numpy as np

from csisurvey.models.features import known_mean, silence_levels
from csisurvey.models.papers.reader import Measurements, Reader
from csisurvey.models.record import Axes, Record, SavedAs
from csisurvey.survey.dataset import Dataset, Windows, levels_known
from csisurvey.survey.lazy_csi import BATCH_BYTES
from csisurvey.survey.windows import Samples

STAND_INS = 3  # surveyed points whose mean stands in for an offline link: more are steadier, and further away
LEAST_LEVEL_SIZE_DB = 3.0  # a lone antenna with no RSSI has one level, whose rounding must not be magnified
UNIT_MARGIN = 0.02  # keeps (0, 1) inputs off the ends, which a sigmoid never reaches


@dataclass(frozen=True)
class GapFilling(Record):
    """What a link that heard nothing reads as.

    A silent link is weaker than any that was heard. An offline link borrows from the surveyed points at which the other
    links sound most alike, so that it adds no evidence of its own.
    """

    prefix = "input."

    silent_levels: Annotated[np.ndarray, Axes("link"), SavedAs("quiet")]  # dB
    silent_values: Annotated[np.ndarray, Axes("link", "feature"), SavedAs("silence")]
    point_levels: Annotated[np.ndarray, Axes("point", "link")]  # NaN where the link never listened at the point
    point_values: Annotated[np.ndarray, Axes("point", "link", "feature")]

    @staticmethod
    def learn(measured: Measurements, samples: Samples, reader: Reader, packet: np.ndarray) -> GapFilling:
        """Learn from a survey's windows, and fill their gaps in place. `packet` is any one of its packets."""
        values, levels, _ = measured
        silent_levels = silence_levels(levels)
        silent_values = reader.featureless(silent_levels, packet)
        _fill_silence(measured, silent_levels, silent_values)
        point_levels = np.array([known_mean(levels[point], 0) for point in samples.by_spot()])
        point_values = np.array([known_mean(values[point], (0, 1)) for point in samples.by_spot()])
        # A surveyed window's point is known, so a link that listened there at another time need not be guessed.
        window, link = np.nonzero(np.isnan(levels))
        values[window, :, link] = point_values[samples.spot[window], link, None]
        levels[window, link] = point_levels[samples.spot[window], link]
        gaps = GapFilling(silent_levels, silent_values, point_levels, point_values)
        gaps.fill(measured)
        return gaps

    def fill(self, measured: Measurements) -> None:
        """Fill the gaps in place."""
        _fill_silence(measured, self.silent_levels, self.silent_values)
        values, levels, _ = measured
        for window in np.flatnonzero(np.isnan(levels).any(axis=1)):
            order = np.argsort(known_mean(np.square(self.point_levels - levels[window]), 1))
            for link in np.flatnonzero(np.isnan(levels[window])):
                nearest = order[~np.isnan(self.point_levels[order, link])][:STAND_INS]
                values[window, :, link] = known_mean(self.point_values[nearest, link], 0)


def _fill_silence(measured: Measurements, levels: np.ndarray, values: np.ndarray) -> None:
    np.copyto(measured.values, values, where=measured.silent[:, None, :, None])
    np.copyto(measured.levels, levels, where=measured.silent)


@dataclass(frozen=True)
class Scaling(Record):
    """input = (value - centre) × gain + offset. A block has one gain, so a decibel counts alike on every link."""

    prefix = "input."

    centre: Annotated[np.ndarray, Axes("link", "feature")]
    gain: Annotated[np.ndarray, Axes("link", "feature")]  # zero for a feature that the survey never measured
    offset: float

    @staticmethod
    def learn(values: np.ndarray, used: np.ndarray, level_known: np.ndarray, reader: Reader, unit: bool) -> Scaling:
        """Centre the `used` [link, feature] of `values` or, with `unit`, bring them inside (0, 1).

        Links without `level_known` [link] are on a scale of their own, so they get a gain of their own.
        """
        counts, centre, squares = _moments(values)
        lowest, highest = np.fmin.reduce(values, (0, 1)), np.fmax.reduce(values, (0, 1))
        gain = np.zeros(used.shape, np.float32)
        blocks = zip(reader.columns(), reader.blocks().items(), strict=True)
        for (columns, (name, weight)), known in product(blocks, (True, False)):
            links = level_known == known
            live = used[:, columns] & links[:, None]
            if not live.any():
                continue
            if unit:
                low, high = lowest[:, columns][live].min(), highest[:, columns][live].max()
                centre[links, columns] = (low + high) / 2
                size = (high - low) / (1 - 2 * UNIT_MARGIN)
            else:
                # A block's share of a distance follows its weight, however many features it has.
                variance = squares[:, columns][live].sum() / counts[:, columns][live].sum()
                size = np.sqrt(variance * live.shape[1] / reader.layout.widths[0]) / weight
            if name == "levels" and not known:
                size = max(size, LEAST_LEVEL_SIZE_DB)
            gain[:, columns][live] = 1 / (size or 1)
        return Scaling(centre, gain, 0.5 if unit else 0.0)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Scale `values` in place, since a survey's are the largest thing that training holds. Return them."""
        for part in _in_batches(values):
            part[:] = np.nan_to_num((part - self.centre) * self.gain) + self.offset
        return values


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the count of known values, their mean and the sum of their squared deviations, each [link, feature]."""
    parts = _in_batches(values)
    counts = np.sum([(~np.isnan(part)).sum((0, 1)) for part in parts], 0)
    sums = np.sum([np.nansum(part, (0, 1), float) for part in parts], 0)
    mean = (sums / np.maximum(counts, 1)).astype(np.float32)
    return counts, mean, np.sum([np.nansum(np.square(part - mean), (0, 1), float) for part in parts], 0)


def _in_batches(values: np.ndarray) -> list[np.ndarray]:
    """Cut [window, packet, link, feature] into views, so that no step needs a copy of the whole."""
    return np.array_split(values, values.nbytes // BATCH_BYTES + 1)


class Inputs(NamedTuple):
    """Reads windows as [window, packet, link, feature]. Where packets are averaged, each window has one."""

    reader: Reader
    gaps: GapFilling
    scaling: Scaling

    @staticmethod
    def learn(data: Dataset, samples: Samples, recipe: str, average: bool, unit: bool) -> tuple[Inputs, np.ndarray]:
        """Learn the constants from a survey. Return them, and the input of its samples."""
        reader = Reader.of(data, recipe, average)
        measured = reader.measure_survey(data, samples.rows)
        used = ~np.isnan(np.fmax.reduce(measured.values, (0, 1)))
        gaps = GapFilling.learn(measured, samples, reader, data.csi[0])
        level_known = levels_known(data.links)
        scaling = Scaling.learn(measured.values, used, level_known, reader, unit)
        return Inputs(reader, gaps, scaling), scaling.apply(measured.values)

    def read(self, windows: Windows) -> np.ndarray:
        measured = self.reader.measure(windows)
        self.gaps.fill(measured)
        return self.scaling.apply(measured.values)
