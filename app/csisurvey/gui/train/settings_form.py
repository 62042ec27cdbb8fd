"""A form for any model's settings, made from their types, bounds, titles and descriptions."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import inspect
from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QScrollArea,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from csisurvey.errors import SurveyError
from csisurvey.evaluate.trial import Trial
from csisurvey.gui import style
from csisurvey.gui.widgets import with_tip
from csisurvey.jobs.settings import differences
from csisurvey.models import registry
from csisurvey.models.registry import Setting

LARGEST = 2**31 - 1  # that a spin box can hold
SEED = Setting("seed", "Seed", "The same seed gives the same result", inspect.IntType(ge=0))


class SettingsForm(QWidget):
    """Edits a Trial. A value that the model would refuse is put back, with the reason."""

    edited = Signal(object)  # Trial

    def __init__(self) -> None:
        super().__init__()
        self.trial = Trial(registry.DEFAULT_MODEL)
        self.editors: dict[str, QWidget] = {}
        self._setters: dict[str, Callable[[Any], None]] = {}
        self._scroll = QScrollArea(widgetResizable=True)
        self.problem = style.plain_label()
        self.problem.hide()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._scroll)
        layout.addWidget(self.problem)

    def show_trial(self, trial: Trial) -> None:
        settings = registry.settings_for(trial.model, trial.preset, trial.changes)
        if trial.model != self.trial.model or not self.editors:
            self._build(trial.model)
        self.trial = trial
        self.problem.hide()
        for name, value in (msgspec.structs.asdict(settings) | {"seed": trial.seed}).items():
            editor = self.editors[name]
            editor.blockSignals(True)
            self._setters[name](value)
            editor.blockSignals(False)
            font = self.font()
            font.setBold(name in trial.changes)
            self._form.labelForField(editor).setFont(font)

    def _build(self, model: str) -> None:
        self.editors = {}
        self._setters = {}
        page = QWidget()
        self._form = QFormLayout(page)
        for setting in (*registry.describe_settings(model), SEED):
            self._add(setting)
        self._scroll.setWidget(page)

    def _add(self, setting: Setting) -> None:
        name, kind = setting.name, setting.kind

        def change(value: Any) -> None:
            self._change(setting, value)

        editor: QWidget
        if isinstance(kind, inspect.BoolType):
            editor = box = QCheckBox()
            box.toggled.connect(change)
            self._setters[name] = box.setChecked
        elif isinstance(kind, inspect.LiteralType):
            editor = choice = QComboBox()
            choice.addItems([str(value) for value in kind.values])
            choice.currentTextChanged.connect(change)
            self._setters[name] = lambda value: choice.setCurrentText(str(value))
        elif isinstance(kind, inspect.IntType):
            low, high = -LARGEST if kind.ge is None else kind.ge, LARGEST if kind.le is None else kind.le
            editor = spin = QSpinBox(minimum=low, maximum=high)
            spin.setKeyboardTracking(False)
            spin.valueChanged.connect(change)
            self._setters[name] = spin.setValue
        else:  # a spin box cannot hold both 1e-5 and 100
            editor = line = QLineEdit()
            line.editingFinished.connect(lambda: change(_number(line.text())))
            self._setters[name] = lambda value: line.setText(f"{value:.12g}")
        tip = f"{setting.description}. In scripts it is called {name}"
        self._form.addRow(with_tip(QLabel(setting.title), tip), with_tip(editor, tip))
        self.editors[name] = editor

    def _change(self, setting: Setting, value: Any) -> None:
        name, trial = setting.name, self.trial
        problem = ""
        try:
            if name == "seed":
                trial = replace(trial, seed=value)
            else:
                trial = replace(trial, changes=differences(trial.model, trial.preset, trial.changes | {name: value}))
        except SurveyError as error:
            problem = _allowed(setting) or str(error)
        self.show_trial(trial)
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
        self.edited.emit(trial)


def _allowed(setting: Setting) -> str:
    """Say which numbers a setting takes, if it has both bounds."""
    kind = setting.kind
    if isinstance(kind, inspect.FloatType) and kind.ge is not None and kind.le is not None:
        return f"{setting.title} must be a number from {kind.ge:g} to {kind.le:g}."
    return ""


def _number(text: str) -> float | str:
    """Read a number as people type it. Anything else is left for the model's check to explain."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return text
