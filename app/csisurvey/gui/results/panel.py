"""The Results dock: one model's held-out errors, its verdict, and the choice of layer."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QGridLayout, QLabel, QSlider, QTabWidget, QVBoxLayout, QWidget

from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.table import Column, floors_and_rooms, label
from csisurvey.evaluate.verdicts import Verdict
from csisurvey.evaluate.weak_spots import worst_spots
from csisurvey.gui import style
from csisurvey.gui.results.charts import ErrorTable, draw_cdfs, static_plot
from csisurvey.gui.results.lists import AreaList, SpotList
from csisurvey.gui.results.loaded import APPROXIMATE, LoadedResults
from csisurvey.gui.results.overlay import Layer, Overlay
from csisurvey.gui.results.requirement_card import RequirementCard
from csisurvey.gui.widgets import check_box, narrow_combo_box, with_tip
from csisurvey.gui.workspace import Workspace
from csisurvey.jobs.stored import LoadedResult, verdicts_of
from csisurvey.site.layout import Node

OPACITY = 75  # per cent
EMPTY = "No errors have been measured yet. Train a model, and its error at points it never saw appears here."
LAYERS = {  # caption and tooltip
    Layer.ERROR: (
        "Error",
        "Mean distance from the fix to the true position, on data that the model was not trained on",
    ),
    Layer.REQUIREMENT: (
        "Meets requirement",
        "Passes where a held-out spot's own fixes meet the requirement, else fails",
    ),
    Layer.LEVEL: ("Signal level", "Median received level. There is no colour where the receiver heard nothing"),
    Layer.LOSS: (
        "Packet loss",
        "Share missed, while listening, of the packets that any receiver heard. A lone receiver always shows 0%",
    ),
    Layer.COVERAGE: ("Coverage", "Distance to the nearest surveyed spot that no wall hides"),
    Layer.NONE: ("None", "The plan alone"),
}


class LayerControls(QWidget):
    def __init__(self, workspace: Workspace, overlay: Overlay) -> None:
        super().__init__()
        self._project = workspace.project
        self._overlay = overlay
        self.layer = with_tip(QComboBox(), "What colours the plan")
        for row, (layer, (caption, tip)) in enumerate(LAYERS.items()):
            self.layer.addItem(caption, layer)
            self.layer.setItemData(row, tip, Qt.ItemDataRole.ToolTipRole)
        self.node = narrow_combo_box("Whose packets count")
        self.arrows = check_box("Arrows", "From each true position to its typical fix", checked=True)
        self.opacity = with_tip(QSlider(Qt.Orientation.Horizontal), "How much of the plan shows through")
        self.opacity.setRange(10, 100)
        self.opacity.setValue(OPACITY)
        lock = overlay.lock.action
        self.lock = check_box("Lock the scale", lock.toolTip(), checked=lock.isChecked())
        self.lock.clicked.connect(lock.trigger)
        lock.toggled.connect(self.lock.setChecked)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(QLabel("Layer"), 0, 0)
        grid.addWidget(self.layer, 0, 1)
        grid.addWidget(self.node, 0, 2)
        grid.addWidget(self.arrows, 0, 2)
        grid.addWidget(QLabel("Opacity"), 1, 0)
        grid.addWidget(self.opacity, 1, 1)
        grid.addWidget(self.lock, 1, 2)
        grid.setColumnStretch(1, 1)
        grid.setColumnStretch(2, 1)
        workspace.watch([Node], self._list_nodes)
        for signal in (
            self.layer.currentIndexChanged,
            self.node.activated,
            self.arrows.toggled,
            self.opacity.valueChanged,
        ):
            signal.connect(self._apply)

    def _list_nodes(self) -> None:
        chosen = self.node.currentData()
        self.node.clear()
        self.node.addItem("All receivers")
        for node in self._project.nodes.values():
            self.node.addItem(node.name, node.name)
        self.node.setCurrentIndex(max(self.node.findData(chosen), 0))
        self._apply()

    def _apply(self) -> None:
        overlay = self._overlay
        overlay.layer = self.layer.currentData()
        overlay.node = self.node.currentData()
        overlay.with_arrows = self.arrows.isChecked()
        overlay.image.setOpacity(self.opacity.value() / 100)
        self.node.setVisible(overlay.layer in (Layer.LEVEL, Layer.LOSS))
        self.arrows.setVisible(overlay.layer == Layer.ERROR)
        overlay.refresh()


class ResultsPanel(QWidget):
    """Its figures are those of the floor on screen. Only the verdict's headline and the list of floors are of all."""

    def __init__(
        self, workspace: Workspace, results: LoadedResults, overlay: Overlay, set_requirements: Callable[[], object]
    ) -> None:
        super().__init__()
        self._workspace = workspace
        self.loaded = results
        self.overlay = overlay
        self.layers = LayerControls(workspace, overlay)
        self.model = narrow_combo_box("Whose errors are shown")
        self.model.setPlaceholderText("Choose whose errors to show")
        self.model.activated.connect(lambda: results.choose(self.model.currentData()))
        self.requirements = RequirementCard(set_requirements)
        self.verdict = style.plain_label()
        self.method = style.plain_label()
        self.table = ErrorTable([Column.MODEL, Column.MEAN, Column.MEDIAN, Column.P90])
        self.cdf = static_plot()
        self.areas = AreaList()
        self.areas.picked.connect(lambda area: workspace.set_floor(area.floor))
        self.worst = SpotList()
        self.worst.picked.connect(overlay.point_out)
        self._figures = QWidget()
        figures = QVBoxLayout(self._figures)
        figures.setContentsMargins(0, 0, 0, 0)
        figures.addWidget(self.table)
        figures.addWidget(self.cdf, 1)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.addTab(self._figures, "Errors")
        self.tabs.addTab(self.areas, "Floors and rooms")
        self.tabs.addTab(self.worst, "Worst spots")
        self._shown: tuple[object, int] = None, 0  # the evaluation and the floor that the tabs have
        self._on_floor: Evaluation | None = None
        self._judged: tuple = ()  # all that the verdicts depend on
        self.verdicts: list[Verdict] = []
        column = QVBoxLayout(self)
        for widget in (self.layers, self.model, self.requirements, self.verdict, self.tabs, self.method):
            column.addWidget(widget, 100 if widget is self.tabs else 0)
        column.addStretch(1)
        results.changed.connect(self._show)  # which it does for another floor too
        self._show()

    def _show(self) -> None:
        self.model.clear()
        for name, (evaluation, stale) in self.loaded.entries.items():
            title = f"{name} (approximate)" if name == APPROXIMATE else label(evaluation.trial)
            self.model.addItem(f"{title}: stale" if stale else title, name)
        self.model.setCurrentIndex(self.model.findData(self.loaded.chosen))
        entry = self.loaded.current
        self.model.setVisible(bool(self.loaded.entries))
        for widget in (self.verdict, self.tabs):
            widget.setVisible(entry is not None)
        said = [entry.evaluation.procedure, *entry.evaluation.result.notes] if entry else [self._why_empty()]
        self.method.setText("\n".join([*said, *self.loaded.problems]))
        self._show_verdicts(entry)
        if (shown := (entry.evaluation if entry else None, self._workspace.floor)) != self._shown:
            self._shown = shown
            self.overlay.point_out(None)
            if entry:
                self._fill_tabs(entry.evaluation)
        if entry:
            floors = self._workspace.project.floors
            name = f"{floors[self._workspace.floor].name}: " if len(floors) > 1 else ""
            stale = f"Stale: {entry.stale_because} this was measured. Train again to bring it up to date."
            self.verdict.setText(stale if entry.stale else name + in_words(self._on_floor))
            self.verdict.setStyleSheet("" if self.verdicts else "font-weight: bold")

    def _why_empty(self) -> str:
        chosen = self.loaded.chosen
        if self.loaded.entries and chosen:
            return f"The error of {chosen} has not been measured. Train it, or choose another above."
        return EMPTY

    def _show_verdicts(self, entry: LoadedResult | None) -> None:
        project = self._workspace.project
        if (judged := (entry, project.requirements, project.floors, project.shapes)) != self._judged:
            self._judged = judged
            self.verdicts = verdicts_of(project, entry)
        self.requirements.show_verdicts(self.verdicts, self._workspace.floor)

    def _fill_tabs(self, evaluation: Evaluation) -> None:
        floor = self._workspace.floor
        self._on_floor = evaluation.on_floor(floor)
        self.table.setVisible(self._on_floor is not None)
        self.cdf.clear()
        if self._on_floor:
            self.table.show_evaluations([self._on_floor])
            draw_cdfs(self.cdf, [self._on_floor])
        self.areas.show_areas(floors_and_rooms(evaluation, floor))
        self.worst.show_spots(worst_spots(evaluation, floor))


def in_words(evaluation: Evaluation | None) -> str:
    if not evaluation:
        return "No error was measured on this floor."
    mean, centre = evaluation.statistics.mean, evaluation.centre_statistics.mean
    comparison = f"{1 - mean / centre:.0%} better" if mean < centre else "no better"
    text = f"Off by {mean:.2f} m on average, {comparison} than guessing."
    if evaluation.wrong_floor:
        text += f" {evaluation.wrong_floor:.1%} of fixes are on the wrong floor."
    return f"{text} {evaluation.revisit_note}".strip()
