"""A building as drawn: floors, walls, fixed nodes and zones. Metres, x to the right and y up."""

from typing import Literal

from msgspec import Struct

XY = tuple[float, float]
Affine = tuple[float, float, float, float, float, float]
"""(a, b, d, e, x0, y0), in shapely's order: x' = a·x + b·y + x0 and y' = d·x + e·y + y0."""

UNMOVED: Affine = (1, 0, 0, 1, 0, 0)

ShapeKind = Literal["wall", "door", "room", "no-go", "stairs", "lift"]
PASSAGES: tuple[ShapeKind, ...] = ("stairs", "lift")  # the ways between floors, which only tracking reads
LINES: tuple[ShapeKind, ...] = ("wall", "door")
AREAS: tuple[ShapeKind, ...] = ("room", "no-go", *PASSAGES)
Material = Literal["", "plasterboard", "wood", "glass", "brick", "concrete", "metal"]


class Item(Struct, frozen=True, kw_only=True):
    """Something that a project stores. The project numbers it; 0 means not stored yet."""

    id: int = 0


class Plan(Struct, frozen=True):
    """A floor's picture. Pixels count from its top left corner."""

    name: str
    blob: str
    format: Literal["png", "jpeg", "svg"]
    size: XY
    to_metres: Affine
    scaled: bool = False  # False while `to_metres` is a guess


class Anchor(Struct, frozen=True):
    """A spot on a floor whose place on the Earth is known, in degrees on WGS 84."""

    xy: XY
    latitude: float
    longitude: float


class Georeference(Struct, frozen=True):
    anchors: tuple[Anchor, Anchor]
    on_picture: bool = False  # the spots were clicked on the floor's present picture, and move with it


class Floor(Item, frozen=True):
    name: str
    plan: Plan | None = None
    frame: Affine = UNMOVED  # from the floor's first coordinates to today's: every new origin and scale, combined
    order: int = 0  # floors stack by this, then by id. Rearranged ones are negative, so that a new one goes on top
    georeference: Georeference | None = None


class Shape(Item, frozen=True):
    """Walls and doors are open lines, and a door cuts the wall under it. The other kinds are polygons."""

    floor: int
    kind: ShapeKind
    vertices: tuple[XY, ...]
    name: str = ""
    material: Material = ""  # of a wall; empty where it is not known


class Node(Item, frozen=True):
    """The fixed end of a link: a receiver, or an access point where the receiver is the one carried."""

    name: str
    floor: int = 0
    xy: XY | None = None  # None until it is placed
    address: str = ""  # how live packets are known to be this node's; set when the user accepts it
    tones_hz: tuple[float, ...] = ()  # of its CSI that came from a dataset, which has no codec to give them


class Zone(Item, frozen=True):
    """One of VSDL's views: an area, and the nodes that describe it."""

    floor: int
    name: str
    vertices: tuple[XY, ...]
    nodes: tuple[str, ...] = ()


class Site(Struct, frozen=True, cache_hash=True):  # it is the key of caches, and slow to hash
    """Everything drawn, as models and the simulator read it. Any part may be empty."""

    floors: tuple[Floor, ...] = ()  # lowest first
    shapes: tuple[Shape, ...] = ()
    nodes: tuple[Node, ...] = ()
    zones: tuple[Zone, ...] = ()
