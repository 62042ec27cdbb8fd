"""Whether each floor and room meets its requirements. Every verdict that is shown anywhere is decided here.

Only a current, measured result can pass, and only by its fixes at new points. A revisit, a stale result and the quick
estimate would each flatter the survey.
"""

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any, Literal, NamedTuple

import numpy as np

from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.intervals import Share, percent, share_of
from csisurvey.evaluate.requirements import condition, describe, requirements_on
from csisurvey.site.geometry import shapes_of
from csisurvey.site.layout import Site
from csisurvey.site.names import area_name, room_name
from csisurvey.site.rooms import distinct_rooms, rooms_of
from csisurvey.survey.items import Requirement
from csisurvey.wording import counted, listed

ROUNDING = 1e-9  # 27 of 30 meets 90%
MOST_NAMED = 3  # floors or rooms in a sentence

Tone = Literal["", "good", "doubtful", "bad"]  # uncoloured, green, amber and red


class Outcome(Enum):
    MET = "met"
    MISSED = "missed"
    NOT_MEASURED = "not measured"
    STALE = "stale"
    ESTIMATED = "only estimated"


class Verdict(NamedTuple):
    """One requirement, on one floor or in one room."""

    requirement: Requirement
    floor: int
    room: int  # 0 for a whole floor
    name: str  # of that floor or room
    outcome: Outcome
    share: Share | None  # of the fixes at new points that do as asked; None where there are no such fixes
    reason: str = ""  # why it is neither met nor missed, and what to do
    unmeasured_rooms: tuple[str, ...] = ()  # those of a measured floor that have no fix, and of which it says nothing

    @property
    def passed(self) -> bool:
        return self.outcome == Outcome.MET

    @property
    def falls_short(self) -> bool:
        """Whether the fixes miss the requirement, even if they are only an estimate."""
        return self.share is not None and not reaches(self.share.value, self.requirement)

    @property
    def certain(self) -> bool:
        """Whether it is met or missed by the whole interval, so that other places would hardly change the outcome."""
        if self.share is None or self.outcome not in (Outcome.MET, Outcome.MISSED):
            return False
        return reaches(self.share.low, self.requirement) == reaches(self.share.high, self.requirement)

    @property
    def status(self) -> str:
        """A few words for a table: "Met", "Missed, not certain", "Not measured"."""
        doubtful = self.outcome in (Outcome.MET, Outcome.MISSED) and not self.certain
        return self.outcome.value.capitalize() + (", not certain" if doubtful else "")

    @property
    def evidence(self) -> str:
        """Say what was measured, and why that decides nothing where it does not."""
        if not (share := self.share):
            return self.reason
        places = counted(share.places, "place")
        measured = f"{percent(share.value)} of the fixes at {places} are {condition(self.requirement)}"
        unmeasured = listed(self.unmeasured_rooms, MOST_NAMED)
        left_out = f"Nothing was measured in {unmeasured}." if unmeasured else ""
        return " ".join(filter(None, [f"{measured} (95% interval: {share.interval}).", left_out, self.reason]))

    def __str__(self) -> str:
        return f"{self.name}, {describe(self.requirement)}: {self.status.lower()}. {self.evidence}"

    def summary(self) -> dict[str, Any]:
        """Return it as plain values, as `evaluate --json` prints them."""
        return {
            "requirement": describe(self.requirement),
            "name": self.name,
            "floor": self.floor,
            "room": self.room,
            "passed": self.passed,
            "outcome": self.outcome.value,
            "certain": self.certain,
            "share": self.share._asdict() if self.share else None,
            "reason": self.reason,
            "unmeasured_rooms": list(self.unmeasured_rooms),
        }


def judge(
    requirements: Iterable[Requirement], site: Site, evaluation: Evaluation | None, stale: bool = False
) -> list[Verdict]:
    """Return a verdict for each requirement on each floor where it holds. A floor's rooms follow it."""
    given = list(requirements)
    evaluation = evaluation.on(site) if evaluation else None
    return [
        _judge(requirement, floor.id, site, evaluation, stale)
        for floor in site.floors
        for requirement in requirements_on(given, floor.id)
    ]


def all_passed(verdicts: Sequence[Verdict]) -> bool:
    return bool(verdicts) and all(verdict.passed for verdict in verdicts)


