"""Full and read-only disks. The first test runs the others, in a process that may mount one."""

import shutil

import numpy as np
import pytest

import toy_survey
from csisurvey import Survey
from csisurvey.cli.main import main
from csisurvey.errors import SurveyError
from csisurvey.survey.project import Project
from small_disk import Disk, has_private_mounts, rerun_with_private_mounts


def test_the_rest_on_a_real_small_disk(tmp_path):
    ran = rerun_with_private_mounts(f"{__file__}::TestOnASmallDisk", tmp_path)
    assert ran.returncode == 0, ran.stdout + ran.stderr


@pytest.fixture
def disk(tmp_path):
    return Disk(tmp_path / "disk")


@pytest.fixture
def path(toy, disk):
    return shutil.copy(toy, disk.folder / toy.name)


def refusal(capsys, *arguments):
    capsys.readouterr()
    assert main([str(argument) for argument in arguments]) == 1
    return capsys.readouterr().err


class TestOnASmallDisk:
    __test__ = has_private_mounts()

    @pytest.mark.parametrize("room", [0, 8192, 40_960, 81_920])
    def test_an_edit_that_does_not_fit_changes_nothing_and_can_be_repeated(self, disk, path, room):
        before = path.read_bytes()
        with Project.open(path) as project:
            disk.fill(room)
            with pytest.raises(SurveyError, match="disk is full"), project.edit("Capture") as edit:
                toy_survey.stand(edit, (4.0, 4.0), packets=400)
            assert (len(project.captures), project.undo_label, path.read_bytes()) == (16, "", before)
            disk.free()
            with project.edit("Capture") as edit:
                toy_survey.stand(edit, (4.0, 4.0), packets=400)
        assert len(Survey(path).dataset()) == 16 * 20 + 400

    def test_a_capture_waits_in_the_window_until_there_is_room(self, disk, launch):
        with Project.open(disk.folder / "site.survey", create=True) as project, project.edit("Set up") as edit:
            edit.change(edit.options, simulated=True, capture_packets=10, capture_seconds=0.1)
            edit.put(toy_survey.Node("rx", 1, (0, 0)))
        app = launch(project.path)
        disk.fill()
        app.click(2, 2)
        app.wait(lambda: "not saved yet" in app.window.banner.news.text())
        assert "disk is full" in app.window.banner.news.text()
        app.press("Try again")
        assert not app.window.close()
        assert "could not be saved" in app.message()
        assert not app.project.captures
        disk.free()
        app.press("Try again")
        assert np.allclose(Survey(project.path).dataset().xy, 2, atol=0.1)

    def test_commands_on_a_full_disk_say_so_and_leave_every_file_as_it_was(self, disk, path, tmp_path, capsys):
        outputs = [disk.folder / name for name in ("out.npz", "out.mat", "out.csv")]
        for out in outputs:
            Survey(path).export(out)
        with Project.open(tmp_path / "more.survey", create=True) as more, more.edit("Capture") as edit:
            toy_survey.stand(edit, (4.0, 4.0), packets=400)
        Survey(more.path).export(tmp_path / "more.npz")
        disk.fill(leaving=32_768)
        before = disk.contents()
        for out in outputs:
            assert "No space left" in refusal(capsys, "export", path, out)
        for project in (path, disk.folder / "new.survey"):
            assert "disk is full" in refusal(capsys, "import", tmp_path / "more.npz", project)
        assert "disk is full" in refusal(capsys, "train", path)
        with Project.open(path) as project, pytest.raises(SurveyError, match="disk is full"):
            project.copy_to(outputs[0])
        assert disk.contents() == before

    def test_commands_read_a_read_only_folder_and_refuse_to_write_there(self, disk, path, tmp_path, capsys):
        disk.make_read_only()
        assert main(["export", str(path), str(tmp_path / "out.npz")]) == 0
        for command in (
            ["train", path],
            ["import", tmp_path / "out.npz", path],
            ["import", tmp_path / "out.npz", disk.folder / "new.survey"],
            ["export", path, disk.folder / "out.npz"],
        ):
            assert "read-only" in refusal(capsys, *command).lower()

    def test_the_window_opens_a_read_only_project_to_look_export_and_copy(self, disk, path, tmp_path, launch):
        disk.make_read_only()
        app = launch(path)
        assert "read-only" in app.window.windowTitle()
        assert "its folder is read-only" in app.window.banner.news.text()
        app.press("Save a copy")
        app.choose_file(tmp_path / "mine.survey")
        app.press("Start")
        assert "reading only" in app.message()
        app.menu("File", "Export")
        app.choose_file(tmp_path / "out.npz")
        app.wait(lambda: "Exported" in app.window.banner.news.text())
        assert len(np.load(tmp_path / "out.npz")["csi"]) == 16 * 20
        with Project.open(tmp_path / "mine.survey") as copy:
            assert copy.captures == app.project.captures
