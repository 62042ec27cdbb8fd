import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from csisurvey.errors import SurveyError
from csisurvey.evaluate.splits import Fold, Visit, default_split, make_folds

spots = st.none() | st.tuples(st.sampled_from([0.0, 1.0, 2.0]), st.sampled_from([0.0, 1.0]))
surveys = st.lists(st.tuples(st.sampled_from([1, 2]), spots, st.booleans()), min_size=2, max_size=30).map(
    lambda rows: [Visit(number, *row) for number, row in enumerate(rows)]
)


@given(surveys, st.sampled_from(["loo", "kfold"]))
def test_each_capture_is_scored_once_and_its_point_is_never_learned(visits, split):
    assume(len({(v.floor, v.xy or v.capture) for v in visits if not v.test}) >= 2)
    folds = make_folds(visits, split)
    assert sorted(number for fold in folds for number in fold.held_out) == list(range(len(visits)))
    for fold in folds:
        learned, judged = ({(visits[n].floor, visits[n].xy or n) for n in numbers} for numbers in fold)
        assert learned
        assert not learned & judged
        assert not any(visits[number].test for number in fold.train)


def test_loo_has_a_fold_a_point_and_kfold_five_that_follow_the_seed():
    visits = [Visit(n, 1, (n % 12, 0), False) for n in range(24)]
    assert sorted(sorted(fold.held_out) for fold in make_folds(visits, "loo")) == [[n, n + 12] for n in range(12)]
    assert len(make_folds(visits, "kfold")) == 5
    assert make_folds(visits, "kfold", 1) == make_folds(visits, "kfold", 1) != make_folds(visits, "kfold", 2)


def test_every_fold_learns_a_floor_that_has_only_two_points():
    visits = [Visit(n, 1 if n > 1 else 2, (n, 0), False) for n in range(20)]
    assert all(fold.train & {0, 1} for seed in range(20) for fold in make_folds(visits, "kfold", seed))


def test_the_test_split_is_the_default_where_there_are_tests():
    visits = [Visit(1, 1, (0, 0), False), Visit(2, 1, (1, 0), False), Visit(3, 1, (0, 0), True)]
    assert (default_split(visits), default_split(visits[:2])) == ("test", "kfold")
    assert make_folds(visits, "test") == [Fold({1, 2}, {3})]


def test_the_visit_split_holds_out_the_last_of_repeated_visits_and_walks():
    places = [(0, 0), (1, 0), None, (0, 0), (0, 0), None]
    assert make_folds([Visit(n, 1, xy, False) for n, xy in enumerate(places)], "visit") == [Fold({0, 1, 2, 3}, {4, 5})]


@pytest.mark.parametrize(
    ("split", "message"),
    [("test", "marked as a test"), ("visit", "second visit"), ("loo", "at least two"), ("random", "no split called")],
)
def test_a_split_that_cannot_be_made_says_why(split, message):
    with pytest.raises(SurveyError, match=message):
        make_folds([Visit(1, 1, (0, 0), False)], split)
