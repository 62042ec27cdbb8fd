"""The mouse in the Survey stage: capture, select and move points, or plan a grid of them."""

from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
import shapely
from PySide6.QtCore import Qt
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QMenu
from shapely.geometry.base import BaseGeometry

from csisurvey.errors import SurveyError
from csisurvey.gui import style
from csisurvey.gui.canvas.drawn import line_layer, path_through
from csisurvey.gui.canvas.tool import Tool
from csisurvey.gui.canvas.view import Z
from csisurvey.gui.window import MainWindow
from csisurvey.site import geometry
from csisurvey.site.layout import XY
from csisurvey.site.rooms import rooms_by_precedence
from csisurvey.survey import edits, route
from csisurvey.survey.items import Point
from csisurvey.wording import counted

SELECTING_KEYS = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier


def to_millimetres(xy: XY) -> XY:
    """Round a clicked position, in metres."""
    return round(xy[0], 3), round(xy[1], 3)


class RubberBand:
    """The rectangle that a drag sweeps out."""

    def __init__(self, window: MainWindow) -> None:
        self.start: XY = (0, 0)
        self._outline = line_layer(window.canvas, Z.TOOL, style.BLUE, 1.5, dashed=True)

    def stretch(self, xy: XY) -> None:
        x0, y0 = self.start
        x1, y1 = xy
        self._outline.setPath(path_through([[(x0, y0), (x1, y0), (x1, y1), (x0, y1)]], closed=True))

    def release(self, xy: XY) -> BaseGeometry:
        self._outline.setPath(path_through([]))
        return shapely.MultiPoint([self.start, xy]).envelope


class CaptureTool(Tool):
    cursor = Qt.CursorShape.CrossCursor

    def __init__(self, window: MainWindow, capture: Callable[[Point], None], menu: QMenu) -> None:
        self._workspace = window.workspace
        self._canvas = window.canvas
        self._capture = capture
        self._menu = menu
        self._band = RubberBand(window)
        self._moving: list[Point] = []
        self._preview = window.canvas.add(pg.ScatterPlotItem(size=14, brush=(0, 114, 178, 120), pen=style.BLUE), Z.TOOL)

    def click(self, xy: XY) -> None:
        point = self._point_at(xy)
        selection = self._workspace.selection
        if self._canvas.modifiers & SELECTING_KEYS:
            if point:
                self._workspace.select(set(selection).symmetric_difference([point.id]))
        elif point is None:
            self._capture(Point(self._workspace.floor, to_millimetres(xy)))
        else:
            self._workspace.select([point.id])

    def double_click(self, xy: XY) -> None:
        if point := self._point_at(xy):
            self._capture(point)

    def right_click(self, xy: XY) -> None:
        if point := self._point_at(xy):
            if point.id not in self._workspace.selection:
                self._workspace.select([point.id])
            self._menu.popup(QCursor.pos())

    def grab(self, xy: XY) -> bool:
        self._band.start = xy
        self._moving = []
        if self._canvas.modifiers & SELECTING_KEYS:
            return True
        if point := self._point_at(xy):
            if point.id not in self._workspace.selection:
                self._workspace.select([point.id])
            selected = (self._workspace.project.points[number] for number in self._workspace.selection)
            self._moving = [other for other in selected if other.floor == point.floor]
        return point is not None

    def drag(self, xy: XY) -> None:
        if self._moving:
            self._preview.setData(pos=self._moved(xy))
        else:
            self._band.stretch(xy)

    def drop(self, xy: XY) -> None:
        self._preview.clear()
        if self._moving:
            moved = {point.id: (x, y) for point, (x, y) in zip(self._moving, self._moved(xy).tolist(), strict=True)}
            with self._workspace.project.edit("Move points") as edit:
                edits.move_points(edit, moved)
        else:
            points, positions = self._workspace.project.point_positions(self._workspace.floor)
            inside = shapely.intersects_xy(self._band.release(xy), *positions.T)
            self._workspace.select(point.id for point, chosen in zip(points, inside, strict=True) if chosen)

    def _moved(self, xy: XY) -> np.ndarray:
        return (np.array([point.xy for point in self._moving]) + xy - self._band.start).round(3)

    def _point_at(self, xy: XY) -> Point | None:
        points, positions = self._workspace.project.point_positions(self._workspace.floor)
        index = self._canvas.nearest(positions, xy)
        return None if index is None else points[index]


class GridTool(Tool):
    hint = "Click a room to fill it with planned points, or drag a rectangle. Set the spacing on the toolbar."
    cursor = Qt.CursorShape.CrossCursor

    def __init__(self, window: MainWindow, spacing_m: Callable[[], float]) -> None:
        self._window = window
        self._workspace = window.workspace
        self._spacing_m = spacing_m
        self._band = RubberBand(window)

    def click(self, xy: XY) -> None:
        site, floor = self._workspace.project.site, self._workspace.floor
        rooms = [geometry.polygon(room.vertices) for room in rooms_by_precedence(site, floor)]
        holding = [area for area in [*rooms, *geometry.enclosures(site, floor)] if shapely.intersects_xy(area, *xy)]
        if not holding:
            raise SurveyError("No room is drawn here. Drag a rectangle instead, or draw the room in the Plan stage.")
        self._fill(holding[0].buffer(-route.WALL_CLEARANCE_M, join_style="mitre"))  # clear of its doorways too

    def grab(self, xy: XY) -> bool:
        self._band.start = xy
        return True

    def drag(self, xy: XY) -> None:
        self._band.stretch(xy)

    def drop(self, xy: XY) -> None:
        self._fill(self._band.release(xy))

    def _fill(self, area: BaseGeometry) -> None:
        project = self._workspace.project
        floor = self._workspace.floor
        spacing_m = self._spacing_m()
        spots = route.grid_over(route.surveyable(project.site, floor, area), spacing_m)
        with project.edit("Plan points") as edit:
            added = route.plan_points(edit, floor, spots, apart_m=spacing_m / 2)
        if added:
            self._window.banner.tell(
                f"Planned {counted(len(added), 'point')}. Fill another area, or press Space to start."
            )
        else:
            self._window.banner.tell("No new point fits there at this spacing.", problem=True)
