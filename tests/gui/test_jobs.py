import threading

import pytest
import shiboken6
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

import worker_jobs
from csisurvey.gui.jobs import Job, JobDialog


def heard_from(job):
    heard = []
    for name in ("finished", "failed", "ended"):
        getattr(job, name).connect(lambda *values, name=name: heard.append((name, *values)))
    return heard


@pytest.mark.parametrize(
    ("function", "args", "outcome"),
    [(worker_jobs.add, (1, 2), ("finished", 3)), (worker_jobs.refuse, (), ("failed", "Capture a point first."))],
)
def test_a_job_gives_one_outcome_and_then_ends(qtbot, function, args, outcome):
    heard = heard_from(Job(function, *args))
    qtbot.waitUntil(lambda: len(heard) == 2, timeout=60_000)
    assert heard == [outcome, ("ended",)]


def test_escape_in_the_dialog_cancels_the_job(qtbot):
    qtbot.addWidget(parent := QWidget())
    job = Job(worker_jobs.hang)
    heard, dialog = heard_from(job), JobDialog(job, "Waiting", parent)
    qtbot.waitUntil(lambda: dialog.bar.bar.value() == 100, timeout=60_000)
    qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    assert (heard, job.cancelled) == ([("ended",)], True)


def test_a_job_that_is_cancelled_as_the_program_quits_ends_quietly(qtbot, monkeypatch):
    quit_already, threads, raised = threading.Event(), [], []

    class Slow(Job):
        def run(self, function, args, progress):
            threads.append(threading.current_thread())
            quit_already.wait()

    monkeypatch.setattr(threading, "excepthook", raised.append)
    job = Slow(print)
    qtbot.waitUntil(lambda: bool(threads))
    job.cancel()
    shiboken6.delete(job)
    quit_already.set()
    threads[0].join()
    assert not raised
