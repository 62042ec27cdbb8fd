from csisurvey.gui.ids import Command
from csisurvey.site.layout import Node
from csisurvey.survey.project import Project

COMMANDS = (Command.LATER_DAY, Command.SURVEY_DAY, Command.BODY)


def test_the_commands_need_a_simulator(open_window):
    window = open_window().window
    assert not any(window.commands[command].isVisible() for command in COMMANDS)


def test_a_later_day_and_back(open_window, tmp_path):
    with Project.open(tmp_path / "site.survey", create=True) as project, project.edit("Plan") as edit:
        edit.change(edit.options, simulated=True)
        edit.put(Node("rx1", 1, (0, 0)))
    user = open_window(project.path)
    simulator, back = user.workspace.simulator, user.window.commands[Command.SURVEY_DAY]
    assert not back.isEnabled()
    user.menu("Tools", "A later day")
    assert simulator.devices[0].power_db < 0
    assert list(simulator.drifts) == ["rx1"]
    assert "dB weaker" in user.window.banner.news.text()
    user.menu("Tools", "Back to survey day")
    assert simulator.is_survey_day
    assert not back.isEnabled()
    for wanted in (True, False):
        user.menu("Tools", "Carrier's body")
        assert simulator.body is wanted
