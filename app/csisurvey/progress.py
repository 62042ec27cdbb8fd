"""How long work says where it has got to."""

from collections.abc import Callable
from typing import NamedTuple


class Step(NamedTuple):
    fraction: float  # of the whole job, 0 to 1
    message: str = ""
    loss: float | None = None  # where a network is training


Progress = Callable[[Step], None]
"""Called as work advances. It cancels the work by raising."""


def silent(step: Step) -> None:
    """Ignore progress."""


def portion(progress: Progress, start: float, end: float, message: str = "") -> Progress:
    """Report a part of a job as the stretch from `start` to `end` of the whole."""
    return lambda step: progress(Step(start + (end - start) * step.fraction, message or step.message, step.loss))
