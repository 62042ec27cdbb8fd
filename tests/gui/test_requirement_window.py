import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from csisurvey.evaluate.requirements import require
from csisurvey.evaluate.trial import Trial
from csisurvey.gui import style
from csisurvey.gui.ids import Dock
from csisurvey.gui.results.requirement_dialog import RequirementDialog
from csisurvey.jobs.evaluate import evaluate
from csisurvey.jobs.stored import store_result
from csisurvey.survey import route
from csisurvey.survey.items import Requirement
from measured import room, two_floors


def type_into(row, text):
    row.text.lineEdit().selectAll()
    QTest.keyClicks(row.text, text)


def test_requirements_are_set_corrected_removed_and_undone(open_window):
    user = open_window()
    with user.project.edit("Draw") as edit:
        lab = edit.put(room("Lab", 1, 0, 5))
    user.menu("Tools", "Requirements")
    dialog = user.dialog(RequirementDialog)
    user.press("Add another", dialog)
    QTest.keyClick(dialog.entries[1].area, Qt.Key.Key_End)
    type_into(dialog.entries[1], "95%")
    user.press("Set", dialog)
    assert "cannot be read" in dialog.problem.text()
    assert not user.project.requirements
    type_into(dialog.entries[1], "95% within 1,5 m")
    QTest.keyClick(dialog.entries[1].text, Qt.Key.Key_Return)
    both = [Requirement(0.9, 2, id=1), Requirement(0.95, 1.5, 1, lab.id, id=2)]
    assert list(user.project.requirements.values()) == both

    user.menu("Tools", "Requirements")
    dialog = user.dialog(RequirementDialog)
    user.press("Remove", dialog.entries[0])
    user.press("Set", dialog)
    assert list(user.project.requirements.values()) == both[1:]
    user.keys("Ctrl+Z")
    assert list(user.project.requirements.values()) == both


@pytest.fixture
def user(open_window, tmp_path):
    with two_floors(tmp_path) as project:
        store_result(project, evaluate(project.path, Trial("knn")))
    user = open_window(project.path)
    user.window.show_dock(Dock.RESULTS)
    return user


def click_row(panel, rows, number):
    tabs = panel.tabs.tabBar()
    QTest.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=tabs.tabRect(panel.tabs.indexOf(rows)).center())
    QTest.mouseClick(
        rows.viewport(), Qt.MouseButton.LeftButton, pos=rows.visualItemRect(rows.topLevelItem(number)).center()
    )


def test_the_panel_gives_the_verdict_and_follows_the_floor_to_its_worst_spot(user):
    panel = user.window.features.results
    ground, upper = panel.loaded.current.evaluation.floors
    user.press("Set a requirement")
    type_into(user.dialog(RequirementDialog).entries[0], "50% within 1.6 m")
    user.press("Set")
    assert panel.requirements.headline.text().endswith("is not met. Missed: Upper.")
    assert "Ground floor, 50% within 1.6 m: <b>met" in panel.requirements.details.text()
    assert panel.table.rows[1][1] == f"{ground.mean:.2f}"

    click_row(panel, panel.areas, 2)  # after the ground floor and its room
    assert user.workspace.floor == upper.floor
    assert "Upper, 50% within 1.6 m: <b>missed" in panel.requirements.details.text()
    assert panel.table.rows[1][1] == f"{upper.mean:.2f}"

    spots = panel.loaded.current.evaluation.spots(upper.floor)
    worst = spots.xy[spots.error.argmax()]
    user.canvas.box.translateBy(t=(100, 0))
    click_row(panel, panel.worst, 0)
    assert panel.overlay.mark.spot.xy == pytest.approx(worst)
    assert user.canvas.box.viewRect().contains(*worst)
    QTest.keyClick(panel.layers.layer, "m")
    user.wait(lambda: panel.overlay.legend.title == "50% within 1.6 m")
    assert panel.overlay.readout(worst) == "fails"

    user.keys("Ctrl+Z")
    assert panel.requirements.headline.text() == "No requirement is set."


def test_a_requirement_is_green_only_if_it_is_met_for_certain(user):
    card = user.window.features.results.requirements
    for text, status, colour in (
        ("50% within 99 m", "met.", style.GREEN),
        ("99% within 99 m", "met, not certain.", style.ORANGE),
        ("99% within 0.1 m", "missed.", style.RED),
    ):
        with user.project.edit("Require") as edit:
            require(edit, [text])
        assert f"{text}: <b>{status}" in card.details.text()
        assert card.grab().toImage().pixelColor(3, 8).hue() == pytest.approx(QColor(colour).hue(), abs=6)


def test_a_name_that_is_copied_for_a_spreadsheet_stays_text_in_one_cell(user):
    with user.project.edit("Rename") as edit:
        edit.change(edit.floors[2], name="=1+1\t=2+2\n=3+3")  # as an imported file may name one
    panel = user.window.features.results
    click_row(panel, panel.areas, 0)
    QTest.keyClick(panel.areas, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    names = [line.split("\t")[0] for line in QApplication.clipboard().text().splitlines()]
    assert names == ["Floor or room", "Ground floor", "Lab", "'=1+1 =2+2 =3+3"]


def test_where_next_goes_to_the_floor_that_misses(user):
    upper = user.window.features.results.loaded.current.evaluation.floors[1]
    with user.project.edit("Require") as edit:
        require(edit, [f"50% within {0.9 * upper.median:.2f} m"])
    user.press("Survey")
    user.press("Where next?")
    user.wait(lambda: user.window.banner.news.text())
    assert "towards the requirement for Upper" in user.window.banner.news.text()
    assert {point.floor for point in route.planned(user.project)} == {2} == {user.workspace.floor}
    assert len(user.workspace.selection) == 5
