"""Lining a picture up with positions that are known already."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from csisurvey.errors import SurveyError
from csisurvey.gui import style
from csisurvey.gui.dialogs import ask
from csisurvey.gui.plan.measuring import NO_PICTURE
from csisurvey.gui.plan.questions import ask_position
from csisurvey.gui.plan.sketch import PlanTool
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import XY
from csisurvey.site.plans import transforms
from csisurvey.survey import plan_edits

FIRST_STEP = "Line up the picture: click a spot on it where you know which point belongs, or know the coordinates."


def describe(fit: transforms.Fit) -> str:
    count = len(fit.residual_m)
    residual = fit.residual_m
    if not fit.checked:
        return f"{count} spots fit exactly, as any {count} would: residual 0.00 m."
    rms = np.sqrt(np.mean(residual**2))
    return f"{count} spots: residual {rms:.2f} m, and at worst {residual.max():.2f} m, at spot {residual.argmax() + 1}."


class LineUpTool(PlanTool):
    """Each spot takes two steps: where it is on the picture, then where it really is. Only the picture moves."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._spots: list[XY] = []  # on the picture as it lies now
        self._targets: list[XY] = []

    @property
    def _needs_target(self) -> bool:
        return len(self._spots) > len(self._targets)

    def restart(self) -> None:
        self.deactivate()
        self.say(FIRST_STEP if self.floor.plan else NO_PICTURE)

    def deactivate(self) -> None:
        super().deactivate()
        if self._spots:
            self.window.banner.clear_news()
        self._spots = []
        self._targets = []

    def hover(self, xy: XY) -> None:
        if self._needs_target:
            self._draw(self._known_near(xy) or xy)

    def click(self, xy: XY) -> None:
        if not self.floor.plan:
            raise SurveyError(NO_PICTURE)
        if not self._needs_target:
            self._spots.append(xy)
            self._update()
        elif target := self._known_near(xy):
            self._pair(target)
        else:
            self._ask_target(xy)

    def key(self, event: QKeyEvent) -> bool:
        if self._spots and event.key() == Qt.Key.Key_Backspace:
            self._spots.pop()
            self._targets = self._targets[: len(self._spots)]
            self._update()
        elif self._needs_target and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._ask_target(None)
        elif len(self._targets) > 1 and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._apply()
        else:
            return False
        return True

    def _known_near(self, xy: XY) -> XY | None:
        known = [point.xy for point in self.project.points.values() if point.floor == self.floor.id]
        known += [node.xy for node in plan_edits.placed_nodes(self.project, self.floor.id) if node.xy]
        if (found := self.canvas.nearest(np.array(known), xy)) is not None:
            return known[found]
        snap = self.snapper.snap(xy, self.reach)
        return snap.xy if snap.to == "corner" else None

    def _ask_target(self, xy: XY | None) -> None:
        ask_position(self.window, f"Where is spot {len(self._spots)}?", xy, self._pair)

    def _pair(self, target: XY) -> None:
        self._targets.append(target)
        self._update()

    def _fit(self) -> transforms.Fit:
        plan = self.floor.plan
        assert plan
        pixels = transforms.apply(transforms.inverse(plan.to_metres), self._spots[: len(self._targets)])
        fit = transforms.fit(pixels, np.array(self._targets))
        transforms.checked_size(plan, fit.to_metres)
        return fit

    def _update(self) -> None:
        banner = self.window.banner
        count = len(self._spots)
        self._draw()
        if self._needs_target:
            text = f"Click the point or receiver that belongs at spot {count}."
            banner.tell(text, {"Type coordinates…": lambda: self._ask_target(None)})
        elif count < 2:
            banner.tell("Click a second spot on the picture, far from the first." if count else FIRST_STEP)
        else:
            try:
                fit = self._fit()
            except SurveyError as error:
                banner.tell(f"{error} Backspace takes back the last spot.", problem=True)
                return
            if count == 2:
                more = "Add a third if the drawing is not to scale."
            elif fit.stretched and not fit.checked:
                more = "Another would check them."
            else:
                more = "Add more, or apply."
            banner.tell(f"{describe(fit)} {more}", {"Apply": self._apply})

    def _draw(self, pointer: XY | None = None) -> None:
        self.sketch.clear()
        for ends in zip(self._spots, self._targets, strict=False):
            self.sketch.line(ends, style.PURPLE)
        if pointer:
            self.sketch.line([self._spots[-1], pointer], style.PURPLE)
        self.sketch.dots(self._spots, "+", 16)
        for number, spot in enumerate(self._spots, 1):
            self.sketch.caption(spot, str(number))

    def _apply(self) -> None:
        fit = self._fit()
        floor = self.floor.id

        def store(with_shapes: bool) -> None:
            with self.edit("Line up plan") as edit:
                plan_edits.move_picture(edit, floor, fit.to_metres, with_shapes)
            self.window.reset_tool()
            self.window.features.base_layers.show_all()
            self.window.banner.tell(f"Lined up, and no point has moved. {describe(fit)}")

        if self.shapes:
            self._update()
            answers = {"Move them with it": lambda: store(True), "Leave them": lambda: store(False)}
            ask(self.window, "Do the walls and rooms belong to the picture, or are they in the right place?", answers)
        else:
            store(False)
