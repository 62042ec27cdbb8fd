import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import toy_survey
from csisurvey.errors import SurveyError
from csisurvey.evaluate.splits import MOST_WALK_FOLDS, make_folds

clicks = st.tuples(st.sampled_from([0.0, 0.01, 1.0, 1.04, 2.0]), st.sampled_from([0.0, 0.02, 1.0]))
surveys = st.lists(st.tuples(clicks, st.sampled_from([1, 2]), st.booleans()), min_size=2, max_size=30)


def numbers(flags):
    return np.flatnonzero(flags).tolist()


def clearance(parts, fold):
    learned, judged = (parts.path[flags].reshape(-1, 2) for flags in (fold.train, fold.held_out))
    return np.linalg.norm(learned[:, None] - judged, axis=2).min()


@given(surveys, st.sampled_from(["loo", "kfold"]))
def test_each_capture_is_scored_once_and_its_place_is_never_learned(visits, split):
    places = [(floor, round(x), round(y)) for (x, y), floor, _ in visits]
    tests = [number for number, (_, _, test) in enumerate(visits) if test]
    assume(len({place for number, place in enumerate(places) if number not in tests}) >= 2)
    parts = toy_survey.parts([xy for xy, _, _ in visits], tests, [floor for _, floor, _ in visits])
    folds = make_folds(parts, split)
    assert sorted(number for fold in folds for number in numbers(fold.held_out)) == list(range(len(visits)))
    for fold in folds:
        learned, judged = ({places[number] for number in numbers(flags)} for flags in (fold.train, fold.held_out))
        assert learned
        assert not learned & judged
        assert not fold.train[tests].any()


def test_loo_has_a_fold_a_point_and_kfold_five_that_follow_the_seed():
    parts = toy_survey.parts([(n % 12, 0) for n in range(24)])
    assert sorted(numbers(fold.held_out) for fold in make_folds(parts, "loo")) == [[n, n + 12] for n in range(12)]
    assert len(make_folds(parts, "kfold")) == 5
    first, again, other = (np.array(make_folds(parts, "kfold", seed)).tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_every_fold_learns_a_floor_that_has_only_two_points():
    parts = toy_survey.parts([(n, 0) for n in range(20)], floors=[2, 2] + [1] * 18)
    assert all(fold.train[:2].any() for seed in range(20) for fold in make_folds(parts, "kfold", seed))


@pytest.mark.parametrize("split", ["kfold", "loo"])
def test_two_walks_along_one_route_do_not_answer_for_each_other(split):
    there = np.linspace((0, 0), (90, 0), 900)
    parts = toy_survey.parts([there, there[::-1] + 0.05, (45.0, 0.1)])
    folds = make_folds(parts, split)
    assert len(folds) == (5 if split == "kfold" else MOST_WALK_FOLDS + 1)
    assert (sum(fold.held_out for fold in folds) == 1).all()
    assert min(clearance(parts, fold) for fold in folds) >= 0.3


def test_the_test_split_marks_just_the_tests_that_revisit():
    (fold,) = make_folds(toy_survey.parts([(0, 0), (1, 0), (0.02, 0), (0.5, 0)], tests=[2, 3]), "test")
    assert list(map(numbers, fold)) == [[0, 1], [2, 3], [2]]


def test_the_visit_split_holds_out_the_last_of_repeated_visits_and_walks():
    walk = np.linspace((0, 2), (1, 2), 10)
    (fold,) = make_folds(toy_survey.parts([(0, 0), (1, 0), walk, (0.01, 0), (0, 0.03), walk]), "visit")
    assert list(map(numbers, fold)) == [[0, 1, 2, 3], [4, 5], [4, 5]]


@pytest.mark.parametrize(
    ("split", "message"),
    [("test", "marked as a test"), ("visit", "second visit"), ("loo", "at least two"), ("random", "no split called")],
)
def test_a_split_that_cannot_be_made_says_why(split, message):
    with pytest.raises(SurveyError, match=message):
        make_folds(toy_survey.parts([(0, 0)]), split)
