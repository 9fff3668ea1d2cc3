"""The tracing methods, by name."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from orthoscribe.errors import UsageError
from orthoscribe.trace.editor import Editor
from orthoscribe.trace.layers import Imagery
from orthoscribe.trace.profile_follower import ProfileFollower
from orthoscribe.trace.settings import NEAREST, PAPER, Settings
from orthoscribe.trace.sketch import Sketch

METHODS = {"default": PAPER, "paper": PAPER, "nearest": NEAREST}


def editor_for(imagery: Imagery, method: str | Settings, features: Mapping[str, float] | None = None) -> Editor:
    settings = METHODS.get(method) if isinstance(method, str) else method
    if settings is None:
        raise UsageError(f"There is no method '{method}'. Choose one of: {', '.join(METHODS)}.")
    if features is not None:
        settings = replace(settings, features=features)
    _compile()
    return Editor(imagery, ProfileFollower(imagery, settings))


class _Stripe:
    size = np.array([64.0, 64.0])
    metres_per_pixel: float | None = 1.0

    def read(self, left: int, top: int, width: int, height: int, scale: float) -> tuple[np.ndarray, np.ndarray]:
        rows, cols = (np.indices((height, width)) + np.array([top, left])[:, None, None]) * scale
        return np.dstack([np.where(np.abs(rows - 32) < 4, 200, 80).astype(np.uint8)] * 3), cols < 64


@cache
def _compile() -> None:
    """Trace once on nothing, so that no click of the user's waits for Numba."""
    editor = Editor(_Stripe(), ProfileFollower(_Stripe(), PAPER))
    editor.extend(editor.start(Sketch(), np.array([4.0, 32.0])), 1, np.array([32.0, 32.0]))
