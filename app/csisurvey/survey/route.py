"""Planned points: where to put them, and a short way round."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from csisurvey.errors import SurveyError
from csisurvey.site import geometry
from csisurvey.site.layout import XY, Site
from csisurvey.survey.contents import Contents
from csisurvey.survey.items import Point
from csisurvey.survey.project import Edit

WALL_CLEARANCE_M = 0.3
MOST_PLANNED = 2000  # in one go
WALKING_M_S = 0.8
SETTLING_S = 3.0  # to find the spot and press the key
THROUGH_WALL_M = 8.0  # what going round a wall is taken to cost


def surveyable(site: Site, floor: int, within: BaseGeometry | None = None) -> BaseGeometry:
    """Return where a surveyor can stand: `within` an area, or else indoors, and clear of walls and no-go areas."""
    indoors = geometry.indoors(site, floor)
    area = indoors if within is None else within.intersection(indoors) if within.intersects(indoors) else within
    barred = [geometry.polygon(shape.vertices) for shape in geometry.shapes_of(site, floor, "no-go")]
    barred += [edge.buffer(WALL_CLEARANCE_M) for edge in (geometry.walls(site, floor), indoors.boundary) if edge]
    return area.difference(shapely.union_all(barred))


def grid_over(area: BaseGeometry, spacing_m: float) -> np.ndarray:
    """Return the points of a square grid, centred on an area, that lie in it: [point, xy]."""
    if area.is_empty:
        return np.empty((0, 2))
    low, high = np.reshape(area.bounds, (2, 2))
    counts = np.floor((high - low) / spacing_m + 1e-6) + 1
    if area.area / spacing_m**2 > MOST_PLANNED or counts.prod() > 100 * MOST_PLANNED:
        raise SurveyError(f"That would plan more than {MOST_PLANNED:,} points. Use a wider spacing or a smaller area.")
    axes = [(a + b) / 2 + (np.arange(n) - (n - 1) / 2) * spacing_m for a, b, n in zip(low, high, counts, strict=True)]
    xy = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2).round(3)
    return xy[shapely.intersects_xy(area.buffer(0.001), *xy.T)]


def short_route(xy: np.ndarray, walls: BaseGeometry, start: XY | None = None) -> np.ndarray:
    """Order positions into a short open path: nearest first, then uncrossed until no reversal helps."""
    count = len(xy)
    cost = np.zeros((count + 1, count + 1))  # the last stop is free to reach, which leaves the path's end open
    cost[:count, :count] = np.hypot(*(xy[:, None] - xy).transpose(2, 0, 1))
    if not walls.is_empty and count > 1:
        # Only near neighbours are tested against the walls; any longer hop is charged as if it met one.
        near = np.argsort(cost[:count, :count], axis=1)[:, 1:13]
        here, there = np.repeat(np.arange(count), near.shape[1]), near.ravel()
        shapely.prepare(walls)
        clear = ~shapely.intersects(walls, shapely.linestrings(np.stack([xy[here], xy[there]], axis=1)))
        blocked = np.ones((count, count), bool)
        blocked[here[clear], there[clear]] = blocked[there[clear], here[clear]] = False
        cost[:count, :count] += THROUGH_WALL_M * blocked
    order, left = [int(np.hypot(*(xy - (start or xy.max(axis=0))).T).argmin())], np.ones(count, bool)
    for _ in range(count - 1):
        left[order[-1]] = False
        order.append(int(np.where(left, cost[order[-1], :count], np.inf).argmin()))
    path, improved = np.array([*order, count]), True
    while improved:
        improved = False
        for i in range(count - 2):
            (a, b), c, d = path[i : i + 2], path[i + 2 : -1], path[i + 3 :]
            gain = cost[a, b] + cost[c, d] - cost[a, c] - cost[b, d]
            if gain[best := int(gain.argmax())] > 1e-9:
                path[i + 1 : i + 3 + best] = path[i + 1 : i + 3 + best][::-1]
                improved = True
    return path[:-1]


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
    order = short_route(xy, geometry.walls(edit.site, floor), last.xy if last else None)
    first_turn = last.route + 1 if last else 1
    return [edit.put(Point(floor, (x, y), route=turn)) for turn, (x, y) in enumerate(xy[order].tolist(), first_turn)]


def seconds_left(project: Contents, capture_seconds: float) -> float:
    """Estimate how long the planned points will take, given how long one capture does."""
    points = planned(project)
    metres = np.hypot(*np.diff(np.array([point.xy for point in points]).reshape(-1, 2), axis=0).T).sum()
    return len(points) * (capture_seconds + max(project.options.countdown_seconds, SETTLING_S)) + metres / WALKING_M_S
