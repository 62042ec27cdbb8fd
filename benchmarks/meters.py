"""What the benchmarks share: measuring a process or a block of code, and printing a table."""

import argparse
import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

# A small process stands between the benchmark and the command, or the command's peak would be the benchmark's size.
METER = """
import json, resource, subprocess, sys, time
began = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
seconds, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1000, done.stdout]))
sys.exit(f"{sys.argv[1:]} failed:\\n{done.stdout}{done.stderr}" if done.returncode else 0)
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float  # seconds, with those of any workers
    peak_mb: float
    output: str = ""

    def __str__(self):
        return f"{duration(self.seconds)} ({duration(self.cpu)} of CPU), {self.peak_mb:,.0f} MB"


def duration(seconds):
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def python(*arguments):
    """Run Python to its end, and return its cost and output."""
    words = [sys.executable, "-c", METER, sys.executable, *map(str, arguments)]
    done = subprocess.run(words, stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(done.returncode)
    return Cost(*json.loads(done.stdout))


def command(*arguments):
    """Run `csi-survey` with these arguments, and return its cost and output."""
    return python("-m", "csisurvey", *arguments)


def call(function, *arguments):
    """Return the words that make Python call a benchmark's function, given as module.name, in a process of its own.

    Run as a script, its module would be imported again by each of the window's workers, which would slow their start.
    """
    values = [str(each) if isinstance(each, Path) else each for each in arguments]
    finding = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import {function.split('.')[0]}"
    return "-c", f"{finding}; {function}(*{values})"


def start(running, words, **options):
    """Start a program, which ends when the ExitStack `running` does."""
    process = running.enter_context(subprocess.Popen(words, **options))
    running.callback(process.terminate)
    return psutil.Process(process.pid)


def cpu_of(work, *arguments, repeats=1):
    """Return the least CPU seconds that a call took in this process, and what it returned."""
    seconds = []
    for _ in range(repeats):
        began = time.process_time()
        result = work(*arguments)
        seconds.append(time.process_time() - began)
    return min(seconds), result


def cpu_seconds():
    """Return the CPU time so far of this process and its workers, whether they are running or have ended."""
    ours = psutil.Process()
    ended = ours.cpu_times().children_user + ours.cpu_times().children_system
    return time.process_time() + ended + sum(sum(child.cpu_times()[:2]) for child in ours.children())


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def report(job, cost):
    """Print a job's cost as a line of JSON, for `reported`."""
    print(json.dumps([job, *cost]), flush=True)


@contextmanager
def timed(job, repeats=1):
    """Report the cost of a block, which may add remarks to the list that it is given."""
    began, cpu, remarks = time.perf_counter(), cpu_seconds(), []
    yield remarks
    seconds, cpu = time.perf_counter() - began, cpu_seconds() - cpu
    report(job, Cost(seconds / repeats, cpu / repeats, peak_mb(), ", ".join(remarks)))


def reported(*arguments):
    """Run a script that uses `timed`, and return each job's cost, with its remarks as the output."""
    return {job: Cost(*cost) for job, *cost in map(json.loads, python(*arguments).output.splitlines())}


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")


def percentiles(ms):
    median, p99, worst = np.percentile(ms, [50, 99, 100])
    return f"median {median:.1f}, 99th percentile {p99:.1f}, worst {worst:.0f} ms"


def parser_for(docstring):
    """Return a parser whose --help is a script's docstring, as it is laid out."""
    return argparse.ArgumentParser(description=docstring, formatter_class=argparse.RawDescriptionHelpFormatter)


def add_keep_option(parser):
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="make the simulated data there, once")


@contextmanager
def kept_folder(options):
    """Yield the folder of --keep, or else a temporary one."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.keep or Path(temporary)).absolute()
        folder.mkdir(exist_ok=True)
        yield folder


@contextmanager
def scratch_home():
    """Yield a temporary folder, which also stands in for the user's settings. With no display, draw offscreen."""
    if "DISPLAY" not in os.environ:
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as name:
        os.environ |= {f"XDG_{kind}_HOME": name for kind in ("CONFIG", "DATA", "STATE")}
        yield Path(name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
