"""Walls and walkable space of one floor."""

from collections.abc import Callable, Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from csisurvey.site.layout import Shape, ShapeKind, Site

DOOR_REACH_M = 0.15  # a door opens walls this near it: enough for a loose click, and less than a corridor's width
LEAST_MARGIN_M = 0.25  # round surveyed positions, so that a line of them has some width
HULL_RATIO = 0.4  # 0 hugs the positions, and 1 is their convex hull, which would fill the corner of an L
CLOSING_SPACINGS = 2  # fills the notch that a skipped point leaves in that hull; more would also fill a narrow U
ROOM_AREA_M2 = 0.5  # anything smaller that walls enclose is the inside of a thick wall


def polygon(vertices: tuple[tuple[float, float], ...]) -> BaseGeometry:
    """Return the area inside an outline, even one that crosses itself."""
    return polygons([vertices])[0]


def polygons(outlines: Sequence[Sequence[tuple[float, float]]]) -> np.ndarray:
    """Return `polygon` of many outlines, several times as fast as one at a time."""
    if not outlines:
        return np.empty(0, object)
    ring = np.repeat(np.arange(len(outlines)), [len(outline) for outline in outlines])
    rings = shapely.linearrings([xy for outline in outlines for xy in outline], indices=ring)
    return np.asarray(shapely.make_valid(shapely.polygons(rings), method="structure", keep_collapsed=False))


def shapes_of(site: Site, floor: int, kind: ShapeKind) -> list[Shape]:
    return [shape for shape in site.shapes if shape.floor == floor and shape.kind == kind]


def _lines(site: Site, floor: int, kind: ShapeKind) -> BaseGeometry:
    return shapely.MultiLineString([shape.vertices for shape in shapes_of(site, floor, kind)])


def polygons_of(site: Site, floor: int, kind: ShapeKind) -> np.ndarray:
    return polygons([shape.vertices for shape in shapes_of(site, floor, kind)])


def areas_of(site: Site, floor: int, kind: ShapeKind) -> BaseGeometry:
    """Return all that a floor's shapes of one kind cover."""
    return shapely.union_all(polygons_of(site, floor, kind))


def walls(site: Site, floor: int) -> BaseGeometry:
    """Return the floor's walls, with its doors cut out."""
    return _lines(site, floor, "wall").difference(_lines(site, floor, "door").buffer(DOOR_REACH_M, cap_style="flat"))


def wall_segments(site: Site, floor: int) -> np.ndarray:
    """Return the walls as straight pieces, [piece, end, xy]."""
    return straight_pieces(shapely.get_parts(walls(site, floor)))


def straight_pieces(lines: np.ndarray) -> np.ndarray:
    """Cut an array of lines at their vertices, [piece, end, xy]."""
    xy, line = shapely.get_coordinates(lines, return_index=True)
    return np.stack([xy[:-1], xy[1:]], axis=1)[line[:-1] == line[1:]]


def lines_between(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the straight lines [...] between positions [..., 2], which are broadcast together."""
    lines = np.empty((*np.broadcast(starts, ends).shape[:-1], 2, 2))
    lines[..., 0, :], lines[..., 1, :] = starts, ends
    return np.asarray(shapely.linestrings(lines))


def in_sight(barriers: BaseGeometry, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Say which of `lines_between` meet no barrier."""
    shapely.prepare(barriers)
    return ~np.asarray(shapely.intersects(barriers, lines_between(starts, ends)))


def straightened(path: np.ndarray, is_clear: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """Shorten a path [n, 2] by going each time to the furthest vertex to which the way `is_clear`. Its ends stay."""
    kept = [0]
    while (here := kept[-1]) < len(path) - 1:
        skipped = np.flatnonzero(is_clear(path[here], path[here + 1 :])).max(initial=0)
        kept.append(here + 1 + skipped)
    return path[kept]


def enclosures(site: Site, floor: int) -> list[BaseGeometry]:
    """Return each space that walls and doors enclose."""
    outline = shapely.union_all([_lines(site, floor, "wall"), _lines(site, floor, "door")], grid_size=0.001)
    enclosed = shapely.get_parts(shapely.polygonize(shapely.get_parts(outline)))
    return list(enclosed[shapely.area(enclosed) > ROOM_AREA_M2])


def indoors(site: Site, floor: int) -> BaseGeometry:
    """Return the rooms and whatever the walls and doors enclose. It is empty where nothing is drawn."""
    return shapely.union_all([*enclosures(site, floor), areas_of(site, floor, "room")])


def spacing(xy: np.ndarray) -> float:
    """Return the usual distance from a surveyed position to its nearest neighbour."""
    points = np.asarray(shapely.points(np.unique(xy, axis=0)))
    if len(points) < 2:
        return 1.0
    distance = shapely.STRtree(points).query_nearest(points, exclusive=True, return_distance=True)[1]
    return float(np.median(distance))


def walkable(site: Site, floor: int, surveyed: np.ndarray) -> BaseGeometry:
    """Return where a device can be, given the positions [n, xy] that were surveyed on this floor.

    That is the drawn interior less no-go areas. Around positions outside any drawing, it is the area they span.
    """
    area = indoors(site, floor)
    outside = surveyed[~shapely.intersects_xy(area, *surveyed.T)]
    if len(outside):
        spanned = shapely.concave_hull(shapely.multipoints(outside), ratio=HULL_RATIO)
        step_m = spacing(surveyed)
        margin_m, closing_m = max(step_m / 2, LEAST_MARGIN_M), CLOSING_SPACINGS * step_m
        area = area.union(spanned.buffer(margin_m + closing_m).buffer(-closing_m))
    return area.difference(areas_of(site, floor, "no-go"))
