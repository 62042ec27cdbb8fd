"""The edits of a survey that touch more than one item. Each runs inside `Project.edit`."""

from collections.abc import Iterable, Mapping

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.site.layout import XY, Node
from csisurvey.survey import blobs
from csisurvey.survey.items import Capture, Feed, Point, Role, Setup
from csisurvey.survey.listening import ALWAYS, Spans
from csisurvey.survey.project import Edit
from csisurvey.survey.recording import Recording, row_count
from csisurvey.survey.walks import outline_of


def add_capture(
    edit: Edit,
    floor: int,
    where: Point | np.ndarray,
    recordings: Mapping[str, Recording],
    listening: Mapping[str, Spans | None] | None = None,
    *,
    role: Role = "train",
    started: float | None = None,
    setup: Setup | None = None,
    simulated: bool = False,
    series: str = "",
) -> Capture:
    """Store a capture made at a point, or along a walk given as each row's position [row, xy].

    `listening` is each node's `Feed.listening`. A recording that it leaves out is taken for a log, and a node with
    neither was offline. New nodes are added to the project.
    """
    listening = listening or {}
    feeds = {node: Feed(ALWAYS if spans is None else spans) for node, spans in listening.items()}
    for node, recording in recordings.items():
        if len(recording.row):
            feeds[node] = _store_feed(edit, recording, listening.get(node))
    known = {node.name for node in edit.nodes.values()}
    for name in feeds:
        if name not in known:
            edit.put(Node(name))
    rows, setup = row_count(recordings), setup or edit.setup
    capture = Capture(floor, None, rows, feeds, setup, role, started, simulated=simulated, series=series)
    if isinstance(where, Point):
        return edit.change(capture, point=where.id or edit.put(where).id)
    return set_path(edit, capture, where)


def _store_feed(edit: Edit, recording: Recording, listening: Spans | None) -> Feed:
    levels = recording.packets.meta["rss_dbm"]
    levels = np.sort(levels[np.isfinite(levels)])
    middle = len(levels) // 2  # `np.median` takes five times as long on a short log, and an import has thousands
    level = round(float((levels[middle] + levels[-middle - 1]) / 2), 2) if len(levels) else None
    return Feed(listening, len(recording.row), level, edit.blob(recording.to_bytes()), recording.kinds())


def path_of(edit: Edit, walk: Capture) -> np.ndarray:
    """Undo `set_path`."""
    return blobs.unpack(edit.read_blob(walk.path))["xy"]


def set_path(edit: Edit, walk: Capture, xy: np.ndarray) -> Capture:
    """Store a walk with the position of each of its rows, [row, xy]."""
    if not np.isfinite(xy).all():
        raise SurveyError("A walk has packets with no position.")
    path = np.asarray(xy, float)
    return edit.change(walk, path=edit.blob(blobs.pack({"xy": path})), outline=outline_of(path))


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
