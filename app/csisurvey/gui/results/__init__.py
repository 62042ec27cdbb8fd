"""Held-out errors, and the layers of colour over the plan."""

from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.gui.results.overlay import Overlay
from csisurvey.gui.results.panel import ResultsPanel
from csisurvey.gui.results.shelf import Shelf
from csisurvey.gui.window import MainWindow


def install(window: MainWindow) -> ResultsPanel:
    shelf = Shelf(window.workspace)
    overlay = Overlay(window, shelf)
    panel = ResultsPanel(window.workspace, shelf, overlay)
    window.add_dock("Results", panel).visibilityChanged.connect(overlay.follow_panel)
    return panel


def show_approximate(window: MainWindow, evaluation: Evaluation) -> None:
    """Put a quick estimate of the survey's present errors on the plan. It is labelled, and never stored."""
    window.features["results"].shelf.put_approximate(evaluation)
