"""An import that runs beside the window."""

from collections.abc import Callable
from typing import Any

from csisurvey.errors import SurveyError
from csisurvey.gui.jobs import ThreadJob
from csisurvey.progress import Progress


class ImportJob(ThreadJob):
    """A job on a thread, not in a worker: only this process may change the project, and so offer Undo."""

    refusal: SurveyError | None = None  # why it failed

    def cancel(self) -> None:
        """Ask the thread to stop. It cannot be killed, so `ended` comes only once it has let go of the project."""
        self._cancel.set()

    def run(self, function: Callable[..., Any], args: tuple, progress: Progress) -> Any:
        """Import, on the job's thread."""
        try:
            return super().run(function, args, progress)
        except SurveyError as error:
            self.refusal = error
            raise SurveyError(f"{error}\n\nThe project is unchanged.") from error
