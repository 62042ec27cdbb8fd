"""What the survey itself says of each spot: signal level and packet loss, with no model and no CSI decoded."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from csisurvey.evaluate.heatmap import spots_on_floor
from csisurvey.survey.arrangement import arrange_capture
from csisurvey.survey.assemble import load_path, load_recordings
from csisurvey.survey.items import Capture, Selection
from csisurvey.survey.links import mismatch, surveyed_kinds
from csisurvey.survey.listening import ALWAYS
from csisurvey.survey.project import Project
from csisurvey.survey.selection import selected
from csisurvey.survey.windows import mean_positions


class Heard(NamedTuple):
    """What each of the project's nodes heard of the surveyed sender. NaN is unknown."""

    level_dbm: np.ndarray  # [..., node] NaN where it heard nothing
    loss: np.ndarray  # [..., node] NaN where it was not listening


_read_before: WeakKeyDictionary[Project, dict[tuple, Heard]] = WeakKeyDictionary()
"""The figures of whole captures, by all that they depend on. The window asks again after every edit."""


class Reception(NamedTuple):
    """The surveyed spots of one floor. NaN is unknown: the node was offline or, for a level, heard nothing."""

    nodes: list[str]
    xy: np.ndarray  # [spot, 2]
    level_dbm: np.ndarray  # [spot, node]
    loss: np.ndarray  # [spot, node] share missed, while listening, of the transmissions that any node heard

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
    """Average the visits to each place, and the packets of each stretch of a walk."""
    nodes = [node.name for node in project.nodes.values()]
    captures = _captures_on(project, floor)
    if not captures:
        return Reception(nodes, np.empty((0, 2)), *np.empty((2, 0, len(nodes))))
    selection = project.selection
    paths, heard = [], []
    for capture in captures:
        if capture.point is None:
            rows, by_packet = _by_packet(project, capture, selection, nodes)
            paths.append(load_path(project, capture)[rows])
            heard.append(by_packet)
        else:
            paths.append(np.array([project.points[capture.point].xy]))
            heard.append(heard_in_capture(project, capture, selection, nodes))
    xy, spot = _spots(captures, paths)
    levels, losses = (np.vstack(figures) for figures in zip(*heard, strict=True))
    return Reception(nodes, xy, _known_means(levels, spot), _known_means(losses, spot))


def read_ahead(project: Project, floor: int, most: int) -> bool:
    """Read at most so many of the standing captures that `reception` would have to. Return whether none is left."""
    nodes = [node.name for node in project.nodes.values()]
    known = _read_before.setdefault(project, {})
    stop_at = len(known) + most
    for capture in _captures_on(project, floor):
        if len(known) >= stop_at:
            return False
        if capture.point is not None:
            heard_in_capture(project, capture, project.selection, nodes)
    return True


def surveyed_spots(project: Project, floor: int) -> np.ndarray:
    """Return the positions [spot, 2] of a floor's places and stretches of walks, without reading any packet."""
    captures = _captures_on(project, floor)
    if not captures:
        return np.empty((0, 2))
    paths = [load_path(project, capture)[: None if capture.point is None else 1] for capture in captures]
    return _spots(captures, paths)[0]


def heard_in_capture(project: Project, capture: Capture, selection: Selection, nodes: list[str]) -> Heard:
    """Return each node's median level and its loss over one capture, [node]."""
    if stored := _from_feeds(capture, selection, nodes):
        return stored
    feeds = tuple((node, feed.blob, feed.listening) for node, feed in capture.feeds.items())
    key = feeds, selection.links, tuple(selection.senders.items()), tuple(nodes)
    known = _read_before.setdefault(project, {})
    if key not in known:
        _, (level, loss) = _by_packet(project, capture, selection, nodes)
        medians = [_known_median(column) for column in level.T]
        known[key] = Heard(np.array(medians), _known_means(loss, np.zeros(len(loss), int))[0])
    return known[key]


def _from_feeds(capture: Capture, selection: Selection, nodes: list[str]) -> Heard | None:
    """Return the stored figures where they are exact: every record counts, and every node listened throughout."""
    link_of = {link.node: link for link in selection.links}
    counting = [
        kind
        for node, kind in surveyed_kinds(capture, selection.senders)
        if node in link_of and not mismatch(kind, link_of[node])
    ]
    if len(counting) != sum(len(feed.kinds) for feed in capture.feeds.values()):
        return None
    level, loss = np.full((2, len(nodes)), np.nan)
    for column, node in enumerate(nodes):
        if node not in link_of or node not in capture.feeds:
            continue
        feed = capture.feeds[node]
        if feed.listening != ALWAYS and feed.packets < capture.rows:
            return None
        level[column] = np.nan if feed.rss_dbm is None else feed.rss_dbm
        loss[column] = 1 - feed.packets / capture.rows
    return Heard(level, loss)


def _by_packet(project: Project, capture: Capture, selection: Selection, nodes: list[str]) -> tuple[np.ndarray, Heard]:
    """Return the rows that hold the surveyed sender's packets, and what was heard in each, [row, node]."""
    recordings = load_recordings(project, capture)
    arrangement = arrange_capture(capture, recordings, selection)
    heard = arrangement.heard
    level, loss = np.full((2, len(heard), len(nodes)), np.nan)
    for index, link in enumerate(selection.links):
        if link.stream != 0 or link.node not in nodes:
            continue
        column = nodes.index(link.node)
        loss[arrangement.online[:, index], column] = 1
        if (rows := heard[:, index]).any():
            loss[rows, column] = 0
            level[rows, column] = recordings[link.node].packets.meta["rss_dbm"][arrangement.packet[rows, index]]
    return arrangement.rows, Heard(np.where(np.isfinite(level), level, np.nan), loss)


def _captures_on(project: Project, floor: int) -> list[Capture]:
    selection = project.selection_if_any
    return [capture for capture in selected(project, selection) if capture.floor == floor] if selection else []


def _spots(captures: list[Capture], paths: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return each spot's position, and the spot of each position in the captures' paths."""
    walking = np.repeat([capture.point is None for capture in captures], [len(path) for path in paths])
    xy = np.concatenate(paths)
    spot = spots_on_floor(xy, walking)
    return mean_positions(xy, spot), spot


def _known_means(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Average values [n, node] within groups, leaving NaN out, to give [group, node]."""
    sums, counts = np.zeros((2, group.max(initial=0) + 1, values.shape[1]))
    np.add.at(sums, group, np.nan_to_num(values))
    np.add.at(counts, group, np.isfinite(values).astype(float))
    with np.errstate(invalid="ignore"):
        return sums / counts


def _known_median(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan
