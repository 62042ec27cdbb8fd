"""The Survey stage."""

from csisurvey.gui.survey.stage import SurveyStage
from csisurvey.gui.window import MainWindow


def install(window: MainWindow) -> SurveyStage:
    return SurveyStage(window)
