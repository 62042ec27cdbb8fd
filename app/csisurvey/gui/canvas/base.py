"""What the plan view shows in every stage, with the floor chooser and the cursor's position."""

from functools import partial

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QKeySequence

from csisurvey.gui import style
from csisurvey.gui.canvas.drawn import NodeLayer, PointLayer, ShapeLayer
from csisurvey.gui.canvas.floor_chooser import FloorChooser
from csisurvey.gui.canvas.overlay import MetreGrid, ScaleBar
from csisurvey.gui.canvas.picture import Picture
from csisurvey.gui.canvas.transmitter import Transmitters
from csisurvey.gui.canvas.view import Z
from csisurvey.gui.dialogs import guarded
from csisurvey.gui.ids import Command
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import XY, Floor
from csisurvey.site.plans import transforms
from csisurvey.survey.items import Capture

EMPTY_FLOOR = np.array([(0, 0), (10, 7)])  # the corners, in metres, of what a floor with nothing on it shows
ZOOM_STEP = 1.4


class BaseLayers:
    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._workspace = window.workspace
        self._canvas = window.canvas
        workspace, canvas = self._workspace, self._canvas
        self.picture: Picture | None = None
        self.grid = canvas.add(MetreGrid(), Z.GRID)
        self.scale_bar = canvas.add(ScaleBar(), Z.TOOL + 1)
        self.shapes = ShapeLayer(workspace, canvas)
        self.nodes = NodeLayer(workspace, canvas)
        self.points = PointLayer(workspace, canvas)
        self.transmitters = Transmitters(window)
        self.floors = FloorChooser(workspace)
        self.simulated = style.plain_label("SIMULATED", wrap=False)
        self.simulated.setToolTip("This data comes from the simulator, not from a radio")
        self.simulated.setStyleSheet(f"QLabel {{ background: {style.ORANGE}; color: black; padding: 0 8px; }}")
        self.simulated.setFixedHeight(26)
        self.cursor = style.plain_label(wrap=False)
        window.banner.corner.addWidget(self.floors)
        window.banner.corner.addWidget(self.simulated)
        window.statusBar().addPermanentWidget(self.cursor)
        add = partial(window.add_action, menu=window.menus.view)
        add(Command.FIT_TO_WINDOW, "Fit to window", self.show_all, tip="Show the whole floor", shortcut="Ctrl+0")
        for command, text, factor, key in (
            (Command.ZOOM_IN, "Zoom in", ZOOM_STEP, QKeySequence.StandardKey.ZoomIn),
            (Command.ZOOM_OUT, "Zoom out", 1 / ZOOM_STEP, QKeySequence.StandardKey.ZoomOut),
        ):
            add(command, text, partial(canvas.zoom, factor), tip=text, shortcut=key)
        window.menus.view.addSeparator()
        canvas.hovered.connect(self._show_cursor)
        workspace.watch([Floor], lambda: guarded(window, self._show_floor))
        workspace.watch([Capture], self._label_simulated)
        workspace.simulator_changed.connect(self._label_simulated)
        workspace.floor_changed.connect(self.show_all)
        # The cursor's reading was of a layer, a scale or an origin that is gone.
        workspace.stage_changed.connect(self.cursor.clear)
        workspace.watch([Floor], self.cursor.clear)
        self.show_all()
        QTimer.singleShot(0, canvas, self.show_all)  # again, once the window has its size

    def show_all(self, *also: np.ndarray) -> None:
        """Show everything on the floor, and any other positions [n, xy]."""
        project, floor = self._workspace.project, self._workspace.floor
        parts = [self.points.extent(), self.nodes.names.xy, *also]
        parts += [np.array(shape.vertices) for shape in project.shapes.values() if shape.floor == floor]
        if plan := project.floors[floor].plan:
            parts.append(transforms.corners(plan))
        everything = np.concatenate(parts)
        if len(everything) < 2:
            everything = np.concatenate([everything, EMPTY_FLOOR])
        self._canvas.show_all(everything)

    def _show_floor(self) -> None:
        project, floor = self._workspace.project, self._workspace.floor
        self.floors.setVisible(len(project.floors) > 1)
        plan = project.floors[floor].plan
        self.grid.setVisible(plan is None)
        self.scale_bar.trusted = plan is None or plan.scaled
        self.scale_bar.update()
        if self.picture and (plan is None or plan.blob != self.picture.blob):
            self._canvas.remove(self.picture)
            self.picture = None
        if plan and self.picture:
            self.picture.place(plan)
        elif plan:
            self.picture = self._canvas.add(Picture(plan, project.blob(plan.blob)), Z.PICTURE)

    def _label_simulated(self) -> None:
        self.simulated.setVisible(self._workspace.simulated)

    def _show_cursor(self, xy: XY) -> None:
        readings = [text for readout in self._canvas.readouts if (text := readout(xy))]
        self.cursor.setText("   ·   ".join([*readings, f"x {xy[0]:.2f} m   y {xy[1]:.2f} m"]))
