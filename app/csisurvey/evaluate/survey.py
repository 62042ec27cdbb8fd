"""A project as the folds see it."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.evaluate.splits import Fold, Visit, captures_of
from csisurvey.survey.assemble import NO_PACKETS, choose_links, choose_senders, load_dataset
from csisurvey.survey.contents import Contents
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.items import Capture
from csisurvey.survey.project import Project
from csisurvey.survey.setups import comparable


def usable_captures(project: Contents) -> tuple[list[Capture], list[str]]:
    """Return the captures that hold packets and whose set-ups compare, and what was set aside."""
    captures, notes = comparable(list(project.captures.values()))
    return [capture for capture in captures if any(feed.kinds for feed in capture.feeds.values())], notes


def visits_of(project: Contents, captures: list[Capture]) -> list[Visit]:
    """Return the captures earliest first: by the clock if all have a time, else in the order they were added."""
    if all(capture.started is not None for capture in captures):
        captures = sorted(captures, key=lambda capture: capture.started or 0)
    spots = {point.id: (round(point.xy[0], 2), round(point.xy[1], 2)) for point in project.points.values()}
    return [Visit(c.id, c.floor, spots.get(c.point or 0), c.role == "test") for c in captures]


class Survey:
    """Loads each fold's packets. The links and senders are chosen from the fold's training captures alone."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._captures, self.notes = usable_captures(project)
        if not self._captures:
            raise SurveyError(NO_PACKETS)
        self.site = project.site
        self.visits = visits_of(project, self._captures)
        self._loaded: tuple[object, Dataset] | None = None

    def narrow(self, visits: list[Visit]) -> None:
        """Forget all other captures, so that they are never loaded."""
        kept = captures_of(visits)
        self.visits, self._loaded = visits, None
        self._captures = [capture for capture in self._captures if capture.id in kept]

    def load(self, fold: Fold) -> tuple[Dataset, Dataset]:
        """Return the packets to learn from, and the held-out ones."""
        teaching = [capture for capture in self._captures if capture.id in fold.train]
        choice = choose_links(self._project, teaching), choose_senders(self._project, teaching)
        if self._loaded is None or self._loaded[0] != choice:  # nearly always, every fold chooses alike
            recast = [c if c.id in fold.train else replace(c, role="test") for c in self._captures]
            data = load_dataset(self._project, recast)
            self._loaded = choice, dataclasses.replace(data, test=np.zeros(len(data), bool))
        data = self._loaded[1]
        return data[np.isin(data.capture, list(fold.train))], data[np.isin(data.capture, list(fold.held_out))]
