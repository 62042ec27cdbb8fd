import shutil
import threading
import time

import pytest

import toy_survey
from csisurvey import Survey
from csisurvey.cli.main import main
from csisurvey.errors import SurveyError
from csisurvey.survey.locking import ProjectLockedError, locked, new_project_file
from csisurvey.survey.project import Project


def capture(project, xy):
    with project.edit("Capture") as edit:
        return toy_survey.stand(edit, xy)


def test_a_second_window_or_command_is_told_and_the_first_goes_on(path, launch, capsys):
    app = launch(path)
    (link := path.with_name("link.survey")).symlink_to(path)
    app.menu("File", "Open")
    app.choose_file(link)
    assert "open in another window" in app.message()
    assert main(["train", str(path)]) == 1
    assert "open in another window" in capsys.readouterr().err
    capture(app.project, (4.0, 4.0))
    assert len(Survey(path).points()) == 17  # reading is never refused


def test_rivals_never_hold_the_lock_together_though_its_file_comes_and_goes(path):
    holders, most = [], []

    def contend():
        while len(most) < 150:
            try:
                with locked(path):
                    holders.append(None)
                    time.sleep(0.0005)
                    most.append(len(holders))
                    holders.pop()
            except ProjectLockedError:
                pass

    rivals = [threading.Thread(target=contend) for _ in range(3)]
    for rival in rivals:
        rival.start()
    for rival in rivals:
        rival.join()
    assert len(most) >= 150
    assert set(most) == {1}


def test_a_writer_that_misses_the_lock_cannot_replace_the_other_ones_capture(path):
    (alias := path.with_name("alias.survey")).hardlink_to(path)
    with Project.open(path) as first, Project.open(alias) as second:
        kept = capture(first, (4.0, 4.0))
        with pytest.raises(SurveyError, match="changed by another program"):
            capture(second, (8.0, 8.0))
    assert Survey(path).points()[-1]["captures"] == [kept.id]
    assert Survey(path).dataset().xy.max() == 4


def test_nothing_takes_the_place_of_a_project_that_is_open_or_being_made(path):
    other = path.with_name("other.survey")
    with Project.open(path) as project:
        with Project.open(other, create=True), pytest.raises(SurveyError, match="open in another window"):
            project.copy_to(other)
        with new_project_file(new := path.with_name("new.survey")) as partial:
            shutil.copy(other, partial)
            with pytest.raises(SurveyError, match="open in another window"):
                Project.open(new, create=True)


def test_a_project_deleted_while_open_says_so_and_can_still_be_copied(path):
    with Project.open(path) as project:
        path.unlink()
        with pytest.raises(SurveyError, match="moved or deleted"):
            capture(project, (4.0, 4.0))
        project.copy_to(path.with_name("rescued.survey"))
    assert len(Survey(path.with_name("rescued.survey")).dataset()) == 16 * 20
