import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from csisurvey.capture.simulator import Simulator
from csisurvey.gui.guidance import estimate
from csisurvey.gui.guidance.verdict import VerdictDialog
from csisurvey.gui.jobs import JobDialog
from csisurvey.gui.results.loaded import APPROXIMATE
from csisurvey.site.samples import sample
from csisurvey.survey import plan_edits, route
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point
from csisurvey.survey.project import Project
from csisurvey.survey.recording import align

SPOTS = [(float(x), float(y)) for x in (1, 2, 3) for y in range(1, 7)]


@pytest.fixture
def surveyed(tmp_path, open_window):
    """Open the simulated classroom with its left half surveyed. `louder` raises the first receiver's old levels."""

    def surveyed(louder_db=0):
        with Project.open(tmp_path / "room.survey", create=True) as project, project.edit("Survey") as edit:
            edit.change(edit.options, simulated=True, capture_packets=20, capture_seconds=0.1)
            plan_edits.use_sample(edit, 1, sample("Classroom"))
            simulator = Simulator(edit.site)
            for xy in SPOTS:
                heard = simulator.capture(1, xy, 20)
                next(iter(heard.values())).meta["rss_dbm"] += louder_db
                add_capture(edit, 1, Point(1, xy), align(heard), simulated=True)
        user = open_window(tmp_path / "room.survey")
        user.press("Survey")
        return user

    return surveyed


def check(user, xy):
    user.click(*xy)
    user.press("Check survey")
    return user.dialog(VerdictDialog)


def test_the_heatmap_follows_each_capture_and_its_undoing(surveyed):
    user = surveyed()
    results = user.window.features.results

    def shows(points):
        entry = results.loaded.entries.get(APPROXIMATE)
        return entry and not entry.stale and len(entry.evaluation.spots(1).xy) == points

    user.click(5, 3)
    user.wait(lambda: shows(len(SPOTS) + 1))
    assert results.loaded.current.evaluation.result.approximate
    assert not user.project.results
    user.keys("Ctrl+Z")
    user.wait(lambda: shows(len(SPOTS)))


def test_where_next_plans_points_in_the_unsurveyed_half_as_one_edit(surveyed):
    user = surveyed()
    user.press("Where next?")
    user.wait(lambda: route.planned(user.project))
    planned = route.planned(user.project)
    assert set(user.workspace.selection) == {point.id for point in planned}
    assert np.sum([point.xy[0] > 3.5 for point in planned]) >= 3
    user.keys("Ctrl+Z")
    assert not route.planned(user.project)


def test_on_a_blank_floor_both_say_what_to_do(open_window):
    user = open_window()
    user.press("Survey")
    user.press("Check survey")
    assert "select it" in user.message()
    user.press("Where next?")
    assert "Draw this floor's walls" in user.dialog(QMessageBox).text()


def test_a_check_that_holds_is_folded_in_by_training(surveyed):
    user = surveyed()
    dialog = check(user, (2, 3))
    assert dialog.headline.text() == "The survey still holds."
    user.press("Fold in and retrain")
    user.wait(lambda: user.project.models)
    assert len(user.project.captures) == len(SPOTS) + 1
    assert not user.project.is_stale(*user.project.models.values())


def test_checks_name_the_drifted_receiver_add_up_and_can_be_discarded(surveyed):
    user = surveyed(louder_db=15)
    drifted = f"{next(iter(user.project.nodes.values())).name} has drifted."
    first = check(user, (2, 3))
    assert first.headline.text() == drifted
    wide = first.table.topLevelItem(0).text(2)
    user.press("Check another point")
    second = check(user, (2, 5))
    assert second.headline.text() == drifted
    assert int(second.table.topLevelItem(0).text(2)[1:-3]) < int(wide[1:-3])
    user.press("Discard")
    assert len(user.project.captures) == len(SPOTS)


def test_escape_at_any_moment_of_a_check_leaves_the_survey_as_it_was(surveyed):
    user = surveyed()
    user.menu("View", "Live error estimate")
    before = dict(user.project.captures)
    QTest.keyClick(check(user, (2, 3)), Qt.Key.Key_Escape)
    assert user.project.captures == before

    def escape_from_the_job():
        (dialog,) = (each for each in user.window.findChildren(JobDialog) if each.isVisible())
        QTest.keyClick(dialog, Qt.Key.Key_Escape)

    user.workspace.captured.connect(escape_from_the_job)
    with user.qtbot.waitSignal(user.workspace.captured, timeout=60_000):
        user.press("Check survey")
    user.workspace.captured.disconnect(escape_from_the_job)
    assert user.project.captures == before

    user.press("Check survey")
    QTest.keyClick(user.canvas, Qt.Key.Key_Escape)
    with user.qtbot.waitSignal(user.workspace.captured, timeout=60_000):
        user.press("Add visit")
    assert not [each for each in user.window.findChildren(JobDialog) if each.isVisible()], "that was no check"
    assert len(user.project.captures) == len(before) + 1


def test_a_large_survey_is_read_unseen_before_the_first_capture(surveyed, monkeypatch):
    monkeypatch.setattr(estimate, "LEAST_SPOTS_TO_UPDATE", len(SPOTS))
    monkeypatch.setattr(estimate, "LINGER_MS", 0)
    user = surveyed()
    live = user.window.features.guidance.estimate
    user.wait(lambda: live.latest)
    assert len(live.latest.visits) == len(SPOTS)
    assert APPROXIMATE not in user.window.features.results.loaded.entries
