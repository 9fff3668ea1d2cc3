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
_UNPICKLING = threading.Lock()


@dataclass(frozen=True)
class Workers:
    """Threads, processes or a cluster that tasks are shared among. By default there is only the calling thread.

    A task is a function of a job and an item. Where workers are `in_processes`, the job is pickled once for many items,
    and each process unpickles it once, so it may open its files then.
    """

    executor: Executor | None = None
    count: int = 1
    in_processes: bool = False
    progress: Progress = lambda _: None
    wait_for: Callable[[Future[Any]], Any] = Future.result

    def with_share(self, share: float) -> "Workers":
        """Return these workers for a part of the work, whose whole progress counts as this `share` (0 to 1)."""
        return replace(self, progress=lambda part: self.progress(part * share))

    def map(self, task: Callable[[Job, Item], Result], job: Job, items: Sequence[Item]) -> Iterator[Result]:
        """Yield `task(job, item)` for each item in order, holding only a few results at a time."""
        for result in self._results(task, job, items):
            self.progress(1 / len(items))
            yield result

    def spread(
        self, task: Callable[[Job, Item, "Workers"], Result], job: Job, items: Sequence[Item], pixels: Sequence[float]
    ) -> list[Result]:
        """Return `task(job, item, workers)` for each item, for tasks that can share out their own work.

        `pixels` is the size of each item. A large item gets all the workers, and each of many small ones gets one.
        """
        total = sum(pixels)
        results = {}
        small = [k for k, size in enumerate(pixels) if size <= min(total / (2 * self.count), _MOST_ALONE)]
        for k, result in zip(
            small, self._results(partial(_run_alone, task), job, [items[k] for k in small]), strict=True
        ):
            self.progress(pixels[k] / total)
            results[k] = result
        return [
            results[k] if k in results else task(job, item, self.with_share(pixels[k] / total))
            for k, item in enumerate(items)
        ]

    def _results(self, task: Callable[[Job, Item], Result], job: Job, items: Sequence[Item]) -> Iterator[Result]:
        if self.executor is None or len(items) < 2:
            yield from (task(job, item) for item in items)
            return
        call = partial(_run_unpickled, task, cloudpickle.dumps(job)) if self.in_processes else partial(task, job)
        waiting: deque[Future[Result]] = deque()
        try:
            for item in items:
                waiting.append(self.executor.submit(call, item))
                if len(waiting) > 2 * self.count + 2:
                    yield self.wait_for(waiting.popleft())
            while waiting:
                yield self.wait_for(waiting.popleft())
        except ImageError:
            for future in waiting:  # the work goes on without that image, and none of these may write over it
                with suppress(ImageError):
                    self.wait_for(future)
            raise


def _run_alone(task: Callable[[Job, Item, Workers], Result], job: Job, item: Item) -> Result:
    return task(job, item, Workers())


def _run_unpickled(task: Callable[[Any, Item], Result], pickled_job: bytes, item: Item) -> Result:
    with _UNPICKLING:
        job = _unpickle(pickled_job)
    return task(job, item)


@lru_cache(2)
def _unpickle(pickled_job: bytes) -> Any:
    job = cloudpickle.loads(pickled_job)
    # A cluster's workers are started by others, and the last bit of a product depends on how many threads share it.
    threadpool_limits(1, "blas")
    cv2.setNumThreads(1)
    return job


@contextmanager
def local_workers(count: int | None, seconds: float = 0.0, cache: float = 0.0) -> Iterator[Workers]:
    """Yield `count` workers on this machine. By default there is one for each core, as far as the memory goes.

    `seconds` is a guess of the work on one core: short work is done in threads, and long work in processes. `cache` is
    the bytes of decoded image that each process should keep.
    """
    if count is not None and count < 1:
        raise UsageError(f"There must be one worker or more, not {count}.")
    count = count or max(min(loky.cpu_count(), int(psutil.virtual_memory().available / _WORKER_BYTES)), 1)
    with _single_threaded_libraries():
        if count == 1:
            yield Workers()
        elif seconds < _WORTH_PROCESSES:
            with ThreadPoolExecutor(count, "orthoscribe-worker") as threads:
                yield Workers(threads, count)
        else:
            with _processes(count, int(min(max(cache, _LEAST_CACHE), _MOST_CACHE))) as processes:
                yield Workers(processes, count, in_processes=True)


@contextmanager
def _single_threaded_libraries() -> Iterator[None]:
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
    """Yield Loky's processes, which need no `__main__` guard in the caller and can take operators defined there."""
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    limits["GDAL_CACHEMAX"] = os.environ.get("GDAL_CACHEMAX", str(cache))
    limits["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e12"  # or it would take filling caches for a leak, and begin anew
    # Or glibc would hand each window's arrays back to the system, whose clearing of them is a tenth of the work.
    limits |= {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20)}
    processes = loky.ProcessPoolExecutor(
        count, timeout=_IDLE, initializer=_start_worker, initargs=[os.getpid()], env=limits
    )
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A worker stopped while")  # an idle one, which is then started again
            processes.submit(int)  # they start with their first task, and can do so while the job opens its files
            yield processes
    except BrokenExecutor as error:
        raise WorkerError(
            "A worker stopped unexpectedly, perhaps for want of memory. If it does so again, give fewer --workers."
        ) from error
    finally:
        processes.shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    exit_with_parent(parent)
