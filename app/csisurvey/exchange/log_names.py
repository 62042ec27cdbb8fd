"""What the names of a folder's logs suggest: each one's position, receiver, role, floor and visit."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from csisurvey.exchange.headings import OTHER_NAMES, RECEIVER_WORDS, ROLES, VALIDATION
from csisurvey.exchange.name_positions import Positions, marked_positions, paired_positions
from csisurvey.site.layout import XY

Meaning = Literal["place", "receiver", "visit", "floor"]
TAKEN = "|"  # stands where a part of a name has been understood
ENDING = re.compile(r"\.[a-zA-Z][a-zA-Z0-9]{0,6}$")


def _numbered(words: Sequence[str], also: str = "") -> re.Pattern[str]:
    """Match a word with its number, as in ap3 or floor_2, unless that number starts a position."""
    number = r"(?:\d+|[-_ ]\d+(?![.,p]\d)|_-\d+)(?!\d)"
    return re.compile(rf"(?<![a-z])(?P<word>{'|'.join(words)})(?P<which>{number}{also})", re.IGNORECASE)


_YEAR_FIRST = r"20\d\d(?P<mark>[-_.]?)[01]\d(?P=mark)[0-3]\d(?=\d{6}|\D|$)"
_YEAR_LAST = r"\d\d?[-_.]\d\d?[-_.]20\d\d(?!\d)"
_DATE = re.compile(rf"(?<!\d)(?:{_YEAR_FIRST}|{_YEAR_LAST})")
_TIME_AFTER_DATE = r"(?<=\|)[-_ T]?[0-2]\d(?P<mark>[-_.:h]?)[0-5]\d(?:(?P=mark)[0-5]\d)?(?![\d.,p])"
_TIME = re.compile(rf"{_TIME_AFTER_DATE}|(?<![\d.,pxyXY])\d{{6,}}")
_RECEIVER = _numbered(
    (*RECEIVER_WORDS, r"esp32(?![-_ ]\d+_\d)", "esp(?!32)", "nuc", "board", "r?pi"),
    also=r"|[-_ ]?[a-z](?![a-z\d])|[-_ ][a-z]{2,}(?![a-z\d])",
)
_FLOOR = _numbered(("floor", *OTHER_NAMES["floor"]))
_VISIT = _numbered((*OTHER_NAMES["session"], "rep", "day", "week"))
_AGAIN = re.compile(r"(?<![a-z])(?:new|redo|again|bis|retry|repeat)(?![a-z])\d*|(?<=.)\(\d\)$", re.IGNORECASE)
_ROLE_WORDS: dict[str, str] = {word: role for word, role in ROLES.items() if word and word != "dev"}
_ROLE_WORDS |= dict.fromkeys(("ref", "reference", "offline"), "train") | {"online": "test"}
_ROLE = re.compile(rf"(?<![a-z])(?:{'|'.join(_ROLE_WORDS)})(?![a-z])", re.IGNORECASE)
_WORD = re.compile(r"(?:(?<![^\W_])-(?=\d))?[^\W_]+(?:[.,]\d+)*")


@dataclass(frozen=True)
class ListedLog:
    file: str  # from the folder, with forward slashes
    xy: XY | None = None
    receiver: str = ""
    role: str = "train"
    floor: str = ""
    visit: str = ""
    point: str = ""  # the same for the logs that seem to be of one place
    unexplained: str = ""  # a part of the name that tells logs apart, and may mean one of several things


@dataclass(frozen=True)
class Reading:
    """What the user has said about the names."""

    numbers: Literal["positions", "labels"] | None = None  # what a bare pair, such as 3_4, is
    step_m: float = 1.0  # what 1 stands for in a position with no unit
    unexplained: Meaning | None = None
    receivers: tuple[str, ...] = ()  # that the project has, and that may therefore stand in a name


class Named(NamedTuple):
    logs: list[ListedLog]
    bare_pair: str  # an example, if the names have two numbers without x and y
    doubt: str  # why those may be labels


def read_names(files: Sequence[str], reading: Reading) -> Named:
    """Take the parts that are understood out of each name in turn, so that no number is used twice."""
    rest = [ENDING.sub("", file) for file in files]
    dates = _take(rest, [_DATE.search(name) for name in rest])
    _take(rest, [_TIME.search(name) for name in rest])
    marked = marked_positions(rest)
    places = _take(rest, marked.matches) if marked else [""] * len(files)
    receivers = _take_receivers(rest, reading.receivers)
    floors = _take(rest, [_FLOOR.search(name) for name in rest])
    visits = [_take(rest, [pattern.search(name) for name in rest]) for pattern in (_VISIT, _VISIT, _AGAIN)]
    roles = _take_roles(rest)

    pairs = None if marked else paired_positions(rest)
    positions: Positions | None = marked
    if pairs and (reading.numbers == "positions" or not (reading.numbers or pairs.doubt)):
        positions = pairs
        places = _take(rest, pairs.matches)
    xy = positions.metres(reading.step_m) if positions else [None] * len(files)

    visit_names = [_joined(*parts) for parts in zip(dates, *visits, strict=True)]
    if len(set(visit_names)) == 1:
        visit_names = [""] * len(files)
    columns = zip(files, xy, receivers, roles, floors, visit_names, places, strict=True)
    logs = _with_the_rest([ListedLog(*row) for row in columns], rest)
    example = next(match[0] for match in pairs.matches if match) if pairs else ""
    return Named([_explained(log, reading.unexplained) for log in logs], example, pairs.doubt if pairs else "")


def _take(names: list[str], matches: Sequence[re.Match[str] | None]) -> list[str]:
    """Take each match out of its name, and return their texts."""
    for index, match in enumerate(matches):
        if match:
            names[index] = match.string[: match.start()] + TAKEN + match.string[match.end() :]
    return [match[0] if match else "" for match in matches]


def _take_receivers(names: list[str], known: Sequence[str]) -> list[str]:
    """Find the word, such as “ap”, that tells the most receivers apart and is in most names."""
    by_word: dict[str, list[re.Match[str] | None]] = defaultdict(lambda: [None] * len(names))
    spelled = "|".join(re.escape(name) for name in sorted(known, key=len, reverse=True) if re.search(r"[^\W\d]", name))
    for index, name in enumerate(names):
        if spelled:
            by_word[""][index] = re.search(rf"(?<![^\W_])(?:{spelled})(?![^\W_])", name, re.IGNORECASE)
        for match in _RECEIVER.finditer(name):
            if not _ROLE.search(match["which"]):
                by_word[match["word"].lower()][index] = match

    def receivers_told_apart(word: str) -> int:
        found = [match[0].casefold() for match in by_word[word] if match]
        different = len(set(found))
        is_a_title = different == 1 and word and not found[0][-1].isdigit()  # such as esp32_lab
        numbers_points = word == "node" and different == len(names) > 2
        return 0 if is_a_title or numbers_points or 2 * len(found) <= len(names) else different

    word = max(by_word, key=receivers_told_apart, default=None)
    if word is None or not receivers_told_apart(word):
        return [""] * len(names)
    spellings = {_receiver_key(name): name for name in known}
    taken = _take(names, by_word[word])
    return [name if name in known else spellings.setdefault(_receiver_key(name), name) for name in taken]


def _receiver_key(name: str) -> str:
    """ap1, AP_1 and ap01 are one receiver."""
    return re.sub(r"(?<=[a-z])[-_ ]*0*(?=\d)", "", name.casefold())


def _take_roles(names: list[str]) -> list[str]:
    matches = [_last(_ROLE, name) for name in names]
    words = [match[0].lower() if match else "" for match in matches]
    roles = [_ROLE_WORDS.get(word, "train") for word in words]
    if "train" not in roles:  # test1, test2 and so on are no held-out set
        return ["train"] * len(names)
    _take(names, matches)
    if any(role == "test" and word not in VALIDATION for word, role in zip(words, roles, strict=True)):
        # Beside test logs, validation logs may be either, and the table's reader asks.
        return [word if word in VALIDATION else role for word, role in zip(words, roles, strict=True)]
    return roles


def _last(pattern: re.Pattern[str], name: str) -> re.Match[str] | None:
    matches = list(pattern.finditer(name))
    return matches[-1] if matches else None


def _with_the_rest(logs: list[ListedLog], rest: Sequence[str]) -> list[ListedLog]:
    """Use what is left of the names: as a point's label where there is no position, or else to tell logs apart."""
    placed = [index for index, log in enumerate(logs) if log.xy]
    unplaced = [index for index, log in enumerate(logs) if not log.xy]
    finished = dict(zip(placed, _told_apart([logs[i] for i in placed], [rest[i] for i in placed]), strict=True))
    finished |= zip(unplaced, _labelled([logs[i] for i in unplaced], [rest[i] for i in unplaced]), strict=True)
    return [finished[index] for index in range(len(logs))]


