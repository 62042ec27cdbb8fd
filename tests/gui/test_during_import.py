"""An import is one long edit on its own thread. The window must answer meanwhile, and lose nothing."""

import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import toy_survey
from csisurvey.errors import SurveyError
from csisurvey.exchange import importer
from csisurvey.gui.jobs import JobDialog
from csisurvey.gui.train import trainer
from csisurvey.site.samples import sample
from csisurvey.survey import plan_edits
from csisurvey.survey.project import Project
from exchange_surveys import dataset, saved

GIVE_UP_S = 60  # reached only if the window is frozen, since the test itself lets the import go on


class SlowImport:
    """A real import that stops just before it commits, until the test lets it go on."""

    def __init__(self, source, import_into):
        self.source, self._import_into = source, import_into
        self.stopped, self._go_on = threading.Event(), threading.Event()
        self.froze_the_window = False
        self.user = None

    def run(self, *arguments, progress, **options):
        def stop_at_the_end(step):
            if step.fraction == 1:
                self.stopped.set()
                self.froze_the_window = not self._go_on.wait(GIVE_UP_S)
            progress(step)

        return self._import_into(*arguments, progress=stop_at_the_end, **options)

    def start(self, user):
        self.user = user
        user.drop(self.source)
        assert self.stopped.wait(GIVE_UP_S)  # with no turn of the event loop, so nothing else has finished yet

    def go_on(self):
        self._go_on.set()
        assert not self.froze_the_window


@pytest.fixture
def slow(tmp_path, monkeypatch):
    slow = SlowImport(saved(tmp_path / "data.npz", dataset(links=3)), importer.import_into)
    monkeypatch.setattr(importer, "import_into", slow.run)
    yield slow
    slow.go_on()
    slow.user.wait(lambda: not slow.user.workspace.importing)


@pytest.fixture
def surveyed(open_window, tmp_path):
    with toy_survey.create(tmp_path) as project:
        path = project.path
    return open_window(path)


@pytest.fixture
def simulating(open_window, tmp_path):
    with Project.open(tmp_path / "site.survey", create=True) as project, project.edit("Start") as edit:
        plan_edits.use_sample(edit, 1, sample("Classroom"))
        edit.change(edit.options, simulated=True, capture_packets=10, capture_seconds=0, countdown_seconds=1)
    user = open_window(project.path)
    user.wait(user.workspace.hub.receivers)
    return user


def train_into(user, slow):
    """Let a training job end while the import has the project."""
    user.press("Train radiomap")
    job = user.window.features.train.trainer.job
    slow.start(user)
    user.wait(lambda: not job.running)


def test_a_model_that_is_ready_during_an_import_is_stored_after_it(surveyed, slow):
    before = len(surveyed.project.captures)
    train_into(surveyed, slow)
    slow.go_on()
    surveyed.wait(lambda: surveyed.project.models)
    assert len(surveyed.project.captures) == before + 4


def test_a_job_that_the_import_kept_from_reading_is_run_again(surveyed, slow, monkeypatch):
    """A large import locks other processes out of the file."""
    jobs = []

    class LockedOutOnce(trainer.Job):
        def run(self, *arguments):
            jobs.append(self)
            if len(jobs) == 1:
                raise SurveyError("The project is busy.")
            return super().run(*arguments)

    monkeypatch.setattr(trainer, "Job", LockedOutOnce)
    train_into(surveyed, slow)
    surveyed.press("Cancel", within=surveyed.dialog(JobDialog))
    slow.go_on()
    surveyed.wait(lambda: surveyed.project.models)


def test_a_capture_that_ends_during_an_import_is_saved_after_it(simulating, slow):
    simulating.click(2, 3)
    slow.start(simulating)
    simulating.wait(lambda: not simulating.window.features.survey.point_capture.point)
    slow.go_on()
    simulating.wait(lambda: len(simulating.project.captures) == 5)
    assert simulating.project.captures[5].simulated


def test_stored_packets_are_drawn_during_an_import(surveyed, slow):
    slow.start(surveyed)
    surveyed.workspace.select([1])
    assert len(surveyed.window.features.survey.panel.visits.curves[0].getData()[0])


def test_an_edit_that_gets_past_the_dialog_is_refused_at_once(surveyed, slow):
    slow.start(surveyed)
    QTest.keyClick(surveyed.window.features.survey.panel.limits["capture_packets"], Qt.Key.Key_Up)
    assert "import" in surveyed.message()


def test_cancel_holds_the_window_until_the_import_has_stopped(open_window, slow):
    user = open_window()
    slow.start(user)
    dialog = user.dialog(JobDialog)
    user.press("Cancel", within=dialog)
    assert dialog.isVisible()
    assert dialog.bar.message.text() == "Stopping…"
    with user.qtbot.waitSignal(dialog.finished, timeout=60_000):
        slow.go_on()
    with user.project.edit("The project can be changed again") as edit:
        assert not edit.captures


def test_closing_ends_the_import_and_keeps_a_model_that_was_waiting(surveyed, slow):
    before = len(surveyed.project.captures)
    train_into(surveyed, slow)
    surveyed.window.close()
    slow.go_on()
    surveyed.wait(lambda: not surveyed.window.isVisible())
    with Project.open(surveyed.project.path) as project:
        assert (len(project.captures), len(project.models)) == (before, 1)
