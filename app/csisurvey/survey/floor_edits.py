"""The edits that relate floors to each other and to the Earth. Each runs inside `Project.edit`."""

from collections.abc import Callable, Collection, Hashable, Sequence
from itertools import pairwise
from typing import Literal, get_args

import shapely
from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.site import geometry, georeference, passages
from csisurvey.site.layout import LINES, PASSAGES, Floor, Georeference, Shape, ShapeKind
from csisurvey.site.plans import transforms
from csisurvey.survey.contents import Contents
from csisurvey.survey.plan_edits import checked_name, release_georeference, unused_name
from csisurvey.survey.project import Edit

Part = Literal["picture", "walls", "areas", "passages"]
SHAPES_OF_PART: dict[Part, tuple[ShapeKind, ...]] = {
    "walls": LINES,
    "areas": ("room", "no-go"),
    "passages": PASSAGES,
}
BESIDE_M = 0.5  # a point this near the copied drawing counts as on it, since walls have a thickness


def floor_below(project: Contents, floor: int) -> Floor | None:
    return next((lower for lower, upper in pairwise(project.floors.values()) if upper.id == floor), None)


def stack_floors(edit: Edit, lowest_first: list[int]) -> None:
    for order, floor in enumerate(lowest_first, -len(lowest_first)):
        edit.change(edit.floors[floor], order=order)


def shapes_in(project: Contents, floor: int, part: Part) -> list[Shape]:
    kinds = SHAPES_OF_PART.get(part, ())
    return [shape for shape in project.shapes.values() if shape.floor == floor and shape.kind in kinds]


def parts_on(project: Contents, floor: int) -> list[Part]:
    has_picture = project.floors[floor].plan is not None
    return [part for part in get_args(Part) if shapes_in(project, floor, part) or (part == "picture" and has_picture)]


def copy_floor(edit: Edit, source: int, target: int, parts: Collection[Part] = get_args(Part)) -> None:
    """Give a floor parts of another's drawing in place of its own. Its points, walks and nodes are not touched.

    Stairs and lifts are only added, and so come to join the two floors. The georeference goes with the drawing.
    """
    parts = [part for part in parts_on(edit, source) if part in parts]
    if not parts:
        raise SurveyError("There is nothing to copy. Choose a part that this floor has.")
    original = edit.floors[source]
    if "picture" in parts:
        release_georeference(edit, target)
        edit.change(edit.floors[target], plan=original.plan)
    if original.georeference and ("picture" in parts or not edit.floors[target].georeference):
        on_picture = original.georeference.on_picture and "picture" in parts
        edit.change(edit.floors[target], georeference=replace(original.georeference, on_picture=on_picture))
    for part in parts:
        own, copied = shapes_in(edit, target, part), shapes_in(edit, source, part)
        if part == "passages":
            present = set(map(passages.passage_key, own))
            copied = [end for end in copied if passages.passage_key(end) not in present]
        else:
            for shape in own:
                edit.delete(shape)
        # A room takes the number of the one with its name, so that a requirement on that room still holds.
        numbers = {shape.name: shape.id for shape in own if shape.kind == "room"}
        for shape in copied:
            edit.put(replace(shape, id=numbers.pop(shape.name, 0) if shape.kind == "room" else 0, floor=target))


def points_off_drawing(project: Contents, floor: int) -> int:
    """Count the points that lie outside a floor's walls and rooms or, with none drawn, outside its picture."""
    area, plan = geometry.indoors(project.site, floor), project.floors[floor].plan
    if area.is_empty and plan:
        area = shapely.Polygon(transforms.corners(plan))
    _, xy = project.point_positions(floor)
    return 0 if area.is_empty else int((~shapely.intersects_xy(area.buffer(BESIDE_M), *xy.T)).sum())


def new_passage_name(project: Contents, kind: ShapeKind, arriving: Collection[str] = ()) -> str:
    taken = map(str.capitalize, [*(shape.name for shape in project.shapes.values()), *arriving])
    return unused_name(f"{kind.capitalize()} {{}}", taken)


def add_passage_end(edit: Edit, end: Shape) -> Shape:
    """Store an end that has no name yet. It joins the passage straight above or below it, if there is one."""
    return edit.put(replace(end, name=passages.passage_in_line(edit.site, end) or new_passage_name(edit, end.kind)))


def names_on_arrival(
    project: Contents, shapes: Sequence[Shape], identity: Callable[[Shape], Hashable]
) -> dict[tuple[str, str], str]:
    """Name another project's stairs and lifts, by `passage_key`, so that a name alone joins none to this project's.

    One with an end that the project has, by `identity`, is that end's passage. Any other needs a name of its own.
    """
    present = [shape for shape in project.shapes.values() if shape.kind in PASSAGES]
    name_of_end = {identity(end): end.name for end in present}
    taken = set(map(passages.passage_key, present))
    arriving = {shape.name for shape in shapes}
    names = {}
    for ends in passages.passages(shapes):
        key = passages.passage_key(ends[0])
        if shared := [name_of_end[same] for same in map(identity, ends) if same in name_of_end]:
            names[key] = ends[0].name if ends[0].name in shared else shared[0]
        else:
            names[key] = new_passage_name(project, ends[0].kind, arriving) if key in taken else ends[0].name
        arriving.add(names[key])
    return names


def rename_passage(edit: Edit, end: Shape, name: str) -> None:
    """Rename every end, so that they stay joined."""
    same_kind = [shape for shape in edit.shapes.values() if shape.kind == end.kind]
    own = [shape for shape in same_kind if passages.passage_key(shape) == passages.passage_key(end)]
    name = checked_name(name, "staircase or lift", (shape.name for shape in same_kind if shape not in own))
    for shape in own:
        edit.change(shape, name=name)


def set_georeference(edit: Edit, floor: int, spots: Georeference) -> None:
    if (plan := edit.floors[floor].plan) and not plan.scaled:
        raise SurveyError(f"The scale of {edit.floors[floor].name} is only a guess. Set it with Scale first.")
    georeference.checked(spots)
    edit.change(edit.floors[floor], georeference=spots)


def share_georeference(edit: Edit, source: int, target: int) -> None:
    """Give a floor the georeference of one that has the same x and y. Each then follows its own origin and scale."""
    if spots := edit.floors[source].georeference:
        same_picture = edit.floors[source].plan == edit.floors[target].plan
        set_georeference(edit, target, replace(spots, on_picture=spots.on_picture and same_picture))
