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
from csisurvey.gui.survey.notices import Notices
from csisurvey.gui.survey.saving import CaptureSaver
from csisurvey.gui.widgets import ENTER_KEYS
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
NEXT_STEP = "Click at each turn. To finish, double-click where you stop, or press Enter. Space pauses."
FINISHING = "Finishing the walk…"
AFTERWARDS = "Click to start another. When the floor is covered, go to Train."
ON_PHONE = "A phone marks the way. Enter finishes the walk."


class WalkTool(Tool):
    """Leaving the tool, the floor or the window keeps the walk up to its last click. Only Cancel drops it."""

    hint = FIRST_STEP
    cursor = Qt.CursorShape.CrossCursor

    def __init__(self, window: MainWindow, saver: CaptureSaver, notices: Notices, role: Callable[[], Role]) -> None:
        self._window = window
        self._workspace = window.workspace
        self._saver = saver
        self._notices = notices
        self._role = role
        self.walk = Walk()
        self.recorder: Recorder | None = None
        self.floor = 0
        self.remote = False  # whether a phone marks the way
        self.ending = False
        self._line = line_layer(window.canvas, Z.TOOL, style.GREEN, 4)
        self._timer = QTimer(window, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)
        self._workspace.floor_changed.connect(self.deactivate)
        self._workspace.simulator_changed.connect(self._save_so_far)
        window.close_checks.insert(0, self._save_before_closing)

    @property
    def so_far(self) -> str:
        return f"{self.walk.metres:.1f} m, {self.recorder.packets if self.recorder else 0} packets"

    def begin(self, remote: bool = False) -> None:
        """Start recording, if that is possible. A phone does so before its first mark, which may be slow to arrive."""
        if self._saver.ready():
            self.floor = self._workspace.floor
            self.remote = remote
            self._notices.clear()
            self._timer.start()
            self.recorder = self._workspace.hub.record()
        if remote:
            self._poll()

    def click(self, xy: XY) -> None:
        if not self.recorder:
            self.begin()
        if self._takes_mouse_and_keys():
            self.mark(xy, time.time())

    def double_click(self, xy: XY) -> None:
        if self._takes_mouse_and_keys():
            self.finish()

    def key(self, event: QKeyEvent) -> bool:
        if self.recorder and event.key() in ENTER_KEYS:
            self.finish()
        elif event.key() == Qt.Key.Key_Backspace and self._takes_mouse_and_keys():
            self.take_back_mark()
        else:
            return False
        return True

    def mark(self, xy: XY, time_s: float) -> None:
        if not self.recorder or self.ending:
            return
        if self.walk.paused:
            self._notices.tell("The walk is paused. Go back to where you paused, and resume.", problem=True)
            return
        if not (simulator := self._workspace.simulator):
            self.walk.mark(time_s, xy)
        elif self.walk.marks:
            self._send_transmitter([*self._halt_transmitter(), xy])
        else:
            simulator.place(self.floor, xy)
            self.walk.mark(time.time(), xy)
        self._poll()

    def take_back_mark(self) -> None:
        """A simulated walker can only be spared a mark that it has yet to reach."""
        if self.ending or self.walk.paused or not self.walk.marks:
            return
        if self._workspace.simulator:
            self._send_transmitter(self._halt_transmitter()[:-1])
        else:
            self.walk.take_back_mark()
        self._poll()

    def set_paused(self, paused: bool, time_s: float) -> None:
        if not self.recorder or self.ending or not self.walk.marks or paused == self.walk.paused:
            return
        if paused:
            self._halt_transmitter()
            if not self.remote:  # word that a phone has resumed comes late, so its pauses are cut out afterwards
                self.recorder.pause()
        else:
            self.recorder.resume()
        self.walk.pauses.append(time.time() if self._workspace.simulator else time_s)
        self._poll()

    def finish(self) -> None:
        self.ending = self.recorder is not None

    def cancel(self) -> None:
        if self.recorder:
            self.recorder.cancel()
            self._halt_transmitter()
        self._reset()

    def deactivate(self) -> None:
        if self.recorder:
            self._halt_transmitter()
            self._save(self.recorder)

    def _takes_mouse_and_keys(self) -> bool:
        """Marks from two people would make a path that neither walked."""
        return self.recorder is not None and not self.remote

    def _save_so_far(self) -> None:
        if self.recorder:
            self._save(self.recorder)

    def _save_before_closing(self) -> bool:
        self.deactivate()
        return True

    def _send_transmitter(self, path: list[XY]) -> None:
        """Nobody walks in a simulation, so a click is where to go next, marked with the time of arrival."""
        assert self._workspace.simulator
        if not path:
            return
        self._workspace.simulator.walk([self.walk.marks[-1], *path], SIMULATED_PACE_M_S)
        for xy in path:
            self.walk.mark(self.walk.times[-1] + math.dist(self.walk.marks[-1], xy) / SIMULATED_PACE_M_S, xy)

    def _halt_transmitter(self) -> list[XY]:
        """Stop a simulated walker where it is, and return the marks that it had yet to reach."""
        if not ((simulator := self._workspace.simulator) and self.walk.marks):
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
        if self.ending and time.time() >= self.walk.latest_s:
            recorder.finish()
        if recorder.done:
            self._save(recorder)
            return
        self._line.setPath(path_through([self.walk.marks]))
        if self.ending:  # a simulated walker has yet to arrive
            self._say(FINISHING)
        elif self.walk.paused:
            self._say(f"Paused at {self.so_far}. {ON_PHONE if self.remote else 'Space resumes, and Enter finishes.'}")
        else:
            self._say(f"Walking: {self.so_far}. {recorder.hint or (ON_PHONE if self.remote else NEXT_STEP)}")

    def _save(self, recorder: Recorder) -> None:
        walk = self.walk
        floor = self.floor
        recorded = recorder.result()
        role = self._role()
        self._reset()
        rows = align(walk.between_marks(recorded.packets)) if walk.metres else {}
        if not rows:
            self._notices.tell("Nothing was saved: a walk needs two clicks, with packets between.", problem=True)
            return
        path = walk.positions(row_times(rows))
        self._saver.save("Walk", lambda edit: store_recorded(edit, floor, path, recorded, rows, role), self._report)

    def _report(self, capture: Capture) -> None:
        problems = judge(self._workspace.project, capture)
        ending = f", but {'; '.join(problems)}." if problems else "."
        text = f"The walk is saved with {capture.rows} packets{ending}"
        self._notices.tell(text, problem=bool(problems), in_window="" if problems else AFTERWARDS)

    def _reset(self) -> None:
        self._timer.stop()
        self.walk = Walk()
        self.recorder = None
        self.remote = False
        self.ending = False
        self._line.setPath(path_through([]))
        self._say(FIRST_STEP)

    def _say(self, hint: str) -> None:
        self.hint = hint
        self._window.canvas.tool_changed.emit()
