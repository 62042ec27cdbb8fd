"""Points whose coordinates must be mistyped, since they lie far from all the rest of the survey."""

from collections.abc import Iterable

import numpy as np
import shapely

from csisurvey.site import geometry
from csisurvey.site.plans import transforms
from csisurvey.survey.contents import Contents
from csisurvey.survey.items import Capture, Point
from csisurvey.survey.places import nearest_distances

FEWEST_POSITIONS = 4  # fewer have no bulk to be far from
LEAST_GAP_M = 3.0  # nobody would call a point this close a stray, however small the site
GAP_IN_SPACINGS = 4  # a surveyor may skip a row or two of points
SMALLEST_AREA = 3  # positions close to each other are another room, however far it is. Typing slips scatter


def far_from_the_rest(xy: np.ndarray) -> np.ndarray:
    """Flag the positions [n, 2] of one floor that no chain of ordinary gaps joins to the bulk of them."""
    positions, position = np.unique(xy, axis=0, return_inverse=True)
    if len(positions) < FEWEST_POSITIONS:
        return np.zeros(len(xy), bool)
    from_middle = np.linalg.norm(positions - np.median(positions, axis=0), axis=1)
    joined = from_middle <= np.median(from_middle)
    one_floor = np.zeros(joined.sum())
    spacing = np.median(nearest_distances(positions[joined], one_floor, positions[joined], one_floor, others=True))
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


def stray_points(project: Contents, captures: Iterable[Capture]) -> list[Point]:
    """Return the captures' points that are far from the rest, and neither on a scaled plan nor in a drawn room."""
    captures = list(captures)
    strays = []
    for floor in sorted({capture.floor for capture in captures}):
        here = [capture for capture in captures if capture.floor == floor]
        points = [project.points[number] for number in dict.fromkeys(c.point for c in here) if number is not None]
        walked = [xy for capture in here for xy in capture.outline]
        far = far_from_the_rest(np.reshape([*(point.xy for point in points), *walked], (-1, 2)))
        suspects = [point for point, is_far in zip(points, far, strict=False) if is_far]
        strays += [point for point in suspects if not _on_the_plan(project, point)]
    return strays


def describe_stray(point: Point) -> str:
    x, y = point.xy
    return f"at ({x:g}, {y:g}) is far from the rest of the survey, as if mistyped or in another unit"


def _on_the_plan(project: Contents, point: Point) -> bool:
    areas = [geometry.indoors(project.site, point.floor)]
    plan = project.floors[point.floor].plan
    if plan and plan.scaled:
        areas.append(shapely.Polygon(transforms.corners(plan)))
    return any(area.intersects(shapely.Point(point.xy)) for area in areas)
