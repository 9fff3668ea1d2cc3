"""How an experiment is run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import Parallel, delayed

Result = TypeVar("Result")


@dataclass(frozen=True)
class Running:
    seed: int = 0
    quick: bool = False  # a small form, which shows that it works and proves nothing
    progress: Callable[[float, str], None] = lambda *_: None  # a share of all the work that is just done, and its title

    def each(
        self, task: Callable[..., Result], cases: Iterable[tuple[Any, ...]], title: str, share: float
    ) -> list[Result]:
        """`task(*case)` for each, in order, on all the cores. That has no effect on the results."""
        calls, results = [delayed(task)(*case) for case in cases], []
        self.progress(0, title)
        for result in Parallel(1 if self.quick else -1, return_as="generator")(calls):
            results.append(result)
            self.progress(share / len(calls), title)
        return results
