"""The packets of each fold."""

from dataclasses import replace

import numpy as np

from csisurvey.evaluate.parts import Parts
from csisurvey.evaluate.splits import Fold
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.project import Project
from csisurvey.survey.selection import selected
from csisurvey.survey.setups import oldest_first


class FoldData:
    """A project's selection, loaded once. Every fold has the selection's links and sender."""

    def __init__(self, project: Project) -> None:
        self.site = project.site
        self._data = load_dataset(project, for_models=True)
        captures = oldest_first(selected(project, project.selection))
        self.parts = Parts.of(self._data, [capture.id for capture in captures])

    def load(self, fold: Fold) -> tuple[Dataset, Dataset, np.ndarray]:
        """Return the packets to learn from, the held-out ones, and which of those are revisits, [packet]."""
        held_out = self.parts[fold.held_out]
        revisit = np.repeat(fold.revisit[fold.held_out], held_out.stop - held_out.start)
        return self._packets_of(self.parts[fold.train]), self._packets_of(held_out), revisit

    def _packets_of(self, parts: Parts) -> Dataset:
        """Give each unbroken run of packets a capture number of its own, so that no window straddles a cut."""
        rows = parts.packets()
        data = self._data[rows]
        begins_run = (np.diff(rows) != 1) | (np.diff(data.capture) != 0)
        return replace(data, capture=np.r_[0, np.cumsum(begins_run)], test=np.zeros(len(data), bool))
