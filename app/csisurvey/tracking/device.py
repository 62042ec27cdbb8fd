"""One transmitter, followed window by window. Live tracking and `locate --track` both go through here."""

from collections.abc import Callable
from typing import NamedTuple

from csisurvey.models.evidence import Evidence
from csisurvey.models.grid import Grid
from csisurvey.models.model import Model
from csisurvey.models.radiomap.familiarity import Verdict
from csisurvey.survey.dataset import Windows
from csisurvey.tracking.filter import Tracked, Tracker


class Followed(NamedTuple):
    tracked: Tracked
    evidence: Evidence  # from this window alone
    verdict: Verdict


class Device:
    def __init__(self, model: Model, grid: Grid, judge: Callable[[Windows], Verdict], tracker: Tracker) -> None:
        self._model = model
        self._grid = grid
        self._judge = judge
        self.tracker = tracker

    def follow(self, window: Windows) -> Followed:
        """Take in the device's next window, which is one row of Windows."""
        evidence = self._model.evidence(window, self._grid)
        verdict = self._judge(window)
        return Followed(self.tracker.update(window, evidence, verdict.strangeness), evidence, verdict)
