"""The packets of each fold."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from csisurvey.evaluate.parts import Parts
from csisurvey.evaluate.splits import Fold
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.project import Project
from csisurvey.survey.selection import selected
from csisurvey.survey.setups import oldest_first
from csisurvey.tracking.calibration.alignment import Alignment, latest_before


class FoldData:
    """A project's selection, loaded once. Every fold has the selection's links and sender."""

    def __init__(
        self, project: Project, windows: int = 0, data: Dataset | None = None, same_hardware: bool = False
    ) -> None:
        """`windows` is the models' `windows_wanted`. The rest say what is known already, to spare finding it again."""
        self.site = project.site
        self._data = load_dataset(project, for_models=True, windows=windows) if data is None else data
        self._same_hardware = same_hardware
        captures = oldest_first(selected(project, project.selection))
        self.parts = Parts.of(self._data, [capture.id for capture in captures])

    def load(self, fold: Fold) -> tuple[Dataset, Dataset, np.ndarray]:
        """Return the packets to learn from, the held-out ones, and which of those are revisits, [packet].

        Changes of hardware are found in the training packets alone. A held-out packet is corrected like the one that
        was recorded before it, unless it is a test, which is met as new data would be.
        """
        train, held_out = self.parts[fold.train], self.parts[fold.held_out]
        revisit = np.repeat(fold.revisit[fold.held_out], held_out.stop - held_out.start)
        known, asked = self._packets_of(train), self._packets_of(held_out)
        if self._hardware_changed:
            alignment, rows = Alignment.of(known, self.site), held_out.packets()
            group = np.where(self._data.test[rows], 0, alignment.group[latest_before(train.packets(), rows)])
            known, asked = alignment.apply(known), alignment.apply(asked, group)
        return known, asked, revisit

    @cached_property
    def _hardware_changed(self) -> bool:
        """It spares an unchanged survey the search in every fold."""
        return not self._same_hardware and bool(Alignment.of(self._data[~self._data.test], self.site).corrections)

    def _packets_of(self, parts: Parts) -> Dataset:
        """Each unbroken run has a capture number of its own, so that no window straddles a cut."""
        rows = parts.packets()
        data = self._data[rows]
        begins_run = (np.diff(rows) != 1) | (np.diff(data.capture) != 0)
        return replace(data, capture=np.r_[0, np.cumsum(begins_run)], test=np.zeros(len(data), bool))
