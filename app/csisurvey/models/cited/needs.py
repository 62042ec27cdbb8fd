"""What the cited systems need of a survey, and what the user is told where it is missing."""

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.models.radiomap.field import node_coordinates
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset, levels_known


def links_with_level(data: Dataset) -> np.ndarray:
    """Return which links report a signal level, [link]. At least one must."""
    known = levels_known(data.links)
    if not known.any():
        raise SurveyError(
            "This model reads the signal level, but no receiver of this survey reports one. "
            "Record with firmware that reports RSSI, or choose another model, such as radiomap."
        )
    return known


def placed_nodes(data: Dataset, site: Site, among: np.ndarray) -> np.ndarray:
    """Return `node_coordinates`, with NaN also for the links that are not `among` [link]. At least one must be left."""
    nodes = np.where(among[:, None], node_coordinates(data.links, site), np.nan)
    if np.isnan(nodes).all():
        names = ", ".join(dict.fromkeys(link.node for link, wanted in zip(data.links, among, strict=True) if wanted))
        raise SurveyError(
            f"This model measures from placed receivers or access points, but none of {names} is on the plan. "
            "Place them in the Plan stage, or import a GeoJSON plan that names them."
        )
    return nodes
