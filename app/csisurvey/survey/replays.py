"""Replaying the captures that a project holds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from csisurvey.capture.clips import UNTIMED_INTERVAL_S, Clip, Stream
from csisurvey.capture.listening import THROUGHOUT
from csisurvey.capture.peers import NO_PACKETS
from csisurvey.capture.replay import SurveyReplay
from csisurvey.errors import SurveyError
from csisurvey.survey.arrangement import Listening
from csisurvey.survey.assemble import load_recordings
from csisurvey.survey.items import Capture, packets_in
from csisurvey.survey.listening import ALWAYS, rows_in, shown_by_log, spans_of
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording, row_count, row_times


def replay_captures(project: Project, title: str, captures: Sequence[Capture]) -> SurveyReplay:
    """Return a source that plays stored captures in turn, each to the nodes that recorded it."""
    if not packets_in(captures):
        raise SurveyError("There are no packets to replay: no receiver heard any.")
    clips = [_clip_of_capture(project, capture) for capture in captures if capture.rows]
    return SurveyReplay(title, clips, simulated=any(capture.simulated for capture in captures))


def _clip_of_capture(project: Project, capture: Capture) -> Clip:
    recordings = load_recordings(project, capture)
    if capture.setup.carried == "receiver":
        senders = project.surveyed_senders
        recordings = {node: _as_one_sender(recording, senders.get(node)) for node, recording in recordings.items()}
    return clip_of(recordings, {node: feed.listening for node, feed in capture.feeds.items()})


def _as_one_sender(recording: Recording, senders: tuple[int, ...] | None) -> Recording:
    """Keep the packets of the fixed sender that is the node. With no address, they are all followed as one device's."""
    sender = recording.packets.meta["sender"]
    kept = np.isin(sender, np.array([0, *senders], np.uint64)) if senders else np.ones(len(sender), bool)
    packets = recording.packets[kept]
    meta = packets.meta.copy()
    meta["sender"] = 0
    return Recording(replace(packets, meta=meta), recording.row[kept])


def clip_of(recordings: Mapping[str, Recording], listening: Listening) -> Clip:
    """Lay out one capture. `listening` has each node that took part, as `Feed.listening`."""
    row_due_s = _due_times(recordings)
    clip = {}
    for node, spans in listening.items():
        recording = recordings.get(node, Recording(NO_PACKETS, np.empty(0, int)))
        heard = np.zeros(len(row_due_s), bool)
        heard[recording.row] = True
        listened = spans_of(heard | (shown_by_log(heard) if spans is None else rows_in(spans, len(heard))))
        intervals = THROUGHOUT
        if listened != ALWAYS:
            intervals = tuple((float(row_due_s[start]), float(row_due_s[stop - 1])) for start, stop in listened)
        in_order = np.argsort(recording.row, kind="stable")
        clip[node] = Stream(recording.packets[in_order], row_due_s[recording.row[in_order]], intervals)
    return clip


def _due_times(recordings: Mapping[str, Recording]) -> np.ndarray:
    """Return each row's seconds from the start, [row]. A clock that steps back takes no time."""
    time_s, rows = row_times(recordings), np.arange(row_count(recordings))
    timed = np.isfinite(time_s)
    if not (timed.any() and np.ptp(time_s[timed])):
        return rows * UNTIMED_INTERVAL_S
    steps_s = np.diff(np.interp(rows, rows[timed], time_s[timed]))
    return np.append(0.0, steps_s.clip(min=0).cumsum())
