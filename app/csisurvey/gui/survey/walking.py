"""Surveying on foot: click at the start, at each turn and at the end."""

import math
import time
from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent

from csisurvey.capture.recorder import Recorder
from csisurvey.gui import style
from csisurvey.gui.canvas.drawn import line_layer, path_through
from csisurvey.gui.canvas.tool import Tool
from csisurvey.gui.canvas.view import Z
from csisurvey.gui.survey.saving import CaptureSaver
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import XY
from csisurvey.survey.items import Capture, Role
from csisurvey.survey.live import store_recorded
from csisurvey.survey.quality import judge
from csisurvey.survey.recording import align, row_times
from csisurvey.survey.walks import Walk

POLL_MS = 100
SIMULATED_PACE_M_S = 1.2
FIRST_STEP = "Stand at the start of your walk, click there, and set off at a steady pace."


class WalkTool(Tool):
    """Leaving the tool, the floor or the window keeps the walk up to its last click. Only Cancel drops it."""

    hint = FIRST_STEP
    cursor = Qt.CursorShape.CrossCursor

    def __init__(self, window: MainWindow, saver: CaptureSaver, role: Callable[[], Role]) -> None:
        self._window = window
        self._workspace = window.workspace
        self._saver = saver
        self._role = role
        self.walk = Walk()
        self.recorder: Recorder | None = None
        self._floor = 0
        self._ending = False
        self._line = line_layer(window.canvas, Z.TOOL, style.GREEN, 4)
        self._timer = QTimer(window, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)
        self._workspace.floor_changed.connect(self.deactivate)
        self._workspace.simulator_changed.connect(self._save_so_far)
        window.close_checks.insert(0, self._save_before_closing)

    def click(self, xy: XY) -> None:
        if self._ending or not (self.recorder or self._saver.ready()):
            return
        if self.walk.paused:
            self._window.banner.tell("The walk is paused. Go back to where you paused, and press Space.", problem=True)
            return
        simulator = self._workspace.simulator
        if self.recorder is None:
            self._floor = self._workspace.floor
            if simulator:
                simulator.place(self._floor, xy)
            self.recorder = self._workspace.hub.record()
            self._window.banner.clear_news()
            self._timer.start()
        if simulator and self.walk.marks:
            self._send_transmitter([*self._halt_transmitter(), xy])
        else:
            self.walk.mark(time.time(), xy)
        self._poll()

    def double_click(self, xy: XY) -> None:
        self.finish()

    def key(self, event: QKeyEvent) -> bool:
        if self.recorder and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.finish()
            return True
        return False

    def toggle_pause(self) -> None:
        if not self.recorder or self._ending:
            return
        if self.walk.paused:
            self.recorder.resume()
        else:
            self._halt_transmitter()
            self.recorder.pause()
        self.walk.pauses.append(time.time())
        self._poll()

    def finish(self) -> None:
        self._ending = self.recorder is not None

    def cancel(self) -> None:
        if self.recorder:
            self.recorder.cancel()
            self._halt_transmitter()
        self._reset()

    def deactivate(self) -> None:
        if self.recorder:
            self._halt_transmitter()
            self._save(self.recorder)

    def _save_so_far(self) -> None:
        if self.recorder:
            self._save(self.recorder)

    def _save_before_closing(self) -> bool:
        self.deactivate()
        return True

    def _send_transmitter(self, path: list[XY]) -> None:
        """Nobody walks in a simulation, so a click is where to go next, marked with the time of arrival."""
        assert self._workspace.simulator
        self._workspace.simulator.walk([self.walk.marks[-1], *path], SIMULATED_PACE_M_S)
        for xy in path:
            self.walk.mark(self.walk.times[-1] + math.dist(self.walk.marks[-1], xy) / SIMULATED_PACE_M_S, xy)

    def _halt_transmitter(self) -> list[XY]:
        """Stop a simulated walker where it is, and return the marks that it had yet to reach."""
        if not (simulator := self._workspace.simulator):
            return []
        now = time.time()
        floor, xy = simulator.position
        simulator.place(floor, xy)
        ahead = self.walk.take_marks_after(now)
        self.walk.mark(now, xy)
        return ahead

    def _poll(self) -> None:
        if not (recorder := self.recorder):
            return
        if self._ending and time.time() >= self.walk.times[-1]:
            recorder.finish()
        if recorder.done:
            self._save(recorder)
            return
        so_far = f"{self.walk.metres:.1f} m, {recorder.packets} packets"
        advice = recorder.hint or "Click as you reach each turn, and double-click at the end. Space pauses."
        self._line.setPath(path_through([self.walk.marks]))
        self._say(f"Paused at {so_far}. Space resumes." if self.walk.paused else f"Walking: {so_far}. {advice}")

    def _save(self, recorder: Recorder) -> None:
        walk = self.walk
        floor = self._floor
        recorded = recorder.result()
        role = self._role()
        self._reset()
        rows = align(walk.between_marks(recorded.packets))
        if not rows or not walk.metres:
            self._window.banner.tell("Nothing was saved: a walk needs two clicks, with packets between.", problem=True)
            return
        path = walk.positions(row_times(rows))
        self._saver.save("Walk", lambda edit: store_recorded(edit, floor, path, recorded, rows, role), self._report)

    def _report(self, capture: Capture) -> None:
        problems = judge(self._workspace.project, capture)
        ending = f", but {'; '.join(problems)}." if problems else "."
        self._window.banner.tell(f"The walk is saved with {capture.rows} packets{ending}", problem=bool(problems))

    def _reset(self) -> None:
        self._timer.stop()
        self.walk = Walk()
        self.recorder = None
        self._ending = False
        self._line.setPath(path_through([]))
        self._say(FIRST_STEP)

    def _say(self, hint: str) -> None:
        self.hint = hint
        self._window.canvas.tool_changed.emit()
