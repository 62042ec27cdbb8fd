"""A simulated survey of any size, for the benchmarks that need a project."""

from unittest import mock

import numpy as np
from msgspec.structs import replace

from csisurvey.capture.simulator import Simulator
from csisurvey.site.samples import sample
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point
from csisurvey.survey.plan_edits import use_sample
from csisurvey.survey.project import Project
from csisurvey.survey.recording import align
from csisurvey.survey.route import grid_over, surveyable


def create(path, points, packets, seed=0):
    """Survey the two corridors, with their seven receivers, on a grid as fine as the number of points needs."""
    with Project.open(path, create=True) as project, project.edit("Survey") as edit:
        use_sample(edit, 1, sample("Two corridors"))
        edit.put(replace(edit.options, simulated=True))
        area, simulator = surveyable(edit.site, 1), Simulator(edit.site, seed=seed, loss=0)
        spacing = np.sqrt(area.area / points)
        with mock.patch("csisurvey.survey.route.MOST_PLANNED", 10 * points):  # an import may have more than a plan
            while len(spots := grid_over(area, spacing)) < points:
                spacing *= 0.95
        for xy in spots[np.linspace(0, len(spots) - 1, points).astype(int)].tolist():
            add_capture(edit, 1, Point(1, tuple(xy)), align(simulator.capture(1, xy, packets)), simulated=True)
    return path
