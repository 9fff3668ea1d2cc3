"""What a tracing method must do. The editor does the rest, alike for all methods."""

from typing import NamedTuple, Protocol

import numpy as np

from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import StopReason

LONGEST_RUN = 200  # road widths: a click must answer at once, and its result must be checked by eye


class Link(NamedTuple):
    """The way from a line to a click, in pixels."""

    kept: float  # how much of the line stays; less than all where the click corrects a run
    path: np.ndarray  # (N, 2): from there to the click


class Run(NamedTuple):
    """The stretch of road that a method found ahead of a click, in pixels, and why it stopped."""

    path: np.ndarray  # (N, 2): from the line's tip on
    reason: StopReason
    width: float  # the road's, as the method took it to be
    blind: float = 2.5  # road widths from the edge of the data within which the method sees too little to go on
    crosses: bool = False  # whether it may go on across other lines
    doubtful: float = 0.0  # the length at its end to give back, unless it leads to a junction or to the edge


class Follower(Protocol):
    """A tracing method. Each answer depends on the arguments and the image alone, never on earlier calls."""

    def connect(self, sketch: Sketch, number: int, target: np.ndarray) -> Link:
        """Return the way from line `number` to a click at `target`."""

    def learn(self, sketch: Sketch, number: int, since: float) -> Sketch:
        """Learn from the line beyond the distance `since`, and measure its width."""

    def reject(self, sketch: Sketch, number: int, dropped: np.ndarray) -> Sketch:
        """Learn from a run that was cut off the line."""

    def prefetch(self, sketch: Sketch, point: np.ndarray) -> None:
        """Get ready, in the background, for a click near this point."""

    def close(self) -> None:
        """End all work in the background."""

    def run(self, sketch: Sketch, number: int) -> Run | None:
        """Return the road ahead of the line, or None where no direction is known."""
