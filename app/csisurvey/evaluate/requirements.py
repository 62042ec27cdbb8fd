"""The accuracy that is asked for: reading it, wording it, storing it, and which requirements hold where.

`verdicts.py` says whether they are met.
"""

import re
import unicodedata
from collections.abc import Iterable

from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.site.names import area_name, floor_named, room_named
from csisurvey.site.plans.lengths import INCH_M, UNITS
from csisurvey.site.rooms import rooms_of
from csisurvey.survey.contents import Contents
from csisurvey.survey.items import Requirement
from csisurvey.survey.project import Edit

EXAMPLES = "90% within 2 m", "the right room 95% of the time"
LONGEST_TEXT = 200
FARTHEST_M = 1000
# Inches are left out, because "in" is also a word, and so are the marks that may as well be quotes.
METRES_IN = {unit: metres for unit, metres in UNITS.items() if unit.isalpha() and metres != INCH_M}
_NUMBER = r"(?<![\d.-])(?<!\d,)(\d+(?:\.\d+|,\d{1,2}(?!\d))?|\.\d+)"  # not "1,500", which reads two ways
_PERCENTAGES = (
    rf"(?:>=?|≥)?\s*{_NUMBER}\s*(?:%|per ?cent\b|pct\b)",
    rf"{_NUMBER}\s*(?:st|nd|rd|th)\s+percentile",
    rf"\b(?:p|cep?|r){_NUMBER}",
)
_FILLER = re.compile(
    r"\b(?:within|under|below|(?:less|better|closer) than|or (?:better|less)|at (?:least|most)|of|the|all|time|fixes"
    r"|positions|cases|error|accuracy|in|at|for|to|is|are|be|must)\b|[\s:;,.@/()<=≤±~\"'“”‘’]|[-–—](?=\s)"
)


def parse(text: str) -> Requirement:
    """Read a requirement as people write one: "90%:2m", "p90 < 150 cm", "the right room 95% of the time"."""
    unreadable = SurveyError(
        f"“{text[:LONGEST_TEXT]}” cannot be read as a requirement. Write it like “{EXAMPLES[0]}” or “{EXAMPLES[1]}”."
    )
    if len(text) > LONGEST_TEXT:
        raise unreadable
    share, rest = _take_share(unicodedata.normalize("NFKC", text).casefold())
    rest, rooms = re.subn(r"\b(?:(?:right|correct|same)[\s-]+)?room(?:[\s-]level)?\b", " ", rest)
    within_m, rest = (None, rest) if rooms else _take_distance(rest)
    # A word that is left over, such as "beyond" or "wrong", may turn the meaning round.
    if share is None or (within_m is None and not rooms) or _FILLER.sub("", rest):
        raise unreadable
    if not 0 < share <= 1:
        raise SurveyError(f"In “{text}”, the share must be above 0% and at most 100%.")
    if within_m is not None and not 0 < within_m <= FARTHEST_M:
        raise SurveyError(f"In “{text}”, the distance must be above 0 and at most {FARTHEST_M} m.")
    return Requirement(share, within_m)


def describe(requirement: Requirement) -> str:
    """Word a requirement, without its floor or room. `parse` reads this back."""
    percent = f"{100 * requirement.share:g}%"
    if requirement.within_m is None:
        return f"the right room {percent} of the time"
    return f"{percent} {condition(requirement)}"


def condition(requirement: Requirement) -> str:
    """Say what a fix must be to count: "within 2 m" or "in the right room"."""
    return "in the right room" if requirement.within_m is None else f"within {requirement.within_m:g} m"


def describe_all(project: Contents) -> list[str]:
    """Word each of a project's requirements, with where it holds."""
    site = project.site
    return [f"{area_name(site, each.floor, each.room)}: {describe(each)}" for each in project.requirements.values()]


def requirements_on(requirements: Iterable[Requirement], floor: int) -> list[Requirement]:
    """Return those that hold anywhere on a floor: the whole floor's, and then its rooms'.

    The project's hold on each floor, except where the floor has its own of that kind: a distance, or the right room.
    A room's own hold there as well as its floor's.
    """
    given = list(requirements)
    own = [each for each in given if (each.floor, each.room) == (floor, 0)]
    own_kinds = {each.within_m is None for each in own}
    inherited = [each for each in given if not each.floor and (each.within_m is None) not in own_kinds]
    return [*inherited, *own, *(each for each in given if each.room and each.floor == floor)]


def set_requirements(edit: Edit, wanted: Iterable[Requirement]) -> None:
    """Make these the project's only requirements. One that is given twice is stored once."""
    missing = dict.fromkeys(replace(each, id=0) for each in wanted)
    for stored in list(edit.requirements.values()):
        if replace(stored, id=0) in missing:
            del missing[replace(stored, id=0)]
        else:
            edit.delete(stored)
    for each in missing:
        edit.put(each)


def require(edit: Edit, texts: Iterable[str], floor: str | None = None, room: str | None = None) -> None:
    """Replace the requirements of the whole project, or of a floor or a room that is given by name."""
    area = (0 if floor is None else floor_named(edit.site, floor).id), 0
    if room is not None:
        shape = room_named(edit.site, room, area[0])
        area = shape.floor, shape.id
    rooms = rooms_of(edit.site)
    elsewhere = [each for each in edit.requirements.values() if (each.floor, rooms.id_of(each.room)) != area]
    set_requirements(edit, [*elsewhere, *(replace(parse(text), floor=area[0], room=area[1]) for text in texts)])


def _take_share(text: str) -> tuple[float | None, str]:
    """Return the share that a text names, from 0 to 1, and the rest of the text."""
    for pattern in _PERCENTAGES:
        if found := re.search(pattern, text):
            return round(_number(found[1]) / 100, 10), _without(found)
    if found := re.search(r"\bmedian\b", text):
        return 0.5, _without(found)
    if (found := re.match(rf"\s*{_NUMBER}\s*(?=:|within\b)", text)) and (number := _number(found[1])) != 1:
        return round(number if number < 1 else number / 100, 10), _without(found)  # 0.9 or 90; a bare 1 could be either
    return None, text


def _take_distance(text: str) -> tuple[float | None, str]:
    """Return the metres that a text names, and the rest of the text."""
    if found := re.search(rf"{_NUMBER}\s*({'|'.join(METRES_IN)}|$)(?!\w)", text):
        return round(_number(found[1]) * METRES_IN[found[2] or "m"], 10), _without(found)
    return None, text


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _without(found: re.Match[str]) -> str:
    return f"{found.string[: found.start()]} {found.string[found.end() :]}"
