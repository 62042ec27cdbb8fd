"""Kill the app at random moments, and check that nothing is lost.

Each victim is forked from this process, so that it is killed at work and not while importing. Capture runs in the real
window, offscreen, on the simulator; import, training and export run as their commands. Half of the kills fall anywhere
in the job. Saving takes so little of it that the other half wait for a journal or partial file, then strike.
"""

import os

os.environ |= {"QT_QPA_PLATFORM": "offscreen", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # a fork has one

import importlib
import itertools
import json
import multiprocessing
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import scipy.io
from PySide6.QtCore import Qt, QTimer, qInstallMessageHandler
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import made_up_survey
from csisurvey import Survey
from csisurvey.cli.main import main as csi_survey
from csisurvey.gui import launcher
from csisurvey.gui.ids import Command, Stage
from csisurvey.survey.assemble import load_recordings
from csisurvey.survey.project import Project
from meters import parser_for

CAPTURES = 8  # by one victim
STRIKE_WITHIN_S = 0.003  # of a write's start


def command(*arguments):
    assert csi_survey([str(argument) for argument in arguments]) == 0


def captures_in(path):
    """Open a project as the window would, read every packet, and return its captures with their points."""
    with Project.open(path) as project:
        for capture in project.captures.values():
            load_recordings(project, capture)
        return {number: (capture, project.points[capture.point]) for number, capture in project.captures.items()}


class Job:
    """`work` runs in the victim and tells of each thing that it finishes. `check` gets what it told."""

    def __init__(self, stock, folder, variant):
        self.stock, self.folder, self.variant = stock, folder, variant
        self.project = Path(shutil.copy(stock / "site.survey", folder))
        self.before = captures_in(self.project)

    def check(self, finished):
        self.after = captures_in(self.project)
        assert self.after.items() >= self.before.items(), "an earlier capture is lost or changed"


class Capturing(Job):
    variants = ("window",)

    def work(self, tell):
        qInstallMessageHandler(lambda *_: None)  # the offscreen platform remarks on every dock
        application = QApplication([])
        shown = launcher.open_project(self.project)
        shown.commands[Command.LIVE_ESTIMATE].trigger()  # off: its worker only reads, and takes long to start
        shown.workspace.set_stage(Stage.SURVEY)
        project, canvas = shown.workspace.project, shown.canvas
        with project.edit("Short captures") as edit:
            edit.change(edit.options, capture_packets=5, capture_seconds=0.05)
        spots = [np.add(point.xy, 1) for point in project.points.values()][:CAPTURES]

        def click():
            if not spots:
                shown.close()
                application.quit()
                return
            QTest.mouseClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=canvas.to_pixel(spots.pop()))

        def captured(capture):
            tell(capture)
            QTimer.singleShot(0, click)

        shown.workspace.captured.connect(captured)
        application.processEvents()
        tell("started")
        QTimer.singleShot(0, click)
        application.exec()

    def check(self, finished):
        super().check(finished)
        assert all(self.after[capture.id][0] == capture for capture in finished), "a finished capture has changed"
        assert len(self.after) - len(self.before) - len(finished) in (0, 1)  # one may be saved and not yet announced


class Importing(Job):
    variants = ("logs", "more.npz", "new project")

    def work(self, tell):
        tell("started")
        if self.variant == "new project":
            command("import", self.stock / "logs", self.folder / "new.survey")
        else:
            command("import", self.stock / self.variant, self.project)
        tell("imported")

    def check(self, finished):
        super().check(finished)
        new, whole = self.folder / "new.survey", len(captures_in(self.stock / "more.survey"))
        added = len(captures_in(new)) if new.exists() else len(self.after) - len(self.before)
        assert added == whole or not (added or finished or new.exists()), f"{added} of {whole} captures were imported"


class Training(Job):
    variants = ("radiomap", "sae")

    def work(self, tell):
        tell("started")
        for seed in (1, 2):  # the second replaces the first
            command("train", self.project, "--model", self.variant, "--seed", seed)
            tell(seed)

    def check(self, finished):
        super().check(finished)
        with Project.open(self.project) as project:
            seeds = [model.seed for model in project.models.values()]
        assert max(seeds, default=0) >= max(finished, default=0), "a trained model is lost"
        if seeds:
            survey = Survey(self.project)
            survey.locate(survey.dataset().csi[:10])


def exported_logs(folder):
    return [(folder / row.split(",")[0]).read_bytes() for row in (folder / "points.csv").read_text().splitlines()[1:]]


