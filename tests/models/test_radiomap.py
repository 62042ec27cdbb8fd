from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from csisurvey.errors import SurveyError
from csisurvey.models.radiomap import calibration, observations
from csisurvey.models.radiomap.bearing import BearingField
from csisurvey.models.radiomap.field import NOISES, Basis, Field, site_coordinates
from csisurvey.models.radiomap.pathloss import Nodes, path_loss
from csisurvey.models.radiomap.smoother import Smoother
from csisurvey.models.radiomap.walls import walls_crossed
from csisurvey.site.layout import Node, Shape, Site
from csisurvey.survey.dataset import Dataset
from csisurvey.tracking.locator import Locator
from model_surveys import BETWEEN, GRID, RECEIVERS, channel, fitted, located, standing

RANDOM_SPOTS = site_coordinates(np.random.default_rng(0).uniform(0, 10, (25, 2)), np.ones(25))
NODE = site_coordinates(np.array([[4.2, 5.1]]), np.ones(1))


def faded(xy, capture, seed=0):
    """Return one link whose spectrum changes within centimetres, and whose level says nothing."""
    room, noise = np.random.default_rng(1), np.random.default_rng(seed)
    bearing, delay, phase = room.uniform(0, 2 * np.pi, (3, 3, 40))
    travel = np.einsum("pk,kar->par", xy, [np.cos(bearing), np.sin(bearing)]) * 2 * np.pi / 0.06
    csi = np.exp(1j * (travel + phase))[:, :, None] @ np.exp(0.25j * delay[..., None] * np.arange(30))
    csi = np.abs(csi[:, None, :, 0] + noise.normal(0, 0.2, (len(xy), 1, 3, 30)))
    return Dataset.of(csi.astype(np.float32), capture, xy=xy)


def faded_points(points, seed=0):
    return faded(np.repeat(points, 20, axis=0), np.repeat(np.arange(len(points)), 20), seed)


def only(noise, features=1):
    """Return chances [1, noise, feature] that pick one noise ratio."""
    return np.tile(np.eye(len(NOISES))[noise][:, None], (1, 1, features))


def test_the_field_agrees_with_ordinary_kriging_solved_directly():
    smoother, values = Field(RANDOM_SPOTS), np.sin(RANDOM_SPOTS[:, :1]) + 5
    basis = smoother.bases.pop()
    smoother.bases = [basis]

    def kriged(known, where):
        covariance = np.exp(-cdist(RANDOM_SPOTS[known], RANDOM_SPOTS[known]) / basis.length) / basis.scale
        ones = np.ones((len(known), 1))
        system = np.block([[covariance + NOISES[2] * np.eye(len(known)), ones], [ones.T, 0]])
        near = np.exp(-cdist(RANDOM_SPOTS[known], where) / basis.length) / basis.scale
        return values[known, 0] @ np.linalg.solve(system, np.r_[near, np.ones((1, len(where)))])[:-1]

    fit, every, elsewhere = smoother.fit(values, only(2)), np.arange(25), RANDOM_SPOTS + np.array([0.7, 0.2, 0])
    assert smoother.predict(fit, np.array([0]), elsewhere)[0] == pytest.approx(kriged(every, elsewhere), abs=1e-3)
    left_out = [kriged(np.delete(every, n), RANDOM_SPOTS[[n]])[0] for n in every]
    assert (values - fit.residuals)[:, 0] == pytest.approx(left_out, abs=1e-3)


def test_the_bearing_field_agrees_with_ridge_regression_solved_directly():
    bearings, values = BearingField(RANDOM_SPOTS, NODE), np.sin(RANDOM_SPOTS[:, 0]) + 5
    terms = bearings._terms(0, RANDOM_SPOTS).T.astype(float)
    terms = (terms - terms.mean(axis=0)) / terms.std(axis=0, ddof=1).dot(terms.std(axis=0, ddof=1)) ** 0.5
    design, penalty = np.c_[np.ones(25), terms], NOISES[2] * np.diag(np.r_[0, np.ones(terms.shape[1])])

    def regressed(known):
        return design @ np.linalg.solve(design[known].T @ design[known] + penalty, design[known].T @ values[known])

    coefficients, residuals = bearings.fit(values[None, :, None], only(2))
    fitted_values = values.mean() + bearings.predict(0, coefficients[0], RANDOM_SPOTS)[0]
    assert fitted_values == pytest.approx(regressed(np.arange(25)), abs=1e-3)
    left_out = [regressed(np.arange(25) != n)[n] for n in range(25)]
    assert values - residuals.ravel() == pytest.approx(left_out, abs=1e-3)

    same_kernel = Field(RANDOM_SPOTS)
    eigenvalues, vectors = np.linalg.eigh(terms @ terms.T - 1)
    same_kernel.bases = [Basis(1, 1, vectors[:, 1:], eigenvalues[1:] + NOISES[:, None], np.zeros(25))]
    assert bearings.evidence(values[None, :, None]) == pytest.approx(same_kernel.evidence(values[:, None]), abs=0.01)


