"""Finding the walls on a floor's picture."""

from collections import Counter
from pathlib import Path

from csisurvey.progress import Progress, silent
from csisurvey.site.layout import Floor, Plan
from csisurvey.site.materials import material_named
from csisurvey.site.names import floor_named
from csisurvey.site.tracing.proposal import Tracing, new_rooms, new_walls, traceable_plan
from csisurvey.survey.contents import Contents
from csisurvey.survey.found_shapes import add_found
from csisurvey.survey.project import Project


def trace_picture(plan: Plan, data: bytes, progress: Progress = silent) -> Tracing:
    from csisurvey.site.tracing.trace import trace  # it needs SciPy, and the window imports this module

    return trace(plan, data, progress)


def find_walls(
    path: Path, floor: str | None = None, rooms: bool = True, material: str = "", progress: Progress = silent
) -> Counter[str]:
    """Add the walls, doors and rooms that one floor lacks, or every floor with a picture. Count them by kind."""
    made_of = material_named(material)
    found = []
    with Project.open(path) as project:
        for each in _floors(project, floor):
            plan = traceable_plan(each)
            drawn = project.shapes_on(each.id)
            walls = new_walls(trace_picture(plan, project.blob(plan.blob), progress), each, drawn)
            found += walls + (new_rooms(each.id, drawn + walls) if rooms else [])
        with project.edit("Find walls") as edit:
            add_found(edit, found, made_of)
    return Counter(shape.kind for shape in found)


def _floors(project: Contents, name: str | None) -> list[Floor]:
    if name is not None:
        return [floor_named(project.site, name)]
    floors = list(project.floors.values())
    return [floor for floor in floors if floor.plan] or floors
