"""A simulated office building of any size, with all that a project can hold, and the files that users bring."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from csisurvey.capture.simulator import Simulator
from csisurvey.evaluate.requirements import require
from csisurvey.site.layout import Anchor, Floor, Georeference, Node, Shape, Site
from csisurvey.survey.devices import name_device
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point, StoredTrack
from csisurvey.survey.project import Project
from csisurvey.survey.recording import align
from csisurvey.tracking.recorded import ROW, Track

ROOM_M, WING_M = 4.0, 14.0
PACKETS = 30  # at each point
FIXES_HZ = 2  # of each device in the recorded track
ON_EARTH = Georeference((Anchor((0, 0), 52.0, 4.0), Anchor((0, 111.27), 52.001, 4.0)))


@dataclass(frozen=True)
class Size:
    floors: int
    wings: int
    rooms: int  # on each side of a wing's corridor
    receivers: int  # on each floor
    points: int
    devices: int
    track_s: int

    @property
    def extent(self):
        return np.array([self.rooms * ROOM_M, self.wings * WING_M])

    def __str__(self):
        return (
            f"{self.floors} × {2 * self.wings * self.rooms} rooms, {self.floors * self.receivers} receivers, "
            f"{self.points:,} points, and a track of {self.devices} devices for {self.track_s // 60} min"
        )


SIZES = {"small": Size(1, 1, 5, 4, 100, 2, 360), "large": Size(3, 4, 25, 12, 1000, 20, 3600)}


def offices(rooms, wings=1, floor=1):
    """Return wings side by side, each a corridor with so many rooms on either side, as walls and doors."""
    width, shapes = rooms * ROOM_M, []
    for low in np.arange(wings) * WING_M:
        south, north, high = low + WING_M / 2 - 1, low + WING_M / 2 + 1, low + WING_M
        lines = [("wall", ((0, y), (width, y))) for y in (low, south, north, high)]
        lines += [("wall", ((x, low), (x, high))) for x in (0, width)]
        for x in np.arange(rooms) * ROOM_M:
            lines += [("wall", ((x, low), (x, south))), ("wall", ((x, north), (x, high)))]
            lines += [("door", ((x + 1, y), (x + 2, y))) for y in (south, north)]
        shapes += [Shape(floor, kind, tuple(map(tuple, np.array(ends, float).tolist()))) for kind, ends in lines]
    return Site((Floor("Offices", id=floor),), tuple(shapes))


def _box(floor, kind, name, left, bottom, width, depth):
    right, top = left + width, bottom + depth
    return Shape(floor, kind, ((left, bottom), (right, bottom), (right, top), (left, top)), name)


def drawing(size, floor=1):
    """Return a floor's walls, doors, named rooms and stairs."""
    depth = WING_M / 2 - 1
    bottoms = [wing * WING_M + side for wing in range(size.wings) for side in (0, WING_M - depth)]
    corners = [(column * ROOM_M, bottom) for bottom in bottoms for column in range(size.rooms)]
    rooms = [_box(floor, "room", f"{floor}.{n}", *corner, ROOM_M, depth) for n, corner in enumerate(corners, 1)]
    stairs = [_box(floor, "stairs", f"Stairs {n + 1}", 0.2, n * WING_M + depth, 2, 2) for n in range(size.wings)]
    return [*offices(size.rooms, size.wings, floor).shapes, *rooms, *stairs]


def _spread(size, count, rng):
    """Return positions [count, 2] that cover a floor evenly: the R2 sequence, from a random start."""
    unit = (rng.random(2) + np.arange(count)[:, None] * (0.7548776662, 0.5698402910)) % 1
    return (0.5 + unit * (size.extent - 1)).round(2).tolist()


def _track(size, rng):
    steps = size.track_s * FIXES_HZ
    rows = np.zeros((steps, size.devices), ROW)
    rows["time_s"] = 1.7e9 + (np.arange(steps)[:, None] + rng.random(size.devices)) / FIXES_HZ
    rows["sender"] = 1 + np.arange(size.devices)
    wandered = rng.random((size.devices, 2)) * size.extent + rng.normal(0, 0.3, (steps, size.devices, 2)).cumsum(0)
    rows["xy"] = np.abs((wandered + size.extent) % (2 * size.extent) - size.extent)  # reflected at the outer walls
    rows["floor"], rows["radius90"], rows["fits"] = 1, 2.0, True
    return Track.of(rows.ravel())


def create(path, size):
    """Draw and survey a building, with a requirement, named devices and a recorded track."""
    rng = np.random.default_rng(0)
    with Project.open(path, create=True) as project, project.edit("Survey") as edit:
        floors = range(1, size.floors + 1)
        for floor in floors:
            edit.put(Floor(f"Floor {floor}", georeference=ON_EARTH, id=floor))
            for shape in drawing(size, floor):
                edit.put(shape)
            for number, xy in enumerate(_spread(size, size.receivers, rng)):
                edit.put(Node(f"rx{floor}-{number}", floor, tuple(xy)))
        edit.put(replace(edit.options, simulated=True))
        simulator = Simulator(edit.site, loss=0)
        for floor, share in zip(floors, np.array_split(range(size.points), size.floors), strict=True):
            for xy in _spread(size, len(share), rng):
                heard = align(simulator.capture(floor, xy, PACKETS))
                add_capture(edit, floor, Point(floor, tuple(xy)), heard, simulated=True)
        require(edit, ["90% within 6 m"], None, None)
        for number in range(size.devices):
            name_device(edit, 0x0A_00_00_00_00_01 + number, f"Cart {number}")
        edit.put(StoredTrack("A shift", 1.7e9, edit.blob(_track(size, rng).to_bytes()), simulated=True))
    return path
