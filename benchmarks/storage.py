"""Measure the memory and CPU time of long logs and long captures, each as a whole command in a process of its own.

python benchmarks/storage.py [info] [import] [train] [walk] [--models MODEL...] [--folder FOLDER]

`info` describes a 200 MB Intel 5300 log, beside a program that reads it with csiread. `import` takes in one 2 GB log,
and then trains, evaluates and exports; it needs 25 GB of disk. `train` uses a simulated survey of 100 points and seven
receivers, with 100 and with 1,000 packets a point, and `walk` one walk of 100 m among them, with 100 and with 1,000
packets a second. Both train and evaluate each model, and give the growth of its memory.
"""

import json
import tempfile
from pathlib import Path

import numpy as np

import made_up_survey
from csisurvey.capture.simulator import Simulator
from csisurvey.capture.simulator.walks import Motion, tour
from csisurvey.radio import senders
from csisurvey.radio.codecs import intel5300
from csisurvey.site.samples import sample
from csisurvey.survey.edits import add_capture
from csisurvey.survey.plan_edits import use_sample
from csisurvey.survey.project import Project
from csisurvey.survey.recording import align, row_count
from meters import command, heading, parser_for, python, row

BATCH = 50_000  # packets written at once
WALK_S = 100  # at 1 m/s
MODELS = ("radiomap", "knn", "sae", "vsdl")
CSIREAD = "import csiread, sys; log = csiread.Intel(sys.argv[1], 3, 1, if_report=False); log.read(); print(log.count)"


def show(job, cost):
    row(job, f"{cost.cpu:.2f} s", f"{cost.peak_mb:,.0f} MB")


def write_log(path, size, frames=False, seed=0):
    """Write 1,000 packets a second, with the same CSI in each batch. Return how many."""
    raw = np.random.default_rng(seed).integers(-60, 60, (min(BATCH, size // 200), 1, 3, 30, 2), np.int8)
    count = 0
    with path.open("wb") as file:
        while file.tell() < size:
            number = count + np.arange(len(raw))
            sender = senders.injector(128) * frames
            file.write(intel5300.encode(intel5300.build(raw, number / 1000, sender, number % 20_000 + 1, count=number)))
            count += len(raw)
    return count


def info(folder, _models):
    log = folder / "200.dat"
    for frames in (False, True):
        count = write_log(log, 200 * 10**6, frames)
        pairs = [(command("info", log, "--json"), python("-c", CSIREAD, log)) for _ in range(5)]
        ours, theirs = (min(runs, key=lambda cost: cost.cpu) for runs in zip(*pairs, strict=True))
        assert json.loads(ours.output)["packets"] == int(theirs.output) == count
        kind = "200 MB with frames" if frames else "200 MB"
        show(f"csiread, {kind}", theirs)
        show(f"`info`, {kind}: {theirs.cpu / ours.cpu:.1f} times as fast", ours)
    log.unlink()


def long_import(folder, _models):
    sizes = [2 * 10**9, *[10**5] * 5]
    count = sum(write_log(folder / f"{n}.dat", size, True, n) for n, size in enumerate(sizes))
    (folder / "points.csv").write_text("file,x,y\n" + "".join(f"{n}.dat,{n},{n % 2}\n" for n in range(len(sizes))))
    project = folder / "long.survey"
    show("Import a 2 GB log", command("import", folder / "points.csv", project))
    (folder / "0.dat").unlink()
    show("Open that project", opened := command("info", project, "--json"))
    assert json.loads(opened.output)["packets"] == count
    show("Train it", command("train", project))
    show("Evaluate it", command("evaluate", project))
    show("Export it as logs", command("export", project, folder / "out"))
    show("Export it as .npz", command("export", project, folder / "out.npz"))


def train(folder, models):
    compare(*(made_up_survey.create(folder / f"{count}.survey", 100, count) for count in (100, 1000)), models, "point")


def walk(folder, models):
    compare(*(walked_survey(folder / f"{rate_hz}.survey", rate_hz) for rate_hz in (100, 1000)), models, "second")


def walked_survey(path, rate_hz):
    """Survey the two corridors in one capture, along the same path at any rate."""
    with Project.open(path, create=True) as project, project.edit("Survey") as edit:
        use_sample(edit, 1, sample("Two corridors"))
        edit.change(edit.options, simulated=True)
        route = tour(edit.site, 1, (1, 1), np.random.default_rng(0))
        xy = Motion(1, route, loop=True).at(np.arange(WALK_S * rate_hz) / rate_hz)
        recordings = align(Simulator(edit.site, rate_hz, loss=0).capture(1, xy))
        add_capture(edit, 1, xy[: row_count(recordings)], recordings, simulated=True)
    return path


def compare(short, long, models, unit):
    """Give a row for each model and command: first with 100 packets to each `unit`, and then with 1,000."""
    for model in models:
        for verb in ("train", "evaluate"):
            few, many = (command(verb, project, "--model", model) for project in (short, long))
            row(
                f"`{verb}` {model}, 100 and 1,000 packets a {unit}",
                f"{few.cpu:.1f} and {many.cpu:.1f} s",
                f"{few.peak_mb:,.0f} and {many.peak_mb:,.0f} MB: {many.peak_mb / few.peak_mb - 1:+.0%}",
            )


JOBS = {"info": info, "import": long_import, "train": train, "walk": walk}

if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--models", nargs="+", default=MODELS, help="for `train` and `walk`")
    parser.add_argument("--folder", type=Path, help="where to put the temporary files")
    arguments = parser.parse_args()
    heading("Work", "CPU time", "Peak memory")
    for job in arguments.jobs:
        with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
            JOBS[job](Path(scratch), arguments.models)
