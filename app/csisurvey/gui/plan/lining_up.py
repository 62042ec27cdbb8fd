"""Lining a picture up with positions that are known already."""

from string import ascii_uppercase

import numpy as np
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from csisurvey.errors import SurveyError
from csisurvey.gui import style
from csisurvey.gui.canvas.overlay import Labels
from csisurvey.gui.canvas.view import Z
from csisurvey.gui.dialogs import ask
from csisurvey.gui.plan.measuring import NO_PICTURE
from csisurvey.gui.plan.options import OptionsBar
from csisurvey.gui.plan.questions import ask_position
from csisurvey.gui.plan.sketch import PlanTool
from csisurvey.gui.widgets import ENTER_KEYS
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import UNMOVED, XY, Affine
from csisurvey.site.plans import transforms
from csisurvey.site.plans.fitting import Fit, Freedom, fit
from csisurvey.survey import plan_edits

FIRST_STEP = "Line up the picture: click a spot on it where you know which point belongs, or know the coordinates."
SWITCHES = {  # in the order of Freedom's fields
    "Rotate": "Let the picture turn",
    "Resize": "Let the picture grow or shrink, keeping its proportions",
    "Stretch": "Let its width and its height change apart, for a drawing that is not to scale",
    "Shear": "Let its right angles change, or mirror it, for a photo that was taken askew",
}
SPOT_NAMES = ascii_uppercase  # letters, since the points have numbers
POOR_FIT_M = 0.3  # more than loose clicks explain


def describe(fitted: Fit) -> str:
    residual = fitted.residual_m
    if len(residual) == 1:
        return "One spot only moves the picture."
    if not fitted.checked:
        return f"{len(residual)} spots fit exactly, as any {len(residual)} would."
    rms, worst = np.sqrt(np.mean(residual**2)), SPOT_NAMES[residual.argmax()]
    return f"{len(residual)} spots: residual {rms:.2f} m, and at worst {residual.max():.2f} m, at spot {worst}."


def advise(fitted: Fit, allowed: Freedom) -> str:
    if len(fitted.residual_m) == 1:
        return "Click a second spot on it, far from the first."
    if (allowed.stretch and not (fitted.used.stretch or fitted.used.shear)) or allowed.shear != fitted.used.shear:
        return "To stretch or shear, add one that is not in line with them."
    if not fitted.checked:
        return "Another would check them."
    if fitted.residual_m.max() > POOR_FIT_M and not (allowed.stretch or allowed.shear):
        return f"Drag a spot to correct it, or tick {'Stretch' if allowed.resize else 'Resize'} if the scale is wrong."
    return "Drag a spot to correct it, add more, or apply."


