"""What the radio map can tell a surveyor at work. Like training, these only read the project."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from csisurvey.errors import SurveyError
from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.fold_data import unbroken_runs
from csisurvey.evaluate.outlook import Advice
from csisurvey.jobs.stored import Evaluated, load_result, result_named
from csisurvey.jobs.train import training_data
from csisurvey.models.features import phase_folds
from csisurvey.models.fixes import Fixes
from csisurvey.models.grid import Grid
from csisurvey.models.held_out import LONGEST_PIECE_M
from csisurvey.models.radiomap.band import known_tones
from csisurvey.models.radiomap.calibration import assign_folds, calibrate
from csisurvey.models.radiomap.mapper import Mapper
from csisurvey.models.radiomap.observations import Observations, map_samples
from csisurvey.models.radiomap.reading import read_survey
from csisurvey.models.radiomap.settings import Settings
from csisurvey.progress import Progress, portion, silent
from csisurvey.site.layout import Site
from csisurvey.survey import route
from csisurvey.survey.assemble import load_dataset, load_path
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.items import Capture, Frames
from csisurvey.survey.places import nearest_distances, place_radius, spot_numbers
from csisurvey.survey.project import Project
from csisurvey.survey.selection import select
from csisurvey.survey.setups import difference
from csisurvey.tracking.calibration.alignment import aligned

if TYPE_CHECKING:
    from csisurvey.evaluate.drift import Check

CUTS_THE_ERROR = "The new points should cut the error most."
LEAST_POINTS = 4  # with fewer, a point that is left out has too little around it to say anything


def estimate(path: Path, progress: Progress = silent) -> Evaluated | None:
    """Return the radio map's approximate errors at the training points, or None while there are too few."""
    with Project.open(path, write=False) as project:
        evaluation = _estimate(project, progress)
        return Evaluated(evaluation, project.selection) if evaluation else None


def where_next(
    path: Path, floor: int, count: int, model: str = "", for_requirements: bool = True, progress: Progress = silent
) -> tuple[Advice, Frames]:
    """Return the positions most worth surveying, beyond those already planned, and their frames.

    They work towards the project's requirements, on any floor, as the current result of `model` or else the quick
    estimate finds them. Without requirements, they cut the error on `floor`.
    """
    from csisurvey.evaluate.advice import advise, goals_of  # SciPy stays out of the window's process
    from csisurvey.evaluate.suggest import suggest

    with Project.open(path, write=False) as project:
        site = project.site
        frames = {each.id: each.frame for each in site.floors}
        estimated = _estimate(project, portion(progress, 0, 0.5))
        if not (for_requirements and project.requirements):
            xy = suggest(site, floor, _surveyed(project, floor), count, estimated)
            text = CUTS_THE_ERROR if len(xy) else "There is no space for more points on this floor."
            return Advice(xy, np.full(len(xy), floor), text), {floor: frames[floor]}
        stored = result_named(project, model)
        loaded = load_result(project, stored) if stored and not project.is_stale(stored) else None
        measured = loaded.evaluation if loaded and not loaded.stale else None
        goals = goals_of(project.requirements.values(), site, measured, estimated)
        surveyed = {number: _surveyed(project, number) for number in frames}

        def halves() -> list[Evaluation]:
            return estimate_halves(training_data(project), site, portion(progress, 0.5, 1))

        return advise(site, goals, surveyed, count, estimated, halves), frames


def estimate_halves(data: Dataset, site: Site, progress: Progress = silent) -> list[Evaluation]:
    """Return the quick estimate of each half of a survey, taken alone. Both are spread over all of it."""
    piece = spot_numbers(data.place, data.xy, data.floor, LONGEST_PIECE_M)
    in_second_half = np.random.default_rng(0).permutation(piece.max() + 1)[piece] % 2
    found = []
    for number in np.unique(in_second_half).tolist():
        half = unbroken_runs(data, np.flatnonzero(in_second_half == number))
        with suppress(SurveyError):  # a few metres of walk are too little to fit
            found.append(quick_estimate(half, site, portion(progress, number / 2, (number + 1) / 2)))
    return [each for each in found if each]


def check_visits(path: Path, captures: list[int], progress: Progress = silent) -> "Check":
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


def _estimate(project: Project, progress: Progress) -> Evaluation | None:
    if not _training_captures(project):
        return None
    data = training_data(project, portion(progress, 0, 0.1))
    return quick_estimate(data, project.site, portion(progress, 0.1, 1))


def quick_estimate(data: Dataset, site: Site, progress: Progress = silent) -> Evaluation | None:
    """Return the radio map's own test of some training packets, or None where they have too few places."""
    stands = ~data.walking()
    if stands.all() and len(np.unique(data.place)) < LEAST_POINTS:
        return None
    data = aligned(data, site)
    samples = map_samples(data)
    tones_hz = known_tones(data.links, data.csi.shape[-1])
    signatures, _ = read_survey(data.csi, samples.rows, tones_hz, phase_folds(data), portion(progress, 0, 0.3))
    observed = Observations(samples, signatures, data.listening(samples.rows))
    mapper = Mapper(observed, data.links, data.csi, site, Grid.over_survey(site, data))
    with threadpool_limits(1, "blas"):
        held, _ = calibrate(observed, mapper, assign_folds(samples, Settings().folds), portion(progress, 0.3, 1))
    xy, floor, fixes = held.true_xy, held.true_floor, Fixes(held.xy, held.floor, held.radius90)
    visits = [span.start for span in data.spans() if stands[span.start]]
    stood = data.xy[visits], data.floor[visits]
    walking = nearest_distances(xy, floor, *stood) >= place_radius(*stood)
    return Evaluation.approximate("radiomap", xy, floor, fixes, data.simulated, walking).on(site)
