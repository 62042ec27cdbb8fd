"""The controls of a replay. They lie below the plan in every stage, so that nobody takes its packets for live ones."""

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QComboBox, QFrame, QHBoxLayout, QSlider

from csisurvey.capture.replay import Replayer
from csisurvey.gui import style
from csisurvey.gui.track.player import clock
from csisurvey.gui.widgets import check_box, icon_button, with_tip
from csisurvey.gui.workspace import Workspace

SPEEDS = (0.25, 0.5, 1, 2, 4, 8)
SLIDER_STEPS = 1000
REFRESH_MS = 100
TITLE_WIDTH = 260


class ReplayBar(QFrame):
    """It owns the window's one replay."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._hub = workspace.hub
        self.replay: Replayer | None = None
        self.title = style.plain_label(wrap=False)
        self.title.setStyleSheet("font-weight: bold")
        self.play_button = icon_button("Pause", "pause", "Pause the replay, or play it")
        self.slider = with_tip(QSlider(Qt.Orientation.Horizontal), "Time in the recording")
        self.slider.setRange(0, SLIDER_STEPS)
        self.slider.setSingleStep(SLIDER_STEPS // 100)
        self.slider.setPageStep(SLIDER_STEPS // 10)
        self.slider.setTracking(False)  # a drag seeks once, when it ends
        self.time = style.plain_label(wrap=False)
        self.speed = with_tip(QComboBox(), "How fast to play. Tracking keeps the recording's own time")
        self.speed.addItems([f"{speed:g}×" for speed in SPEEDS])
        self.loop = check_box("Loop", "Start again at the end")
        close = icon_button("Close the replay", "close", "Close the replay, and go back to live packets")
        self._timer = QTimer(self, interval=REFRESH_MS)
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 4, 6, 4)
        for widget in (self.title, self.play_button, self.slider, self.time, self.speed, self.loop, close):
            row.addWidget(widget)
        row.setStretchFactor(self.slider, 1)
        self.setStyleSheet("ReplayBar { background: rgba(230, 159, 0, 45); }")
        self.hide()
        self.play_button.clicked.connect(self._toggle)
        self.slider.valueChanged.connect(self._seek)
        self.speed.currentIndexChanged.connect(self._apply_options)
        self.loop.toggled.connect(self._apply_options)
        close.clicked.connect(self.stop)
        self._timer.timeout.connect(self._refresh)
        workspace.closing.connect(self._timer.stop)

    def play(self, replay: Replayer) -> None:
        """Play this in place of any earlier replay."""
        self.stop()
        self.speed.setCurrentIndex(SPEEDS.index(1))
        self.loop.setChecked(False)
        self.replay = replay
        replay.stays_open = True
        self._hub.add(replay)
        title = self.title.fontMetrics().elidedText(replay.label, Qt.TextElideMode.ElideRight, TITLE_WIDTH)
        self.title.setText(title)
        self.title.setToolTip(style.plain_tip(replay.label))
        self._refresh()
        self._timer.start()
        self.show()

    def stop(self) -> None:
        if self.replay:
            self._hub.remove(self.replay)
        self.replay = None
        self._timer.stop()
        self.hide()

    def _toggle(self) -> None:
        assert self.replay
        if self.replay.playback.state == "ended":
            self.replay.paused = False
            self.replay.seek(0)
        else:
            self.replay.paused = not self.replay.paused
        self._refresh()

    def _seek(self, step: int) -> None:
        if self.replay:
            self.replay.seek(self.replay.seconds * step / SLIDER_STEPS)

    def _apply_options(self) -> None:
        if self.replay:
            self.replay.speed = SPEEDS[self.speed.currentIndex()]
            self.replay.looping = self.loop.isChecked()

    def _refresh(self) -> None:
        assert self.replay
        replay, position_s = self.replay, self.replay.position_s
        if self.slider.isSliderDown():
            position_s = replay.seconds * self.slider.sliderPosition() / SLIDER_STEPS
        else:
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(SLIDER_STEPS * position_s / replay.seconds) if replay.seconds else 0)
        self.time.setText(f"{clock(position_s)} / {clock(replay.seconds)}")
        action = "Play" if replay.paused or replay.playback.state == "ended" else "Pause"
        if action != self.play_button.text():
            self.play_button.setText(action)
            self.play_button.setIcon(style.icon(action.lower()))
