"""What the survey itself says of each spot: signal level and packet loss, with no model and no CSI decoded."""

from typing import NamedTuple

import numpy as np

from csisurvey.evaluate.heatmap import spot_numbers
from csisurvey.evaluate.survey import usable_captures
from csisurvey.survey.assemble import load_path, load_recordings
from csisurvey.survey.items import Capture
from csisurvey.survey.project import Project


class Reception(NamedTuple):
    """The surveyed spots of one floor. NaN is unknown: the node was offline or, for a level, heard nothing."""

    nodes: list[str]
    xy: np.ndarray  # [spot, 2]
    level_dbm: np.ndarray  # [spot, node]
    loss: np.ndarray  # [spot, node] share missed of the transmissions that any node heard

    def level_of(self, node: str | None) -> np.ndarray:
        """Return one node's level at each spot, or with None, the strongest."""
        if node is None:
            return np.fmax.reduce(self.level_dbm, axis=1, initial=np.nan)
        return self.level_dbm[:, self.nodes.index(node)]

    def loss_of(self, node: str | None) -> np.ndarray:
        """Return one node's loss at each spot, or with None, the mean of those online."""
        if node is None:
            with np.errstate(invalid="ignore"):
                return np.nansum(self.loss, axis=1) / np.isfinite(self.loss).sum(axis=1)
        return self.loss[:, self.nodes.index(node)]


def reception(project: Project, floor: int) -> Reception:
    """Average the visits to each point, and the packets of each stretch of a walk."""
    nodes = [node.name for node in project.nodes.values()]
    captures = [capture for capture in usable_captures(project) if capture.floor == floor]
    standing = [capture for capture in captures if capture.point is not None]
    rows = np.array([_standing(project, capture, nodes) for capture in standing], float)
    walks = [_walk(project, capture, nodes) for capture in captures if capture.point is None]
    rows = np.vstack([rows.reshape(-1, 2 + 2 * len(nodes)), *walks])
    spot = spot_numbers(rows[:, :2], np.arange(len(rows)) >= len(standing))
    with np.errstate(invalid="ignore"):
        means = [np.bincount(spot, np.nan_to_num(column)) / np.bincount(spot, ~np.isnan(column)) for column in rows.T]
    return Reception(nodes, *np.hsplit(np.column_stack(means), [2, 2 + len(nodes)]))


def _standing(project: Project, capture: Capture, nodes: list[str]) -> list[float | None]:
    """Return x, y, each node's level and each node's loss."""
    feeds = [feed if (feed := capture.feeds.get(node)) and feed.state != "offline" else None for node in nodes]
    return [
        *project.points[capture.point or 0].xy,
        *(feed.rss_dbm if feed else None for feed in feeds),
        *(1 - feed.packets / capture.rows if feed else None for feed in feeds),
    ]


def _walk(project: Project, capture: Capture, nodes: list[str]) -> np.ndarray:
    """Return the same for each transmission of a walk."""
    level, loss = np.full((2, capture.rows, len(nodes)), np.nan)
    recordings = load_recordings(project, capture)
    for column, node in enumerate(nodes):
        if node in capture.feeds and capture.feeds[node].state != "offline":
            loss[:, column] = 1
        if recording := recordings.get(node):
            loss[recording.row, column] = 0
            level[recording.row, column] = recording.packets.meta["rss_dbm"]
    return np.hstack([load_path(project, capture), np.where(np.isfinite(level), level, np.nan), loss])
