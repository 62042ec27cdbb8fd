"""Drawing walls, doors, rooms and no-go areas."""

import math

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from csisurvey.errors import SurveyError
from csisurvey.gui import style
from csisurvey.gui.form import Form
from csisurvey.gui.plan.materials import MaterialBox
from csisurvey.gui.plan.options import OptionsBar
from csisurvey.gui.plan.questions import ask_name, positive_length
from csisurvey.gui.plan.sketch import PlanTool
from csisurvey.gui.widgets import ENTER_KEYS
from csisurvey.gui.window import MainWindow
from csisurvey.site.geometry import polygon
from csisurvey.site.layout import AREAS, XY, Material, Shape, ShapeKind
from csisurvey.site.names import NOUNS
from csisurvey.survey import plan_edits

FIRST_STEP = {
    "wall": "Click each corner of a wall. Hold Shift to turn snapping off.",
    "door": "Click the two ends of a doorway, on a wall. The wall is open between them.",
    "room": "Drag out a room, or click each of its corners. Hold Shift to turn snapping off.",
    "no-go": "Drag out an area where nobody can stand, or click each of its corners.",
    "stairs": "Drag out the stairs, on each floor that they serve. Those that lie above each other are joined.",
    "lift": "Drag out the lift, on each floor that it serves. Those that lie above each other are joined.",
}
NEXT_STEP = "Click the next corner, or point and type a length. Double-click or Enter finishes; Backspace goes back."
SMALLEST_AREA_M2 = 0.01


def check_area(noun: str, vertices: tuple[XY, ...]) -> None:
    if len(vertices) < 3 or polygon(vertices).area < SMALLEST_AREA_M2:
        raise SurveyError(f"A {noun} needs three corners that are not in a line.")


def check_outline(kind: ShapeKind, vertices: tuple[XY, ...]) -> None:
    if kind in AREAS:
        check_area(NOUNS[kind], vertices)
    if len(set(vertices)) < 2:
        raise SurveyError(f"A {NOUNS[kind]} needs two ends.")


def rename_shape(window: MainWindow, shape: Shape) -> None:
    def rename(name: str) -> None:
        with window.workspace.project.edit(f"Rename {NOUNS[shape.kind]}") as edit:
            if shape.id in edit.shapes:
                edit.change(edit.shapes[shape.id], name=plan_edits.checked_name(name, NOUNS[shape.kind], ()))

    ask_name(window, f"Name the {NOUNS[shape.kind]}", shape.name, rename)


class DrawTool(PlanTool):
    def __init__(self, window: MainWindow, kind: ShapeKind) -> None:
        super().__init__(window)
        self.kind = kind
        self._vertices: list[XY] = []
        self._pointer: XY = (0.0, 0.0)

    @property
    def material(self) -> Material:
        return ""

    def restart(self) -> None:
        super().restart()
        self._vertices = []
        self.picture_lines.prepare(self.floor.plan)
        self.say(FIRST_STEP[self.kind])

    def hover(self, xy: XY) -> None:
        self._pointer = self.snap(xy, self._vertices)
        self._show()

    def click(self, xy: XY) -> None:
        self._add(self.snap(xy, self._vertices))

    def double_click(self, xy: XY) -> None:
        if len(self._vertices) > 1:
            self._finish()

    right_click = double_click

    def grab(self, xy: XY) -> bool:
        if self._vertices or self.kind not in AREAS:
            return False
        self._vertices = [self.snap(xy)]
        return True

    def drag(self, xy: XY) -> None:
        corners = self._rectangle(xy)
        self.sketch.clear()
        self.sketch.line([*corners, corners[0]])
        width, height = math.dist(corners[0], corners[1]), math.dist(corners[1], corners[2])
        self.sketch.caption(corners[2], f"{width:.2f} × {height:.2f} m")

    def drop(self, xy: XY) -> None:
        if self._vertices:
            corners = self._rectangle(xy)
            self.restart()
            self._store(tuple(corners))

    def key(self, event: QKeyEvent) -> bool:
        if not self._vertices:
            return False
        if event.key() in ENTER_KEYS:
            self._finish()
        elif event.key() == Qt.Key.Key_Backspace and len(self._vertices) > 1:
            self._vertices.pop()
            self._show()
        elif event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Backspace):
            self.restart()
        elif event.text().isdigit():
            self._ask_length(event.text())
        else:
            return False
        return True

    def _rectangle(self, xy: XY) -> list[XY]:
        far = self.snap(xy)
        near = self._vertices[0] if self._vertices else far
        return [near, (far[0], near[1]), far, (near[0], far[1])]

    def _ask_length(self, typed: str) -> None:
        start = np.array(self._vertices[-1])
        towards = self._pointer - start
        direction = towards / np.linalg.norm(towards) if towards.any() else np.array([1.0, 0.0])

        def extend() -> None:
            x, y = (start + direction * positive_length(box.text())).tolist()
            self._add((round(x, 4), round(y, 4)))

        form = Form(self.window, "Length", "How long is this side? It runs towards the pointer.")
        box = form.field("Length", typed)
        form.ask("Add", extend)
        box.setFocus()
        box.deselect()

    def _add(self, xy: XY) -> None:
        if self._vertices and self._vertices[-1] == xy:
            return
        closes = len(self._vertices) > 2 and math.dist(xy, self._vertices[0]) < 1e-3
        if not (closes and self.kind in AREAS):
            self._vertices.append(self._vertices[0] if closes else xy)
        self._pointer = xy
        if closes or (self.kind == "door" and len(self._vertices) == 2):
            self._finish()
        else:
            self.say(
                "Click the doorway's other end, or point and type its width." if self.kind == "door" else NEXT_STEP
            )
            self._show()

    def _finish(self) -> None:
        self._store(tuple(self._vertices))

    def _store(self, vertices: tuple[XY, ...]) -> None:
        check_outline(self.kind, vertices)
        name = plan_edits.unused_name("Room {}", (shape.name for shape in self.shapes)) if self.kind == "room" else ""
        with self.edit(f"Draw {NOUNS[self.kind]}") as edit:
            shape = edit.put(Shape(self.floor.id, self.kind, vertices, name, self.material))
        self.restart()
        if name:
            area = polygon(vertices).area
            answers = {"Name it…": lambda: rename_shape(self.window, shape)}
            self.window.banner.tell(f"{name} is {area:.1f} m².", answers, optional=True)

    def _show(self) -> None:
        path = [*self._vertices, self._pointer]
        self.sketch.clear()
        self.sketch.line(path + path[:1] if self.kind in AREAS else path)
        self.sketch.dots(path)
        if self._vertices and self._pointer != self._vertices[-1]:
            self.sketch.caption(self._pointer, f"{math.dist(*path[-2:]):.2f} m")


class WallTool(DrawTool):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window, "wall")
        self.options = OptionsBar(self.canvas)
        self.options.add(style.plain_label("Material", wrap=False))
        self._materials = self.options.add(MaterialBox())

    @property
    def material(self) -> Material:
        return self._materials.material

    def activate(self) -> None:
        super().activate()
        self.options.show()

    def deactivate(self) -> None:
        super().deactivate()
        self.options.hide()
