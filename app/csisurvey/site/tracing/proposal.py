"""What a traced picture would add to a floor: the walls and doors that it lacks, and the rooms that they enclose."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from csisurvey.errors import SurveyError
from csisurvey.site import geometry
from csisurvey.site.layout import LINES, XY, Floor, Plan, Shape, ShapeKind, Site
from csisurvey.site.outlines import one_outline
from csisurvey.site.plans import transforms

SAME_WALL_M = 0.3  # a wall drawn this near a found one is that wall: it may follow its face, and not its middle
SAME_CORNER_M = 0.05
PARALLEL = 0.25  # the sine of the greatest angle between lines that count as parallel
NARROWEST_ROOM_M = 0.8  # anything narrower is a duct, a cupboard or the inside of a wall
DIGITS = 3  # millimetres, as `geometry.enclosures` rounds to
OVERLAP_M = 0.003  # by which a new wall crosses one that it ends on, so that rounding cannot part them


class Tracing(NamedTuple):
    """Straight pieces, each [piece, end, xy], in the picture's own pixels."""

    walls: np.ndarray
    doors: np.ndarray
    other_lines: np.ndarray


def traceable_plan(floor: Floor) -> Plan:
    if floor.plan is None:
        raise SurveyError(f"{floor.name} has no picture to find walls on. Open a plan first.")
    if not floor.plan.scaled:
        raise SurveyError(
            "Walls are told from furniture by their size, and this picture's scale is only a guess. "
            "Set it first, with Scale or Line up."
        )
    return floor.plan


def new_walls(tracing: Tracing, floor: Floor, drawn: Sequence[Shape]) -> list[Shape]:
    """Return the traced walls and doors, less whatever runs along those among the floor's `drawn` shapes."""
    sides = [side for shape in drawn if shape.kind in LINES for side in pairwise(shape.vertices)]
    present = shapely.STRtree([shapely.LineString(side) for side in sides if side[0] != side[1]])
    traced: dict[ShapeKind, np.ndarray] = {"wall": tracing.walls, "door": tracing.doors}
    return [
        Shape(floor.id, kind, ends)
        for kind, pixels in traced.items()
        for line in np.asarray(shapely.linestrings(transforms.apply(traceable_plan(floor).to_metres, pixels)))
        for ends in _missing_parts(line, present)
    ]


def new_rooms(floor: int, shapes: Sequence[Shape]) -> list[Shape]:
    """Return the spaces that a floor's walls and doors enclose and its rooms do not, unnamed, in reading order."""
    rooms = shapely.union_all([geometry.polygon(shape.vertices) for shape in shapes if shape.kind == "room"])
    spaces = [
        space
        for space in geometry.enclosures(Site(shapes=tuple(shapes)), floor)
        if not space.buffer(-NARROWEST_ROOM_M / 2).is_empty and space.intersection(rooms).area < space.area / 2
    ]
    top = max((space.bounds[3] for space in spaces), default=0)
    spaces.sort(key=lambda space: (round(top - space.bounds[3]), space.bounds[0]))  # in rows a metre tall
    outlines = [shapely.get_rings(space.simplify(0.01)) for space in spaces]
    return [Shape(floor, "room", one_outline([list(ring.coords) for ring in rings])) for rings in outlines]


def _missing_parts(line: shapely.LineString, present: shapely.STRtree) -> list[tuple[XY, XY]]:
    near = present.geometries[present.query(line, "dwithin", SAME_WALL_M)]
    if not len(near):  # as on a floor with nothing drawn, where a large plan has thousands
        (x0, y0), (x1, y1) = shapely.get_coordinates(line).round(DIGITS).tolist()
        return [((x0, y0), (x1, y1))] if (x0, y0) != (x1, y1) else []
    beside = near[np.abs((_directions(near) / _directions(line)).imag) < PARALLEL]
    parts = [line]
    if len(beside):
        rest = line.difference(shapely.union_all(shapely.buffer(beside, SAME_WALL_M, cap_style="flat")))
        parts = [part for part in shapely.get_parts(rest) if part.length > SAME_WALL_M]
    ends = [shapely.get_coordinates(part)[[0, -1]] for part in parts]
    attached = [(_attached(start, end, near), _attached(end, start, near)) for start, end in ends]
    return [(start, end) for start, end in attached if start != end]


def _directions(lines: np.ndarray | shapely.LineString) -> np.ndarray:
    along = np.diff(shapely.get_coordinates(lines).reshape(-1, 2, 2) @ (1, 1j))[:, 0]
    return along / np.abs(along)


def _attached(end: np.ndarray, other_end: np.ndarray, near: np.ndarray) -> XY:
    """Move an end on to a drawn wall that it nearly meets, so that the rooms beside it close."""
    drawn = shapely.MultiLineString(list(near))
    if drawn.dwithin(shapely.Point(end), SAME_WALL_M):
        end = np.array(shapely.shortest_line(shapely.Point(end), drawn).coords[-1])
        corners = shapely.get_coordinates(drawn)
        away = np.linalg.norm(corners - end, axis=1)
        if away.min() < SAME_CORNER_M:
            x, y = corners[away.argmin()].tolist()
            return x, y
        end = end + OVERLAP_M * (end - other_end) / max(np.linalg.norm(end - other_end), OVERLAP_M)
    x, y = end.round(DIGITS).tolist()
    return x, y
