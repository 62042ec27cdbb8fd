import csv
import io

import numpy as np
import pytest

import toy_survey
from csisurvey.cli.main import main
from csisurvey.radio.logs import read_log, write_log
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.project import Project


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status, printed = main([str(argument) for argument in arguments]), capsys.readouterr()
        return status, list(csv.DictReader(io.StringIO(printed.out))), printed.err

    return run


@pytest.fixture
def toy(tmp_path, run):
    """Return a project with a trained model, and a dataset: 25 packets at (1, 2), then 10 far outside."""
    with toy_survey.create(tmp_path) as project:
        xy = np.repeat([(1.0, 2.0), (20.0, 20.0)], [25, 10], axis=0)
        data = toy_survey.assemble(toy_survey.recordings(xy), load_dataset(project).links)
    names = [link.name for link in data.links]
    np.savez(tmp_path / "q.npz", csi=data.csi[:, ::-1], capture=np.repeat([9, 4], [25, 10]), link_names=names[::-1])
    run("train", project.path, "--model", "knn")
    return project.path, tmp_path / "q.npz"


def positions(rows):
    return np.array([(float(row["x"]), float(row["y"])) for row in rows])


@pytest.mark.parametrize("options", [[], ["--track"], ["--smooth"], ["--track", "--smooth"]])
def test_a_dataset_gets_a_row_for_each_window_in_input_order(toy, run, options):
    status, rows, notes = run("locate", *toy, *options)
    assert status == 0
    assert list(rows[0]) == ["capture", "packet", "x", "y", "radius90", "floor", "fits"]
    assert [(r["capture"], r["packet"], r["fits"]) for r in rows] == [
        ("9", "9", "1"),
        ("9", "19", "1"),
        ("4", "34", "0"),
    ]
    assert positions(rows)[0] == pytest.approx((1, 2), abs=0.3)
    assert notes == "1 of 3 windows fit nowhere in the survey. Their rows have fits = 0.\n"
    assert len(run("locate", *toy, "--window", 1, *options)[1]) == 35


def test_the_default_model_is_preferred_to_a_later_one(toy, run):
    run("train", toy[0], "--model", "radiomap")
    run("train", toy[0], "--model", "knn")
    assert run("locate", *toy) == run("locate", *toy, "--model", "radiomap") != run("locate", *toy, "--model", "knn")


def test_a_stale_model_is_noted_and_a_floor_name_stays_text(toy, run):
    with Project.open(toy[0]) as project:
        with project.edit("Rename") as edit:
            edit.change(project.floors[1], name="=1+1")
        with project.edit("More") as edit:
            toy_survey.stand(edit, (0.5, 0.5))
    _, rows, notes = run("locate", *toy)
    assert "knn model is stale" in notes
    assert rows[0]["floor"] == "'=1+1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["q.npz", "--model", "sae"], "no trained sae model. Train one first. It has: knn."),
        (["q.npz", "--model", "best"], "no model called 'best'"),
        (["q.npz", "--window", "0"], "at least 1"),
        (["q.npz", "--window", "26"], "No capture has the 26 packets"),
        (["q.npz", "north=a.dat"], "Give one dataset"),
        (["a.dat"], "Say whose log a.dat is"),
        (["south=a.dat"], "no receiver called 'south'"),
        (["north=a.dat", "north=b.dat"], "two logs for north"),
        (["north=a.dat"], "Cannot read a.dat"),
    ],
)
def test_a_mistake_gets_one_plain_message(toy, run, monkeypatch, arguments, message):
    monkeypatch.chdir(toy[0].parent)
    status, rows, notes = run("locate", toy[0], *arguments)
    assert (status, rows, notes.count("\n")) == (1, [], 1)
    assert message in notes


def test_the_logs_of_a_walk_are_tracked_even_with_one_missing(shared, tmp_path, run):
    folder, project = shared / "data/corridors", tmp_path / "corridors.survey"
    run("import", folder / "points.csv", project)
    run("train", project)
    truth = np.loadtxt(folder / "walk-truth.csv", delimiter=",", skiprows=1)[:, 1:]
    logs = [f"ap{n}={folder}/logs/walk_ap{n}.dat" for n in range(1, 8)]
    for given, note in ((logs, ""), (logs[:-1], "Taken to be offline, since no log was given: ap7.\n")):
        _, rows, notes = run("locate", project, *given, "--track")
        assert (len(rows), notes) == (44, note)
        assert np.linalg.norm(positions(rows) - truth[[int(row["packet"]) for row in rows]], axis=1).mean() < 0.35


def test_a_bare_path_serves_a_survey_with_one_receiver(shared, tmp_path, run):
    table, project = shared / "data/classroom/points.csv", tmp_path / "classroom.survey"
    run("import", table, project)
    run("train", project)
    first = next(csv.DictReader(io.StringIO(table.read_text())))
    _, rows, _ = run("locate", project, table.parent / first["file"])
    assert positions(rows)[0] == pytest.approx(positions([first])[0], abs=0.7)


def test_an_esp32_log_from_another_channel_fits_nowhere(shared, tmp_path, run):
    table, project = shared / "data/esp32-lab/points.csv", tmp_path / "lab.survey"
    run("import", table, project)
    run("train", project, "--model", "knn")
    log = table.parent / next(csv.DictReader(io.StringIO(table.read_text())))["file"]
    packets = read_log(log).packets
    packets.header["channel"] += 1
    packets.meta["channel"] += 1
    write_log(tmp_path / "moved.csv", packets)
    assert run("locate", project, log)[1][0]["fits"] == "1"
    _, rows, notes = run("locate", project, tmp_path / "moved.csv")
    assert {row["fits"] for row in rows} == {"0"}
    assert f"is on channel {packets.header['channel'][-1]}, not" in notes


@pytest.mark.parametrize("names", [{}, {"link_names": ["a", "deaf", "b", "c"]}])
def test_a_link_that_the_survey_never_heard_is_passed_over(tmp_path, run, names):
    xy = np.repeat(toy_survey.GRID, 10, axis=0)
    csi = np.concatenate([recording.packets.raw for recording in toy_survey.recordings(xy).values()], axis=1)
    data, project = tmp_path / "data.npz", tmp_path / "site.survey"
    np.savez(data, csi=np.insert(csi, 1, np.nan, axis=1), xy=xy, capture=np.arange(len(xy)) // 10, **names)
    run("import", data, project)
    run("train", project, "--model", "knn")
    assert positions(run("locate", project, data)[1]) == pytest.approx(xy[::10], abs=0.3)
