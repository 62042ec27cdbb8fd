"""What each column of a points.csv means, from its heading and, where that could mean two things, its cells."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from csisurvey.errors import SurveyError
from csisurvey.exchange.cells import METRES_IN, tidy_text
from csisurvey.survey.items import Role

REQUIRED = ("file", "x", "y")
OPTIONAL = ("receiver", "role", "floor", "capture", "simulated", "unit")
RECEIVER_WORDS = (
    *("receiver", "rx", "recv", "ap", "access point", "node", "anchor", "sensor", "sniffer", "monitor", "link"),
    "base station",
)
# A `session` only keeps visits apart. Unlike a `capture`, one may hold several visits to a place.
OTHER_NAMES = {
    "file": ("path", "file path", "log", "log file", "log path", "csi", "csi file", "data file", "dat file", "fname"),
    "receiver": RECEIVER_WORDS,
    "role": ("split", "set", "subset", "dataset", "data set", "partition", "train/test", "train test", "usage", "type"),
    "floor": ("level", "storey", "story", "lvl"),
    "session": ("session", "visit", "run", "trial", "repeat", "repetition", "round", "take", "pass"),
}
VALIDATION = ("val", "valid", "validation", "dev")
ROLES: dict[str, Role] = {
    **dict.fromkeys(("", "train", "training"), "train"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation", "holdout", "hold-out", "held-out", *VALIDATION), "test"),
}
LOWEST_FLOOR, HIGHEST_FLOOR = -9, 19  # a `level` outside this range may be a signal level

_POSITION = r"(?:pos|position|loc|location|coord|coordinate|true|gt)"
_AXIS = re.compile(
    rf"(?P<before>{_POSITION}[ .-]?)?(?P<axis>[xy])(?P<after>[ .-]?{_POSITION})?"
    r"(?: ?[(\[/] ?(?P<bracketed>\w+) ?[)\]]?| (?:in )?(?P<bare>m|cm|mm|ft|feet|inch|inches|met(?:re|er)s|px|pixels))?"
)
_ENDING = re.compile(r"(?:[ -]?(?:id|name|number|no|nr)|s)$")
_NUMBER = re.compile(r"(?P<number>[-−]?\d+(?:[.,]\d+)?) ?(?P<decibels>dbm?)?", re.IGNORECASE)


class Heading(NamedTuple):
    text: str  # as the user wrote it
    meaning: str  # empty where it is unknown
    unit: str = ""
    is_own_name: bool = False  # it is the documented name, which outranks all others

    @staticmethod
    def parse(cell: str) -> "Heading":
        """Read a heading such as “Pos X (cm)” or “AP name”."""
        text = tidy_text(cell)
        words = " ".join(text.lower().replace("_", " ").strip("#*:' ").split())
        if axis := _AXIS.fullmatch(words):
            unit = axis["bracketed"] or axis["bare"] or ""
            return Heading(text, axis["axis"], unit, is_own_name=not (axis["before"] or axis["after"]))
        stem = _ENDING.sub("", words)
        if stem in REQUIRED[:1] + OPTIONAL:
            return Heading(text, stem, is_own_name=words in (stem, f"{stem}s", "filename", "file name"))
        spellings = {words.replace(" ", ""), stem.replace(" ", "")}
        for meaning, names in OTHER_NAMES.items():
            if any(name.replace(" ", "") in spellings for name in names):
                return Heading(text, meaning)
        return Heading(text, "")


def choose_columns(headings: Sequence[Heading], cells: Sequence[Sequence[str]]) -> dict[str, int]:
    """Return the place of the column for each meaning, given the cells, [column][row]."""
    chosen: dict[str, int] = {}
    for meaning in (*REQUIRED, *OPTIONAL, "session"):
        places = [place for place, heading in enumerate(headings) if heading.meaning == meaning]
        own = [place for place in places if headings[place].is_own_name]
        if len(own) > 1:
            raise SurveyError(f"the heading has two columns called {meaning}. Remove or rename one.")
        if own and meaning != "unit":
            chosen[meaning] = own[0]
            continue
        known = {name: cells[place] for name, place in chosen.items()}
        fitting = [place for place in places if _cells_fit(headings[place], cells[place], known)]
        if fitting:
            chosen[meaning] = _one_of(meaning, {place: (headings[place].text, cells[place]) for place in fitting})
    for axis in "xy":
        heading = headings[chosen[axis]]
        if heading.unit not in METRES_IN:
            raise SurveyError(f"the column “{heading.text}” is not in a known unit. Use m, cm, mm or ft.")
    return chosen


def _cells_fit(heading: Heading, cells: Sequence[str], known: Mapping[str, Sequence[str]]) -> bool:
    """Say whether a column holds what its heading suggests. A `set` may be no role, and a `level` no floor."""
    values = {cell.lower() for cell in cells} - {""}
    if heading.meaning in REQUIRED:
        return True
    if not values:
        return False
    match heading.meaning:
        case "receiver":
            # A `node` may be a surveyed point, whose name never comes back at another position.
            positions = set(zip(known["x"], known["y"], strict=True))
            named_positions = set(zip(cells, known["x"], known["y"], strict=True))
            return not (1 < len(positions) == len(named_positions) == len(set(cells)))
        case "role":
            return not values.isdisjoint(ROLES)
        case "unit":
            return not values.isdisjoint([*METRES_IN, "px", "pixel", "pixels", "km", "yd", "dm", "tile", "tiles"])
        case "floor":
            return not re.match("le?ve?l", heading.text.lower()) or _levels_are_floors(heading, cells, known)
        case "session" | "capture":
            # A number for each row would part the receivers that recorded together.
            numbers_rows = "receiver" in known and len(values) == len(cells)
            return "capture" not in known and not numbers_rows
        case _:
            return True


def _levels_are_floors(heading: Heading, cells: Sequence[str], known: Mapping[str, Sequence[str]]) -> bool:
    numbers = [number for number in map(_NUMBER.fullmatch, set(cells)) if number]
    levels = [float(number["number"].replace("−", "-").replace(",", ".")) for number in numbers]
    if any(number["decibels"] for number in numbers) or (levels and max(levels) < LOWEST_FLOOR):
        return False
    like_floors = all(LOWEST_FLOOR <= level <= HIGHEST_FLOOR and level.is_integer() for level in levels)
    if like_floors and not _parts_receivers(cells, known):
        return True
    raise SurveyError(
        f"the column “{heading.text}” could hold floors or signal levels. Rename it to floor, or to rssi to ignore it."
    )


def _parts_receivers(levels: Sequence[str], known: Mapping[str, Sequence[str]]) -> bool:
    """Say whether, taken for floors, the levels would part rows that otherwise make one visit, as signal bars would."""
    if "receiver" not in known:
        return False
    logs = list(zip(known["x"], known["y"], known["receiver"], strict=True))
    positions = {(x, y) for x, y, _ in logs}
    levels_differ_at_a_position = len(set(zip(known["x"], known["y"], levels, strict=True))) > len(positions)
    receivers_change_level = len(set(zip(known["receiver"], levels, strict=True))) > len(set(known["receiver"]))
    return len(set(logs)) == len(logs) and levels_differ_at_a_position and receivers_change_level


def _one_of(meaning: str, candidates: Mapping[int, tuple[str, Sequence[str]]]) -> int:
    """Choose among columns that could all have one meaning, where it makes no difference or only one of them varies."""
    varying = [place for place, (_, cells) in candidates.items() if len(set(cells)) > 1] or list(candidates)
    first_text, first_cells = candidates[varying[0]]
    for place in varying[1:]:
        text, cells = candidates[place]
        group_rows_alike = len(set(zip(first_cells, cells, strict=True))) == len(set(first_cells)) == len(set(cells))
        if meaning in REQUIRED or not group_rows_alike:
            name = "capture" if meaning == "session" else meaning
            raise SurveyError(
                f"the columns “{first_text}” and “{text}” could each be {name}. Rename the right one to {name}."
            )
    return varying[0]
