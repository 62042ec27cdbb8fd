"""A project's items in memory, by kind."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from csisurvey.site.layout import Floor, Item, Node, Shape, Site, Zone
from csisurvey.survey.items import (
    Capture,
    Device,
    ForwarderKey,
    Options,
    Point,
    ReportDetails,
    Requirement,
    Setup,
    StoredCalibration,
    StoredModel,
    StoredResult,
    StoredTrack,
)

KINDS: dict[type[Item], str] = {
    Options: "options",
    Floor: "floor",
    Shape: "shape",
    Node: "node",
    Zone: "zone",
    Point: "point",
    Capture: "capture",
    Requirement: "requirement",
    ReportDetails: "report",
    Device: "device",
    ForwarderKey: "key",
    StoredModel: "model",
    StoredResult: "result",
    StoredTrack: "track",
    StoredCalibration: "calibration",
}
Tables = dict[type[Item], dict[int, Any]]


class Contents:
    """Each mapping goes from id to item, in id order. An edit replaces a mapping, so any thread may read one."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    def snapshot(self) -> "Contents":
        """Return the contents as they are now, for a thread that must not see later edits."""
        return Contents(self._tables)

    @property
    def options(self) -> Options:
        return self._tables[Options][1]

    @property
    def floors(self) -> Mapping[int, Floor]:
        """Lowest first, unlike the other mappings."""
        return dict(sorted(self._tables[Floor].items(), key=lambda entry: entry[1].order))

    @property
    def shapes(self) -> Mapping[int, Shape]:
        return self._tables[Shape]

    @property
    def nodes(self) -> Mapping[int, Node]:
        return self._tables[Node]

    @property
    def zones(self) -> Mapping[int, Zone]:
        return self._tables[Zone]

    @property
    def points(self) -> Mapping[int, Point]:
        return self._tables[Point]

    @property
    def captures(self) -> Mapping[int, Capture]:
        return self._tables[Capture]

    @property
    def requirements(self) -> Mapping[int, Requirement]:
        return self._tables[Requirement]

    @property
    def report_details(self) -> ReportDetails:
        return next(iter(self._tables[ReportDetails].values()), ReportDetails())

    @property
    def devices(self) -> Mapping[int, Device]:
        return self._tables[Device]

    @property
    def forwarder_key(self) -> bytes:
        """Empty until the project first listens for forwarders."""
        return next((key.secret for key in self._tables[ForwarderKey].values()), b"")

    @property
    def models(self) -> Mapping[int, StoredModel]:
        return self._tables[StoredModel]

    @property
    def results(self) -> Mapping[int, StoredResult]:
        return self._tables[StoredResult]

    @property
    def tracks(self) -> Mapping[int, StoredTrack]:
        return self._tables[StoredTrack]

    @property
    def calibrations(self) -> Mapping[int, StoredCalibration]:
        return self._tables[StoredCalibration]

    @property
    def site(self) -> Site:
        return Site(tuple(self.floors.values()), *(tuple(self._tables[kind].values()) for kind in (Shape, Node, Zone)))

    @property
    def setup(self) -> Setup:
        """The set-up in force, with the nodes where they now stand."""
        positions = {node.name: (node.floor, *node.xy) for node in self.nodes.values() if node.xy}
        return msgspec.structs.replace(self.options.setup, positions=positions)

    @property
    def holds_simulated(self) -> bool:
        return any(capture.simulated for capture in self.captures.values())

    @property
    def simulated(self) -> bool:
        """Whether the survey is simulated. One real capture makes it real, since simulated ones are then set aside."""
        return bool(self.captures) and all(capture.simulated for capture in self.captures.values())

    def visits(self) -> dict[int, list[Capture]]:
        """Return each point's captures, oldest first. A planned point has none. `visits_in` counts them as visits."""
        visits: dict[int, list[Capture]] = {number: [] for number in self.points}
        for capture in self.captures.values():
            if capture.point is not None:
                visits[capture.point].append(capture)
        return visits

    def shapes_on(self, floor: int) -> list[Shape]:
        return [shape for shape in self.shapes.values() if shape.floor == floor]

    def walks_on(self, floor: int) -> list[Capture]:
        return [capture for capture in self.captures.values() if capture.point is None and capture.floor == floor]

    def point_positions(self, floor: int) -> tuple[list[Point], np.ndarray]:
        """Return a floor's points, and their positions [point, xy]."""
        points = [point for point in self.points.values() if point.floor == floor]
        return points, np.array([point.xy for point in points]).reshape(-1, 2)

    def broken_reference(self) -> str:
        """Describe an item that refers to one that is not there, or return an empty string."""
        if 1 not in self._tables[Options] or not self.floors:
            return "its options or floors are missing"
        for kind in (Shape, Zone, Point, Capture):
            for item in self._tables[kind].values():
                if item.floor not in self._tables[Floor]:
                    return f"{KINDS[kind]} {item.id} is on a floor that is missing"
        for capture in self.captures.values():
            placed = bool(capture.path) if capture.point is None else capture.point in self.points
            if not placed:
                return f"capture {capture.id} has no position"
        return ""
