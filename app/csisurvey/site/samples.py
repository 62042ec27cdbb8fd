"""The sample plans. Each SVG is both the picture and the record of its walls, doors, rooms and receivers."""

from dataclasses import dataclass
from importlib.resources import files
from typing import get_args
from xml.etree import ElementTree

from csisurvey.site.layout import XY, Affine, Floor, Node, Plan, Shape, ShapeKind, Site

_FILES = {"Classroom": "classroom.svg", "Hall with a corridor": "hall.svg", "Two corridors": "two-corridors.svg"}
UNITS_PER_METRE = 100


@dataclass(frozen=True)
class Sample:
    name: str
    picture: bytes
    size: XY
    to_metres: Affine
    shapes: tuple[Shape, ...]
    nodes: tuple[Node, ...]

    def plan(self, blob: str) -> Plan:
        """Describe the picture, once a project has stored it under `blob`."""
        return Plan(self.name, blob, "svg", self.size, self.to_metres, scaled=True)

    @property
    def site(self) -> Site:
        """The sample as a site of one floor, with no picture."""
        return Site((Floor(id=self.shapes[0].floor, name=self.name),), self.shapes, self.nodes)


def sample_names() -> list[str]:
    return list(_FILES)


def sample(name: str, floor: int = 1) -> Sample:
    """Read a sample plan onto a floor. The origin is the building's lower left corner."""
    picture = (files("csisurvey.floorplans") / _FILES[name]).read_bytes()
    root = ElementTree.fromstring(picture)
    left, top, width, height = map(float, root.attrib["viewBox"].split())
    depth = height + 2 * top  # the margins are equal

    def metres(x: str, y: str) -> XY:
        return float(x) / UNITS_PER_METRE, (depth - float(y)) / UNITS_PER_METRE

    def marked(group: str) -> list[dict[str, str]]:
        return [element.attrib for element in root.findall(f"*[@id='{group}']/*")]

    shapes = tuple(
        Shape(floor, kind, tuple(metres(*xy.split(",")) for xy in drawn["points"].split()), drawn.get("data-name", ""))
        for kind in get_args(ShapeKind)
        for drawn in marked(kind)
    )
    nodes = tuple(Node(drawn["data-name"], floor, metres(drawn["cx"], drawn["cy"])) for drawn in marked("receiver"))
    to_metres = (1 / UNITS_PER_METRE, 0.0, 0.0, -1 / UNITS_PER_METRE, *metres(str(left), str(top)))
    return Sample(name, picture, (width, height), to_metres, shapes, nodes)
