"""Live tracking for one window, without widgets: whom to follow, their latest fixes, recording and publishing."""

import time
from collections import deque
from dataclasses import replace
from typing import Literal

import numpy as np
from PySide6.QtCore import QObject, Signal

from csisurvey.errors import SurveyError
from csisurvey.gui.workspace import Workspace
from csisurvey.radio.senders import is_injector
from csisurvey.service.line_feed import Publisher
from csisurvey.site.geometry import room_at
from csisurvey.survey.items import StoredModel, StoredTrack
from csisurvey.survey.setups import difference
from csisurvey.tracking.context import ModelContext
from csisurvey.tracking.live import LiveFix, LiveTracker
from csisurvey.tracking.recorded import ROW, TRAIL_S, Sighting, Track, sender_label

MOST_FOLLOWED = 8
Choice = int | Literal["ours", "all"]


class Session(QObject):
    fixed = Signal()
    _arrived = Signal(object, object)  # from the tracker's thread: the model that made it, and a LiveFix

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._project, self._hub = workspace.project, workspace.hub
        self.model: StoredModel | None = None
        self.tracker: LiveTracker | None = None
        self.publisher: Publisher | None = None
        self.recorded: list[tuple] | None = None  # rows of ROW, while recording
        self.heard: list[int] = []  # senders, busiest first
        self.latest: dict[int, LiveFix] = {}  # by the sender's number
        self.setup_change = ""  # how the set-up in force differs from the model's
        self._choice: Choice = "ours"
        self._numbers: dict[int, int] = {}
        self._trails: dict[int, deque[tuple]] = {}
        self._ending: list[LiveTracker] = []
        self._load_error, self._recorded_simulated = "", False
        self._arrived.connect(self._take)

    @property
    def error(self) -> str:
        return self.tracker.error if self.tracker else self._load_error

    def number(self, sender: int) -> int:
        """Return the number by which a sender is known on screen, in tracks and to other programs."""
        return self._numbers.setdefault(sender, len(self._numbers) + 1)

    def run(self, model: StoredModel | None) -> None:
        """Track with a model from now on, or with None, stop."""
        if model == self.model:
            return
        if self.tracker:
            self.tracker.stop()
            self._ending = [tracker for tracker in (*self._ending, self.tracker) if tracker.running]
        self.model, self.tracker, self._load_error = model, None, ""
        self._forget()
        if model:
            try:
                saved, self._context = self._project.blob(model.blob), ModelContext.of(self._project, model)
            except SurveyError as error:
                self._load_error = str(error)
                return
            self.tracker = LiveTracker(self._hub, saved, lambda fix: self._arrived.emit(model, fix))
            self.listen()

    def choose(self, choice: Choice) -> None:
        self._choice = choice
        self._forget()
        self.listen()

    def listen(self) -> None:
        """Bring the senders that are followed into step with those that are heard."""
        if self.tracker:
            carried = self._project.setup.carried == "receiver"  # then the senders are fixed access points
            self.heard = [] if carried else [status.sender for status in self._hub.senders()]
            self.tracker.senders = (0,) if carried else tuple(self._wanted(self.tracker.senders)[:MOST_FOLLOWED])

    def sightings(self) -> list[Sighting]:
        rows = np.array([row for trail in self._trails.values() for row in trail], ROW)
        return Track.of(rows).at(rows["time_s"].max(initial=time.time()))

    def start_recording(self) -> None:
        self.recorded, self._recorded_simulated = [], False

    def finish_recording(self) -> StoredTrack | None:
        """Store what was recorded, if anything was. Should that fail, recording goes on and nothing is lost."""
        stored = None
        if self.recorded:
            track = Track.of(np.array(self.recorded, ROW))
            started = float(track.rows["time_s"][0])
            name = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(started))
            with self._project.edit("Record track") as edit:
                stored = edit.put(StoredTrack(name, started, edit.blob(track.to_bytes()), self._recorded_simulated))
        self.recorded = None
        return stored

    def publish(self, port: int | None) -> None:
        """Publish fixes on a loopback port, or with None, stop."""
        if self.publisher:
            self.publisher.close()
        self.publisher = None
        if port is not None:
            self.publisher = Publisher(port)

    def close(self) -> None:
        self.run(None)
        self.publish(None)
        for tracker in self._ending:
            tracker.close()

    def _wanted(self, followed: tuple[int, ...]) -> list[int]:
        if isinstance(self._choice, int):
            return [self._choice]
        surveyed = self._hub.surveyed_sender()
        heard = sorted(self.heard, key=lambda sender: (sender != surveyed, sender not in followed, sender))
        if self._choice == "all":
            return heard
        # An injector is always somebody's instrument. Any other sender may be a stranger's phone.
        return [sender for sender in heard if sender in (surveyed, 0) or is_injector(np.array(sender, np.uint64))]

    def _forget(self) -> None:
        self.latest, self._trails = {}, {}
        self.fixed.emit()

    def _take(self, model: StoredModel, fix: LiveFix) -> None:
        if model != self.model or not self.tracker or fix.sender not in self.tracker.senders:
            return
        number, context = self.number(fix.sender), self._context
        self.setup_change = difference(context.setup, self._project.setup) or context.changed_channel(fix.channels)
        fix = replace(fix, fits=fix.fits and not self.setup_change, jumped=fix.jumped or number not in self.latest)
        row = (fix.time_s, number, fix.xy, fix.floor, fix.radius90, fix.fits, fix.jumped)
        self.latest[number] = fix
        trail = self._trails.setdefault(number, deque())
        trail.append(row)
        while len(trail) > 2 and trail[0][0] < fix.time_s - TRAIL_S:
            trail.popleft()
        if floor := self._project.floors.get(fix.floor):
            if self.recorded is not None:
                self.recorded.append(row)
                self._recorded_simulated |= fix.simulated
            if self.publisher:
                self.publisher.publish(
                    fix, sender_label(number), floor.name, room_at(self._project.site, floor.id, fix.xy)
                )
        self.fixed.emit()
