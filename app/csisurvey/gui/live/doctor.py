"""The doctor's window."""

from PySide6.QtWidgets import QDialogButtonBox, QScrollArea, QVBoxLayout, QWidget

from csisurvey.capture.doctor import diagnose
from csisurvey.capture.hub import Hub
from csisurvey.gui import style
from csisurvey.gui.form import Form
from csisurvey.gui.live.forms import ShellCommand
from csisurvey.gui.widgets import button


def _colour(healthy: bool, has_findings: bool) -> str:
    if not healthy:
        return style.RED
    return style.ORANGE if has_findings else style.GREEN


class DoctorDialog(Form):
    def __init__(self, parent: QWidget, hub: Hub) -> None:
        super().__init__(parent, "Doctor")
        self._hub = hub
        self._scroller = QScrollArea(widgetResizable=True)
        self.rows.addRow(self._scroller)
        again = button("Check again", "Examine the receivers as they are now", self._examine)
        self.buttons.addButton(again, QDialogButtonBox.ButtonRole.ActionRole)
        self._examine()
        self.tell()
        self.resize(780, 480)

    def _examine(self) -> None:
        page = QWidget()
        column = QVBoxLayout(page)
        if not self._hub.sources():
            column.addWidget(style.plain_label("No source is running. Use Add source, in the Receivers panel."))
        for subject, verdict, findings, healthy in diagnose(self._hub):
            heading = style.plain_label(f"{subject}: {verdict}")
            colour = _colour(healthy, bool(findings))
            heading.setStyleSheet(f"font-weight: bold; padding: 4px; border: solid {colour}; border-width: 0 0 0 5px")
            column.addWidget(heading)
            for problem, remedy, _ in findings:
                column.addWidget(style.plain_label(problem))
                if remedy:
                    column.addWidget(ShellCommand(remedy))
        column.addStretch()
        self._scroller.setWidget(page)
