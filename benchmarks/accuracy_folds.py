"""What each method of accuracy.py may learn from, and the windows that it must place."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csisurvey.evaluate.fold_data import FoldData
from csisurvey.evaluate.splits import SPLITS, default_split, make_folds
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.project import Project
from csisurvey.survey.windows import WINDOW

WINDOWS_PER_STANDING_CAPTURE = 6  # they are near copies, so more would only let a long capture outweigh the others


@dataclass(frozen=True)
class Fold:
    held_out: str  # in words, for the table
    known: Dataset  # what the peers learn from
    known_to_model: Callable[[int], Dataset]  # the same captures as training reads them, given its `windows_wanted`
    site: Site
    asked: Dataset  # the held-out packets, with their true positions
    tracked: np.ndarray  # [packet] of `asked`: whether its fix may use the rest of its capture
    counts: np.ndarray  # [packet] of `asked`: False while a method is given time to settle

    @cached_property
    def rows(self):
        """The packets of each window to place, [window, packet]."""
        return window_rows(self.asked)

    @cached_property
    def walk(self):
        """The number of the walk that each window is part of, [window], or -1 for one that is placed on its own."""
        whole = self.rows[:, -1] - self.rows[:, 0] == WINDOW - 1  # repeated packets have no order in time
        capture = np.unique(self.asked.capture[self.rows[:, 0]], return_inverse=True)[1]
        return np.where(self.tracked[self.rows[:, 0]] & whole, capture, -1)

    @property
    def true_xy(self):
        """Where the device was at each window's latest packet, [window, 2]."""
        return self.asked.xy[self.rows.max(axis=1)]

    @property
    def true_floor(self):
        return self.asked.floor[self.rows.max(axis=1)]

    @property
    def scored(self):
        """Whether each window's error counts, [window]."""
        return self.counts[self.rows[:, 0]]


def window_rows(data):
    """Return packet numbers, [window, packet]: all of each walk, and an even spread from each standing capture.

    A capture that is too short for one window repeats its packets.
    """
    rows, walking = data.window_rows(WINDOW, pad=True), data.walking()
    kept = []
    for own in np.split(rows, np.flatnonzero(np.diff(data.capture[rows[:, 0]])) + 1):
        if len(own) > WINDOWS_PER_STANDING_CAPTURE and not walking[own[0, 0]]:
            own = own[np.linspace(0, len(own) - 1, WINDOWS_PER_STANDING_CAPTURE).astype(int)]
        kept.append(own)
    return np.concatenate(kept)


def project_folds(path, split=None, windows_wanted=0):
    """Yield the folds that `csi-survey evaluate` makes of a project.

    As there, a change of hardware in the course of the survey is taken out first, and so for the peers as well.
    """
    with Project.open(path, write=False) as project:
        split = split or default_split(bool(project.selection.tests))
        survey = FoldData(project, windows_wanted)
        for parts in make_folds(survey.parts, split):
            known, asked, _ = survey.load(parts)
            every_packet = np.ones(len(asked), bool)
            yield Fold(
                SPLITS[split], known, lambda _, own=known: own, survey.site, asked, asked.walking(), every_packet
            )
