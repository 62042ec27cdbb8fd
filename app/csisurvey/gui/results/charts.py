"""Evaluations as a table and as overlaid CDFs."""

from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QSizePolicy, QTableWidgetItem

from csisurvey.evaluate.evaluation import Evaluation, cdf
from csisurvey.evaluate.figures import CENTRE_COLOUR, colour_of
from csisurvey.evaluate.table import Column, columns_of, table
from csisurvey.gui.style import plain_tip
from csisurvey.gui.widgets import CompactTable, copy_table


class ErrorTable(CompactTable):
    """Each row has its curve's colour, so the table is the CDF's legend. Copy gives text for a spreadsheet."""

    def __init__(self, columns: Sequence[Column] = tuple(Column)) -> None:
        super().__init__()
        self._columns = columns
        self.rows: list[list[str]] = []
        self.horizontalHeader().setMinimumSectionSize(30)
        self.setWordWrap(False)

    def show_evaluations(self, evaluations: Sequence[Evaluation]) -> None:
        self.rows = table(evaluations, self._columns)
        header, *rows = self.rows
        self.setRowCount(len(rows))
        self.setColumnCount(len(header))
        for column, shown in enumerate(columns_of(evaluations, self._columns)):
            self.setHorizontalHeaderItem(column, heading := QTableWidgetItem(shown.heading))
            heading.setToolTip(shown.meaning)
        colours = [*(colour_of(each.trial.model) for each in evaluations), CENTRE_COLOUR]
        for row, (name, *cells) in enumerate(rows):
            self.setItem(row, 0, first := QTableWidgetItem(name))
            first.setData(Qt.ItemDataRole.DecorationRole, pg.mkColor(colours[row]))
            first.setToolTip(plain_tip(name))
            for column, text in enumerate(cells, 1):
                self.setItem(row, column, cell := QTableWidgetItem(text))
                cell.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.fit_to_cells()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            copy_table(self.rows)
        else:
            super().keyPressEvent(event)


def draw_cdfs(plot: pg.PlotWidget, evaluations: Sequence[Evaluation]) -> None:
    plot.clear()
    plot.setLabels(bottom="Error, m", left="Fixes within, %")
    curves = [(evaluations[0].centre_errors, pg.mkPen(CENTRE_COLOUR, width=1.5, style=Qt.PenStyle.DashLine))]
    curves += [(each.errors, pg.mkPen(colour_of(each.trial.model), width=2)) for each in evaluations]
    for errors, pen in curves:
        metres, share = cdf(errors, 200)
        plot.plot(metres, 100 * share, pen=pen, antialias=True)
    plot.setRange(xRange=(0, max(errors.max() for errors, _ in curves)), yRange=(0, 100), padding=0.02)


def static_plot() -> pg.PlotWidget:
    """Return a plot that the mouse leaves alone, so that the wheel scrolls the panel around it."""
    plot = pg.PlotWidget(enableMenu=False)
    plot.setMouseEnabled(x=False, y=False)
    plot.hideButtons()
    plot.showGrid(x=True, y=True, alpha=0.15)
    plot.setMinimumHeight(130)
    plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
    for side in ("left", "bottom"):
        plot.getAxis(side).enableAutoSIPrefix(False)
    return plot
