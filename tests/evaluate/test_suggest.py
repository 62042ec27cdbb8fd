import numpy as np
import pytest
import shapely
from scipy.spatial.distance import cdist, pdist

from csisurvey.errors import SurveyError
from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.suggest import suggest
from csisurvey.models.model import Fixes
from csisurvey.site.layout import Shape, Site

ROOM = Shape(1, "wall", ((0, 0), (12, 0), (12, 6), (0, 6), (0, 0)))
EVEN = np.mgrid[1:12:2, 1:6:2].reshape(2, -1).T.astype(float)
NOWHERE = np.empty((0, 2))


def test_an_empty_room_is_covered_clear_of_walls_and_no_go_areas():
    no_go = Shape(1, "no-go", ((4, 1), (8, 1), (8, 5), (4, 5)))
    picks = suggest(Site(shapes=(ROOM, no_go)), 1, NOWHERE, 12)
    assert len(picks) == 12
    assert pdist(picks).min() > 1
    assert shapely.contains_xy(shapely.box(0.29, 0.29, 11.71, 5.71) - shapely.Polygon(no_go.vertices), *picks.T).all()


def test_the_unsurveyed_end_comes_first():
    assert (suggest(Site(shapes=(ROOM,)), 1, EVEN[EVEN[:, 0] < 6], 3)[:, 0] > 6).all()


@pytest.mark.parametrize("side", [-1, 1])
def test_picks_go_where_the_error_is(side):
    floor, wrong = np.ones(len(EVEN), int), side * (EVEN[:, :1] - 6) > 0
    fixes = Fixes(EVEN + np.where(wrong, 2, 0.1), floor, np.ones(len(EVEN)))
    picks = suggest(Site(shapes=(ROOM,)), 1, EVEN, 4, Evaluation.approximate("radiomap", EVEN, floor, fixes, False))
    assert (side * (picks[:, 0] - 6) > 0).all()


def test_without_walls_the_gaps_between_points_are_filled():
    picks = suggest(Site(), 1, EVEN, 5)
    assert (cdist(picks, EVEN).min(axis=1) > 0.5).all()
    assert (cdist(picks, EVEN).min(axis=1) < 1.5).all()


def test_a_full_room_gets_no_more():
    cupboard = Site(shapes=(Shape(1, "wall", ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))),))
    assert len(suggest(cupboard, 1, np.array([[0.5, 0.5]]), 5)) == 0


def test_a_blank_floor_says_what_to_draw():
    with pytest.raises(SurveyError, match="Draw this floor's walls"):
        suggest(Site(), 1, NOWHERE, 5)
