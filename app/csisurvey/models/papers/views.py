"""VSDL's views: which receivers describe which part of the site."""

import numpy as np
import shapely

from csisurvey.errors import SurveyError
from csisurvey.models import features
from csisurvey.models.papers.points import point_samples
from csisurvey.site.geometry import LEAST_MARGIN_M, polygon, spacing
from csisurvey.site.layout import Zone
from csisurvey.survey.dataset import Dataset, Link, levels_known
from csisurvey.survey.lazy_csi import batches

CELL_M = 1.0  # of a walk that counts as one point: smaller cells give finer zones from noisier levels
NODES_PER_VIEW = 3.5  # the paper has two views of seven receivers
LEAST_POINTS = 8  # in a view, on average
MOST_VIEWS = 4  # on a floor
AUDIBLE_DB = 30  # a view drops a node that is always this far below its loudest
OVERLAP = 2.5  # point spacings by which a zone reaches past its points, so that neighbours share a border


def derive_zones(data: Dataset) -> tuple[Zone, ...]:
    """Split each floor into areas whose points sound alike, and give each the nodes that hear it well.

    One node gives one view, which the points of every floor join.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    samples = point_samples(data, CELL_M, 0)
    nodes = list(dict.fromkeys(link.node for link in data.links))
    parts = batches(data.csi, samples.rows)
    heard = np.concatenate([features.known_mean(features.link_levels(data.csi[rows]), 1) for rows in parts])
    known = levels_known(data.links)
    # A link with no level is only heard or not. It counts as the loudest, so that no view drops it.
    loudest = np.fmax.reduce(heard[:, known], axis=None, initial=-np.inf) if known.any() else 0.0
    heard[~np.isnan(heard) & ~known] = loudest
    silent = np.isnan(heard) & data.listening(samples.rows)
    by_link = np.where(silent, np.nanmin(heard), heard)
    by_node = np.stack([features.known_mean(by_link[:, _links_of((node,), data.links)], 1) for node in nodes], axis=1)
    levels = np.array([features.known_mean(by_node[point], 0) for point in samples.by_spot()])
    levels = np.nan_to_num(np.where(np.isnan(levels), features.known_mean(levels, 0), levels), nan=np.nanmin(heard))

    zones: list[Zone] = []
    for floor in np.unique(samples.spot_floor).tolist():
        xy, own = samples.spot_xy[samples.spot_floor == floor], levels[samples.spot_floor == floor]
        count = min(round(len(nodes) / NODES_PER_VIEW), len(xy) // LEAST_POINTS, MOST_VIEWS)
        group = np.ones(len(xy), int)
        if count > 1:
            # Position counts as much as level, which keeps each area in one piece.
            group = fcluster(linkage(np.hstack([_standard(own), _standard(xy)]), "ward"), count, "maxclust")
        for number in np.unique(group):
            best = own[group == number].max(axis=0)
            kept = np.flatnonzero(best >= best.max() - AUDIBLE_DB) if count > 1 else np.arange(len(nodes))
            outline = _outline(xy[group == number], max(OVERLAP * spacing(xy), LEAST_MARGIN_M))
            zones.append(Zone(floor, f"Zone {len(zones) + 1}", outline, tuple(nodes[n] for n in kept)))
    return tuple(zones if len(nodes) > 1 else zones[:1])


def _standard(values: np.ndarray) -> np.ndarray:
    return values / (np.sqrt(values.var(axis=0).sum()) or 1)


def _outline(xy: np.ndarray, margin: float) -> tuple[tuple[float, float], ...]:
    area = shapely.MultiPoint(xy).convex_hull.buffer(margin, cap_style="square", join_style="bevel")
    return tuple((x, y) for x, y in shapely.get_coordinates(area.simplify(margin / 4))[:-1].round(2).tolist())


def _links_of(nodes: tuple[str, ...], links: tuple[Link, ...]) -> np.ndarray:
    return np.array([not nodes or link.node in nodes for link in links])


def view_links(zones: tuple[Zone, ...], links: tuple[Link, ...]) -> np.ndarray:
    """Return which links each view reads, [view, link]. A zone with no receivers assigned reads them all."""
    for zone in zones:
        if not _links_of(zone.nodes, links).any():
            raise SurveyError(
                f"No receiver of the zone {zone.name!r} ({', '.join(zone.nodes)}) is in the survey. "
                "Assign it others, or delete it."
            )
    return np.array([_links_of(zone.nodes, links) for zone in zones])


def view_labels(zones: tuple[Zone, ...], xy: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return which zones hold each position, [n, view]. One outside them all joins the nearest, on its floor if any."""
    areas = np.array([polygon(zone.vertices) for zone in zones])
    distance = np.nan_to_num(shapely.distance(shapely.points(xy[:, None]), areas), nan=np.inf)
    same_floor = floor[:, None] == [zone.floor for zone in zones]
    distance = np.where(same_floor | ~same_floor.any(axis=1, keepdims=True), distance, np.inf)
    return (same_floor & (distance == 0)) | (distance.argmin(axis=1)[:, None] == np.arange(len(zones)))
