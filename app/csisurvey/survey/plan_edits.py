"""The edits of floors, plans and nodes that touch more than one item. Each runs inside `Project.edit`."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from itertools import count

import numpy as np
from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.site.geometry import shapes_of
from csisurvey.site.layout import XY, Affine, Anchor, Floor, Georeference, Node, Plan, Shape, Zone
from csisurvey.site.plans import transforms
from csisurvey.site.plans.drawing import Drawing
from csisurvey.site.samples import Sample
from csisurvey.survey import blobs
from csisurvey.survey.contents import Contents
from csisurvey.survey.edits import path_of, set_path
from csisurvey.survey.frames import scale_of
from csisurvey.survey.items import Capture, Point
from csisurvey.survey.project import Edit
from csisurvey.survey.setups import NODE_MOVED_M

Position = tuple[int, float, float]
LONGEST_NAME = 80


def unused_name(pattern: str, taken: Iterable[str]) -> str:
    """Return the pattern with the lowest number that makes a new name."""
    names = set(taken)
    return next(pattern.format(number) for number in count(1) if pattern.format(number) not in names)


def checked_name(name: str, what: str, taken: Iterable[str]) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise SurveyError(f"A {what} needs a name of 1 to {LONGEST_NAME} characters.")
    if name.casefold() in (other.casefold() for other in taken):
        raise SurveyError(f"There is already a {what} called “{name}”.")
    return name


def on_floor(project: Contents, floor: int) -> list[Shape | Zone | Point | Capture]:
    tables = (project.shapes, project.zones, project.points, project.captures)
    return [item for table in tables for item in table.values() if item.floor == floor]


def is_surveyed(project: Contents, floor: int) -> bool:
    return any(isinstance(item, Point | Capture) for item in on_floor(project, floor))


def placed_nodes(project: Contents, floor: int) -> list[Node]:
    return [node for node in project.nodes.values() if node.floor == floor and node.xy]


def positions_on(edit: Edit, floor: int) -> np.ndarray:
    """Return where everything on a floor is, [n, xy]."""
    found = [np.array([node.xy for node in placed_nodes(edit, floor)])]
    for item in on_floor(edit, floor):
        if not isinstance(item, Capture):
            found.append(np.array(item.xy if isinstance(item, Point) else item.vertices))
        elif item.path:
            found.append(path_of(edit, item))
    return np.concatenate([xy.reshape(-1, 2) for xy in found])


def name_floor(edit: Edit, name: str, floor: int = 0) -> Floor:
    """Rename a floor, or with no `floor`, add one on top."""
    name = checked_name(name, "floor", (other.name for other in edit.floors.values() if other.id != floor))
    return edit.change(edit.floors[floor], name=name) if floor else edit.put(Floor(name))


def new_floor_name(project: Contents) -> str:
    return unused_name("Floor {}", (floor.name for floor in project.floors.values()))


def delete_floor(edit: Edit, floor: int) -> None:
    """Delete a floor with all that is on it. Its nodes stay, unplaced, if another floor's captures name them."""
    if len(edit.floors) == 1:
        raise SurveyError("A project needs at least one floor.")
    for item in on_floor(edit, floor):
        edit.delete(item)
    for node in placed_nodes(edit, floor):
        remove_node(edit, node)
    edit.remove(Floor, floor)


def release_georeference(edit: Edit, floor: int) -> None:
    """Leave a floor's known spots where they are from now on, since the picture that they were clicked on is going."""
    if spots := edit.floors[floor].georeference:
        edit.change(edit.floors[floor], georeference=replace(spots, on_picture=False))


def _move_georeference(edit: Edit, floor: int, spots: Georeference, change: Affine) -> None:
    def moved(anchor: Anchor) -> Anchor:
        return replace(anchor, xy=transforms.apply(change, anchor.xy))

    edit.change(edit.floors[floor], georeference=replace(spots, anchors=tuple(map(moved, spots.anchors))))


def set_picture(edit: Edit, floor: int, drawing: Drawing) -> Plan:
    """Give a floor a picture, or a new one. Nothing on the floor moves; walls that come with it replace the floor's."""
    old = edit.floors[floor].plan
    to_metres, scaled = drawing.to_metres, True
    if to_metres is None and old:
        to_metres, scaled = transforms.same_footprint(old, drawing.size), old.scaled
    if to_metres is None:
        to_metres, scaled = transforms.guess(drawing.size, positions_on(edit, floor)), False
    plan = Plan(drawing.name, edit.blob(drawing.data), drawing.format, drawing.size, to_metres, scaled)
    release_georeference(edit, floor)
    edit.change(edit.floors[floor], plan=plan)
    if drawing.walls:
        for shape in [*shapes_of(edit.site, floor, "wall"), *shapes_of(edit.site, floor, "door")]:
            edit.delete(shape)
        for vertices in drawing.walls:
            edit.put(Shape(floor, "wall", vertices))
    return plan


def use_sample(edit: Edit, floor: int, sample: Sample) -> None:
    """Replace a floor's picture and shapes by a sample's, and add its receivers if the floor has none."""
    release_georeference(edit, floor)
    edit.change(edit.floors[floor], plan=sample.plan(edit.blob(sample.picture)))
    for item in on_floor(edit, floor):
        if isinstance(item, Shape):
            edit.delete(item)
    for shape in sample.shapes:
        edit.put(replace(shape, floor=floor))
    if not placed_nodes(edit, floor):
        for node in sample.nodes:
            edit.put(Node(new_node_name(edit), floor, node.xy))


