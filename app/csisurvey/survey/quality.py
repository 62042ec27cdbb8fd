"""Judging a capture while the surveyor still stands there, against the rest of their own survey."""

import math
from collections.abc import Sequence

import numpy as np
from shapely.geometry.base import BaseGeometry

from csisurvey.site import geometry
from csisurvey.survey.assemble import load_recordings
from csisurvey.survey.items import Capture
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording

FEWEST_PACKETS = 10  # one fix's worth
NEIGHBOURS = 4
REACH_IN_SPACINGS = 2.1  # takes in the next point but one; levels further off say little
NEAREST_M = 0.3  # added to distances, so that a repeat visit does not take all of the weight
FEWEST_TO_COMPARE = 5  # other captures; with fewer, nothing counts as unusual
MOST_TO_COMPARE = 60  # the nearest; more would only slow the verdict
CLEAR_MARGIN_DB = 12  # above the weakest level in the survey: a node this strong nearby should hear here too
DEAF_SHARE = 0.25  # of the packets; a node that should hear, and hears less, is reported
# A finding must pass both a multiple of what is usual in this survey and a fixed least. Lower values find more slips,
# and ask for more needless retakes.
MOVEMENT_FACTOR, LEAST_MOVEMENT = 2.0, 0.15
MISFIT_FACTOR, LEAST_MISFIT_DB = 2.5, 6.0


def judge(project: Project, capture: Capture) -> list[str]:
    """Return what looks wrong with a capture, in words. A retake may mend any of it."""
    problems = [f"{node} was offline" for node, feed in capture.feeds.items() if feed.state == "offline"]
    if capture.rows < FEWEST_PACKETS:
        problems.append(f"it has only {capture.rows} packets")
    captures, xy = _with_nearest(project, capture)
    if len(captures) <= FEWEST_TO_COMPARE:
        return problems

    levels = _levels(captures, list(capture.feeds))
    expected = _expected_levels(xy, levels, geometry.walls(project.site, capture.floor))
    should_hear = expected[0] > np.nanmin(levels, initial=np.inf) + CLEAR_MARGIN_DB
    for (node, feed), strong in zip(capture.feeds.items(), should_hear, strict=True):
        if strong and feed.state != "offline" and feed.packets < DEAF_SHARE * capture.rows:
            problems.append(f"{node} heard {feed.packets or 'no'} packets, unlike nearby")

    squares = (levels - expected) ** 2
    misfit_db = np.sqrt(np.nansum(squares, axis=1) / np.maximum(np.isfinite(squares).sum(axis=1), 1))
    usual = misfit_db[1:][misfit_db[1:] > 0]
    if len(usual) and misfit_db[0] > max(MISFIT_FACTOR * np.median(usual), LEAST_MISFIT_DB):
        problems.append(f"its levels are {misfit_db[0]:.0f} dB from its neighbours', as if the click was misplaced")

    movement = [_movement(list(load_recordings(project, each).values())) for each in captures[: NEIGHBOURS + 1]]
    if movement[0] > max(MOVEMENT_FACTOR * np.median(movement[1:]), LEAST_MOVEMENT):
        problems.append("something moved much more than usual")
    return problems


def _with_nearest(project: Project, capture: Capture) -> tuple[list[Capture], np.ndarray]:
    """Return a standing capture and then the nearest others on its floor, with their positions. A walk has none."""
    if capture.point is None:
        return [], np.empty((0, 2))
    others = [each for each in project.captures.values() if each.id != capture.id and each.floor == capture.floor]
    visits = [(each, project.points[each.point].xy) for each in (capture, *others) if each.point is not None]
    here = project.points[capture.point].xy
    visits.sort(key=lambda visit: math.dist(visit[1], here))
    nearest = visits[: MOST_TO_COMPARE + 1]
    return [each for each, _ in nearest], np.array([xy for _, xy in nearest])


def _levels(captures: Sequence[Capture], nodes: Sequence[str]) -> np.ndarray:
    """Return dBm, [capture, node]; NaN where unheard."""
    rows = [[c.feeds[node].rss_dbm if node in c.feeds else None for node in nodes] for c in captures]
    return np.array(rows, float)


def _expected_levels(xy: np.ndarray, levels: np.ndarray, walls: BaseGeometry) -> np.ndarray:
    """Predict each capture's levels from close neighbours in sight, never from the first, which is on trial."""
    distance = np.linalg.norm(xy[:, None] - xy, axis=2)
    np.fill_diagonal(distance, np.inf)
    distance[:, 0] = np.inf
    near = np.argsort(distance, axis=1)[:, :NEIGHBOURS]
    distance = np.take_along_axis(distance, near, axis=1)
    telling = (distance <= REACH_IN_SPACINGS * geometry.spacing(xy)) & geometry.in_sight(walls, xy[:, None], xy[near])
    telling &= telling.sum(axis=1, keepdims=True) > 1  # a lone neighbour may itself be the odd one
    weight = np.where(telling[..., None] & np.isfinite(levels[near]), 1 / (distance[..., None] + NEAREST_M), 0)
    total = weight.sum(axis=1)
    return (weight * np.nan_to_num(levels[near])).sum(axis=1) / np.where(total > 0, total, np.nan)


def _movement(recordings: Sequence[Recording]) -> float:
    """Return how much the shape of the amplitudes varies during a capture, from 0 to about 1.

    Only the stronger half of the nodes count, so that the noise of a weak link does not pass for movement.
    """
    heard = sorted((recording.packets for recording in recordings), key=lambda p: -np.median(p.meta["rss_dbm"]))
    spreads = []
    for packets in heard[: math.ceil(len(heard) / 2)]:
        alike = packets[packets.meta["streams"] == np.bincount(packets.meta["streams"]).argmax()]
        shapes = np.nan_to_num(np.abs(alike.csi())).reshape(len(alike), -1)
        shapes /= np.maximum(np.linalg.norm(shapes, axis=1, keepdims=True), np.finfo(np.float32).tiny)
        spreads.append(np.linalg.norm(shapes - shapes.mean(axis=0), axis=1).mean())
    return float(np.median(spreads)) if spreads else 0.0
