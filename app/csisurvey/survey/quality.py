"""Judging a capture while the surveyor still stands there, against the rest of their own survey."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from csisurvey.site import geometry
from csisurvey.survey.assemble import load_recordings
from csisurvey.survey.items import Capture
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording

FEWEST_PACKETS = 10
NEIGHBOURS = 4
REACH_IN_SPACINGS = 2.1
FEWEST_TO_COMPARE = 5  # other captures; with fewer, nothing counts as unusual
MOST_TO_COMPARE = 60
CLEAR_MARGIN_DB = 12  # above the weakest level in the survey: a node this strong nearby should hear here too
MOVEMENT_FACTOR, LEAST_MOVEMENT = 2.0, 0.15
STRANGENESS_FACTOR, LEAST_STRANGENESS_DB = 2.5, 6.0


def judge(project: Project, capture: Capture) -> list[str]:
    """Return what looks wrong with a capture, in words. A retake may mend any of it."""
    problems = [f"{node} was offline" for node, feed in capture.feeds.items() if feed.state == "offline"]
    if capture.rows < FEWEST_PACKETS:
        problems.append(f"it has only {capture.rows} packets")
    others = [c for c in project.captures.values() if c.id != capture.id and c.point and c.floor == capture.floor]
    if capture.point is None or len(others) < FEWEST_TO_COMPARE:
        return problems
    xy = np.array([project.points[c.point].xy for c in [capture, *others] if c.point])
    closest = np.argsort(np.hypot(*(xy - xy[0]).T), kind="stable")[: MOST_TO_COMPARE + 1]
    captures, nodes = [[capture, *others][index] for index in closest], list(capture.feeds)
    levels = _levels(captures, nodes)
    expected = _expected_levels(xy[closest], levels, geometry.walls(project.site, capture.floor))
    strong = expected[0] > np.nanmin(levels, initial=np.inf) + CLEAR_MARGIN_DB
    deaf = [
        node
        for node, should_hear in zip(nodes, strong, strict=True)
        if should_hear and capture.feeds[node].state != "offline" and capture.feeds[node].packets < capture.rows / 4
    ]
    problems += [f"{node} heard {capture.feeds[node].packets or 'no'} packets, unlike nearby" for node in deaf]
    surprise = (levels - expected) ** 2
    strangeness = np.sqrt(np.nansum(surprise, axis=1) / np.maximum(np.isfinite(surprise).sum(axis=1), 1))
    usual = strangeness[1:][strangeness[1:] > 0]
    if len(usual) and strangeness[0] > max(STRANGENESS_FACTOR * np.median(usual), LEAST_STRANGENESS_DB):
        problems.append(f"its levels are {strangeness[0]:.0f} dB from its neighbours', as if the click was misplaced")
    movement = [_movement(list(load_recordings(project, c).values())) for c in captures[: NEIGHBOURS + 1]]
    if movement[0] > max(MOVEMENT_FACTOR * np.median(movement[1:]), LEAST_MOVEMENT):
        problems.append("something moved much more than usual")
    return problems


def _levels(captures: Sequence[Capture], nodes: Sequence[str]) -> np.ndarray:
    """Return dBm, [capture, node]; NaN where unheard."""
    rows = [[c.feeds[node].rss_dbm if node in c.feeds else None for node in nodes] for c in captures]
    return np.array(rows, float)


def _expected_levels(xy: np.ndarray, levels: np.ndarray, walls: BaseGeometry) -> np.ndarray:
    """Predict each capture's levels from close neighbours in sight, never from the first, which is on trial."""
    distance = np.hypot(*(xy[:, None] - xy).transpose(2, 0, 1))
    np.fill_diagonal(distance, np.inf)
    distance[:, 0] = np.inf
    near = np.argsort(distance, axis=1)[:, :NEIGHBOURS]
    distance = np.take_along_axis(distance, near, axis=1)
    sight_lines = shapely.linestrings(np.stack(np.broadcast_arrays(xy[:, None], xy[near]), axis=2))
    telling = (distance <= REACH_IN_SPACINGS * geometry.spacing(xy)) & ~shapely.intersects(walls, sight_lines)
    telling &= telling.sum(axis=1, keepdims=True) > 1  # a lone neighbour may itself be the odd one
    weight = np.isfinite(levels[near]) * (telling / (distance + 0.3))[..., None]
    total = weight.sum(axis=1)
    return (weight * np.nan_to_num(levels[near])).sum(axis=1) / np.where(total > 0, total, np.nan)


def _movement(recordings: Sequence[Recording]) -> float:
    """Return how much the shape of the amplitudes varies during a capture, from 0 to about 1.

    Only the stronger half of the nodes count, so that the noise of a weak link does not pass for movement.
    """
    heard = sorted((recording.packets for recording in recordings), key=lambda p: -np.median(p.meta["rss_dbm"]))
    spreads = []
    for packets in heard[: (len(heard) + 1) // 2]:
        alike = packets[packets.meta["streams"] == np.bincount(packets.meta["streams"]).argmax()]
        shapes = np.nan_to_num(np.abs(alike.csi())).reshape(len(alike), -1)
        shapes /= np.maximum(np.linalg.norm(shapes, axis=1, keepdims=True), np.finfo(np.float32).tiny)
        spreads.append(np.linalg.norm(shapes - shapes.mean(axis=0), axis=1).mean())
    return float(np.median(spreads)) if spreads else 0.0
