"""speed.py's process for the window: `main(PROJECT, FILES, PART, ...)`, where a part is a function here.

Each timing ends once its result is drawn, and says for how long the window stopped answering.
"""

import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QObject, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QMessageBox

from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.gui import launcher
from csisurvey.gui.form import Form
from csisurvey.gui.guidance.verdict import VerdictDialog
from csisurvey.gui.ids import Command, Dock
from csisurvey.gui.plan.copying import CopyForm
from csisurvey.gui.results.overlay import Layer, Overlay
from csisurvey.gui.results.panel import LAYERS
from csisurvey.jobs.stored import Evaluated
from csisurvey.models.model import Fixes
from csisurvey.site.plans import transforms
from csisurvey.survey import plan_edits
from meters import duration, timed

FRAMES = 10
TICK_MS = 10  # at which the event loop is probed; more often would add to the CPU time
LEFT, NO_KEY, SHIFT = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier
clock = time.perf_counter


class User(QObject):
    def __init__(self, path, files):
        super().__init__()
        self.files, self.paints, self._ticks = files, 0, []
        self._timer = QTimer(self, interval=TICK_MS)
        self._timer.timeout.connect(lambda: self._ticks.append(clock()))
        self._timer.start()
        with self.doing("Open the project"):
            self.window = launcher.open_project(path)
            self.workspace, self.project = self.window.workspace, self.window.workspace.project
            self.features, self.view = self.window.features, self.window.canvas.viewport()
            self.view.installEventFilter(self)
            self.wait(lambda: self.paints)

    def eventFilter(self, _, event):
        self.paints += event.type() == QEvent.Type.Paint
        return False

    @contextmanager
    def doing(self, job, repeats=1):
        self.settle()
        with timed(job, repeats) as remarks:
            self._ticks = [clock()]
            yield
            self.settle()
            remarks.append(f"held for {duration(np.diff([*self._ticks, clock()]).max())}")

    def settle(self):
        for _ in range(3):  # redraws that wait for a turn of the event loop, and their painting
            QApplication.processEvents()

    def wait(self, condition):
        deadline = time.monotonic() + 180
        while QApplication.processEvents() or not condition():
            if isinstance(box := QApplication.activeModalWidget(), QMessageBox):
                sys.exit(box.text())
            assert time.monotonic() < deadline, self.window.banner.news.text()
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def press(self, command):
        assert self.window.commands[command].isEnabled(), command
        self.window.commands[command].trigger()

    def do(self, job, command, until=lambda: True):
        with self.doing(job):
            self.press(command)
            self.wait(until)

    def dialog(self, kind=QDialog):
        return next((dialog for dialog in self.window.findChildren(kind) if dialog.isVisible()), None)

    def agree(self):
        self.dialog(Form).buttons.accepted.emit()

    def told(self, news):
        return lambda: news in self.window.banner.news.text()

    def use_file(self, command, path, until):
        self.window.banner.clear_news()
        self.press(command)
        if command == Command.REPORT:
            self.agree()
        self.settle()
        dialog = self.dialog(QFileDialog)
        dialog.focusWidget().setText(str(path))
        dialog.accept()
        self.wait(until)

    def click(self, xy):
        QTest.mouseClick(self.view, LEFT, pos=self.window.canvas.to_pixel(xy))

    def frames(self, job, move):
        with self.doing(f"{job}, a frame", FRAMES):
            for frame in range(FRAMES):
                before = self.paints
                move(frame)
                self.wait(lambda before=before: self.paints > before)

    def drag(self, job, start, end, keys=NO_KEY):
        """Time the steps of a drag between two pixels, and then the drop."""
        QTest.mousePress(self.view, LEFT, keys, start)
        self.frames(job, lambda frame: self._move(start + (end - start) * ((frame + 5) / (FRAMES + 4)), keys))
        with self.doing(f"{job}, the drop"):
            QTest.mouseRelease(self.view, LEFT, keys, end)

    def _move(self, pixel, keys):
        QTest.mouseEvent(QTest.MouseAction.MouseMove, self.view, Qt.MouseButton.NoButton, keys, pixel)

    def pan_and_zoom(self, what):
        centre = self.view.rect().center()

        def turn_wheel(frame):
            turn, at = QPoint(0, 120 if frame < FRAMES / 2 else -120), QPointF(centre)
            rest = Qt.MouseButton.NoButton, NO_KEY, Qt.ScrollPhase.NoScrollPhase, False
            QApplication.sendEvent(self.view, QWheelEvent(at, self.view.mapToGlobal(at), QPoint(), turn, *rest))

        QTest.mousePress(self.view, LEFT, pos=centre)
        self.frames(f"Pan {what}", lambda n: QTest.mouseMove(self.view, centre + QPoint(20 + 3 * n, 0)))
        QTest.mouseRelease(self.view, LEFT, pos=centre)
        self.frames(f"Zoom {what}", turn_wheel)
        self.press(Command.FIT_TO_WINDOW)


