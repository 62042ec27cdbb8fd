"""What a project stores about a survey. These fields are part of the file format: see docs/project-file.md."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from csisurvey.capture.settings import SourceSettings
from csisurvey.site.layout import XY, Affine, Item
from csisurvey.survey.dataset import Link
from csisurvey.survey.listening import ALWAYS, Spans

Role = Literal["train", "test"]
NodeState = Literal["heard", "silent", "offline"]
Carried = Literal["transmitter", "receiver"]
Senders = dict[str, tuple[int, ...]]
"""By node, whose packets count there. One device is listed twice if it is known by both a label and an address."""
Frames = dict[int, Affine]
"""By floor, its `Floor.frame` at some time."""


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
    sender_label: int = 0  # the same for captures from an export that has labels in place of addresses
    accepted: tuple[str, ...] = ()  # addresses of the live receivers whose packets may enter the survey
    links_named: bool = True  # False where the nodes came from a file that gave them no names
    simulated: bool = False  # the window starts the simulator for this project
    plans_several_antennas: bool = True  # the hardware that the error is predicted for, until there are captures
    grid_spacing_m: float = 1.0  # between the points that Grid plans
    sources: tuple[SourceSettings, ...] = ()  # opened only when the user asks
    publish_port: Annotated[int, Meta(ge=0, le=65535)] = 0  # of the line feed; 0 while it is not published

    def with_connections_of(self, other: "Options") -> "Options":
        """Ports, files and devices belong to one machine, so an export leaves them out and an import brings none."""
        return replace(self, sources=other.sources, publish_port=other.publish_port)


class ForwarderKey(Item, frozen=True):
    """The secret that this project's saved forwarders prove. It is apart from `Options` so that no export holds it."""

    secret: bytes

    def __repr__(self) -> str:
        return "ForwarderKey(...)"


class Point(Item, frozen=True):
    """A place to stand. With no capture yet, it is a planned point."""

    floor: int
    xy: XY
    note: str = ""
    route: int = 0  # its turn among planned points


class Requirement(Item, frozen=True):
    """The accuracy that is asked for: this share of the fixes within so many metres, or else in the right room."""

    share: float  # from 0 to 1
    within_m: float | None = None  # None asks for the right room
    floor: int = 0  # the floor that it is for; 0 for the whole project
    room: int = 0  # the id of the room that it is for, on that floor; 0 for all of it


class ReportDetails(Item, frozen=True):
    """What the user has given for the report. It is apart from `Options` so that no dataset names the client."""

    title: str = ""  # empty for the project file's name
    client: str = ""
    author: str = ""
    notes: str = ""
    logo: str = ""  # the blob of a PNG
    sections: tuple[str, ...] | None = None  # None for the usual ones


class Device(Item, frozen=True):
    """A transmitter that the user has named, and so wants followed."""

    name: str
    sender: int  # 0 stands for the surveyed device, whatever its address


class Kind(Struct, frozen=True, array_like=True):
    """How many of a feed's packets are alike. Packets of different kinds never share a fingerprint."""

    sender: int
    width_mhz: int
    streams: int
    subcarriers: int
    antennas: int
    phase: bool
    channel: int  # 0 where the hardware does not report it
    packets: int
    hardware: str  # as `Packets.hardware`
    level_known: bool


class Feed(Struct, frozen=True):
    """One node's share of a capture."""

    listening: Spans | None  # None for a log, of which nobody knows more than its own packets show
    packets: int = 0
    rss_dbm: float | None = None  # the median
    blob: str = ""  # its Recording; empty where it heard nothing
    kinds: tuple[Kind, ...] = ()

    @property
    def state(self) -> NodeState:
        """A word for the user. A node that is known to have missed any of the capture is offline."""
        if self.listening not in (ALWAYS, None):
            return "offline"
        return "heard" if self.packets else "silent"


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
    outline: tuple[XY, ...] = ()  # on a walk, a few positions along it, to place it without reading its path
    series: str = ""  # shared by the consecutive captures into which one long visit was divided


def visits_in(captures: Iterable[Capture]) -> list[list[Capture]]:
    """Group captures into visits, as models and every count do. A series is one, unless its parts differ in role."""
    visits: dict[tuple, list[Capture]] = {}
    for capture in captures:
        visits.setdefault((capture.series or capture.id, capture.point, capture.role), []).append(capture)
    return list(visits.values())


def packets_in(captures: Iterable[Capture]) -> int:
    """Count packets as every page and command does: a transmission is one, however many nodes have a record of it."""
    return sum(capture.rows for capture in captures)


def hardware_in(captures: Iterable[Capture]) -> set[str]:
    """Return what recorded some captures, as `Packets.hardware` names it."""
    return {kind.hardware for capture in captures for feed in capture.feeds.values() for kind in feed.kinds}


class Selection(Struct, frozen=True):
    """What a model learns from, and is tested on. `selection.select` makes it."""

    training: tuple[int, ...]  # captures' ids
    tests: tuple[int, ...]
    links: tuple[Link, ...]
    senders: Senders  # empty where the packets name none
    setup: Setup
    simulated: bool
    frames: Frames  # of the floors that those captures are on
    digest: str  # changes with anything that every model reads
    digest_with_tests: str  # and with anything that would change its measured error
    notes: tuple[str, ...] = ()  # what was set aside and why, in words for the user
    zones: str = ""  # a digest of the zones, which only some models read; empty where there are none
    whole_site: str = ""  # `digest` as older files have it, covering zones, unsurveyed floors and unused nodes too
    whole_site_with_tests: str = ""


class StoredModel(Item, frozen=True):
    name: str
    preset: str
    seed: int
    blob: str  # a saved Locator
    selection: Selection  # what it learned from
    trained: float  # Unix time
    seconds: float
    settings: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    reads_zones: bool = False


class StoredResult(Item, frozen=True):
    """The latest errors of one model on held-out data."""

    model: str
    split: str
    blob: str  # a saved Evaluation
    survey: str  # `Selection.digest_with_tests` when it was measured
    frames: Frames  # the coordinates that it is in
    zones: str = ""  # `Selection.zones` when it was measured
    reads_zones: bool = False


class StoredTrack(Item, frozen=True):
    name: str
    started: float
    blob: str  # arrays, a row a fix: time_s, xy, floor, radius90, sender
    simulated: bool = False
    names: tuple[tuple[int, str], ...] = ()  # a sender's number in those arrays, and the name that it had


class StoredCalibration(Item, frozen=True):
    """How the devices and receivers differ from a survey, as tracking has learned it."""

    survey: str  # that survey's `Selection.digest`
    state: dict[str, Any]  # a CalibrationState
