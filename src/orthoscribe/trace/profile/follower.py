"""Interactive road tracking as the paper has it: a straight segment to each click teaches, then the tracker runs."""

from dataclasses import replace

import numpy as np

from orthoscribe.online import Learner, PredictorQueue
from orthoscribe.trace import polyline
from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.trace.follower import Link, Run
from orthoscribe.trace.profile.profiles import Profiles
from orthoscribe.trace.profile.settings import ProfileSettings
from orthoscribe.trace.profile.teaching import teach
from orthoscribe.trace.profile.tracker import Tracker
from orthoscribe.trace.road_width import RoadMeasurer
from orthoscribe.trace.sketch import Sketch


class ProfileFollower:
    """The `Follower` of the methods `paper` and `nearest`."""

    def __init__(self, imagery: Imagery, settings: ProfileSettings) -> None:
        self._settings = settings
        self._profiles = Profiles(
            imagery,
            settings.features,
            span=settings.span,
            depth=settings.depth,
            level=settings.level,
            flat=settings.flat,
        )
        self._layout = f"{'kernel' if settings.kernel else 'nearest'} {self._profiles.layout}"
        self._measurer = RoadMeasurer(imagery)

    def connect(self, sketch: Sketch, number: int, target: np.ndarray) -> Link:
        """Link by a straight segment. A click beside the last run leaves it where it passed, to avoid a spike."""
        line = sketch.lines[number]
        clicked = line.along[line.last_click]
        passed, aside = polyline.nearest(line.points[line.last_click :], target)
        kept = line.length if clicked + passed >= line.length - 1e-6 else max(clicked + passed - aside, clicked)
        return Link(kept, target[None])

    def learn(self, sketch: Sketch, number: int, since: float) -> Sketch:
        line = sketch.lines[number]
        width, middle = self._measurer(line.points, line.width)
        working_width = self._measurer.working_width(width)
        new = polyline.resample(
            middle, working_width / 2, polyline.length(middle) - max(line.length - since, 2 * working_width)
        )
        predictors = self._predictors(sketch)
        learner = predictors[-1] if predictors else self._settings.learner()
        teach(learner, self._profiles, new, working_width, self._settings.beside)
        return sketch.with_lines({number: replace(line, width=width)}).with_session(number, self._layout, learner, {})

    def reject(self, sketch: Sketch, number: int, dropped: np.ndarray) -> Sketch:
        return sketch

    def prefetch(self, sketch: Sketch, point: np.ndarray) -> None:
        """Do nothing, since its features are quick enough to be made on demand."""

    def close(self) -> None:
        pass

    def run(self, sketch: Sketch, number: int) -> Run | None:
        line, predictors = sketch.lines[number], self._predictors(sketch)
        if line.width is None or len(line.points) < 2 or not predictors:
            return None
        earlier = PredictorQueue(self._settings.queue, predictors[:-1])
        tracker = Tracker(
            self._profiles, self._settings, predictors[-1], earlier, self._measurer.working_width(line.width)
        )
        return tracker.run(self._measurer.middle(line.points, line.width))

    def _predictors(self, sketch: Sketch) -> list[Learner[bool]]:
        predictors = []
        for session in sketch.sessions_with(self._layout)[-self._settings.queue - 1 :]:
            predictors.append(self._settings.learner())
            predictors[-1].restore(session.support_vectors, session.coefficients)
        return predictors
