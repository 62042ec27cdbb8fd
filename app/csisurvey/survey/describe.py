"""The facts about a log or a project that `info` prints."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.radio import senders
from csisurvey.radio.logs import read_log
from csisurvey.survey.items import packets_in
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording
from csisurvey.survey.surveyed_sender import heard_in, transmitter_of

SQLITE_MAGIC = b"SQLite format 3\0"


def describe(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        is_project = file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC or path.suffix.lower() == ".survey"
    if not is_project:
        return _describe_log(path)
    with Project.open(path, write=False) as project:
        return _describe_project(project)


def _describe_log(path: Path) -> dict[str, Any]:
    decoded = read_log(path)
    packets, meta = decoded.packets, decoded.packets.meta
    forms, heard = Counter[str](), Counter[str]()
    for kind in Recording(packets, np.arange(len(packets))).kinds():
        forms[f"{kind.width_mhz} MHz {kind.streams}-stream"] += kind.packets
        heard[senders.label(kind.sender)] += kind.packets
    levels, times = (values[np.isfinite(values)] for values in (meta["rss_dbm"], meta["time_s"]))
    return {
        "hardware": packets.hardware if len(packets) else None,
        "packets": len(packets),
        "unusable": int((meta["antennas"] == 0).sum()),
        "skipped_bytes": decoded.skipped_bytes,
        "seconds": round(float(np.ptp(times)), 3) if len(times) else None,
        "median_dbm": round(float(np.median(levels)), 1) if len(levels) else None,
        "kinds": dict(forms),
        "senders": dict(heard),
    }


def _describe_project(project: Project) -> dict[str, Any]:
    captures = project.captures.values()
    surveyed = {capture.point for capture in captures if capture.point}
    heard = Counter({node.name: 0 for node in project.nodes.values()})
    for capture in captures:
        heard.update({node: feed.packets for node, feed in capture.feeds.items()})
    return {
        "floors": [floor.name for floor in project.floors.values()],
        "points": len(surveyed),
        "planned_points": len(project.points) - len(surveyed),
        "captures": len(captures),
        "test_captures": sum(capture.role == "test" for capture in captures),
        "walks": sum(capture.point is None for capture in captures),
        "packets": packets_in(captures),
        "records": dict(heard),
        "models": {model.name: "stale" if project.is_stale(model) else "fresh" for model in project.models.values()},
        "simulated": project.simulated,
        "senders": {senders.spelling(sender): count for sender, count in heard_in(captures).most_common()},
    } | _describe_selection(project)


def _describe_selection(project: Project) -> dict[str, Any]:
    """Name the surveyed transmitter, and say what training would set aside or why it cannot start."""
    try:
        selection = project.selection
    except SurveyError as error:
        return {"sender": None, "notes": [str(error)] if project.captures else []}
    transmitter = " or ".join(map(senders.spelling, transmitter_of(selection.senders)))
    return {"sender": transmitter or None, "notes": list(selection.notes)}
