"""An import that runs beside the window."""

import logging
from collections.abc import Callable
from typing import Any

from csisurvey.errors import SurveyError
from csisurvey.gui.jobs import Job
from csisurvey.jobs.worker import Cancelled
from csisurvey.progress import Step

log = logging.getLogger(__name__)


class ImportJob(Job):
    """A job on a thread, not in a worker: only this process may change the project, and so offer Undo."""

    def stop(self) -> None:
        """Cancel, and wait until the project has been let go."""
        self.cancel()
        self._thread.join()

    def _wait(self, function: Callable[..., Any], args: tuple) -> None:
        try:
            self._arrived.emit("finished", function(*args, progress=self._forward))
        except Cancelled:
            pass
        except Exception as error:
            if not isinstance(error, SurveyError):
                log.exception("An import failed")
            self._arrived.emit("failed", f"{error}\n\nThe project is unchanged.")

    def _forward(self, step: Step) -> None:
        if self.cancelled:
            raise Cancelled
        super()._forward(step)
