"""Add a GeoJSON plan to a project, as one edit."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import cast, get_args

import numpy as np
import shapely
from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.exchange.geojson import KINDS, Feature, PlanFile, read_geojson
from csisurvey.exchange.placing import Placing
from csisurvey.exchange.plan_degrees import in_metres
from csisurvey.exchange.plan_units import check_metres
from csisurvey.progress import Progress, Step
from csisurvey.site import georeference
from csisurvey.site.geometry import polygon
from csisurvey.site.layout import LINES, PASSAGES, XY, Georeference, Material, Node, Shape, ShapeKind, Zone
from csisurvey.site.materials import LOSS_DB
from csisurvey.site.names import NOUNS
from csisurvey.site.passages import passage_key
from csisurvey.survey.floor_edits import add_passage_end, names_on_arrival
from csisurvey.survey.plan_edits import captures_with, last_position, move_node, new_node_name, unused_name
from csisurvey.survey.project import Edit, Project
from csisurvey.survey.setups import NODE_MOVED_M
from csisurvey.wording import counted, listed, quoted

SAME_VERTEX_M = 0.001  # GIS programs round coordinates when they save
SURVEY_KINDS = ("point", "walk", "track")  # an export has these too
KIND_NOUNS = NOUNS | {"node": "receiver"}
LABEL = re.compile(r"(sender|host) \d+")  # what an export calls a node that is named by its address
Placed = Sequence[tuple[int, Feature]]  # each with its floor in the project


@dataclass(frozen=True)
class AddedPlan:
    summary: str
    floor: int  # that the file starts with
    notes: tuple[str, ...]


def import_plan(project: Project, source: Path, floor: str | None, progress: Progress) -> AddedPlan:
    """Add what the project lacks, and place the nodes. `floor` names the floor of features that give none."""
    progress(Step(0, "Reading the plan"))
    plan = read_geojson(source)
    with project.edit(f"Import {source.name}") as edit:
        old_floors = set(edit.floors)
        placing = Placing(edit, floor)
        _add_listed_floors(source.name, plan, placing, edit)
        floors = [placing.floor(feature.floor) for feature in plan.features]
        plan = in_metres(source.name, plan, floors, edit)
        check_metres(source.name, plan, floors, edit)
        progress(Step(0.5, "Adding the plan"))

        def of_kind(*kinds: str) -> Placed:
            return [placed for placed in zip(floors, plan.features, strict=True) if placed[1].kind in kinds]

        nodes = _Nodes(edit)
        nodes.place(of_kind("node"))
        if old_floors.isdisjoint(floors):
            nodes.refuse_leaving_the_survey(source.name)
        added = _add_shapes(edit, of_kind(*get_args(ShapeKind)), is_export=bool(plan.floors))
        added["zone"] = _add_zones(edit, of_kind("zone"), nodes.names())
        added["node"] = nodes.placed
        added["new floor"] = len(edit.floors) - len(old_floors)
        progress(Step(1, "Saving"))  # the last chance to cancel
    return AddedPlan(
        _summary(added),
        floors[0],
        (*nodes.notes(), *_notes_on_left_out(plan.other_kinds), *_notes_on_materials(plan.features)),
    )


def _add_listed_floors(name: str, plan: PlanFile, placing: Placing, edit: Edit) -> None:
    """Add an export's floors in their order, with the georeference of each that has none in the project."""
    used = {feature.floor.casefold() for feature in plan.features}
    for floor in plan.floors:
        if floor.name.casefold() in used:
            number = placing.floor(floor.name)
            if floor.anchors and not edit.floors[number].georeference:
                spots = Georeference(floor.anchors)
                try:
                    georeference.checked(spots)
                except SurveyError as error:
                    raise SurveyError(f"The georeference in {name} cannot be used. {error}") from error
                edit.change(edit.floors[number], georeference=spots)


