"""Passes the survey that training read to the evaluation that follows it in the same worker."""

import threading
from pathlib import Path
from typing import NamedTuple

from csisurvey.survey.dataset import Dataset
from csisurvey.survey.items import Selection
from csisurvey.survey.project import Project

KEPT_S = 30  # in case no evaluation comes for it, since its packets hold a large temporary file


class Read(NamedTuple):
    data: Dataset  # with the features that training computed for its windows
    same_hardware: bool  # True if training found no change of hardware in it


_waiting: list[tuple[tuple[Path, Selection, int], Read]] = []


def leave(project: Project, windows: int, read: Read) -> None:
    """`windows` is the model's `windows_wanted`."""
    _waiting[:] = [((project.path, project.selection, windows), read)]
    expiry = threading.Timer(KEPT_S, _waiting.clear)
    expiry.daemon = True
    expiry.start()


def take(project: Project, windows: int) -> Read | None:
    """Return what training left, once, if it is all that an evaluation would read now."""
    waiting, _waiting[:] = _waiting[:], []
    wanted = project.path, project.selection, windows
    return next((read for key, read in waiting if key == wanted and not project.selection.tests), None)
