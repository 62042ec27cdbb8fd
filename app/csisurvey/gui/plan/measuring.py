"""Setting a floor's scale and its origin."""

import math

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QRadioButton

from csisurvey.errors import SurveyError
from csisurvey.gui.form import Form
from csisurvey.gui.plan.questions import positive_length
from csisurvey.gui.plan.sketch import PlanTool
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import XY, Plan
from csisurvey.site.plans import transforms
from csisurvey.survey import plan_edits

NO_PICTURE = "This floor has no picture. Open a plan first; what you draw on the grid is in metres already."
FEWEST_PIXELS = 20  # on screen between the two clicks: a shorter length would give a poor scale


class ScaleTool(PlanTool):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._start: XY | None = None

    def restart(self) -> None:
        super().restart()
        self._start = None
        first = "Set the scale: click one end of a length that you know, the longer the better."
        self.say(first if self.floor.plan else NO_PICTURE)

    def hover(self, xy: XY) -> None:
        if self._start:
            self.sketch.clear()
            self.sketch.line([self._start, xy])
            self.sketch.dots([self._start, xy], "+", 16)
            if self.floor.plan and self.floor.plan.scaled:
                self.sketch.caption(xy, f"{math.dist(self._start, xy):.2f} m")

    def click(self, xy: XY) -> None:
        if not (plan := self.floor.plan):
            raise SurveyError(NO_PICTURE)
        if not self._start:
            self._start = xy
            self.say("Click the other end.")
        self.hover(xy)
        if math.dist(self._start, xy) >= FEWEST_PIXELS * self.canvas.metres_per_pixel:
            start = self._start
            self._start = None
            self._ask_length(plan, start, math.dist(start, xy))

    def key(self, event: QKeyEvent) -> bool:
        if self._start and event.key() == Qt.Key.Key_Escape:
            self.restart()
            return True
        return False

    def _ask_length(self, plan: Plan, start: XY, drawn_m: float) -> None:
        floor = self.floor.id
        form = Form(self.window, "Set the scale", "How far apart are these two spots in the building?")
        length = form.field("Distance", example="4.5 m, 450 cm or 14 ft 9 in")
        together = QRadioButton("Were placed on this picture: keep them on their spots")
        alone = QRadioButton("Have the right coordinates already: resize only the picture")
        # Points were either clicked on the picture or imported, and only the user knows which.
        together.setChecked(not plan_edits.is_surveyed(self.project, floor))
        if plan_edits.on_floor(self.project, floor) or plan_edits.placed_nodes(self.project, floor):
            form.note("The points, receivers and walls on this floor:")
            form.rows.addRow(together)
            form.rows.addRow(alone)

        def rescale() -> None:
            factor = positive_length(length.text()) / drawn_m
            width, height = transforms.checked_size(plan, transforms.then(plan.to_metres, transforms.scaling(factor)))
            if not (together.isChecked() or alone.isChecked()):
                raise SurveyError("Choose what should happen to the points.")
            with self.edit("Set scale") as edit:
                if together.isChecked():
                    plan_edits.move_floor(edit, floor, transforms.scaling(factor), sets_scale=True)
                else:
                    resized = transforms.then(plan.to_metres, transforms.scaling(factor, start))
                    plan_edits.move_picture(edit, floor, resized)
            self.window.reset_tool()
            self.window.features.base_layers.show_all()
            self.window.banner.tell(
                f"The picture is now {width:.1f} × {height:.1f} m. {self.window.banner.hint.text()}"
            )

        form.rejected.connect(self.restart)
        form.ask("Set scale", rescale)


class OriginTool(PlanTool):
    def restart(self) -> None:
        super().restart()
        self.say("Click where x = 0, y = 0 should be. Everything stays on its spot, and gets new coordinates.")

    def hover(self, xy: XY) -> None:
        origin = np.array(self._spot(xy))
        arm = 4 * self.reach
        self.sketch.clear()
        self.sketch.line(origin + arm * np.array([(0, 1), (0, 0), (1, 0)]))
        self.sketch.caption(self._spot(xy), "0, 0")

    def click(self, xy: XY) -> None:
        with self.edit("Set origin") as edit:
            plan_edits.move_floor(edit, self.floor.id, transforms.origin_at(self._spot(xy)))
        self.window.reset_tool()
        self.window.features.base_layers.show_all()

    def _spot(self, xy: XY) -> XY:
        """Prefer a point, then a corner. The old grid means nothing to a new origin."""
        points, positions = self.project.point_positions(self.floor.id)
        if (found := self.canvas.nearest(positions, xy)) is not None:
            return points[found].xy
        snap = self.snapper.snap(xy, self.reach)
        return snap.xy if snap.to == "corner" else xy
