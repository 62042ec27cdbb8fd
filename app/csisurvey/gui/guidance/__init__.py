"""What the radio map tells a surveyor at work: the error so far, where to go next, whether an old survey holds."""

from typing import NamedTuple

from csisurvey.gui.guidance.checking import SurveyCheck
from csisurvey.gui.guidance.estimate import LiveEstimate
from csisurvey.gui.guidance.next_points import NextPoints
from csisurvey.gui.window import MainWindow


class Guidance(NamedTuple):
    estimate: LiveEstimate
    next_points: NextPoints
    checking: SurveyCheck


def install(window: MainWindow) -> Guidance:
    window.menus.tools.addSeparator()
    estimate = LiveEstimate(window)
    return Guidance(estimate, NextPoints(window, estimate), SurveyCheck(window))
