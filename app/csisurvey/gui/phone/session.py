"""One run of the phone's server: commands come to the GUI thread, and the survey's state goes back."""

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from csisurvey.gui.phone.control import RemoteControl
from csisurvey.gui.phone.state import SurveyState
from csisurvey.gui.survey.stage import SurveyStage
from csisurvey.gui.window import MainWindow
from csisurvey.service.phone import Command, PhoneServer

PUBLISH_MS = 100  # more often would move the phone's progress bar more smoothly, and use more of a slow link


class PhoneSession(QObject):
    phones_changed = Signal(int)
    _received = Signal(object)

    def __init__(self, window: MainWindow, survey: SurveyStage, address: str) -> None:
        super().__init__(window)
        self.server = PhoneServer(window.workspace.project, address, self._received.emit)
        self._state = SurveyState(window, survey)
        self._control = RemoteControl(window, survey, self._state)
        self._phones = 0
        self._received.connect(self._answer, Qt.ConnectionType.QueuedConnection)
        self._timer = QTimer(self, interval=PUBLISH_MS)
        self._timer.timeout.connect(self._publish)
        self._timer.start()
        self._publish()

    def close(self) -> None:
        self._timer.stop()
        self.server.web.close()
        self._control.let_go()
        self._state.deleteLater()
        self.deleteLater()

    def _answer(self, command: Command) -> None:
        if self._timer.isActive():  # else it was still queued when the server closed
            self.server.answer(command, self._carry_out)

    def _carry_out(self, command: Command) -> None:
        self._control.carry_out(command)
        self._publish()  # before the answer, so that the phone never shows a moment without either

    def _publish(self) -> None:
        channel = self.server.channel
        if survey := self._state.survey_if_changed():
            channel.retain("survey", survey)
        channel.retain("status", self._state.status())
        if channel.readers != self._phones:
            self._phones = channel.readers
            self.phones_changed.emit(self._phones)
