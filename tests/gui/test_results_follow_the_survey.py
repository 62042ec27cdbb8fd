"""Results in the window when the origin moves, when tests are revisits, and when no sender is chosen."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import toy_survey
from csisurvey.gui.results.loaded import APPROXIMATE
from csisurvey.gui.sender_question import SenderDialog
from csisurvey.gui.train.panel import ERROR
from csisurvey.jobs.guidance import estimate, where_next
from csisurvey.jobs.zones import propose_zones
from csisurvey.survey import route
from csisurvey.survey.project import Project

TEST_POINT = (1.5, 1.5)


@pytest.fixture
def user(open_window, tmp_path):
    with toy_survey.create(tmp_path) as project, project.edit("Test") as edit:
        toy_survey.stand(edit, TEST_POINT, role="test")
    return open_window(project.path)


def move_origin(user, x, y):
    user.press("Plan")
    user.press("Origin")
    user.click(x, y)
    assert user.project.points[1].xy == (-x, -y)


def start_training(user):
    user.press("Train")
    user.press("Start")


def finish(user):
    user.wait(lambda: not user.window.features.train.trainer.job, 150)


def two_senders(folder):
    with Project.open(folder / "two.survey", create=True) as project, project.edit("Survey") as edit:
        for xy in toy_survey.GRID:
            toy_survey.stand(edit, xy, heard=toy_survey.with_neighbour(toy_survey.recordings(np.tile(xy, (20, 1)))))
    return project.path


def choose_ours(user):
    dialog = user.dialog(SenderDialog)
    row = dialog.list.item(dialog.senders.index(toy_survey.OURS))
    QTest.mouseClick(dialog.list.viewport(), Qt.MouseButton.LeftButton, pos=dialog.list.visualItemRect(row).center())
    user.press("Use this transmitter", dialog)


def assert_result_at(user, xy):
    entry = user.window.features.results.loaded.current
    assert not entry.stale
    assert entry.evaluation.xy[0] == pytest.approx(xy)
    assert entry.evaluation.estimate[0] == pytest.approx(xy, abs=0.8)


def test_a_result_follows_the_origin_and_its_undoing(user):
    start_training(user)
    finish(user)
    move_origin(user, 3, 2)
    assert_result_at(user, (-1.5, -0.5))
    start_training(user)
    finish(user)
    assert_result_at(user, (-1.5, -0.5))
    user.keys("Ctrl+Z")
    assert_result_at(user, TEST_POINT)


def test_the_origin_may_move_during_training(user):
    user.workspace.begin_import()  # holds the trained model back, so that the move is sure to come in between
    start_training(user)
    job = user.window.features.train.trainer.job
    user.wait(lambda: not job.running, 150)
    user.workspace.importing = False
    move_origin(user, 3, 2)
    user.workspace.end_import()
    finish(user)
    assert_result_at(user, (-1.5, -0.5))


def test_guidance_that_was_computed_before_the_origin_moved_lands_on_the_same_spots(user):
    features, path = user.window.features, user.project.path
    estimated, suggested, derived = estimate(path).evaluated, where_next(path, 1, 2), propose_zones(path)
    move_origin(user, 3, 2)
    features.results.loaded.put_approximate(estimated)
    features.train.zones._take_derived(derived)
    entry = features.results.loaded.entries[APPROXIMATE]
    assert not entry.stale
    assert entry.evaluation.xy == pytest.approx(estimated.evaluation.xy - (3, 2))
    corners = np.array(derived[0][0].vertices)
    assert np.array(features.train.zones.proposal[0].vertices) == pytest.approx(corners - (3, 2))
    features.guidance.next_points._plan(suggested)
    planned = np.array(sorted(point.xy for point in route.planned(user.project)))
    assert planned == pytest.approx(np.array(sorted((suggested.advice.xy - (3, 2)).tolist())), abs=0.01)
    user.keys("Ctrl+Z")
    user.keys("Ctrl+Z")
    assert np.array(features.train.zones.proposal[0].vertices) == pytest.approx(corners)


def test_results_models_and_compare_say_that_tests_are_revisits(open_window, tmp_path):
    with toy_survey.create(tmp_path) as project, project.edit("Test") as edit:
        toy_survey.stand(edit, (1.0, 1.0), role="test")
    user = open_window(project.path)
    start_training(user)
    finish(user)
    features = user.window.features
    new = f"{features.results.loaded.current.evaluation.at_new_points.mean:.2f} m"
    assert features.train.panel.rows["radiomap"].text(ERROR).endswith(f"revisits, {new} new")
    user.press("Compare")
    for text in (features.results.verdict.text(), features.train.dialog.status.text()):
        assert "measures revisits" in text
        assert f"At new points the mean error is {new}" in text


def test_the_live_estimate_asks_for_the_sender_only_when_it_is_switched_on(open_window, tmp_path):
    user = open_window(two_senders(tmp_path))
    user.workspace.captured.emit(user.project.captures[1])
    user.menu("View", "Live error estimate")
    assert not user.window.findChildren(SenderDialog)
    user.menu("View", "Live error estimate")
    choose_ours(user)
    user.wait(lambda: APPROXIMATE in user.window.features.results.loaded.entries)


def test_an_import_that_leaves_the_sender_unsettled_asks(open_window, tmp_path):
    user = open_window(two_senders(tmp_path))
    np.savez(
        tmp_path / "more.npz",
        csi=np.ones((20, 3, 3, 8), np.complex64),
        xy=np.full((20, 2), 0.5),
        capture=np.zeros(20, int),
        links=list(toy_survey.RECEIVERS),
    )
    user.drop(tmp_path / "more.npz")
    choose_ours(user)
    assert user.project.options.sender == toy_survey.OURS


def test_training_asks_which_transmitter_was_carried_and_goes_on(open_window, tmp_path):
    user = open_window(two_senders(tmp_path))
    start_training(user)
    dialog = user.dialog(SenderDialog)
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    assert not user.project.options.sender
    if dialog.isVisible():
        user.press("Cancel", dialog)
    assert not user.window.features.train.trainer.job

    user.press("Start")
    choose_ours(user)
    finish(user)
    (model,) = user.project.models.values()
    assert set(model.selection.senders.values()) == {(toy_survey.OURS,)}
