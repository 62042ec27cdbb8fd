"""Bring a GeoJSON plan in longitude and latitude into its floors' metres."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.exchange.geojson import PLAN_CRS_NAME, Feature, PlanFile
from csisurvey.site.georeference import OnEarth, on_earth
from csisurvey.survey.project import Edit

WGS84 = re.compile(r"CRS:?84|\b(4326|4979)$", re.IGNORECASE)
NEAR_M = 10_000  # numbers that, read as degrees, all lie this near the floor cannot be anything else
DIGITS = 6  # of a metre, which gives back the very numbers that were typed


def in_metres(name: str, plan: PlanFile, floors: Sequence[int], edit: Edit) -> PlanFile:
    """Convert a plan that lies where its floors are on the Earth, and return any other as it is.

    `floors` gives each feature's floor in the project.
    """
    if plan.unit or (plan.crs and not WGS84.search(plan.crs)):
        return plan
    placed = list(zip(floors, plan.features, strict=True))
    on_floor = {floor: [feature for number, feature in placed if number == floor] for floor in dict.fromkeys(floors)}
    near = [floor for floor, features in on_floor.items() if _lie_near(features, edit, floor)]
    if not near:
        return plan
    converted = {}
    for floor, features in on_floor.items():
        conversion = on_earth(edit.floors[floor])
        if floor not in near:
            raise SurveyError(f"Part of {name} lies over {NEAR_M // 1000} km from {edit.floors[floor].name}.")
        xy = conversion.to_metres(_positions(features)).round(DIGITS) + 0.0  # -0 is 0
        converted[floor] = map(tuple, xy.tolist())
    features = [replace(each, vertices=tuple(islice(converted[floor], len(each.vertices)))) for floor, each in placed]
    return replace(plan, crs=PLAN_CRS_NAME, features=features)


def _lie_near(features: Sequence[Feature], edit: Edit, floor: int) -> bool:
    if not (spots := edit.floors[floor].georeference):
        return False
    offset = OnEarth(spots).to_metres(_positions(features)) - spots.anchors[0].xy  # NaN for an impossible latitude
    return bool((np.hypot(*offset.T) < NEAR_M).all())


def _positions(features: Sequence[Feature]) -> np.ndarray:
    return np.array(list(chain.from_iterable(feature.vertices for feature in features)))
