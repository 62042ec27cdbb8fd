"""Held-out errors, and the layers of colour over the plan."""

from csisurvey.gui.ids import Dock
from csisurvey.gui.results.loaded import LoadedResults
from csisurvey.gui.results.overlay import Overlay
from csisurvey.gui.results.panel import ResultsPanel
from csisurvey.gui.window import MainWindow


def install(window: MainWindow) -> ResultsPanel:
    loaded = LoadedResults(window.workspace)
    overlay = Overlay(window, loaded)
    panel = ResultsPanel(window.workspace, loaded, overlay)
    window.add_dock(Dock.RESULTS, "Results", panel).visibilityChanged.connect(overlay.follow_panel)
    return panel
