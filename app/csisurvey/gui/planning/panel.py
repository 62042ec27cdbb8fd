"""The Planning tab: whether each floor should meet its requirement, and the commands that help it to."""

from collections.abc import Sequence

from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from csisurvey.evaluate.planning import floors
from csisurvey.evaluate.planning.prediction import CAUTION, Prediction
from csisurvey.evaluate.verdicts import Outcome, Verdict, all_passed, tone_of
from csisurvey.gui import style
from csisurvey.gui.dialogs import guarded
from csisurvey.gui.ids import Command
from csisurvey.gui.planning.layer import PredictionLayer
from csisurvey.gui.planning.predictions import Predictions
from csisurvey.gui.planning.worth import WorthView
from csisurvey.gui.results.panel import ResultsPanel
from csisurvey.gui.widgets import button, check_box, narrow_combo_box
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import Floor, Node
from csisurvey.survey.items import Capture, Options, Requirement

HARDWARE = {"Several antennas, with phase (Intel 5300)": True, "One antenna, or no phase (ESP32)": False}
STRIPES = {True: style.GREEN, False: style.RED, None: style.GREY}  # by whether the requirements should be met


class FloorCard(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.title = style.plain_label()
        self.title.setStyleSheet("font-weight: bold")
        self.details = style.plain_label()
        column = QVBoxLayout(self)
        column.setContentsMargins(8, 2, 0, 2)
        column.setSpacing(2)
        column.addWidget(self.title)
        column.addWidget(self.details)

    def show_prediction(self, name: str, prediction: Prediction | None, verdicts: Sequence[Verdict]) -> None:
        """Once the floor has been measured, its `verdicts` overrule the prediction."""
        colour = STRIPES[prediction.should_be_met if prediction else None]
        lines = list(prediction.details) if prediction else ["Predicting…"]
        if verdicts and all(verdict.outcome in (Outcome.MET, Outcome.MISSED) for verdict in verdicts):
            colour = style.TONES[tone_of(verdicts)]
            lines.append(f"Measured by the survey: {'met' if all_passed(verdicts) else 'missed'}. See Results.")
        self.title.setText(prediction.title if prediction else name)
        self.details.setText("\n".join(lines))
        stripe = f"FloorCard {{ border: none; border-left: 4px solid {colour}; }}"
        if stripe != self.styleSheet():
            self.setStyleSheet(stripe)


class PlanningPanel(QWidget):
    def __init__(
        self,
        window: MainWindow,
        predictions: Predictions,
        layer: PredictionLayer,
        worth: WorthView,
        results: ResultsPanel,
    ) -> None:
        super().__init__()
        self._project = window.workspace.project
        self._predictions = predictions
        self._results = results
        self.colours = check_box("Show the predicted error in the Plan stage", "As colour over the plan", checked=True)
        self.colours.toggled.connect(layer.set_chosen)
        self.hardware = narrow_combo_box("The receivers to plan for. Once there are captures, it follows them", 20)
        self.hardware.addItems(list(HARDWARE))
        self.hardware.activated.connect(lambda: guarded(window, self._choose_hardware))
        self.cards: list[FloorCard] = []
        self._card_column = QVBoxLayout()
        self.caution = style.plain_label()
        hardware, commands, rule = QHBoxLayout(), QHBoxLayout(), QFrame(frameShape=QFrame.Shape.HLine)
        hardware.addWidget(QLabel("Hardware"))
        hardware.addWidget(self.hardware, 1)
        for command in (Command.REQUIREMENTS, Command.SUGGEST_RECEIVERS):
            commands.addWidget(_button_for(window, command))
        rule.setFrameShadow(QFrame.Shadow.Sunken)
        column = QVBoxLayout(self)
        for layout in (commands, hardware):
            column.addLayout(layout)
        column.addWidget(self.colours)
        column.addLayout(self._card_column)
        for widget in (self.caution, rule, worth):
            column.addWidget(widget)
        column.addStretch(1)
        for signal in (predictions.changed, results.loaded.changed):
            signal.connect(self._show)
        window.workspace.watch([Capture, Floor, Node, Options, Requirement], self._show)

    def _choose_hardware(self) -> None:
        with self._project.edit("Choose hardware") as edit:
            edit.change(edit.options, plans_several_antennas=HARDWARE[self.hardware.currentText()])

    def _show(self) -> None:
        if not self._predictions.wanted:
            return
        project = self._project
        while len(self.cards) < len(project.floors):
            self.cards.append(FloorCard())
            self._card_column.addWidget(self.cards[-1])
        for number, card in enumerate(self.cards):
            card.setVisible(number < len(project.floors))
        for card, floor in zip(self.cards, project.floors.values(), strict=False):
            verdicts = [verdict for verdict in self._results.verdicts if verdict.floor == floor.id]
            card.show_prediction(floor.name, self._predictions.by_floor.get(floor.id), verdicts)
        self.hardware.setCurrentIndex(list(HARDWARE.values()).index(floors.has_bearings(project)))
        self.hardware.setEnabled(floors.recorded_bearings(project) is None)
        unset = [] if project.requirements else ["No requirement is set."]
        self.caution.setText(" ".join([*unset, *floors.notes_on(project), CAUTION]))


def _button_for(window: MainWindow, command: Command) -> QPushButton:
    action = window.commands[command]
    made = button(action.text(), action.toolTip(), action.trigger)
    made.setIcon(action.icon())
    return made
