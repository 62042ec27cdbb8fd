"""The Train stage: the Models dock, VSDL's zones and Compare."""

from csisurvey.gui.train.stage import TrainStage
from csisurvey.gui.window import MainWindow


def install(window: MainWindow) -> TrainStage:
    return TrainStage(window)
