"""Transmitters, followed window by window. Live tracking and `locate --track` both go through here.

Each window is first placed, which must be prompt, and then learned from, which may wait or be left out.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from csisurvey.models.evidence import Evidence
from csisurvey.models.grid import Grid
from csisurvey.models.model import Model
from csisurvey.models.radiomap.familiarity import Verdict
from csisurvey.survey.dataset import Windows
from csisurvey.tracking.calibration.calibrator import Calibrator
from csisurvey.tracking.faults.agreement import Pause, no_pause
from csisurvey.tracking.faults.fault import Fault
from csisurvey.tracking.faults.watch import ReceiverWatch
from csisurvey.tracking.filter import Tracked, Tracker, track


class Placement(NamedTuple):
    tracked: Tracked
    evidence: Evidence  # from this window alone
    verdict: Verdict
    faults: tuple[Fault, ...] = ()


class _Prepared(NamedTuple):
    """One window at each stage of its correction. A stage that changes nothing is the same object as the last."""

    arrived: Windows
    sound: Windows  # without the faulty receivers
    corrected: Windows  # by the calibration that is trusted: this is judged
    placed: Windows  # by the likeliest calibration


class Device:
    def __init__(
        self,
        model: Model,
        grid: Grid,
        judge: Callable[[Windows], Verdict],
        tracker: Tracker,
        calibrator: Calibrator | None,
        watch: ReceiverWatch | None,
    ) -> None:
        # Both are None where the locator has no radio map.
        self._calibrator = calibrator
        self._watch = watch
        self._model = model
        self._grid = grid
        self._judge = judge
        self.tracker = tracker
        self._unlearned: tuple[_Prepared, np.ndarray] | None = None  # the latest window, and its fix
        self._moved = False  # since it last learned
        self._whole_changes = 0  # the calibrator's count, when it last learned

    def follow(self, window: Windows) -> Placement:
        """Take in the device's next window, which is one row of Windows."""
        (placement,) = Device.place([self], [window])
        self.learn()
        return placement

    @staticmethod
    def place(devices: "Sequence[Device]", windows: Sequence[Windows]) -> list[Placement]:
        """Place the next window of each of some devices of one locator. Together, each takes about half as long."""
        first = devices[0]
        prepared = list(map(Device._prepare, devices, windows))
        placed = _joined([each.placed for each in prepared])
        verdict = first._judge_all(prepared, placed)
        evidence = first._model.evidence(placed, first._grid)
        fixes = track([device.tracker for device in devices], placed, evidence, verdict.strangeness)
        return [
            device._finish(prepared[row], Placement(fixes[row], evidence.row(row), verdict.row(row)))
            for row, device in enumerate(devices)
        ]

    @property
    def can_learn(self) -> bool:
        """Whether it has placed a window since it last learned."""
        return self._unlearned is not None

    def learn(self, thorough: bool = True, pause: Pause = no_pause) -> None:
        """Calibrate from the window that was placed last.

        Only if `thorough` does it keep many places, and watch the receivers for faults. That can take long, so it calls
        `pause` every few milliseconds, which may place further windows of any device.
        """
        if not (self._unlearned and self._calibrator and self._watch):
            return
        (window, xy), moved = self._unlearned, self._moved
        self._unlearned, self._moved = None, False
        self._calibrator.learn(window.sound, xy, moved, thorough)
        # The watch fits one set of offsets to all its places, so a change among them looks like a moved receiver.
        if not thorough or self._whole_changes != self._calibrator.whole_changes:
            self._whole_changes = self._calibrator.whole_changes
            self._watch.forget_places()
        if thorough:
            self._watch.observe(window.arrived, xy, pause)

    def _prepare(self, window: Windows) -> _Prepared:
        if not (self._calibrator and self._watch):
            return _Prepared(window, window, window, window)
        sound = self._watch.without_faulty(window)
        corrected = self._calibrator.correct(sound)
        return _Prepared(window, sound, corrected, self._calibrator.guess(sound) or corrected)

    def _judge_all(self, prepared: Sequence[_Prepared], placed: Windows) -> Verdict:
        """Judge the corrected windows. Most are as they are `placed`, and the radio map keeps its reading of those."""
        guessed = [row for row, each in enumerate(prepared) if each.placed is not each.corrected]
        if not guessed:
            return self._judge(placed)
        of_guessed = self._judge(_joined([prepared[row].corrected for row in guessed]))
        if len(guessed) == len(prepared):
            return of_guessed
        verdict = self._judge(placed)
        verdict.strangeness[guessed], verdict.suspect[guessed] = of_guessed
        return verdict

    def _finish(self, window: _Prepared, placement: Placement) -> Placement:
        """Keep a window to learn from, and add to its fix what has been learned before."""
        if not (self._calibrator and self._watch):
            return placement
        tracked = placement.tracked
        self._unlearned = window, tracked.xy
        self._moved |= self.tracker.moved
        fits = tracked.fits and not self._watch.most_are_wrong
        tracked = tracked._replace(radius90=tracked.radius90 * self._calibrator.widening, fits=fits)
        return placement._replace(tracked=tracked, faults=self._watch.faults)


def _joined(windows: Sequence[Windows]) -> Windows:
    if len(windows) == 1:
        return windows[0]
    ages = [each.age_s for each in windows if each.age_s is not None]
    return Windows(
        np.concatenate([each.csi for each in windows]),
        np.concatenate([each.online for each in windows]),
        np.concatenate([each.time_s for each in windows]),
        np.concatenate(ages) if len(ages) == len(windows) else None,
    )
