"""The Track stage: live positions, the full-screen display, and recorded tracks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from csisurvey.gui.track.stage import TrackStage

if TYPE_CHECKING:
    from csisurvey.gui.window import MainWindow


def install(window: MainWindow) -> TrackStage:
    return TrackStage(window)
