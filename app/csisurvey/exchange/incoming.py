"""What every reader hands to the importer."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from csisurvey.exchange.extras import Extras
from csisurvey.site.layout import XY
from csisurvey.survey.arrangement import Listening
from csisurvey.survey.items import Capture, Carried, Role
from csisurvey.survey.recording import Recording


@dataclass(frozen=True)
class Visit:
    """A capture on its way in."""

    number: int  # larger is later
    floor: str  # empty where the file does not say
    place: XY | np.ndarray  # a point, or a walk's positions [row, xy]
    role: Role
    recordings: Mapping[str, Recording]
    listening: Listening
    origin: Capture | None = None  # what the extras say of it
    simulated: bool = False
    source: str = ""  # where the file has it, such as "row 17"
    series: str = ""  # as `Capture.series`


@dataclass(frozen=True)
class Stated:
    """What the user says of the logs, since they do not say it themselves."""

    senders: tuple[str, ...] = ()  # the carried transmitter, or each fixed one
    channel: int | None = None
    carried: Carried | None = None


@dataclass
class Incoming:
    visits: Iterator[Visit]  # read one at a time, as they are stored
    nodes: Sequence[str]
    named: bool  # whether the file gave those names
    extras: Extras | None = None
    notes: list[str] = field(default_factory=list)  # complete once the visits have been read
    unlisted: Iterable[Visit] = ()  # of an export, the captures that its arrays or its table had no room for
    tones_hz: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # by node, where a dataset gives them


def exported_visit(extras: Extras, capture: Capture, recordings: Mapping[str, Recording]) -> Visit:
    """Return a capture as the extras describe it."""
    listening = {node: feed.listening for node, feed in capture.feeds.items()}
    floor = extras.floor_labels[capture.floor]
    return Visit(capture.id, floor, extras.place(capture), capture.role, recordings, listening, capture)
