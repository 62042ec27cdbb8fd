"""A project as the folds see it."""

import dataclasses

import numpy as np

from csisurvey.evaluate.splits import Fold, Visit, captures_of
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.contents import Contents
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.items import Capture
from csisurvey.survey.project import Project
from csisurvey.survey.selection import selected
from csisurvey.survey.setups import oldest_first


def usable_captures(project: Project) -> list[Capture]:
    """Return the selected captures, or none while there is no selection."""
    selection = project.selection_if_any
    return selected(project, selection) if selection else []


def visits_of(project: Contents, captures: list[Capture]) -> list[Visit]:
    captures = oldest_first(captures)
    spots = {point.id: (round(point.xy[0], 2), round(point.xy[1], 2)) for point in project.points.values()}
    return [Visit(c.id, c.floor, spots.get(c.point or 0), c.role == "test") for c in captures]


class Survey:
    """Loads each fold's packets."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.notes = project.selection.notes
        self.site = project.site
        self.visits = visits_of(project, selected(project, project.selection))
        self._loaded: Dataset | None = None

    def narrow(self, visits: list[Visit]) -> None:
        """Forget all other captures, so that they are never loaded."""
        self.visits, self._loaded = visits, None

    def load(self, fold: Fold) -> tuple[Dataset, Dataset]:
        """Return the packets to learn from, and the held-out ones."""
        if self._loaded is None:
            data = load_dataset(self._project, captures=sorted(captures_of(self.visits)), for_models=True)
            self._loaded = dataclasses.replace(data, test=np.zeros(len(data), bool))
        data = self._loaded
        return data[np.isin(data.capture, list(fold.train))], data[np.isin(data.capture, list(fold.held_out))]
