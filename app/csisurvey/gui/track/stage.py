"""The Track stage: it joins the session to the plan, the dock and the full-screen display."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QObject, QTimer, Signal

from csisurvey.errors import SurveyError
from csisurvey.gui.dialogs import ask, guarded
from csisurvey.gui.ids import Command, Dock, Stage
from csisurvey.gui.track import wording
from csisurvey.gui.track.bearings import BearingRays
from csisurvey.gui.track.devices import DevicesDialog
from csisurvey.gui.track.display import Display
from csisurvey.gui.track.marks import Marks
from csisurvey.gui.track.panel import TrackPanel
from csisurvey.gui.track.player import Player, clock
from csisurvey.models.registry import MODELS
from csisurvey.radio.senders import label
from csisurvey.service.line_feed import Publisher
from csisurvey.site.layout import Item
from csisurvey.survey.items import StoredCalibration
from csisurvey.tracking.followed import Choice
from csisurvey.tracking.locator import choose_model
from csisurvey.tracking.recorded import Sighting, name_in
from csisurvey.tracking.rough import ROUGH, rough_model
from csisurvey.tracking.session import TrackingSession

if TYPE_CHECKING:
    from csisurvey.gui.window import MainWindow

DESCRIBE_MS = 200  # the text and the glow are redrawn at this pace; only the dot is urgent


class TrackStage(QObject):
    """Tracking runs while this stage is shown, and in any stage while it records or publishes.

    Everything here runs on the GUI thread. Fixes are handed over from the tracker's thread by a signal.
    """

    _handed_over = Signal(object)  # a function to call

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._workspace = window.workspace
        self._project = window.workspace.project
        self.session = TrackingSession(self._project, self._workspace.hub, self._handed_over.emit)
        self.publisher: Publisher | None = None
        self.player = Player(self._workspace)
        self.panel = TrackPanel(self.player)
        self.marks = Marks(window.canvas)
        self.bearings = BearingRays(window.canvas)
        self.display: Display | None = None
        self.sightings: list[Sighting] = []  # what the plan shows
        self._picked: str | None = None  # the name of the model that the user chose
        self._stale = False
        self._followed: tuple[object, int | None] | None = None  # the recorded track, if any, and its floor
        self._describe_timer = QTimer(self, interval=DESCRIBE_MS)
        self._draw_timer = QTimer(self, interval=0, singleShot=True)  # fixes that queued up are drawn once
        window.add_dock(Dock.TRACK, "Track", self.panel, front_in=[Stage.TRACK])
        if port := self._project.options.publish_port:
            self.panel.port.setValue(port)
        self._add_actions()
        self._connect()
        self._update_tracking()

    def _add_actions(self) -> None:
        add = partial(self._window.add_action, stage=Stage.TRACK, checkable=True)
        tip = "Record the track, or stop and keep it"
        self.record = add(
            Command.RECORD_TRACK, "Record", self._record, tip=tip, icon="record-circle-outline", shortcut="R"
        )
        tip = "Show where the latest packets could have come from"
        self.glow = add(Command.GLOW, "Glow", self._describe, tip=tip, icon="blur", shortcut="G")
        tip = "Show only the plan and rooms"
        self.full_screen = add(
            Command.FULL_SCREEN, "Full screen", self._open_display, tip=tip, icon="fullscreen", shortcut="F11"
        )
        self.glow.setChecked(True)
        tip = "Name the transmitters to follow"
        self._window.add_action(
            Command.DEVICES, "Devices…", self._name_devices, tip=tip, icon="tag-outline", stage=Stage.TRACK
        )

    def _connect(self) -> None:
        workspace, panel = self._workspace, self.panel
        self._describe_timer.timeout.connect(self._describe)
        self._draw_timer.timeout.connect(self._draw)
        self._handed_over.connect(self._take_fix)
        for signal in (self.player.changed, workspace.floor_changed):
            signal.connect(self._draw_timer.start)
        self.session.announcer.listeners.append(panel.events.take)
        panel.model.activated.connect(self._pick_model)
        panel.transmitter.activated.connect(self._pick_transmitter)
        panel.publish.clicked.connect(lambda: guarded(panel, self._publish))
        panel.calibration.forget.clicked.connect(lambda: guarded(panel, self.session.calibration.forget))
        workspace.changed.connect(self._follow_edit)
        workspace.stage_changed.connect(self._update_tracking)
        workspace.closing.connect(self._close)
        self._window.close_checks.append(self._save_before_closing)

    def _follow_edit(self, kinds: frozenset[type[Item]]) -> None:
        if kinds != {StoredCalibration}:  # which the session itself stores, even while it changes model
            self._update_tracking()

    def _update_tracking(self) -> None:
        """Run the chosen model if anything needs it."""
        project = self._project
        session = self.session
        shown = self._workspace.stage == Stage.TRACK
        names = dict.fromkeys(model.name for model in project.models.values() if model.name in MODELS)
        model = choose_model(project, self._picked if self._picked in names else None) if names else None
        needed = shown or session.recorded is not None or self.publisher is not None
        rough = rough_model(project) if needed and not model and session.recorded is None else None
        if not needed:
            session.announcer.forget(session.announcer.latest())  # or each would be said to have gone quiet
        session.run((model or rough) if needed else None)
        self._stale = bool(model and session.model and project.is_stale(session.model))
        titles = {name: MODELS[name].title for name in names} | ({ROUGH: "Rough, with no survey"} if rough else {})
        self.panel.model.offer(titles, model.name if model else ROUGH)
        self.panel.follow_floor.setVisible(len(project.floors) > 1)
        self.panel.events.with_floors = len(project.floors) > 1
        self.record.setEnabled(bool(model) or session.recorded is not None)
        if not shown and self.player.stored:
            self.player.open(None)
        if needed:
            self._describe_timer.start()
        else:
            self._describe_timer.stop()
        self._describe()

    def _name(self, number: int) -> str:
        """Return what a device on the plan is called."""
        stored = self.player.stored
        return name_in(stored, number) if stored and self.player.track else self.session.followed.name(number)

    def _name_devices(self) -> None:
        session = self.session
        surveyed = session.context.transmitter if session.context else ()
        DevicesDialog(self._window, self._workspace, (session.followed.surveyed, *surveyed))

    def _take_fix(self, take: Callable[[], None]) -> None:
        take()
        self._draw_timer.start()

    def _draw(self) -> None:
        if self._workspace.stage != Stage.TRACK:
            self.sightings = []
        else:
            self.sightings = self.player.sightings() if self.player.track else self.session.sightings()
        leader = next((sighting for sighting in self.sightings if sighting.trusted), None)
        # Only a change of floor is followed, so that the user can still look at another.
        floor = leader.floor if leader and self.panel.follow_floor.isChecked() else None
        if floor is not None and (self.player.stored, floor) != self._followed:
            self._workspace.set_floor(floor)
        if floor is not None or not self.sightings or not self.panel.follow_floor.isChecked():
            self._followed = self.player.stored, floor
        self.marks.show(self.sightings, self._name, self._workspace.floor)

    def _describe(self) -> None:
        session = self.session
        panel = self.panel
        stored = self.player.stored if self.player.track else None
        session.listen()
        self._draw()
        live = [] if stored else self.sightings
        simulated = stored.simulated if stored else any(fix.simulated for fix in session.latest.values())
        hint = wording.hint(session, self._workspace, live)
        if stored:
            hint = "Showing a recorded track. Choose Live under Recorded tracks to go back."
        self._window.set_hint(Stage.TRACK, hint)
        cautions = [
            word for word, applies in (("rough", session.rough and not stored), ("simulated", simulated)) if applies
        ]
        panel.cards.describe(self.sightings, self._name, self._project.site, cautions)
        if self.display:
            self.display.cards.describe(self.sightings, self._name, self._project.site, cautions)
            self.display.status.setText(hint)
        notes = wording.notes(session, self._stale, live)
        if session.recorded is not None:
            seconds = session.recorded[-1][0] - session.recorded[0][0] if session.recorded else 0
            notes = f"Recording: {clock(seconds)}\n{notes}".strip()
        panel.notes.setText(notes)
        panel.calibration.setVisible(session.tracker is not None and not (stored or session.rough))
        labels = {str(fix.sender): session.followed.name(number) for number, fix in sorted(session.latest.items())}
        panel.calibration.describe(session.calibration.shared.state, labels)
        panel.readers.setText(wording.readers(self.publisher))
        self._offer_transmitters()
        self._show_evidence(live)

    def _show_evidence(self, sightings: list[Sighting]) -> None:
        sightings = [each for each in sightings if each.fits and not each.stopped]
        self.bearings.show(self.session, sightings, self._project.nodes.values(), self._workspace.floor)
        trusted = [self.session.latest[each.sender] for each in sightings]
        locator = self.session.tracker.locator if self.session.tracker else None
        self.panel.weights.describe(trusted[0].extra if trusted else {})
        if trusted and locator and self.session.context and self.glow.isChecked():
            floor = self._workspace.floor
            change = self.session.context.frame_change.of_floor(floor)
            self.marks.show_glow(locator.grid, [fix.likelihood for fix in trusted], floor, change)
        else:
            self.marks.glow.hide()

    def _offer_transmitters(self) -> None:
        session, followed = self.session, self.session.followed
        senders = set(followed.heard)
        if isinstance(followed.choice, int):
            senders.add(followed.choice)
        senders.discard(0)  # a sender with no address
        numbers = {fix.sender: number for number, fix in session.latest.items()}
        labels: dict[Choice, str] = {"ours": "The surveyed and named devices", "all": "All that are heard"}
        for sender in sorted(senders):
            known = sender in numbers or sender in followed.named
            labels[sender] = f"{followed.name(followed.number(sender))}: {label(sender)}" if known else label(sender)
        self.panel.transmitter.offer(
            labels if self._project.options.setup.carried == "transmitter" else {}, session.followed.choice
        )

    def _pick_model(self) -> None:
        self._picked = cast(str, self.panel.model.value)
        self._update_tracking()

    def _pick_transmitter(self) -> None:
        self.session.choose(cast(Choice, self.panel.transmitter.value))
        self._draw_timer.start()

    def _record(self) -> None:
        try:
            if self.session.recorded is None:
                self.player.open(None)
                self.session.start_recording()
            elif stored := self.session.finish_recording():
                self._window.banner.tell("The track is saved.", {"Play it": lambda: self._play(stored.id)})
            else:
                self._window.banner.tell("Nothing was recorded, because no position was found.", problem=True)
        finally:
            self.record.setChecked(self.session.recorded is not None)
            self._update_tracking()

    def _play(self, track: int) -> None:
        if track in self._project.tracks:
            self._workspace.set_stage(Stage.TRACK)
            self.player.open(track)
            self.player.play.setChecked(True)

    def _publish(self) -> None:
        self.publish_on(self.panel.port.value() if self.panel.publish.isChecked() else None)

    def publish_on(self, port: int | None) -> None:
        """Publish fixes on a loopback port, or with None, stop. The project remembers which."""
        try:
            self._set_publisher(port)
            self._workspace.remember(publish_port=port or 0)
        finally:
            self.panel.publish.setChecked(self.publisher is not None)
            self.panel.port.setEnabled(self.publisher is None)
            self._update_tracking()

    def _set_publisher(self, port: int | None) -> None:
        if self.publisher:
            self.session.announcer.listeners.remove(self.publisher.publish)
            self.publisher.close()
            self.publisher = None
        if port is not None:
            self.publisher = Publisher(port)
            self.session.announcer.listeners.append(self.publisher.publish)

    def _open_display(self) -> None:
        if self.display:
            self.display.close()
            return
        self._followed = None  # it has no floor chooser, so it starts on the device's floor
        self.display = Display(self._window, self._window.canvas)
        self.display.closed.connect(self._display_closed)
        self._window.features.base_layers.show_all()
        self._describe()

    def _display_closed(self) -> None:
        self.display = None
        self.full_screen.setChecked(False)

    def _save_before_closing(self) -> bool:
        """Save a recording that is under way when the window closes."""
        try:
            self.session.finish_recording()
        except SurveyError as error:
            ask(self._window, f"The track cannot be saved. {error}", {"Close without it": self._close_without_track})
            return False
        self.record.setChecked(False)
        return True

    def _close_without_track(self) -> None:
        self.session.recorded = None
        self._window.close()

    def _close(self) -> None:
        if self.display:
            self.display.close()
        self.session.close()
        self._set_publisher(None)
        self._describe_timer.stop()
        self._draw_timer.stop()