def move_picture(edit: Edit, floor: int, to_metres: Affine, with_shapes: bool = False) -> None:
    """Put the picture right under positions that are right already."""
    plan = edit.floors[floor].plan
    assert plan
    edit.change(edit.floors[floor], plan=replace(plan, to_metres=to_metres, scaled=True))
    change = transforms.then(transforms.inverse(plan.to_metres), to_metres)
    if (spots := edit.floors[floor].georeference) and (spots.on_picture or with_shapes):
        _move_georeference(edit, floor, spots, change)
    if with_shapes:
        for shape in edit.shapes_on(floor):
            edit.change(shape, vertices=transforms.apply(change, shape.vertices))


def move_floor(edit: Edit, floor: int, change: Affine, sets_scale: bool = False) -> None:
    """Give new coordinates to the picture and to everything on it, so that each thing stays on its spot.

    Models and results are not touched: `Floor.frame` tells `FrameChange` how to carry their positions along.
    """
    edit.change(edit.floors[floor], frame=transforms.then(edit.floors[floor].frame, change))
    if plan := edit.floors[floor].plan:
        moved = replace(plan, to_metres=transforms.then(plan.to_metres, change), scaled=plan.scaled or sets_scale)
        edit.change(edit.floors[floor], plan=moved)
    if spots := edit.floors[floor].georeference:
        _move_georeference(edit, floor, spots, change)
    items = on_floor(edit, floor)
    for item in [*items, *placed_nodes(edit, floor)]:
        if isinstance(item, Point | Node):
            edit.change(item, xy=transforms.apply(change, item.xy))
        elif not isinstance(item, Capture):
            edit.change(item, vertices=transforms.apply(change, item.vertices))
        elif item.path:
            set_path(edit, item, transforms.apply(change, path_of(edit, item)))

    @cache  # every capture names the same few
    def moved_position(at: Position) -> Position:
        x, y = transforms.apply(change, at[1:]).tolist()
        return (floor, x, y) if at[0] == floor else at

    _rewrite_positions(edit, lambda capture: {name: moved_position(at) for name, at in capture.setup.positions.items()})
    for track in list(edit.tracks.values()):
        fixes = blobs.unpack(edit.read_blob(track.blob))
        if (here := fixes["floor"] == floor).any():
            fixes["xy"] = np.where(here[:, None], transforms.apply(change, fixes["xy"]), fixes["xy"])
            fixes["radius90"] = fixes["radius90"] * np.where(here, scale_of(change), 1)
            edit.change(track, blob=edit.blob(blobs.pack(fixes)))


def new_node_name(project: Contents) -> str:
    return unused_name("rx{}", (node.name for node in project.nodes.values()))


def captures_with(project: Contents, node: Node) -> list[Capture]:
    return [capture for capture in project.captures.values() if node.name in capture.feeds]


def last_position(project: Contents, node: Node) -> Position | None:
    """Return where a node stands or, if it is off the plan, where its latest capture had it."""
    if node.xy:
        return (node.floor, *node.xy)
    recorded = (capture.setup.positions.get(node.name) for capture in reversed(captures_with(project, node)))
    return next(filter(None, recorded), None)


def move_node(edit: Edit, node: Node, floor: int, xy: XY, really: bool) -> None:
    """Move a node. If it `really` moved, its captures keep the old position; else theirs is corrected too."""
    old = last_position(edit, node)
    edit.change(node, floor=floor, xy=xy)

    def rewritten(capture: Capture) -> dict[str, Position]:
        positions = capture.setup.positions
        at = positions.get(node.name, old if node.name in capture.feeds else None)
        if at is None or old is None:
            return positions
        stood_there = at[0] == old[0] and math.dist(at[1:], old[1:]) <= NODE_MOVED_M
        return positions | {node.name: (floor, *xy) if stood_there and not really else at}

    _rewrite_positions(edit, rewritten)


def rename_node(edit: Edit, node: Node, name: str) -> None:
    if captures_with(edit, node):
        raise SurveyError(f"{node.name} has captures, and its logs and models know it by that name.")
    name = checked_name(name, "receiver", (other.name for other in edit.nodes.values() if other.id != node.id))
    edit.change(node, name=name)
    _rewrite_zones(edit, node.name, (name,))


def remove_node(edit: Edit, node: Node) -> None:
    """Take a node off the plan. One that has captures, or is a live receiver, stays in the project."""
    if node.address or captures_with(edit, node):
        edit.change(node, floor=0, xy=None)
    else:
        edit.delete(node)
        _rewrite_zones(edit, node.name, ())


def _rewrite_zones(edit: Edit, name: str, names: tuple[str, ...]) -> None:
    for zone in [zone for zone in edit.zones.values() if name in zone.nodes]:
        edit.change(zone, nodes=(*(other for other in zone.nodes if other != name), *names))


def _rewrite_positions(edit: Edit, rewritten: Callable[[Capture], dict[str, Position]]) -> None:
    for capture in list(edit.captures.values()):
        if (positions := rewritten(capture)) != capture.setup.positions:
            edit.change(capture, setup=replace(capture.setup, positions=positions))
