"""The Plan stage's toolbar, and its advice on what to do next."""

from csisurvey.gui.plan.drawing import DrawTool
from csisurvey.gui.plan.floors import Floors
from csisurvey.gui.plan.lining_up import LineUpTool
from csisurvey.gui.plan.measuring import OriginTool, ScaleTool
from csisurvey.gui.plan.opening import Opener
from csisurvey.gui.plan.receivers import ReceiverTool
from csisurvey.gui.plan.selecting import SelectTool
from csisurvey.gui.plan.sketch import LINE_UP
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import Floor, Node, Shape
from csisurvey.site.plans.reading import SUFFIXES
from csisurvey.survey import plan_edits
from csisurvey.survey.contents import Contents
from csisurvey.survey.items import Point


def next_step(project: Contents, floor: int) -> str:
    plan, items = project.floors[floor].plan, plan_edits.on_floor(project, floor)
    if not plan and not items:
        return (
            "Open a plan (PNG, JPEG, SVG, PDF or DXF) or drop one here. Or take a sample, or draw a room on the grid."
        )
    if not plan and not any(isinstance(item, Shape) for item in items):
        return "These points have no plan. Open one and line it up with them, or draw the rooms around them."
    if plan and not plan.scaled:
        return "The picture's scale is only a guess. Set it with Scale, or use Line up to fit it to known points."
    if waiting := [node.name for node in project.nodes.values() if not node.xy]:
        return f"Use Receiver to put {waiting[0]}{' and the others' * (len(waiting) > 1)} on the plan."
    if not project.nodes:
        return "Next, use Receiver to mark where each receiver stands."
    if not any(isinstance(item, Shape) for item in items):
        return "Ready for Survey. Walls and rooms are optional: they keep heatmaps and the tracked dot inside."
    return "Ready for Survey. Click a wall, room or receiver to change it."


def install(window: MainWindow) -> Opener:
    opener, floors, workspace = Opener(window), Floors(window), window.workspace
    window.add_tool(
        "Plan", "Edit", SelectTool(window), icon="cursor-default", shortcut="V", tip="Move, reshape or delete"
    )
    for text, slot, icon, key, tip in (
        ("Open plan", opener.choose_file, "file-image-plus-outline", "P", "Open or replace this floor's picture"),
        ("Samples", opener.choose_sample, "image-multiple-outline", "", "Use a sample plan, with walls and receivers"),
    ):
        window.add_action(text, slot, stage="Plan", icon=icon, shortcut=key, tip=tip)
    for text, tool, icon, key, tip in (
        ("Scale", ScaleTool(window), "ruler", "S", "Set the scale from a known distance"),
        (
            LINE_UP,
            LineUpTool(window),
            "image-filter-center-focus",
            "L",
            "Fit the picture to points with known coordinates",
        ),
        ("Origin", OriginTool(window), "axis-arrow", "O", "Choose where x and y are zero"),
        ("Receiver", ReceiverTool(window), "access-point", "R", "Place the fixed receivers or access points"),
        ("Wall", DrawTool(window, "wall"), "wall", "W", "Draw walls, which the tracked dot never crosses"),
        ("Door", DrawTool(window, "door"), "door-open", "D", "Open a doorway in a wall"),
        ("Room", DrawTool(window, "room"), "vector-square", "M", "Draw a named room"),
        ("No-go", DrawTool(window, "no-go"), "cancel", "N", "Draw an area where nobody can stand"),
    ):
        window.add_tool("Plan", text, tool, icon=icon, shortcut=key, tip=tip)
    window.add_action("Floors", floors.offer, stage="Plan", icon="layers-outline", tip="Add, rename or delete a floor")
    window.accept_drops(SUFFIXES, opener.open)
    workspace.watch(
        [Floor, Shape, Node, Point], lambda: window.set_hint("Plan", next_step(workspace.project, workspace.floor))
    )
    return opener
