"""Live tracking of a project: whom to follow, their latest fixes in today's coordinates, and who is told."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from csisurvey.capture.hub import Hub
from csisurvey.capture.routing import playback_of
from csisurvey.errors import SurveyError
from csisurvey.site.layout import Shape
from csisurvey.survey.frames import FrameChange
from csisurvey.survey.items import Frames, StoredModel, StoredTrack
from csisurvey.survey.project import Project
from csisurvey.survey.setups import difference
from csisurvey.tracking.announcer import Announcer
from csisurvey.tracking.context import ModelContext
from csisurvey.tracking.faults.fault import Fault
from csisurvey.tracking.followed import SURVEYED, UNNAMED, Choice, Followed
from csisurvey.tracking.follower import LiveFix
from csisurvey.tracking.live import LiveTracker
from csisurvey.tracking.loading import load_locator, passage_ends
from csisurvey.tracking.locator import Locator
from csisurvey.tracking.recorded import ROW, TRAIL_S, Sighting, Track, revise
from csisurvey.tracking.remembered import CalibrationStore, InProject, RememberedCalibration
from csisurvey.tracking.rough import as_heard, is_rough

MISFIT_CAUSES = (
    "With another device or restarted receivers, walk about ten metres. "
    "Otherwise, is it in an unsurveyed room, or has the channel changed or a receiver moved?"
)


class TrackingSession:
    """Every method runs on the owner's thread.

    Fixes are made on the tracker's thread, which calls `hand_over` with work for the owner's thread to run. The owner
    calls `run` after each change to the project, and `listen` a few times a second.
    """

    def __init__(
        self,
        project: Project,
        hub: Hub,
        hand_over: Callable[[Callable[[], None]], object],
        calibration_store: CalibrationStore | None = None,
    ) -> None:
        self._project = project
        self._hub = hub
        self._hand_over = hand_over
        self.model: StoredModel | None = None
        self.context: ModelContext | None = None
        self.tracker: LiveTracker | None = None
        self.calibration = RememberedCalibration(calibration_store or InProject(project))
        self.followed = Followed()
        self.announcer = Announcer(project.site)
        self.recorded: list[tuple] | None = None  # rows of ROW, while recording
        self.latest: dict[int, LiveFix] = {}  # by the sender's number
        self.setup_change = ""  # how the set-up in force differs from the model's
        self._stated_change = ""  # the part of that which the project itself states
        self._trails: dict[int, deque[tuple]] = {}
        self._frames = self._todays_frames()  # that `recorded` is in
        self._passage_ends: list[Shape] = []  # that the tracker was started with
        self._ending: list[LiveTracker] = []
        self._load_error = ""
        self._recorded_simulated = False

    @property
    def error(self) -> str:
        return self.tracker.error if self.tracker else self._load_error

    @property
    def rough(self) -> bool:
        """Whether fixes come from path loss alone, with no survey."""
        return is_rough(self.model)

    @property
    def faults(self) -> tuple[Fault, ...]:
        """The receivers that were faulty at the newest fix."""
        return max(self.latest.values(), key=lambda fix: fix.time_s).faults if self.latest else ()

    @property
    def mismatch(self) -> str:
        """Say why no packet that now arrives can fit the survey, or return an empty string."""
        if self.tracker and self.tracker.unusable:
            return (
                "These packets have another channel width or stream count than the survey's, or lack its signal "
                "levels, so they fit nowhere in it."
            )
        if change := self.setup_change:
            return f"The set-up is not the surveyed one: {change}. Put it back, or survey and train again."
        return ""

    def run(self, model: StoredModel | None, loaded: Locator | None = None) -> None:
        """Track with a model from now on, or with None, stop. The tracker's thread loads it, unless it is `loaded`."""
        self._follow_coordinates()
        self._load_error = ""
        if model and is_rough(model):
            model = as_heard(model, self.model, self._project, self._hub, ())
        try:
            self.context = ModelContext.of(self._project, model) if model else None
            ends = passage_ends(self._project, model) if model else []
            if model != self.model or ends != self._passage_ends:
                self._passage_ends = ends
                self._start(model, loaded)
        except SurveyError as error:
            self._start(None)
            self._load_error = str(error)
        self._stated_change = difference(self.context.setup, self._project.setup) if self.context else ""
        self.announcer.use(self._project.site)
        self._follow_names()
        self.listen()

    def choose(self, choice: Choice) -> None:
        self.followed.choice = choice
        self._forget()
        self.announcer.forget(self.announcer.latest())
        self.listen()

    def listen(self) -> None:
        """Bring the senders that are followed into step with those that are heard."""
        self.announcer.notice_quiet(time.time())
        if not self.tracker:
            return
        if self._project.options.setup.carried == "receiver":  # the senders are then the nodes
            self.followed.hear([])
            self.tracker.senders = (UNNAMED,)
        else:
            replaying = playback_of(self._hub.routes()) is not None
            evident = self._hub.surveyed_sender() if replaying else UNNAMED
            self.followed.hear([status.sender for status in self._hub.senders()], evident)
            wanted = self.followed.wanted(set(self.tracker.senders))
            # A short log can begin and end between two calls, so that its sender is never among those heard.
            may_have_missed = replaying and not (self.followed.heard or wanted)
            self.tracker.senders = self.followed.expected() if may_have_missed else wanted
        self.calibration.save_if_due()
        if self.model and self.rough:
            model = as_heard(self.model, self.model, self._project, self._hub, self.tracker.senders)
            if model != self.model:
                self._start(model)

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
            names = tuple(each for each in self.followed.names.items() if each[0] in track.senders)
            with self._project.edit("Record track") as edit:
                blob = edit.blob(track.to_bytes())
                stored = edit.put(StoredTrack(name, started, blob, self._recorded_simulated, names))
        self.recorded = None
        return stored

    def close(self) -> None:
        self._start(None)
        self._hub.follow(self, ())
        for tracker in self._ending:
            tracker.close()

    def _start(self, model: StoredModel | None, loaded: Locator | None = None) -> None:
        if self.tracker:
            self.tracker.stop()
            self.calibration.save()
            self._ending = [tracker for tracker in (*self._ending, self.tracker) if tracker.running]
        self.model = model
        self.tracker = None
        self._forget()
        if model:
            self.calibration.use(model)
            self.tracker = LiveTracker(
                self._hub,
                lambda: loaded or load_locator(self._project, model),
                lambda fix: self._hand_over(partial(self._take, model, fix)),
                calibration=self.calibration.shared,
            )

    def _follow_names(self) -> None:
        """A device that has lost its name is a stranger again, so nothing more is shown or told of it."""
        followed, project = self.followed, self._project
        before = followed.names
        surveyed = self.context.transmitter if self.context else ()
        followed.use(project.devices.values(), surveyed, bool(self.model and self.model.selection.simulated))
        strangers = before.keys() - followed.names.keys() - {SURVEYED}
        for number in strangers:
            self.latest.pop(number, None)
            self._trails.pop(number, None)
        self.announcer.forget(strangers)
        self.announcer.rename(followed.name)
        self._hub.follow(self, [*followed.named] if self.model else ())  # so that no crowd hides a named device

    def _forget(self) -> None:
        self.latest = {}
        self.setup_change = ""
        self._trails = {}

    def _todays_frames(self) -> Frames:
        return {floor.id: floor.frame for floor in self._project.floors.values()}

    def _follow_coordinates(self) -> None:
        """After a new origin or scale, carry along the last fixes and the recording, and start the trails afresh."""
        then = {floor: frame for floor, frame in self._frames.items() if floor in self._project.floors}
        change = FrameChange(self._project, then)
        self._frames = self._todays_frames()
        if change.by_floor:
            self._forget()
            self.announcer.carry_along(change)
            if self.recorded:
                rows = np.array(self.recorded, ROW)
                rows["xy"] = change.positions(rows["xy"], rows["floor"])
                rows["radius90"] = change.lengths(rows["radius90"], rows["floor"])
                self.recorded = rows.tolist()

    def _take(self, model: StoredModel, fix: LiveFix) -> None:
        if model != self.model or not (self.tracker and self.context) or fix.sender not in self.tracker.senders:
            return
        context, number = self.context, self.followed.number(fix.sender)
        self.setup_change = self._stated_change or context.changed_channel(fix.channels)
        self.calibration.set_as_surveyed(not self.setup_change and fix.simulated == model.selection.simulated)
        if self.followed.is_ours(fix.sender):
            self.calibration.own_devices.add(str(fix.sender))
        fix = replace(
            fix,
            xy=context.frame_change.position(fix.xy, fix.floor),
            radius90=context.frame_change.length(fix.radius90, fix.floor),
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
        self.announcer.announce(number, self.followed.name(number), fix, self.rough)
