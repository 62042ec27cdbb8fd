"""Which room a position is in, and how far inside."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from csisurvey.site.geometry import polygons, shapes_of
from csisurvey.site.layout import XY, Shape, Site


class Room(NamedTuple):
    """A room as other programs know it. Outlines that share a floor and a name are one."""

    floor: int
    name: str  # empty for all of the floor that is in no named room


def rooms_by_precedence(site: Site, floor: int) -> list[Shape]:
    """Where rooms overlap, a position is in the smallest, so that a booth can be drawn inside a hall."""
    rooms = shapes_of(site, floor, "room")
    sizes = shapely.area(polygons([room.vertices for room in rooms]))
    return [rooms[number] for number in np.argsort(sizes, kind="stable")]


class Rooms:
    def __init__(self, site: Site) -> None:
        self._shapes: dict[int, list[Shape]] = {}  # by floor
        self._areas: dict[int, np.ndarray] = {}
        self._ids: dict[int, int] = {}  # of rooms, by each outline's
        first_outline: dict[tuple[int, str | int], int] = {}
        for floor in site.floors:
            for shape in shapes_of(site, floor.id, "room"):
                self._ids[shape.id] = first_outline.setdefault((floor.id, shape.name or shape.id), shape.id)
            if shapes := rooms_by_precedence(site, floor.id):
                areas = polygons([shape.vertices for shape in shapes])
                shapely.prepare(areas)
                self._areas[floor.id] = areas
                self._shapes[floor.id] = shapes

    def at(self, floor: int, xy: XY) -> Room:
        (index,) = self._indices(floor, np.array([xy]))
        return Room(floor, self._shapes[floor][index].name if index >= 0 else "")

    def id_of(self, outline: int) -> int:
        """Return the id of an outline's room, which is that of its first outline. 0 stays 0."""
        return self._ids.get(outline, outline)

    def ids_at(self, floor: np.ndarray, xy: np.ndarray) -> np.ndarray:
        """Return the id of the room that holds each position [n, 2] on floors [n], or 0."""
        found = np.zeros(len(xy), int)
        for number, shapes in self._shapes.items():
            index = self._indices(number, xy[floor == number])
            ids = np.array([self.id_of(shape.id) for shape in shapes])
            found[floor == number] = np.where(index >= 0, ids[index], 0)
        return found

    def metres_past(self, left: Room, entered: Room, xy: XY) -> float:
        """Return how far a position in one room has come from the other: clear of the old one, or into the new."""
        if left.floor != entered.floor:
            return np.inf
        point = shapely.Point(xy)
        edges = (self._outline(room) for room in (left, entered) if room.name)
        return max((np.inf if edge.is_empty else edge.distance(point) for edge in edges), default=0.0)

    def _indices(self, floor: int, xy: np.ndarray) -> np.ndarray:
        """Return which of a floor's rooms holds each position [n, 2], or -1."""
        if floor not in self._areas:
            return np.full(len(xy), -1)
        inside = shapely.intersects_xy(self._areas[floor][:, None], *xy.T)  # [room, n]
        return np.where(inside.any(axis=0), inside.argmax(axis=0), -1)

    def _outline(self, room: Room) -> BaseGeometry:
        parts = zip(self._shapes.get(room.floor, []), self._areas.get(room.floor, []), strict=True)
        return shapely.GeometryCollection([area.boundary for shape, area in parts if shape.name == room.name])


@lru_cache(maxsize=2)
def rooms_of(site: Site) -> Rooms:
    """Prepare a site's rooms once, for those who ask at every redraw."""
    return Rooms(site)


def distinct_rooms(site: Site, floor: int) -> list[Shape]:
    """Return each room of a floor once, as its first outline."""
    rooms = rooms_of(site)
    return [shape for shape in shapes_of(site, floor, "room") if rooms.id_of(shape.id) == shape.id]
