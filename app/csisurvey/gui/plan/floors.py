"""Adding, renaming and deleting floors."""

from collections.abc import Callable

from csisurvey.gui.dialogs import ask, offer
from csisurvey.gui.plan.questions import ask_name
from csisurvey.gui.window import MainWindow
from csisurvey.survey import plan_edits


class Floors:
    def __init__(self, window: MainWindow) -> None:
        self.window = window
        self.workspace = window.workspace
        self.project = window.workspace.project

    def offer(self) -> None:
        choices: dict[str, Callable[[], object]] = {"Add a floor…": self.add, "Rename this floor…": self.rename}
        if self.project.floors[self.workspace.floor].plan:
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

        suggestion = plan_edits.unused_name("Floor {}", (floor.name for floor in self.project.floors.values()))
        ask_name(self.window, "Add a floor", suggestion, add)

    def rename(self) -> None:
        floor = self.project.floors[self.workspace.floor]

        def rename(name: str) -> None:
            with self.project.edit("Rename floor") as edit:
                plan_edits.name_floor(edit, name, floor.id)

        ask_name(self.window, "Rename the floor", floor.name, rename)

    def remove_picture(self) -> None:
        with self.project.edit("Remove picture") as edit:
            edit.change(edit.floors[self.workspace.floor], plan=None)

    def delete(self) -> None:
        floor = self.project.floors[self.workspace.floor]

        def delete() -> None:
            with self.project.edit("Delete floor") as edit:
                plan_edits.delete_floor(edit, floor.id)

        captures = sum(capture.floor == floor.id for capture in self.project.captures.values())
        surveyed = f" That includes {captures} captures, and the models trained on them." if captures else ""
        question = (
            f"Delete “{floor.name}” and everything on it?{surveyed}\n\nYou can undo this until you close the project."
        )
        ask(self.window, question, {"Delete floor": delete})
