"""What the tracker has learned about the devices and the receivers."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QGroupBox, QHeaderView, QTreeWidget, QTreeWidgetItem

from csisurvey.gui import style
from csisurvey.gui.widgets import button
from csisurvey.tracking.calibration.state import CalibrationState, ReceiverCalibration

HEADINGS = {
    "": "",
    "Level": "How much stronger it is than on survey day, and the standard deviation of that",
    "Other change": "A device's tilt across the band, or how far each of a receiver's antennas has turned in phase",
}
MOST_ROWS_SHOWN = 7
LIKELY = 0.9  # phases that are less sure than this get a question mark


class CalibrationView(QGroupBox):
    def __init__(self) -> None:
        super().__init__("Calibration")
        self.rows: list[tuple[str, str, str]] = []
        self.status = style.plain_label()
        self.forget = button("Forget", "Take the devices and receivers to be as surveyed, and learn them again")
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setHeaderLabels(list(HEADINGS))
        for column, tip in enumerate(HEADINGS.values()):
            self.table.headerItem().setToolTip(column, tip)
        self.table.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        header = self.table.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        grid = QGridLayout(self)
        grid.addWidget(self.status, 0, 0)
        grid.addWidget(self.forget, 0, 1)
        grid.addWidget(self.table, 1, 0, 1, 2)
        grid.setColumnStretch(0, 1)

    def describe(self, state: CalibrationState, device_labels: Mapping[str, str]) -> None:
        """Show every receiver, and the devices that have labels."""
        rows = [
            (label, _level(device.power_db, device.power_sd_db), f"tilt {device.tilt_db:+z.1f} dB")
            for name, label in device_labels.items()
            if (device := state.devices.get(name))
        ]
        rows += [(name, _level(each.gain_db, each.gain_sd_db), _phases(each)) for name, each in state.receivers.items()]
        self.status.setText("Against survey day:" if rows else "It is learned as a device moves about.")
        self.forget.setVisible(bool(rows))
        self.table.setVisible(bool(rows))
        if rows != self.rows:
            self.rows = rows
            self._fill()

    def _fill(self) -> None:
        """Reuse the items, so that the table stays scrolled to where the user left it."""
        table = self.table
        while table.topLevelItemCount() > len(self.rows):
            table.takeTopLevelItem(0)
        for number, row in enumerate(self.rows):
            item = table.topLevelItem(number) or QTreeWidgetItem(table)
            item.setToolTip(0, style.plain_tip(row[0]))
            for column, text in enumerate(row):
                item.setText(column, text)
        rows_height = table.sizeHintForRow(0) * min(len(self.rows), MOST_ROWS_SHOWN)
        table.setMaximumHeight(table.header().sizeHint().height() + rows_height + 2 * table.frameWidth())


def _level(decibels: float, deviation: float) -> str:
    return f"{decibels:+z.1f} ± {deviation:.1f} dB"


def _phases(receiver: ReceiverCalibration) -> str:
    turns = ", ".join(f"{round(phase)}°" for phase in receiver.phases_deg)
    return f"{turns}?" if turns and receiver.phases_chance < LIKELY else turns
