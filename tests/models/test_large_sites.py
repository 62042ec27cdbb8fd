"""On a large site, the number of cells and the stored bytes follow the survey, and walls still hold."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from csisurvey.models import lattice, merging
from csisurvey.models.grid import Grid
from csisurvey.models.posterior import summarise
from csisurvey.site import geometry
from csisurvey.site.layout import Shape, Site
from csisurvey.survey.dataset import Dataset
from csisurvey.tracking.locator import Locator
from model_surveys import BETWEEN, channel, standing

SCALE = 20  # of the made-up site, whose points are then 20 m apart
RACK = Shape(1, "wall", ((33.2, 0), (33.2, 50)))


def hall(width, depth, *shapes, floors=(1,)):
    corners = (0, 0), (width, 0), (width, depth), (0, depth), (0, 0)
    return Site(shapes=(*(Shape(floor, "wall", corners) for floor in floors), *shapes))


def points_over(width, depth, across=20, up=10):
    return (np.mgrid[:across, :up].reshape(2, -1).T + 0.5) * (width / across, depth / up)


def on_floor(xy):
    return xy, np.ones(len(xy), int)


def scaled(data, scale=SCALE):
    return replace(data, xy=data.xy * scale)


@pytest.fixture(scope="module")
def grid():
    return Grid.over(hall(100, 60, RACK), *on_floor(points_over(100, 60)))


@pytest.fixture(scope="module")
def locator():
    return Locator.from_bytes(Locator.train("radiomap", scaled(standing()), Site(shapes=(RACK,))).to_bytes())


@pytest.mark.parametrize("size", [(200, 100), (630, 320), (2000, 10)])
def test_the_number_of_cells_does_not_grow_with_the_area(size):
    assert 4000 <= len(Grid.over(hall(*size), *on_floor(points_over(*size)))) < 9000


def test_nor_with_the_number_of_floors():
    xy, floor = np.tile(points_over(40, 20, 5, 4), (10, 1)), np.repeat(np.arange(1, 11), 20)
    grid = Grid.over(hall(40, 20, floors=range(1, 11)), xy, floor)
    assert len(grid) < 9000 < len(grid.lattice) / 3
    assert (np.diff(grid.floor) >= 0).all()
    assert (grid.floor[grid.nearest(xy, floor)] == floor).all()


def test_a_dense_survey_in_the_corner_of_a_large_site_keeps_small_cells():
    corner = points_over(10, 10, 10, 10)
    grid = Grid.over(hall(200, 100), *on_floor(corner))
    assert len(grid) < 9000
    assert grid.widths_m[grid.nearest(*on_floor(corner))].max() == lattice.COARSEST_M


def test_no_cell_spans_a_wall(grid):
    xy = grid.lattice.xy
    west, east = (grid.cell_of[(xy[:, 1] < 45) & side] for side in (xy[:, 0] < 33.2, xy[:, 0] > 33.2))
    assert grid.cell_m > grid.square_m
    assert not np.intersect1d(west, east).size


def test_a_cell_counts_by_its_area():
    grid = Grid.over(hall(100, 60), *on_floor(points_over(10, 10, 10, 10)))
    assert summarise(grid, np.ones((1, len(grid)))).xy[0] == pytest.approx((50, 30), abs=2)


def test_the_nearest_square_is_found_inside_and_outside(grid):
    xy = np.random.default_rng(0).uniform(-20, 120, (50, 2))
    distances = np.linalg.norm(xy[:, None] - grid.lattice.xy, axis=2)
    assert distances[np.arange(50), grid.lattice.nearest(*on_floor(xy))] == pytest.approx(distances.min(axis=1))


def test_merged_cells_survive_saving(grid):
    loaded = Grid.from_arrays(grid.to_arrays())
    site = hall(100, 60, RACK)
    fresh = lattice.Lattice.over(site, {1: geometry.indoors(site, 1)})
    assert np.array_equal(loaded.lattice.xy, fresh.xy)
    assert np.array_equal(loaded.lattice.neighbours, fresh.neighbours)
    assert np.array_equal(loaded.cell_of, grid.cell_of)


def test_damaged_squares_are_refused(grid):
    arrays = grid.to_arrays()
    with pytest.raises(ValueError, match="do not exist"):
        Grid.from_arrays(arrays | {"grid.squares.cell": arrays["grid.squares.cell"] + 1})
    with pytest.raises(ValueError, match="too wide"):
        Grid.from_arrays(arrays | {"grid.squares.steps": arrays["grid.squares.steps"].astype(int) * 9999}).image(
            grid.floor, 1
        )


def test_an_image_shows_a_cell_in_each_of_its_squares(grid):
    values, (x0, _, x1, _) = grid.image(grid.xy[:, 0], 1)
    columns = np.arange(x0 + grid.square_m / 2, x1, grid.square_m)
    assert np.abs(values - columns).max() < grid.widths_m.max()


def test_the_stored_model_hardly_grows_at_four_times_the_area(locator):
    larger = Locator.train("radiomap", scaled(standing(), 2 * SCALE), Site(), changes={"folds": 2})
    assert len(larger.to_bytes()) < 1.25 * len(locator.to_bytes())


def test_merging_costs_no_accuracy(locator, monkeypatch):
    monkeypatch.setattr(merging, "LEAST_CELLS", 10**9)
    monkeypatch.setattr(merging, "MOST_CELLS", 10**9)
    unmerged = Locator.train("radiomap", scaled(standing()), Site(shapes=(RACK,)), changes={"folds": 2})
    assert len(unmerged.grid) > 4 * len(locator.grid)
    asked = scaled(standing(BETWEEN, 10, seed=1))
    errors = [np.linalg.norm(each.locate(asked).fixes.xy - BETWEEN * SCALE, axis=1) for each in (locator, unmerged)]
    assert errors[0].mean() < errors[1].mean() + locator.grid.cell_m / 4


def test_a_track_through_merged_cells_follows_the_walk_and_crosses_no_wall(locator):
    path = np.linspace((32, 20), (32, 40), 1000)
    walk = Dataset.of(channel(path / SCALE), np.zeros(1000, int), xy=path, time_s=np.arange(1000) / 50)
    located = locator.locate(walk, track=True)
    assert np.linalg.norm(located.fixes.xy - path[located.packet], axis=1).mean() < 3
    assert not shapely.LineString(located.fixes.xy).intersects(shapely.LineString(RACK.vertices))


def test_a_walk_does_not_average_away_the_error_of_a_sparse_survey(locator):
    path = np.linspace((50, 20), (50, 26), 300)
    walk = Dataset.of(channel(path / SCALE), np.zeros(300, int), xy=path, time_s=np.arange(300) / 50)
    alone, tracked = (locator.locate(walk, track=track).fixes.radius90.mean() for track in (False, True))
    assert locator.grid.spacing_m == SCALE
    assert tracked > alone
