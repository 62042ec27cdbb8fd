"""The dialogs that set up sources and the radios. Each opens as soon as it is made."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QDialogButtonBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from csisurvey.capture import feitcsi
from csisurvey.capture.forwarder import PORT
from csisurvey.capture.network import LOOPBACK, UDP_PORT, TcpSource, save_forwarder
from csisurvey.capture.serialport import BAUD, usb_ports
from csisurvey.errors import SurveyError
from csisurvey.gui import dialogs, folders, style
from csisurvey.gui.form import Form
from csisurvey.gui.widgets import button, list_networks
from csisurvey.survey.choices import change_setup
from csisurvey.survey.items import Setup
from csisurvey.survey.project import Project

FORM_WIDTH = 560  # room for a shell command
FORMAT_NAMES = {"NOHT": "802.11a or g (NOHT)", "HT": "802.11n (HT)", "VHT": "802.11ac (VHT)", "HESU": "802.11ax (HESU)"}
WIDTH_NAMES = {"40": "40 MHz, second channel above", "HT40-": "40 MHz, second channel below"}


class ShellCommand(QWidget):
    """A shell command, and a button that copies it."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.line = QLineEdit(readOnly=True)
        self.set_text(text)
        self.line.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        copy = button("Copy", "Copy the command", lambda: QApplication.clipboard().setText(self.line.text()))
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.line)
        row.addWidget(copy)

    def set_text(self, text: str) -> None:
        self.line.setText(text)
        self.line.setCursorPosition(0)
        self.line.setToolTip(style.plain_tip(text))


class NetworkDialog(Form):
    def __init__(self, parent: QWidget, listen: Callable[[str, int, bool], object]) -> None:
        def start() -> None:
            listen(self.network.currentData(), self.port.value(), self.kind.currentIndex() == 1)

        super().__init__(parent, "Receivers on the network", width=FORM_WIDTH)
        self.network = QComboBox()
        self.kind = QComboBox()
        self.port = QSpinBox(minimum=1, maximum=65535, value=PORT)
        list_networks(self.network)
        self.kind.addItems(["The forwarder, for a 5300 or Nexmon, or log_to_server (TCP)", "csiread's datagrams (UDP)"])
        self.kind.currentIndexChanged.connect(lambda udp: self.port.setValue(UDP_PORT if udp else PORT))
        self.note("Choose the network that the receivers are on. Nothing enters the survey until you accept it.")
        self.rows.addRow("Network", self.network)
        self.rows.addRow("Receivers run", self.kind)
        self.rows.addRow("Port", self.port)
        self.ask("Listen", start)


class ForwarderDialog(Form):
    """What to run on a receiver. With `script`, the forwarder is saved there already, for a card in this machine."""

    def __init__(self, parent: QWidget, source: TcpSource, script: Path | None = None) -> None:
        super().__init__(parent, "Connect a receiver", width=FORM_WIDTH + 80)
        self._source = source
        self._script = str(script or "forwarder.py")
        self.command = ShellCommand(source.command(self._script))
        if script:
            self.note("Reading the card needs root, and this window should not have it. Run this in a terminal:")
        else:
            save = button("Save forwarder…", "One file, for Python 3.4 or later", self._ask_where)
            self.hardware = QComboBox()
            self.hardware.addItems(["Intel 5300", "Nexmon, as on a Raspberry Pi"])
            self.hardware.currentIndexChanged.connect(self._show_commands)
            self.rows.addRow("The receiver has", self.hardware)
            self.note("Save the forwarder, copy it to each receiver, and run this there:")
            self.buttons.addButton(save, QDialogButtonBox.ButtonRole.ActionRole)
        self.rows.addRow(self.command)
        if not script and source.key:
            self.note("The file holds this project's key, by which its receivers are known. Keep it private.")
        if not script and source.host == LOOPBACK:
            self.note("Only this machine can connect. For other machines, add a source on their network.")
        self.note("The receiver then appears in the Receivers panel under its host name. Accept it there.")
        if not script:
            self._without_python = self.note("")
            self._show_commands()
        self.tell()

    def _show_commands(self) -> None:
        nexmon, address = self.hardware.currentIndex() == 1, f"{self._source.host} {self._source.port}"
        self.command.set_text(self._source.command(self._script, nexmon))
        other = f"tcpdump -i wlan0 -U -w - dst port 5500 | nc {address}" if nexmon else f"./log_to_server {address}"
        self._without_python.setText(f"Or leave the receiver as it is, and run:\nsudo {other}")

    def _ask_where(self) -> None:
        dialogs.choose_file(
            self, "Save the forwarder", "Python (*.py)", self._save, folders.proposed() / "forwarder.py"
        )

    def _save(self, path: Path) -> None:
        save_forwarder(path, self._source.key)
        self._script = path.name
        self._show_commands()


