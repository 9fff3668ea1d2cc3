"""The default method, put together."""

from dataclasses import asdict, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import shapely

from orthoscribe.online import KernelClassifier, PredictorQueue
from orthoscribe.pretrained.roads import RoadNetwork, road_maps
from orthoscribe.trace import polyline
from orthoscribe.trace.feature_maps import ROAD_PIXELS, Imagery
from orthoscribe.trace.follower import Link, Run
from orthoscribe.trace.guided import examples
from orthoscribe.trace.guided.adaptation import Adaptation, choose_view, cross_sections, fit, prior_fit
from orthoscribe.trace.guided.beam import STEP
from orthoscribe.trace.guided.centring import centre_paths
from orthoscribe.trace.guided.change_detection import until_change
from orthoscribe.trace.guided.evidence import Belief, Evidence, as_evidence
from orthoscribe.trace.guided.prior import PriorView
from orthoscribe.trace.guided.route import cheapest_path
from orthoscribe.trace.guided.settings import GuidedSettings
from orthoscribe.trace.guided.tracking import TrackedRoad, clear_heading, follow, roads_leaving
from orthoscribe.trace.road_width import RoadMeasurer
from orthoscribe.trace.sketch import Sketch, Snapshot
from orthoscribe.trace.stroke import StopReason

_LAYOUT = "cells"
_FARTHEST_LINK = 400  # cells; a click beyond that gets a straight segment, since no search would answer in time
_SECOND_SHARE, _CONVINCING = 0.8, 14  # the learner's share in a second opinion, and the steps for which it must hold
_ON_THE_RUN = 1.5  # cells
_TRIAL_LINES, _RETAUGHT_LINES = 20, 2
_LONGEST_LESSON = 200


