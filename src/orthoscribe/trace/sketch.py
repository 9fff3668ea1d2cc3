"""All that a user has traced and taught on one image, as a value. Undo is going back to an earlier one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, takewhile
from typing import Any, Self

import numpy as np
import shapely

from orthoscribe.feature_store import FeatureStore
from orthoscribe.online import Learner
from orthoscribe.trace.stroke import Stroke, on_lattice

REMEMBERED_SESSIONS = 24


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The predictor as one click left it."""

    number: int
    line: int
    taught_until: float  # the distance along that line at which its examples end
    layout: str  # what the features of its support vectors mean
    support_vectors: np.ndarray  # float16, to keep projects small
    coefficients: np.ndarray
    context: Mapping[str, Any]  # what else the method has learned, as JSON can hold it


@dataclass(frozen=True, eq=False)
class Sketch:
    """The lines of one image by number, the learner's snapshots, and the rejected proposals. It is immutable."""

    lines: FeatureStore[Stroke] = field(default_factory=FeatureStore)
    sessions: tuple[Snapshot, ...] = ()  # oldest first
    next_number: int = 1  # for a line or a session
    rejected: Mapping[int, np.ndarray] = field(default_factory=dict)  # proposals, numbered as lines are
    unfinished: frozenset[int] = frozenset()

    @cached_property
    def drawn(self) -> Mapping[int, Stroke]:
        """The lines that are more than their first click."""
        return {number: line for number, line in self.lines.items() if len(line.points) > 1}

    def sessions_with(self, layout: str) -> list[Snapshot]:
        """Return the snapshots whose features have this layout, oldest first."""
        return [session for session in self.sessions if session.layout == layout]

    def with_lines(self, changed: Mapping[int, Stroke | None]) -> Self:
        """Return the sketch with these lines added or replaced. A value of None removes its line."""
        begun = {number for number, line in changed.items() if line and not line.finished}
        return replace(
            self,
            lines=self.lines.changed(changed),
            next_number=max(self.next_number, max(changed, default=0) + 1),
            unfinished=self.unfinished.difference(changed) | begun,
        )

    def latest(self, count: int) -> list[Stroke]:
        """Return the last `count` lines that were traced here and not loaded, oldest first."""
        own = (self.lines[number] for number in range(self.next_number, 0, -1) if number in self.lines)
        return list(islice(takewhile(lambda line: line.tags.feature is None, own), count))[::-1]

    def with_rejected(self, road: np.ndarray) -> Self:
        """Return the sketch with an (N, 2) proposal recorded as rejected."""
        return replace(
            self, rejected={**self.rejected, self.next_number: on_lattice(road)}, next_number=self.next_number + 1
        )

    def with_session(self, line: int, layout: str, learner: Learner[bool], context: Mapping[str, Any]) -> Self:
        """Return the sketch with a snapshot of a learner that has just been taught on this line.

        Only the last REMEMBERED_SESSIONS snapshots are kept.
        """
        vectors = learner.support_vectors.astype(np.float16)
        until = self.lines[line].length
        session = Snapshot(self.next_number, line, until, layout, vectors, learner.coefficients, context)
        return replace(self, sessions=(*self.sessions, session)[-REMEMBERED_SESSIONS:], next_number=session.number + 1)

    def without_sessions(self, line: int, beyond: float) -> Self:
        """Return the sketch without the snapshots that were taught on a line beyond this distance along it."""
        kept = tuple(session for session in self.sessions if session.line != line or session.taught_until <= beyond)
        return self if len(kept) == len(self.sessions) else replace(self, sessions=kept)

    def near(self, shape: shapely.Geometry, distance: float, *, but: int | None = None) -> dict[int, Stroke]:
        """Return the lines within a distance in pixels of a shape, in the order of their numbers.

        Line `but` is left out, and so are lines that are only one point.
        """
        return {n: line for n, line in self.lines.near(shape, distance).items() if n != but and len(line.points) > 1}