READERS = {
    "out.npz": lambda path: {name: array.shape for name, array in np.load(path).items()},
    "out.mat": lambda path: scipy.io.loadmat(path)["csi"].tobytes(),
    "out.csv": lambda path: path.read_bytes().splitlines()[2:],  # the first row also says when it was written
    "out.geojson": lambda path: json.loads(path.read_bytes())["features"],
    "out": exported_logs,
}


class Exporting(Job):
    variants = tuple(READERS)

    def __init__(self, stock, folder, variant):
        super().__init__(stock, folder, variant)
        self.out = folder / variant
        command("export", self.project, self.out)
        self.good = READERS[variant](self.out)

    def work(self, tell):
        tell("started")
        command("export", self.project, self.out)

    def check(self, finished):
        super().check(finished)
        assert READERS[self.variant](self.out) == self.good, "a good export was spoilt"
        command("export", self.project, self.out)
        assert not being_written(self.folder), "the next export left the killed one's partial file"


def being_written(folder):
    names = (name for place in (folder, folder / "out") if place.exists() for name in os.listdir(place))  # noqa: PTH208
    return any(".partial-" in name or name.endswith("-journal") for name in names)


def run(job, wait_s=None, then_strike_s=None):
    """Kill the job `wait_s` after it starts, or just after the next write. Return its news, time and exit status."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    victim = multiprocessing.get_context("fork").Process(target=job.work, args=(theirs.send,))
    victim.start()
    theirs.close()
    assert ours.recv() == "started"
    began = time.perf_counter()
    victim.join(wait_s or 120)
    if then_strike_s is not None:
        while victim.is_alive() and not being_written(job.folder):
            time.sleep(0.0002)
        time.sleep(then_strike_s)
    victim.kill()
    victim.join()
    seconds, finished = time.perf_counter() - began, []
    try:
        while True:
            finished.append(ours.recv())
    except EOFError:
        return finished, seconds, victim.exitcode


def kill_repeatedly(kind, variants, kills, stock, chance):
    tally, usual_s = Counter(), {}
    turns = itertools.cycle(variants)
    variant = next(turns)
    while tally["kills"] < kills:
        with tempfile.TemporaryDirectory(dir=stock) as folder:
            job = kind(stock, Path(folder), variant)
            if variant not in usual_s:
                finished, usual_s[variant], status = run(job)
                assert status == 0, "the job fails even when it is left alone"
                job.check(finished)
                continue
            aimed = chance.uniform(0, STRIKE_WITHIN_S) if tally["kills"] // len(variants) % 2 == 0 else None
            finished, seconds, status = run(job, chance.uniform(1e-4, usual_s[variant]), aimed)
            if status == 0:  # it was done before the kill, which does not count
                usual_s[variant] = seconds
                continue
            tally.update(kills=1, writing=being_written(job.folder), finished=len(finished))
            try:
                assert status == -9, f"it ended by itself, with status {status}"
                job.check(finished)
            except Exception as error:
                tally["failures"] += 1
                print(f"{kind.__name__}, {variant}: {error!r}", file=sys.stderr)
            variant = next(turns)
    return tally


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="only the first variant of each job")
    options = parser.parse_args()
    table, sys.stdout = sys.stdout, Path(os.devnull).open("w")  # noqa: SIM115
    chance, failures = random.Random(options.seed), 0
    importlib.import_module("csisurvey.gui.features")  # once, here, and not again in every victim
    with tempfile.TemporaryDirectory() as name:
        stock = Path(name)
        os.environ |= {f"XDG_{kind}_HOME": name for kind in ("CONFIG", "DATA", "STATE")}
        made_up_survey.create(stock / "site.survey", points=12, packets=30)
        made_up_survey.create(stock / "more.survey", points=20, packets=100, seed=1)  # more than SQLite's cache holds
        for out in ("logs", "more.npz"):
            command("export", stock / "more.survey", stock / out)
        print("| Job | Kills | In the middle of a write | Finished before the kill | Failures |", file=table)
        print("|---|---|---|---|---|", file=table, flush=True)
        for kind in (Capturing, Importing, Exporting, Training):
            variants = kind.variants[:1] if options.quick else kind.variants
            for model in variants if kind is Training else ():
                Survey(shutil.copy(stock / "site.survey", stock / "warm.survey")).train(model)
            tally = kill_repeatedly(kind, variants, options.kills // 4, stock, chance)
            failures += tally["failures"]
            cells = " | ".join(str(tally[name]) for name in ("kills", "writing", "finished", "failures"))
            print(f"| {kind.__name__} | {cells} |", file=table, flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
