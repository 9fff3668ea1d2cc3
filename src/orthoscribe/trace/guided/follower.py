"""The default method, put together."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import shapely

from orthoscribe.online import KernelClassifier, PredictorQueue
from orthoscribe.pretrained.roads import RoadNetwork, road_maps
from orthoscribe.trace import polyline
from orthoscribe.trace.feature_maps import ROAD_PIXELS, Imagery
from orthoscribe.trace.follower import Link, Run
from orthoscribe.trace.guided.beam import STEP
from orthoscribe.trace.guided.evidence import Belief, Evidence, learnt_evidence
from orthoscribe.trace.guided.learning import examples
from orthoscribe.trace.guided.learning.adaptation import choose_view, cross_sections, fit, prior_fit
from orthoscribe.trace.guided.learning.change_detection import until_change
from orthoscribe.trace.guided.learning.memory import Memory
from orthoscribe.trace.guided.linking import link
from orthoscribe.trace.guided.prior import PriorView
from orthoscribe.trace.guided.running import run_on
from orthoscribe.trace.guided.settings import GuidedSettings
from orthoscribe.trace.guided.tracking import TrackedRoad, clear_heading, follow, roads_leaving
from orthoscribe.trace.road_width import RoadMeasurer
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import StopReason

_SECOND_SHARE, _CONVINCING = 0.8, 14  # the learner's share in a second opinion, and the steps for which it must hold
_TRIAL_LINES, _RETAUGHT_LINES = 20, 2


class GuidedFollower:
    """The `Follower` of the default method, which searches the evidence of the prior and the learner."""

    def __init__(self, imagery: Imagery, settings: GuidedSettings, network: RoadNetwork = road_maps) -> None:
        self._settings = settings
        self.evidence = Evidence(imagery, prior=settings.prior, network=network)
        self._memory = Memory(self.evidence, settings)
        self._measurer = RoadMeasurer(imagery)
        self._led_by_learner = lru_cache(4)(partial(replace, share=_SECOND_SHARE))

    def prefetch(self, sketch: Sketch, point: np.ndarray) -> None:
        belief = self.belief(sketch)
        self.evidence.prefetch(belief, belief.view.to_cells(point), for_learner=bool(sketch.lines))

    def close(self) -> None:
        self.evidence.close()

    def belief(self, sketch: Sketch) -> Belief:
        """Return how the image is read after the sketch's latest lesson, or by the prior alone if it has none."""
        return self._memory.belief(sketch)

    def connect(self, sketch: Sketch, number: int, target: np.ndarray) -> Link:
        line, belief = sketch.lines[number], self.belief(sketch)
        view, clicked = belief.view, line.along[line.last_click]
        cells, goal = view.to_cells(line.points), view.to_cells(target)
        kept, path = link(self.evidence, belief, cells, clicked / view.cell, goal, self._settings)
        return Link(max(kept * view.cell, clicked), np.vstack([view.to_pixels(path)[1:-1], target]))

    def learn(self, sketch: Sketch, number: int, since: float) -> Sketch:
        line, belief = sketch.lines[number], self.belief(sketch)
        cell = belief.view.cell
        since = max(min(since, line.length - 8 * cell), line.length - examples.LONGEST_LESSON * cell, 0)
        stretch = polyline.beyond(line.points, since)
        width = line.width or self._measurer.width(line.points, samples=1)
        sketch = sketch.with_lines({number: replace(line, width=width)})
        if not self._settings.learning:
            return sketch
        fits = self._fits(belief, stretch, width)
        adaptation = self._memory.adaptation(sketch).updated(polyline.length(stretch) / cell, *fits)
        if adaptation.prior_fit < self._settings.good_fit or adaptation.view != self._memory.usual:
            lines = [other.points for other in sketch.latest(_TRIAL_LINES) if other.length > 0]
            if sum(map(polyline.length, lines)) > adaptation.next_trial * cell:
                width = self._measurer.width(line.points)
                adaptation = choose_view(adaptation, self.evidence, lines, width, self._settings)
        view = adaptation.view
        if view == belief.view:
            learner = (belief.learner or self._settings.learner()).copy()
        else:  # its profiles mean something else now
            finished = [other.points for other in sketch.latest(_TRIAL_LINES) if other.finished]
            learner = self._memory.taught_on(finished[-_RETAUGHT_LINES:], view)
        guided = fits[0] > self._settings.poor_fit and not adaptation.share(self._settings)
        examples.learn_accepted(learner, self.evidence, view, self._on_road(view, stretch, width, guided=guided))
        return self._memory.saved(sketch, number, learner, adaptation)

    def reject(self, sketch: Sketch, number: int, dropped: np.ndarray) -> Sketch:
        belief = self.belief(sketch)
        if belief.learner is None:
            return sketch
        learner = belief.learner.copy()
        if not examples.learn_rejected(learner, self.evidence, belief.view, belief.view.to_cells(dropped)):
            return sketch
        return self._memory.saved(sketch, number, learner, self._memory.adaptation(sketch))

    def run(self, sketch: Sketch, number: int) -> Run | None:
        line, belief = sketch.lines[number], self.belief(sketch)
        view = belief.view
        cells = view.to_cells(line.points)
        if len(cells) > 1:
            road = run_on(self.evidence, belief, cells, self._settings)
        elif (heading := self._first_heading(sketch, belief, cells[0])) is not None:
            road = follow(self.evidence, belief, cells[0], heading, self._settings)
        else:
            return None
        if belief.learner:
            road = self._continue_by_learner(belief, road, polyline.final_heading(np.vstack([cells, road.points]), 5.0))
        if belief.learner and self._settings.change_detection:
            queue = PredictorQueue(self._settings.queue, self._memory.earlier_predictors(sketch, view))
            road = until_change(self.evidence, belief, road, queue, self._settings)
        return Run(view.to_pixels(road.points), road.reason, ROAD_PIXELS * view.scale, blind=1.5, crosses=True)

    def _continue_by_learner(self, belief: Belief, road: TrackedRoad, heading: float) -> TrackedRoad:
        """Where the prior sees no more road, the learner may know this one."""
        assert belief.learner is not None
        if belief.share >= _SECOND_SHARE or road.reason not in (StopReason.DEAD_END, StopReason.UNSURE):
            return road
        # Sample a few cells first: the learner's evidence for a whole window is costly.
        fan = np.array([8.0, 14, 20])[:, None, None] * polyline.unit_vectors(heading + np.linspace(-0.5, 0.5, 15))
        profiles, _ = self.evidence.profiles(belief.view, road.points[-1] + fan.reshape(-1, 2))
        sampled_evidence = learnt_evidence(belief.learner, profiles).reshape(3, -1).max(axis=1).mean()
        if sampled_evidence * _SECOND_SHARE < self._settings.second_opinion:
            return road
        points, strengths, reason = follow(
            self.evidence, self._led_by_learner(belief), road.points[-1], heading, self._settings
        )
        if len(points) <= _CONVINCING or strengths[1:_CONVINCING].mean() < self._settings.second_opinion:
            return road
        return TrackedRoad(
            np.vstack([road.points, points[1:]]), np.append(road.strengths, np.zeros(len(points) - 1)), reason
        )

    def _first_heading(self, sketch: Sketch, belief: Belief, point: np.ndarray) -> float | None:
        roads = roads_leaving(self.evidence, belief, point, self._settings)
        probes = [belief.view.to_pixels(road.points[: int(20 / STEP)][-1]) for road in roads]
        taken = [bool(sketch.near(shapely.Point(probe), 2.5 * belief.view.cell)) for probe in probes]
        return clear_heading(roads, taken, self._settings)

    def _on_road(self, view: PriorView, stretch: np.ndarray, width: float, *, guided: bool) -> np.ndarray:
        """Return a stretch in cells. One that the prior did not guide may cut the bends, so it is centred first."""
        return view.to_cells(stretch if guided else self._measurer.middle(stretch, width))

    def _fits(self, belief: Belief, stretch: np.ndarray, width: float) -> tuple[float, float]:
        """Return how well the prior and the learner foresaw a stretch of pixels."""
        view = belief.view
        points = polyline.resample(view.to_cells(stretch), 2.0)
        prior = prior_fit(self.evidence.around(Belief(view), points, 8), points)
        if belief.learner is not None:
            return prior, self._learner_fit(belief.learner, view, points)
        # There is no learner yet, so one is taught half of the stretch and tried on the rest.
        points = polyline.resample(self._on_road(view, stretch, width, guided=prior > self._settings.good_fit), 1.0)
        trial, half = self._settings.learner(), len(points) // 2
        examples.learn_accepted(trial, self.evidence, view, points[: half + 1])
        return prior, self._learner_fit(trial, view, points[half - 1 :])

    def _learner_fit(self, learner: KernelClassifier, view: PriorView, points: np.ndarray) -> float:
        profiles, _ = self.evidence.profiles(view, cross_sections(points).reshape(-1, 2))
        return fit(learnt_evidence(learner, profiles).reshape(len(points), -1))
