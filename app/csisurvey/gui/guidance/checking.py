"""Check survey: visit an old point again, and compare that visit with the survey."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from csisurvey.errors import SurveyError
from csisurvey.gui.dialogs import guarded, warn
from csisurvey.gui.guidance.verdict import VerdictDialog
from csisurvey.gui.ids import Command, Stage
from csisurvey.gui.jobs import Job, JobDialog
from csisurvey.gui.window import MainWindow
from csisurvey.jobs.guidance import check_visits
from csisurvey.survey.items import Capture

if TYPE_CHECKING:
    from csisurvey.evaluate.drift import Check

INSTRUCTION = "Stand on a point that was surveyed before, select it, and press Check survey."


class SurveyCheck(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._workspace = window.workspace
        self._project = window.workspace.project
        self._point: int | None = None  # whose visit is awaited
        self._visits: list[Capture] = []  # made for checks, and not yet folded in or discarded
        window.add_action(
            Command.CHECK_SURVEY,
            "Check survey",
            self._visit,
            tip="Capture again at the selected point, and see whether the survey still holds",
            stage=Stage.SURVEY,
            menu=window.menus.tools,
            icon="map-marker-check",
        )
        self._workspace.captured.connect(self._check)

    def _visit(self) -> None:
        selection = self._workspace.selection
        if len(selection) != 1 or not self._project.visits()[selection[0]]:
            raise SurveyError(INSTRUCTION)
        self._point = selection[0]
        self._workspace.set_stage(Stage.SURVEY)
        self._workspace.capture_wanted.emit(self._point)

    def _check(self, capture: Capture) -> None:
        awaited = self._point
        self._point = None
        if awaited is None or capture.point != awaited:
            self._visits.clear()
            return
        unchanged = [visit for visit in self._visits if self._project.captures.get(visit.id) == visit]
        self._visits = [*unchanged, capture]
        job = Job(check_visits, self._project.path, [visit.id for visit in self._visits])
        JobDialog(job, "Checking the survey", self._window)
        job.finished.connect(self._show)
        job.failed.connect(partial(warn, self._window))

    def _show(self, check: "Check") -> None:
        dialog = VerdictDialog(check, self._project.simulated, self._window)
        dialog.fold.clicked.connect(self._fold_in)
        dialog.another.clicked.connect(lambda: self._window.banner.tell(INSTRUCTION))
        dialog.discard.clicked.connect(lambda: guarded(self._window, self._discard))
        dialog.rejected.connect(self._visits.clear)
        dialog.open()

    def _fold_in(self) -> None:
        self._visits.clear()
        self._workspace.set_stage(Stage.TRAIN)
        guarded(self._window, self._window.features.train.train)

    def _discard(self) -> None:
        with self._project.edit("Discard the check") as edit:
            for visit in self._visits:
                edit.delete(visit)
        self._visits.clear()