class GuidedFollower:
    """The `Follower` of the default method, which searches the evidence of the prior and the learner."""

    def __init__(self, imagery: Imagery, settings: GuidedSettings, network: RoadNetwork = road_maps) -> None:
        self._settings = settings
        self.evidence = Evidence(imagery, prior=settings.prior, network=network)
        self._usual = PriorView.usual(imagery)
        self._measurer = RoadMeasurer(imagery)
        self._belief_of = lru_cache(32)(self._new_belief)  # the evidence caches its tiles by the belief's identity
        self._led_by_learner = lru_cache(4)(partial(replace, share=_SECOND_SHARE))

    def prefetch(self, sketch: Sketch, point: np.ndarray) -> None:
        belief = self.belief(sketch)
        self.evidence.prefetch(belief, belief.view.to_cells(point))

    def close(self) -> None:
        self.evidence.stop_prefetching()

    def belief(self, sketch: Sketch) -> Belief:
        """Return how the image is read after the sketch's latest lesson, or by the prior alone if it has none."""
        sessions = sketch.sessions_with(_LAYOUT)
        return self._belief_of(sessions[-1] if sessions else None)

    def connect(self, sketch: Sketch, number: int, target: np.ndarray) -> Link:
        """Find the best path from anywhere on the last run, so that one click both corrects it and goes on."""
        line, belief = sketch.lines[number], self.belief(sketch)
        view = belief.view
        clicked = line.along[line.last_click]
        distances = np.linspace(clicked, line.length, int((line.length - clicked) / view.cell * 1.5) + 2)
        sources, goal = view.to_cells(polyline.points_at(line.points, distances)), view.to_cells(target)
        gaps = np.hypot(*(sources - goal).T)
        if gaps.min() > _FARTHEST_LINK:
            return Link(line.length, target[None])
        if gaps.min() < _ON_THE_RUN:
            return Link(max(distances[gaps.argmin()] - 3 * _ON_THE_RUN * view.cell, clicked), target[None])
        margin = min(45 + 0.15 * gaps.min(), 70)
        window = self.evidence.around(belief, np.array([goal, sources[gaps.argmin()]]), margin)
        source, path = cheapest_path(
            window, sources, goal, self._settings.contrast, spacing=(distances[1] - distances[0]) / view.cell
        )
        path = np.vstack([sources[source], path[1:-1], goal])
        (centred_path,) = centre_paths(window, [path], self._settings.stiffness)
        return Link(distances[source], np.vstack([view.to_pixels(centred_path)[1:-1], target]))

    def learn(self, sketch: Sketch, number: int, since: float) -> Sketch:
        line, belief = sketch.lines[number], self.belief(sketch)
        adaptation = self._adaptation(sketch)
        since = max(min(since, line.length - 8 * belief.view.cell), line.length - _LONGEST_LESSON * belief.view.cell, 0)
        stretch = polyline.beyond(line.points, since)
        width = line.width or self._measurer.width(line.points, samples=1)
        sketch = sketch.with_lines({number: replace(line, width=width)})
        if not self._settings.learning:
            return sketch
        adaptation = adaptation.updated(polyline.length(stretch) / belief.view.cell, *self._fits(belief, stretch))
        if adaptation.prior_fit < self._settings.good_fit or adaptation.view != self._usual:
            lines = [other.points for other in sketch.latest(_TRIAL_LINES) if other.length > 0]
            if sum(map(polyline.length, lines)) > adaptation.next_trial * belief.view.cell:
                width = self._measurer.width(line.points)
                adaptation = choose_view(adaptation, self.evidence, lines, width, self._settings)
        view = adaptation.view
        learner = (belief.learner or self._settings.learner()).copy()
        if view != belief.view:  # its profiles mean something else now
            learner = self._settings.learner()
            for other in [other for other in sketch.latest(_TRIAL_LINES) if other.finished][-_RETAUGHT_LINES:]:
                examples.learn_accepted(
                    learner, self.evidence, view, polyline.resample(view.to_cells(other.points), 2, 0, _LONGEST_LESSON)
                )
        # A line that the evidence did not guide may cut the bends.
        on_road = self._measurer.middle(stretch, width) if adaptation.share(self._settings) else stretch
        examples.learn_accepted(learner, self.evidence, view, view.to_cells(on_road))
        return sketch.with_session(number, _LAYOUT, learner, self._to_context(adaptation))

    def reject(self, sketch: Sketch, number: int, dropped: np.ndarray) -> Sketch:
        belief = self.belief(sketch)
        if belief.learner is None:
            return sketch
        learner = belief.learner.copy()
        if not examples.learn_rejected(learner, self.evidence, belief.view, belief.view.to_cells(dropped)):
            return sketch
        return sketch.with_session(number, _LAYOUT, learner, self._to_context(self._adaptation(sketch)))

    def run(self, sketch: Sketch, number: int) -> Run | None:
        line, belief = sketch.lines[number], self.belief(sketch)
        view = belief.view
        cells = view.to_cells(line.points)
        heading = (
            polyline.final_heading(cells, 5.0) if len(cells) > 1 else self._first_heading(sketch, belief, cells[0])
        )
        if heading is None:
            return None
        road = follow(self.evidence, belief, cells[-1], heading, self._settings)
        if belief.learner:
            road = self._continue_by_learner(belief, road, polyline.final_heading(np.vstack([cells, road.points]), 5.0))
        if belief.learner and self._settings.change_detection:
            queue = PredictorQueue(self._settings.queue, self._earlier_predictors(sketch, view))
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
        sampled_evidence = as_evidence(belief.learner.score_many(profiles)).reshape(3, -1).max(axis=1).mean()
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

    def _fits(self, belief: Belief, stretch: np.ndarray) -> tuple[float, float | None]:
        points = polyline.resample(belief.view.to_cells(stretch), 2.0)
        prior = prior_fit(self.evidence.around(Belief(belief.view), points, 8), points)
        if belief.learner is None:
            return prior, None
        profiles, _ = self.evidence.profiles(belief.view, cross_sections(points).reshape(-1, 2))
        return prior, fit(as_evidence(belief.learner.score_many(profiles)).reshape(len(points), -1))

    def _adaptation(self, sketch: Sketch) -> Adaptation:
        sessions = sketch.sessions_with(_LAYOUT)
        return self._from_context(sessions[-1]) if sessions else Adaptation(self._usual.scale)

    def _to_context(self, adaptation: Adaptation) -> dict[str, Any]:
        """Store the scale relative to the usual one, since a project may be opened on a finer image."""
        return asdict(replace(adaptation, scale=adaptation.scale / self._usual.scale))

    def _from_context(self, session: Snapshot) -> Adaptation:
        adaptation = Adaptation(**session.context)
        return replace(adaptation, scale=adaptation.scale * self._usual.scale)

    def _earlier_predictors(self, sketch: Sketch, view: PriorView) -> list[KernelClassifier]:
        """The last predictor of each earlier line: those of one line are too alike to be worth asking."""
        *earlier, _ = sketch.sessions_with(_LAYOUT)
        beliefs = map(self._belief_of, {session.line: session for session in earlier}.values())
        return [belief.learner for belief in beliefs if belief.learner and belief.view == view]

    def _new_belief(self, session: Snapshot | None) -> Belief:
        if session is None:
            return Belief(self._usual)
        adaptation, learner = self._from_context(session), self._settings.learner()
        learner.restore(session.support_vectors, session.coefficients)
        return Belief(adaptation.view, learner, adaptation.share(self._settings))
