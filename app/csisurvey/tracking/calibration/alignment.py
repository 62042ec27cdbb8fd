"""Makes a survey from several days, devices or restarts look as if one set of hardware had recorded it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from csisurvey.models.features import phase_folds
from csisurvey.parallel import one_blas_thread
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.lazy_csi import LazyCsi
from csisurvey.tracking.calibration.grouping import GroupSearch
from csisurvey.tracking.calibration.offsets import Layout, correction
from csisurvey.tracking.calibration.smoothness import LEAST_POINTS, Points, SmoothnessMeter
from csisurvey.tracking.measured import Measured

# The latest hardware is the likeliest to be met again, but a small group's offsets are the least sure.
REFERENCE_SHARE = 2 / 3  # of the largest group's points, that a later group needs for the others to be aligned to it


@dataclass(frozen=True)
class Alignment:
    group: np.ndarray  # [packet] of the survey; 0 where it stays as recorded
    corrections: tuple[np.ndarray, ...] = ()  # what to multiply the CSI of each group from 1 by

    @staticmethod
    @one_blas_thread()
    def of(data: Dataset, site: Site) -> Alignment:
        """Find the changes of hardware between a labelled survey's captures."""
        unchanged = Alignment(np.zeros(len(data), int))
        spans = data.spans()
        if len(spans) < 2:
            return unchanged
        data = replace(data, capture=np.r_[0, np.cumsum(np.diff(data.capture) != 0)])  # numbered in order
        layout, folds = Layout(data.links, Measured.of(data)), phase_folds(data)
        points, first_packets = Points.read(data, folds, layout.antennas)
        if len(points.capture) < LEAST_POINTS:
            return unchanged
        meter = SmoothnessMeter(points, data.links, site)
        group, decibels, phases = GroupSearch(points, meter, layout, folds).best()
        sizes = np.bincount(group[points.capture])
        reference = group[sizes[group] >= REFERENCE_SHARE * sizes.max()][-1]
        order = [reference, *np.setdiff1d(group, reference)]
        corrections = tuple(
            correction(decibels[other] - decibels[reference], phases[other] - phases[reference], layout)
            for other in order[1:]
        )
        numbers = np.array([order.index(own) for own in group])
        return Alignment(numbers[latest_before(first_packets, np.arange(len(data)))], corrections)

    def apply(self, data: Dataset, group: np.ndarray | None = None) -> Dataset:
        """Return the survey, or other packets whose `group` [packet] is given, to be corrected as they are read."""
        if not self.corrections:
            return data
        groups = self.group if group is None else group

        def corrected(rows: np.ndarray) -> np.ndarray:
            csi = data.csi[rows]
            for number, factor in enumerate(self.corrections, 1):
                np.multiply(csi, factor, out=csi, where=(groups[rows] == number)[:, None, None, None])
            return csi

        return replace(data, csi=LazyCsi(corrected, np.arange(len(data))))


def aligned(data: Dataset, site: Site) -> Dataset:
    """Return a labelled survey with its changes of hardware taken out, and a note if there were any."""
    alignment = Alignment.of(data, site)
    if not alignment.corrections:
        return data
    changed = sum(bool(alignment.group[span.start]) for span in data.spans())
    note = (
        f"{changed} of {len(data.spans())} captures seem to come from another device or from restarted receivers. "
        "Their gains and phases were aligned with the rest for training; the stored captures are unchanged."
    )
    return replace(alignment.apply(data), notes=(*data.notes, note))


def latest_before(known: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Return the place in the sorted `known` of the last that is not after each of `asked`, or else of the first."""
    return np.maximum(np.searchsorted(known, asked, side="right") - 1, 0)
