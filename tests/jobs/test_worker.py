import multiprocessing
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

import worker_jobs
from csisurvey.errors import SurveyError
from csisurvey.jobs import worker
from csisurvey.progress import Step


def test_a_job_reports_steps_and_returns_its_result():
    steps = []
    assert worker.run(worker_jobs.add, 2, 3, progress=steps.append) == 5
    assert steps == [Step(0.5, "Adding", 0.25)]


def test_the_worker_is_another_process_of_low_priority_and_stays_warm():
    pid = worker.run(worker_jobs.identify)
    assert pid != os.getpid()
    assert psutil.Process(pid).nice() >= 10
    with pytest.raises(SurveyError, match=r"^Capture a point first\.$"):
        worker.run(worker_jobs.refuse)
    assert worker.run(worker_jobs.identify) == pid


@pytest.mark.parametrize(
    ("job", "message"),
    [(worker_jobs.fail_like_torch, "RuntimeError: shapes"), (worker_jobs.die, "stopped unexpectedly")],
)
def test_a_crash_is_a_message_and_the_next_job_runs(job, message):
    with pytest.raises(worker.WorkerCrash, match=message):
        worker.run(job)
    assert worker.run(worker_jobs.add, 1, 1) == 2


def cancel_at_first_step(job, *args):
    cancel, steps = threading.Event(), []
    with pytest.raises(worker.Cancelled):
        worker.run(job, *args, progress=lambda step: (steps.append(step), cancel.set()), cancel=cancel)
    return steps[0]


def test_cancel_ends_a_worker_that_does_not_listen():
    assert not psutil.pid_exists(int(cancel_at_first_step(worker_jobs.hang).message))


def test_cancel_keeps_the_old_file_and_leaves_no_temporary_one(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "TIDY_UP_S", 30)  # a loaded machine must not decide the outcome
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "export.npz").write_text("good")
    cancel_at_first_step(worker_jobs.write_forever, folder / "export.npz")
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("export.npz", "good")]


def test_the_worker_dies_with_its_parent():
    script = (
        "import worker_jobs; from csisurvey.jobs import worker;"
        "worker.run(worker_jobs.hang, progress=lambda step: print(step.message, flush=True))"
    )
    folder = Path(worker_jobs.__file__).parent
    with subprocess.Popen([sys.executable, "-c", script], cwd=folder, stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()

    def gone():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    deadline = time.monotonic() + 60
    while not gone() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert gone()


def test_warming_up_starts_one_worker_which_takes_the_next_job():
    def workers():
        return {child.pid for child in multiprocessing.active_children() if child.name == worker.PROCESS_NAME}

    while workers():
        with pytest.raises(worker.WorkerCrash):
            worker.run(worker_jobs.die)
    worker.warm_up()
    worker.warm_up()
    started = workers()
    assert started == {worker.run(worker_jobs.identify)}
