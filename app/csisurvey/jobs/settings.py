"""A user's changes to models' settings."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from csisurvey.errors import SurveyError
from csisurvey.evaluate.trial import Trial
from csisurvey.models import registry


def differences(model: str, preset: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Check changes to a preset, and return those that change anything, in the settings' own types."""
    wanted = msgspec.to_builtins(registry.settings_for(model, preset, dict(changes)))
    usual = msgspec.to_builtins(registry.settings_for(model, preset, {}))
    return {name: value for name, value in wanted.items() if value != usual[name]}


def trials_for(models: Sequence[str], split: str, preset: str, changes: Mapping[str, Any], seed: int) -> list[Trial]:
    """Return a trial for each model. The preset and each change go to the models that have them.

    A change named MODEL.SETTING goes to that model alone.
    """
    with_preset = [model for model in models if preset in registry.presets(model)] or models
    trials = []
    unused = set(changes)
    for model in models:
        fields = registry.presets(model)["default"].__struct_fields__
        own = {}  # each key of `changes` that is for this model -> the setting's name
        for key in sorted(changes, key=lambda key: "." in key):  # a change for one model overrides one for all
            name = key.removeprefix(f"{model}.")
            if name in fields or name != key or len(models) == 1:
                own[key] = name
        unused -= set(own)
        chosen = preset if model in with_preset else "default"
        changed = differences(model, chosen, {name: changes[key] for key, name in own.items()})
        trials.append(Trial(model, split, chosen, changed, seed))
    if unused:
        raise SurveyError(f"None of {', '.join(models)} has a setting called {min(unused)!r}.")
    return trials
