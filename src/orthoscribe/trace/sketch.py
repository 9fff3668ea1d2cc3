"""All that a user has traced and taught on one image, as a value. Undo is going back to an earlier one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely

from orthoscribe.online import Learner
from orthoscribe.trace.stroke import Stroke, on_lattice

REMEMBERED_SESSIONS = 24


@dataclass(frozen=True, eq=False)
class Session:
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
    lines: Mapping[int, Stroke] = field(default_factory=dict)
    sessions: tuple[Session, ...] = ()  # oldest first
    next_number: int = 1  # for a line or a session
    rejected: Mapping[int, np.ndarray] = field(default_factory=dict)  # proposals, numbered as lines are

    @cached_property
    def drawn(self) -> Mapping[int, Stroke]:
        """The lines that are more than their first click."""
        return {number: line for number, line in self.lines.items() if len(line.points) > 1}

    def sessions_with(self, layout: str) -> list[Session]:
        return [session for session in self.sessions if session.layout == layout]

    def with_lines(self, changed: Mapping[int, Stroke | None]) -> Self:
        """None removes a line."""
        lines = {number: line for number, line in {**self.lines, **changed}.items() if line is not None}
        return replace(self, lines=lines, next_number=max([self.next_number, *(number + 1 for number in changed)]))

    def with_rejected(self, road: np.ndarray) -> Self:
        return replace(
            self, rejected={**self.rejected, self.next_number: on_lattice(road)}, next_number=self.next_number + 1
        )

    def changes_since(self, before: "Sketch") -> dict[int, Stroke | None]:
        """What `with_lines` would need to turn its lines into these."""
        numbers = sorted(self.lines.keys() | before.lines.keys())
        return {n: self.lines.get(n) for n in numbers if self.lines.get(n) is not before.lines.get(n)}

    def with_session(self, line: int, layout: str, learner: Learner[bool], context: Mapping[str, Any]) -> Self:
        """With a predictor that has just been taught on this line."""
        vectors, until = learner.support_vectors.astype(np.float16), self.lines[line].length
        session = Session(self.next_number, line, until, layout, vectors, learner.coefficients, context)
        return replace(self, sessions=(*self.sessions, session)[-REMEMBERED_SESSIONS:], next_number=session.number + 1)

    def unlearned(self, line: int, beyond: float) -> Self:
        """Without the sessions that were taught on a line beyond this distance along it."""
        kept = tuple(session for session in self.sessions if session.line != line or session.taught_until <= beyond)
        return self if len(kept) == len(self.sessions) else replace(self, sessions=kept)

    def near(self, shape: shapely.Geometry, distance: float, *, but: int | None = None) -> dict[int, Stroke]:
        """The lines within this distance of a shape, in the order of their numbers."""
        numbers, tree = self._index
        found = sorted(numbers[index] for index in tree.query(shape, predicate="dwithin", distance=distance))
        return {number: self.lines[number] for number in found if number != but}

    @cached_property
    def _index(self) -> tuple[list[int], shapely.STRtree]:
        return list(self.drawn), shapely.STRtree([line.shape for line in self.drawn.values()])
