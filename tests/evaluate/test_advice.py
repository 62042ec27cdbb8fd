import numpy as np
import pytest
from msgspec.structs import replace

from csisurvey.evaluate.advice import advise, goals_of
from csisurvey.evaluate.weak_spots import pass_or_fail, worst_spots
from csisurvey.survey.items import Requirement
from measured import HALL, SITE, measured

SPARSE = np.mgrid[1:10:2, 1:10:2].reshape(2, -1).T.astype(float)  # 25 places in the Lab, or in the Attic
GROUND = np.r_[SPARSE, SPARSE + np.array([10, 0])]
BOTH = np.r_[GROUND, SPARSE]
FLOOR = np.repeat([1, 2], [50, 25])
NEAR = Requirement(0.9, 2)


def advice(requirements, off_m, halving_costs=2.0, site=SITE, floor=FLOOR, **result):
    """Advise on a survey whose errors were `halving_costs` times as large with half its points."""
    evaluation = measured(BOTH[: len(floor)], off_m, floor, **result)
    halves = [measured(BOTH[: len(floor)], halving_costs * np.asarray(off_m), floor)]
    surveyed = {number: evaluation.xy[evaluation.floor == number] for number in (1, 2)}
    return advise(site, goals_of(requirements, site, evaluation), surveyed, 5, evaluation, lambda: halves)


def test_points_go_to_the_floor_and_the_end_that_miss():
    found = advice([NEAR], np.where((FLOOR == 2) & (BOTH[:, 0] > 6), 3, 1.9))
    assert found.floor.tolist() == [2] * 5
    assert (found.xy[:, 0] > 5).all()
    assert found.text == "The new points work towards the requirement for Upper."


def test_a_rooms_requirement_gets_points_in_that_room():
    found = advice([Requirement(0.9, 1, 1, HALL.id)], 1.5)
    assert found.floor.tolist() == [1] * 5
    assert (found.xy[:, 0] > 10).all()


def test_an_unsurveyed_floor_gets_points_or_says_what_to_draw():
    assert advice([NEAR], 1, floor=FLOOR[:50]).floor.tolist() == [2] * 5
    blank = advice([NEAR], 1, floor=FLOOR[:50], site=replace(SITE, shapes=SITE.shapes[:2]))
    assert blank.text.startswith("Upper: Draw this floor's walls")


def test_an_error_that_has_stopped_falling_needs_receivers_not_points():
    stuck = advice([NEAR], np.where(FLOOR == 2, 3, 1), halving_costs=1.05)
    assert (stuck.out_of_reach, len(stuck.xy)) == (True, 0)
    assert "unlikely to meet the requirement for Upper" in stuck.text
    assert not advice([NEAR], np.where(FLOOR == 2, 3, 1), halving_costs=1.4).out_of_reach


def test_a_met_requirement_gets_points_only_until_it_is_certain():
    assert set(advice([NEAR], 1).floor) == {2}  # 50 places are enough, and 25 are not
    assert advice([Requirement(0.7, 2)], 1).text.startswith("Every requirement is met")
    assert "Train to confirm" in advice([Requirement(0.7, 2)], 1, approximate=True).text


def test_the_layer_fails_spots_by_the_requirements_that_hold_there():
    evaluation = measured(GROUND, np.where(GROUND[:, 1] > 8, 3, 1.5))
    layer = pass_or_fail([NEAR, Requirement(0.9, 1, 1, HALL.id)], evaluation, 1)
    assert [layer.at(xy) for xy in ((5, 5), (5, 9), (15, 5))] == [1, 0, 0]
    assert np.isnan(pass_or_fail([Requirement(0.9, 2, 1, HALL.id)], evaluation, 1).at((5, 5)))


def test_the_worst_spots_start_with_the_wrong_floor_and_leave_revisits_out():
    evaluation = measured(SPARSE[:4], [0.1, 2, 3, 9], said_floor=[2, 1, 1, 1], revisit=[False] * 3 + [True])
    assert [(spot.where, spot.fault) for spot in worst_spots(evaluation, 1)] == [
        ("Lab (1.0, 1.0)", "0.10 m, 100% on another floor"),
        ("Lab (1.0, 5.0)", "3.00 m"),
        ("Lab (1.0, 3.0)", "2.00 m"),
    ]


def test_one_bad_stretch_of_a_walk_is_listed_once():
    path = np.linspace((1, 1), (19, 1), 200)
    spots = worst_spots(measured(path, 5 - abs(path[:, 0] - 9) / 2, walking=True, fixes=1), 1)[:3]
    assert spots[0].xy[0] == pytest.approx(9, abs=0.3)
    assert np.ptp([spot.xy[0] for spot in spots]) > 2.5
