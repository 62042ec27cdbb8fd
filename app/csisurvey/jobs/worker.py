"""Run a plain function in another process, with progress and Cancel."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

import psutil
from threadpoolctl import threadpool_limits

from csisurvey.allocator import keep_freed_memory, return_freed_memory
from csisurvey.errors import SurveyError
from csisurvey.parallel import SCIPY, core_count
from csisurvey.progress import Progress, Step, silent

STEP_INTERVAL_S = 0.03
TIDY_UP_S = 0.3  # how long a cancelled job may spend removing its temporary files
WARM_WORKERS = 2
SWITCH_INTERVAL_S = 0.0005  # a thread that comes back from NumPy waits this long for the other; Python's is 5 ms
PROCESS_NAME = "csi-survey worker"
MAPPING_JOBS = (*SCIPY, "csisurvey.jobs.evaluate", "csisurvey.jobs.guidance", "csisurvey.evaluate.advice")
LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)  # Windows has classes, the rest nice values


class Cancelled(Exception):
    """The job was ended on request."""


class WorkerCrash(SurveyError):
    """The job died, or raised something that is no fault of the user's. Its note, if any, is the traceback."""


class Worker:
    """A process that runs one job at a time, and keeps its imports between jobs."""

    def __init__(self, imports: Sequence[str] = ()) -> None:
        # A fork would copy Qt's and the reader's threads in whatever state they were in.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, imports), name=PROCESS_NAME, daemon=True)
        self._process.start()
        theirs.close()

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    def call(
        self, job: Callable[..., Any], args: tuple, progress: Progress, cancel: threading.Event
    ) -> tuple[str, Any]:
        """Return the job's outcome, as `_serve` sent it."""
        try:
            self._pipe.send((job, args))
            while not cancel.is_set():
                if self._pipe.poll(STEP_INTERVAL_S):
                    kind, value = self._pipe.recv()
                    if kind != "step":
                        return kind, value
                    progress(value)
        except (EOFError, ConnectionError) as error:
            self._process.join(TIDY_UP_S)
            raise WorkerCrash(
                f"The worker stopped unexpectedly (exit status {self._process.exitcode}), perhaps for lack of memory. "
                "The survey is unharmed."
            ) from error
        raise Cancelled

    def stop(self) -> None:
        self._process.terminate()
        self._process.join(TIDY_UP_S)
        self._process.kill()
        self._process.join()
        self._pipe.close()


_warm: list[Worker] = []
_warm_lock = threading.Lock()


def warm_up() -> None:
    """Start a worker unless there is one, so that the next job need not wait for its imports."""
    with _warm_lock:
        if not any(child.name == PROCESS_NAME for child in multiprocessing.active_children()):
            _warm[:] = [Worker(MAPPING_JOBS)]


def run(job: Callable[..., Any], *args: Any, progress: Progress = silent, cancel: threading.Event | None = None) -> Any:
    """Return `job(*args, progress=...)`, computed in a worker. `job` is a function at the top of a module.

    Setting `cancel` ends the worker and raises Cancelled. Every failure of the job is a SurveyError.
    """
    with _warm_lock:
        _warm[:] = [worker for worker in _warm if worker.alive]
        worker = _warm.pop() if _warm else Worker()
    try:
        kind, value = worker.call(job, args, progress, cancel or threading.Event())
    except BaseException:
        worker.stop()
        raise
    with _warm_lock:
        keep = kind != "crash" and len(_warm) < WARM_WORKERS
        if keep:
            _warm.append(worker)
    if not keep:
        worker.stop()
    if kind == "result":
        return value
    raise value


def _serve(pipe: Connection, imports: Sequence[str]) -> None:
    threading.Thread(target=_die_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the whole group, and is the parent's to handle
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # unwind, so that half-written files are removed
    _lower_priority()
    keep_freed_memory()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    try:
        for module in imports:
            import_module(module)
        gc.freeze()  # or every full collection would go through the libraries' objects again
        while True:
            pipe.send(_attempt(pipe, *pipe.recv()))
            return_freed_memory()
    except (EOFError, ConnectionError, SystemExit):
        os._exit(0)  # unloading torch takes a second and saves nothing


def _attempt(pipe: Connection, job: Callable[..., Any], args: tuple) -> tuple[str, Any]:
    last_time = 0.0
    last_message = ""

    def report(step: Step) -> None:
        nonlocal last_time, last_message
        if step.message != last_message or time.monotonic() - last_time >= STEP_INTERVAL_S:
            last_time, last_message = time.monotonic(), step.message
            pipe.send(("step", step))

    try:
        return "result", job(*args, progress=report)
    except SurveyError as error:
        return "refusal", SurveyError(str(error))
    except OSError as error:
        return "refusal", SurveyError(f"{error.strerror}: {error.filename}" if error.filename else str(error))
    except Exception as error:
        crash = WorkerCrash(f"The job failed with {type(error).__name__}: {error}\nThe survey is unharmed.")
        crash.add_note(traceback.format_exc())
        return "crash", crash


def _lower_priority() -> None:
    """Let the window and the capture go first. The numeric libraries read these variables when they load."""
    process = psutil.Process()
    if sys.platform == "win32" or process.nice() < LOW_PRIORITY:
        process.nice(LOW_PRIORITY)
    cores = core_count()
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, str(max(cores - 1, 1)))
    threadpool_limits(max(cores - 1, 1))  # for those that the parent's main script has loaded already


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
