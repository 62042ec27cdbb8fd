import numpy as np
import pytest
import shapely
from scipy.sparse.csgraph import dijkstra
from shapely import affinity

from csisurvey.capture.simulator import Simulator
from csisurvey.errors import SurveyError
from csisurvey.site import geometry, ways
from csisurvey.site.layout import Shape, Site
from csisurvey.site.samples import sample, sample_names
from csisurvey.survey import plan_edits, route
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point
from csisurvey.survey.listening import ALWAYS, NEVER
from csisurvey.survey.project import Project
from csisurvey.survey.quality import judge
from csisurvey.survey.recording import align
from csisurvey.survey.walks import Walk


def test_a_walk_moves_steadily_between_marks_and_stands_during_a_pause():
    walk = Walk([100, 104, 116], [(0, 0), (4, 0), (4, 2)], pauses=[105, 115])
    assert walk.positions(np.array([101, 104, 105, 110, 115.5])).tolist() == [[1, 0], [4, 0], [4, 1], [4, 1], [4, 1.5]]


def test_a_route_through_a_grid_is_nearly_as_short_as_can_be():
    xy = np.random.default_rng(0).permutation(route.grid_over(shapely.box(0, 0, 9, 6), 1))
    order = route.short_route(xy, shapely.LineString())
    assert sorted(order) == list(range(70))
    assert shapely.LineString(xy[order]).length < 1.08 * 69


@pytest.mark.parametrize("degrees", [1.5, -30, 92])
def test_a_grid_runs_along_the_walls_of_a_crooked_corridor(degrees):
    corridor = shapely.box(0, 0, 20.4, 1.2)
    crooked = shapely.points(route.grid_over(affinity.rotate(corridor, degrees, (0, 0)), 1))
    upright = shapely.get_coordinates(affinity.rotate(shapely.multipoints(crooked), -degrees, (0, 0)))
    rows, counts = np.unique(upright[:, 1].round(2), return_counts=True)
    assert (rows.tolist(), counts.tolist()) == ([0.1, 1.1], [21, 21])


def test_planned_points_keep_clear_of_walls():
    site = sample("Two corridors").site
    walls, xy = geometry.walls(site, 1), route.grid_over(route.surveyable(site, 1), 1)
    assert shapely.distance(walls, shapely.points(xy)).min() >= route.WALL_CLEARANCE_M - 0.01


@pytest.mark.parametrize("name", sample_names())
def test_the_way_through_a_whole_floor_crosses_no_wall_and_is_short(name):
    site = sample(name).site
    barriers, xy = ways.obstacles(site, 1), route.grid_over(route.surveyable(site, 1), 1)
    stops = [tuple(stop) for stop in xy[route.short_route(xy, barriers)].tolist()]
    way = shapely.LineString(ways.way_through(stops, barriers))
    assert not way.intersects(barriers)
    assert shapely.dwithin(way, shapely.points(xy), 1e-9).all()
    assert way.length < 1.5 * len(xy)


@pytest.mark.parametrize("with_door", [True, False])
def test_a_far_door_is_used_and_only_a_room_without_one_is_entered_through_its_wall(with_door):
    room = Shape(1, "wall", ((0, 0), (30, 0), (30, 3), (0, 3), (0, 0)))
    door = Shape(1, "door", ((28, 0), (28.8, 0)))
    desk = Shape(1, "no-go", ((10, 0), (12, 0), (12, 2), (10, 2)))
    barriers = ways.obstacles(Site(shapes=(room, door, desk) if with_door else (room,)), 1)
    way = shapely.LineString(ways.way_through([(1, 1), (1, -1)], barriers))
    assert way.intersects(barriers) != with_door
    assert way.length == pytest.approx(55.5 if with_door else 2, abs=1)


def test_an_absurd_grid_is_refused():
    with pytest.raises(SurveyError, match="more than 2,000 points"):
        route.grid_over(shapely.box(0, 0, 1e5, 1e5), 0.1)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Project.open(tmp_path_factory.mktemp("judge") / "site.survey", create=True) as project:
        with project.edit("Plan") as edit:
            plan_edits.use_sample(edit, 1, sample("Two corridors"))
        simulator = Simulator(project.site)

        def verdict(clicked, stood=None, without="", state=ALWAYS, packets=40, keep=False):
            heard = simulator.capture(1, clicked if stood is None else stood, packets)
            heard.pop(without, None)
            states = {node.name: ALWAYS for node in project.nodes.values()} | ({without: state} if without else {})
            with project.edit("Capture") as edit:
                capture = add_capture(edit, 1, Point(1, clicked), align(heard), states)
            problems = "; ".join(judge(project, capture))
            if not keep:
                project.undo()
            return problems

        spots = route.grid_over(route.surveyable(project.site, 1), 1.5)
        order = route.short_route(spots, geometry.walls(project.site, 1))
        verdict.honest = [verdict(tuple(xy), keep=True) for xy in spots[order].tolist()]
        yield verdict


def test_honest_captures_are_seldom_questioned(site):
    assert np.mean([bool(problems) for problems in site.honest]) < 0.1


def test_bad_captures_are_named(site):
    assert "misplaced" in site((12, 1), stood=(1, 10))
    assert "rx6 heard no packets" in site((12, 1), without="rx6")
    assert "rx6 was offline" in site((12, 1), without="rx6", state=NEVER)
    assert "only 4 packets" in site((12, 1), packets=4)
    assert "moved" in site((12, 1), stood=np.linspace((11.7, 1), (12.3, 1), 40))


def test_no_point_is_planned_in_a_lift():
    hall, lift = Shape(1, "room", ((0, 0), (6, 0), (6, 2), (0, 2))), Shape(1, "lift", ((4, 0), (6, 0), (6, 2), (4, 2)))
    xy = route.grid_over(route.surveyable(Site(shapes=(hall, lift)), 1), 1)
    assert 3 < xy[:, 0].max() <= 4


def test_walks_among_many_positions_are_exact_when_short_and_close_when_long():
    xy = np.mgrid[0:60, 0:12].reshape(2, -1).T + 0.5
    wall = shapely.LineString([(30, -1), (30, 9)])
    _, graph = ways._graph(xy, wall)
    exact = dijkstra(graph, directed=False)[: len(xy), : len(xy)]
    excess = ways.distances(xy, wall) - exact
    assert np.abs(excess[exact <= ways.SHORT_WALK_M]).max() < 1e-9
    assert -1e-9 < excess.min() <= excess.max() < 4