def smoothed(values, where=RANDOM_SPOTS, node=NODE, kinds=None):
    """Return the map of each of one link's features [spot, feature], as [position, feature]."""
    count = values.shape[1]
    smoother = Smoother(Field(RANDOM_SPOTS), node, np.arange(count) if kinds is None else kinds)
    return smoother.predict(smoother.fit(values[:, None]), np.ones((1, count), bool), where).T


def test_a_feature_of_pure_noise_is_flattened_and_a_smooth_one_kept():
    values = np.c_[RANDOM_SPOTS[:, 0] / 3, np.random.default_rng(1).normal(size=25)]
    kept = smoothed(values).std(axis=0) / values.std(axis=0)
    assert kept[0] > 0.9
    assert kept[1] < 0.4


def test_features_of_one_kind_agree_that_they_are_noise():
    noise = np.random.default_rng(1).normal(size=(25, 30))
    assert smoothed(noise, kinds=np.zeros(30, int)).var(axis=0).sum() < 0.5 * smoothed(noise).var(axis=0).sum()


def test_what_follows_the_bearing_is_carried_along_rays_from_the_node():
    def of_bearing(where):
        return np.cos(3 * np.arctan2(where[:, 1:2] - NODE[0, 1], where[:, :1] - NODE[0, 0]))

    beyond = NODE + 2 * (RANDOM_SPOTS - NODE)
    known, unknown = (
        np.abs(smoothed(of_bearing(RANDOM_SPOTS), beyond, node) - of_bearing(beyond)).mean()
        for node in (NODE, np.full((1, 3), np.nan))
    )
    assert known < 0.3 * unknown


def test_path_loss_finds_a_node_and_is_exact_with_a_placed_one():
    where = site_coordinates(np.mgrid[:10, :10].reshape(2, -1).T, np.ones(100))

    def level(at):
        return -30 - 14 * np.log10(cdist(at, NODE) ** 2 + 0.25)

    def error(coordinates):
        found = path_loss(Field(RANDOM_SPOTS), level(RANDOM_SPOTS), Nodes(coordinates, np.zeros((125, 1))), where)
        return np.abs(found.trend[25:] - level(where)).mean()

    assert error(NODE) < 0.01 < error(np.full((1, 3), np.nan)) < 1


def test_walls_are_counted_once_at_a_joint_and_not_through_a_gap_or_beyond_the_path():
    walls = np.array([[(1, -1), (1, 0)], [(1, 0), (1, 1)], [(3, -9), (3, -1)], [(3, 1), (3, 9)]], float)
    xy = np.array([(0.5, 0), (2, 0), (4, 0), (4, 2), (4, 8), (-4, 0)])
    for origin in (0, 5e6):
        assert walls_crossed(xy + origin, np.full((1, 2), origin), walls + origin).T.tolist() == [[0, 1, 1, 2, 1, 0]]


def behind_a_wall(points, loss_db):
    """Return amplitudes on a floor that a wall at x = 2.5 divides."""
    data = standing(points)
    crossed = (data.xy[:, :1] > 2.5) != (RECEIVERS[:, 0] > 2.5)
    return replace(data, csi=np.abs(data.csi) * np.where(crossed, 10 ** (-loss_db / 20), 1)[..., None, None])


def plan(data, walls, placed):
    floor = int(data.floor[0])
    nodes = tuple(Node(link.node, floor, tuple(xy)) for link, xy in zip(data.links, RECEIVERS, strict=True))
    return Site(shapes=tuple(Shape(floor, "wall", wall) for wall in walls), nodes=nodes if placed else ())


@pytest.mark.parametrize("placed", [True, False])
def test_a_drawn_wall_sharpens_the_map_beside_it(placed):
    survey = behind_a_wall(GRID, 8)
    asked = behind_a_wall(np.array([(x, y + 0.5) for x in (2.3, 2.7) for y in range(3)]), 8)
    without, drawn = (
        located(fitted("radiomap", survey, site=plan(survey, walls, placed), matching=False), asked)[1].mean()
        for walls in ([], [((2.5, -2), (2.5, 5))])
    )
    assert drawn < 0.6 * without


@pytest.mark.parametrize("placed", [True, False])
def test_a_wall_that_the_levels_do_not_show_leaves_the_map_alone(placed):
    survey = behind_a_wall(GRID, 0)
    without, drawn = (
        fitted("radiomap", survey, site=plan(survey, walls, placed)).coarse.maps
        for walls in ([], [((2.525, -2), (2.525, 5))])
    )
    assert drawn == pytest.approx(without, abs=1e-3)


