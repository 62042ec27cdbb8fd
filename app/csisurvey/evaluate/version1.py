"""Results of format version 1, which told points apart by their coordinates and never marked a revisit."""

import numpy as np

from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.survey.assemble import load_path
from csisurvey.survey.places import WIDE_RADIUS_M, nearest_distances, place_radius
from csisurvey.survey.project import Project


def still_holds(project: Project, evaluation: Evaluation) -> bool:
    """Say whether such a result of the present survey is certain to be of new points only."""
    training = [project.captures[number] for number in project.selection.training]
    if evaluation.trial.split == "test":
        paths = [np.unique(load_path(project, capture), axis=0) for capture in training]
        floors = np.repeat([capture.floor for capture in training], [len(path) for path in paths])
        distances = nearest_distances(evaluation.xy, evaluation.floor, np.concatenate(paths), floors)
        return bool(distances.min() >= WIDE_RADIUS_M)
    if evaluation.trial.split == "visit" or evaluation.walking.any():
        return False
    # Groups of points were sound if no two sets of coordinates were the same place.
    positions = np.unique(np.c_[evaluation.floor, evaluation.xy], axis=0)
    floor, xy = positions[:, 0], positions[:, 1:]
    return bool(nearest_distances(xy, floor, xy, floor, others=True).min() >= place_radius(xy, floor))
