"""The floor below, shown faintly to draw and to align by."""

import numpy as np
import pyqtgraph as pg
from msgspec.structs import replace

from csisurvey.gui.canvas.drawn import line_layer, path_through
from csisurvey.gui.canvas.overlay import Labels
from csisurvey.gui.canvas.picture import Picture
from csisurvey.gui.canvas.view import Z
from csisurvey.gui.dialogs import guarded
from csisurvey.gui.ids import Command
from csisurvey.gui.window import MainWindow
from csisurvey.site.georeference import between_floors
from csisurvey.site.layout import PASSAGES, Floor, Shape
from csisurvey.site.passages import passage_key
from csisurvey.site.plans import transforms
from csisurvey.site.plans.snapping import outline
from csisurvey.survey.floor_edits import floor_below

COLOUR = "#8f7fc4"  # no other layer has it, and it shows on light and dark paper
OPACITY = 0.45
HALO_PX = 7  # wider than a wall, so that it still shows where one floor's wall lies on the other's
PICTURE_OPACITY = 0.3


class Ghost:
    """It shows the floor's shapes or, where it has no walls or rooms, its picture."""

    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._workspace = window.workspace
        self._canvas = canvas = window.canvas
        self.lines = line_layer(canvas, Z.SHAPES - 1, COLOUR, HALO_PX)
        self.lines.setOpacity(OPACITY)
        self.names = canvas.add(Labels(pg.mkColor(COLOUR).darker(140).name(), (0, 18), centred=True), Z.SHAPES - 1)
        self.picture: Picture | None = None
        self.switch = window.add_action(
            Command.FLOOR_BELOW,
            "Show the floor below",
            self._switched,
            tip="Show the floor below as a ghost, to draw and align by",
            menu=window.menus.view,
            shortcut="Ctrl+B",
            checkable=True,
        )
        self._workspace.watch([Floor, Shape], lambda: guarded(window, self._redraw))

    def _switched(self) -> None:
        self._redraw()
        if self.switch.isChecked():
            self._window.banner.tell(self._explanation())

    def _explanation(self) -> str:
        project = self._workspace.project
        floor = project.floors[self._workspace.floor]
        if not (below := floor_below(project, floor.id)):
            return f"{floor.name} is the lowest floor, so nothing shows under it. Floors, in Plan, sets their order."
        if floor.georeference and below.georeference:
            return f"{below.name} shows in violet, where the two floors' georeferences put it."
        return (
            f"{below.name} shows in violet, at its own x and y. If it does not line up, use Origin on the same corner "
            "of both floors."
        )

    def _redraw(self) -> None:
        project = self._workspace.project
        floor = project.floors[self._workspace.floor]
        below = floor_below(project, floor.id) if self.switch.isChecked() else None
        shapes = [shape for shape in project.shapes.values() if below and shape.floor == below.id]
        change = between_floors(below or floor, floor)
        self.lines.setPath(path_through(transforms.apply(change, outline(shape)).tolist() for shape in shapes))
        ends = [shape for shape in shapes if shape.kind in PASSAGES]
        here = {passage_key(shape) for shape in project.shapes_on(floor.id)}
        unjoined = [end for end in ends if passage_key(end) not in here]
        centres = np.reshape([np.mean(end.vertices, axis=0) for end in unjoined], (-1, 2))
        self.names.set_labels(transforms.apply(change, centres), [f"{end.name}, below" for end in unjoined])
        plan = below.plan if below and len(ends) == len(shapes) else None
        if self.picture and (plan is None or plan.blob != self.picture.blob):
            self._canvas.remove(self.picture)
            self.picture = None
        if plan:
            self.picture = self.picture or self._canvas.add(Picture(plan, project.blob(plan.blob)), Z.PICTURE + 1)
            self.picture.setOpacity(PICTURE_OPACITY)
            self.picture.place(replace(plan, to_metres=transforms.then(plan.to_metres, change)))
