import numpy as np
import pytest

from csisurvey.capture.simulator import Simulator
from csisurvey.errors import SurveyError
from csisurvey.site.layout import Zone
from csisurvey.site.plans import transforms
from csisurvey.site.plans.drawing import Drawing
from csisurvey.site.samples import sample
from csisurvey.survey import blobs, plan_edits
from csisurvey.survey.assemble import load_path
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point, StoredModel, StoredTrack
from csisurvey.survey.project import Project
from csisurvey.survey.recording import align
from csisurvey.survey.selection import select
from csisurvey.survey.setups import comparable

WALK = np.linspace((1, 1), (5, 4), 10)


def stand(project, floor, xy):
    with project.edit("Capture") as edit:
        add_capture(edit, floor, Point(floor, xy), align(Simulator(project.site).capture(floor, xy, 10)))


@pytest.fixture
def project(tmp_path):
    with Project.open(tmp_path / "a.survey", create=True) as project:
        with project.edit("Set up") as edit:
            for floor in (1, plan_edits.name_floor(edit, "Upstairs").id):
                plan_edits.use_sample(edit, floor, sample("Classroom"))
            add_capture(edit, 1, WALK, align(Simulator(edit.site).capture(1, WALK)))
            edit.put(Zone(1, "West", ((0, 0), (4, 0), (4, 7)), ("rx1",)))
            fixes = {"xy": np.ones((2, 2)), "floor": np.array([1, 2]), "radius90": np.ones(2)}
            edit.put(StoredTrack("Track", 0, edit.blob(blobs.pack(fixes))))
            edit.put(StoredModel("knn", "default", 0, edit.blob(b"model"), select(edit), 0, 0))
        stand(project, 1, (2, 3))
        stand(project, 2, (2, 3))
        yield project


def in_pixels(project, floor):
    with project.edit("Look") as edit:
        stored = [
            at[1:] for capture in edit.captures.values() for at in capture.setup.positions.values() if at[0] == floor
        ]
        xy = np.concatenate([plan_edits.positions_on(edit, floor), stored])
    return transforms.apply(transforms.inverse(project.floors[floor].plan.to_metres), xy)


def test_rescaling_keeps_everything_on_its_spot_and_undoes(project):
    before, digest = [in_pixels(project, floor) for floor in (1, 2)], project.digest
    with project.edit("Rescale") as edit:
        plan_edits.move_floor(edit, 1, transforms.scaling(2))
    assert all(in_pixels(project, floor) == pytest.approx(before[floor - 1]) for floor in (1, 2))
    assert [point.xy for point in project.points.values()] == [(4, 6), (2, 3)]
    assert load_path(project, project.captures[1]) == pytest.approx(2 * WALK)
    fixes = blobs.unpack(project.blob(project.tracks[1].blob))
    assert (fixes["xy"].tolist(), fixes["radius90"].tolist()) == ([[2, 2], [1, 1]], [2, 1])
    assert (project.digest != digest, len(project.models)) == (True, 1)
    project.undo()
    assert (project.digest, len(project.models)) == (digest, 1)


def test_a_new_picture_moves_nothing(project):
    old, digest = project.floors[1].plan, project.digest
    with project.edit("Replace") as edit:
        sharper = plan_edits.set_picture(edit, 1, Drawing("a", b"a", "png", (old.size[0] * 3, old.size[1] * 3)))
        other = plan_edits.set_picture(edit, 1, Drawing("b", b"b", "png", (100, 500)))
    assert transforms.corners(sharper) == pytest.approx(transforms.corners(old))
    assert (sharper.scaled, other.scaled, project.digest) == (True, False, digest)
    assert (in_pixels(project, 1) > 0).all()
    assert (in_pixels(project, 1) < (100, 500)).all()


@pytest.mark.parametrize(("really", "kept"), [(True, 1), (False, 4)])
def test_a_receiver_that_moved_and_one_that_was_drawn_wrongly(project, really, kept):
    with project.edit("Move") as edit:
        plan_edits.move_node(edit, project.nodes[1], 1, (4, 4), really)
    stand(project, 1, (6, 6))
    assert len(comparable(list(project.captures.values()))[0]) == kept


def test_a_correction_leaves_captures_from_before_a_real_move(project):
    with project.edit("Move") as edit:
        plan_edits.move_node(edit, project.nodes[1], 1, (4, 4), really=True)
    stand(project, 1, (6, 6))
    with project.edit("Correct") as edit:
        plan_edits.move_node(edit, project.nodes[1], 1, (5, 5), really=False)
    assert [capture.setup.positions["rx1"] for capture in project.captures.values()] == [(1, 0.5, 0.5)] * 3 + [
        (1, 5, 5)
    ]


def test_floors(project):
    assert [node.name for node in project.nodes.values()] == [f"rx{n}" for n in range(1, 9)]
    with pytest.raises(SurveyError, match="already a floor"), project.edit("Add") as edit:
        plan_edits.name_floor(edit, " upstairs ")
    with project.edit("Delete") as edit:
        plan_edits.delete_floor(edit, 1)
    assert (list(project.floors), list(project.captures), list(project.points)) == ([2], [3], [2])
    assert project.nodes[1].xy is None
    with pytest.raises(SurveyError, match="at least one"), project.edit("Delete") as edit:
        plan_edits.delete_floor(edit, 2)
