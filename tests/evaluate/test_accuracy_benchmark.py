"""benchmarks/accuracy.py, with which anyone can repeat the comparison with the peers."""

import json
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import toy_survey
from csisurvey import Survey
from csisurvey.survey.project import Project

SECOND_CLICK_M = 0.03  # how far the second visit to each place was clicked from the first


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return import_module


@pytest.fixture
def visited_twice(tmp_path):
    with toy_survey.create(tmp_path, simulated=True) as project, project.edit("Visit again") as edit:
        for x, y in toy_survey.GRID:
            toy_survey.stand(edit, (x + SECOND_CLICK_M, y), simulated=True)
    return project.path


def test_each_place_is_held_out_once_with_both_its_visits_and_without_its_position(benchmark_module, visited_twice):
    held_out = []
    for fold in benchmark_module("accuracy_folds").project_folds(visited_twice):
        for known in (fold.known, fold.known_to_model(0)):
            assert np.linalg.norm(fold.true_xy[:, None] - known.xy, axis=2).min() > 0.9
        held_out += map(tuple, np.unique(fold.true_xy.round(), axis=0).tolist())
        windows, question = benchmark_module("accuracy_models").unlabelled(fold, tracked=False)
        assert np.array_equal(question.csi, fold.asked.csi[fold.rows[windows].ravel()])
        assert np.isnan(question.xy).all()
        assert np.isnan(question.time_s).all()
    assert sorted(held_out) == toy_survey.GRID


def test_the_table_compares_a_project_with_the_best_peer(benchmark_module, visited_twice, capsys):
    with Project.open(visited_twice) as project, project.edit("Test") as edit:
        toy_survey.stand(edit, (0.5, 1.5), role="test", simulated=True)
        toy_survey.walk(edit, (2.5, 0.5), (2.5, 1.0), role="test", simulated=True)
    assert benchmark_module("accuracy").main([str(visited_twice)]) == 0
    printed = capsys.readouterr()
    headings, _, cells = (line.strip("| ").split(" | ") for line in printed.out.splitlines())
    row = dict(zip(headings, cells, strict=True))
    assert (row["Input"], row["Simulated"], row["Held out"]) == ("toy", "yes", "the captures marked as tests")
    assert max(float(row["Ours, m"]), float(row["Peer, m"])) < float(row["Centre, m"]) / 2
    assert "left out" not in printed.err


def test_a_task_file_fixes_its_own_folds_and_may_not_divide_a_capture(benchmark_module, tmp_path, capsys):
    toy_survey.create(tmp_path).close()
    data = Survey(tmp_path / "toy.survey").dataset()
    arrays = {"csi": data.csi, "xy": data.xy, "capture": data.capture}
    np.savez(tmp_path / "whole.npz", **arrays, fold=np.where((data.xy == (1, 2)).all(axis=1), 0, -1))
    np.savez(tmp_path / "divided.npz", base="whole", fold=np.arange(len(data)) % 2)
    tasks = [str(tmp_path / name) for name in ("divided.npz", "whole.npz")]
    assert benchmark_module("accuracy").main([*tasks, "--json"]) == 1
    printed = capsys.readouterr()
    assert "`fold` divides a capture" in printed.err
    (row,) = json.loads(printed.out)
    assert (row["name"], row["folds"], row["windows"], len(row["peers"])) == ("whole", 1, 2, 11)
    assert row["ratio"] == pytest.approx(row["mean"] / min(peer["mean"] for peer in row["peers"].values()))
