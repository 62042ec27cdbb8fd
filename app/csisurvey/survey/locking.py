"""One writer at a time for a project's file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from csisurvey.errors import SurveyError
from csisurvey.files import replacing


class ProjectLockedError(SurveyError):
    """The project can be read but not changed."""


class ProjectReadOnlyError(ProjectLockedError):
    """The cause is the file or its folder, not another window."""


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the right to change a project. The system takes it back if the process dies."""
    real = path.resolve()
    for what, place in (("its folder", real.parent), ("it", real)):
        if place.exists() and not os.access(place, os.W_OK):
            raise ProjectReadOnlyError(f"{path} cannot be written, because {what} is read-only.")
    lock = filelock.FileLock(f"{real}.lock", timeout=0, thread_local=False)
    try:
        lock.acquire()
    except filelock.Timeout as error:
        raise ProjectLockedError(f"{path} is open in another window or command. Close that first.") from error
    except OSError as error:
        raise ProjectReadOnlyError(f"{path} cannot be written in its folder: {error.strerror}.") from error
    try:
        yield
    finally:
        # Removed while still held: a rival that has it open by now gets a file with no name, which filelock rejects.
        with suppress(OSError):  # Windows removes it on release instead
            Path(lock.lock_file).unlink()
        lock.release()


@contextmanager
def new_project_file(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a path to build a project at. It becomes `path` if the block succeeds, and nobody else's can meanwhile."""
    if not path.parent.is_dir():
        raise SurveyError(f"There is no folder {path.parent} to create the project in.")
    with locked(path), replacing(path) as partial:
        if path.exists() and not overwrite:
            raise SurveyError(f"{path} already exists.")
        yield partial
        # SQLite would play the journal of a crashed namesake into the new file.
        Path(f"{path}-journal").unlink(missing_ok=True)
