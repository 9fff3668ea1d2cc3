"""Sharing tasks out: among threads, among processes, or over a cluster."""

import os
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, TypeVar

import cloudpickle
import cv2
import loky
import psutil
from threadpoolctl import threadpool_limits

from orthoscribe.errors import ImageError, UsageError, WorkerError
from orthoscribe.jobs.run.watchdog import exit_with_parent

Job = TypeVar("Job")
Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[float], None]

_WORTH_PROCESSES = 5.0  # seconds of work. They take one to start, and threads wait for one another
_IDLE = 1.5  # seconds after which a process gives its memory back, until it is needed again
_WORKER_BYTES = 600e6
_LEAST_CACHE, _MOST_CACHE = 40e6, 256e6  # bytes for GDAL, in each process
_MOST_ALONE = 100e6  # pixels that one worker takes as a single task
_UNPACKING = threading.Lock()


@dataclass(frozen=True)
class Workers:
    """By default there is only the calling thread.

    A task is a function of a job and an item. Where workers are `apart`, the job is pickled once for many items, and
    each process unpickles it once: so it may open its files then.
    """

    executor: Executor | None = None
    count: int = 1
    apart: bool = False
    progress: Progress = lambda _: None
    awaited: Callable[[Future[Any]], Any] = Future.result

    def given(self, share: float) -> "Workers":
        """For a part of the work: all their progress comes to this share of ours."""
        return replace(self, progress=lambda part: self.progress(part * share))

    def map(self, task: Callable[[Job, Item], Result], job: Job, items: Sequence[Item]) -> Iterator[Result]:
        """In order, and with only a few results held at a time."""
        for result in self._results(task, job, items):
            self.progress(1 / len(items))
            yield result

    def spread(
        self, task: Callable[[Job, Item, "Workers"], Result], job: Job, items: Sequence[Item], pixels: Sequence[float]
    ) -> list[Result]:
        """For tasks that can share out their own work. A large one does; each of many small ones has one worker."""
        total, results = sum(pixels), {}
        small = [k for k, size in enumerate(pixels) if size <= min(total / (2 * self.count), _MOST_ALONE)]
        for k, result in zip(small, self._results(partial(_alone, task), job, [items[k] for k in small]), strict=True):
            self.progress(pixels[k] / total)
            results[k] = result
        return [
            results[k] if k in results else task(job, item, self.given(pixels[k] / total))
            for k, item in enumerate(items)
        ]

    def _results(self, task: Callable[[Job, Item], Result], job: Job, items: Sequence[Item]) -> Iterator[Result]:
        if self.executor is None or len(items) < 2:
            yield from (task(job, item) for item in items)
            return
        call = partial(_on_unpacked, task, cloudpickle.dumps(job)) if self.apart else partial(task, job)
        waiting: deque[Future[Result]] = deque()
        try:
            for item in items:
                waiting.append(self.executor.submit(call, item))
                if len(waiting) > 2 * self.count + 2:
                    yield self.awaited(waiting.popleft())
            while waiting:
                yield self.awaited(waiting.popleft())
        except ImageError:
            for future in waiting:  # the work goes on without that image, and none of these may write over it
                with suppress(ImageError):
                    self.awaited(future)
            raise


def _alone(task: Callable[[Job, Item, Workers], Result], job: Job, item: Item) -> Result:
    return task(job, item, Workers())


def _on_unpacked(task: Callable[[Any, Item], Result], packed: bytes, item: Item) -> Result:
    with _UNPACKING:
        job = _unpacked(packed)
    return task(job, item)


_unpacked = lru_cache(2)(cloudpickle.loads)


@contextmanager
def local_workers(count: int | None, seconds: float = 0.0, cache: float = 0.0) -> Iterator[Workers]:
    """By default one for each core, as far as the memory goes.

    `seconds` is a guess of the work on one of them, and `cache` the bytes of an image that each should keep at hand.
    """
    if count is not None and count < 1:
        raise UsageError(f"There must be one worker or more, not {count}.")
    count = count or max(min(loky.cpu_count(), int(psutil.virtual_memory().available / _WORKER_BYTES)), 1)
    with _unshared():
        if count == 1:
            yield Workers()
        elif seconds < _WORTH_PROCESSES:
            with ThreadPoolExecutor(count, "orthoscribe-worker") as threads:
                yield Workers(threads, count)
        else:
            with _processes(count, int(min(max(cache, _LEAST_CACHE), _MOST_CACHE))) as processes:
                yield Workers(processes, count, apart=True)


@contextmanager
def _unshared() -> Iterator[None]:
    """The libraries' own threads would spin, and the work is shared out already."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        cv2.setNumThreads(before)


@contextmanager
def _processes(count: int, cache: int) -> Iterator[Executor]:
    """Loky's need no `if __name__ == "__main__"` in the caller, and can take operators that are defined there."""
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    limits["GDAL_CACHEMAX"] = os.environ.get("GDAL_CACHEMAX", str(cache))
    limits["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e12"  # or it would take filling caches for a leak, and begin anew
    processes = loky.ProcessPoolExecutor(count, timeout=_IDLE, initializer=_serve, initargs=[os.getpid()], env=limits)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A worker stopped while")  # an idle one, which is then started again
            yield processes
    except BrokenExecutor as error:
        raise WorkerError(
            "A worker stopped unexpectedly, perhaps for want of memory. If it does so again, give fewer --workers."
        ) from error
    finally:
        processes.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    cv2.setNumThreads(1)
    exit_with_parent(parent)
