"""Whether more points can meet a requirement, judged by how much the last doubling of the survey helped.

Each doubling helps less than the one before, so repeating the last one's gain is the most that can be hoped for.
`benchmarks/outlook.py` checks that on surveys whose larger size is known.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.intervals import variation
from csisurvey.evaluate.verdicts import fixes_for
from csisurvey.survey.items import Requirement

DOUBLINGS = 2  # four times the points, at half the spacing. Beyond that, another receiver is less work
FEWEST_PLACES = 12  # with fewer, the gain is mostly chance, and more points are always worth taking


class Advice(NamedTuple):
    """The answer to "Where next?"."""

    xy: np.ndarray  # [point, 2] best first
    floor: np.ndarray  # [point]
    text: str
    out_of_reach: bool = False  # more points will not meet some requirement


def least_error_ratio(whole: Evaluation, halves: Sequence[Evaluation], floor: int, room: int = 0) -> float | None:
    """Return the error to hope for after DOUBLINGS, over today's, or None where there is too little to tell by.

    `whole` is the quick estimate of the survey, and `halves` are those of its two halves, each taken alone.
    """
    here = whole.inside(floor, room)
    places = len(np.unique(whole.place[here]))
    before = np.concatenate([np.empty(0), *(half.errors[half.inside(floor, room)] for half in halves)])
    if places < FEWEST_PLACES or not before.any():
        return None
    standard_error = variation(whole.errors[here], whole.place[here]) / np.sqrt(places)  # of the ratio's logarithm
    ratio = min(whole.errors[here].mean() / before.mean(), 1) * np.exp(-standard_error)
    return float(ratio**DOUBLINGS)


def best_share(requirement: Requirement, evaluation: Evaluation, floor: int, error_ratio: float) -> float:
    """Return the share of the fixes that would do as asked, if each error were multiplied by `error_ratio`."""
    closer = replace(evaluation, estimate=evaluation.xy + error_ratio * (evaluation.estimate - evaluation.xy))
    counted, hits = fixes_for(requirement, closer, floor)
    on_wrong_floor = evaluation.on_wrong_floor[counted]
    return float(hits[counted].mean() + (1 - error_ratio) * on_wrong_floor.mean())  # those grow rarer too
