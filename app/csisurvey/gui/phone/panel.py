"""The Phone tab: a choice of network, and the QR code. The server runs only while this is open."""

from io import BytesIO

import segno
from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QApplication, QHBoxLayout, QLabel, QVBoxLayout, QWidget

from csisurvey.capture.network import LOOPBACK
from csisurvey.errors import SurveyError
from csisurvey.gui import style
from csisurvey.gui.phone.session import PhoneSession
from csisurvey.gui.survey.stage import SurveyStage
from csisurvey.gui.widgets import button, list_networks, narrow_combo_box
from csisurvey.gui.window import MainWindow

QR_PIXELS = 260
NOT_ENCRYPTED = (
    "The link is not encrypted. Whoever sees this code, or listens on this network, can see the plan and change "
    "the captures until you stop."
)


class PhonePanel(QWidget):
    def __init__(self, window: MainWindow, survey: SurveyStage) -> None:
        super().__init__()
        self._window = window
        self._survey = survey
        self._open = False
        self.session: PhoneSession | None = None
        self.network = narrow_combo_box("The address at which the phone reaches this computer")
        self.code = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.code.setAccessibleName("QR code")
        self.status = style.plain_label()
        self.status.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.copy_button = button("Copy link", "Copy what the QR code holds, to open it in any browser", self._copy)
        self.close_button = button("Stop and close", "Disconnect every phone. This code then stops working")
        buttons = QHBoxLayout()
        buttons.addWidget(self.copy_button)
        buttons.addWidget(self.close_button)
        column = QVBoxLayout(self)
        column.addWidget(_heading("1. Choose the network that the phone is on"))
        column.addWidget(self.network)
        column.addSpacing(10)
        column.addWidget(_heading("2. Scan the code with the phone's camera"))
        column.addWidget(self.code)
        column.addWidget(self.status)
        column.addSpacing(10)
        column.addLayout(buttons)
        column.addWidget(style.plain_label(NOT_ENCRYPTED))
        column.addStretch()
        self.network.activated.connect(self._listen)
        window.workspace.closing.connect(self._stop)

    def set_open(self, is_open: bool) -> None:
        """Each opening starts on loopback."""
        if is_open == self._open:
            return
        self._open = is_open
        if is_open:
            list_networks(self.network)
            self._listen()
        else:
            self._stop()

    def _listen(self) -> None:
        address = self.network.currentData()
        if self.session and self.session.server.web.address == address:
            return
        self._stop()
        try:
            self.session = PhoneSession(self._window, self._survey, address)
        except SurveyError as error:
            self.status.setText(str(error))
            return
        self.session.phones_changed.connect(self._show_status)
        self.code.setPixmap(_qr_code(self.session.server.link, faint=address == LOOPBACK))
        self.copy_button.setEnabled(True)
        self._show_status(0)

    def _stop(self) -> None:
        if self.session:
            self.session.close()
        self.session = None
        self.code.clear()
        self.copy_button.setEnabled(False)

    def _show_status(self, phones: int) -> None:
        assert self.session
        web = self.session.server.web
        if phones:
            text = "A phone is connected." if phones == 1 else f"{phones} phones are connected."
        elif web.address != LOOPBACK:
            text = f"Waiting for a phone. If its page does not load, allow TCP port {web.port} in the firewall."
        elif self.network.count() > 1:
            text = "No phone can reach this yet. Choose a network above."
        else:
            text = "This computer is on no network. Join the phone's, then open this panel again."
        self.status.setText(text)

    def _copy(self) -> None:
        assert self.session
        QApplication.clipboard().setText(self.session.server.link)


def _heading(text: str) -> QLabel:
    label = style.plain_label(text)
    label.setStyleSheet("font-weight: bold")
    return label


def _qr_code(text: str, faint: bool) -> QPixmap:
    """Black on white in either theme, since some cameras read nothing else. Faint is for a code of no use yet."""
    code, file, pixmap = segno.make_qr(text), BytesIO(), QPixmap()
    code.save(file, kind="png", dark="#d3d8de" if faint else "black", scale=QR_PIXELS // code.symbol_size()[0])
    pixmap.loadFromData(file.getvalue())
    return pixmap
