"""Choosing, moving, reshaping and deleting what is drawn."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import shapely
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from csisurvey.gui import style
from csisurvey.gui.dialogs import guarded, offer
from csisurvey.gui.plan.drawing import check_outline, rename_shape
from csisurvey.gui.plan.materials import MaterialBox
from csisurvey.gui.plan.options import OptionsBar
from csisurvey.gui.plan.passages import PassageEnd
from csisurvey.gui.plan.questions import ask_position
from csisurvey.gui.plan.receivers import RING_PX, NodeTool
from csisurvey.gui.window import MainWindow
from csisurvey.site.geometry import polygon
from csisurvey.site.layout import AREAS, PASSAGES, XY, Node, Shape
from csisurvey.site.names import NOUNS
from csisurvey.site.plans.snapping import Snapper, outline

SHAPE_HINT = (
    "Drag a corner or a side. Double-click a side to add a corner. Delete removes it; right-click for more. "
    "Shift and a click or a drag chooses several."
)
SEVERAL_HINT = (
    "Shift and a click adds or drops one, and Shift and a drag adds the walls in a box. Delete removes them all."
)
NODE_HINT = "Drag the receiver to move it. Delete takes it off the plan; right-click for more."


def _split_at_side(shape: Shape, side: int) -> tuple[tuple[XY, ...], tuple[XY, ...]]:
    """Return the corners before a side, and those after it."""
    return shape.vertices[: side + 1], shape.vertices[side + 1 :]


def _neighbours(shape: Shape, corner: XY) -> list[XY]:
    """Return the corners that share a side with this one."""
    sides = list(pairwise(outline(shape)))
    return [start for start, end in sides if end == corner] + [end for start, end in sides if start == corner]


class SelectTool(NodeTool):
    """Only the chosen shape can be dragged, so that panning never bends a wall."""

    cursor = Qt.CursorShape.ArrowCursor

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.chosen: Shape | Node | None = None
        self.several: list[Shape] = []  # chosen together, while `chosen` is None
        self._box_start: XY | None = None
        self.options = OptionsBar(self.canvas)
        self._count = self.options.add(style.plain_label(wrap=False))
        self._materials = self.options.add(MaterialBox())
        self._materials.activated.connect(lambda: guarded(window, self._set_material))
        self._dragging: Callable[[XY], list[Shape]] | None = None  # gives the shapes as they would be, dropped there
        self.workspace.watch([Shape, Node], self._follow_edit)

    @property
    def _chosen_shapes(self) -> list[Shape]:
        return [self.chosen] if isinstance(self.chosen, Shape) else self.several

    @property
    def _adding(self) -> bool:
        return self.shift_held or bool(self.canvas.modifiers & Qt.KeyboardModifier.ControlModifier)

    def restart(self) -> None:
        self._dragging = self._box_start = None
        self._choose(None)

    def deactivate(self) -> None:
        self.restart()

    def click(self, xy: XY) -> None:
        if not self._adding:
            self._choose(self.node_at(xy) or self._shape_at(xy))
        elif side := self.snapper.side_near(xy, self.reach):
            shape, chosen = side[0], self._chosen_shapes
            self._choose_several([each for each in chosen if each != shape] if shape in chosen else [*chosen, shape])

    def double_click(self, xy: XY) -> None:
        chosen = self.chosen
        if isinstance(chosen, Node):
            self.rename_node(chosen)
        elif chosen and self._corner_at(chosen, xy) is None:
            picture_lines = np.empty((0, 2, 2)) if self.floor.plan else None  # the new corner stays on its side
            own = Snapper([chosen], picture_lines)
            if side := own.side_near(xy, self.reach):
                _, index = side
                before, after = _split_at_side(chosen, index)
                self._store("Add corner", [replace(chosen, vertices=(*before, self.snap(xy, snapper=own), *after))])
            elif chosen.kind in PASSAGES:
                PassageEnd(self.window, chosen).rename()
            elif chosen.kind in AREAS:
                rename_shape(self.window, chosen)

    def right_click(self, xy: XY) -> None:
        if not isinstance(self.chosen, Shape) or self._corner_at(self.chosen, xy) is None:
            self.click(xy)
        if self.chosen:
            chosen = self.chosen
            offer(self.window, self.node_choices(chosen) if isinstance(chosen, Node) else self._choices(chosen, xy))

    def key(self, event: QKeyEvent) -> bool:
        deleting = event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace)
        if deleting and isinstance(self.chosen, Node):
            self.remove_node(self.chosen)
        elif deleting and isinstance(self.chosen, Shape):
            self._delete(self.chosen)
        elif deleting and self.several:
            with self.edit(f"Delete {len(self.several)} shapes") as edit:
                for shape in self.several:
                    edit.delete(shape)
        elif (self.chosen or self.several) and event.key() == Qt.Key.Key_Escape:
            self.restart()
        else:
            return False
        return True

    def grab(self, xy: XY) -> bool:
        self._dragging = self._reshaping(self.chosen, xy) if isinstance(self.chosen, Shape) else None
        self._box_start = xy if self._adding and not self._dragging else None
        return bool(self._dragging or self._box_start) or super().grab(xy)

    def drag(self, xy: XY) -> None:
        if self._dragging:
            self._highlight(self._dragging(xy))
        elif self._box_start:
            self._highlight(self._with_box_to(xy))
            self.sketch.box(self._box_start, xy)
        else:
            super().drag(xy)

    def drop(self, xy: XY) -> None:
        dragging = self._dragging
        self._dragging = None
        if dragging:
            self._choose(self.chosen)
            self._store("Reshape", dragging(xy))
        elif self._box_start:
            self._choose_several(self._with_box_to(xy))
        else:
            super().drop(xy)

    def _with_box_to(self, xy: XY) -> list[Shape]:
        """Return what is chosen, and the walls that lie wholly in the box."""
        box = shapely.box(*self._box_start or xy, *xy)
        walls = [
            shape for shape in self.shapes if shape.kind == "wall" and box.covers(shapely.LineString(shape.vertices))
        ]
        return list(dict.fromkeys(self._chosen_shapes + walls))

    def _set_material(self) -> None:
        walls = [shape for shape in self._chosen_shapes if shape.kind == "wall"]
        self._store("Set material", [replace(wall, material=self._materials.material) for wall in walls])

    def _reshaping(self, shape: Shape, start: XY) -> Callable[[XY], list[Shape]] | None:
        if (corner := self._corner_at(shape, start)) is not None:
            others = self.snapper_for([other for other in self.shapes if corner not in other.vertices])
            beside = _neighbours(shape, corner)
            return lambda xy: self._with_corner_at(corner, self.snap(xy, beside, others))
        if Snapper([shape]).side_near(start, self.reach):
            others = self.snapper_for([other for other in self.shapes if other.id != shape.id])
            first = shape.vertices[0]

            def shifted(xy: XY) -> list[Shape]:
                to = self.snap((first[0] + xy[0] - start[0], first[1] + xy[1] - start[1]), snapper=others)
                moved = tuple((to[0] + (x - first[0]), to[1] + (y - first[1])) for x, y in shape.vertices)
                return [replace(shape, vertices=moved)]

            return shifted
        return None

    def _with_corner_at(self, corner: XY, xy: XY) -> list[Shape]:
        """Move a corner in every shape that shares it, so that a room keeps to its walls."""
        joined = [shape for shape in self.shapes if corner in shape.vertices]
        return [replace(shape, vertices=tuple(xy if at == corner else at for at in shape.vertices)) for shape in joined]

    def _choices(self, shape: Shape, xy: XY) -> dict[str, Callable[[], object]]:
        choices: dict[str, Callable[[], object]] = {}
        if (corner := self._corner_at(shape, xy)) is not None:
            choices["Type this corner's position…"] = lambda: ask_position(
                self.window, "Corner", corner, lambda to: self._store("Move corner", self._with_corner_at(corner, to))
            )
            rest = tuple(at for at in shape.vertices if at != corner)
            if shape.vertices[0] == shape.vertices[-1] == corner:
                rest += rest[:1]  # a closed wall stays closed
            choices["Delete this corner"] = lambda: self._store("Delete corner", [replace(shape, vertices=rest)])
        elif shape.kind == "wall" and (side := Snapper([shape]).side_near(xy, self.reach)) and len(shape.vertices) > 2:
            _, index = side
            pieces = _split_at_side(shape, index)
            choices["Delete this side"] = lambda: self._delete(shape, *(piece for piece in pieces if len(piece) > 1))
        if shape.kind in PASSAGES:
            choices |= PassageEnd(self.window, shape).choices()
        elif shape.kind in AREAS:
            choices["Rename…"] = lambda: rename_shape(self.window, shape)
        return choices | {f"Delete the {NOUNS[shape.kind]}": lambda: self._delete(shape)}

    def _shape_at(self, xy: XY) -> Shape | None:
        if side := self.snapper.side_near(xy, self.reach):
            return side[0]
        areas = [shape for shape in self.shapes if shape.kind in AREAS]
        around = [shape for shape in areas if shapely.intersects_xy(polygon(shape.vertices), *xy)]
        return min(around, key=lambda shape: polygon(shape.vertices).area, default=None)

    def _corner_at(self, shape: Shape, xy: XY) -> XY | None:
        found = self.canvas.nearest(np.array(shape.vertices), xy)
        return None if found is None else shape.vertices[found]

    def _store(self, label: str, shapes: list[Shape]) -> None:
        with self.edit(label) as edit:
            for shape in shapes:
                check_outline(shape.kind, shape.vertices)
                edit.put(shape)

    def _delete(self, shape: Shape, *pieces_left: tuple[XY, ...]) -> None:
        with self.edit(f"Delete {NOUNS[shape.kind]}") as edit:
            edit.delete(shape)
            for piece in pieces_left:
                edit.put(replace(shape, id=0, vertices=piece))

    def _follow_edit(self) -> None:
        if self._chosen_shapes:
            shapes = self.project.shapes
            self._choose_several([shapes[shape.id] for shape in self._chosen_shapes if shape.id in shapes])
        elif self.chosen:
            node = self.project.nodes.get(self.chosen.id)
            self._choose(node if node and node.xy else None)

    def _choose(self, item: Shape | Node | None) -> None:
        self.chosen, self.several = item, []
        self._show_shapes()
        if isinstance(item, Shape):
            self.picture_lines.prepare(self.floor.plan)  # for a corner that is about to be dragged
        if isinstance(item, Node) and item.xy:
            self.sketch.dots([item.xy], size=RING_PX)
        if item is None:
            self.say("")
        else:
            self.say(SHAPE_HINT if isinstance(item, Shape) else NODE_HINT)

    def _choose_several(self, shapes: list[Shape]) -> None:
        if len(shapes) < 2:
            self._choose(shapes[0] if shapes else None)
        else:
            self.chosen, self.several = None, shapes
            self._show_shapes()
            self.say(SEVERAL_HINT)

    def _show_shapes(self) -> None:
        self._highlight(self._chosen_shapes)
        walls = [shape for shape in self._chosen_shapes if shape.kind == "wall"]
        self._count.setText(f"Material of {len(walls)} walls" if len(walls) > 1 else "Material")
        self._materials.show_materials({wall.material for wall in walls})
        self.options.setVisible(bool(walls))

    def _highlight(self, shapes: list[Shape]) -> None:
        self.sketch.clear()
        if shapes:
            self.sketch.lines(map(outline, shapes), style.BLUE)
            self.sketch.dots([corner for shape in shapes for corner in shape.vertices], "s")
