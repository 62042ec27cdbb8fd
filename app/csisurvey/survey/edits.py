"""The edits of a survey that touch more than one item. Each runs inside `Project.edit`."""

from collections.abc import Iterable, Mapping

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.site.layout import XY, Node
from csisurvey.survey import blobs
from csisurvey.survey.items import Capture, Feed, NodeState, Point, Role, Setup
from csisurvey.survey.project import Edit
from csisurvey.survey.recording import Recording, row_count


def add_capture(
    edit: Edit,
    floor: int,
    where: Point | np.ndarray,
    recordings: Mapping[str, Recording],
    states: Mapping[str, NodeState] | None = None,
    *,
    role: Role = "train",
    started: float | None = None,
    setup: Setup | None = None,
    simulated: bool = False,
) -> Capture:
    """Store a capture made at a point, or along a walk given as each row's position [row, xy].

    `states` names the nodes that heard nothing, or were offline for any of it. New nodes are added to the project.
    """
    feeds = {node: Feed("offline" if state == "offline" else "silent") for node, state in (states or {}).items()}
    for node, recording in recordings.items():
        if len(recording.row):
            feeds[node] = _store_feed(edit, recording, "offline" if (states or {}).get(node) == "offline" else "heard")
    known = {node.name for node in edit.nodes.values()}
    for name in feeds:
        if name not in known:
            edit.put(Node(name))
    point, path = None, ""
    if isinstance(where, Point):
        point = where.id or edit.put(where).id
    else:
        path = store_path(edit, where)
    rows = row_count(recordings)
    return edit.put(Capture(floor, point, rows, feeds, setup or edit.setup, role, started, path, simulated))


def _store_feed(edit: Edit, recording: Recording, state: NodeState) -> Feed:
    levels = recording.packets.meta["rss_dbm"]
    levels = levels[np.isfinite(levels)]
    level = round(float(np.median(levels)), 2) if len(levels) else None
    return Feed(state, len(recording.row), level, edit.blob(recording.to_bytes()), recording.kinds())


def store_path(edit: Edit, xy: np.ndarray) -> str:
    """Store a walk's positions [row, xy], and return the key for `Capture.path`."""
    if not np.isfinite(xy).all():
        raise SurveyError("A walk has packets with no position.")
    return edit.blob(blobs.pack({"xy": np.asarray(xy, float)}))


def delete_points(edit: Edit, points: Iterable[int]) -> None:
    """Delete points, with every visit to them."""
    visits = edit.visits()
    for number in points:
        for capture in visits[number]:
            edit.delete(capture)
        edit.remove(Point, number)


def move_points(edit: Edit, positions: Mapping[int, XY], floor: int | None = None) -> None:
    """Correct where points are, and with `floor`, which floor they are on."""
    visits = edit.visits() if floor else {}
    for number, xy in positions.items():
        point = edit.points[number]
        edit.change(point, xy=xy, floor=floor or point.floor)
        for capture in visits.get(number, []):
            edit.change(capture, floor=floor)


def set_role(edit: Edit, captures: Iterable[Capture], role: Role) -> None:
    for capture in captures:
        if capture.role != role:
            edit.change(capture, role=role)
