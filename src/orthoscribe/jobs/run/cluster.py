"""The workers of a Dask cluster."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from orthoscribe import __version__
from orthoscribe.errors import WorkerError
from orthoscribe.jobs.run.workers import Workers

_CONNECTING = 10  # seconds to wait for the scheduler
_WITHOUT_WORKERS = 60  # seconds to wait for a worker


@contextmanager
def cluster_workers(address: str, shared: Sequence[Path]) -> Iterator[Workers]:
    """Yield the workers of the Dask scheduler at `address`.

    It raises `WorkerError` if the scheduler is lost, or if a worker has another version of orthoscribe or cannot see
    the `shared` files at the same paths.
    """
    try:
        import distributed
    except ImportError as error:
        raise WorkerError('A scheduler needs Dask. Install the extra: pip install ".[cluster]"') from error
    try:
        client: Any = distributed.Client(address, timeout=_CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkerError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from error
    with client:
        try:
            _wait_for_a_worker(client)
            _check_workers(client, shared)
            count = sum(client.nthreads().values())
            yield Workers(
                client.get_executor(pure=False), count, in_processes=True, wait_for=partial(_wait_for_result, client)
            )
        except distributed.KilledWorker as error:
            raise WorkerError("Several workers died on one task, perhaps out of memory. Give each 1 GB.") from error
        except Exception as error:
            # What a closed client raises depends on Dask's version, and may be a bare Exception.
            if client.status != "running" or isinstance(error, CancelledError | distributed.comm.core.CommClosedError):
                raise WorkerError(f"The scheduler at {address} was lost.") from error
            raise


def _wait_for_a_worker(client: Any) -> None:
    deadline = time.monotonic() + _WITHOUT_WORKERS
    try:
        while not client.nthreads():
            if time.monotonic() > deadline:
                raise WorkerError("The scheduler has no workers. Start some with `dask worker`.")
            time.sleep(0.2)
    except (OSError, AttributeError) as error:  # a closed client has no scheduler to ask
        raise CancelledError from error


def _wait_for_result(client: Any, future: Future[Any]) -> Any:
    """Dask gives a lost worker's tasks to the others, and would wait for ever if there were none."""
    while not wait([future], timeout=10).done:
        _wait_for_a_worker(client)
    return future.result()


def _check_workers(client: Any, shared: Sequence[Path]) -> None:
    # A lambda travels whole, so a worker without orthoscribe can answer.
    versions = client.run(lambda: import_module("orthoscribe").__version__, on_error="return")
    unseen = client.run(lambda: [path for path in shared if not path.exists()], on_error="return")
    for worker, version in versions.items():
        if version != __version__:
            installed = f"orthoscribe {version}" if isinstance(version, str) else "no orthoscribe"
            raise WorkerError(f"The worker at {worker} has {installed}. Install {__version__} there.")
        paths = unseen.get(worker)
        if isinstance(paths, list) and paths:
            raise WorkerError(
                f"The worker at {worker} cannot see {paths[0]}. All must share the input and the output's folder, "
                "at the same paths."
            )
