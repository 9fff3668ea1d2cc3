"""How an experiment is run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from orthoscribe.jobs.run.workers import local_workers

Result = TypeVar("Result")


@dataclass(frozen=True)
class ExperimentOptions:
    """The options that all experiments take."""

    seed: int = 0
    quick: bool = False  # a small form, which shows that it works and proves nothing
    progress: Callable[[float, str], None] = lambda *_: None  # a share of all the work that is just done, and its title

    def each(
        self, task: Callable[..., Result], cases: Iterable[tuple[Any, ...]], title: str, share: float
    ) -> list[Result]:
        """Return `task(*case)` for each case in order, using all the cores, which has no effect on the results.

        `share` is the part of the experiment's progress that these cases make up.
        """
        self.progress(0, title)
        with local_workers(1 if self.quick else None, seconds=float("inf")) as workers:
            reporting = replace(workers, progress=lambda part: self.progress(part * share, title))
            return list(reporting.map(_call, task, list(cases)))


def _call(task: Callable[..., Result], case: tuple[Any, ...]) -> Result:
    return task(*case)
