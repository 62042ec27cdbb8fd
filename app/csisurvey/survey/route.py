"""Planned points: where to put them, and a short way round."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from csisurvey.errors import SurveyError
from csisurvey.site import geometry, ways
from csisurvey.site.layout import XY, Site
from csisurvey.survey.contents import Contents
from csisurvey.survey.items import Point
from csisurvey.survey.project import Edit

WALL_CLEARANCE_M = 0.3
MOST_PLANNED = 2000  # in one go
WALKING_M_S = 0.8
SETTLING_S = 3.0  # to find the spot and press the key


def surveyable(site: Site, floor: int, within: BaseGeometry | None = None) -> BaseGeometry:
    """Return where a surveyor can stand: `within` an area, or indoors, clear of walls, lifts and no-go areas."""
    indoors = geometry.indoors(site, floor)
    if within is None:
        area = indoors
    elif within.intersects(indoors):
        area = within.intersection(indoors)
    else:
        area = within
    barred = [geometry.areas_of(site, floor, "no-go"), geometry.areas_of(site, floor, "lift")]
    barred += [edge.buffer(WALL_CLEARANCE_M) for edge in (geometry.walls(site, floor), indoors.boundary) if edge]
    return area.difference(shapely.union_all(barred))


def grid_over(area: BaseGeometry, spacing_m: float) -> np.ndarray:
    """Return the points of a square grid, centred on an area, that lie in it: [point, xy].

    Its rows run along the area's longest side, since a scanned plan is seldom square to the axes.
    """
    if area.is_empty:
        return np.empty((0, 2))
    turn = _turn_along(area)
    corners = shapely.get_coordinates(area) @ turn.T
    low, high = corners.min(axis=0), corners.max(axis=0)
    counts = np.floor((high - low) / spacing_m + 1e-6) + 1
    if area.area / spacing_m**2 > MOST_PLANNED or counts.prod() > 100 * MOST_PLANNED:
        raise SurveyError(f"That would plan more than {MOST_PLANNED:,} points. Use a wider spacing or a smaller area.")
    firsts = (low + high) / 2 - (counts - 1) / 2 * spacing_m
    axes = [first + np.arange(count) * spacing_m for first, count in zip(firsts, counts, strict=True)]
    xy = (np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2) @ turn).round(3)
    return xy[shapely.intersects_xy(area.buffer(0.001), *xy.T)]


def _turn_along(area: BaseGeometry) -> np.ndarray:
    """Return the unit axes [axis, xy] that are square to an area's longest side, and nearest to x and y."""
    pieces = geometry.straight_pieces(shapely.get_parts(shapely.boundary(shapely.get_parts(area))))
    sides = (pieces[:, 1] - pieces[:, 0]) @ (1, 1j)
    longest = max(sides, key=abs, default=1)
    angle = np.angle(longest**4) / 4  # the same for all four sides of a rectangle
    return np.array([(np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle))])


def short_route(xy: np.ndarray, barriers: BaseGeometry, start: XY | None = None) -> np.ndarray:
    """Order positions into a short open path: nearest first, then uncrossed until no reversal helps."""
    count = len(xy)
    cost = np.zeros((count + 1, count + 1))  # one more stop is free to reach, which leaves the path's end open
    cost[:count, :count] = ways.distances(xy, barriers)
    order = [int(np.linalg.norm(xy - (start or xy.max(axis=0)), axis=1).argmin())]
    unvisited = np.ones(count, bool)
    for _ in range(count - 1):
        unvisited[order[-1]] = False
        order.append(int(np.where(unvisited, cost[order[-1], :count], np.inf).argmin()))
    return _uncrossed(np.array([*order, count]), cost)[:-1]


def _uncrossed(path: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Apply 2-opt: replace the hops a→b and c→d by a→c and b→d, reversing what lies between, while that is shorter."""
    improved = True
    while improved:
        improved = False
        for hop in range(len(path) - 3):
            a, b = path[hop], path[hop + 1]
            c, d = path[hop + 2 : -1], path[hop + 3 :]  # every later hop at once
            saving = cost[a, b] + cost[c, d] - cost[a, c] - cost[b, d]
            best = int(saving.argmax())
            if saving[best] > 1e-9:
                from_b_to_c = slice(hop + 1, hop + 3 + best)
                path[from_b_to_c] = path[from_b_to_c][::-1]
                improved = True
    return path


def planned(project: Contents, floor: int | None = None) -> list[Point]:
    """Return the points that have no capture yet, in the order to visit them."""
    waiting = [project.points[number] for number, visits in project.visits().items() if not visits]
    return sorted((p for p in waiting if floor in (None, p.floor)), key=lambda p: (p.floor, p.route, p.id))


def plan_points(edit: Edit, floor: int, xy: np.ndarray, apart_m: float = 0.0) -> list[Point]:
    """Add planned points to the end of the route, leaving out any within `apart_m` of a point already there."""
    points, taken = edit.point_positions(floor)
    if len(taken) and len(xy):
        xy = xy[~shapely.dwithin(shapely.multipoints(taken), shapely.points(xy), apart_m)]
    if not len(xy):
        return []
    last = max(points, key=lambda point: (point.route, point.id), default=None)
    order = short_route(xy, ways.obstacles(edit.site, floor), last.xy if last else None)
    first_turn = last.route + 1 if last else 1
    return [edit.put(Point(floor, (x, y), route=turn)) for turn, (x, y) in enumerate(xy[order].tolist(), first_turn)]


def planned_way(project: Contents, floor: int) -> np.ndarray:
    """Return the corners [n, xy] of the walk through a floor's planned points."""
    stops = [point.xy for point in planned(project, floor)]
    return ways.way_through(stops, ways.obstacles(project.site, floor)) if stops else np.empty((0, 2))


def seconds_left(project: Contents, capture_seconds: float) -> float:
    """Estimate how long the planned points will take, given how long one capture does."""
    points = planned(project)
    steps = [np.diff(planned_way(project, floor), axis=0) for floor in {point.floor for point in points}]
    metres = sum(float(np.linalg.norm(step, axis=1).sum()) for step in steps)
    return len(points) * (capture_seconds + max(project.options.countdown_seconds, SETTLING_S)) + metres / WALKING_M_S
