"""The layers that show a floor as the project has it: shapes, nodes, points and walks."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pyqtgraph as pg
import shapely
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainterPath, QPolygonF
from PySide6.QtWidgets import QGraphicsPathItem

from csisurvey.gui import style, theme
from csisurvey.gui.canvas.overlay import Labels
from csisurvey.gui.canvas.view import Canvas, Z
from csisurvey.gui.ids import Stage
from csisurvey.gui.workspace import Workspace
from csisurvey.site import passages
from csisurvey.site.geometry import polygons, shapes_of
from csisurvey.site.layout import AREAS, PASSAGES, XY, Floor, Node, Shape, ShapeKind
from csisurvey.survey.assemble import load_path
from csisurvey.survey.items import Capture, Point
from csisurvey.survey.places import nearest_distances
from csisurvey.survey.plan_edits import placed_nodes

PASSAGE_NAMES_Z = Z.ARROWS - 1  # so that the name of a lift never hides a point or its arrow
ROOM_NAMES_Z = Z.POINTS + 1  # a room is full of points, which would leave its name unreadable
# A point's mark, as its full size in pixels and the most that it takes of the distance to its neighbours.
# Outside Survey it is smaller, so that heatmaps and the live dot stand out.
SURVEY_MARK, OTHER_MARK = (14, 0.7), (8, 0.25)
SMALLEST_MARK_PX = 2
SMALLEST_EDGED_MARK_PX = 6  # a white edge would leave nothing of a smaller one
MOST_WALK_VERTICES = 300  # more would follow a walk more closely, and slow every redraw


def path_through(lines: Iterable[Sequence[XY]], closed: bool = False) -> QPainterPath:
    path = QPainterPath()
    for line in lines:
        path.addPolygon(QPolygonF([QPointF(*xy) for xy in line]))
        if closed:
            path.closeSubpath()
    return path


def line_layer(canvas: Canvas, z: int, colour: object, width: float, dashed: bool = False) -> QGraphicsPathItem:
    item = canvas.add(QGraphicsPathItem(), z)
    dashes = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    theme.follow(canvas, lambda: item.setPen(pg.mkPen(theme.adapt(colour), width=width, style=dashes)))
    return item


class ShapeLayer:
    def __init__(self, workspace: Workspace, canvas: Canvas) -> None:
        self._workspace = workspace
        self.outlines: dict[ShapeKind, QGraphicsPathItem] = {
            "room": line_layer(canvas, Z.SHAPES, (0, 114, 178, 150), 1.5),
            "no-go": line_layer(canvas, Z.SHAPES, (213, 94, 0, 140), 1),
            "stairs": line_layer(canvas, Z.SHAPES, style.GREEN, 2),
            "lift": line_layer(canvas, Z.SHAPES, style.GREEN, 2),
            "wall": line_layer(canvas, Z.SHAPES, style.INK, 2.5),
            "door": line_layer(canvas, Z.SHAPES, style.SKY, 4),
        }
        self.outlines["no-go"].setBrush(pg.mkBrush(213, 94, 0, 35))
        self.names = canvas.add(Labels("#555b63", (0, 0), centred=True), ROOM_NAMES_Z)
        self.passage_symbols = line_layer(canvas, Z.SHAPES, (0, 158, 115, 130), 1)
        self.passage_names = canvas.add(Labels("#006b4e", (0, 0), centred=True), PASSAGE_NAMES_Z)
        workspace.watch([Shape, Floor], self.redraw)
        # In Survey, the rooms' names would crowd the points' numbers.
        workspace.stage_changed.connect(lambda: self.names.setVisible(workspace.stage != Stage.SURVEY))

    def redraw(self) -> None:
        site, floor = self._workspace.project.site, self._workspace.floor
        for kind, outline in self.outlines.items():
            lines = [shape.vertices for shape in shapes_of(site, floor, kind)]
            outline.setPath(path_through(lines, closed=kind in AREAS))
        rooms = shapes_of(site, floor, "room")
        # The middle of an L-shaped room may lie outside it.
        inside, which = shapely.get_coordinates(
            shapely.point_on_surface(polygons([room.vertices for room in rooms])), return_index=True
        )
        self.names.set_labels(inside, [rooms[number].name for number in which])
        ends = [end for kind in PASSAGES for end in shapes_of(site, floor, kind)]
        self.passage_symbols.setPath(path_through(line for end in ends for line in passages.symbol(end)))
        centres = np.array([np.mean(end.vertices, axis=0) for end in ends])
        self.passage_names.set_labels(centres, [passages.caption(site, end) for end in ends])


class NodeLayer:
    def __init__(self, workspace: Workspace, canvas: Canvas) -> None:
        self._workspace = workspace
        self.marks = canvas.add(pg.ScatterPlotItem(symbol="t1", size=19, brush=style.PURPLE, pen=style.INK), Z.NODES)
        self.names = canvas.add(Labels("#8c3a68", (0, 19), centred=True), Z.NODES)
        workspace.watch([Node], self.redraw)

    def redraw(self) -> None:
        nodes = placed_nodes(self._workspace.project, self._workspace.floor)
        xy = np.array([node.xy for node in nodes]).reshape(-1, 2)
        self.marks.setData(pos=xy)
        self.names.set_labels(xy, [node.name for node in nodes])


class PointLayer:
    """Training points are dots, test points diamonds and planned points rings. Walks are lines."""

    def __init__(self, workspace: Workspace, canvas: Canvas) -> None:
        self._workspace = workspace
        self._canvas = canvas
        self._spacing_m = math.inf  # from a typical point to its nearest neighbour
        self._size_px = 0
        self.halo = canvas.add(pg.ScatterPlotItem(size=26, brush=(86, 180, 233, 110), pen=style.BLUE), Z.POINTS)
        self.walks = line_layer(canvas, Z.POINTS, style.BLUE, 2)
        self.marks = {
            "planned": pg.ScatterPlotItem(),
            "train": pg.ScatterPlotItem(brush=style.BLUE),
            "test": pg.ScatterPlotItem(symbol="d", brush=style.ORANGE),
        }
        for marks in self.marks.values():
            canvas.add(marks, Z.POINTS)
        theme.follow(canvas, lambda: self.marks["planned"].setBrush(theme.adapt("white")))
        self.numbers = canvas.add(Labels("#555b63", (8, -7)), Z.POINTS)
        self._paths: dict[str, np.ndarray] = {}
        workspace.watch([Point, Capture], self.redraw)
        workspace.selection_changed.connect(self._show_selection)
        workspace.stage_changed.connect(self._fit_stage)
        canvas.box.sigTransformChanged.connect(self._fit_zoom)

    def redraw(self) -> None:
        project, floor = self._workspace.project, self._workspace.floor
        points, xy = project.point_positions(floor)
        visits = project.visits()
        roles = [{str(capture.role) for capture in visits[point.id]} or {"planned"} for point in points]
        for role, marks in self.marks.items():
            marks.setData(pos=xy[np.array([role in held for held in roles], bool)])
        floors = np.full(len(xy), floor)
        apart_m = nearest_distances(xy, floors, xy, floors, others=True)
        self._spacing_m = float(np.median(apart_m)) if len(xy) else math.inf
        self.numbers.set_labels(xy, [str(point.id) for point in points])
        walks = project.walks_on(floor)
        self._paths = {walk.path: self._thinned(walk) for walk in walks}
        self.walks.setPath(path_through(path.tolist() for path in self._paths.values()))
        self._fit_stage()
        self._show_selection()

    def extent(self) -> np.ndarray:
        return np.concatenate([self.numbers.xy, *self._paths.values()])

    def _thinned(self, walk: Capture) -> np.ndarray:
        if walk.path in self._paths:
            return self._paths[walk.path]
        xy = load_path(self._workspace.project, walk)
        return xy[np.linspace(0, len(xy) - 1, min(len(xy), MOST_WALK_VERTICES)).astype(int)]

    def _fit_stage(self) -> None:
        surveying = self._workspace.stage == Stage.SURVEY
        self.numbers.setVisible(surveying)
        self.halo.setVisible(surveying)
        for item in (self.walks, *self.marks.values()):
            item.setOpacity(0.3 if self._workspace.stage == Stage.TRACK else 1)
        self._fit_zoom()

    def _fit_zoom(self) -> None:
        """Shrink the marks as they crowd on screen. Sizes are whole pixels, so most changes of view restyle nothing."""
        full_px, share = SURVEY_MARK if self._workspace.stage == Stage.SURVEY else OTHER_MARK
        size = round(np.clip(share * self._spacing_m / self._canvas.metres_per_pixel, SMALLEST_MARK_PX, full_px))
        if size == self._size_px:
            return
        self._size_px = size
        edged = size >= SMALLEST_EDGED_MARK_PX
        edge = pg.mkPen("w", width=1.5) if edged else pg.mkPen(None)
        ring = pg.mkPen(style.GREY, width=2 if edged else 1)
        for role, marks in self.marks.items():
            marks.setPen(ring if role == "planned" else edge, update=False)
            marks.setSize(1.4 * size if role == "test" else size)  # a diamond looks smaller than a dot

    def _show_selection(self) -> None:
        points = [self._workspace.project.points[number] for number in self._workspace.selection]
        xy = [point.xy for point in points if point.floor == self._workspace.floor]
        self.halo.setData(pos=np.array(xy).reshape(-1, 2))
