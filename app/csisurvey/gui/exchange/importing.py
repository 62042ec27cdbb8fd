"""An import that runs beside the window."""

from collections.abc import Callable
from typing import Any

from csisurvey.errors import SurveyError
from csisurvey.gui.jobs import Job
from csisurvey.progress import Progress


class ImportJob(Job):
    """A job on a thread, not in a worker: only this process may change the project, and so offer Undo."""

    def run(self, function: Callable[..., Any], args: tuple, progress: Progress) -> Any:
        try:
            return function(*args, progress=progress)
        except SurveyError as error:
            raise SurveyError(f"{error}\n\nThe project is unchanged.") from error