class _Nodes:
    """Places a file's nodes, and remembers what the user should be told."""

    def __init__(self, edit: Edit) -> None:
        self._edit = edit
        self._surveyed = [node.name for node in edit.nodes.values() if captures_with(edit, node)]
        self.placed = 0
        self._corrected: list[str] = []
        self._new: list[str] = []
        self._unmatched: list[str] = []
        self._labelled: dict[str, str] = {}

    def names(self) -> dict[str, str]:
        """Return each node's name, by what the file may call it, in lower case."""
        return {node.name.casefold(): node.name for node in self._edit.nodes.values()} | self._labelled

    def _named(self, name: str) -> Node | None:
        """Return the node of that name, in any letter case. An exact match comes first."""
        alike = [node for node in self._edit.nodes.values() if node.name.casefold() == name.casefold()]
        return min(alike, key=lambda node: node.name != name, default=None)

    def place(self, features: Placed) -> None:
        given: dict[str, tuple[int, XY]] = {}
        # Nameless nodes come last, so that none is given a name that the file uses.
        for floor, feature in sorted(features, key=lambda placed: not placed[1].name):
            xy = feature.vertices[0]
            node = self._named(feature.name)
            if not node and (not feature.name or LABEL.fullmatch(feature.name)):
                node = self._standing_at(floor, xy)
                if node:
                    self._labelled[feature.name] = node.name
            name = node.name if node else feature.name or new_node_name(self._edit)
            if given.setdefault(name, (floor, xy)) != (floor, xy):
                raise SurveyError(f"The plan has the node {name} in two places. Give each node its own name.")
            if node:
                self._move(node, floor, xy)
            elif self._surveyed and not self._edit.options.links_named:
                self._unmatched.append(feature.name or "a node with no name")
            else:
                self._edit.put(Node(name, floor, xy))
                self._new.append(name)
                self.placed += 1

    def refuse_leaving_the_survey(self, file_name: str) -> None:
        """Catch a plan of the surveyed floor that calls it by another name: no receiver is left with the captures."""
        surveyed_floors = {capture.floor for capture in self._edit.captures.values()}
        floors = {node.floor for node in self._edit.nodes.values() if node.name in self._surveyed}
        if floors and floors <= self._edit.floors.keys() - surveyed_floors:
            theirs, ours = (
                listed(self._edit.floors[floor].name for floor in sorted(each)) for each in (floors, surveyed_floors)
            )
            raise SurveyError(
                f"{file_name} puts every receiver on a new floor, {theirs}, but the survey is on {ours}. "
                "Give the floor the same name in the file and in the project."
            )

    def notes(self) -> list[str]:
        notes = []
        if self._corrected:
            notes.append(
                f"The plan puts {listed(self._corrected)}. That was taken as a correction, so the captures still "
                "count. If a receiver was really moved since the survey, survey again."
            )
        unplaced = [node.name for node in self._edit.nodes.values() if node.name in self._surveyed and not node.xy]
        if self._unmatched:
            notes.append(
                f"Left out {listed(self._unmatched)}: the survey's links came with no names, so nothing says which "
                f"is which. To place them, call them {listed(self._surveyed)} in the plan, in the order of the links."
            )
        elif self._new and unplaced:
            notes.append(
                f"Added {listed(self._new)}, which the survey does not have, and found no position for "
                f"{listed(unplaced)}. If they are the same receivers, use the survey's names in the plan."
            )
        return notes

    def _standing_at(self, floor: int, xy: XY) -> Node | None:
        here = (node for node in self._edit.nodes.values() if node.floor == floor)
        return next((node for node in here if node.xy and math.dist(node.xy, xy) <= SAME_VERTEX_M), None)

    def _move(self, node: Node, floor: int, xy: XY) -> None:
        if node.xy and node.floor == floor and math.dist(node.xy, xy) <= SAME_VERTEX_M:
            return
        if before := last_position(self._edit, node):
            distance_m = math.dist(before[1:], xy)
            if node.name in self._surveyed and before[0] != floor:
                self._corrected.append(f"{node.name} on another floor")
            elif node.name in self._surveyed and distance_m > NODE_MOVED_M:
                self._corrected.append(f"{node.name} {distance_m:.1f} m from where it was")
        move_node(self._edit, node, floor, xy, really=False)
        self.placed += 1


