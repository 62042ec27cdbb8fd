"""What the surveyor is told, whether they stand at the window or carry a phone."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from csisurvey.gui.banner import Banner


class Notice(NamedTuple):
    text: str
    problem: bool = False
    point: int = 0  # whose capture this is the verdict on


class Notices:
    """Shows news of the survey in the banner, and keeps the latest. The banner's other news is not for a phone."""

    def __init__(self, banner: Banner) -> None:
        self._banner = banner
        self.latest: Notice | None = None

    def tell(
        self,
        text: str,
        answers: Mapping[str, Callable[[], object]] | None = None,
        problem: bool = False,
        point: int = 0,
        in_window: str = "",
    ) -> None:
        """`in_window` is advice that makes sense only with a mouse and keys."""
        self.latest = Notice(text, problem, point)
        self._banner.tell(f"{text} {in_window}".strip(), answers, problem)

    def clear(self) -> None:
        self.latest = None
        self._banner.clear_news()
