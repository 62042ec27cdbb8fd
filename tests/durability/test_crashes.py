import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import toy_survey
from csisurvey import Survey
from csisurvey.files import replacing
from csisurvey.survey.project import Project

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "durability.py"
DIES_SAVING = """
import os, sys
from csisurvey.survey.project import Project
with Project.open(sys.argv[1]).edit("Delete") as edit:
    for capture in list(edit.captures.values()):
        edit.delete(capture)
    edit.blob(bytes(5_000_000))  # more than SQLite keeps in memory
    os._exit(1)
"""
DIES_EXPORTING = """
import os, pathlib, sys
from csisurvey.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as partial:
    partial.write_text("half")
    os._exit(1)
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="it forks with Qt loaded")
def test_kills_in_capture_import_export_and_training_lose_nothing():
    ran = python(BENCHMARK, "--kills", "8", "--quick")
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert [row.split(" | ")[1] for row in ran.stdout.splitlines()[2:]] == ["2"] * 4


def test_a_reader_undoes_an_edit_that_was_cut_off(path):
    before = path.read_bytes()
    python("-c", DIES_SAVING, path)
    assert path.read_bytes() != before
    assert len(Survey(path).dataset()) == 16 * 20
    assert path.read_bytes() == before


def test_a_crashed_projects_journal_does_not_spoil_a_new_one_of_the_same_name(path):
    python("-c", DIES_SAVING, path)
    path.unlink()
    assert Survey(path, create=True).points() == []


def test_the_next_write_clears_what_a_killed_export_left_and_nothing_else(tmp_path):
    out, users = tmp_path / "out.csv", tmp_path / ".notes.partial-1.txt"
    out.write_text("good")
    users.write_text("mine")
    python("-c", DIES_EXPORTING, out)
    assert (out.read_text(), len(list(tmp_path.iterdir()))) == ("good", 3)
    with replacing(out) as under_way:
        under_way.write_text("new")
        with replacing(tmp_path / "other.csv") as partial:
            partial.touch()
    assert (out.read_text(), {file.name for file in tmp_path.iterdir()}) == ("new", {out.name, users.name, "other.csv"})


def test_a_private_file_stays_private_when_it_is_replaced(path):
    (out := path.with_name("out.npz")).touch(0o600)
    Survey(path).export(out)
    assert out.stat().st_mode & 0o777 == 0o600


def test_a_closed_project_is_one_file_that_holds_everything(path, tmp_path_factory):
    with Project.open(path) as project, project.edit("Walk") as edit:
        toy_survey.walk(edit, (0, 0), (3, 3))
    Survey(path).train()
    assert list(path.parent.iterdir()) == [path]
    data = Survey(path).dataset()
    fixes = Survey(path).locate(data).fixes
    copy = Survey(shutil.move(path, tmp_path_factory.mktemp("elsewhere") / "Büro 50% #2?.survey"))
    assert (copy.dataset().csi == data.csi).all()
    assert copy.locate(data).fixes.xy == pytest.approx(fixes.xy, abs=1e-4)


def test_the_window_outlives_its_worker_and_trains_with_the_next(path, launch):
    app, before = launch(path), path.read_bytes()
    stage = app.window.features.train

    def workers():
        children = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
        return [child for child in children if "--multiprocessing-fork" in child.cmdline()]

    for idle in workers():  # so that the job cannot finish before it is killed
        idle.suspend()
    app.press("Start")
    app.wait(workers)
    for worker in workers():
        os.kill(worker.pid, signal.SIGKILL)
    app.wait(lambda: "stopped unexpectedly" in stage.panel.message.text())
    assert path.read_bytes() == before
    app.press("Start")
    app.wait(lambda: app.project.models)
