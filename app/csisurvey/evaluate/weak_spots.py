"""Where a model does worst, and where it passes or fails its requirements. Like verdicts, these leave revisits out."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.heatmap import Heatmap, heatmap
from csisurvey.evaluate.requirements import requirements_on
from csisurvey.evaluate.verdicts import fixes_for, reaches
from csisurvey.site.geometry import shapes_of
from csisurvey.site.layout import XY
from csisurvey.site.names import room_name
from csisurvey.survey.items import Requirement

WORST_SPOTS = 5


class WeakSpot(NamedTuple):
    floor: int
    xy: XY
    room: str  # its name; empty outside the rooms
    estimate: XY  # its fix of median error
    error: float  # the mean over its fixes, in metres
    wrong_floor: float  # the share of its fixes
    fixes: int

    @property
    def where(self) -> str:
        position = f"({self.xy[0]:.1f}, {self.xy[1]:.1f})"
        return f"{self.room} {position}" if self.room else position

    @property
    def fault(self) -> str:
        return f"{self.error:.2f} m" + (f", {self.wrong_floor:.0%} on another floor" if self.wrong_floor else "")


def worst_spots(evaluation: Evaluation, floor: int) -> list[WeakSpot]:
    """Return a floor's worst spots: first those that are mostly put on another floor, then by their mean error."""
    new = evaluation.new_points
    if not new or floor not in new.floor:
        return []
    spots = new.spots(floor)
    here, spot = new.spot_numbers(floor)
    fixes = np.bincount(spot)
    wrong_floor = np.bincount(spot, new.on_wrong_floor[here]) / fixes
    a_fix = here[np.unique(spot, return_index=True)[1]]
    worst_first = np.lexsort((-spots.error, wrong_floor < 0.5))
    # One bad stretch of a walk would fill the list, so each place is listed once.
    first_at_place = np.sort(np.unique(new.place[a_fix[worst_first]], return_index=True)[1])
    names = {room.id: room_name(room) for room in shapes_of(new.site, floor, "room")}
    return [
        WeakSpot(
            floor,
            tuple(spots.xy[number].tolist()),
            names.get(new.room[a_fix[number]], ""),
            tuple(spots.estimate[number].tolist()),
            float(spots.error[number]),
            float(wrong_floor[number]),
            int(fixes[number]),
        )
        for number in worst_first[first_at_place[:WORST_SPOTS]]
    ]


def spot_shares(requirement: Requirement, evaluation: Evaluation, floor: int) -> np.ndarray:
    """Return the share of the fixes that do as asked at each of a floor's spots, or NaN where none counts, [spot]."""
    here, spot = evaluation.spot_numbers(floor)
    counted, hits = fixes_for(requirement, evaluation, floor)
    with np.errstate(invalid="ignore"):
        return np.bincount(spot, (counted & hits)[here]) / np.bincount(spot, counted[here])


def pass_or_fail(requirements: Iterable[Requirement], evaluation: Evaluation, floor: int) -> Heatmap | None:
    """Return 1 around the spots whose own fixes meet every requirement that holds there, and 0 around the others."""
    new = evaluation.new_points
    if not new or floor not in new.floor:
        return None
    xy = new.spots(floor).xy
    passes = np.full(len(xy), np.nan)
    for requirement in requirements_on(requirements, floor):
        share = spot_shares(requirement, new, floor)
        passes = np.fmin(passes, np.where(np.isnan(share), np.nan, reaches(share, requirement)))
    heat = heatmap(new.site, floor, xy, passes)
    return Heatmap(heat.values.round(), heat.origin, heat.cell_m) if heat else None