def test_the_map_says_where_unplaced_nodes_are():
    model = fitted("radiomap", standing())
    assert np.linalg.norm(model.node_xy - RECEIVERS, axis=1).max() < 1.5
    assert (model.node_floor == model.grid.floor[0]).all()


def test_a_surveyed_spot_is_recognised_and_a_new_one_is_not():
    points = np.random.default_rng(0).uniform(0, 6, (80, 2))
    survey = faded_points(points)
    model = fitted("radiomap", survey)
    fixes, errors = located(model, faded_points(points, seed=1))
    assert errors.mean() < 0.02
    assert np.median(fixes.radius90) < 0.2
    assert located(fitted("radiomap", survey, matching=False), faded_points(points, seed=1))[1].mean() > 1
    fixes, errors = located(model, faded_points(points + 0.2))
    assert np.mean(errors <= fixes.radius90) > 0.8


@pytest.mark.parametrize(("step_m", "click_m"), [(0.05, 0), (0.1, 0), (0.1, 0.005), (0.15, 0)])
def test_a_grid_finer_than_a_place_keeps_its_points_apart(step_m, click_m):
    points = np.mgrid[:12, :12].reshape(2, -1).T * step_m
    survey = faded_points(np.tile(points, (2, 1)))
    clicks = np.random.default_rng(0).uniform(-click_m, click_m, (2 * len(points), 2))
    model = fitted("radiomap", replace(survey, xy=survey.xy + clicks[survey.capture]))
    assert located(model, faded_points(points, seed=1))[1].mean() < 0.01


def test_a_retraced_walk_is_placed_more_finely_than_a_cell():
    path, capture = np.linspace((0, 0), (4, 3), 2500), np.zeros(2500, int)
    model = fitted("radiomap", faded(path, capture))
    assert np.median(located(model, faded(path[::-1], capture, seed=1))[1]) < model.grid.cell_m / 3


def test_tracking_a_retraced_walk_does_not_lag_by_half_a_window():
    path, capture = np.linspace((0, 0), (4, 3), 2500), np.zeros(2500, int)
    locator = Locator.train("radiomap", faded(path, capture), Site())
    for again in (faded(path, capture, seed=1), faded(path[::-1], capture, seed=1)):
        tracked = locator.locate(again, track=True)
        half_a_window_m = np.linalg.norm(path[9] - path[0]) / 2
        assert np.median(np.linalg.norm(tracked.fixes.xy - again.xy[tracked.packet], axis=1)) < half_a_window_m / 2


def test_held_out_errors_know_nothing_of_their_own_points():
    xy, floor, fixes = fitted("radiomap", faded_points(GRID)).leave_one_out()
    assert np.unique(xy, axis=0) == pytest.approx(GRID)
    assert (fixes.floor == floor).all()
    assert np.linalg.norm(fixes.xy - xy, axis=1).mean() > 1  # matching would give zero


def test_neither_capture_numbers_nor_their_order_matter():
    survey = standing()
    shuffled = survey[np.random.default_rng(0).permutation(np.arange(len(survey)).reshape(-1, 20)).ravel()]
    first, second = (located(fitted("radiomap", data), standing(BETWEEN))[0] for data in (survey, shuffled))
    assert first.xy == pytest.approx(second.xy, abs=0.02)


@pytest.mark.parametrize("points", [GRID[[0, 19]], GRID[[0, 3, 19]], GRID[:4], GRID[::4]], ids=["2", "3", "y", "x"])
def test_a_few_points_even_in_a_line_are_enough(points):
    model = fitted("radiomap", standing(points, packets=4))
    assert located(model, standing(points, seed=1))[1].max() < 0.5


def test_one_point_is_refused():
    with pytest.raises(SurveyError, match="two or more points"):
        fitted("radiomap", standing(GRID[[0, 0]]))


@pytest.mark.parametrize(("antennas", "subcarriers"), [(1, 1), (1, 2), (2, 1), (4, 256)])
def test_any_size_of_csi(antennas, subcarriers):
    sizes = {"antennas": antennas, "subcarriers": subcarriers}
    assert located(fitted("radiomap", standing(**sizes)), standing(BETWEEN, **sizes))[1].mean() < 0.3


def test_silence_means_far_from_the_receiver():
    def deaf_beyond(data):
        data.csi[np.linalg.norm(data.xy - RECEIVERS[0], axis=1) > 4.5, 0] = np.nan
        return data

    model, asked = fitted("radiomap", deaf_beyond(standing())), deaf_beyond(standing(GRID[-1:]))
    asked.csi[:, 1:], asked.online[:, 1:] = np.nan, False
    assert np.linalg.norm(located(model, asked)[0].xy - RECEIVERS[0], axis=1).min() > 4.5


