"""The Floors menu: adding, copying, ordering, renaming and deleting floors."""

from collections.abc import Callable
from functools import partial

from csisurvey.gui.dialogs import ask, offer
from csisurvey.gui.ids import Command
from csisurvey.gui.plan.copying import CopyForm
from csisurvey.gui.plan.questions import ask_name
from csisurvey.gui.plan.stacking import OrderForm
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import Floor
from csisurvey.survey import floor_edits, plan_edits
from csisurvey.wording import counted


class Floors:
    def __init__(self, window: MainWindow) -> None:
        self.window = window
        self.workspace = window.workspace
        self.project = window.workspace.project

    def offer(self) -> None:
        floor = self.project.floors[self.workspace.floor]
        choices: dict[str, Callable[[], object]] = {"Add a floor…": self.add}
        if floor_edits.parts_on(self.project, floor.id):
            choices["Copy this floor…"] = lambda: CopyForm(self.window)
        if len(self.project.floors) > 1:
            choices["Order the floors…"] = lambda: OrderForm(self.window)
        if floor_edits.floor_below(self.project, floor.id):
            ghost = self.window.commands[Command.FLOOR_BELOW]
            choices[f"{'Hide' if ghost.isChecked() else 'Show'} the floor below"] = ghost.trigger
        choices["Rename this floor…"] = self.rename
        if floor.georeference:
            choices["Remove its georeference"] = self.remove_georeference
        else:
            for other in self._with_distinct_georeferences():
                choices[f"Share the georeference of {other.name} (same x and y)"] = partial(self.share, other)
        if floor.plan:
            choices["Remove its picture"] = self.remove_picture
        if len(self.project.floors) > 1:
            choices["Delete this floor…"] = self.delete
        offer(self.window, choices)

    def add(self) -> None:
        def add(name: str) -> None:
            with self.project.edit("Add floor") as edit:
                floor = plan_edits.name_floor(edit, name)
            self.workspace.set_floor(floor.id)
            self.window.reset_tool()

        ask_name(self.window, "Add a floor", plan_edits.new_floor_name(self.project), add)

    def rename(self) -> None:
        floor = self.project.floors[self.workspace.floor]

        def rename(name: str) -> None:
            with self.project.edit("Rename floor") as edit:
                plan_edits.name_floor(edit, name, floor.id)

        ask_name(self.window, "Rename the floor", floor.name, rename)

    def share(self, other: Floor) -> None:
        with self.project.edit("Share georeference") as edit:
            floor_edits.share_georeference(edit, other.id, self.workspace.floor)

    def remove_georeference(self) -> None:
        with self.project.edit("Remove georeference") as edit:
            edit.change(edit.floors[self.workspace.floor], georeference=None)

    def remove_picture(self) -> None:
        with self.project.edit("Remove picture") as edit:
            edit.change(edit.floors[self.workspace.floor], plan=None)

    def delete(self) -> None:
        floor = self.project.floors[self.workspace.floor]

        def delete() -> None:
            with self.project.edit("Delete floor") as edit:
                plan_edits.delete_floor(edit, floor.id)

        captures = sum(capture.floor == floor.id for capture in self.project.captures.values())
        surveyed = f" That includes {counted(captures, 'capture')}, and the models trained there." if captures else ""
        question = (
            f"Delete “{floor.name}” and everything on it?{surveyed}\n\nYou can undo this until you close the project."
        )
        ask(self.window, question, {"Delete floor": delete})

    def _with_distinct_georeferences(self) -> list[Floor]:
        floors = reversed(list(self.project.floors.values()))
        return list({floor.georeference.anchors: floor for floor in floors if floor.georeference}.values())
