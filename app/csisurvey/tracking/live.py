"""Live tracking: a thread that turns the newest packets into fixes. It also loads the model, which may need torch."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from threading import Event, Thread

from threadpoolctl import threadpool_limits

from csisurvey.capture.hub import Hub
from csisurvey.capture.playback import Playback
from csisurvey.capture.routing import playback_of
from csisurvey.errors import SurveyError
from csisurvey.tracking.calibration.state import SharedCalibration
from csisurvey.tracking.device import Device
from csisurvey.tracking.follower import Follower, LiveFix, as_recorded
from csisurvey.tracking.locator import Locator
from csisurvey.tracking.turns import Turns

IDLE_S = 0.1  # the longest wait before a change of senders, or a stop, is noticed
GATHER_S = 0.003  # after one receiver has delivered, the others usually do within this; longer delays every fix
UNUSABLE_S = 1.0  # between looks at a sender whose packets were unusable, in case it has gone
CROWD = 50  # senders, beyond which two fixes a second for each take over a third of the time
FORGET_SENDER_S = 60.0  # a sender that is followed again sooner carries on with its track

log = logging.getLogger(__name__)


class _Stopped(Exception):
    """Ends the thread, even from within a step of learning."""


class LiveTracker:
    """Runs a locator on a hub. `load` and `deliver` are called on its thread; any thread may read its attributes."""

    def __init__(
        self,
        hub: Hub,
        load: Callable[[], Locator],
        deliver: Callable[[LiveFix], object],
        senders: Sequence[int] = (),
        calibration: SharedCalibration | None = None,
    ) -> None:
        self.senders = tuple(senders)  # whom to follow; replace it at any time
        self.smoothing = False  # whether fixes bring revisions; set it at any time
        self.locator: Locator | None = None  # None while it loads
        self.error = ""  # why the thread has ended
        self.unusable = False  # packets arrive, but not of the kind that was surveyed
        self._hub = hub
        self._deliver = deliver
        self._calibration = calibration or SharedCalibration()
        self._stop = Event()
        self._thread = Thread(target=self._run, args=(load,), name="tracker", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Deliver no more fixes. It returns at once, though a model may still be loading."""
        self._stop.set()

    def close(self) -> None:
        self.stop()
        self._thread.join()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def _run(self, load: Callable[[], Locator]) -> None:
        try:
            self.locator = load()
            # For the whole process. Spare threads spin while a model trains, and made a fix ten times as slow.
            threadpool_limits(1)
            _Rounds(self, self.locator, self._hub, self._deliver, self._calibration, self._stop).run()
        except _Stopped:
            pass
        except SurveyError as error:
            self.error = str(error)
        except Exception as error:  # a dot that froze without a word would be worse
            log.exception("Tracking failed")
            self.error = f"Tracking stopped on an unexpected error: {error!r}"
        finally:
            self._hub.follow(self, ())


