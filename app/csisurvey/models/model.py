"""The one interface that every localization model has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from csisurvey.progress import Progress
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset, Windows

WINDOW = 10
"""Packets in one fix, unless the user says otherwise."""


@dataclass(frozen=True)
class Fixes:
    """A position for each window. Every value is finite."""

    xy: np.ndarray  # [window, 2] metres
    floor: np.ndarray  # [window] the floor's id
    radius90: np.ndarray  # [window] metres that hold the true position nine times in ten
    extra: dict[str, np.ndarray] = field(default_factory=dict)  # further columns, such as VSDL's view weights


class Model(ABC):
    """Settings in, learned arrays out. All that `locate` needs is in `state`, which is what a project stores."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings
        self.state: dict[str, np.ndarray] = {}

    @abstractmethod
    def fit(self, data: Dataset, site: Site, seed: int, progress: Progress) -> None:
        """Fill `state` from every packet of `data`, or raise SurveyError with the reason why it cannot be used."""

    @abstractmethod
    def locate(self, windows: Windows) -> Fixes:
        """Place each window on its own."""
