"""Where next: add the planned points that work towards the requirement, or else cut the error most."""

from functools import partial

from PySide6.QtCore import QObject

from csisurvey.gui.guidance.estimate import LiveEstimate
from csisurvey.gui.ids import Command, Stage
from csisurvey.gui.jobs import Job, wait_for
from csisurvey.gui.sender_question import ask_for_sender
from csisurvey.gui.window import MainWindow
from csisurvey.jobs.guidance import Suggested, where_next
from csisurvey.survey import route
from csisurvey.survey.frames import FrameChange

POINTS_SUGGESTED = 5


class NextPoints(QObject):
    def __init__(self, window: MainWindow, estimate: LiveEstimate) -> None:
        super().__init__(window)
        self._estimate = estimate
        self._window = window
        self._workspace = window.workspace
        window.add_action(
            Command.WHERE_NEXT,
            "Where next?",
            lambda: ask_for_sender(window, self._start),
            tip=f"Plan the {POINTS_SUGGESTED} points that should do most for the requirement, or else for this floor",
            stage=Stage.SURVEY,
            menu=window.menus.tools,
            icon="map-marker-question",
        )

    def _start(self, for_requirements: bool = True) -> None:
        model = self._window.features.results.loaded.chosen
        path, floor = self._workspace.project.path, self._workspace.floor
        job = Job(where_next, path, floor, POINTS_SUGGESTED, model, for_requirements, self._estimate.latest)
        wait_for(job, "Choosing where to survey next", self._window, self._plan)

    def _plan(self, suggested: Suggested) -> None:
        advice, frames, self._estimate.latest = suggested
        workspace, banner = self._workspace, self._window.banner
        if not len(advice.xy):
            anyway = {"Plan some anyway": partial(self._start, False)} if workspace.project.requirements else None
            banner.tell(advice.text, anyway, problem=advice.out_of_reach, optional=True)
            return
        xy = FrameChange(workspace.project, frames).positions(advice.xy, advice.floor)
        floors = list(dict.fromkeys(advice.floor.tolist()))
        with workspace.project.edit("Suggest points") as edit:
            points = [point for floor in floors for point in route.plan_points(edit, floor, xy[advice.floor == floor])]
        workspace.set_stage(Stage.SURVEY)
        if workspace.floor not in floors:
            workspace.set_floor(floors[0])
        workspace.select(point.id for point in points)
        banner.tell(f"{advice.text} Go to the green ring and press Space.", problem=advice.out_of_reach)
