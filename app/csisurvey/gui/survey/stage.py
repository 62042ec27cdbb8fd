"""The Survey stage's commands, and which of them apply at each moment."""

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu

from csisurvey.errors import SurveyError
from csisurvey.gui import style
from csisurvey.gui.dialogs import guarded
from csisurvey.gui.survey.keeper import Keeper
from csisurvey.gui.survey.panel import NumberBox, PointsPanel
from csisurvey.gui.survey.route_layer import RouteLayer
from csisurvey.gui.survey.standing import Standing
from csisurvey.gui.survey.tools import CaptureTool, GridTool
from csisurvey.gui.survey.walking import WalkTool
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import Floor
from csisurvey.survey import edits, route
from csisurvey.survey.items import Capture, Options, Point, Role


class SurveyStage:
    def __init__(self, window: MainWindow) -> None:
        self._window, self._workspace, self._project = window, window.workspace, window.workspace.project
        self.keeper = Keeper(window)
        self.standing = Standing(window, self.keeper)
        self.walking = WalkTool(window, self.keeper, self._role)
        self.route = RouteLayer(window)
        self.menu = QMenu(window)
        self._add_toolbar()
        self._add_point_commands()
        self.panel = PointsPanel(self._workspace, self.menu.actions())
        window.add_dock("Points", self.panel, ["Survey"])
        self.floors = QMenu("Move to floor", window)
        self.floors.aboutToShow.connect(self._list_floors)
        self.floors.triggered.connect(lambda action: guarded(window, self._move_to_floor, action.data()))
        for holder in (self.menu, window.menus["Edit"], self.panel.table):
            holder.addAction(self.floors.menuAction())
        self._idle_hint = ""
        self.standing.changed.connect(self._show_activity)
        window.canvas.tool_changed.connect(self._show_activity)
        window.canvas.escaped.connect(self._escape)
        self._workspace.capture_wanted.connect(lambda number: self._capture(self._project.points[number]))
        self._workspace.selection_changed.connect(self._enable_point_commands)
        self._workspace.stage_changed.connect(self._enable_point_commands)
        self._workspace.watch([Point, Capture, Options, Floor], self._follow_project)

    def _add_toolbar(self) -> None:
        window, add = self._window, self._window.add_action
        self.spacing = NumberBox(minimum=0.1, maximum=20, singleStep=0.25, value=1, prefix="every ", suffix=" m")
        self.spacing.setToolTip("The distance between the points that Grid plans")
        self.grid = GridTool(window, self.spacing.value)
        tip = "Click where you stand to capture there. Drag a point to move it, and Shift-drag to select several"
        tool = CaptureTool(window, self._capture, self.menu)
        window.add_tool("Survey", "Capture", tool, tip=tip, icon="map-marker-radius", shortcut="C")
        tip = "Record while you walk, clicking at each turn"
        window.add_tool("Survey", "Walk", self.walking, tip=tip, icon="map-marker-path", shortcut="W")
        tip = "Fill a room with planned points, in a short route"
        window.add_tool("Survey", "Grid", self.grid, tip=tip, icon="dots-grid", shortcut="G")
        window.add_widget("Survey", self.spacing)
        tip = "Capture the next planned point. On a walk, pause or resume"
        self.next = add("Next", self._next, tip=tip, stage="Survey", icon="skip-next-circle", shortcut="Space")
        tip = "Drop the capture or walk that is under way"
        self.cancel = add("Cancel", self._cancel, tip=tip, stage="Survey", icon="close-circle")
        tip = "Mark new captures as tests: they are kept out of training, and the error is measured on them"
        self.as_test = add("As test", lambda: None, tip=tip, stage="Survey", icon="flask", checkable=True)

    def _add_point_commands(self) -> None:
        self.on_points = {
            text: self._window.add_action(text, slot, tip=tip, menu="Edit", icon=icon, shortcut=key)
            for text, slot, tip, icon, key in (
                ("Add visit", self._add_visit, "Capture at the selected point again, keeping both", "plus", "V"),
                ("Recapture", self._recapture, "Replace the selected point's capture", "refresh", "R"),
                ("Delete", self._delete, "Delete the selected points. Undo brings them back", "delete", "Del"),
                ("Mark test", lambda: self._mark("test"), "Keep the selected points out of training", "flask", "T"),
                ("Mark train", lambda: self._mark("train"), "Train on the selected points", "school", "Shift+T"),
            )
        }
        tip, key = "Select every point on this floor", QKeySequence.StandardKey.SelectAll
        everything = self._window.add_action(
            "Select all", self._all, tip=tip, menu="Edit", icon="select-all", shortcut=key
        )
        self.menu.addActions([*self.on_points.values(), everything])

    def _role(self) -> Role:
        return "test" if self.as_test.isChecked() else "train"

    def _capture(self, point: Point, replaces: Capture | None = None) -> None:
        if self.walking.recorder:
            raise SurveyError("Finish the walk first: double-click where it ends.")
        self.standing.start(point, replaces.role if replaces else self._role(), replaces)

    def _next(self) -> None:
        """Never disabled, or Space would press whichever button has the focus."""
        if self.standing.point:
            return
        if self.walking.recorder:
            self.walking.toggle_pause()
        elif self.route.next:
            self._window.reset_tool()
            self._capture(self.route.next)
        elif elsewhere := route.planned(self._project):
            self._workspace.set_floor(elsewhere[0].floor)
        else:
            self._window.banner.tell("No planned point is left. Plan some with Grid, or click where you stand.")

    def _cancel(self) -> None:
        self.standing.cancel()
        self.walking.cancel()

    def _escape(self) -> None:
        if self.standing.point:
            self.standing.cancel()
        else:
            self._workspace.select([])

    def _add_visit(self) -> None:
        self._capture(self._project.points[self._workspace.selection[0]])

    def _recapture(self) -> None:
        self._capture(self._project.points[self._workspace.selection[0]], self.panel.visits.capture)

    def _delete(self) -> None:
        with self._project.edit("Delete points") as edit:
            edits.delete_points(edit, self._workspace.selection)

    def _mark(self, role: Role) -> None:
        visits = self._project.visits()
        with self._project.edit(f"Mark as {role}") as edit:
            edits.set_role(edit, (c for number in self._workspace.selection for c in visits[number]), role)

    def _list_floors(self) -> None:
        self.floors.clear()
        for floor in self._project.floors.values():
            if floor.id != self._workspace.floor:
                self.floors.addAction(style.plain_caption(floor.name)).setData(floor.id)

    def _move_to_floor(self, floor: int) -> None:
        with self._project.edit("Move points") as edit:
            edits.move_points(edit, {number: edit.points[number].xy for number in self._workspace.selection}, floor)
        self._workspace.set_floor(floor)

    def _all(self) -> None:
        self._workspace.select(point.id for point in self._project.point_positions(self._workspace.floor)[0])

    def _follow_project(self) -> None:
        plan = self._project.floors[self._workspace.floor].plan
        unscaled = "The plan's scale is not set, so distances are guesses: set it in Plan. "
        self._idle_hint = (unscaled if plan and not plan.scaled else "") + self.standing.next_step()
        self._show_activity()
        self._enable_point_commands()

    def _show_activity(self) -> None:
        standing, walking = self.standing.point is not None, self.walking.recorder is not None
        if standing and self._window.canvas.tool is self.walking:
            self.standing.cancel()
            return
        self._window.set_hint("Survey", self.standing.status or self._idle_hint)
        # Undo would take back the previous capture, for good once this one is stored.
        self._window.features["commands"].hold_history(standing or walking)
        self.cancel.setEnabled(standing or walking)
        self.next.setText("Next" if not walking else "Resume" if self.walking.walk.paused else "Pause")

    def _enable_point_commands(self) -> None:
        """Only in Survey, so that their keys are free in the other stages."""
        selected = len(self._workspace.selection) if self._workspace.stage == "Survey" else 0
        self.floors.setEnabled(selected > 0 and len(self._project.floors) > 1)
        for text, action in self.on_points.items():
            action.setEnabled(selected == 1 if text in ("Add visit", "Recapture") else selected > 0)
