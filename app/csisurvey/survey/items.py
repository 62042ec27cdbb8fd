"""What a project stores about a survey. These fields are the file format: see docs/formats.md before changing one."""

from typing import Any, Literal

from msgspec import Struct, field

from csisurvey.site.layout import XY, Item

Role = Literal["train", "test"]
NodeState = Literal["heard", "silent", "offline"]
Carried = Literal["transmitter", "receiver"]


class Setup(Struct, frozen=True):
    """The radio arrangement. None and empty text mean unknown, which compares with anything."""

    carried: Carried = "transmitter"
    channel: int | None = None
    width_mhz: int | None = None
    device: str = ""  # the carried device, in the user's words
    height_m: float | None = None
    positions: dict[str, tuple[int, float, float]] = field(default_factory=dict)  # node's name -> floor, x, y


class Options(Item, frozen=True):
    """The project's one row of choices."""

    setup: Setup = Setup()
    capture_packets: int = 100
    capture_seconds: float = 2.0
    countdown_seconds: float = 0.0
    sender: int = 0  # the transmitter that is surveyed; 0 until one is chosen
    accepted: tuple[str, ...] = ()  # addresses of the live receivers whose packets may enter the survey
    links_named: bool = True  # False where the nodes came from a file that gave them no names
    simulated: bool = False  # the window starts the simulator for this project


class Point(Item, frozen=True):
    """A place to stand. With no capture yet, it is a planned point."""

    floor: int
    xy: XY
    note: str = ""
    route: int = 0  # its turn among planned points


class Kind(Struct, frozen=True, array_like=True):
    """How many of a feed's packets are alike. Packets of different kinds never share a fingerprint."""

    sender: int
    width_mhz: int
    streams: int
    subcarriers: int
    antennas: int
    phase: bool
    packets: int


class Feed(Struct, frozen=True):
    """One node's share of a capture."""

    state: NodeState  # "offline" with packets: it dropped out part-way, so the gaps say nothing
    packets: int = 0
    rss_dbm: float | None = None  # the median
    blob: str = ""  # its Recording; empty where it heard nothing
    kinds: tuple[Kind, ...] = ()


class Capture(Item, frozen=True):
    """Packets recorded in one go, standing at a point or walking a path."""

    floor: int
    point: int | None  # None on a walk
    rows: int  # transmissions that any node heard
    feeds: dict[str, Feed]  # by node name; a node that is absent was offline
    setup: Setup = Setup()
    role: Role = "train"
    started: float | None = None  # Unix time
    path: str = ""  # on a walk, the blob of each row's position, [row, xy]
    simulated: bool = False


class StoredModel(Item, frozen=True):
    name: str
    preset: str
    seed: int
    blob: str  # a saved Locator
    survey: str  # Project.digest(tests=False) when it was trained
    trained: float  # Unix time
    seconds: float
    settings: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


class StoredResult(Item, frozen=True):
    """The latest errors of one model on held-out data."""

    model: str
    split: str
    blob: str  # a saved Evaluation
    survey: str  # Project.digest() when it was measured


class StoredTrack(Item, frozen=True):
    name: str
    started: float
    blob: str  # arrays, a row a fix: time_s, xy, floor, radius90, sender
    simulated: bool = False
