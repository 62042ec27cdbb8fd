"""The project's recorded tracks, and playing one back."""

import time

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QGridLayout, QGroupBox, QSlider

from csisurvey.gui import style
from csisurvey.gui.dialogs import guarded
from csisurvey.gui.widgets import icon_button, narrow_combo_box, with_tip
from csisurvey.gui.workspace import Workspace
from csisurvey.survey.items import StoredTrack
from csisurvey.tracking.recorded import Sighting, Track

FRAME_MS = 33
LONGEST_MS = 2**31 - 1  # that a slider can hold


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}:{rest:02}"


class Player(QGroupBox):
    """While `track` is not None, the plan shows it in place of the live fixes."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Recorded tracks")
        self._project = workspace.project
        self.stored: StoredTrack | None = None
        self.track: Track | None = None
        self._last_frame_s = 0.0
        self._timer = QTimer(self, interval=FRAME_MS)
        self.chooser = narrow_combo_box("Show live positions, or a recorded track", characters=12)
        self.play = icon_button("Play", "play", "Play or pause", checkable=True)
        self.delete = icon_button("Delete", "delete", "Delete this track")
        self.slider = with_tip(QSlider(Qt.Orientation.Horizontal), "Time in the track")  # in milliseconds
        self.slider.setSingleStep(250)
        self.slider.setPageStep(5000)
        self.time = style.plain_label(wrap=False)
        self._empty = style.plain_label("None yet. Press Record to keep a track.")
        grid = QGridLayout(self)
        grid.addWidget(self.chooser, 0, 0, 1, 3)
        grid.addWidget(self.delete, 0, 3)
        grid.addWidget(self.play, 1, 0)
        grid.addWidget(self.slider, 1, 1)
        grid.addWidget(self.time, 1, 2, 1, 2)
        grid.addWidget(self._empty, 2, 0, 1, 4)
        grid.setColumnStretch(1, 1)
        self.chooser.activated.connect(lambda: guarded(self, self.open, self.chooser.currentData()))
        self.delete.clicked.connect(lambda: guarded(self, self._delete))
        self.play.toggled.connect(self._play)
        self.slider.valueChanged.connect(self._moved)
        self._timer.timeout.connect(self._advance)
        workspace.closing.connect(self._timer.stop)
        workspace.watch([StoredTrack], self._list)

    def open(self, number: int | None) -> None:
        """Show a stored track from its start, or with None, go back to live."""
        self.play.setChecked(False)
        self.stored = None
        self.track = None
        try:
            if number is not None:
                self.stored = self._project.tracks[number]  # even if it is damaged, so that it can be deleted
                self.track = Track.from_bytes(self._project.blob(self.stored.blob))
        finally:
            self.slider.setRange(0, min(int(1000 * self.track.seconds) + 1, LONGEST_MS) if self.track else 0)
            self.slider.setValue(0)
            self._list()
            self._moved()

    def sightings(self) -> list[Sighting]:
        return self.track.at(self.track.rows["time_s"][0] + self.slider.value() / 1000) if self.track else []

    def _list(self) -> None:
        tracks = self._project.tracks
        if self.stored and self.stored.id not in tracks:
            self.open(None)
        self.chooser.clear()
        self.chooser.addItem("Live", None)
        for track in reversed(list(tracks.values())):
            self.chooser.addItem(f"{track.name} (simulated)" if track.simulated else track.name, track.id)
        self.chooser.setCurrentIndex(self.chooser.findData(self.stored.id) if self.stored else 0)
        self.chooser.setVisible(bool(tracks))
        self._empty.setVisible(not tracks)
        self.delete.setVisible(bool(self.stored))
        for widget in (self.play, self.slider, self.time):
            widget.setVisible(bool(self.track))

    def _delete(self) -> None:
        if self.stored:
            with self._project.edit("Delete track") as edit:
                edit.delete(self.stored)

    def _play(self, playing: bool) -> None:
        self.play.setIcon(style.icon("pause" if playing else "play"))
        self._timer.stop()
        if playing:
            if self.slider.value() == self.slider.maximum():
                self.slider.setValue(0)
            self._last_frame_s = time.monotonic()
            self._timer.start()

    def _advance(self) -> None:
        before = self._last_frame_s
        self._last_frame_s = time.monotonic()
        if not self.slider.isSliderDown():
            self.slider.setValue(min(self.slider.value() + round(1000 * (self._last_frame_s - before)), LONGEST_MS))
            self.play.setChecked(self.slider.value() < self.slider.maximum())

    def _moved(self) -> None:
        self.time.setText(f"{clock(self.slider.value() / 1000)} / {clock(self.slider.maximum() / 1000)}")
        self.changed.emit()
