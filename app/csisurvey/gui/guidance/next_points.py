"""Where next: add the planned points that should cut the error most."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject

from csisurvey.gui.dialogs import guarded, warn
from csisurvey.gui.ids import Command, Stage
from csisurvey.gui.jobs import Job, JobDialog
from csisurvey.gui.sender_question import ask_for_sender
from csisurvey.gui.window import MainWindow
from csisurvey.jobs.guidance import where_next
from csisurvey.survey import route
from csisurvey.survey.frames import FrameChange
from csisurvey.survey.items import Frames

POINTS_SUGGESTED = 5


class NextPoints(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._workspace = window.workspace
        window.add_action(
            Command.WHERE_NEXT,
            "Where next?",
            lambda: ask_for_sender(window, self._start),
            tip=f"Plan the {POINTS_SUGGESTED} points on this floor that should cut the error most",
            stage=Stage.SURVEY,
            menu=window.menus.tools,
            icon="map-marker-question",
        )

    def _start(self) -> None:
        floor = self._workspace.floor
        job = Job(where_next, self._workspace.project.path, floor, POINTS_SUGGESTED)
        JobDialog(job, "Choosing where to survey next", self._window)
        job.finished.connect(lambda found: guarded(self._window, self._plan, floor, *found))
        job.failed.connect(partial(warn, self._window))

    def _plan(self, floor: int, xy: np.ndarray, frames: Frames) -> None:
        if not len(xy):
            self._window.banner.tell("There is no room for more points on this floor.")
            return
        xy = FrameChange(self._workspace.project, frames).positions(xy, np.full(len(xy), floor))
        with self._workspace.project.edit("Suggest points") as edit:
            points = route.plan_points(edit, floor, xy)
        self._workspace.set_stage(Stage.SURVEY)
        self._workspace.select(point.id for point in points)
        self._window.banner.tell(
            "The selected points should cut the error most. They are now planned; Undo removes them."
        )
