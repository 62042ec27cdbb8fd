"""Commands that change the simulator's hardware, to show what tracking makes of another day."""

from functools import partial

from csisurvey.gui.ids import Command
from csisurvey.gui.window import MainWindow


class LaterDay:
    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._workspace = window.workspace
        add = partial(window.add_action, menu=window.menus.tools)
        tip = "Swap the simulated device for a weaker one, and restart the simulated receivers"
        self._later = add(Command.LATER_DAY, "A later day", self._go_later, tip=tip)
        tip = "Bring back the simulated device and receivers as they were surveyed"
        self._back = add(Command.SURVEY_DAY, "Back to survey day", self._go_back, tip=tip)
        tip = "Let the person who carries the simulated device shadow the receivers behind them"
        self._body = add(Command.BODY, "Carrier's body", self._switch_body, tip=tip, checkable=True)
        self._workspace.simulator_changed.connect(self._follow_simulator)
        self._follow_simulator()

    def _go_later(self) -> None:
        if simulator := self._workspace.simulator:
            simulator.later_day()
            self._follow_simulator()
            weaker_db = -simulator.devices[0].power_db
            self._window.banner.tell(
                f"A later day: the device is {weaker_db:.0f} dB weaker, and the receivers were restarted. "
                "Let it wander, and the tracker learns the change."
            )

    def _go_back(self) -> None:
        if simulator := self._workspace.simulator:
            simulator.survey_day()
            self._follow_simulator()
            self._window.banner.tell("The device and the receivers are as they were on survey day.")

    def _switch_body(self) -> None:
        if simulator := self._workspace.simulator:
            simulator.body = self._body.isChecked()

    def _follow_simulator(self) -> None:
        simulator = self._workspace.simulator
        for action in (self._later, self._back, self._body):
            action.setVisible(simulator is not None)
        if simulator:
            self._back.setEnabled(not simulator.is_survey_day)
            self._body.setChecked(simulator.body)
