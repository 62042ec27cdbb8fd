"""Find walls: a preview of what the picture shows, to correct and accept."""

from collections import Counter

import numpy as np
import pyqtgraph as pg
import shapely
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from csisurvey.errors import SurveyError
from csisurvey.gui import style
from csisurvey.gui.canvas.drawn import path_through
from csisurvey.gui.ids import Command
from csisurvey.gui.jobs import JobBar
from csisurvey.gui.plan.materials import MaterialBox
from csisurvey.gui.plan.options import OptionsBar
from csisurvey.gui.plan.sketch import PlanTool, Sketch
from csisurvey.gui.widgets import ENTER_KEYS
from csisurvey.gui.window import MainWindow
from csisurvey.site.geometry import polygon
from csisurvey.site.layout import XY, Shape
from csisurvey.site.plans.snapping import Snapper, outline
from csisurvey.site.tracing.proposal import Tracing, new_rooms, new_walls, traceable_plan
from csisurvey.survey.found_shapes import add_found, in_words

HOW = "Click a wall, door or room to leave it out, or to take it back. Shift and drag leaves out all in a box."
NONE_FOUND = "No walls were found on this picture. Check its scale against the bar, or draw them with Wall."
NOTHING_NEW = "This floor already has every wall, door and room that was found."
ROOM_TINTS = (style.BLUE, style.GREEN, style.ORANGE, style.PURPLE, style.SKY)  # so that neighbours differ
TINT_ALPHA = 55