def made_up_errors(user):
    """The errors are made up, since drawing them costs the same."""
    _, xy = user.project.point_positions(1)
    floor, guesses = np.ones(len(xy), int), xy + np.random.default_rng(0).normal(0, 0.5, xy.shape)
    errors = Evaluation.approximate("radiomap", xy, floor, Fixes(guesses, floor, np.ones(len(xy))), simulated=True)
    with user.doing("Show an error heatmap"):
        user.features.results.loaded.put_approximate(Evaluated(errors, user.project.selection))


def looking(user):
    assert user.window.findChild(Overlay).image.isVisible()
    user.pan_and_zoom("the heatmap")


def training(user):
    trainer = user.features.train.trainer
    user.press(Command.SHOW_TRAIN)
    user.do("Train and evaluate, to the heatmap", Command.START_TRAINING, lambda: not trainer.job)
    assert user.project.results
    assert user.window.findChild(Overlay).image.heat


def first_dot(user):
    user.do("Go to Track, to the first dot", Command.SHOW_TRACK, lambda: user.features.track.sightings)
    user.press(Command.SHOW_TRAIN)


def guidance(user):
    project, estimate = user.project, user.features.guidance.estimate
    user.press(Command.SHOW_SURVEY)
    user.workspace.select([1])
    count = len(project.captures)
    user.press(Command.ADD_VISIT)
    user.wait(lambda: len(project.captures) > count)
    with user.doing("Live error estimate, after a capture"):
        user.wait(lambda: estimate.job and not estimate.job.running)
    user.window.banner.clear_news()
    user.do("Where next?", Command.WHERE_NEXT, user.told("point"))  # it plans some, or says why it does not
    user.press(Command.SHOW_TRAIN)


def judging(user):
    overlay, floors = user.window.findChild(Overlay), list(user.project.floors)
    user.do("Go to Train", Command.SHOW_TRAIN)
    looking(user)
    for layer in (Layer.REQUIREMENT, Layer.LEVEL, Layer.LOSS, Layer.COVERAGE, Layer.ERROR):
        with user.doing(f"Layer: {LAYERS[layer][0].lower()}"):
            overlay.layer, before = layer, overlay.image.heat
            overlay.refresh()
            user.wait(lambda before=before: overlay.image.heat is not None and overlay.image.heat is not before)
    with user.doing("Show the top floor, and the first again"):
        for floor in (floors[-1], floors[0]):
            user.workspace.set_floor(floor)
            user.settle()
    for job, command in {"Open Requirements": Command.REQUIREMENTS, "Open Compare": Command.COMPARE}.items():
        user.do(job, command)
        user.dialog().close()
    user.do("Dark theme", Command.DARK_THEME)
    user.press(Command.LIGHT_THEME)


