"""Timings that a process of speed.py's reports to it, a JSON line each."""

import json
import resource
import time
from contextlib import contextmanager

import psutil


def cpu_seconds():
    """Count the workers' time too."""
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def report(job, seconds, cpu):
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(json.dumps([job, seconds, cpu, peak_mb]), flush=True)


@contextmanager
def timed(job, repeats=1):
    began, cpu = time.perf_counter(), cpu_seconds()
    yield
    report(job, (time.perf_counter() - began) / repeats, (cpu_seconds() - cpu) / repeats)
