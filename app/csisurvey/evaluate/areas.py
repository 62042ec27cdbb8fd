"""Held-out errors by floor and by room."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from csisurvey.evaluate.intervals import Share, mean_interval, share_of, variation
from csisurvey.evaluate.trial import Statistics
from csisurvey.site.geometry import shapes_of
from csisurvey.site.names import area_name, room_name

if TYPE_CHECKING:
    from csisurvey.evaluate.evaluation import Evaluation


class AreaErrors(NamedTuple):
    """The errors of the fixes that were truly on one floor, or in one room. Distances are metres across the plan."""

    name: str
    floor: int
    room: int  # 0 for a whole floor
    mean: float
    median: float
    p90: float
    mean_interval: tuple[float, float] | None  # None where there are too few places to bound the mean
    right_room: Share | None  # of the fixes that were truly in a room; None where none was
    wrong_floor: float
    fixes: int
    places: int
    revisits: float  # the share of the fixes that are where the model was trained
    at_new_points: Statistics | None

    def summary(self) -> dict[str, Any]:
        nested = {"right_room": self.right_room, "at_new_points": self.at_new_points}
        return self._asdict() | {key: value._asdict() if value else None for key, value in nested.items()}


def by_floor(evaluation: Evaluation) -> list[AreaErrors]:
    """Return the errors of each floor that has held-out fixes."""
    areas = [(area_name(evaluation.site, floor), floor, 0) for floor in np.unique(evaluation.floor).tolist()]
    return _measure(evaluation, areas)


def by_room(evaluation: Evaluation, only_floor: int | None = None) -> list[AreaErrors]:
    """Return the errors of each room that has held-out fixes, floor by floor, or on one floor."""
    rooms_of_fixes = evaluation.room if only_floor is None else evaluation.room[evaluation.floor == only_floor]
    site, measured = evaluation.site, set(rooms_of_fixes.tolist())
    rooms = [room for floor in site.floors for room in shapes_of(site, floor.id, "room") if room.id in measured]
    return _measure(evaluation, [(room_name(room), room.floor, room.id) for room in rooms])


def _measure(evaluation: Evaluation, areas: list[tuple[str, int, int]]) -> list[AreaErrors]:
    usual_variation = variation(evaluation.errors, evaluation.place)
    new = evaluation.new_points

    def errors_of(name: str, floor: int, room: int) -> AreaErrors:
        here = evaluation.inside(floor, room)
        errors, place = evaluation.errors[here], evaluation.place[here]
        statistics = Statistics.of(errors)
        in_rooms = here & (evaluation.room > 0)
        at_new_points: Statistics | None = statistics
        if new is not evaluation:
            new_errors = new.errors[new.inside(floor, room)] if new else np.empty(0)
            at_new_points = Statistics.of(new_errors) if len(new_errors) else None
        return AreaErrors(
            name,
            floor,
            room,
            statistics.mean,
            statistics.median,
            statistics.p90,
            mean_interval(errors, place, usual_variation),
            share_of(evaluation.in_right_room[in_rooms], evaluation.place[in_rooms]) if in_rooms.any() else None,
            float(evaluation.on_wrong_floor[here].mean()),
            len(errors),
            len(np.unique(place)),
            float(evaluation.revisit[here].mean()),
            at_new_points,
        )

    return [errors_of(*area) for area in areas]