class LineUpTool(PlanTool):
    """Each spot takes two steps: where it is on the picture, then where it really is. Only the picture moves.

    It moves at once, as a preview, and the project changes only on Apply.
    """

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.preview: Affine = UNMOVED  # where the picture lies on screen
        self._pixels: list[XY] = []  # the spots, on the picture
        self._targets: list[XY] = []
        self._fit: Fit | None = None  # None while there is nothing to apply
        self._dragged = 0
        self.point_numbers = self.canvas.add(Labels(style.BLUE, (-16, 14), centred=True), Z.TOOL)
        self.options = OptionsBar(self.canvas)
        self.options.add(style.plain_label("Move, and", wrap=False))
        self._switches = {text: self.options.switch(text, tip, self._update) for text, tip in SWITCHES.items()}
        self._apply_button = self.options.button("Apply", "Keep the picture where it is now (Enter)", self._apply)
        self.options.button("Cancel", "Put the picture back (Escape)", window.reset_tool)

    @property
    def _needs_target(self) -> bool:
        return len(self._pixels) > len(self._targets)

    @property
    def _latest(self) -> str:
        return SPOT_NAMES[len(self._pixels) - 1]

    def restart(self) -> None:
        self.deactivate()
        if not (plan := self.floor.plan):
            self.say(NO_PICTURE)
            return
        for text, box in self._switches.items():
            box.setChecked(text == "Rotate" or (text == "Resize" and not plan.scaled))
        self._switches["Resize"].setEnabled(plan.scaled)  # a guessed scale must not pass for a known one
        points, xy = self.project.point_positions(self.floor.id)
        self.point_numbers.set_labels(xy, [str(point.id) for point in points])
        self.options.show()
        self._update()

    def deactivate(self) -> None:
        super().deactivate()
        if self._pixels:
            self.window.banner.clear_news()
        self._pixels, self._targets, self._fit = [], [], None
        self.options.hide()
        self.point_numbers.set_labels(np.empty((0, 2)), [])
        self._place_picture()

    def hover(self, xy: XY) -> None:
        if self._needs_target:
            self._draw(self._known_near(xy) or xy)

    def click(self, xy: XY) -> None:
        if not self.floor.plan:
            raise SurveyError(NO_PICTURE)
        if not self._needs_target:
            if len(self._pixels) == len(SPOT_NAMES):
                raise SurveyError(f"{len(SPOT_NAMES)} spots are the most that can be used. Apply them.")
            column, row = transforms.apply(transforms.inverse(self.preview), xy).tolist()
            self._pixels.append((column, row))
            self._update()
        elif target := self._known_near(xy):
            self._pair(target)
        else:
            self._ask_target(xy)

    def grab(self, xy: XY) -> bool:
        """Take a drag from any spot, so that the picture follows the pointer."""
        found = self.canvas.nearest(self._spots(), xy)
        self._dragged = found or 0
        return found is not None

    def drag(self, xy: XY) -> None:
        if self._dragged < len(self._pixels):
            self._targets[self._dragged : self._dragged + 1] = [self._known_near(xy) or xy]
            self._update()

    drop = drag

    def key(self, event: QKeyEvent) -> bool:
        if self._pixels and event.key() == Qt.Key.Key_Backspace:
            self._pixels.pop()
            self._targets = self._targets[: len(self._pixels)]
            self._update()
        elif self._needs_target and event.key() in ENTER_KEYS:
            self._ask_target(None)
        elif self._fit and event.key() in ENTER_KEYS:
            self._apply()
        else:
            return False
        return True

    def _spots(self) -> np.ndarray:
        return transforms.apply(self.preview, np.reshape(self._pixels, (-1, 2)))

    def _known_near(self, xy: XY) -> XY | None:
        known = [point.xy for point in self.project.points.values() if point.floor == self.floor.id]
        known += [node.xy for node in plan_edits.placed_nodes(self.project, self.floor.id) if node.xy]
        known += [corner for shape in self.shapes for corner in shape.vertices]
        found = self.canvas.nearest(np.array(known), xy)
        return None if found is None else known[found]

    def _ask_target(self, xy: XY | None) -> None:
        ask_position(self.window, f"Where is spot {self._latest}?", xy, self._pair)

    def _pair(self, target: XY) -> None:
        self._targets.append(target)
        self._update()
        if self.floor.plan:  # the picture may have left the view, and the next spot is far from this one
            corners = transforms.corners(replace(self.floor.plan, to_metres=self.preview))
            nodes = self.window.features.base_layers.nodes.names.xy
            self.canvas.show_all(np.concatenate([corners, self.point_numbers.xy, nodes, self._targets]))

    def _update(self) -> None:
        """Fit the spots so far, move the picture, and say what to do next."""
        plan, banner = self.floor.plan, self.window.banner
        assert plan
        allowed = Freedom(*(box.isChecked() for box in self._switches.values()))
        fitted, problem = None, ""
        try:
            if self._targets:
                fitted = fit(
                    plan.to_metres, np.array(self._pixels[: len(self._targets)]), np.array(self._targets), allowed
                )
                transforms.checked_size(plan, fitted.to_metres)
        except SurveyError as error:
            fitted, problem = None, f"{error} Backspace takes back the last spot."
        self._fit = fitted if fitted and (plan.scaled or fitted.used.resize) else None
        self._apply_button.setEnabled(self._fit is not None)
        self._place_picture(fitted)
        self._draw()
        banner.clear_news()
        if self._needs_target:
            text = f"Click the point or receiver that belongs at spot {self._latest}, or drag the spot there."
            banner.tell(text, {"Type coordinates…": lambda: self._ask_target(None)})
        elif problem:
            banner.tell(problem, problem=True)
        else:
            self.say(f"{describe(fitted)} {advise(fitted, allowed)}" if fitted else FIRST_STEP)

    def _place_picture(self, fitted: Fit | None = None) -> None:
        plan = self.floor.plan
        if plan and (picture := self.window.features.base_layers.picture):
            self.preview = fitted.to_metres if fitted else plan.to_metres
            picture.place(replace(plan, to_metres=self.preview))

    def _draw(self, pointer: XY | None = None) -> None:
        spots = self._spots()
        self.sketch.clear()
        for ends in zip(spots, self._targets + ([pointer] if pointer else []), strict=False):
            self.sketch.line(np.array(ends), style.PURPLE)
        self.sketch.dots(spots, "+", 16)
        for name, (x, y) in zip(SPOT_NAMES, spots, strict=False):
            self.sketch.caption((x, y), name)

    def _apply(self) -> None:
        fitted, floor = self._fit, self.floor.id
        assert fitted

        def store(with_shapes: bool) -> None:
            with self.edit("Line up plan") as edit:
                plan_edits.move_picture(edit, floor, fitted.to_metres, with_shapes)
            self.window.reset_tool()
            self.window.features.base_layers.show_all()
            self.window.banner.tell(f"Lined up, and no point has moved. {describe(fitted)}")

        if self.shapes:
            answers = {"Move them with it": lambda: store(True), "Leave them": lambda: store(False)}
            ask(self.window, "Do the walls and rooms belong to the picture, or are they in the right place?", answers)
        else:
            store(False)
