"""The Results dock: one model's held-out errors, and the choice of layer."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QGridLayout, QLabel, QSlider, QVBoxLayout, QWidget

from csisurvey.evaluate.table import Column, label
from csisurvey.gui import style
from csisurvey.gui.results.charts import ErrorTable, draw_cdfs, static_plot
from csisurvey.gui.results.loaded import APPROXIMATE, LoadedResults
from csisurvey.gui.results.overlay import Layer, Overlay
from csisurvey.gui.widgets import check_box, narrow_combo_box, with_tip
from csisurvey.gui.workspace import Workspace
from csisurvey.jobs.stored import LoadedResult
from csisurvey.site.layout import Node

OPACITY = 75  # per cent
EMPTY = "No errors have been measured yet. Train a model, and its error at points it never saw appears here."
LAYERS = {  # caption and tooltip
    Layer.ERROR: (
        "Error",
        "Mean distance from the fix to the true position, on data that the model was not trained on",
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
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(QLabel("Layer"), 0, 0)
        grid.addWidget(self.layer, 0, 1)
        grid.addWidget(self.node, 0, 2)
        grid.addWidget(self.arrows, 0, 2)
        grid.addWidget(QLabel("Opacity"), 1, 0)
        grid.addWidget(self.opacity, 1, 1, 1, 2)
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
    def __init__(self, workspace: Workspace, results: LoadedResults, overlay: Overlay) -> None:
        super().__init__()
        self.loaded = results
        self.overlay = overlay
        self.layers = LayerControls(workspace, overlay)
        self.model = narrow_combo_box("Whose errors are shown")
        self.model.activated.connect(lambda: results.choose(self.model.currentData()))
        self.verdict = style.plain_label()
        self.method = style.plain_label()
        self.verdict.setStyleSheet("font-weight: bold")
        self.table = ErrorTable([Column.MODEL, Column.MEAN, Column.MEDIAN, Column.P90])
        self.cdf = static_plot()
        self._plotted: object = None
        column = QVBoxLayout(self)
        for widget in (self.layers, self.model, self.verdict, self.table, self.cdf, self.method):
            column.addWidget(widget, 10 if widget is self.cdf else 0)
        column.addStretch(1)
        results.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        self.model.clear()
        for name, (evaluation, stale) in self.loaded.entries.items():
            title = f"{name} (approximate)" if name == APPROXIMATE else label(evaluation.trial)
            self.model.addItem(f"{title}: stale" if stale else title, name)
        self.model.setCurrentIndex(self.model.findData(self.loaded.chosen))
        entry = self.loaded.current
        for widget in (self.model, self.verdict, self.table, self.cdf):
            widget.setVisible(entry is not None)
        said = [entry.evaluation.procedure, *entry.evaluation.result.notes] if entry else [EMPTY]
        self.method.setText("\n".join([*said, *self.loaded.problems]))
        if entry:
            self.verdict.setText(verdict(entry))
        if entry and entry.evaluation is not self._plotted:
            self._plotted = entry.evaluation
            self.table.show_evaluations([entry.evaluation])
            draw_cdfs(self.cdf, [entry.evaluation])


def verdict(entry: LoadedResult) -> str:
    evaluation = entry.evaluation
    mean, centre = evaluation.statistics.mean, evaluation.centre_statistics.mean
    if entry.stale:
        return f"Stale: {entry.stale_because} this was measured. Train again to bring it up to date."
    comparison = f"{1 - mean / centre:.0%} better" if mean < centre else "no better"
    text = f"Off by {mean:.2f} m on average, {comparison} than guessing."
    if evaluation.wrong_floor:
        text += f" {evaluation.wrong_floor:.1%} of fixes are on the wrong floor."
    return f"{text} {evaluation.revisit_note}".strip()
