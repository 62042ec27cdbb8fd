"""Refuse a points.csv whose rows can be read, but would be put together wrongly."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from csisurvey.errors import SurveyError
from csisurvey.exchange.headings import RECEIVER_WORDS
from csisurvey.exchange.table_row import Row

FEWEST_PLACES = 3  # at which a receiver must have a row before its absence from one more is suspicious
SENTENCE_WORDS = 3  # a cell with this many is a remark, not a name

_REMARK_HEADING = re.compile(
    r"(?<![a-z])(?:notes?|comments?|remarks?|description|date|day|time|timestamp|operator|surveyor|person|"
    r"orientation|direction|heading|facing|rssi?|snr|dbm|level|packets|count|duration|seconds|size|bytes)(?![a-z])"
)
_DATE_OR_TIME = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}|(?<![\w:])\d{1,2}:\d\d(?::\d\d)?(?![\da-f:])|^\d{8,}")
_NAMED_RECEIVER = re.compile(
    rf"(?<![a-z])(?:{'|'.join(RECEIVER_WORDS)}|esp32|esp|nuc|board)(?:[-_ ]?\d+|[-_ ]?[a-z](?![a-z])|[-_ ][a-z]+)"
)


def _by_place(rows: Iterable[Row]) -> list[list[Row]]:
    """Group the rows that nothing in the columns read keeps apart, other than their receivers."""
    places = defaultdict(list)
    for row in rows:
        places[row.floor, row.xy, row.capture, row.session, row.role].append(row)
    return list(places.values())


def check_unused_columns(rows: Sequence[Row], columns: Iterable[tuple[str, Sequence[str]]]) -> None:
    """Refuse a column, given as its heading and cells, that names receivers, floors or visits under an unknown name.

    Such a column sorts the rows of one place in the same way from place to place, which remarks and row numbers do not.
    """
    shared_places = [together for together in _by_place(rows) if len(together) > 1]
    for heading, cells in columns:
        if _REMARK_HEADING.search(heading.lower()) or _are_remarks(cells):
            continue
        value = {row.number: cell for row, cell in zip(rows, cells, strict=True)}
        pair = _told_apart(shared_places, value, len(set(cells)) == len(cells))
        if pair:
            first, second = (row.number for row in pair)
            column = f"the column “{heading}”" if heading else "a column with no heading"
            raise SurveyError(
                f"rows {first} and {second} would be merged, but {column} tells them apart (“{value[first][:40]}” and "
                f"“{value[second][:40]}”). Rename it to receiver, floor, role or capture, or to note to ignore it."
            )


def _are_remarks(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    remarks = sum(1 for cell in filled if len(cell.split()) >= SENTENCE_WORDS or _DATE_OR_TIME.search(cell.lower()))
    return remarks >= len(filled) / 2


def _told_apart(places: list[list[Row]], value: Mapping[int, str], all_differ: bool) -> tuple[Row, Row] | None:
    """Return two rows of one place that have different values, if the values are names that recur."""
    if all_differ:
        return None
    split = [(together, {value[row.number] for row in together} - {""}) for together in places]
    split = [(together, values) for together, values in split if len(values) > 1]
    places_with = Counter(name for _, values in split for name in values)
    # Names come back at most of the places, where a measurement would mostly take new values.
    recurring = len(places_with) <= 2 * max((len(values) for _, values in split), default=0)
    own_to_receiver = {(row.receiver, value[row.number]) for together, _ in split for row in together}
    follows_receiver = len(own_to_receiver) == len({receiver for receiver, _ in own_to_receiver})
    if not split or follows_receiver or not (recurring or _mostly_reused(places_with)):
        return None
    filled = [row for row in split[0][0] if value[row.number]]
    return filled[0], next(row for row in filled if value[row.number] != value[filled[0].number])


def _mostly_reused(places_with: Counter[str]) -> bool:
    """Say whether these are names in a large building, where each place hears only some of the receivers."""
    are_numbers = all(re.fullmatch(r"-\d+|-?\d+[.,]\d+", name) for name in places_with)
    return not are_numbers and places_with.total() >= FEWEST_PLACES * len(places_with)


def check_file_names(rows: Sequence[Row]) -> None:
    """Refuse a table with no receivers whose logs of one place are named for several."""
    if any(row.receiver for row in rows):
        return
    for first, *others in _by_place(rows):
        named = _NAMED_RECEIVER.findall(first.file.lower())
        for row in others:
            if named and _NAMED_RECEIVER.findall(row.file.lower()) not in ([], named):
                raise SurveyError(
                    f"rows {first.number} and {row.number} seem to be from different receivers ({first.file[-80:]} and "
                    f"{row.file[-80:]}), but there is no receiver column. Add one, even if all rows get the same name."
                )


def check_receiver_names(rows: Sequence[Row]) -> None:
    """Refuse a receiver that has only one row, just where a receiver with a similar name has its only gap."""
    uses = Counter(row.receiver for row in rows)
    at_place: dict[tuple, set[str]] = defaultdict(set)
    for row in rows:
        at_place[row.floor, row.xy].add(row.receiver)
    places_on = Counter(floor for floor, _ in at_place)
    places_with: dict[str, Counter[str]] = defaultdict(Counter)  # by floor and receiver
    for (floor, _), receivers in at_place.items():
        places_with[floor].update(receivers)
    missing_once = {
        floor: {name for name, count in counts.items() if count == places_on[floor] - 1 and count >= FEWEST_PLACES}
        for floor, counts in places_with.items()
    }
    for row in rows:
        if uses[row.receiver] > 1 or _log_bears_name(row):
            continue
        absent = {name.casefold(): name for name in missing_once[row.floor] - at_place[row.floor, row.xy]}
        if similar := get_close_matches(row.receiver.casefold(), absent, n=1):
            raise SurveyError(
                f"row {row.number}: the receiver “{row.receiver}” is in no other row, and “{absent[similar[0]]}” is "
                "missing only here. Correct the name or, if it really is another receiver, put it in the log's name."
            )


def _log_bears_name(row: Row) -> bool:
    """Say whether the receiver's name is in its log's path as whole words, whatever stands between them."""
    receiver, path = (" ".join(re.findall(r"[^\W_]+", text.casefold())) for text in (row.receiver, row.file))
    return f" {receiver} " in f" {path} "
