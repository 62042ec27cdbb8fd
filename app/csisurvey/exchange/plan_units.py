"""Refuse a GeoJSON plan whose coordinates are not metres on the floor."""

import json
import math
import re
from collections.abc import Sequence

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.exchange.geojson import PLAN_CRS, Feature, PlanFile
from csisurvey.site.plans.lengths import UNITS
from csisurvey.survey.plan_edits import placed_nodes, positions_on
from csisurvey.survey.project import Edit

# A file that states no unit is judged by its sizes. Each bound lies between what buildings measure in metres and what
# they measure in the nearest other unit. One that is refused wrongly only has to state its unit.
WIDEST_IN_DEGREES = 0.1  # 11 km
METRE_DECIMALS = 3  # a plan in degrees needs more, since the third is worth 100 m
WIDE_PLAN = 200.0  # a small room in centimetres, or a large building in metres
LONG_WALL = 25.0  # the median straight piece
WIDEST_PLAN = 2000.0
WIDE_DOOR = 2.4  # the median; narrow doors are 2.5 feet, and double ones 1.8 m
RESCALED = 2.0  # the receivers' spread against that in the project; feet give 3.3

FARTHEST_FROM_FLOOR_M = 1000.0

LOCAL_METRES = re.compile(r'(LOCAL_CS|ENGCRS)\[.*UNIT\["met(re|er)s?",\s*1(\.0*)?[],].*', re.IGNORECASE | re.DOTALL)
UTM = re.compile(r".*EPSG\D+(32[67](0[1-9]|[1-5]\d|60)|258(2[89]|3[0-8]))", re.IGNORECASE)  # on WGS 84 or ETRS89
DEGREES = re.compile(r"CRS:?8[34]|\b(4326|4258|4269|4979)$|^GEOGC", re.IGNORECASE)
LONGEST_QUOTED = 120  # characters

CONVERT = (
    "Convert it to metres in the survey's own coordinates, with x to the right and y up, or georeference the floor "
    "and give it as longitude, then latitude, on WGS 84."
)
STATE_METRES = f'If it is in metres already, say so by adding "crs": {json.dumps(PLAN_CRS)} to the file.'


def check_metres(name: str, plan: PlanFile, floors: Sequence[int], edit: Edit) -> None:
    """Raise SurveyError unless the plan is in metres. `floors` gives each feature's floor in the project."""
    if fault := _stated_fault(plan):
        raise SurveyError(f"{name} {fault}. {CONVERT}")
    for floor in dict.fromkeys(floors):
        features = [feature for feature, number in zip(plan.features, floors, strict=True) if number == floor]
        xy = np.concatenate([feature.vertices for feature in features])
        known = positions_on(edit, floor)
        if not (plan.crs or plan.unit):
            fault = _degrees(xy, known) or _oversized(features, xy, known) or _rescaled(features, edit, floor)
            if fault:
                raise SurveyError(f"{name} {fault}. {CONVERT} {STATE_METRES}")
        if len(known) and (gap_m := _gap(xy, known)) > FARTHEST_FROM_FLOOR_M:
            raise SurveyError(
                f"{name} lies {gap_m / 1000:,.1f} km from everything on {edit.floors[floor].name}, so it has another "
                f"origin. {CONVERT}"
            )


def _stated_fault(plan: PlanFile) -> str:
    if plan.unit and UNITS.get(plan.unit.casefold()) != 1:
        return f"gives its unit as “{plan.unit}”"
    if DEGREES.search(plan.crs):
        return "is in longitude and latitude"
    if plan.crs and not (LOCAL_METRES.fullmatch(plan.crs) or UTM.fullmatch(plan.crs)):
        return f"is in the coordinates {plan.crs[:LONGEST_QUOTED]}, which are not known to be true metres"
    return ""


def _degrees(xy: np.ndarray, known: np.ndarray) -> str:
    # Either way round, since latitude is often written first.
    smaller, larger = sorted(np.abs(xy).max(axis=0))
    if smaller > 90 or larger > 180 or _span(xy) >= WIDEST_IN_DEGREES:
        return ""
    if _span(xy) > 0:
        return f"seems to be in longitude and latitude: taken as metres, it would be {_span(xy) * 1000:.2g} mm across"
    # One position has no size to judge by.
    beside_the_floor = len(known) and _gap(xy, known) <= _span(known)
    if beside_the_floor or (xy.round(METRE_DECIMALS) == xy).all():
        return ""
    return f"seems to be in longitude and latitude: its one position is {xy[0, 0]}, {xy[0, 1]}"


def _oversized(features: Sequence[Feature], xy: np.ndarray, known: np.ndarray) -> str:
    span = _span(xy)
    pieces = np.concatenate([_piece_lengths(feature) for feature in features])
    has_short_walls = len(pieces) and np.median(pieces) <= LONG_WALL
    floor_is_as_wide = len(known) and span <= RESCALED * _span(known)
    if not floor_is_as_wide and span > (WIDEST_PLAN if has_short_walls else WIDE_PLAN):
        return f"seems to be in millimetres, centimetres or inches: taken as metres, it would be {span:,.0f} m across"
    doors = [_span(np.array(feature.vertices)) for feature in features if feature.kind == "door"]
    if doors and np.median(doors) > WIDE_DOOR:
        return f"seems to be in feet: taken as metres, its doors would be {np.median(doors):.1f} m wide"
    return ""


def _rescaled(features: Sequence[Feature], edit: Edit, floor: int) -> str:
    placed = {node.name.casefold(): node.xy for node in placed_nodes(edit, floor)}
    shared = [feature for feature in features if feature.kind == "node" and feature.name.casefold() in placed]
    if len(shared) < 2:
        return ""
    theirs = np.array([feature.vertices[0] for feature in shared])
    ours = np.array([placed[feature.name.casefold()] for feature in shared])
    all_moved = (np.linalg.norm(theirs - ours, axis=1) > 0).sum() >= max(len(shared) - 1, 2)  # one may be the origin
    if all_moved and _span(theirs) > RESCALED * _span(ours) > 0:
        times = _span(theirs) / _span(ours)
        return f"seems to be in another unit: its receivers are {times:.1f} times as far apart as in the project"
    return ""


def _piece_lengths(feature: Feature) -> np.ndarray:
    return np.linalg.norm(np.diff(feature.vertices, axis=0), axis=1)


def _span(xy: np.ndarray) -> float:
    """Return the diagonal of the box round some positions."""
    return math.hypot(*np.ptp(xy, axis=0))


def _gap(xy: np.ndarray, others: np.ndarray) -> float:
    """Return the distance between the boxes round two sets of positions."""
    apart = np.maximum(xy.min(axis=0) - others.max(axis=0), others.min(axis=0) - xy.max(axis=0))
    return math.hypot(*apart.clip(0))
