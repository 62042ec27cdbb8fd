"""Points whose coordinates must be mistyped: they lie far from the survey, or sound like another part of it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from csisurvey.site import geometry
from csisurvey.site.plans import transforms
from csisurvey.survey.contents import Contents
from csisurvey.survey.items import Capture, Feed, Point, Senders
from csisurvey.survey.places import NARROW_RADIUS_M

FEWEST_POSITIONS = 4  # fewer have no bulk to be far from
LEAST_GAP_M = 3.0  # nobody would call a point this close a stray, however small the site
GAP_IN_SPACINGS = 4  # a surveyor may skip a row or two of points
SMALLEST_AREA = 3  # positions close to each other are another room, however far it is. Typing slips scatter

# Lower limits catch smaller slips, and set aside more good points. These flag none in three real and ray-traced
# surveys, and catch nine in ten of the slips that go further than half the site's width.
FEWEST_NODES, FEWEST_POINTS = 3, 12  # with fewer, levels do not tell one part of a site from another
MOST_CAPTURES = 4000  # the cost grows with their square, and among more one slip hardly counts
NEIGHBOURS = 4
UNLIKE_FACTOR, LEAST_UNLIKE_DB = 2.5, 5.0  # times the usual difference from the likest neighbour, and in any case
TWIN_SHARE = 0.5  # of that difference, within which some other point must match


class Stray(NamedTuple):
    capture: Capture
    point: Point
    twin: Point | None  # the point whose signal it has; None where it is simply too far out

    @property
    def fault(self) -> str:
        """Words that follow the point's name, with the remedy."""
        x, y = self.point.xy
        if self.twin is None:
            return (
                f"at ({x:g}, {y:g}) is far from the rest of the survey, as if mistyped or in another unit. "
                "It is set aside until it is corrected, or the room that it is in is drawn."
            )
        twin_x, twin_y = self.twin.xy
        return (
            f"at ({x:g}, {y:g}) has the signal of ({twin_x:g}, {twin_y:g}) and not of its neighbours, as if mistyped. "
            "It is set aside until it is corrected or captured again."
        )


def far_from_the_rest(xy: np.ndarray) -> np.ndarray:
    """Flag the positions [n, 2] of one floor that no chain of ordinary gaps joins to the bulk of them."""
    positions, position = np.unique(xy, axis=0, return_inverse=True)
    if len(positions) < FEWEST_POSITIONS:
        return np.zeros(len(xy), bool)
    from_middle = np.linalg.norm(positions - np.median(positions, axis=0), axis=1)
    joined = from_middle <= np.median(from_middle)
    spacing = geometry.spacing(positions[joined])
    while not joined.all():
        low, high = positions[joined].min(axis=0), positions[joined].max(axis=0)
        # Half the bulk's width: a point that far out already doubles the area that a model must cover.
        gap = max((high - low).max() / 2, GAP_IN_SPACINGS * spacing, LEAST_GAP_M)
        joining = ~joined & (np.linalg.norm(positions - positions.clip(low, high), axis=1) <= gap)
        if not joining.any():
            rest = np.asarray(shapely.points(positions[~joined]))
            neighbours = np.bincount(shapely.STRtree(rest).query(rest, "dwithin", gap)[0])
            joining[~joined] = neighbours >= SMALLEST_AREA
        if not joining.any():
            break
        joined |= joining
    return ~joined[position.ravel()]


