"""What the user has said about one object."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

Bounds = tuple[float, float, float, float]  # the least x and y, then the greatest
_SAME_SPOT = 1.5  # pixels


class Click(NamedTuple):
    """A place that belongs to the object or, if `inside` is False, one that does not."""

    x: float
    y: float
    inside: bool = True


@dataclass(frozen=True)
class Prompt:
    """One object's clicks, in the order in which they were made, and a box that it does not leave."""

    clicks: tuple[Click, ...] = ()
    box: Bounds | None = None

    def with_click(self, click: Click) -> "Prompt":
        """Return the prompt with one more click.

        It replaces an earlier click on the same spot. A click inside the object widens a box that it lies beyond.
        """
        box = self.box
        if box and click.inside:
            box = min(box[0], click.x - 1), min(box[1], click.y - 1), max(box[2], click.x + 1), max(box[3], click.y + 1)
        others = (each for each in self.clicks if math.dist(each[:2], click[:2]) > _SAME_SPOT)
        return Prompt((*others, click), box)

    def with_box(self, box: Bounds) -> "Prompt":
        """Return the prompt with this box in place of any other, and without the clicks that lie beyond it."""
        left, top, right, bottom = box
        return Prompt(tuple(each for each in self.clicks if left <= each.x <= right and top <= each.y <= bottom), box)

    def places(self, *, inside: bool) -> np.ndarray:
        """Return the (N, 2) places of the clicks of one kind."""
        return np.reshape([click[:2] for click in self.clicks if click.inside == inside], (-1, 2)).astype(float)

    @property
    def is_empty(self) -> bool:
        """Whether it points at nothing, since it has neither a box nor a click inside the object."""
        return self.box is None and not any(click.inside for click in self.clicks)

    def stages(self) -> list["Prompt"]:
        """Return the prompt as it stood after each click, ending with itself. Empty stages are left out."""
        stages = (replace(self, clicks=self.clicks[:count]) for count in range(len(self.clicks) + 1))
        return [stage for stage in stages if not stage.is_empty]
