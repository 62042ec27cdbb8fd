"""Live tracking of a project: whom to follow, their latest fixes in today's coordinates, and who is told."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from csisurvey.capture.hub import Hub
from csisurvey.errors import SurveyError
from csisurvey.radio.senders import is_injector
from csisurvey.site.geometry import room_at
from csisurvey.survey.frames import FrameChange
from csisurvey.survey.items import Frames, StoredModel, StoredTrack
from csisurvey.survey.project import Project
from csisurvey.survey.setups import difference
from csisurvey.tracking.context import ModelContext
from csisurvey.tracking.live import LiveFix, LiveTracker
from csisurvey.tracking.loading import load_locator
from csisurvey.tracking.recorded import ROW, TRAIL_S, Sighting, Track, revise, sender_label
from csisurvey.tracking.remembered import RememberedCalibration

MOST_FOLLOWED = 8
SURVEYED = 1  # the number of the surveyed transmitter, which no other is ever given
UNNAMED = 0  # the sender of packets that name none

Choice = int | Literal["ours", "all"]
"""One sender; or the surveyed one and any injector; or every sender that is heard."""


class Report(NamedTuple):
    """A fix as others are told of it: with names, and no address."""

    fix: LiveFix
    sender: str
    floor: str
    room: str


class TrackingSession:
    """Every method runs on the owner's thread.

    Fixes are made on the tracker's thread, which calls `hand_over` with work for the owner's thread to run. The owner
    calls `run` after each change to the project, and `listen` a few times a second.
    """

    def __init__(self, project: Project, hub: Hub, hand_over: Callable[[Callable[[], None]], object]) -> None:
        self._project = project
        self._hub = hub
        self._hand_over = hand_over
        self.model: StoredModel | None = None
        self.context: ModelContext | None = None
        self.tracker: LiveTracker | None = None
        self.calibration = RememberedCalibration(project)
        self.listeners: list[Callable[[Report], object]] = []
        self.recorded: list[tuple] | None = None  # rows of ROW, while recording
        self.heard: list[int] = []  # senders, busiest first
        self.latest: dict[int, LiveFix] = {}  # by the sender's number
        self.setup_change = ""  # how the set-up in force differs from the model's
        self.choice: Choice = "ours"
        self._numbers: dict[int, int] = {}  # by sender, of all but the surveyed one
        self._trails: dict[int, deque[tuple]] = {}
        self._frames = self._todays_frames()  # that `recorded` is in
        self._ending: list[LiveTracker] = []
        self._load_error = ""
        self._recorded_simulated = False

    @property
    def error(self) -> str:
        return self.tracker.error if self.tracker else self._load_error

    def run(self, model: StoredModel | None) -> None:
        """Track with a model from now on, or with None, stop."""
        self._follow_coordinates()
        self._load_error = ""
        try:
            self.context = ModelContext.of(self._project, model) if model else None
            if model != self.model:
                self._start(model)
        except SurveyError as error:
            self._start(None)
            self._load_error = str(error)

    def choose(self, choice: Choice) -> None:
        self.choice = choice
        self._forget()
        self.listen()

    def listen(self) -> None:
        """Bring the senders that are followed into step with those that are heard."""
        if not self.tracker:
            return
        if self._project.options.setup.carried == "receiver":  # the senders are then the nodes
            self.heard = []
            self.tracker.senders = (UNNAMED,)
        else:
            self.heard = [status.sender for status in self._hub.senders()]
            self.tracker.senders = tuple(self._wanted(self.tracker.senders)[:MOST_FOLLOWED])
        self.calibration.save_if_due()

    def sightings(self) -> list[Sighting]:
        rows = np.array([row for trail in self._trails.values() for row in trail], ROW)
        return Track.of(rows).at(rows["time_s"].max(initial=time.time()))

    def start_recording(self) -> None:
        self.recorded = []
        self._recorded_simulated = False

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

    def close(self) -> None:
        self._start(None)
        for tracker in self._ending:
            tracker.close()

    def _start(self, model: StoredModel | None) -> None:
        if self.tracker:
            self.tracker.stop()
            self.calibration.save()
            self._ending = [tracker for tracker in (*self._ending, self.tracker) if tracker.running]
        self.model = model
        self.tracker = None
        self._forget()
        if model:
            load = partial(load_locator, self._project, model)
            self.calibration.use(model)
            self.tracker = LiveTracker(
                self._hub,
                load,
                lambda fix: self._hand_over(partial(self._take, model, fix)),
                calibration=self.calibration.shared,
            )
            self.listen()

    def _surveyed(self) -> int:
        """Return the surveyed transmitter if it is heard. Being the only one on the air does not make a sender that."""
        names = self.context.transmitter if self.context else ()
        if not names:  # the survey named no sender, and an injector is the user's own
            names = tuple(sorted(filter(is_injector, self.heard)))
        return next((sender for sender in names if sender in self.heard), UNNAMED)

    def _wanted(self, followed: tuple[int, ...]) -> list[int]:
        if isinstance(self.choice, int):
            return [self.choice]
        surveyed = self._surveyed()
        # Receivers that name no sender count towards whoever is followed, so they need no follower of their own.
        heard = [sender for sender in self.heard if sender != UNNAMED or surveyed == UNNAMED]
        heard.sort(key=lambda sender: (sender != surveyed, sender not in followed, sender))
        if self.choice == "all":
            return heard
        # An injector is always somebody's instrument. Any other sender may be a stranger's phone.
        return [sender for sender in heard if sender == surveyed or is_injector(sender)]

    def _number(self, sender: int) -> int:
        """Return the number by which a sender is known on screen, in tracks and to other programs."""
        if sender in (UNNAMED, self._surveyed()):
            return SURVEYED
        return self._numbers.setdefault(sender, SURVEYED + 1 + len(self._numbers))

    def _forget(self) -> None:
        self.latest = {}
        self._trails = {}

    def _todays_frames(self) -> Frames:
        return {floor.id: floor.frame for floor in self._project.floors.values()}

    def _follow_coordinates(self) -> None:
        """After a new origin or scale, carry along the track that is being recorded, and start the trails afresh."""
        then = {floor: frame for floor, frame in self._frames.items() if floor in self._project.floors}
        change = FrameChange(self._project, then)
        self._frames = self._todays_frames()
        if change.by_floor:
            self._forget()
            if self.recorded:
                rows = np.array(self.recorded, ROW)
                rows["xy"] = change.positions(rows["xy"], rows["floor"])
                rows["radius90"] = change.lengths(rows["radius90"], rows["floor"])
                self.recorded = rows.tolist()

    def _take(self, model: StoredModel, fix: LiveFix) -> None:
        if model != self.model or not (self.tracker and self.context) or fix.sender not in self.tracker.senders:
            return
        context, number = self.context, self._number(fix.sender)
        self.setup_change = difference(context.setup, self._project.setup) or context.changed_channel(fix.channels)
        self.calibration.set_as_surveyed(not self.setup_change and fix.simulated == model.selection.simulated)
        if number == SURVEYED or is_injector(fix.sender):
            self.calibration.own_devices.add(str(fix.sender))
        on_floor = np.array([fix.floor])
        ((x, y),) = context.frame_change.positions(np.array([fix.xy]), on_floor).tolist()
        fix = replace(
            fix,
            xy=(x, y),
            radius90=context.frame_change.lengths(np.array([fix.radius90]), on_floor).item(),
            fits=fix.fits and not self.setup_change,
            jumped=fix.jumped or number not in self.latest,
        )
        row = (fix.time_s, number, fix.xy, fix.floor, fix.radius90, fix.fits, fix.jumped)
        self.latest[number] = fix
        trail = self._trails.setdefault(number, deque())
        trail.append(row)
        while len(trail) > 2 and trail[0][0] < fix.time_s - TRAIL_S:
            trail.popleft()
        self.tracker.smoothing = self.recorded is not None
        if self.recorded is not None:
            self.recorded.append(row)
            if fix.revision:
                revise(self.recorded, number, fix.revision, context.frame_change)
            self._recorded_simulated |= fix.simulated
        if self.listeners and (floor := self._project.floors.get(fix.floor)):
            report = Report(fix, sender_label(number), floor.name, room_at(self._project.site, floor.id, fix.xy))
            for listener in self.listeners:
                listener(report)
