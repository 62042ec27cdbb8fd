"""The selected point's visits, or with none selected the floor's walks, and the CSI of one of them."""

import math
import time

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from csisurvey.gui import style
from csisurvey.gui.dialogs import guarded
from csisurvey.gui.widgets import check_box, icon_button, narrow_combo_box
from csisurvey.gui.workspace import Workspace
from csisurvey.survey import edits
from csisurvey.survey.items import Capture, visits_in
from csisurvey.survey.recording import Recording

MOST_TRACES = 20  # more show the spread better, and are slower to draw


class Visits(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._project = workspace.project
        self.captures = narrow_combo_box("Which capture")
        self.nodes = narrow_combo_box("Whose CSI to show")
        self.test = check_box("Test", "Keep this capture out of training, and measure the error on it")
        self.delete = icon_button("Delete capture", "delete", "Delete this capture")
        self.plot = pg.PlotWidget(labels={"left": "dBm", "bottom": "Subcarrier"}, enableMenu=False)
        self.plot.setMouseEnabled(False, False)
        self.plot.hideButtons()
        self.plot.setFixedHeight(150)
        self.curves = [self.plot.plot(pen=colour + "70", connect="finite") for colour in style.ANTENNA_COLOURS]
        row = QHBoxLayout()
        for widget, stretch in ((self.captures, 1), (self.test, 0), (self.delete, 0)):
            row.addWidget(widget, stretch)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(row)
        column.addWidget(self.nodes)
        column.addWidget(self.plot)
        self.captures.activated.connect(self._show_capture)
        self.nodes.activated.connect(self._show_csi)
        self.test.clicked.connect(lambda: guarded(self, self._set_role))
        self.delete.clicked.connect(lambda: guarded(self, self._delete))
        workspace.selection_changed.connect(self._list_captures)
        workspace.watch([Capture], self._list_captures)

    @property
    def capture(self) -> Capture | None:
        return self._project.captures.get(self.captures.currentData())

    def _list_captures(self) -> None:
        selection = self._workspace.selection
        chosen = self.captures.currentData()
        if len(selection) > 1:
            listed = []
        else:
            point = selection[0] if selection else None  # a walk has no point
            here = [capture for capture in self._project.captures.values() if capture.floor == self._workspace.floor]
            listed = [capture for capture in here if capture.point == point]
        known = self.captures.count()
        self.captures.clear()
        for number, visit in enumerate(visits_in(listed), 1):
            for index, capture in enumerate(visit, 1):
                part = f", part {index}" if len(visit) > 1 else ""
                when = time.strftime(", %d %b %H:%M", time.localtime(capture.started)) if capture.started else ""
                self.captures.addItem(f"{'Visit' if selection else 'Walk'} {number}{part}{when}", capture.id)
        kept = self.captures.findData(chosen) if len(listed) == known else -1
        self.captures.setCurrentIndex(kept if kept >= 0 else len(listed) - 1)
        self.setHidden(not listed)
        self._show_capture()

    def _show_capture(self) -> None:
        if not (capture := self.capture):
            return
        self.test.setChecked(capture.role == "test")
        self.nodes.clear()
        for node in sorted(capture.feeds, key=lambda node: capture.feeds[node].rss_dbm or -math.inf, reverse=True):
            feed = capture.feeds[node]
            heard = f"{feed.packets} packets, {feed.rss_dbm:.0f} dBm" if feed.rss_dbm is not None else feed.state
            self.nodes.addItem(f"{node}: {heard}", feed.blob)
        self._show_csi()

    def _show_csi(self) -> None:
        for curve in self.curves:
            curve.setData([], [])
        if not (blob := self.nodes.currentData()):
            return
        packets = Recording.from_bytes(self._project.blob(blob)).packets
        self.plot.setLabel("left", "dBm" if packets.level_known.any() else "Relative dB")
        stride = math.ceil(len(packets) / MOST_TRACES)
        amplitude = np.abs(packets[::stride].csi()[:, 0])  # [packet, antenna, subcarrier]
        decibels = 20 * np.log10(np.where(amplitude > 0, amplitude, np.nan))
        for curve, traces in zip(self.curves, decibels.swapaxes(0, 1), strict=False):
            if np.isfinite(traces).any():
                # One curve holds every packet's trace, with a NaN after each to break the line.
                apart = np.pad(traces, ((0, 0), (0, 1)), constant_values=np.nan)
                curve.setData(np.tile(np.arange(apart.shape[1]) + 1.0, len(apart)), apart.ravel())

    def _set_role(self) -> None:
        if capture := self.capture:
            with self._project.edit("Change role") as edit:
                edits.set_role(edit, [capture], "test" if self.test.isChecked() else "train")

    def _delete(self) -> None:
        if capture := self.capture:
            with self._project.edit("Delete capture") as edit:
                edit.delete(capture)