class SerialDialog(Form):
    def __init__(self, parent: QWidget, connect: Callable[[str, int], object]) -> None:
        def start() -> None:
            if not self.port.currentText().strip():
                raise SurveyError("Plug the board in, or type its port.")
            connect(self.port.currentText().strip(), self.baud.value())

        super().__init__(parent, "ESP32 on a serial port", width=FORM_WIDTH)
        self.port = QComboBox(editable=True)
        self.port.addItems(usb_ports())
        self.baud = QSpinBox(minimum=9600, maximum=12_000_000, value=BAUD)
        self.note("The board must run esp-csi's csi_recv or ESP32-CSI-Tool. Close any serial monitor first.")
        self.rows.addRow("Port, such as /dev/ttyUSB0", self.port)
        self.rows.addRow("Baud rate", self.baud)
        self.ask("Connect", start)


class FeitCsiDialog(Form):
    def __init__(self, parent: QWidget, connect: Callable[[str, feitcsi.Tuning, int], object]) -> None:
        super().__init__(parent, "FeitCSI on an AX200 or AX210", width=FORM_WIDTH)
        usual = feitcsi.Tuning()
        self.port = QSpinBox(minimum=1, maximum=65535, value=feitcsi.PORT)
        self.frequency = QSpinBox(minimum=2412, maximum=7115, singleStep=5, suffix=" MHz", value=usual.frequency_mhz)
        self.format = QComboBox()
        self.channel_width = QComboBox()
        self.sender_command = ShellCommand("")
        for name, title in FORMAT_NAMES.items():
            self.format.addItem(title, name)
        self.format.setCurrentIndex(self.format.findData(usual.format))
        self._offer_widths()
        self.format.currentIndexChanged.connect(self._offer_widths)
        self.channel_width.currentIndexChanged.connect(self._show_command)
        self.frequency.valueChanged.connect(self._show_command)
        self.note(f"On the receiver, run “{feitcsi.START_COMMAND}”. It takes over the Wi-Fi, so use Ethernet.")
        self.host = self.field("Receiver", example=f"its name or address; {LOOPBACK} for this machine")
        self.rows.addRow("Port", self.port)
        self.rows.addRow("Frequency", self.frequency)
        self.rows.addRow("Packet format", self.format)
        self.rows.addRow("Channel width", self.channel_width)
        self.note("It measures only this format and width. To send such packets from a second card:")
        self.rows.addRow(self.sender_command)
        self.ask("Connect", lambda: connect(self.host.text().strip(), self._tuning(), self.port.value()))

    def _tuning(self) -> feitcsi.Tuning:
        return feitcsi.Tuning(self.frequency.value(), self.channel_width.currentData(), self.format.currentData())

    def _offer_widths(self) -> None:
        chosen = self.channel_width.currentData()
        with QSignalBlocker(self.channel_width):
            self.channel_width.clear()
            for width in feitcsi.WIDTHS_BY_FORMAT[self.format.currentData()]:
                self.channel_width.addItem(WIDTH_NAMES.get(width, f"{width} MHz"), width)
            self.channel_width.setCurrentIndex(max(self.channel_width.findData(chosen), 0))
        self._show_command()

    def _show_command(self) -> None:
        try:
            self.sender_command.set_text(self._tuning().sender_command())
        except SurveyError:  # Connect says why
            self.sender_command.set_text("")


class SetupDialog(Form):
    def __init__(self, parent: QWidget, project: Project, reported_channel: int = 0) -> None:
        super().__init__(parent, "Radio set-up", width=FORM_WIDTH)
        self._project = project
        setup = project.options.setup
        self.carried = QComboBox()
        self.channel_width = QComboBox()
        self.carried.addItem("A transmitter, heard by fixed receivers", "transmitter")
        self.carried.addItem("A receiver, which hears fixed access points", "receiver")
        self.carried.setCurrentIndex(self.carried.findData(setup.carried))
        for mhz in dict.fromkeys((0, 20, 40, 80, 160, setup.width_mhz or 0)):
            self.channel_width.addItem(f"{mhz} MHz" if mhz else "Unknown", mhz)
        self.channel_width.setCurrentIndex(self.channel_width.findData(setup.width_mhz or 0))
        self.channel = QSpinBox(maximum=233, value=reported_channel or setup.channel or 0)
        self.device = QLineEdit(setup.device, maxLength=200, placeholderText="such as: grey ThinkPad, lid open")
        self.held_at = QDoubleSpinBox(maximum=20, singleStep=0.1, suffix=" m")
        self.held_at.setValue(setup.height_m or 0)
        for number in (self.channel, self.held_at):
            number.setSpecialValueText("Unknown")
        self.rows.addRow("You carry", self.carried)
        self.rows.addRow("Channel, as reported" if reported_channel else "Channel", self.channel)
        self.rows.addRow("Channel width", self.channel_width)
        self.rows.addRow("Carried device", self.device)
        self.rows.addRow("Its height", self.held_at)
        self.note("Each new capture records this. Captures whose set-ups differ are never trained on together.")
        self.ask("Save", self._save)

    def _save(self) -> None:
        setup = Setup(
            self.carried.currentData(),
            self.channel.value() or None,
            self.channel_width.currentData() or None,
            self.device.text().strip(),
            self.held_at.value() or None,
        )
        with self._project.edit("Change set-up") as edit:
            change_setup(edit, setup)
