import math
from importlib.resources import files

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from csisurvey.exchange.importer import import_file
from csisurvey.gui.form import Form
from csisurvey.gui.ids import Command, Dock
from csisurvey.gui.plan.floors import Floors
from csisurvey.site.plans import transforms
from csisurvey.survey.route import planned

LEFT = Qt.MouseButton.LeftButton


def type_into(box, text):
    box.selectAll()
    QTest.keyClicks(box, text)
    QTest.keyClick(box, Qt.Key.Key_Return)


def train(user, model):
    stage = user.window.features.train
    user.window.show_dock(Dock.MODELS)
    row = stage.panel.list.visualItemRect(stage.panel.rows[model])
    QTest.mouseClick(stage.panel.list.viewport(), LEFT, pos=row.center())
    user.press(f"Train {model}")
    user.wait(lambda: not stage.trainer.job, 400)
    evaluation, _ = user.window.features.results.loaded.current
    assert model in [stored.name for stored in user.project.models.values()]
    return evaluation


@pytest.mark.timeout(600)
def test_from_a_plan_to_a_live_dot_and_an_exported_file(open_window, tmp_path):
    user = open_window()
    user.press("Open plan")
    user.choose_file(files("csisurvey.floorplans") / "classroom.svg")
    user.wait(lambda: user.project.floors[1].plan)
    plan = user.project.floors[1].plan
    for across in (0.1, 0.9):
        user.click(*transforms.apply(plan.to_metres, (across * plan.size[0], plan.size[1] / 2)))
    type_into(user.dialog(Form).findChild(QLineEdit), "6 m")
    corners = transforms.corners(user.project.floors[1].plan)
    low, size = corners.min(axis=0), np.ptp(corners, axis=0)
    assert size[0] == pytest.approx(7.5, rel=0.02)

    user.press("Receiver")
    for share in ((0.1, 0.1), (0.9, 0.1), (0.1, 0.9), (0.9, 0.9)):
        user.click(*(low + size * share))
    assert len(user.project.nodes) == 4
    user.window.commands[Command.ADD_SIMULATOR].trigger()

    user.press("Survey", user.window.toolbar)
    limits = user.window.features.survey.panel.limits
    type_into(limits["capture_packets"], "30")
    type_into(limits["capture_seconds"], "0")
    for index in np.ndindex(4, 4):
        with user.qtbot.waitSignal(user.workspace.captured, timeout=60_000):
            user.click(*(low + size * (0.17 + 0.22 * np.array(index))))

    user.press("Train", user.window.toolbar)
    for model in ("sae", "vsdl", "radiomap"):
        evaluation = train(user, model)
        assert evaluation.statistics.mean < evaluation.centre_statistics.mean

    user.press("Track", user.window.toolbar)
    truth = tuple(low + size * (0.25, 0.3))
    user.drag(user.workspace.simulator.position[1], truth)
    track = user.window.features.track
    user.wait(lambda: track.sightings and math.dist(track.sightings[0].xy, truth) < 1)

    user.menu("File", "Export")
    user.choose_file(tmp_path / "survey.npz")
    user.wait((tmp_path / "survey.npz").exists)
    exported = np.load(tmp_path / "survey.npz")
    assert exported["csi"].shape[1:] == (4, 3, 30)
    assert len(np.unique(exported["xy"], axis=0)) == 16


@pytest.mark.timeout(600)
def test_two_floors_from_an_empty_project_to_a_dot_that_changes_floor(open_window, tmp_path):
    user = open_window()
    for floor in (1, 2):
        if floor == 2:
            user.press("Plan", user.window.toolbar)
            Floors(user.window).add()
            QTest.keyClicks(name := user.dialog(Form).findChild(QLineEdit), "Upstairs")
            QTest.keyClick(name, Qt.Key.Key_Return)
        user.press("Room")
        user.drag((1, 1), (5, 4))
        user.press("Receiver")
        for xy in ((1.2, 1.2), (4.8, 1.2), (3, 3.8)):
            user.click(*xy)
        user.press("Survey", user.window.toolbar)
        user.press("Grid")
        user.click(3, 2)
    user.window.commands[Command.ADD_SIMULATOR].trigger()
    limits = user.window.features.survey.panel.limits
    type_into(limits["capture_packets"], "20")
    type_into(limits["capture_seconds"], "0")
    while planned(user.project):
        if not planned(user.project, user.workspace.floor):
            user.keys("Space")
        with user.qtbot.waitSignal(user.workspace.captured, timeout=60_000):
            user.keys("Space")

    user.press("Train", user.window.toolbar)
    evaluation = train(user, "radiomap")
    assert evaluation.statistics.mean < evaluation.centre_statistics.mean
    assert evaluation.wrong_floor < 0.1
    assert all(evaluation.heatmap(user.project.site, floor) for floor in (1, 2))

    user.press("Track", user.window.toolbar)
    track = user.window.features.track
    user.wait(lambda: track.sightings and track.sightings[0].floor == 1)
    user.workspace.set_floor(2)
    user.wait(lambda: "hollow star" in user.window.banner.hint.text())
    user.drag(user.workspace.simulator.position[1], (3.5, 2.5))
    user.wait(lambda: track.sightings[0].floor == 2 and math.dist(track.sightings[0].xy, (3.5, 2.5)) < 1)
    assert user.project.floors[2].name == "Upstairs"

    user.menu("File", "Export")
    user.choose_file(tmp_path / "survey.npz")
    user.wait((tmp_path / "survey.npz").exists)
    exported = np.load(tmp_path / "survey.npz")
    places = np.unique(np.column_stack([exported["floor"], exported["xy"]]), axis=0)
    assert np.unique(places[:, 0], return_counts=True)[1].tolist() == [12, 12]


@pytest.mark.parametrize("name", ["office", "corridors", "classroom", "esp32-lab"])
def test_public_surveys_train_and_show_their_heatmaps(open_window, shared, tmp_path, name):
    import_file(shared / "data" / name / "points.csv", tmp_path / "site.survey")
    user = open_window()
    blank = user.canvas.grab().toImage()
    evaluation = train(user, "radiomap")
    assert evaluation.trial.split == ("kfold" if name == "classroom" else "test")
    user.hover(*evaluation.xy[0])
    assert "rror" in user.window.features.base_layers.cursor.text()
    assert user.canvas.grab().toImage() != blank
