"""Export then import loses nothing, and an edit of the export wins over its extras."""

import csv
import shutil

import numpy as np
import pytest

from csisurvey.exchange.exporter import export_file
from csisurvey.exchange.importer import import_file
from csisurvey.radio.logs import write_log
from csisurvey.survey.assemble import load_dataset, load_recordings
from csisurvey.survey.plan_edits import move_floor
from csisurvey.survey.project import Project
from exchange_surveys import FORMULA, MARKUP, dataset, esp, everything, intel, logs_folder, rich_project, saved, trimmed

FORMATS = pytest.mark.parametrize("name", ["out.npz", "out.mat", "out"])


@pytest.fixture
def rich(tmp_path):
    return rich_project(tmp_path / "rich.survey", simulated=True)


def round_trip(project, name):
    export_file(project, project.with_name(name), addresses=True)
    import_file(project.with_name(name), project.with_name("again.survey"))
    return project.with_name("again.survey")


@FORMATS
def test_nothing_is_lost(rich, name):
    assert everything(round_trip(rich, name)) == everything(rich)


@FORMATS
def test_nothing_is_lost_of_mixed_hardware(tmp_path, name):
    project = tmp_path / "site.survey"
    import_file(saved(tmp_path / "in.npz", dataset(link_names=["c", "d"])), project)
    table = logs_folder(tmp_path / "in", [(esp(1), 0, "a"), (intel(2, streams=2), 0, "b"), (b"", 7, "a")])
    import_file(table, project, floor="Annex")
    assert everything(round_trip(project, name)) == everything(project)


def test_a_dataset_is_not_stored_twice(tmp_path):
    arrays = dataset(time_s=np.arange(40.0), online=np.ones((40, 2), bool))
    arrays["csi"][5] = arrays["csi"][10:25, 1] = np.nan
    arrays["online"][15:25, 1], arrays["xy"][:10, 0] = False, np.arange(10)
    import_file(saved(tmp_path / "in.npz", arrays), project := tmp_path / "site.survey")
    assert everything(round_trip(project, "out.npz")) == everything(project)
    assert not [name for name in np.load(tmp_path / "out.npz") if "/capture" in name]


def test_a_survey_that_is_only_planned_survives(rich):
    with Project.open(rich) as project, project.edit("Clear") as edit:
        for capture in list(project.captures.values()):
            edit.delete(capture)
    assert everything(round_trip(rich, "out")) == everything(rich)


@FORMATS
def test_an_export_adds_nothing_to_its_own_project(rich, name):
    before = everything(rich)
    export_file(rich, rich.with_name(name), addresses=True)
    assert import_file(rich.with_name(name), rich).captures == 0
    assert everything(rich) == before


def test_floors_are_renumbered_in_a_project_that_has_its_own(rich, tmp_path):
    export_file(rich, tmp_path / "out.npz")
    import_file(saved(tmp_path / "in.npz", dataset(link_names=["c", "d"])), tmp_path / "other.survey")
    import_file(tmp_path / "out.npz", tmp_path / "other.survey")
    with Project.open(tmp_path / "other.survey") as project:
        assert [floor.name for floor in project.floors.values()] == ["Ground floor", "Rez-de-chaussée", FORMULA]
        assert [capture.floor for capture in project.captures.values()] == [1, 1, 1, 1, 2, 2, 2, 3, 2, 3]
        assert [shape.floor for shape in project.shapes.values()] == [2, 3]
        assert project.captures[6].setup.positions["../../a"] == (2, 0.5, 0.5)
        assert project.options.sender == 0
        assert not any(node.address for node in project.nodes.values())


def test_edited_labels_win_and_the_raw_records_stay(rich, tmp_path):
    export_file(rich, tmp_path / "out.npz", addresses=True)
    arrays = dict(np.load(tmp_path / "out.npz"))
    arrays = trimmed(arrays, arrays["capture"] != 5)
    arrays["xy"][arrays["capture"] == 2] = 7, 7
    arrays["role"][arrays["capture"] == 4] = "train"
    arrays["capture"] += 100
    import_file(saved(tmp_path / "edited.npz", arrays), tmp_path / "again.survey")
    with Project.open(tmp_path / "again.survey") as again, Project.open(rich) as original:
        assert [(p.xy, p.note) for p in again.points.values()][:2] == [((7, 7), MARKUP), ((-3, 1e-5), FORMULA)]
        assert {capture.role for capture in again.captures.values()} == {"train"}
        assert [c.feeds for c in again.captures.values()] == [original.captures[n].feeds for n in (1, 2, 3, 4, 6)]


def test_edited_csi_wins(rich, tmp_path):
    export_file(rich, tmp_path / "out.npz")
    arrays = dict(np.load(tmp_path / "out.npz"))
    arrays["csi"][np.isin(arrays["capture"], (2, 3))] *= 2
    imported = import_file(saved(tmp_path / "edited.npz", arrays), tmp_path / "again.survey")
    assert imported.notes[0].startswith("2 captures had been edited")
    with Project.open(tmp_path / "again.survey") as again:
        data = load_dataset(again)
        assert data.simulated
        assert again.captures[2].setup.channel == 36
    for name in ("csi", "xy", "time_s", "online", "capture"):
        np.testing.assert_array_equal(getattr(data, name), arrays[name])


def test_an_edited_table_and_a_replaced_log_win(rich, tmp_path):
    export_file(rich, tmp_path / "out")
    with (tmp_path / "out/points.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["capture"] != "1"]
    for row in rows:
        if row["capture"] == "4":
            row |= {"x": "2.5", "role": "train"}
    write_log(tmp_path / "out" / next(row["file"] for row in rows if row["capture"] == "5"), intel(30, 7))
    with (tmp_path / "out/points.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0].keys(), *(row.values() for row in reversed(rows))])
    import_file(tmp_path / "out", tmp_path / "again.survey")
    with Project.open(tmp_path / "again.survey") as again:
        assert list(again.captures) == [2, 3, 4, 5, 6]
        moved = again.points[again.captures[4].point]
        assert (moved.xy, moved.note, again.captures[4].role) == ((2.5, 1e-5), FORMULA, "train")
        assert (again.captures[5].rows, again.captures[5].setup.device) == (7, "Pixel")


def test_the_logs_and_table_stand_without_the_extras(rich, tmp_path):
    export_file(rich, tmp_path / "out", addresses=True)
    shutil.move(tmp_path / "out/logs/extras.npz", tmp_path)
    import_file(tmp_path / "out", tmp_path / "again.survey")
    with Project.open(tmp_path / "again.survey") as again, Project.open(rich) as original:
        assert again.simulated
        assert [floor.name for floor in again.floors.values()] == ["Rez-de-chaussée", FORMULA]
        ours, theirs = (load_recordings(p, p.captures[2])["../../a"].packets for p in (again, original))
    assert np.array_equal(ours.raw, theirs.raw)
    assert np.array_equal(ours.header, theirs.header)
    np.testing.assert_allclose(ours.meta["time_s"], theirs.meta["time_s"], rtol=0, atol=1e-6)


@FORMATS
def test_a_moved_origin_comes_back_as_todays_coordinates(rich, name):
    with Project.open(rich) as project, project.edit("Move the origin") as edit:
        move_floor(edit, 1, (2, 0, 0, 2, 1, 0))
    before, after = everything(rich), everything(round_trip(rich, name))
    assert before["points"][2].xy == pytest.approx((3.468, 4 / 3))
    sites = before.pop("site"), after.pop("site")
    assert after == before
    assert sites[0].shapes == sites[1].shapes
