"""Surveying from a phone's browser."""

from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt

from csisurvey.gui.ids import Command, Dock, Stage
from csisurvey.gui.survey.stage import SurveyStage
from csisurvey.gui.window import MainWindow

if TYPE_CHECKING:
    from csisurvey.gui.phone.panel import PhonePanel

SIDE_WIDTH = 440  # room for one more tab's name


class Phone:
    """The panel is made when it is first asked for, so that no saved layout can open it, and with it a port."""

    def __init__(self, window: MainWindow, survey: SurveyStage) -> None:
        self._window = window
        self._survey = survey
        tip = "Survey from a phone: show a QR code for it to scan"
        window.add_action(
            Command.PHONE, "Phone", self._open, tip=tip, stage=Stage.SURVEY, menu=window.menus.tools, icon="cellphone"
        )

    @cached_property
    def panel(self) -> "PhonePanel":
        from csisurvey.gui.phone.panel import PhonePanel  # aiohttp is slow to import

        panel = PhonePanel(self._window, self._survey)
        dock = self._window.add_dock(Dock.PHONE, "Phone", panel)
        dock.hide()
        dock.toggleViewAction().toggled.connect(panel.set_open)
        panel.close_button.clicked.connect(dock.close)
        return panel

    def _open(self) -> None:
        self.panel.set_open(True)
        self._window.show_dock(Dock.PHONE)
        dock = self._window.docks[Dock.PHONE]
        self._window.resizeDocks([dock], [max(dock.width(), SIDE_WIDTH)], Qt.Orientation.Horizontal)
