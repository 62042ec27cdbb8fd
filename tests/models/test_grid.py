import numpy as np
import pytest
import shapely
from scipy.sparse import csgraph, csr_array

from csisurvey.errors import SurveyError
from csisurvey.models.grid import Grid
from csisurvey.models.lattice import STEPS
from csisurvey.site.layout import Floor, Shape, Site

OUTLINE = Shape(1, "wall", ((0, 0), (8, 0), (8, 4), (0, 4), (0, 0)))
PARTITION = Shape(1, "wall", ((4, 0), (4, 4)))
DOOR = Shape(1, "door", ((4, 3), (4, 3.8)))
XY = np.array([[1.0, 1.0], [7.0, 3.0]])


def grid_of(*shapes):
    return Grid.over(Site((Floor("Ground", id=1),), shapes), XY, np.ones(2, int))


def pieces(grid):
    start = np.repeat(np.arange(len(grid)), 8)
    return csgraph.connected_components(csr_array((np.ones(len(start)), (start, grid.neighbours.ravel()))))[0]


def test_a_wall_parts_the_cells_and_a_door_joins_them():
    assert pieces(grid_of(OUTLINE, PARTITION)) == 2
    assert pieces(grid_of(OUTLINE, PARTITION, DOOR)) == 1


def test_neighbours_follow_their_steps_or_stay_put():
    grid = grid_of(OUTLINE, PARTITION, DOOR)
    moved = (grid.xy[grid.neighbours] - grid.xy[:, None]) / grid.cell_m
    assert (np.isclose(moved, STEPS).all(axis=2) | (moved == 0).all(axis=2)).all()


def test_no_cell_lies_in_a_no_go_area():
    table = Shape(1, "no-go", ((2, 1), (3, 1), (3, 2), (2, 2)))
    grid = grid_of(OUTLINE, table)
    assert not shapely.contains_xy(shapely.Polygon(table.vertices), *grid.xy.T).any()
    assert len(grid) * grid.cell_m**2 == pytest.approx(31, rel=0.06)
    with pytest.raises(SurveyError, match="cover all of Ground"):
        grid_of(OUTLINE, Shape(1, "no-go", OUTLINE.vertices))


def test_floors_stay_apart_through_saving():
    grid = Grid.from_arrays(Grid.over(Site(), XY, np.array([3, 5])).to_arrays())
    cells = grid.nearest(XY[::-1], np.array([3, 5]))
    assert grid.floor[cells].tolist() == [3, 5]
    assert (grid.floor[grid.neighbours] == grid.floor[:, None]).all()


def test_an_image_puts_each_value_where_its_cell_is():
    grid = grid_of(OUTLINE)
    values, (x0, y0, x1, y1) = grid.image(grid.xy[:, 1], 1)
    assert values[0, 0] == pytest.approx(y0 + grid.cell_m / 2)
    assert values[-1, 0] == pytest.approx(y1 - grid.cell_m / 2)
    assert x1 - x0 == pytest.approx(values.shape[1] * grid.cell_m)


def test_positions_in_the_wrong_unit_are_refused():
    with pytest.raises(SurveyError, match="must be in metres"):
        Grid.over(Site(), XY * 1e6, np.ones(2, int))


def test_a_skipped_point_at_the_edge_of_a_survey_is_still_covered():
    points = np.mgrid[:4, :5].reshape(2, -1).T.astype(float)
    skipped = (points == (0, 2)).all(axis=1) | (points == (1, 2)).all(axis=1)
    grid = Grid.over(Site(), points[~skipped], np.ones(18, int))
    assert np.linalg.norm(grid.xy[grid.nearest(points, np.ones(20, int))] - points, axis=1).max() < grid.cell_m
