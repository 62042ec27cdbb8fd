"""Measure the memory and CPU time of long logs and long captures, each as a whole command in a process of its own.

python benchmarks/storage.py [info] [import] [train] [walk] [--models MODEL...] [--folder FOLDER]

`info` describes a 200 MB Intel 5300 log, beside a program that reads it with csiread. `import` takes in one 2 GB log,
and then trains, evaluates and exports; it needs 25 GB of disk. `train` uses a simulated survey of 100 points and seven
receivers, with 100 and with 1,000 packets a point, and `walk` one walk of 100 m among them, with 100 and with 1,000
packets a second. Both train and evaluate each model, and give the growth of its memory.
"""

import argparse
import json
import subprocess
import sys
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

BATCH = 50_000  # packets written at once
WALK_S = 100  # at 1 m/s
MODELS = ("radiomap", "knn", "sae", "vsdl")
COMMAND = [sys.executable, "-m", "csisurvey"]
CSIREAD = "import csiread, sys; log = csiread.Intel(sys.argv[1], 3, 1, if_report=False); log.read(); print(log.count)"
# A child's peak starts at its parent's size, so a small process stands between this one and the command.
METER = """
import resource, subprocess, sys
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1000, done.stdout, sep="\\n")
sys.exit(done.stderr if done.returncode else 0)
"""


def run(*words):
    """Return a command's CPU seconds, peak megabytes and output."""
    printed = subprocess.run([sys.executable, "-c", METER, *map(str, words)], stdout=subprocess.PIPE, check=True).stdout
    seconds, megabytes, output = printed.decode().split("\n", 2)
    return float(seconds), float(megabytes), output


def row(job, seconds, megabytes, _output=""):
    print(f"| {job} | {seconds:.2f} s | {megabytes:,.0f} MB |", flush=True)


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
        pairs = [(run(*COMMAND, "info", log, "--json"), run(sys.executable, "-c", CSIREAD, log)) for _ in range(5)]
        ours, theirs = (min(runs) for runs in zip(*pairs, strict=True))
        assert json.loads(ours[2])["packets"] == int(theirs[2]) == count
        kind = "200 MB with frames" if frames else "200 MB"
        row(f"csiread, {kind}", *theirs)
        row(f"`info`, {kind}: {theirs[0] / ours[0]:.1f} times as fast", *ours)
    log.unlink()


def long_import(folder, _models):
    sizes = [2 * 10**9, *[10**5] * 5]
    count = sum(write_log(folder / f"{n}.dat", size, True, n) for n, size in enumerate(sizes))
    (folder / "points.csv").write_text("file,x,y\n" + "".join(f"{n}.dat,{n},{n % 2}\n" for n in range(len(sizes))))
    project = folder / "long.survey"
    row("Import a 2 GB log", *run(*COMMAND, "import", folder / "points.csv", project))
    (folder / "0.dat").unlink()
    row("Open that project", *(opened := run(*COMMAND, "info", project, "--json")))
    assert json.loads(opened[2])["packets"] == count
    row("Train it", *run(*COMMAND, "train", project))
    row("Evaluate it", *run(*COMMAND, "evaluate", project))
    row("Export it as logs", *run(*COMMAND, "export", project, folder / "out"))
    row("Export it as .npz", *run(*COMMAND, "export", project, folder / "out.npz"))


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
        for command in ("train", "evaluate"):
            (short_s, short_mb, _), (long_s, long_mb, _) = (
                run(*COMMAND, command, project, "--model", model) for project in (short, long)
            )
            print(
                f"| `{command}` {model}, 100 and 1,000 packets a {unit} | {short_s:.1f} and {long_s:.1f} s | "
                f"{short_mb:,.0f} and {long_mb:,.0f} MB: {long_mb / short_mb - 1:+.0%} |",
                flush=True,
            )


JOBS = {"info": info, "import": long_import, "train": train, "walk": walk}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--models", nargs="+", default=MODELS, help="for `train` and `walk`")
    parser.add_argument("--folder", type=Path, help="where to put the temporary files")
    arguments = parser.parse_args()
    print("| Work | CPU time | Peak memory |\n|---|---|---|")
    for job in arguments.jobs:
        with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
            JOBS[job](Path(scratch), arguments.models)
