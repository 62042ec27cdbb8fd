"""Opening a plan file or a sample onto the current floor. Each format's library is imported when first needed."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QComboBox, QListWidget, QListWidgetItem

from csisurvey.errors import SurveyError
from csisurvey.exchange.geojson import PLAN_ENDINGS
from csisurvey.gui import dialogs
from csisurvey.gui.form import Form
from csisurvey.gui.ids import Command, Stage
from csisurvey.gui.jobs import Job, wait_for
from csisurvey.gui.plan.questions import PREVIEW_PX, ask_picture
from csisurvey.gui.window import MainWindow
from csisurvey.site.plans.drawing import Drawing
from csisurvey.site.plans.reading import SUFFIXES, is_slow, read_page, read_plan
from csisurvey.site.plans.rendering import render_page
from csisurvey.site.samples import sample, sample_names
from csisurvey.survey import plan_edits

if TYPE_CHECKING:
    from csisurvey.site.plans.dxf import Dxf
    from csisurvey.site.plans.pdf import Pdf
    from csisurvey.site.plans.raster import Scan


class PlanOpener:
    def __init__(self, window: MainWindow) -> None:
        self.window = window
        self.workspace = window.workspace
        self.project = window.workspace.project

    def choose_file(self) -> None:
        patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in (*SUFFIXES, *PLAN_ENDINGS))
        filters = f"Plans ({patterns});;All files (*)"
        dialogs.choose_file(self.window, "Open a plan", filters, self.open)

    def open(self, path: Path) -> None:
        if path.suffix.lower() in PLAN_ENDINGS:
            self.window.features.imports.start_import(path)
            return
        if not is_slow(path):
            self._use_file(read_plan(path))
            return
        job = Job(read_plan, path)
        wait_for(job, f"Reading {path.name}…", self.window, self._use_file)

    def choose_sample(self) -> None:
        samples = [sample(name) for name in sample_names()]

        def preview(number: int) -> QImage:
            return QImage.fromData(render_page(samples[number].picture, 2 * PREVIEW_PX))

        def use(number: int) -> None:
            replaced = self.project.floors[self.workspace.floor].plan or self._has_shapes()
            with self.project.edit("Use sample plan") as edit:
                plan_edits.use_sample(edit, self.workspace.floor, samples[number])
            self.window.reset_tool()
            self.window.features.base_layers.show_all()
            if replaced:
                self.window.banner.tell(
                    "The sample has replaced this floor's picture and walls. Undo brings them back."
                )

        ask_picture(self.window, "Sample plans", sample_names(), preview, use)

    def _has_shapes(self) -> bool:
        return any(shape.floor == self.workspace.floor for shape in self.project.shapes.values())

    def _use_file(self, found: "Drawing | Pdf | Scan | Dxf") -> None:
        if isinstance(found, Drawing):
            self._place(found)
        elif found.kind == "dxf":
            self._choose_layers(found)
        else:
            self._choose_page(found)

    def _choose_page(self, document: "Pdf | Scan") -> None:
        def preview(page: int) -> QImage:
            image = document.picture(page, 2 * PREVIEW_PX).convert("RGBX")
            return QImage(image.tobytes(), *image.size, QImage.Format.Format_RGBX8888).copy()

        def use(page: int) -> None:
            wait_for(Job(read_page, document, page), f"Drawing page {page + 1}…", self.window, self._place)

        pages = [f"Page {number + 1}" for number in range(document.pages)]
        ask_picture(self.window, "Which page is this floor?", pages, preview, use)

    def _choose_layers(self, dxf: "Dxf") -> None:
        from csisurvey.site.plans.dxf import UNITS

        form = Form(self.window, "Open a DXF drawing", dxf.unit_note())
        unit = QComboBox()
        layers = QListWidget()
        for name, metres in UNITS.items():
            width, height = dxf.extent * metres
            unit.addItem(f"{name}: {width:,.1f} × {height:,.1f} m", name)
        unit.setCurrentIndex(unit.findData(dxf.unit))
        items = {}
        likely = dxf.likely_walls()
        for name in sorted(dxf.layers, key=lambda name: (name not in likely, name.casefold())):
            items[name] = QListWidgetItem(f"{name}  ({len(dxf.layers[name]):,})", layers)
            items[name].setCheckState(Qt.CheckState.Checked if name in likely else Qt.CheckState.Unchecked)
        form.rows.addRow("Unit", unit)
        warning = " They replace this floor's walls and doors." if self._has_shapes() else ""
        form.note(f"Tick the layers that are walls.{warning}")
        form.rows.addRow(layers)

        def place() -> None:
            if not unit.currentData():
                raise SurveyError("Choose the unit that gives the building its true size.")
            walls = [name for name, item in items.items() if item.checkState() == Qt.CheckState.Checked]
            self._place(dxf.drawing(unit.currentData(), walls))

        form.ask("Open", place)

    def _place(self, drawing: Drawing) -> None:
        floor, window = self.workspace.floor, self.window
        replacing = self.project.floors[floor].plan is not None
        with self.project.edit("Replace plan" if replacing else "Open plan") as edit:
            plan = plan_edits.set_picture(edit, floor, drawing)
        self.workspace.set_stage(Stage.PLAN)
        window.reset_tool()
        window.features.base_layers.show_all()
        surveyed = plan_edits.is_surveyed(self.project, floor)
        occupied = (
            surveyed or plan_edits.placed_nodes(self.project, floor) or (self._has_shapes() and not drawing.walls)
        )
        if not plan.scaled:
            window.commands[Command.LINE_UP if occupied else Command.SET_SCALE].trigger()
        elif occupied:
            text = "No point or receiver has moved. If they are not where they belong on this picture, line it up."
            window.banner.tell(text, {"Line up": window.commands[Command.LINE_UP].trigger}, optional=True)
