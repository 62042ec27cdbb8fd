"""What the radio map can tell a surveyor at work. Like training, these only read the project."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.outlook import Advice
from csisurvey.evaluate.quick_estimate import MOST_CHANGED, QuickEstimate
from csisurvey.jobs.stored import Evaluated, load_result, result_named
from csisurvey.jobs.train import training_data
from csisurvey.progress import Progress, portion, silent
from csisurvey.survey import route
from csisurvey.survey.assemble import load_dataset, load_path
from csisurvey.survey.items import Capture, Frames, Selection, visits_in
from csisurvey.survey.project import Project
from csisurvey.survey.selection import select
from csisurvey.survey.setups import difference
from csisurvey.survey.store import content_key

if TYPE_CHECKING:
    from csisurvey.evaluate.drift import Check

CUTS_THE_ERROR = "The new points should cut the error most."


class Estimated(NamedTuple):
    """A quick estimate and what it read. The next job, given this, has only to read what has changed."""

    quick: QuickEstimate
    selection: Selection
    visits: dict[int, str]  # a digest of each training visit, by its first capture's id

    @property
    def evaluated(self) -> Evaluated:
        return Evaluated(self.quick.evaluation, self.selection)


class Suggested(NamedTuple):
    advice: Advice
    frames: Frames  # that its positions are in
    estimated: Estimated | None


def estimate(path: Path, earlier: Estimated | None = None, progress: Progress = silent) -> Estimated | None:
    """Return the radio map's approximate errors at the training points, or None while there are too few."""
    with Project.open(path, write=False) as project:
        return _estimate(project, earlier, progress)


def where_next(
    path: Path,
    floor: int,
    count: int,
    model: str = "",
    for_requirements: bool = True,
    earlier: Estimated | None = None,
    progress: Progress = silent,
) -> Suggested:
    """Return the positions most worth surveying, beyond those already planned.

    They work towards the project's requirements, on any floor, as the current result of `model` or else the quick
    estimate finds them. Without requirements, they cut the error on `floor`.
    """
    from csisurvey.evaluate.advice import advise, goals_of  # SciPy stays out of the window's process
    from csisurvey.evaluate.suggest import suggest

    with Project.open(path, write=False) as project:
        site = project.site
        frames = {each.id: each.frame for each in site.floors}
        estimated = _estimate(project, earlier, portion(progress, 0, 0.5))
        errors = estimated.quick.evaluation if estimated else None
        if not (for_requirements and project.requirements):
            xy = suggest(site, floor, _surveyed(project, floor), count, errors)
            text = CUTS_THE_ERROR if len(xy) else "There is no space for more points on this floor."
            return Suggested(Advice(xy, np.full(len(xy), floor), text), {floor: frames[floor]}, estimated)
        stored = result_named(project, model)
        loaded = load_result(project, stored) if stored and not project.is_stale(stored) else None
        measured = loaded.evaluation if loaded and not loaded.stale else None
        goals = goals_of(project.requirements.values(), site, measured, errors)
        surveyed = {number: _surveyed(project, number) for number in frames}

        def halves() -> list[Evaluation]:
            nonlocal estimated
            assert estimated
            estimated = estimated._replace(quick=estimated.quick.with_halves(portion(progress, 0.5, 1)))
            return estimated.quick.halves or []

        advice = advise(site, goals, surveyed, count, errors, halves)
        return Suggested(advice, frames, estimated)


def check_visits(path: Path, captures: list[int], progress: Progress = silent) -> Check:
    """Set some captures against the rest of the training captures."""
    from csisurvey.evaluate.drift import check

    with Project.open(path, write=False) as project:
        visits = [project.captures[number] for number in captures if number in project.captures]
        older = {capture.id for capture in project.captures.values() if capture.role == "train"} - set(captures)
        if not visits or not older:
            raise SurveyError("A check needs a new visit, and an older survey to set it against.")
        selection = select(project, older)
        if reason := difference(selection.setup, visits[-1].setup):
            raise SurveyError(f"The survey no longer applies: {reason}. Restore the set-up, or survey again.")
        survey = load_dataset(project, selection, for_models=True, progress=portion(progress, 0, 0.1))
        new = load_dataset(project, selection, [visit.id for visit in visits], for_models=True)
        return check(survey, new, project.site, portion(progress, 0.1, 1))


def _training_captures(project: Project) -> list[Capture]:
    selection = project.selection_if_any
    return [project.captures[number] for number in selection.training] if selection else []


def _surveyed(project: Project, floor: int) -> np.ndarray:
    """Return the positions [n, 2] on a floor that are trained on, or planned."""
    captures = [capture for capture in _training_captures(project) if capture.floor == floor]
    paths = [load_path(project, capture)[: None if capture.point is None else 1] for capture in captures]
    planned = np.reshape([point.xy for point in route.planned(project, floor)], (-1, 2))
    return np.concatenate([planned, *(np.unique(xy, axis=0) for xy in paths)])


def _estimate(project: Project, earlier: Estimated | None, progress: Progress) -> Estimated | None:
    visits = {visit[0].id: visit for visit in visits_in(_training_captures(project))}
    if not visits:
        return None
    digests = {number: _digest(project, visit) for number, visit in visits.items()}
    quick = _updated(project, earlier, visits, digests, progress) if earlier else None
    if quick is None:
        data = training_data(project, portion(progress, 0, 0.4))
        quick = QuickEstimate.of(data, project.site, portion(progress, 0.4, 1))
    return Estimated(quick, project.selection, digests) if quick else None


def _digest(project: Project, visit: list[Capture]) -> str:
    point = visit[0].point
    return content_key(msgspec.json.encode([visit, point and project.points[point].xy]))


def _updated(
    project: Project, earlier: Estimated, visits: dict[int, list[Capture]], digests: dict[int, str], progress: Progress
) -> QuickEstimate | None:
    """Bring an estimate up to date, or return None where it takes a fresh one."""
    before, now = earlier.selection, project.selection
    if (earlier.quick.site, before.links, before.senders) != (project.site, now.links, now.senders):
        return None
    removed = [number for number, digest in earlier.visits.items() if digests.get(number) != digest]
    added = [visit for number, visit in visits.items() if earlier.visits.get(number) != digests[number]]
    if not removed and not added:
        return earlier.quick
    if not earlier.quick.can_update or len(added) > max(MOST_CHANGED * len(visits), 1):  # to spare reading them twice
        return None
    data = load_dataset(project, captures=[capture.id for visit in added for capture in visit], for_models=True)
    return earlier.quick.updated(removed, data, progress)
