"""The time and memory that a piece of work takes."""

import threading
import time
from typing import Self

import psutil

from csisurvey.allocator import return_freed_memory

SAMPLE_INTERVAL_S = 0.005


class Meter:
    """Measure a `with` block: its `seconds`, and the `memory_mb` by which the process grew at its peak.

    The process is sampled, because tracemalloc sees nothing that torch allocates.
    """

    def __init__(self) -> None:
        self.seconds = self.memory_mb = 0.0
        self._process = psutil.Process()
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample_until_done, name="meter", daemon=True)

    def __enter__(self) -> Self:
        return_freed_memory()  # else memory that an earlier model freed is reused unseen
        self._baseline = self._resident_mb()
        self._sampler.start()
        self._start = time.perf_counter()
        return self

    def __exit__(self, *exception: object) -> None:
        self.seconds = time.perf_counter() - self._start
        self._done.set()
        self._sampler.join()
        self._sample()

    def _sample_until_done(self) -> None:
        while not self._done.wait(SAMPLE_INTERVAL_S):
            self._sample()

    def _sample(self) -> None:
        self.memory_mb = max(self.memory_mb, self._resident_mb() - self._baseline)

    def _resident_mb(self) -> float:
        memory = self._process.memory_info()
        return (memory.rss - getattr(memory, "shared", 0)) / 1e6  # shared pages are the libraries' code
