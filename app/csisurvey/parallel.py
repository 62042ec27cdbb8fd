"""Sharing numerical work between threads. NumPy lets go of the interpreter's lock while it computes.

Whole maps and folds are shared out. Their matrices are too small for BLAS to share, and its threads would only compete.
"""

import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from typing import TypeVar

import psutil
from threadpoolctl import ThreadpoolController

MOST_THREADS = 2  # each holds a fold's memory, and more would mostly wait for the interpreter's lock
THREAD_NAME = "parallel"
SCIPY = ("scipy.linalg", "scipy.sparse", "scipy.spatial", "scipy.special")  # the window opens without them

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    """Return how many cores this process may use."""
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread. That holds for the whole process, so shared-out work leaves it to the caller."""
    if _is_shared_out():
        yield
        return
    with _libraries().limit(limits=1, user_api="blas"):
        yield


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> Generator[Result, None, None]:
    """Yield the result for each item, in order. Work that is itself shared out is not shared again.

    Report progress between the results: `work` runs on other threads, where raising would cancel nothing.
    """
    threads = min(MOST_THREADS, core_count(), len(items))
    if threads < 2 or _is_shared_out():
        yield from map(work, items)
        return
    with one_blas_thread(), ThreadPoolExecutor(threads, THREAD_NAME) as pool:
        yield from pool.map(work, items)


@contextmanager
def meanwhile(work: Callable[[Item], Result], item: Item) -> Iterator[Callable[[], Result]]:
    """Work on an item beside the `with` block, which gets the means to wait for the result."""
    if core_count() < 2 or _is_shared_out():
        yield partial(work, item)
        return
    with one_blas_thread(), ThreadPoolExecutor(1, THREAD_NAME) as pool:
        yield pool.submit(work, item).result


@cache
def _libraries() -> ThreadpoolController:
    for module in SCIPY:  # it brings a BLAS of its own, and two threads must not race to import it
        import_module(module)
    return ThreadpoolController()


def _is_shared_out() -> bool:
    return threading.current_thread().name.startswith(THREAD_NAME)