def _varying_words(names: Sequence[str]) -> list[list[str]]:
    """Split names into words, without those that all of them share."""
    split = [_WORD.findall(name) for name in names]
    if len(set(map(len, split))) == 1:
        varies = [len(set(column)) > 1 for column in zip(*split, strict=True)]
        return [[word for word, keep in zip(words, varies, strict=True) if keep] for words in split]
    shared = set.intersection(*map(set, split)) if split else set()
    return [[word for word in words if word not in shared or word.isdigit()] for words in split]


def _told_apart(logs: Sequence[ListedLog], rest: Sequence[str]) -> list[ListedLog]:
    """Keep the rest of the names only if it is all that tells some logs of one place apart."""
    others = [_joined(*words) for words in _varying_words(rest)]
    alike: dict[ListedLog, set[str]] = defaultdict(set)
    for log, other in zip(logs, others, strict=True):
        alike[replace(log, file="", point="")].add(other)
    if all(len(different) == 1 for different in alike.values()):
        return list(logs)
    logs = [replace(log, unexplained=other) for log, other in zip(logs, others, strict=True)]
    if all(len(different - {""}) < 2 for different in alike.values()):  # 1_2 and 1_2b: only a repeat goes unnamed
        return [_explained(log, "visit") for log in logs]
    return logs


