"""The demo: a simulated site, surveyed but for a few points, so that every stage has something to do."""

import time
from contextlib import suppress
from pathlib import Path

import shapely

from csisurvey.capture.simulator import Simulator
from csisurvey.errors import SurveyError
from csisurvey.gui import dialogs, folders, launcher, preferences
from csisurvey.gui.window import MainWindow
from csisurvey.site.samples import sample, sample_names
from csisurvey.survey import plan_edits, route
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point
from csisurvey.survey.listening import ALWAYS
from csisurvey.survey.project import Project
from csisurvey.survey.recording import align

SPACING_M = 1.25  # closer points make a more accurate demo, which takes longer to open
LEFT_TO_SURVEY = 4


def demo_path() -> Path:
    """Return a place for a new demo. Of earlier ones that were never closed, those that hold somebody's work stay."""
    folder = folders.app_data()
    for path in folder.glob("Demo *.survey"):
        if checksum := preferences.demo_checksum(path):
            with suppress(SurveyError):  # it is open in another window, or damaged
                with Project.open(path) as project:
                    untouched = project.checksum == checksum
                if untouched:
                    _delete(path)
    return folder / plan_edits.unused_name("Demo {}.survey", (path.name for path in folder.iterdir()))


def _delete(path: Path) -> None:
    preferences.remember_demo(path, "")
    path.unlink(missing_ok=True)


def create_demo(path: Path) -> Project:
    project = Project.open(path, create=True)
    with project.edit("Create the demo", undoable=False) as edit:
        edit.change(edit.options, simulated=True)
        plan_edits.use_sample(edit, 1, sample(sample_names()[-1]))
        simulator = Simulator(edit.site)
        spots = route.grid_over(route.surveyable(edit.site, 1), SPACING_M)
        spots = spots[route.short_route(spots, shapely.LineString())]  # minding the walls would wait for SciPy to load
        points = [edit.put(Point(1, (x, y), route=turn)) for turn, (x, y) in enumerate(spots.tolist(), 1)]
        for point in points[:-LEFT_TO_SURVEY]:
            recordings = align(simulator.capture(1, point.xy, edit.options.capture_packets))
            listening = {node.name: ALWAYS for node in edit.nodes.values()}
            add_capture(edit, 1, point, recordings, listening, started=time.time(), simulated=True)
    return project


class DemoCleanup:
    """Deletes a demo's file when its window closes, once any work in it has been saved elsewhere or given up."""

    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._project = window.workspace.project
        self._expendable = self._project.checksum  # the contents that may be deleted without asking
        self._discarded = False
        preferences.remember_demo(self._project.path, self._expendable)
        window.close_checks.append(self._may_close)
        window.workspace.closed.connect(self._clean_up)

    def _may_close(self) -> bool:
        if self._discarded or self._project.checksum == self._expendable:
            return True
        answers = {"Save as…": self._ask_where, "Discard": self._discard}
        dialogs.ask(self._window, "The demo is deleted when it closes. Keep what you did in it?", answers)
        return False

    def _ask_where(self) -> None:
        suggestion = folders.proposed() / "Demo.survey"
        dialogs.choose_file(self._window, "Save the demo", launcher.PROJECT_FILES, self._save, suggestion)

    def _save(self, path: Path) -> None:
        self._project.copy_to(path)
        preferences.remember_project(path)
        self._expendable = self._project.checksum
        self._window.close()

    def _discard(self) -> None:
        self._discarded = True
        self._discarded = self._window.close()  # something else may keep it open

    def _clean_up(self) -> None:
        """Closing can itself store work, such as a walk under way. The file then stays, among the recent projects."""
        if self._discarded or self._project.checksum == self._expendable:
            _delete(self._project.path)