class FindWallsTool(PlanTool):
    cursor = Qt.CursorShape.ArrowCursor

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.walls: list[Shape] = []  # and doors
        self.rooms: list[Shape] = []  # those that the walls which are not left out enclose
        self._left_out: set[Shape] = set()
        self._spots_left_out: list[XY] = []  # a room is left out by a spot in it, since its outline may change
        self._targets = Snapper([])
        self._box_start: XY = (0, 0)
        self._pointer_marks = Sketch(self.canvas)
        self._waiting = OptionsBar(self.canvas)
        self._progress = self._waiting.add(JobBar())
        self._progress.setMinimumWidth(320)
        self._progress.cancel_button.clicked.connect(window.reset_tool)
        self.options = OptionsBar(self.canvas)
        self.options.add(style.plain_label("Material", wrap=False))
        self._material = self.options.add(MaterialBox())
        self._with_rooms = self.options.switch("Rooms", "Also add the rooms that the walls enclose", self._show)
        self._with_rooms.setChecked(True)
        self._add = self.options.button("Add", "Add them to the floor, as one step to undo (Enter)", self._accept)
        self.options.button("Cancel", "Add nothing (Escape)", window.reset_tool)
        self.workspace.watch([Shape], self._restart_if_in_use)
        self.picture_lines.traced.connect(self._go_on_if_waiting)

    @property
    def accepted(self) -> list[Shape]:
        return [shape for shape in self.walls + self.rooms if not self._is_left_out(shape)]

    def restart(self) -> None:
        self.deactivate()
        plan = self.floor.plan
        if not plan and any(shape.kind == "wall" for shape in self.shapes):
            self._propose([])  # the rooms within walls that were drawn or imported
            return
        try:
            plan = traceable_plan(self.floor)
        except SurveyError as error:
            self.say(str(error))
            command = self.window.commands[Command.SET_SCALE if plan else Command.OPEN_PLAN]
            answers = {"Set the scale" if plan else "Open a plan": command.trigger}
            self.window.banner.tell(str(error), answers, problem=True, optional=True)
            return
        if tracing := self.picture_lines.tracing(plan):
            self._take(tracing)
        else:
            self.say("Finding walls…")
            job = self.picture_lines.job_for(plan)
            job.failed.connect(self._failed)
            self._progress.follow(job, "Finding walls…")
            self._waiting.show()

    def deactivate(self) -> None:
        super().deactivate()
        self._pointer_marks.clear()
        self._waiting.hide()
        self.options.hide()
        self.walls, self.rooms, self._spots_left_out = [], [], []
        self._left_out = set()
        self._targets = Snapper([])
        if self.window.banner.optional:
            self.window.banner.clear_news()

    def hover(self, xy: XY) -> None:
        self._pointer_marks.clear()
        if side := self._targets.side_near(xy, self.reach):
            self._pointer_marks.line(side[0].vertices)

    def click(self, xy: XY) -> None:
        if side := self._targets.side_near(xy, self.reach):
            self._left_out ^= {side[0]}
        elif room := next((room for room in self.rooms if _holds(room, [xy])), None):
            elsewhere = [spot for spot in self._spots_left_out if not _holds(room, [spot])]
            self._spots_left_out = elsewhere if self._is_left_out(room) else [*elsewhere, xy]
        else:
            return
        self._show()

    def grab(self, xy: XY) -> bool:
        self._box_start = xy
        return bool(self.walls) and self.shift_held

    def drag(self, xy: XY) -> None:
        self._pointer_marks.clear()
        self._pointer_marks.box(self._box_start, xy)

    def drop(self, xy: XY) -> None:
        box = shapely.box(*self._box_start, *xy)
        self._left_out |= {wall for wall in self.walls if box.covers(shapely.LineString(wall.vertices))}
        self._show()

    def key(self, event: QKeyEvent) -> bool:
        if self.accepted and event.key() in ENTER_KEYS:
            self._accept()
            return True
        return False

    def _go_on_if_waiting(self) -> None:
        if not self._waiting.isHidden():
            self.restart()

    def _failed(self, message: str) -> None:
        if not self._waiting.isHidden():
            self.window.reset_tool()
            self.window.banner.tell(message, problem=True)

    def _take(self, tracing: Tracing) -> None:
        self._propose(new_walls(tracing, self.floor, self.shapes))
        if not len(tracing.walls) and not self.rooms:
            self.say(NONE_FOUND)

    def _propose(self, walls: list[Shape]) -> None:
        self.walls = walls
        self._targets = Snapper(walls)
        self._show()
        if self.walls or self.rooms:
            self.options.show()
        else:
            self.say(NOTHING_NEW)

    def _is_left_out(self, shape: Shape) -> bool:
        if shape.kind == "room":
            return not self._with_rooms.isChecked() or _holds(shape, self._spots_left_out)
        return shape in self._left_out

    def _show(self) -> None:
        kept = [wall for wall in self.walls if wall not in self._left_out]
        self.rooms = new_rooms(self.floor.id, self.shapes + kept)
        accepted = self.accepted
        self.sketch.clear()
        self._pointer_marks.clear()
        for number, room in enumerate(shape for shape in accepted if shape.kind == "room"):
            tint = pg.mkColor(ROOM_TINTS[number % len(ROOM_TINTS)])
            tint.setAlpha(TINT_ALPHA)
            self.sketch.area(path_through([outline(room)]), tint)
        self.sketch.lines([wall.vertices for wall in self._left_out], style.GREY, 2, dashed=True)
        self.sketch.lines([wall.vertices for wall in kept if wall.kind == "wall"], style.RED, 3.5)
        self.sketch.lines([door.vertices for door in kept if door.kind == "door"], style.SKY, 5)
        self._add.setEnabled(bool(accepted))
        self.say(f"Ready to add {in_words(Counter(shape.kind for shape in accepted))}. {HOW}")

    def _accept(self) -> None:
        accepted = self.accepted
        with self.edit("Find walls") as edit:
            add_found(edit, accepted, self._material.material)
            self.window.reset_tool()  # before the edit is announced, or this tool would look for walls again
        added = in_words(Counter(shape.kind for shape in accepted))
        self.window.banner.tell(f"Added {added}. Click a wall to change it, or double-click a room to name it.")


def _holds(room: Shape, spots: list[XY]) -> bool:
    return bool(spots) and bool(np.any(shapely.intersects_xy(polygon(room.vertices), spots)))
