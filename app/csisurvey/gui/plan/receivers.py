"""Placing and moving the fixed nodes."""

from collections.abc import Callable
from functools import partial

import numpy as np

from csisurvey.gui.dialogs import ask, offer
from csisurvey.gui.plan.questions import ask_name, ask_position
from csisurvey.gui.plan.sketch import PlanTool
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import XY, Node
from csisurvey.survey import plan_edits
from csisurvey.wording import counted

RING_PX = 30


class NodeTool(PlanTool):
    """What every tool that handles nodes can do: drag one, and offer its menu."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.dragged: Node | None = None

    def node_at(self, xy: XY) -> Node | None:
        nodes = plan_edits.placed_nodes(self.project, self.floor.id)
        found = self.canvas.nearest(np.array([node.xy for node in nodes]), xy)
        return None if found is None else nodes[found]

    def grab(self, xy: XY) -> bool:
        self.dragged = self.node_at(xy)
        return self.dragged is not None

    def drag(self, xy: XY) -> None:
        if self.dragged and self.dragged.xy:
            self.sketch.clear()
            self.sketch.line([self.dragged.xy, xy])
            self.sketch.dots([xy], size=RING_PX)
            self.window.features.planning.come_forward()
            self.window.features.planning.predictions.drag(self.dragged.id, xy)

    def drop(self, xy: XY) -> None:
        node = self.dragged
        self.dragged = None
        self.restart()
        try:
            if node:
                self.move(node, xy)
        finally:  # only now, so that the prediction does not go back to the old position for a moment
            self.window.features.planning.predictions.end_drag()

    def move(self, node: Node, xy: XY) -> None:
        def store(really: bool) -> None:
            with self.edit(f"Move {node.name}" if node.xy else f"Place {node.name}") as edit:
                if node.id in edit.nodes:
                    plan_edits.move_node(edit, edit.nodes[node.id], self.floor.id, xy, really)

        captures = plan_edits.captures_with(self.project, node)
        if not captures or not plan_edits.last_position(self.project, node):
            store(really=False)
            return
        question = (
            f"Has {node.name} really been moved, or are you correcting the drawing?\n\n"
            f"If it has moved, what it recorded in {counted(len(captures), 'capture')} no longer describes the site. "
            "That is kept, but set aside from training once you capture again."
        )
        ask(
            self.window, question, {"Correct the drawing": lambda: store(False), "It really moved": lambda: store(True)}
        )

    def node_choices(self, node: Node) -> dict[str, Callable[[], object]]:
        return {
            "Type its position…": lambda: ask_position(self.window, node.name, node.xy, partial(self.move, node)),
            "Rename…": lambda: self.rename_node(node),
            "Take off the plan": lambda: self.remove_node(node),
        }

    def rename_node(self, node: Node) -> None:
        def rename(name: str) -> None:
            with self.edit(f"Rename {node.name}") as edit:
                plan_edits.rename_node(edit, edit.nodes[node.id], name)

        ask_name(self.window, "Rename the receiver", node.name, rename)

    def remove_node(self, node: Node) -> None:
        with self.edit(f"Remove {node.name}") as edit:
            plan_edits.remove_node(edit, edit.nodes[node.id])


class ReceiverTool(NodeTool):
    """A click places the first node that has no position yet, or else a new one."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.workspace.watch([Node], lambda: self.restart() if self.canvas.tool is self else None)

    def activate(self) -> None:
        super().activate()
        self.window.features.planning.come_forward()

    def restart(self) -> None:
        super().restart()
        if waiting := self._unplaced():
            self.say(f"Click where {waiting[0].name} stands, or right-click to place another one there.")
        else:
            self.say(
                "Click where a receiver stands. Drag one to move it; right-click to rename it or type its position."
            )

    def click(self, xy: XY) -> None:
        if not self.node_at(xy):
            if waiting := self._unplaced():
                self.move(waiting[0], xy)
            else:
                self._add(xy)

    def right_click(self, xy: XY) -> None:
        if node := self.node_at(xy):
            offer(self.window, self.node_choices(node))
        else:
            places = {f"Place {node.name} here": partial(self.move, node, xy) for node in self._unplaced()}
            offer(self.window, {**places, "Add a receiver here": lambda: self._add(xy)})

    def _unplaced(self) -> list[Node]:
        return [node for node in self.project.nodes.values() if not node.xy]

    def _add(self, xy: XY) -> None:
        with self.edit("Add receiver") as edit:
            edit.put(Node(plan_edits.new_node_name(edit), self.floor.id, xy))
