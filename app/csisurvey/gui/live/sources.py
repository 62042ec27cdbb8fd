"""Adding and removing the window's sources of live packets."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import cast

from msgspec.structs import replace
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMenu

from csisurvey.capture.card import NeedsRoot
from csisurvey.capture.feitcsi import Tuning
from csisurvey.capture.forwarder import PORT
from csisurvey.capture.network import LOOPBACK, TcpSource, UdpSource, save_forwarder
from csisurvey.capture.settings import (
    CardSettings,
    FeitCsiSettings,
    FollowSettings,
    SerialSettings,
    SourceSettings,
    TcpSettings,
    UdpSettings,
)
from csisurvey.capture.simulator import Simulator
from csisurvey.capture.source import Source
from csisurvey.errors import SurveyError
from csisurvey.gui import dialogs, folders
from csisurvey.gui.ids import Command, Dock
from csisurvey.gui.live.forms import FeitCsiDialog, ForwarderDialog, NetworkDialog, SerialDialog
from csisurvey.gui.live.replays import Replays
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import Floor, Node, Shape
from csisurvey.survey import live, saved_sources

KEY_CHECK_MS = 1000  # how soon a receiver that has proved the key stops being accepted by its IP address


class Sources:
    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._workspace = window.workspace
        self._hub = window.workspace.hub
        self._project = window.workspace.project
        self._settings: dict[Source, SourceSettings] = {}  # of those that the project remembers
        self.menu = QMenu("Add live source", window, toolTipsVisible=True)
        for command, text, icon, tip, slot in (
            (
                Command.ADD_NETWORK,
                "Receivers on the network…",
                "lan",
                "An Intel 5300, or a Raspberry Pi with Nexmon, through the forwarder; also log_to_server and csiread",
                self._ask_network,
            ),
            (
                Command.ADD_CARD,
                "Intel 5300 in this machine",
                "expansion-card",
                "Read the CSI driver here",
                self.add_card,
            ),
            (
                Command.ADD_SERIAL,
                "ESP32 on a serial port…",
                "usb-port",
                "A board that prints CSI lines",
                self._ask_serial,
            ),
            (
                Command.ADD_FEITCSI,
                "FeitCSI on an AX200 or AX210…",
                "wifi",
                "A machine that runs feitcsi --udp-socket",
                self._ask_feitcsi,
            ),
            (
                Command.FOLLOW_LOG,
                "Follow a growing log…",
                "file-eye",
                "A log that is being written, as by PicoScenes or the Atheros CSI Tool",
                self._ask_follow,
            ),
            (Command.ADD_SIMULATOR, "Simulator", "flask", "Made-up packets, traced over this plan", self.add_simulator),
        ):
            window.add_action(command, text, slot, tip=tip, icon=icon, menu=self.menu)
        self.menu.addSeparator()
        self.replays = Replays(window, self.menu)
        self._workspace.watch((Floor, Shape, Node), self._update_simulator)
        key_timer = QTimer(window, interval=KEY_CHECK_MS)
        key_timer.timeout.connect(self._accept_by_key)
        key_timer.start()
        self._workspace.closing.connect(key_timer.stop)

    def add(self, settings: SourceSettings) -> Source:
        """Start a source, and remember it in the project."""
        if isinstance(settings, TcpSettings):
            saved_sources.ensure_key(self._project)
        source = saved_sources.open_saved(self._project, settings)
        if isinstance(source, TcpSource | UdpSource):
            settings = replace(settings, port=source.port)  # port 0 stands for any that is free
        self._start(source)
        self._settings[source] = settings
        self._workspace.when_editable(partial(saved_sources.remember, self._project, settings))
        return source

    def unopened(self) -> list[SourceSettings]:
        """List the project's sources that this window has not opened."""
        opened = {settings.label for settings in self._settings.values()}
        return [settings for settings in self._project.options.sources if settings.label not in opened]

    def reopen(self, settings: SourceSettings) -> None:
        """Start a remembered source, unless the user has meanwhile started or removed it."""
        if settings in self.unopened():
            self.add(settings)

    def forget(self, settings: SourceSettings) -> None:
        self._workspace.when_editable(partial(saved_sources.forget, self._project, settings))

    def listen(self, host: str, port: int, udp: bool = False) -> None:
        source = self.add(UdpSettings(host, port) if udp else TcpSettings(host, port))
        if isinstance(source, TcpSource):
            ForwarderDialog(self._window, source)

    def add_card(self) -> None:
        try:
            self.add(CardSettings())
        except NeedsRoot:
            running = (status.source for status in self._hub.sources() if status.running)
            source = next((each for each in running if isinstance(each, TcpSource) and each.host == LOOPBACK), None)
            source = source or cast(TcpSource, self.add(TcpSettings(LOOPBACK, PORT)))
            script = folders.app_data() / "forwarder.py"
            save_forwarder(script, source.key)
            ForwarderDialog(self._window, source, script)

    def replace_key(self) -> None:
        """Make a new key, and end the connections that proved the old one."""
        saved_sources.replace_key(self._project)
        for source, settings in list(self._settings.items()):
            if isinstance(source, TcpSource):
                self._stop(source)
                self.add(settings)

    def add_simulator(self) -> None:
        if self._workspace.simulator is None:
            self.start_simulator()
            self._workspace.remember(simulated=True)
        self._window.show_dock(Dock.RECEIVERS)

    def start_simulator(self) -> None:
        simulator = Simulator(self._workspace.project.site)
        self._hub.add(simulator)
        self._workspace.set_simulator(simulator)

    def remove(self, source: Source) -> None:
        """Stop a source, and have the project forget it."""
        if source is self.replays.bar.replay:
            self.replays.bar.stop()
            return
        if settings := self._stop(source):
            self.forget(settings)
        if source is self._workspace.simulator:
            self._workspace.set_simulator(None)
            self._workspace.remember(simulated=False)

    def _start(self, source: Source) -> None:
        for status in self._hub.sources():
            if status.source.label == source.label:
                if status.running:
                    source.close()
                    raise SurveyError(f"{source.label} is running already.")
                self._stop(status.source)
        self._hub.add(source)

    def _stop(self, source: Source) -> SourceSettings | None:
        self._hub.remove(source)
        return self._settings.pop(source, None)

    def _accept_by_key(self) -> None:
        if any(isinstance(source, TcpSource) for source in self._settings):
            with suppress(SurveyError):  # in a busy or read-only project it is accepted as before, so nothing is lost
                live.accept_by_key(self._project, self._hub.receivers())

    def _update_simulator(self) -> None:
        if self._workspace.simulator:
            self._workspace.simulator.set_site(self._workspace.project.site)

    def _ask_network(self) -> None:
        NetworkDialog(self._window, self.listen)

    def _ask_serial(self) -> None:
        SerialDialog(self._window, lambda device, baud: self.add(SerialSettings(device, baud)))

    def _ask_feitcsi(self) -> None:
        def connect(host: str, tuning: Tuning, port: int) -> None:
            self.add(FeitCsiSettings(host, port, tuning.frequency_mhz, tuning.width, tuning.format))

        FeitCsiDialog(self._window, connect)

    def _ask_follow(self) -> None:
        def follow(path: Path) -> None:
            self.add(FollowSettings(str(path.resolve())))

        dialogs.choose_file(self._window, "Follow a growing log", "Logs (*)", follow)
