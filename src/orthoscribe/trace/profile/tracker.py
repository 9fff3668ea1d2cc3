"""The detection and prediction phase of a session (the paper's section 5): step ahead until something changes."""

from typing import NamedTuple

import numpy as np

from orthoscribe.online import EpsilonBand, Learner, MovingAverage, PredictorQueue
from orthoscribe.trace import polyline
from orthoscribe.trace.follower import LONGEST_RUN, Run
from orthoscribe.trace.profile.settings import ProfileSettings
from orthoscribe.trace.profile.teaching import ProfileSource
from orthoscribe.trace.stroke import StopReason

_FAN = np.linspace(-1, 1, 15)
_FIRST_FAN, _FIRST_LOOKS = 0.6, np.array([-2.0, -1.0, 1.0, 2.0, 3.0])
_STEPS_TO_TRUST_A_JUMP = 2
_RECENT = 0.4  # the weight of the latest step in the confidence


class _Candidates(NamedTuple):
    headings: np.ndarray
    profiles: np.ndarray
    valid: np.ndarray


class _Step(NamedTuple):
    heading: float
    profile: np.ndarray  # of the best candidate
    score: float


class Tracker:
    """Makes one run along a road `width` pixels wide. It trains `predictor` on the way, so give it a copy."""

    def __init__(
        self,
        profiles: ProfileSource,
        settings: ProfileSettings,
        predictor: Learner[bool],
        earlier: PredictorQueue,
        width: float,
    ) -> None:
        self._profiles, self._settings, self._width = profiles, settings, width
        self._predictor, self._earlier = predictor, earlier
        self._band = EpsilonBand(settings.epsilon, settings.band_share)
        self._average = MovingAverage(settings.window, settings.delta)

    def run(self, behind: np.ndarray) -> Run:
        """Return the run from the end of `behind`, which is (N, 2) pixels along the road's middle."""
        settings = self._settings
        step_length = settings.step * self._width
        recent = polyline.resample(behind, step_length, polyline.length(behind) - settings.window * step_length)
        examples, valid = self._profiles(recent, polyline.headings(recent), self._width)
        for example in examples[valid]:
            self._average.add(example, True)

        path = [behind[-1]]
        heading = self._first_heading(behind)
        trusted = 1  # points of the path that are kept
        on_trial = 0  # steps that must yet succeed before the last jump is trusted
        confidence = settings.sure
        reason = StopReason.FAR
        while len(path) * settings.step < LONGEST_RUN:
            distance = step_length
            step = self._next(self._candidates(path[-1], heading, distance))
            if isinstance(step, StopReason):
                if on_trial:
                    break
                reason = step
                jump = self._jump(path[-1], heading)
                if jump is None:
                    break
                step, distance = jump
                on_trial = _STEPS_TO_TRUST_A_JUMP
            elif on_trial:
                on_trial -= 1
            else:
                # Only here: what follows an occlusion is not trained on until it has proved to be the road.
                self._predictor.learn_one(step.profile, elapsed=settings.step)
                self._average.add(step.profile, True)
            path.append(path[-1] + distance * polyline.unit_vectors(step.heading))
            heading += (1 - settings.inertia) * (step.heading - heading)
            confidence += _RECENT * (step.score - confidence)
            if not on_trial:
                reason = StopReason.FAR
                if confidence > settings.sure:
                    trusted = len(path)
        if reason == StopReason.FAR and trusted < len(path):
            reason = StopReason.UNSURE
        return Run(
            polyline.smooth(np.array(path[:trusted]), 1.0),
            reason,
            self._width,
            doubtful=settings.retreat * self._width,
        )

    def _first_heading(self, behind: np.ndarray) -> float:
        """A straight segment cuts a bend, so look for the heading that has road both before the click and after it."""
        drawn = polyline.final_heading(behind, 3 * self._width)
        headings = np.repeat(drawn + _FIRST_FAN * _FAN, len(_FIRST_LOOKS))
        distances = np.tile(_FIRST_LOOKS, len(_FAN))[:, None] * self._width
        profiles, valid = self._profiles(
            behind[-1] + distances * polyline.unit_vectors(headings), headings, self._width
        )
        scores = np.where(valid, self._predictor.score_many(profiles), 0.0).reshape(len(_FAN), -1).mean(axis=1)
        return drawn + _FIRST_FAN * float(_FAN[(scores - 0.15 * np.ptp(scores) * _FAN**2).argmax()])

    def _candidates(self, position: np.ndarray, heading: float, distance: float) -> _Candidates:
        # The fan narrows with distance, or a jump would land on any road nearby.
        headings = heading + _FAN * self._settings.fan * (self._settings.step * self._width / distance) ** 0.35
        centres = position + distance * polyline.unit_vectors(headings)
        return _Candidates(headings, *self._profiles(centres, headings, self._width))

    def _next(self, candidates: _Candidates) -> _Step | StopReason:
        """Ask the session's predictor and, at a change, the earlier ones."""
        verdict = self._choose_step(self._predictor, candidates)
        if isinstance(verdict, _Step) and not self._average.changed(verdict.profile, True):
            return verdict

        def merit(predictor: Learner[bool]) -> float:
            other = self._choose_step(predictor, candidates)
            return other.score if isinstance(other, _Step) else 0.0

        least = max(self._settings.takeover, verdict.score if isinstance(verdict, _Step) else 0.0)
        successor = self._earlier.best(merit, above=least)
        if successor is None:
            return StopReason.CHANGED if isinstance(verdict, _Step) else verdict
        self._predictor = successor
        self._average = MovingAverage(self._settings.window, self._settings.delta)
        return self._choose_step(successor, candidates)

    def _jump(self, position: np.ndarray, heading: float) -> tuple[_Step, float] | None:
        step = self._settings.step
        for distance in np.arange(2 * step, self._settings.gap + 2 * step, step) * self._width:
            verdict = self._choose_step(self._predictor, self._candidates(position, heading, distance))
            if isinstance(verdict, _Step) and not self._average.changed(verdict.profile, True):
                return verdict, distance
        return None

    def _choose_step(self, predictor: Learner[bool], candidates: _Candidates) -> _Step | StopReason:
        """The mean of the on-road candidates, weighted by their distance from the boundary."""
        scores = np.where(candidates.valid, predictor.score_many(candidates.profiles), 0.0)
        if self._band.changed(scores):
            return StopReason.UNSURE
        on_road = scores > self._settings.epsilon
        best = int(scores.argmax())
        # Only the best one's neighbours: the mean of both arms of a fork lies on neither.
        groups = np.cumsum(~on_road)
        on_road &= groups == groups[best]
        if on_road.sum() < self._settings.fewest:
            return StopReason.UNSURE if scores[best] > 0 else StopReason.LOST
        heading = candidates.headings[on_road] @ scores[on_road] / scores[on_road].sum()
        return _Step(float(heading), candidates.profiles[best], float(scores[best]))
