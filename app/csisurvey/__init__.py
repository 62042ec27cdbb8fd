"""Wi-Fi fingerprint surveys from channel state information. docs/python.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from csisurvey.api import Survey
    from csisurvey.errors import SurveyError
    from csisurvey.exchange.npz import read_dataset
    from csisurvey.exchange.proposal import propose_table
    from csisurvey.radio.logs import read_log, write_log
    from csisurvey.survey.dataset import Dataset

__all__ = ["Dataset", "Survey", "SurveyError", "propose_table", "read_dataset", "read_log", "write_log"]
_MODULES = {
    "Dataset": "survey.dataset",
    "Survey": "api",
    "SurveyError": "errors",
    "propose_table": "exchange.proposal",
    "read_dataset": "exchange.npz",
    "read_log": "radio.logs",
    "write_log": "radio.logs",
}


def __getattr__(name: str) -> object:
    """Load a name when it is first used, so that the command line starts quickly."""
    if name not in _MODULES:
        raise AttributeError(f"module 'csisurvey' has no attribute {name!r}")
    return getattr(import_module(f"csisurvey.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
