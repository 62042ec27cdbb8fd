import numpy as np
import pytest

from csisurvey.survey.places import ON_A_WALK, nearest_distances, place_numbers, spot_numbers


def grid(spacing, side=4):
    return np.mgrid[0:side, 0:side].reshape(2, -1).T * spacing


@pytest.mark.parametrize(("spacing", "click_error"), [(0.2, 0.01), (0.5, 0.05), (2.0, 0.1)])
def test_repeat_clicks_are_one_place_and_neighbours_are_not(spacing, click_error):
    meant = np.tile(np.arange(16), 3)
    xy = grid(spacing)[meant] + np.random.default_rng(0).uniform(-click_error, click_error, (48, 2))
    place = place_numbers(xy, np.ones(48, int))
    assert len(set(place)) == len(set(zip(place, meant, strict=True))) == 16


def test_a_dense_line_is_not_chained_into_one_place():
    xy = np.c_[np.arange(100) * 0.04, np.zeros(100)]
    assert place_numbers(xy, np.ones(100, int)).max() + 1 == 25


def test_floors_are_apart():
    assert place_numbers(np.zeros((2, 2)), np.array([1, 2])).tolist() == [0, 1]
    distances = nearest_distances(np.zeros((2, 2)), np.array([1, 2]), np.array([[3.0, 4.0]]), np.array([1]))
    assert distances.tolist() == [5, np.inf]


def test_a_walk_is_cut_into_stretches_apart_from_the_places_on_it():
    place = np.array([7, ON_A_WALK, ON_A_WALK, ON_A_WALK])
    xy = np.array([[0, 0], [0, 0], [0.1, 0], [1, 0]])
    assert spot_numbers(place, xy, np.ones(4, int), 0.5).tolist() == [0, 1, 1, 2]
