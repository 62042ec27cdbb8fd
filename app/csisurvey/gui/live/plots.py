"""One receiver's newest packet: amplitude for each antenna, and the phase between antennas."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QVBoxLayout, QWidget

from csisurvey.gui import style
from csisurvey.radio.packets import Packets
from csisurvey.survey.windows import at_most

ANTENNAS = dict(zip("ABCD", style.ANTENNA_COLOURS, strict=True))
RANGE_DB = 40
MOST_POINTS = 256  # of one curve: about one a pixel. More show nothing new, and thick lines are slow to draw


class LivePlots(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._column = QVBoxLayout(self)
        self._column.setSpacing(2)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._amplitude = self._add_plot("Amplitude, dBm")
        self._phase = self._add_plot("Phase from A, °")
        self._phase.setYRange(-210, 210, padding=0)
        self._phase.getAxis("left").setTicks([[(degrees, str(degrees)) for degrees in (-180, 0, 180)]])
        pens = [pg.mkPen(colour, width=2) for colour in ANTENNAS.values()]
        self.amplitudes = [pg.PlotCurveItem(pen=pen) for pen in pens]
        self.phases = [pg.PlotCurveItem(pen=pen) for pen in pens[1:]]
        for plot, curves in ((self._amplitude, self.amplitudes), (self._phase, self.phases)):
            for curve in curves:
                plot.addItem(curve)
        self._top_db = np.inf
        self._subcarriers = 0

    def show_packet(self, packet: Packets) -> None:
        subcarriers = int(packet.meta["subcarriers"][0])
        shown = np.arange(subcarriers)[at_most(subcarriers, MOST_POINTS)]
        csi = packet.csi()[0, 0][:, shown]
        label = "Amplitude, dBm" if packet.level_known[0] else "Relative dB"
        if label != self._amplitude.getAxis("left").labelText:
            self._amplitude.setLabel("left", label)
        with np.errstate(divide="ignore"):
            level = 20 * np.log10(np.abs(csi))
        phase = np.angle(csi[1:] * csi[0].conj(), deg=True)
        self._phase.setVisible(len(phase) > 0)
        for curve in self.amplitudes[len(level) :] + self.phases[len(phase) :]:
            curve.setData(np.empty(0))
        for decibels, curve in zip(level, self.amplitudes, strict=False):
            curve.setData(shown, decibels, connect="finite")
        for degrees, curve in zip(phase, self.phases, strict=False):
            joined = np.append(np.abs(np.diff(degrees)) < 180, False)  # no line across a wrap or a gap
            curve.setData(shown, np.nan_to_num(degrees), connect=joined)
        self._fit_axes(float(np.max(level, initial=-120, where=np.isfinite(level))), subcarriers)

    def _fit_axes(self, peak_db: float, subcarriers: int) -> None:
        """Move the axes seldom, so that a change in level shows as one."""
        if not self._top_db - 18 < peak_db < self._top_db:
            self._top_db = 10 * np.ceil((peak_db + 3) / 10)
            self._amplitude.setYRange(self._top_db - RANGE_DB, self._top_db, padding=0.08)
        if subcarriers != self._subcarriers:
            self._subcarriers = subcarriers
            for plot in (self._amplitude, self._phase):
                plot.setXRange(0, subcarriers - 1, padding=0.01)

    def _add_plot(self, label: str) -> pg.PlotWidget:
        plot = pg.PlotWidget(enableMenu=False)
        plot.setMouseEnabled(False, False)
        plot.hideButtons()
        plot.setLabel("left", label)
        plot.getAxis("left").setWidth(50)
        plot.setFixedHeight(135)
        plot.setToolTip(f"{label}, by subcarrier")
        self._column.addWidget(plot)
        return plot
