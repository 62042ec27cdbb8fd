"""One transmitter, followed window by window. Live tracking and `locate --track` both go through here."""

from collections.abc import Callable
from typing import NamedTuple

from csisurvey.models.evidence import Evidence
from csisurvey.models.grid import Grid
from csisurvey.models.model import Model
from csisurvey.models.radiomap.familiarity import Verdict
from csisurvey.survey.dataset import Windows
from csisurvey.tracking.calibration.calibrator import Calibrator
from csisurvey.tracking.filter import Tracked, Tracker


class Followed(NamedTuple):
    tracked: Tracked
    evidence: Evidence  # from this window alone
    verdict: Verdict


class Device:
    def __init__(
        self,
        model: Model,
        grid: Grid,
        judge: Callable[[Windows], Verdict],
        tracker: Tracker,
        calibrator: Calibrator | None,
    ) -> None:
        self._calibrator = calibrator  # None where the locator has no radio map
        self._model = model
        self._grid = grid
        self._judge = judge
        self.tracker = tracker

    def follow(self, window: Windows) -> Followed:
        """Take in the device's next window, which is one row of Windows."""
        if self._calibrator is None:
            return self._place(window, window)
        corrected = self._calibrator.correct(window)
        followed = self._place(self._calibrator.guess(window) or corrected, corrected)
        tracked = followed.tracked
        self._calibrator.learn(window, tracked.xy, self.tracker.moved)
        return followed._replace(tracked=tracked._replace(radius90=tracked.radius90 * self._calibrator.widening))

    def _place(self, window: Windows, judged: Windows) -> Followed:
        evidence = self._model.evidence(window, self._grid)
        verdict = self._judge(judged)
        return Followed(self.tracker.update(window, evidence, verdict.strangeness), evidence, verdict)
