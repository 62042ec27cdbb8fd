import pytest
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
