"""Playing logs back at their recorded pace."""

import math
import os
import re
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event

import numpy as np

from csisurvey.capture.source import Receiver, Sink, Source
from csisurvey.errors import SurveyError
from csisurvey.radio.clocks import steady_times, times_of_rows
from csisurvey.radio.decoded import WALL_CLOCK_S
from csisurvey.radio.logs import read_log
from csisurvey.radio.matching import match
from csisurvey.radio.packets import Packets

STEP_S = 0.02
UNTIMED_INTERVAL_S = 0.1  # for logs whose clock never moved
LETTER_OR_DIGIT = r"[^\W_]"


def name_logs(paths: Sequence[Path], nodes: Collection[str] = ()) -> dict[str, Path]:
    """Say which receiver each log is from: the node that its path names, else what sets its path apart."""
    if len(paths) == 1 and len(nodes) == 1:
        return dict(zip(nodes, paths, strict=True))
    stems = [path.stem for path in paths]
    if len(set(stems)) < len(stems):
        stems = [f"{path.parent.name}_{path.name}" for path in paths]
    common = os.path.commonprefix(stems) if len(stems) > 1 else ""  # noqa: RUF071 - these are names, not paths
    shared = re.sub(rf"{LETTER_OR_DIGIT}*$", "", common)  # whole words only
    named: dict[str, Path] = {}
    for stem, path in zip(stems, paths, strict=True):
        found = [node for node in nodes if _holds_word(stem, node)]
        name = max(found, key=len, default=stem.removeprefix(shared) or stem)
        if name in named:
            raise SurveyError(f"{named[name].name} and {path.name} are both from {name}. Pick one log a receiver.")
        named[name] = path
    return named


def _holds_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!{LETTER_OR_DIGIT}){re.escape(word)}(?!{LETTER_OR_DIGIT})", text, re.IGNORECASE))


def _schedule(streams: Sequence[Packets]) -> list[np.ndarray]:
    """Return when each packet is due, in seconds from the start. Copies of one transmission are due together."""
    rows = match(streams)
    if all(np.isnan(packets.meta["time_s"]).any() for packets in streams):
        return [np.maximum.accumulate(row) * UNTIMED_INTERVAL_S for row in rows]
    times = steady_times(streams)
    if min(own[0] for own in times) < WALL_CLOCK_S:  # logs that share neither a packet nor a clock start together
        times = [own - own[0] for own in times]
    due = times_of_rows(times, rows)
    return [np.maximum.accumulate(due[row] - due.min()) for row in rows]


class Replay(Source):
    """Several receivers' logs, in step.

    A receiver listens from its log's first packet to its last. One whose log is empty listens throughout.
    """

    def __init__(self, logs: Mapping[str, Path]) -> None:
        first = next(iter(logs.values())).name
        others = len(logs) - 1
        self.label = f"Replay of {first} and {others} more" if others else f"Replay of {first}"
        streams = {Receiver(f"replay/{name}", name): read_log(path).packets for name, path in logs.items()}
        self._silent = [receiver for receiver, packets in streams.items() if not len(packets)]
        self._streams = {receiver: packets for receiver, packets in streams.items() if len(packets)}
        if not self._streams:
            raise SurveyError("There are no packets to replay: the logs are empty.")
        self._due = dict(zip(self._streams, _schedule(list(self._streams.values())), strict=True))
        self.seconds = max(float(due[-1]) for due in self._due.values())

    def run(self, sink: Sink, stop: Event) -> None:
        started = time.time()
        played_s = -math.inf
        for receiver in self._silent:
            sink.alive(receiver, started)
        for receiver, due in self._due.items():
            if due[0] > 0:
                sink.gone(receiver, "its log has not begun yet")
        while played_s < self.seconds and not stop.wait(STEP_S):
            reached_s = time.time() - started
            for receiver, due in self._due.items():
                if due[0] <= reached_s and played_s < due[-1]:
                    self._play(sink, receiver, started, played_s, reached_s)
            for receiver in self._silent:
                sink.alive(receiver, started + reached_s)
            played_s = reached_s

    def _play(self, sink: Sink, receiver: Receiver, started: float, played_s: float, reached_s: float) -> None:
        """Deliver a receiver's packets that are due after `played_s` and by `reached_s`."""
        due = self._due[receiver]
        rows = slice(*due.searchsorted([played_s, reached_s], "right"))
        packets = self._streams[receiver][rows]
        batch = replace(packets, meta=packets.meta.copy())
        batch.meta["time_s"] = started + due[rows]
        sink.deliver(receiver, batch)
        sink.alive(receiver, started + min(reached_s, float(due[-1])))
        if reached_s >= due[-1]:
            sink.gone(receiver, "its log has ended")
