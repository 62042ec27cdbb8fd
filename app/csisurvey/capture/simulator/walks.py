"""How a carried device moves: swaying on the spot, or walking round walls."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from csisurvey.site import geometry
from csisurvey.site.layout import XY, Site

CLEARANCE_M = 0.3
OPEN_MARGIN_M = 1.5  # how far beyond the nodes a walk goes where no room is drawn
FARTHEST_M = 25.0  # and in drawn rooms
TOUR_GOALS = 12
SWAY_M = 0.015
SWAY_HZ = np.array([[0.13, 0.37, 0.83], [0.17, 0.29, 0.71]])  # [xy, wave]; unrelated, so that the sway seldom repeats


@dataclass(frozen=True)
class Motion:
    """A path walked at a steady speed from a given time. A path of one vertex is standing still."""

    floor: int
    path: np.ndarray  # [vertex, xy]
    start_s: float = 0.0
    speed_m_s: float = 1.0
    loop: bool = False

    def _reached_s(self) -> np.ndarray:
        """Return how long after the start each vertex is reached."""
        legs_m = np.linalg.norm(np.diff(self.path, axis=0), axis=1)
        return np.concatenate([[0], legs_m.cumsum()]) / self.speed_m_s

    def moving(self, time_s: float) -> bool:
        duration = self._reached_s()[-1]
        return bool(duration > 0 and (self.loop or time_s < self.start_s + duration))

    def at(self, time_s: np.ndarray) -> np.ndarray:
        reached = self._reached_s()
        elapsed = np.maximum(time_s - self.start_s, 0)
        if self.loop and reached[-1] > 0:
            elapsed %= reached[-1]
        return np.stack([np.interp(elapsed, reached, values) for values in self.path.T], axis=1)


def sway(time_s: np.ndarray) -> np.ndarray:
    """Return how far a hand-held device is from where its holder stands, [time, xy]."""
    return SWAY_M * np.sin(2 * np.pi * time_s[:, None, None] * SWAY_HZ).sum(axis=2)


def tour(site: Site, floor: int, start: XY, rng: np.random.Generator) -> np.ndarray:
    """Return a closed path, [vertex, xy], through random spots of the space that can be reached from near `start`.

    Unlike `site/ways.py`, it keeps a body's width from the walls, and never goes through one.
    """
    space = _space(site, floor, start)
    if space.is_empty:
        return np.array([start])
    shapely.prepare(space)
    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(space))
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
    crossings = _crossing_points(corners)
    area = shapely.area(triangles)
    home = int(shapely.distance(triangles, shapely.Point(start)).argmin())
    path = [shapely.get_coordinates(shapely.shortest_line(space, shapely.Point(start)))[0]]
    here = home
    for goal in rng.choice(len(corners), TOUR_GOALS, p=area / area.sum()).tolist():
        spot = rng.dirichlet((1, 1, 1)) @ corners[goal]  # uniform over the triangle
        path += _straighten(space, [path[-1], *_route(crossings, here, goal), spot])
        here = goal
    return np.array(path + _straighten(space, [path[-1], *_route(crossings, here, home), path[0]]))


def _space(site: Site, floor: int, start: XY) -> BaseGeometry:
    """Return the piece of walkable space nearest to `start`. With no rooms, that is around the receivers."""
    around = np.array([start, *(node.xy for node in site.nodes if node.floor == floor and node.xy)])
    amid = shapely.MultiPoint(around).convex_hull
    area = geometry.indoors(site, floor).intersection(amid.buffer(FARTHEST_M, quad_segs=2))
    if area.is_empty:
        area = amid.buffer(OPEN_MARGIN_M, quad_segs=2)
    blocked = list(geometry.polygons_of(site, floor, "no-go"))
    blocked.append(geometry.walls(site, floor).intersection(area.envelope).buffer(0.01, quad_segs=1))
    pieces = shapely.get_parts(area.difference(shapely.union_all(blocked)).buffer(-CLEARANCE_M, quad_segs=2))
    pieces = pieces[shapely.area(pieces) > 0]
    return pieces[shapely.distance(pieces, shapely.Point(start)).argmin()] if len(pieces) else shapely.Polygon()


def _crossing_points(corners: np.ndarray) -> dict[int, dict[int, np.ndarray]]:
    """Return, for each triangle, its neighbours and the middle of the side that it shares with each."""
    crossings: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
    first: dict[bytes, int] = {}
    for triangle, middles in enumerate((corners + np.roll(corners, 1, axis=1)) / 2):
        for middle in middles:
            other = first.setdefault(middle.tobytes(), triangle)
            if other != triangle:
                crossings[triangle][other] = crossings[other][triangle] = middle
    return crossings


def _route(crossings: dict[int, dict[int, np.ndarray]], start: int, goal: int) -> list[np.ndarray]:
    """Return the points at which to cross from triangle to triangle, by a breadth-first search from the goal."""
    towards = {goal: goal}
    queue = [goal]
    for triangle in queue:
        fresh = [other for other in crossings[triangle] if other not in towards]
        towards |= dict.fromkeys(fresh, triangle)
        queue += fresh
    route = []
    while start != goal:
        route.append(crossings[start][towards[start]])
        start = towards[start]
    return route


def _straighten(space: BaseGeometry, vertices: list[np.ndarray]) -> list[np.ndarray]:
    """Return the vertices after the first, less those that a straight line can skip."""

    def stays_inside(start: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return np.asarray(shapely.covers(space, geometry.lines_between(start, ends)))

    return list(geometry.straightened(np.array(vertices), stays_inside)[1:])