def tracking(user):
    track, project = user.features.track, user.project
    first_dot(user)
    user.press(Command.SHOW_TRACK)
    user.press(Command.RECORD_TRACK)
    with user.doing("Follow a walker for 5 s"):
        user.press(Command.WANDER)
        end = time.monotonic() + 5
        user.wait(lambda: time.monotonic() > end)
    user.do("Keep the recorded track", Command.RECORD_TRACK, user.told("saved"))
    user.press(Command.WANDER)
    user.do("Open Devices", Command.DEVICES)
    user.dialog().close()
    with user.doing("Open a long track"):
        track.player.open(min(project.tracks))
    slider = track.player.slider
    user.frames("Seek in it", lambda frame: slider.setValue(slider.maximum() // FRAMES * (frame + 1)))
    user.press(Command.SHOW_TRAIN)


def surveying(user):
    workspace, project = user.workspace, user.project
    user.press(Command.LIVE_ESTIMATE)  # off: `guidance` times it
    user.do("Go to Survey", Command.SHOW_SURVEY)
    with user.doing("Select a point and show its CSI"):
        workspace.select([2])
    user.do("Select every point", Command.SELECT_ALL)
    user.do("Delete them", Command.DELETE_POINTS)
    user.do("Undo that", Command.UNDO)
    user.do("Show the phone's code", Command.PHONE)
    user.press(Command.PLAN_GRID)
    user.features.survey.spacing.setValue(2)
    corners = user.view.rect().adjusted(5, 5, -5, -5)
    user.drag("Plan a 2 m grid on the floor", corners.topLeft(), corners.bottomRight())
    count = len(project.captures)
    user.do("Capture its first point for 2 s", Command.NEXT_POINT, lambda: len(project.captures) > count)
    with user.doing("Walk 3 m, and save it"):
        user.press(Command.WALK)
        user.click((3, 7))
        user.click((6, 7))
        user.features.survey.walking.finish()
        user.wait(lambda: len(project.captures) > count + 1)


def checking(user):
    user.press(Command.SHOW_SURVEY)
    user.workspace.select([1])
    user.do("Check survey, with its 2 s capture", Command.CHECK_SURVEY, lambda: user.dialog(VerdictDialog))
    user.dialog().reject()
    user.press(Command.SHOW_TRAIN)


def drawing(user):
    project, canvas = user.project, user.window.canvas
    user.do("Go to Plan", Command.SHOW_PLAN)
    user.pan_and_zoom("the plan")
    user.press(Command.DRAW_WALL)
    user.click((5, 2))
    user.frames("Draw a wall", lambda n: QTest.mouseMove(user.view, canvas.to_pixel((7, 2)) + QPoint(3 * n, 0)))
    count = len(project.shapes)
    with user.doing("Finish that wall"):
        user.click((10, 2))
        QTest.keyClick(canvas, Qt.Key.Key_Return)
    assert len(project.shapes) > count
    user.press(Command.EDIT_PLAN)
    corners = user.view.rect().adjusted(5, 5, -5, -5)
    user.drag("Choose every wall", corners.topLeft(), corners.bottomRight(), SHIFT)
    with user.doing("Delete those walls"):
        QTest.keyClick(canvas, Qt.Key.Key_Delete)
    assert len(project.shapes) < count
    user.do("Undo the deletion", Command.UNDO)
    with user.doing("Move the origin"), project.edit("Origin") as edit:
        plan_edits.move_floor(edit, 1, transforms.origin_at((1, 1)))
    with user.doing("Copy the floor"):
        CopyForm(user.window)
        user.agree()
    user.do("Show the floor below", Command.FLOOR_BELOW)


def planning(user):
    layer, project = user.features.planning.layer, user.project
    user.press(Command.SHOW_PLAN)
    with user.doing("Predict the error"):
        user.window.show_dock(Dock.PLANNING)
        user.wait(lambda: layer.image.heat)
    user.wait(lambda: not user.features.planning.predictions.busy)
    start = user.window.canvas.to_pixel(project.nodes[1].xy)
    user.drag("Drag a receiver", start, start + QPoint(100, 30))
    user.dialog(QMessageBox).reject()  # it asks whether the receiver really moved


def suggesting(user):
    user.do("Measure receivers' worth", Command.RECEIVERS_WORTH, lambda: user.features.planning.worth.floors)
    user.do("Suggest receivers", Command.SUGGEST_RECEIVERS, lambda: not user.dialog())


def reporting(user):
    with user.doing("Report as PDF"):
        user.use_file(Command.REPORT, user.project.path.with_suffix(".pdf"), user.told("Wrote"))


def exporting(user):
    with user.doing("Export `.npz`"):
        user.use_file(Command.EXPORT, user.project.path.with_suffix(".npz"), user.told("Exported"))


def saving(user):
    path = user.project.path
    for job, ending in (("Export GeoJSON for maps", ".geojson"), ("Export GeoTIFF", ".tif")):
        with user.doing(job):
            user.use_file(Command.EXPORT_FOR_MAPS, path.with_suffix(ending), user.told("Exported"))
    with user.doing("Save a copy"):
        user.use_file(Command.SAVE_COPY, path.with_stem("copy"), user.told("Saved"))


def opening_plans(user):
    """It starts from an empty project."""
    project, floor = user.project, user.workspace.floor
    for ending in ("png", "pdf", "svg", "dxf", "yaml"):
        with user.doing(f"Open a plan: `.{ending}`"):
            path = user.files / f"plan.{ending}"
            user.use_file(Command.OPEN_PLAN, path, lambda: project.floors[floor].plan or user.dialog(Form))
            if ending == "dxf":
                user.agree()
            user.wait(lambda: user.features.base_layers.picture._levels)
        if ending != "yaml":
            user.pan_and_zoom(f"the `.{ending}`")
            project.undo()
    user.do("Find walls", Command.FIND_WALLS, lambda: user.window.canvas.tool.walls)
    with user.doing("Leave one out"):
        user.click(np.mean(user.window.canvas.tool.walls[0].vertices, axis=0))
    with user.doing("Add the others"):
        QTest.keyClick(user.window.canvas, Qt.Key.Key_Return)
    assert project.shapes
    project.undo()
    with user.doing("Import a GeoJSON plan"):
        user.use_file(Command.IMPORT, user.files / "plan.geojson", lambda: project.shapes and not user.dialog())


def importing(user):
    """It starts from an empty project."""
    with user.doing("List a folder of logs"):
        user.use_file(Command.IMPORT_FOLDER, user.files / "logs", lambda: user.features.imports.folder_import)
    panel = user.features.imports.folder_import.panel
    start = user.window.canvas.to_pixel((1, 1))
    user.drag("Move a listed point", start, start + QPoint(-150, 90))
    with user.doing("Import the list"):
        QTest.mouseClick(panel.accept, LEFT)
        user.wait(user.told("Imported"))


def main(project, files, *parts):
    QApplication([])
    user = User(Path(project), Path(files))
    for part in parts:
        globals()[part](user)
    with user.doing("Close"):
        user.window.close()
