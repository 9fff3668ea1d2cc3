"""Stepping through the problems of a project's lines, and mending or dismissing each."""

import time
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from orthoscribe.errors import UsageError
from orthoscribe.project.roads.editing import LineEdits
from orthoscribe.project.roads.layer_fields import filled_fields
from orthoscribe.project.roads.revising import LAYER
from orthoscribe.project.storage.journal import Journal, State
from orthoscribe.trace.edit.faults import FAULTS, Finding
from orthoscribe.trace.edit.review import Reviewer, ReviewPosition
from orthoscribe.trace.sketch import Sketch

_SEARCH_SECONDS = 1.0  # after which a search reports how far it has got
_BEYOND_BLOCK = 1e9  # a y that lies outside every block


class SearchResult(NamedTuple):
    """With a position but no finding, the search ran out of time there. With neither, it is at an end."""

    finding: Finding | None
    position: ReviewPosition | None
    done: float  # the share of the image that lies behind, from 0 to 1
    destination: np.ndarray | None = None  # the (N, 2) path onto which mending puts a stretch that has moved


class Review:
    """The review of a project: faults among its lines, and differences between a loaded layer and the image."""

    def __init__(self, journal: Journal, edits: LineEdits, reviewer: Reviewer) -> None:
        self._journal = journal
        self._edits = edits
        self._reviewer = reviewer

    def search(
        self,
        state: State,
        after: ReviewPosition | None,
        *,
        backwards: bool,
        among: Literal["all", "differences", "faults"],
        inclusive: bool,
    ) -> SearchResult:
        """Look for about a second for the next problem after a position or, with none, from the start.

        With `inclusive`, the problem at `after` itself may be the result. The journal is not touched, so actions may
        go on meanwhile.
        """
        deadline = time.monotonic() + _SEARCH_SECONDS
        count = self._reviewer.blocks
        direction = -1 if backwards else 1
        against_image = LAYER in state.files and among != "faults"

        def is_ahead(position: ReviewPosition) -> bool:
            if after is None or (inclusive and position == after):
                return True
            return position < after if backwards else position > after

        first_block = count - 1 if backwards else 0
        block = after.block if after else first_block
        while 0 <= block < count:
            done = 1 - block / count if backwards else block / count
            if time.monotonic() > deadline:
                return SearchResult(None, ReviewPosition(block, -direction * _BEYOND_BLOCK, 0, 0), done)
            findings = self._reviewer.findings(
                state.sketch, block, against_image=against_image, among_lines=among != "differences"
            )
            for position, finding in list(findings.items())[::direction]:
                if is_ahead(position):
                    return SearchResult(finding, position, done, self._reviewer.destination(state.sketch, finding))
            block += direction
        return SearchResult(None, None, 1)

    def mend(self, position: ReviewPosition) -> None:
        """Mend the problem at a position, in one action. Raise `UsageError` if it is no longer there."""
        sketch = self._edits.finished_sketch()
        filled = partial(filled_fields, self._journal.state)
        self._journal.record("mend", self._reviewer.mend(sketch, self._finding_at(sketch, position), filled))

    def dismiss(self, position: ReviewPosition) -> None:
        """Leave the problem at a position as it is, for good. Raise `UsageError` if it is no longer there."""
        sketch = self._edits.finished_sketch()
        self._journal.record("dismiss", self._reviewer.dismiss(sketch, self._finding_at(sketch, position)))

    def _finding_at(self, sketch: Sketch, position: ReviewPosition) -> Finding:
        is_fault = position.kind < len(FAULTS)
        findings = self._reviewer.findings(sketch, position.block, against_image=not is_fault, among_lines=is_fault)
        if position not in findings:
            raise UsageError("That has changed since it was found. Go on to the next.")
        return findings[position]