def tone_of(verdicts: Sequence[Verdict]) -> Tone:
    """Say how to colour verdicts that are shown as one. They are good only if each is met for certain."""
    if not verdicts:
        return ""
    if any(verdict.outcome == Outcome.MISSED for verdict in verdicts):
        return "bad"
    return "good" if all(verdict.passed and verdict.certain for verdict in verdicts) else "doubtful"


def headline(verdicts: Sequence[Verdict]) -> str:
    """Sum verdicts up in a sentence or two."""
    if not verdicts:
        return "No requirement is set."
    several = len({describe(verdict.requirement) for verdict in verdicts}) > 1
    subject = "The requirements are" if several else f"The requirement, {describe(verdicts[0].requirement)}, is"
    if all_passed(verdicts):
        where = " on every floor" if len({verdict.floor for verdict in verdicts if not verdict.room}) > 1 else ""
        if not (doubtful := [verdict for verdict in verdicts if not verdict.certain]):
            return f"{subject} met{where}."
        return f"{subject} met{where}. Too few places were measured to be certain for {names_of(doubtful)}."
    failed = {outcome: [each for each in verdicts if each.outcome == outcome] for outcome in Outcome}
    del failed[Outcome.MET]
    details = [f"{outcome.value.capitalize()}: {names_of(those)}." for outcome, those in failed.items() if those]
    return " ".join([f"{subject} {'not met' if failed[Outcome.MISSED] else 'not yet shown to be met'}.", *details])


def reaches(share: float | np.ndarray, requirement: Requirement) -> Any:
    """Say whether a share, or each of an array of them, is enough."""
    return share >= requirement.share - ROUNDING


def fixes_for(requirement: Requirement, evaluation: Evaluation, floor: int) -> tuple[np.ndarray, np.ndarray]:
    """Flag the fixes that a requirement counts on a floor, and those that do as it asks. Both are [fix]."""
    counts = (evaluation.floor == floor) & counted_rooms(requirement, evaluation.site, evaluation.room)
    hits = evaluation.in_right_room if requirement.within_m is None else evaluation.within(requirement.within_m)
    return counts, hits


def counted_rooms(requirement: Requirement, site: Site, room: np.ndarray) -> np.ndarray:
    """Flag the positions of one floor that a requirement counts, given each one's room id or 0, [n]."""
    if requirement.room:
        return room == rooms_of(site).id_of(requirement.room)
    return room > 0 if requirement.within_m is None else np.ones(len(room), bool)


def _judge(requirement: Requirement, floor: int, site: Site, evaluation: Evaluation | None, stale: bool) -> Verdict:
    share, unmeasured = None, []
    if evaluation and (new := evaluation.new_points):
        counts, hits = fixes_for(requirement, new, floor)
        share = share_of(hits[counts], new.place[counts]) if counts.any() else None
        if share and not requirement.room:
            measured = set(new.room[counts].tolist())
            unmeasured = [room_name(room) for room in distinct_rooms(site, floor) if room.id not in measured]
    if evaluation and stale:
        outcome, reason = Outcome.STALE, "The survey has changed since this was measured. Train again."
    elif not evaluation or not share:
        outcome, reason = Outcome.NOT_MEASURED, _why_not_measured(requirement, floor, site, evaluation)
    elif evaluation.result.approximate:
        outcome, reason = Outcome.ESTIMATED, "The quick estimate is too hopeful to pass by. Train to measure it."
    else:
        outcome, reason = Outcome.MET if reaches(share.value, requirement) else Outcome.MISSED, ""
    room = requirement.room
    return Verdict(requirement, floor, room, area_name(site, floor, room), outcome, share, reason, tuple(unmeasured))


def _why_not_measured(requirement: Requirement, floor: int, site: Site, evaluation: Evaluation | None) -> str:
    if requirement.within_m is None and not shapes_of(site, floor, "room"):
        return "This floor has no rooms. Draw them on the plan."
    if not evaluation:
        return "No error has been measured yet. Survey some points, and train."
    if fixes_for(requirement, evaluation, floor)[0].any():
        return "Every fix here is a revisit to where the model was trained. Test at new points, or use the kfold split."
    where = "in its rooms" if requirement.within_m is None and not requirement.room else "here"
    if evaluation.trial.split in ("test", "visit"):
        return f"Nothing was held out {where}. Capture test points there, or use the kfold split."
    return f"Nothing was surveyed {where}. Capture some points there."


def names_of(verdicts: Sequence[Verdict]) -> str:
    return listed(dict.fromkeys(verdict.name for verdict in verdicts), MOST_NAMED)
