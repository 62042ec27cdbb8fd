"""Projects that earlier releases saved. If one of these fails, mend the code: the files must never change."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from csisurvey import Survey, SurveyError
from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.site.layout import Node
from csisurvey.survey.project import Project
from csisurvey.survey.store import FORMAT_VERSION
from csisurvey.tracking.recorded import Track

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def old(request, tmp_path):
    name = f"version-{request.param}.survey"
    return shutil.copy(FIXTURES / name, tmp_path / name)


def test_every_kind_of_item_reads_as_it_was_saved(old):
    with Project.open(old) as project:
        assert [floor.name for floor in project.floors.values()] == ["Ground floor", "Étage"]
        assert b"<svg" in project.blob(project.floors[1].plan.blob)
        assert "wall" in {shape.kind for shape in project.shapes.values()}
        assert project.nodes[2] == Node("upstairs", 2, (1.2, 1.9), id=2)
        assert (project.zones[1].name, project.zones[1].nodes) == ("Front", ("rx1",))
        assert [len(visits) for visits in project.visits().values()] == [1] * 9 + [0]
        test, walk = project.captures[9], project.captures[10]
        assert (test.role, project.points[test.point].note) == ("test", "by the <door>")
        assert (walk.point, walk.rows, walk.simulated) == (None, 20, True)
        assert Track.from_bytes(project.blob(project.tracks[1].blob)).seconds == 19
        result = Evaluation.from_bytes(project.blob(project.results[1].blob))
        assert (result.trial.model, result.trial.split) == ("radiomap", "test")
        assert 0 < result.statistics.mean < 2
        assert not any(map(project.is_stale, [*project.models.values(), *project.results.values()]))


def test_the_packets_give_the_same_positions_and_csi(old):
    data, saved = Survey(old).dataset(), np.load(FIXTURES / f"{old.stem}.npz")
    np.testing.assert_array_equal(data.xy, saved["xy"])
    np.testing.assert_array_equal(data.floor, saved["floor"])
    np.testing.assert_allclose(data.csi[::10], saved["csi"], rtol=1e-4)


@pytest.mark.parametrize("model", ["radiomap", "knn"])
def test_its_models_find_the_points_that_they_were_trained_on(old, model):
    data = Survey(old).dataset()[:80]
    found = Survey(old).locate(data, model)
    assert (found.fixes.floor == data.floor[found.packet]).all()
    assert np.linalg.norm(found.fixes.xy - data.xy[found.packet], axis=1).mean() < 0.7  # they are 1.4 m apart


def test_looking_leaves_the_file_alone_and_the_first_edit_upgrades_it_whole(old):
    before = old.read_bytes()
    with Project.open(old) as project:
        items = everything(project)
    assert old.read_bytes() == before
    with Project.open(old) as project:
        with pytest.raises(ZeroDivisionError), project.edit("Fails"):
            raise ZeroDivisionError
        with project.edit("Note") as edit:
            edit.change(edit.points[1], note="changed")
        project.undo()
    with closing(sqlite3.connect(old)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)
    with Project.open(old) as project:
        assert everything(project) == items
        assert not any(map(project.is_stale, [*project.models.values(), *project.results.values()]))
    assert len(Survey(old).locate(Survey(old).dataset()[:80]).fits) == 8


def everything(project):
    tables = (project.points, project.captures, project.models, project.results, project.tracks)
    return project.options, project.site, tables


def test_a_version_1_model_that_learned_from_a_neighbour_is_stale_and_still_locates(tmp_path):
    """The project has ESP32 logs on channel 11, in which a neighbour sends more than the surveyor."""
    path = shutil.copy(FIXTURES / "version-1-neighbour.survey", tmp_path / "old.survey")
    with Project.open(path) as project:
        (model,) = project.models.values()
        assert project.is_stale(model)
        assert model.selection.senders == {"board": (0x3C22FB000001,)}
        assert {kind.channel for capture in project.captures.values() for kind in capture.feeds["board"].kinds} == {11}
    survey = Survey(path)
    with pytest.raises(SurveyError, match="several transmitters"):
        survey.train("knn")
    survey.choose(sender="3c:22:fb:00:00:01")
    data = survey.dataset()
    with pytest.warns(UserWarning, match="stale"):
        found = survey.locate(data)
    assert np.abs(found.fixes.xy - data.xy[found.packet]).max() < 0.3


def test_the_window_shows_it_and_can_change_it(old, launch):
    app = launch(old)
    assert app.window.features.results.loaded.current.evaluation.trial.model == "radiomap"
    app.press("Survey")
    app.click(0.3, 0.3)
    app.menu("Edit", "Delete")
    assert len(Survey(old).points()) == 9
