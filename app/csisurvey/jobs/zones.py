"""Proposing VSDL's zones."""

from pathlib import Path

from csisurvey.jobs.train import training_data
from csisurvey.models.papers.views import derive_zones
from csisurvey.progress import Progress, silent
from csisurvey.site.layout import Zone
from csisurvey.survey.items import Frames
from csisurvey.survey.project import Project


def propose_zones(path: Path, progress: Progress = silent) -> tuple[tuple[Zone, ...], Frames]:
    """Return the zones that VSDL would derive if none were drawn, and the frames that they are in."""
    with Project.open(path, write=False) as project:
        return derive_zones(training_data(project, progress)), project.selection.frames
