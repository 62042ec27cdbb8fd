"""Passes the survey that training read to the evaluation that follows it in the same worker."""

import threading
from pathlib import Path
from typing import NamedTuple

from csisurvey.survey.dataset import Dataset
from csisurvey.survey.items import Selection
from csisurvey.survey.project import Project

KEPT_S = 30  # in case no evaluation comes for it, since its packets hold a large temporary file


class Read(NamedTuple):
    data: Dataset | None  # with its windows' features; None where there are test captures, which training did not read
    same_hardware: bool  # True if training found no change of hardware in it


class _Waiting(NamedTuple):
    what: tuple[Path, Selection, int]
    read: Read
    expiry: threading.Timer


_waiting: list[_Waiting] = []  # one at most


def leave(project: Project, windows: int, data: Dataset, same_hardware: bool) -> None:
    """`windows` is the model's `windows_wanted`."""
    _remove()
    expiry = threading.Timer(KEPT_S, _remove)
    expiry.daemon = True
    read = Read(None if project.selection.tests else data, same_hardware)
    _waiting.append(_Waiting((project.path, project.selection, windows), read, expiry))
    expiry.start()


def take(project: Project, windows: int) -> Read | None:
    """Return what training left, once, if the survey is still the same."""
    left = _remove()
    return left.read if left and left.what == (project.path, project.selection, windows) else None


def _remove() -> _Waiting | None:
    try:
        left = _waiting.pop()
    except IndexError:
        return None
    left.expiry.cancel()
    return left