def stray_points(project: Contents, captures: Iterable[Capture], senders: Senders) -> list[Stray]:
    """Return the captures whose points are strays. None is too far that is on a scaled plan or in a drawn room."""
    captures = list(captures)
    strays = []
    for floor in sorted({capture.floor for capture in captures}):
        here = [capture for capture in captures if capture.floor == floor]
        visits = [(capture, project.points[capture.point]) for capture in here if capture.point is not None]
        walked = [xy for capture in here for xy in capture.outline]
        far = far_from_the_rest(np.reshape([*(point.xy for _, point in visits), *walked], (-1, 2)))
        near = []
        for (capture, point), is_far in zip(visits, far, strict=False):
            if is_far and not _on_the_plan(project, point):
                strays.append(Stray(capture, point, None))
            else:
                near.append((capture, point))
        if len({point.xy for _, point in near}) >= FEWEST_POINTS and len(near) <= MOST_CAPTURES:
            levels = _levels([capture for capture, _ in near], senders)
            twins = signal_twins(np.array([point.xy for _, point in near]), levels)
            strays += [Stray(*near[odd], twin=near[twin][1]) for odd, twin in twins.items()]
    return strays


def signal_twins(xy: np.ndarray, levels: np.ndarray) -> dict[int, int]:
    """Find the points [n, 2] whose levels [n, node] are unlike every neighbour's, and like those of a point elsewhere.

    A point alone behind a wall is unlike its neighbours too, but it has no such twin.
    """
    x, y = (xy - xy.mean(axis=0)).T
    position = (x + 1j * y).astype(np.complex64)  # the distances then need no array of [n, n, 2]
    distance = np.abs(position[:, None] - position)
    distance[distance < NARROW_RADIUS_M] = np.inf  # a slip that is repeated at a second visit cannot vouch for itself
    # Repeat visits to one neighbour would crowd the others out.
    count = min(NEIGHBOURS * len(xy) // len(np.unique(position)), len(xy) - 1)
    neighbours = np.argpartition(distance, count, axis=1)[:, :count]
    differences = _level_difference(levels[:, None], levels[neighbours])
    unlike = differences.min(axis=1)
    if not np.isfinite(unlike).any():
        return {}
    limit = max(UNLIKE_FACTOR * np.median(unlike[np.isfinite(unlike)]), LEAST_UNLIKE_DB)
    twins = {}
    comparable = np.isfinite(differences).all(axis=1)  # a neighbour with too few nodes in common may well be alike
    for odd in np.flatnonzero(comparable & (unlike > limit)).tolist():
        # Only a point that fits its own neighbours can say where that signal belongs.
        difference = np.where(unlike <= limit, _level_difference(levels[odd], levels), np.inf)
        if difference.min() < TWIN_SHARE * unlike[odd]:
            twins[odd] = int(difference.argmin())
    return twins


def _level_difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the root mean square over the last axis, or infinity where too few nodes are known on both sides."""
    squares = np.square(first - second)
    known = np.isfinite(squares).sum(axis=-1)
    return np.where(known >= FEWEST_NODES, np.sqrt(np.nansum(squares, axis=-1) / np.maximum(known, 1)), np.inf)


def _levels(captures: Sequence[Capture], senders: Senders) -> np.ndarray:
    """Return dBm, [capture, node]. Silence is the weakest level, and NaN is unknown."""
    nodes = list(dict.fromkeys(node for capture in captures for node in capture.feeds))
    levels = np.full((len(captures), len(nodes)), np.nan)
    for row, capture in enumerate(captures):
        for column, node in enumerate(nodes):
            if feed := capture.feeds.get(node):
                levels[row, column] = _level(feed, senders.get(node))
    weakest = levels[np.isfinite(levels)].min(initial=0)
    return np.where(levels == -np.inf, weakest, levels)


def _level(feed: Feed, surveyed: tuple[int, ...] | None) -> float:
    if feed.state == "silent":
        return -np.inf
    if feed.rss_dbm is None or (surveyed and any(kind.sender not in (0, *surveyed) for kind in feed.kinds)):
        return np.nan  # the stored level is of all senders together
    return feed.rss_dbm


def _on_the_plan(project: Contents, point: Point) -> bool:
    areas = [geometry.indoors(project.site, point.floor)]
    plan = project.floors[point.floor].plan
    if plan and plan.scaled:
        areas.append(shapely.Polygon(transforms.corners(plan)))
    return any(area.intersects(shapely.Point(point.xy)) for area in areas)
