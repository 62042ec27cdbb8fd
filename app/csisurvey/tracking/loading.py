"""Loading a project's stored model, with the parts that an earlier version did not store."""

from dataclasses import replace

import msgspec

from csisurvey.errors import SurveyError
from csisurvey.site.layout import PASSAGES, Shape, Site
from csisurvey.site.plans import transforms
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.contents import Contents
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.frames import FrameChange
from csisurvey.survey.items import StoredModel
from csisurvey.survey.project import Project
from csisurvey.tracking.locator import Locator
from csisurvey.tracking.rough import is_rough, rough_locator

SAME_PLACE_DIGITS = 6  # so that a new origin, carried there and back, changes nothing


def load_locator(project: Project, stored: StoredModel) -> Locator:
    """Return a stored model, ready to locate. `Locator.notes` says what had to be fitted, or could not be.

    It only reads the project, and may run on any thread.
    """
    if is_rough(stored):
        return rough_locator(project.site, stored.selection.links)
    locator = Locator.from_bytes(project.blob(stored.blob)).with_passages(passage_ends(project, stored))
    if locator.is_complete:
        return locator
    try:
        locator = locator.completed(*_survey_of(project, stored, locator))
    except SurveyError:
        note = (
            f"The {stored.name} model cannot check that CSI fits the survey: the project has too few of the captures "
            "that it was trained on. Train it again, on three or more points."
        )
    else:
        note = (
            f"The {stored.name} model was trained by an earlier version, so its checks are fitted from its captures "
            "each time it is loaded. Train it again to store them."
        )
    locator.notes = (note,)
    return locator


def passage_ends(project: Contents, stored: StoredModel) -> list[Shape]:
    """Return today's stairs and lifts on a model's floors, in its coordinates. No model needs training to use them."""
    frames = {floor: frame for floor, frame in stored.selection.frames.items() if floor in project.floors}
    to_model = FrameChange(project, frames).undone()
    ends = []
    for shape in project.shapes.values():
        if shape.kind in PASSAGES and shape.floor in frames:
            xy = transforms.apply(to_model.of_floor(shape.floor), shape.vertices).round(SAME_PLACE_DIGITS)
            ends.append(msgspec.structs.replace(shape, vertices=tuple(map(tuple, xy.tolist()))))
    return ends


def _survey_of(project: Project, stored: StoredModel, locator: Locator) -> tuple[Dataset, Site]:
    """Return what is left of a model's training captures, and its site, in the model's own coordinates."""
    to_model = FrameChange(project, stored.selection.frames).undone()
    floors = set(locator.grid.floor.tolist())
    captures = [project.captures.get(number) for number in stored.selection.training]
    remaining = [capture.id for capture in captures if capture and capture.floor in floors]
    selection = msgspec.structs.replace(stored.selection, links=locator.links)
    data = load_dataset(project, selection, remaining, for_models=True)
    if not len(data):
        raise SurveyError("None of its captures is left.")
    nodes = [
        msgspec.structs.replace(node, xy=to_model.position(node.xy, node.floor))
        for node in project.nodes.values()
        if node.xy
    ]
    site = msgspec.structs.replace(locator.site, nodes=tuple(nodes))
    return replace(data, xy=to_model.positions(data.xy, data.floor)), site