def test_a_link_that_never_heard_anything_is_ignored():
    survey, asked = standing(), standing(BETWEEN)
    survey.csi[:, 0] = np.nan
    model = fitted("radiomap", survey)
    assert located(model, asked)[1].mean() < 0.3


def test_a_floor_with_one_point_is_found():
    survey = standing(np.r_[GRID, GRID[:1]])
    survey.floor[-20:], survey.csi[-20:] = 2, survey.csi[-20:] / 10
    assert (located(fitted("radiomap", survey), survey)[0].floor == survey.floor[::10]).all()


def test_map_coordinates_work_like_small_ones():
    far = np.array([500_000.0, 5_000_000.0])
    survey, asked = (replace(data, xy=data.xy + far) for data in (standing(), standing(BETWEEN)))
    assert located(fitted("radiomap", survey), asked)[1].mean() < 0.2


def test_a_huge_survey_is_pooled(monkeypatch):
    monkeypatch.setattr(observations, "MOST_SPOTS", 30)
    xy = np.repeat(np.random.default_rng(0).uniform((0, 0), (4, 3), (200, 2)), 10, axis=0)
    survey = Dataset.of(channel(xy), np.arange(len(xy)) // 10, xy=xy)
    assert observations.map_samples(survey).spot_count <= 30
    model = fitted("radiomap", survey)
    assert located(model, standing(BETWEEN))[1].mean() < 0.3


def test_a_weaker_device_is_still_placed():
    asked = standing(BETWEEN)
    asked.csi[:] = np.abs(asked.csi) * 10 ** (-9 / 20)
    survey = standing()
    survey.csi[:] = np.abs(survey.csi)
    assert located(fitted("radiomap", survey), asked)[1].mean() < 0.2


def test_a_walk_is_held_out_in_long_pieces():
    path, capture = np.linspace((0, 0), (12, 0), 1200), np.zeros(1200, int)
    data = Dataset.of(channel(path), capture, xy=path)
    fold, _ = calibration.assign_folds(observations.map_samples(data), 8)
    assert 3 <= np.count_nonzero(np.diff(fold)) <= 5


def test_repeat_visits_do_not_draw_new_positions_to_the_surveyed_points():
    def with_levels(points, seed):
        data = faded_points(points, seed)
        levels = 1 / np.linalg.norm(data.xy[:, None] - RECEIVERS[:2], axis=2)
        fading = np.concatenate([data.csi, faded(data.xy + 9, data.capture, seed + 9).csi], axis=1)
        return Dataset.of((fading * levels[..., None, None]).astype(np.float32), data.capture, xy=data.xy)

    asked = with_levels(np.random.default_rng(0).uniform((0, 0), (4, 3), (150, 2)), 1)
    once, repeated = (
        located(fitted("radiomap", with_levels(np.tile(GRID, (visits, 1)), 0), folds=4), asked)[1].mean()
        for visits in (1, 6)
    )
    assert repeated < 1.05 * once


@pytest.mark.parametrize(("points", "refits", "held_out"), [(100, 8, 100), (240, 5, 150), (400, 2, 200), (800, 1, 200)])
def test_a_large_survey_is_calibrated_on_a_spread_of_its_points(points, refits, held_out):
    xy = np.array(np.divmod(np.arange(points), 20), float).T
    samples = observations.map_samples(Dataset.of(np.ones((points, 1, 1, 1)), np.arange(points), xy=xy))
    fold, count = calibration.enough_folds(samples, 8)
    tested = fold != calibration.NEVER
    assert (len(np.unique(fold[tested])), count, tested.sum()) == (refits, held_out, held_out)
    assert cdist(xy, xy[tested]).min(axis=1).max() < 3


def test_a_link_that_missed_a_few_spots_is_mapped_with_the_rest():
    xy = np.array(np.divmod(np.arange(100), 10), float).T
    samples = observations.map_samples(Dataset.of(np.ones((100, 1, 1, 1)), np.arange(100), xy=xy))
    listening = np.ones((100, 3), bool)
    listening[55, 1] = listening[:20, 2] = False
    levels = np.where(listening, xy[:, :1], np.nan)[..., None].astype(np.float32)
    (first, together), (second, apart) = observations.Observations(samples, levels, listening).by_listening()
    assert (first.tolist(), second.tolist(), apart.samples.spot_count) == ([0, 1], [2], 80)
    assert together.filled_spot_means(together.features)[55, :, 0] == pytest.approx([5, 5])
