"""The tracing methods, by name."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from orthoscribe.errors import UsageError
from orthoscribe.pretrained.roads import RoadNetwork, road_maps
from orthoscribe.trace.edit.editor import Editor
from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.trace.guided.follower import GuidedFollower
from orthoscribe.trace.guided.settings import GuidedSettings
from orthoscribe.trace.network.proposals import Proposer
from orthoscribe.trace.profile.follower import ProfileFollower
from orthoscribe.trace.profile.settings import NEAREST, PAPER, ProfileSettings
from orthoscribe.trace.road_width import RoadMeasurer
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import Mark, Stroke

Method = ProfileSettings | GuidedSettings
METHODS: dict[str, Method] = {"default": GuidedSettings(), "paper": PAPER, "nearest": NEAREST}


def editor_for(
    imagery: Imagery,
    method: str | Method,
    features: Mapping[str, float] | None = None,
    network: RoadNetwork = road_maps,
) -> Editor:
    """Return an editor that traces by a method, which is given by its name or its settings.

    `features` weights the profiles of `paper` and `nearest`. With the default method it is a UsageError. Only that
    method looks through the `network`.
    """
    settings = METHODS.get(method) if isinstance(method, str) else method
    if settings is None:
        raise UsageError(f"There is no method '{method}'. Choose one of: {', '.join(METHODS)}.")
    if isinstance(settings, GuidedSettings):
        if features is not None:
            raise UsageError("Only the methods 'paper' and 'nearest' take a mix of features.")
        return Editor(imagery, GuidedFollower(imagery, settings, network))
    return Editor(
        imagery, ProfileFollower(imagery, settings if features is None else replace(settings, features=features))
    )


def proposer_for(imagery: Imagery, editor: Editor, network: RoadNetwork = road_maps) -> Proposer:
    """Return a proposer of roads. It uses the default method, whichever one the editor traces by."""
    follower = editor.follower
    return Proposer(
        follower if isinstance(follower, GuidedFollower) else GuidedFollower(imagery, GuidedSettings(), network)
    )


class _Stripe:
    """A tiny image of one light road, on which the kernels are compiled."""

    size = np.array([64.0, 64.0])
    metres_per_pixel: float | None = 1.0

    def read(
        self, left: int, top: int, width: int, height: int, scale: float, *, natural: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        rows, cols = (np.indices((height, width)) + np.array([top, left])[:, None, None]) * scale
        return np.dstack([np.where(np.abs(rows - 32) < 4, 200, 80).astype(np.uint8)] * 3), cols < 64


def warm_up(editor: Editor | None = None) -> None:
    """Trace once on nothing, by this editor's method or the default, so that no click of the user's waits for Numba."""
    guided = editor is None or isinstance(editor.follower, GuidedFollower)
    stripe = _Stripe()
    # Without the prior, so that the learner's evidence is needed too.
    follower = GuidedFollower(stripe, GuidedSettings(prior=False)) if guided else ProfileFollower(stripe, PAPER)
    practice = Editor(stripe, follower)
    line = Stroke.at(np.array([4.0, 32.0])).extended(np.array([[24.0, 32.0]]), Mark.LINK)
    sketch = Sketch().with_lines({1: line})
    # One kernel is compiled at a time, so those that a first click waits for come before the learner's.
    RoadMeasurer(stripe).width(line.points)
    follower.run(sketch, 1)
    practice.extend(sketch, 1, np.array([56.0, 32.0]))
    practice.close()