def _add_shapes(edit: Edit, features: Placed, is_export: bool) -> Counter[str]:
    """Add the shapes that the project lacks, and count them by kind. One that it has takes their name and material."""
    present = {_shape_identity(shape): shape for shape in edit.shapes.values()}
    shapes = [Shape(floor, cast(ShapeKind, each.kind), each.vertices, each.name) for floor, each in features]
    # In a plan that the user drew up, the names are meant to join. An export's were chosen in another project.
    names = names_on_arrival(edit, [shape for shape in shapes if shape.name], _shape_identity) if is_export else {}
    taken = set(map(passage_key, present.values()))
    added = Counter[str]()
    for shape, (_, feature) in zip(shapes, features, strict=True):
        identity, key = _shape_identity(shape), passage_key(shape)
        name = names.get(key, shape.name) if key in taken else shape.name
        material: Material = feature.material if feature.material in LOSS_DB else ""
        if identity not in present:
            shape = replace(shape, name=name, material=material)
            unnamed_end = shape.kind in PASSAGES and not shape.name
            present[identity] = add_passage_end(edit, shape) if unnamed_end else edit.put(shape)
            added[feature.kind] += 1
        elif name and name != present[identity].name:
            present[identity] = edit.change(present[identity], name=name)
            added["new name"] += 1
        if material and material != present[identity].material:
            present[identity] = edit.change(present[identity], material=material)
            added["new material"] += 1
    return added


def _shape_identity(shape: Shape) -> Hashable:
    return _identity(shape.floor, shape.kind, shape.vertices)


def _add_zones(edit: Edit, features: Placed, node_names: dict[str, str]) -> int:
    """Add the zones that the project lacks. Two may cover one area with different nodes, if their names differ."""
    names_at = defaultdict(set)
    for zone in edit.zones.values():
        names_at[_identity(zone.floor, "zone", zone.vertices)].add(zone.name.casefold())
    before = len(edit.zones)
    for floor, feature in features:
        names = names_at[_identity(floor, "zone", feature.vertices)]
        if names and (not feature.name or feature.name.casefold() in names):
            continue
        name = feature.name or unused_name("Zone {}", (zone.name for zone in edit.zones.values()))
        names.add(name.casefold())
        # A node that the project lacks is kept, since the logs that bring it may be imported later.
        members = tuple(node_names.get(written.casefold(), written) for written in feature.nodes)
        edit.put(Zone(floor, name, feature.vertices, members))
    return len(edit.zones) - before


def _identity(floor: int, kind: str, vertices: tuple[XY, ...]) -> Hashable:
    """Return what two drawings of one thing share, whichever vertex they start at and whichever way they run."""
    is_line = kind in LINES or len(vertices) < 3
    corners = np.array(vertices) if is_line else shapely.get_coordinates(polygon(vertices))
    rounded = [tuple(corner) for corner in (corners / SAME_VERTEX_M).round().tolist()]
    pieces = {frozenset(ends) for ends in pairwise(rounded)} if is_line else set(rounded)
    return floor, kind, frozenset(pieces)


def _summary(added: Counter[str]) -> str:
    parts = [counted(count, KIND_NOUNS.get(kind, kind)) for kind, count in added.items() if count]
    return f"Imported {', '.join(parts)}." if parts else "The project has all of this plan already."


def _notes_on_materials(features: list[Feature]) -> list[str]:
    unknown = sorted({feature.material for feature in features if feature.material not in LOSS_DB})
    known = ", ".join(filter(None, LOSS_DB))
    return [f"Walls of {quoted(unknown)} were given no material. Those that are known are {known}."] if unknown else []


def _notes_on_left_out(other_kinds: Counter[str]) -> list[str]:
    notes = []
    if surveyed := [counted(other_kinds[kind], kind) for kind in SURVEY_KINDS if kind in other_kinds]:
        notes.append(
            f"Left out {listed(surveyed)}, since GeoJSON holds no packets. To move a survey, export it as .npz."
        )
    unknown = [
        f"{counted(count, 'feature')} of kind “{kind}”" if kind else f"{counted(count, 'feature')} with no kind"
        for kind, count in other_kinds.items()
        if kind not in SURVEY_KINDS
    ]
    if unknown:
        notes.append(f"Left out {listed(unknown)}. A plan's kinds are {', '.join(KINDS)}.")
    return notes
