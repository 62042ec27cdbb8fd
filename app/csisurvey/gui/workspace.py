"""What one window is working on. Features change this, and redraw when it signals."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from csisurvey.capture.hub import Hub
from csisurvey.gui.ids import Stage
from csisurvey.site.layout import Item
from csisurvey.survey.project import Project
from csisurvey.survey.saved_sources import remember_options

if TYPE_CHECKING:
    from csisurvey.capture.simulator import Simulator


class Workspace(QObject):
    """One project's state in the window. Opening another project makes a new window.

    Every method runs on the GUI thread, and every signal arrives there, even for an edit made on an import's thread.
    """

    changed = Signal(object)  # frozenset of the kinds of item that an edit, undo or redo touched
    floor_changed = Signal()
    stage_changed = Signal()
    selection_changed = Signal()
    simulator_changed = Signal()
    captured = Signal(object)  # a Capture that the surveyor has just finished, already on disk
    recording_changed = Signal()
    capture_dropped = Signal()  # one that was asked for, or under way, will not be stored
    capture_wanted = Signal(int)  # asks the Survey stage for another visit to this point
    closing = Signal()  # stop threads and timers now: the hub and the project close next
    closed = Signal()
    _edited = Signal(object)

    def __init__(self, project: Project) -> None:
        super().__init__()
        self.project = project
        self.hub = Hub()
        self.floor = next(iter(project.floors))
        self.stage = Stage.PLAN
        self.selection: tuple[int, ...] = ()  # ids of points
        self.simulator: Simulator | None = None
        self.recording = False  # a capture or a walk is under way
        self.importing = False  # an import's thread has the project, and nothing else can edit it
        self._after_import: deque[Callable[[], object]] = deque()
        project.gui_thread = threading.current_thread()
        self._edited.connect(self._follow_edit)  # queued when another thread edits
        project.listeners.append(self._edited.emit)

    @property
    def simulated(self) -> bool:
        """Whether anything that the window shows may be simulated."""
        return self.simulator is not None or self.project.simulated

    def watch(self, kinds: Iterable[type[Item]], redraw: Callable[[], object]) -> None:
        """Call `redraw` now, and whenever items of these kinds change or another floor is shown."""
        watched = frozenset(kinds)
        self.changed.connect(lambda touched: redraw() if touched & watched else None)
        self.floor_changed.connect(redraw)
        redraw()

    def set_floor(self, floor: int) -> None:
        if floor != self.floor and floor in self.project.floors:
            self.floor = floor
            self.select(self.selection)
            self.floor_changed.emit()

    def set_stage(self, stage: Stage) -> None:
        if stage != self.stage:
            self.stage = stage
            self.stage_changed.emit()

    def select(self, points: Iterable[int]) -> None:
        selection = self._on_this_floor(dict.fromkeys(points))
        if selection != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def set_simulator(self, simulator: "Simulator | None") -> None:
        self.simulator = simulator
        self.simulator_changed.emit()

    def set_recording(self, recording: bool) -> None:
        if recording != self.recording:
            self.recording = recording
            self.recording_changed.emit()

    def when_editable(self, action: Callable[[], object]) -> None:
        """Run an action now or, during an import, as soon as that ends. Use it to store what finishes by itself."""
        if self.importing:
            self._after_import.append(action)
        else:
            action()

    def remember(self, **options: object) -> None:
        """Store fields of `Options` that say how the project is run. That is no step to undo."""
        self.when_editable(lambda: remember_options(self.project, **options))

    def begin_import(self) -> None:
        self.importing = True

    def end_import(self) -> None:
        """Run the actions that have waited, in the order in which they came."""
        self.importing = False
        while self._after_import:
            self._after_import.popleft()()

    def close(self) -> None:
        self.closing.emit()
        self.project.listeners.clear()
        self.hub.close()
        self.project.close()
        self.closed.emit()

    def _on_this_floor(self, numbers: Iterable[int]) -> tuple[int, ...]:
        """Keys act on the selection, so it holds no point that is gone or on another floor."""
        points = self.project.points
        return tuple(number for number in numbers if number in points and points[number].floor == self.floor)

    def _follow_edit(self, kinds: frozenset[type[Item]]) -> None:
        selection = self.selection
        self.selection = self._on_this_floor(selection)
        if self.floor not in self.project.floors:
            self.set_floor(next(iter(self.project.floors)))
        self.changed.emit(kinds)
        if selection != self.selection:
            self.selection_changed.emit()
