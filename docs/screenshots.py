"""Retake the manual's pictures: xvfb-run -a .venv/bin/python docs/screenshots.py [STEP]...

The steps are window, tracking, phone and service. Run it on an idle machine, since the walks are in real time.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from PIL import Image, ImageOps, ImageQt
from playwright.sync_api import sync_playwright
from PySide6.QtWidgets import QApplication, QWidget

from csisurvey import Survey
from csisurvey.capture.simulator import Simulator
from csisurvey.evaluate.requirements import require
from csisurvey.gui.demo import create_demo
from csisurvey.gui.ids import Command, Stage
from csisurvey.gui.window import MainWindow
from csisurvey.service.serving import Service
from csisurvey.service.web.tokens import new_token
from csisurvey.survey.devices import name_device
from csisurvey.tracking.headless import HeadlessTracking

ROOT = Path(__file__).parents[1]
GUIDE = ROOT / "resources" / "guide"
GUIDE_WIDTH = 840
IMAGES = ROOT / "docs" / "images"
PHONE = {"viewport": {"width": 390, "height": 700}, "device_scale_factor": 2, "is_mobile": True, "has_touch": True}
GAP = 24  # pixels between pictures that stand side by side


def wait(seconds: float, until: Callable[[], object] = lambda: False) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end and not until():
        QApplication.processEvents()
        time.sleep(0.005)


def picture(widget: QWidget) -> Image.Image:
    return ImageQt.fromqpixmap(widget.grab()).convert("RGB")


def save(widget: QWidget, path: Path, width: int | None = None) -> None:
    image = picture(widget)
    if width:
        image.thumbnail((width, width), Image.Resampling.LANCZOS)
    image.save(path, optimize=True)


def save_side_by_side(images: list[Image.Image], path: Path) -> None:
    """Scale the images to the first one's height, and put them in a row."""
    height = images[0].height
    images = [ImageOps.contain(image, (10 * height, height), Image.Resampling.LANCZOS) for image in images]
    row, left = Image.new("RGB", (sum(image.width + GAP for image in images) - GAP, height), "white"), 0
    for image in images:
        row.paste(image, (left, 0))
        left += image.width + GAP
    row.save(path, optimize=True)


def open_demo(path: Path, width: int = 1280, height: int = 720) -> MainWindow:
    window = MainWindow(create_demo(path))
    window.resize(width, height)
    window.show()
    return window


def train(window: MainWindow) -> None:
    window.workspace.set_stage(Stage.TRAIN)
    window.features.train.train()
    wait(120, lambda: not window.features.train.trainer.job)
    wait(1)


def take_window(folder: Path) -> None:
    window = open_demo(folder / "Demo.survey")
    workspace, survey = window.workspace, window.features.survey
    workspace.set_stage(Stage.PLAN)
    wait(2.5)
    save(window, GUIDE / "plan.png", GUIDE_WIDTH)
    workspace.set_stage(Stage.SURVEY)
    while survey.route.next:
        survey.next.trigger()
        wait(1.2)
        if len(workspace.selection) == 1:
            save(window, GUIDE / "survey.png", GUIDE_WIDTH)
        wait(30, lambda: not survey.point_capture.point)
    train(window)
    save(window, GUIDE / "train.png", GUIDE_WIDTH)
    save(window, IMAGES / "window.png")
    with workspace.project.edit("Set requirements") as edit:
        require(edit, ["90% within 0.75 m"])
    results = window.features.results
    results.layers.layer.setCurrentText("Meets requirement")
    results.tabs.setCurrentWidget(results.areas)
    wait(1)
    save(window, IMAGES / "requirements.png")
    workspace.project.undo()
    results.layers.layer.setCurrentText("Error")
    window.commands[Command.COMPARE].trigger()
    comparing = window.features.train.dialog
    comparing.button.click()
    wait(1)
    wait(600, lambda: not window.features.train.trainer.job)
    wait(1)
    save(comparing, IMAGES / "compare.png")
    comparing.close()
    window.close()


def take_tracking(folder: Path) -> None:
    window = open_demo(folder / "Tracked.survey")
    train(window)
    simulator, track = window.workspace.simulator, window.features.track
    simulator.place(1, (1.0, 6.0))
    window.workspace.set_stage(Stage.TRACK)
    wait(30, lambda: track.sightings)
    simulator.walk([(1.0, 1.2), (6.0, 1.2), (5.9, 3.4)])
    wait(30, lambda: not simulator.walking())
    save(window, GUIDE / "track.png", GUIDE_WIDTH)
    save(window, IMAGES / "tracking.png")

    window.resize(900, 640)
    simulator.place(1, (1.0, 8.0))
    wait(12)  # until the trail has gone
    window.commands[Command.LATER_DAY].trigger()
    wait(3)
    lost = picture(window)
    simulator.walk([(1.0, 1.2), (12.9, 1.2), (12.6, 3.2), (9.0, 3.2)])
    wait(40, lambda: not simulator.walking())
    save_side_by_side([lost, picture(window)], IMAGES / "later-day.png")
    window.close()


def take_phone(folder: Path) -> None:
    window = open_demo(folder / "Phone.survey", 1100, 700)
    window.workspace.set_stage(Stage.SURVEY)
    window.commands[Command.PHONE].trigger()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(**PHONE)
        page.goto(window.features.phone.panel.session.server.link)
        wait(30, lambda: "captured" in page.inner_text("body"))
        wait(2)
        page.screenshot(path=folder / "phone.png")
        save_side_by_side([picture(window), Image.open(folder / "phone.png")], IMAGES / "phone.png")
    window.close()


def take_service(folder: Path) -> None:
    with create_demo(folder / "Served.survey") as project:
        simulator = Simulator(project.site, rate_hz=50)
        simulator.place(1, (10.0, 3.2))
        simulator.add_transmitter(1, (4.5, 8.2))
        simulator.add_transmitter(1, (4.5, 1.0))
        with project.edit("Name devices") as edit:
            for name, sender in zip(("Cart", "Scanner", "Robot"), simulator.senders, strict=True):
                name_device(edit, sender, name)
    Survey(project.path).train()
    tracking, token = HeadlessTracking(project.path), new_token()
    with closing(Service(tracking, token, "127.0.0.1", 0)) as service, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 680})
        page.goto(service.web.link(token))
        page.get_by_role("button", name="Robot").wait_for()
        tracking.start()
        tracking.add(simulator)
        page.wait_for_timeout(3000)
        simulator.walk([(4.5, 1.0), (1.0, 1.0), (1.0, 3.5)], transmitter=2)
        page.wait_for_timeout(9000)
        page.screenshot(path=IMAGES / "service.png")


STEPS = {"window": take_window, "tracking": take_tracking, "phone": take_phone, "service": take_service}

if __name__ == "__main__":
    application = QApplication([])
    with tempfile.TemporaryDirectory() as scratch:
        for step in sys.argv[1:] or STEPS:
            STEPS[step](Path(scratch))
