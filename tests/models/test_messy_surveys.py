"""Surveys as people make them must train the models that clean ones do."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from csisurvey.exchange.npz import read_dataset
from csisurvey.models import held_out, registry
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.windows import sample_windows
from model_surveys import BETWEEN, GRID, channel, fitted, located, standing

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

every_model = pytest.mark.parametrize("name", registry.MODELS)


def clicked(data, reach_m):
    """Move each capture's label by up to so much along each axis."""
    offsets = np.random.default_rng(0).uniform(-reach_m, reach_m, (data.capture.max() + 1, 2))
    return replace(data, xy=data.xy + offsets[data.capture])


def at_random(xy, capture):
    """Return CSI that repeats within a few centimetres, and says nothing about any other position."""
    waves = np.random.default_rng(0).normal(0, 12, (2, 36))
    levels = np.sin(xy @ waves + np.arange(36)) + np.random.default_rng(1).normal(0, 0.02, (len(xy), 36))
    return Dataset.of((10 ** (levels / 4)).reshape(-1, 2, 3, 6).astype(np.float32), capture, xy=xy)


@pytest.mark.parametrize("name", ["radiomap", "knn", "sae", "svr", "dnn"])
@pytest.mark.parametrize("reach_m", [0.01, 0.05])
def test_repeat_visits_a_click_apart_do_not_shrink_the_radius(name, reach_m):
    def radius(survey):
        return np.median(
            located(fitted(name, survey), at_random(BETWEEN.repeat(10, 0), np.arange(120) // 10))[0].radius90
        )

    survey = at_random(np.tile(GRID, (3, 1)).repeat(10, axis=0), np.arange(600) // 10)
    assert radius(clicked(survey, reach_m)) == pytest.approx(radius(survey), rel=0.2)


def test_the_live_estimate_is_of_new_points_though_visits_are_a_click_apart():
    survey = clicked(at_random(np.tile(GRID, (3, 1)).repeat(10, axis=0), np.arange(600) // 10), 0.03)
    xy, _, fixes = fitted("radiomap", survey).leave_one_out()
    assert np.linalg.norm(fixes.xy - xy, axis=1).mean() > 1.5


def test_a_real_office_with_visits_a_centimetre_apart_gives_the_same_fixes_and_radii(shared):
    path = shared / "bench/tasks/office-weeks.npz"
    data, later = read_dataset(path), np.load(path)["fold"] == 0
    (exact, exact_errors), (moved, moved_errors) = (
        located(fitted("radiomap", survey), data[later]) for survey in (data[~later], clicked(data[~later], 0.01))
    )
    assert np.quantile(np.linalg.norm(moved.xy - exact.xy, axis=1), 0.9) < 0.03
    assert moved_errors.mean() == pytest.approx(exact_errors.mean(), abs=0.01)
    assert moved.radius90.mean() == pytest.approx(exact.radius90.mean(), rel=0.15)


def test_nothing_is_learned_from_beside_a_held_out_piece_of_a_walk():
    there = np.linspace((0, 0), (12, 0), 1200)
    xy = np.r_[there, there[::-1] + np.array([0, 0.05]), np.tile((6.0, 0.1), (10, 1))]  # and back, and a point on it
    samples = sample_windows(Dataset.of(channel(xy), np.arange(len(xy)) // 1200, xy=xy))
    piece = held_out.pieces(samples)
    for number in np.unique(piece):
        clear = held_out.clear_of(samples, piece == number)
        assert cdist(samples.xy[piece == number], samples.xy[clear]).min() >= 0.3
        assert clear.mean() > 0.6


@pytest.mark.parametrize("name", ["radiomap", "knn", "svr", "dnn"])
def test_the_radius_from_a_walk_holds_away_from_it(name):
    def rows_at(heights):
        xy = np.concatenate([np.linspace((0, y), (4, y), 400) for y in heights])
        return at_random(xy, np.arange(len(xy)) // 400)

    fixes, errors = located(fitted(name, rows_at([0, 1, 2, 3])), rows_at([0.5, 1.5, 2.5]))
    assert np.mean(errors <= fixes.radius90) > 0.8


@every_model
def test_a_walk_shorter_than_the_gap_still_gives_a_position(name):
    xy = np.linspace((0.45, 0), (0.8, 0), 60)
    survey = Dataset.of(channel(xy), np.zeros(60, int), xy=xy)
    assert located(fitted(name, survey), survey)[1].max() < 0.5


@every_model
def test_receivers_that_listen_for_different_parts_of_each_visit(name):
    whole, survey = standing(packets=60), standing(packets=60)
    since_start = (
        np.arange(len(survey))[:, None] % 60 - np.random.default_rng(0).integers(0, 25, (20, 4))[survey.capture]
    )
    survey.online[:] = (since_start >= 0) & (since_start < 36)
    survey.online[np.isin(survey.capture, (5, 14)), 2] = False
    survey.csi[~survey.online] = np.nan
    asked = standing(BETWEEN, 10, seed=1)
    fixes, errors = located(fitted(name, survey), asked)
    assert errors.mean() < located(fitted(name, whole), asked)[1].mean() + 0.15
    assert np.mean(errors <= fixes.radius90) >= 0.75
