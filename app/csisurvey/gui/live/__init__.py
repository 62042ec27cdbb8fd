"""Live packets in the window: the Receivers panel, its sources, the set-up and the doctor."""

from csisurvey.gui.live.choices import routing_of
from csisurvey.gui.live.doctor import DoctorDialog
from csisurvey.gui.live.forms import SetupDialog
from csisurvey.gui.live.panel import ReceiversPanel
from csisurvey.gui.live.sources import Sources
from csisurvey.gui.window import MainWindow
from csisurvey.site.layout import Node
from csisurvey.survey.items import Options


def install(window: MainWindow) -> ReceiversPanel:
    workspace = window.workspace
    project, hub = workspace.project, workspace.hub
    workspace.watch((Options, Node), lambda: hub.route(routing_of(project)))
    sources = Sources(window)
    window.menus["Tools"].addMenu(sources.menu)
    window.add_action(
        "Radio set-up…",
        lambda: SetupDialog(window, project).open(),
        tip="Say which end you carry, and the channel, device and height",
        menu="Tools",
    )
    window.add_action(
        "Doctor…",
        lambda: DoctorDialog(window, hub).open(),
        tip="Find out why no CSI arrives, or what is wrong with it",
        menu="Tools",
    )
    if project.options.simulated:
        sources.start_simulator()
    panel = ReceiversPanel(window, sources)
    window.add_dock("Receivers", panel, front_in=["Plan"])
    workspace.watch((Options, Node), panel.refresh)
    workspace.closing.connect(panel.timer.stop)
    return panel
