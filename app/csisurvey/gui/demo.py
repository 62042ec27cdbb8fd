"""The demo: a simulated site, surveyed but for a few points, so that every stage has something to do."""

import time
from pathlib import Path

import platformdirs

from csisurvey.capture.simulator import Simulator
from csisurvey.site.samples import sample, sample_names
from csisurvey.survey import plan_edits, route
from csisurvey.survey.edits import add_capture
from csisurvey.survey.listening import ALWAYS
from csisurvey.survey.project import Project
from csisurvey.survey.recording import align

SPACING_M = 1.25  # closer points make a more accurate demo, which takes longer to open
LEFT_TO_SURVEY = 4


def demo_path() -> Path:
    """Return a place for a new demo. Earlier ones stay, since they may hold somebody's work."""
    folder = platformdirs.user_data_path("csi-survey", ensure_exists=True)
    return folder / plan_edits.unused_name("Demo {}.survey", (path.name for path in folder.iterdir()))


def create_demo(path: Path) -> Project:
    project = Project.open(path, create=True)
    with project.edit("Create the demo", undoable=False) as edit:
        edit.change(edit.options, simulated=True)
        plan_edits.use_sample(edit, 1, sample(sample_names()[-1]))
        simulator = Simulator(edit.site)
        spots = route.grid_over(route.surveyable(edit.site, 1), SPACING_M)
        points = route.plan_points(edit, 1, spots)
        for point in points[:-LEFT_TO_SURVEY]:
            recordings = align(simulator.capture(1, point.xy, edit.options.capture_packets))
            listening = {node.name: ALWAYS for node in edit.nodes.values()}
            add_capture(edit, 1, point, recordings, listening, started=time.time(), simulated=True)
    return project
