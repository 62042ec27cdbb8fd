"""Time every feature through the window, the command line and the API, and print Markdown tables.

targets   launch, --help, and a project of 2,000 points and 2 million packets
features  every feature at 100 points × 7 receivers × 100 packets, and at ten times the points
decode, exchange, radiomap   the benchmarks of those names

The surveys are simulated. The window is drawn offscreen unless there is a display, such as xvfb-run's.
"""

# This process imports nothing large, because a child's peak memory starts from its parent's.
import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
PARTS = ("targets", "features", "decode", "exchange", "radiomap")
UNTIL_DRAWN = """
import os, sys
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from csisurvey.cli.main import main

def leave_when_drawn():
    shown = [window for window in QApplication.topLevelWidgets() if window.isVisible()]
    assert QTest.qWaitForWindowExposed(shown[0])
    for _ in range(3):
        QApplication.processEvents()
    os._exit(0)

QApplication.exec = staticmethod(leave_when_drawn)
sys.exit(main())
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    peak_mb: float

    def __str__(self):
        return f"{self.seconds:.3f} s ({self.cpu:.3f}), {self.peak_mb:,.0f} MB"


def python(*arguments):
    """Run a process to its end, and return its cost and output."""
    began = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, stderr=errors, cwd=HERE)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(f"{arguments} failed:\n{output.decode()}{errors.read()}")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000), output


def command(*arguments):
    return python("-m", "csisurvey", *arguments)[0]


def launch(*arguments):
    return python("-c", UNTIL_DRAWN, *arguments)[0]


def median_of(repeats, measure, *arguments):
    return sorted(measure(*arguments) for _ in range(repeats))[repeats // 2]


def reported(script, part, project):
    """Run a script that uses stopwatch.py on a copy of a project, and return each job's cost."""
    with tempfile.TemporaryDirectory() as folder:
        lines = python(script, part, shutil.copy(project, folder))[1].splitlines()
    return {job: Cost(*cost) for job, *cost in map(json.loads, lines)}


def made_up(folder, points, packets):
    path = folder / f"{points}.survey"
    if not path.exists():
        python("-c", f"from made_up_survey import *; create({str(path)!r}, {points}, {packets})")
    return path


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")


def targets(folder):
    usual, large = made_up(folder, 100, 100), made_up(folder, 2000, 143)
    heading("Measure", "Target", "Time (CPU seconds), peak memory")
    row("`csi-survey --help`", "0.3 s", median_of(5, command, "--help"))
    row("Launch to the welcome page", "1.5 s", median_of(3, launch, "open"))
    row("Launch to a project of 100 points", "1.5 s", median_of(3, launch, "open", usual))
    row("Launch to the demo, which is surveyed on the way", "", median_of(3, launch, "demo"))
    row("Launch to 2,000 points and 2 million packets", "", median_of(3, launch, "open", large))
    window, target = reported("speed_window.py", "display", large), "1 s, 400 MB"
    row("Open that project in the API", target, *reported("speed_api.py", "open", large).values())
    row("Open it with `csi-survey info`", target, command("info", large))
    row("Open it in the window", target, window["Open the project"])
    row("Show a heatmap of those points", "", window["Show an error heatmap"])
    for move in ("Pan", "Zoom"):
        frame = window[f"{move}, a frame"]
        row(f"{move} with those points and that heatmap", "30 frames/s", f"{1 / frame.seconds:.0f} frames/s: {frame}")


def command_line(project, sample):
    with tempfile.TemporaryDirectory() as name:
        folder, copy = Path(name), shutil.copy(project, name)
        jobs = {
            "`info`": ["info", copy],
            "`export` logs": ["export", copy, folder / "logs"],
            "`import` logs": ["import", folder / "logs", folder / "again.survey"],
            "`export` CSV": ["export", copy, folder / "out.csv"],
            **{f"`train` {model}": ["train", copy, "--model", model] for model in ("radiomap", "sae", "vsdl")},
            "`locate` 10,000 packets": ["locate", copy, sample],
            "`evaluate` knn, with a plot": ["evaluate", copy, "--model", "knn", "--plot", folder / "errors.png"],
            "`report` as PDF": ["report", copy, folder / "report.pdf"],
            "`experiment vsdl`, which samples 50 points": ["experiment", "vsdl", copy, folder / "experiment"],
        }
        return {job: command(*arguments) for job, arguments in jobs.items()}


def features(folder):
    projects, sample = [made_up(folder, points, 100) for points in (100, 1000)], folder / "sample.npz"
    command("export", projects[0], sample)
    heading("Through", "Job", "100 points: time (CPU seconds), peak memory", "1,000 points", "Time grows")
    for route, measure in {
        "Window": lambda project: reported("speed_window.py", "features", project),
        "Command": lambda project: command_line(project, sample),
        "API": lambda project: reported("speed_api.py", "features", project),
    }.items():
        usual, tenfold = map(measure, projects)
        for job in usual:
            row(route, job, usual[job], tenfold[job], f"{tenfold[job].seconds / usual[job].seconds:.1f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART")
    parser.add_argument("--surveys", type=Path, metavar="FOLDER", help="keep the simulated surveys here for next time")
    options = parser.parse_args()
    if "DISPLAY" not in os.environ:
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as name:
        os.environ |= {f"XDG_{kind}_HOME": name for kind in ("CONFIG", "DATA", "STATE")}
        folder = (options.surveys or Path(name)).absolute()
        folder.mkdir(exist_ok=True)
        for part in options.only:
            print(f"\n## {part.capitalize()}\n", flush=True)
            if measure := {"targets": targets, "features": features}.get(part):
                measure(folder)
            else:
                subprocess.run([sys.executable, HERE / f"{part}.py"], check=True)


if __name__ == "__main__":
    main()
