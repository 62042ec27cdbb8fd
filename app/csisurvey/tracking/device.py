"""One transmitter, followed window by window. Live tracking and `locate --track` both go through here."""

from collections.abc import Callable
from typing import NamedTuple

from csisurvey.models.evidence import Evidence
from csisurvey.models.grid import Grid
from csisurvey.models.model import Model
from csisurvey.models.radiomap.familiarity import Verdict
from csisurvey.survey.dataset import Windows
from csisurvey.tracking.calibration.calibrator import Calibrator
from csisurvey.tracking.faults.fault import Fault
from csisurvey.tracking.faults.watch import ReceiverWatch
from csisurvey.tracking.filter import Tracked, Tracker


class Followed(NamedTuple):
    tracked: Tracked
    evidence: Evidence  # from this window alone
    verdict: Verdict
    faults: tuple[Fault, ...] = ()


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

    def follow(self, window: Windows) -> Followed:
        """Take in the device's next window, which is one row of Windows."""
        calibrator, watch = self._calibrator, self._watch
        if calibrator is None or watch is None:
            return self._place(window, window)
        sound = watch.without_faulty(window)
        corrected = calibrator.correct(sound)
        followed = self._place(calibrator.guess(sound) or corrected, corrected)
        tracked = followed.tracked
        calibrator.learn(sound, tracked.xy, self.tracker.moved)
        watch.observe(window, tracked.xy)
        fits = tracked.fits and not watch.most_are_wrong
        tracked = tracked._replace(radius90=tracked.radius90 * calibrator.widening, fits=fits)
        return followed._replace(tracked=tracked, faults=watch.faults)

    def _place(self, window: Windows, judged: Windows) -> Followed:
        evidence = self._model.evidence(window, self._grid)
        verdict = self._judge(judged)
        return Followed(self.tracker.update(window, evidence, verdict.strangeness), evidence, verdict)
