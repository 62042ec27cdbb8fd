"""A thread's loop that rests for longer the more its work costs."""

import time
from collections.abc import Iterator
from threading import Event


def paced_rounds(stop: Event, rest_times_work: float, shortest_s: float, longest_s: float) -> Iterator[None]:
    """Yield for each round until `stop` is set. Between two, rest for so many times the last one's processor time."""
    while not stop.is_set():
        began = time.thread_time()
        yield
        worked_s = time.thread_time() - began
        stop.wait(min(max(rest_times_work * worked_s, shortest_s), longest_s))
