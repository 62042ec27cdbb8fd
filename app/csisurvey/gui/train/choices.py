"""The settings that the user has chosen for each model. The Models dock and Compare share them."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QHBoxLayout, QLabel, QRadioButton, QWidget

from csisurvey.errors import SurveyError
from csisurvey.evaluate.trial import Trial
from csisurvey.gui.widgets import with_tip
from csisurvey.jobs.stored import trial_of
from csisurvey.models import registry
from csisurvey.survey.contents import Contents

PRESET_TIPS = {"default": "Tuned for accuracy and speed", "paper": "As published. It can take many minutes to train"}


class Choices(QObject):
    """Each model starts as it was last trained. One seed serves all, so that they meet the same folds."""

    changed = Signal()

    def __init__(self, project: Contents, parent: QObject) -> None:
        super().__init__(parent)
        self.trials = {name: Trial(name) for name in registry.MODELS}
        self.model = registry.DEFAULT_MODEL
        for item in sorted(project.models.values(), key=lambda item: item.trained):
            with suppress(SurveyError):  # settings that this version does not know
                self.put(trial_of(item))
                self.model = item.name

    @property
    def trial(self) -> Trial:
        return self.trials[self.model]

    def select(self, model: str) -> None:
        if model != self.model:
            self.model = model
            self.changed.emit()

    def put(self, trial: Trial) -> None:
        self.trials = {name: replace(old, seed=trial.seed) for name, old in self.trials.items()}
        self.trials[trial.model] = trial
        self.changed.emit()

    def use_preset(self, models: Iterable[str], preset: str) -> None:
        """Give the preset, unchanged, to those of the models that have it."""
        for model in models:
            if preset in registry.presets(model):
                self.trials[model] = replace(self.trials[model], preset=preset, changes={})
        self.changed.emit()


class PresetButtons(QWidget):
    picked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(QLabel("Preset"))
        self.buttons = {name: with_tip(QRadioButton(name.title()), tip) for name, tip in PRESET_TIPS.items()}
        for name, button in self.buttons.items():
            button.clicked.connect(lambda _=False, name=name: self.picked.emit(name))
            row.addWidget(button)
        row.addStretch()

    def show_trials(self, trials: list[Trial]) -> None:
        for name, button in self.buttons.items():
            button.setEnabled(any(name in registry.presets(trial.model) for trial in trials))
        self.buttons["paper" if any(trial.preset == "paper" for trial in trials) else "default"].setChecked(True)