def _labelled(logs: Sequence[ListedLog], rest: Sequence[str]) -> list[ListedLog]:
    """Name the points. Of several words in each name, the one with the most values is taken for the point's."""
    split = _varying_words(rest)
    labels = [(_joined(*words), "") for words in split]
    if len(set(labels)) == 1:  # only a time or a run's number is left to tell places apart
        names = [ENDING.sub("", log.file).replace(log.receiver, TAKEN if log.receiver else "") for log in logs]
        labels = [(_joined(*words) or "1", "") for words in _varying_words(names)]
    elif len(set(map(len, split))) == 1:
        values = [len(set(column)) for column in zip(*split, strict=True)]
        at = values.index(max(values))
        if values[at] < len(set(labels)):
            labels = [(words[at], _joined(*words[:at], *words[at + 1 :])) for words in split]
    # Test points are often numbered afresh, and so are each floor's.
    return [
        replace(log, point=_joined(log.floor, "" if log.role == "train" else log.role, label), unexplained=other)
        for log, (label, other) in zip(logs, labels, strict=True)
    ]


def _explained(log: ListedLog, meaning: Meaning | None) -> ListedLog:
    part = log.unexplained
    if not (part and meaning):
        return log
    log = replace(log, unexplained="")
    match meaning:
        case "place":
            return replace(log, point=_joined(log.point, part))
        case "receiver":
            return replace(log, receiver=_joined(log.receiver, part))
        case "visit":
            return replace(log, visit=_joined(log.visit, part))
        case "floor":
            return replace(log, floor=_joined(log.floor, part), point=_joined(part, log.point))


def _joined(*parts: str) -> str:
    return " ".join(filter(None, parts))
