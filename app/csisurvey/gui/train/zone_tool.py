"""Drawing a zone, as a room is drawn."""

from collections.abc import Callable

from csisurvey.gui.plan.drawing import DrawTool, check_area
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import XY


class ZoneTool(DrawTool):
    def __init__(self, window: MainWindow, drawn: Callable[[tuple[XY, ...]], object]) -> None:
        super().__init__(window, "room")
        self._drawn = drawn

    def restart(self) -> None:
        super().restart()
        self.say("Drag out a zone, or click each of its corners. Zones may overlap.")

    def _store(self, vertices: tuple[XY, ...]) -> None:
        check_area("zone", vertices)
        self._drawn(vertices)
        self.window.reset_tool()