class _Rounds:
    """The work of a tracker's thread. Each round places the windows that are due together; learning fills the gaps."""

    def __init__(
        self,
        tracker: LiveTracker,
        locator: Locator,
        hub: Hub,
        deliver: Callable[[LiveFix], object],
        calibration: SharedCalibration,
        stop: Event,
    ) -> None:
        self._tracker = tracker
        self._locator = locator
        self._hub = hub
        self._deliver = deliver
        self._live_calibration = self._calibration = calibration
        self._stop = stop
        self._turns = Turns()
        self._senders: tuple[int, ...] = ()
        self._followers: dict[int, Follower] = {}  # by sender, with some that were followed lately
        self._waiting: set[int] = set()  # senders that may have a new window
        self._playback: Playback | None = None
        self._version = -1  # of the hub's packets, when they were last counted
        self._unusable_at = -math.inf
        self._learning_since = 0.0

    def run(self) -> None:
        self._place_until(lambda: bool(self._able_to_learn()))
        # The search for swapped receivers needs this sooner or later, and would hold up every device to import it.
        importing = Thread(target=import_module, args=("scipy.optimize",), name="import")
        importing.start()
        try:
            self._learn_in_turn()
        finally:
            importing.join()

    def _learn_in_turn(self) -> None:
        while True:
            self._place_until(lambda: bool(self._able_to_learn()))
            self._learning_since = time.monotonic()
            sender, thorough = self._turns.next_to_learn(self._able_to_learn(), self._learning_since)
            self._followers[sender].device.learn(thorough, self._pause)
            self._turns.learned(self._learning_since, time.monotonic())

    def _able_to_learn(self) -> list[int]:
        return [sender for sender in self._senders if self._followers[sender].device.can_learn]

    def _pause(self) -> None:
        """Go on with the fixes in the middle of a device's learning, until that has its next turn."""
        self._turns.learned(self._learning_since, time.monotonic())
        self._place_until(lambda: True)
        self._learning_since = time.monotonic()

    def _place_until(self, can_learn: Callable[[], bool]) -> None:
        """Make fixes as they fall due. Return once it is learning's turn, and it has something to do."""
        while not self._stop.is_set():
            now = time.monotonic()
            self._take_up_changes(now)
            self._find_waiting(now)
            due = self._turns.next_to_place(self._waiting, now)
            if self._turns.may_learn(now, bool(due)) and can_learn():
                return
            if due:
                self._place(due)
                continue
            wake_at = [now + IDLE_S, *map(self._turns.ready_at, self._waiting)]
            if can_learn():
                wake_at.append(self._turns.learning_at)
            if self._hub.wait(self._version, min(wake_at) - now) != self._version:
                self._stop.wait(GATHER_S)
        raise _Stopped

    def _take_up_changes(self, now: float) -> None:
        """Follow the senders that are wanted now, from the source that feeds the nodes now."""
        senders = self._tracker.senders
        cut_before = self._playback.cut if self._playback else None
        self._playback = playback_of(self._hub.routes())
        cut = self._playback.cut if self._playback else None
        if cut is not cut_before:
            # A replay starts each track afresh. Its hardware is another day's, so it has a calibration of its own.
            self._followers = {}
            self._calibration = SharedCalibration() if self._playback else self._live_calibration
        elif senders == self._senders:
            return
        self._hub.follow(self._tracker, senders)
        forgotten = time.time() - FORGET_SENDER_S
        lately = {sender: each for sender, each in self._followers.items() if each.time_s > forgotten}
        self._followers = lately | {
            sender: self._followers.get(sender) or Follower(self._locator, sender, self._calibration)
            for sender in senders
        }
        for follower in self._followers.values():
            follower.device.tracker.set_crowded(len(senders) > CROWD)
        self._senders = senders
        self._turns.follow(senders, now)
        self._waiting = set()
        self._version = -1
        self._report_unusable()

    def _find_waiting(self, now: float) -> None:
        if (version := self._hub.wait(self._version, 0)) != self._version:
            self._version = version
            awaited = {sender: self._followers[sender].awaited for sender in self._senders}
            self._waiting |= self._hub.with_new_packets(awaited)
        if self._tracker.unusable and now > self._unusable_at + UNUSABLE_S:
            self._unusable_at = now
            self._waiting.update(sender for sender in self._senders if self._followers[sender].newest.unusable)

    def _place(self, senders: list[int]) -> None:
        began = time.monotonic()
        self._waiting.difference_update(senders)
        looks = [(follower, *follower.look(self._hub)) for follower in map(self._followers.__getitem__, senders)]
        self._report_unusable()
        found = [(follower, heard, window) for follower, heard, window in looks if window]
        if not found or self._replay_has_moved_on():
            return
        followers, heard, windows = zip(*found, strict=True)
        devices = [follower.device for follower in followers]
        placed = Device.place(devices, [as_recorded(window, self._playback) for window in windows])
        for follower, its_heard, placement in zip(followers, heard, placed, strict=True):
            fix = follower.fix(its_heard, placement, self._tracker.smoothing)
            if not self._stop.is_set():
                self._deliver(fix)
        moved = {follower.sender: follower.device.tracker.moved for follower in followers}
        self._turns.placed(moved, began, time.monotonic())

    def _replay_has_moved_on(self) -> bool:
        """Say whether it has, since the round began. Its end does not count, or its last window would be lost."""
        playback = playback_of(self._hub.routes())
        if playback and self._playback and playback.state == "ended":
            return playback.cut is not self._playback.cut
        return playback is not self._playback

    def _report_unusable(self) -> None:
        self._tracker.unusable = any(self._followers[sender].newest.unusable for sender in self._senders)
