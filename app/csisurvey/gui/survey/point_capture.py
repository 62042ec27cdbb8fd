"""Capturing at a point: countdown, progress, storing and the verdict."""

import math
import time

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal

from csisurvey.capture.recorder import Recorder
from csisurvey.gui import style
from csisurvey.gui.canvas.view import Z
from csisurvey.gui.survey.notices import Notices
from csisurvey.gui.survey.ring import Ring
from csisurvey.gui.survey.saving import CaptureSaver
from csisurvey.gui.window import MainWindow
from csisurvey.survey import route
from csisurvey.survey.items import Capture, Point, Role
from csisurvey.survey.live import store_recorded
from csisurvey.survey.project import Edit
from csisurvey.survey.quality import judge
from csisurvey.survey.recording import align

POLL_MS = 33
VERDICT_MS = 700  # how long the ring shows its tick or its warning


class PointCapture(QObject):
    """A new point enters the project together with its capture, so that cancelling leaves nothing behind.

    The sources' threads fill the recorder. This polls it from the GUI thread.
    """

    changed = Signal()

    def __init__(self, window: MainWindow, saver: CaptureSaver, notices: Notices) -> None:
        super().__init__(window)
        self._workspace = window.workspace
        self._saver = saver
        self._notices = notices
        self._project = window.workspace.project
        self.point: Point | None = None  # where a capture is under way
        self.status = ""
        self.usual_seconds = self._project.options.capture_seconds
        self.ring = window.canvas.add(Ring(), Z.TOOL)
        self.ring.hide()
        self._role: Role = "train"
        self._replaces: Capture | None = None
        self._recorder: Recorder | None = None
        self._starts_at = 0.0
        self._floor = self._project.floors[self._workspace.floor]  # as it was when the capture began
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)
        self._verdict_timer = QTimer(self, interval=VERDICT_MS, singleShot=True)
        self._verdict_timer.timeout.connect(self.ring.hide)
        self._workspace.closing.connect(self.cancel)
        self._workspace.simulator_changed.connect(self.cancel)  # its transmitter does not stand at the point

    def start(self, point: Point, role: Role, replaces: Capture | None = None) -> None:
        """Capture a visit. One that it `replaces` is deleted only once the new one is safe."""
        if self.point or not self._saver.ready():
            self._workspace.capture_dropped.emit()
            return
        self.point = point
        self._role = role
        self._replaces = replaces
        self._floor = self._project.floors[point.floor]
        self._starts_at = time.monotonic() + self._project.options.countdown_seconds
        self._workspace.set_floor(point.floor)
        if self._workspace.simulator:
            self._workspace.simulator.place(point.floor, point.xy)
        self._notices.clear()
        self._verdict_timer.stop()
        self._timer.start()
        self._poll()

    def cancel(self) -> None:
        if self._recorder:
            self._recorder.cancel()
        self.ring.hide()
        self._stop()
        self._workspace.capture_dropped.emit()

    def _stop(self) -> None:
        self._timer.stop()
        self.point = None
        self._recorder = None
        self.status = ""
        self.changed.emit()

    def _poll(self) -> None:
        point, options = self.point, self._project.options
        assert point
        floor = self._project.floors.get(point.floor)
        if not floor or (floor.plan, floor.frame) != (self._floor.plan, self._floor.frame):
            self.cancel()  # the click's coordinates no longer mean the same spot
            self._notices.tell("The capture was cancelled, because its plan changed.", problem=True)
            return
        if (waiting := self._starts_at - time.monotonic()) > 0:
            self.status = "Get into position."
            self.ring.display(point.xy, waiting / (options.countdown_seconds or 1), str(math.ceil(waiting)), style.GREY)
        else:
            recorder = self._recorder or self._workspace.hub.record(options.capture_packets, options.capture_seconds)
            self._recorder = recorder
            if recorder.done:
                self._finish(point, recorder)
                return
            count = f"{min(recorder.packets, options.capture_packets)} of {options.capture_packets} packets"
            self.status = recorder.hint or f"Capturing, hold still: {count}."
            self.ring.display(point.xy, recorder.progress, f"{recorder.progress:.0%}")
        self.ring.setVisible(point.floor == self._workspace.floor)
        self.changed.emit()

    def _finish(self, point: Point, recorder: Recorder) -> None:
        recorded = recorder.result()
        role = self._role
        replaces = self._replaces
        self.usual_seconds = recorded.ended - recorded.started
        self.ring.hide()
        self._stop()

        def put(edit: Edit) -> Capture:
            if replaces:
                edit.delete(replaces)
            where = edit.points.get(point.id) or replace(point, id=0)  # it may have been deleted meanwhile
            return store_recorded(edit, where.floor, where, recorded, align(recorded.packets), role)

        self._saver.save("Recapture" if replaces else "Capture", put, self._report)

    def _report(self, capture: Capture) -> None:
        assert capture.point
        point = self._project.points[capture.point]
        problems = judge(self._project, capture)
        self.ring.display(point.xy, 1, "!" if problems else "✓", style.ORANGE if problems else style.GREEN)
        self._verdict_timer.start()
        self._workspace.select([point.id])
        if problems:
            answers = {"Retake": lambda: self._retake(capture), "Keep": lambda: None}
            text = f"Point {point.id} is saved, but {'; '.join(problems)}."
            self._notices.tell(text, answers, problem=True, point=point.id)
            return
        silent = [node for node, feed in capture.feeds.items() if feed.state == "silent"]
        parts = [f"Point {point.id} is saved: {capture.rows} packets."]
        if silent:
            parts.append(f"{', '.join(silent)} heard nothing here.")
        self._notices.tell(" ".join(parts), point=point.id, in_window=self.next_step())

    def _retake(self, capture: Capture) -> None:
        """The offer may outlive the capture, or the point may have been moved since."""
        if (current := self._project.captures.get(capture.id)) and current.point:
            self.start(self._project.points[current.point], current.role, current)

    def work_left(self) -> str:
        seconds = route.seconds_left(self._project, self.usual_seconds)
        return f"{len(route.planned(self._project))} planned, about {style.rough_duration(seconds)}"

    def next_step(self) -> str:
        if waiting := route.planned(self._project):
            step = "Go to the green ring and press Space"
            if all(point.floor != self._workspace.floor for point in waiting):
                step = f"Press Space to go on to {self._project.floors[waiting[0].floor].name}"
            return f"{step}: {self.work_left()}."
        if not self._project.captures:
            return "Click where you stand to capture there, or plan a Grid of points."
        return "Click where you stand to capture another point. When the floor is covered, go to Train."
