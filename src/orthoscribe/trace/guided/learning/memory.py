"""What has been learned, as a sketch's snapshots hold it."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property, lru_cache

import numpy as np

from orthoscribe.online import KernelClassifier
from orthoscribe.trace import polyline
from orthoscribe.trace.guided.evidence import Belief, Evidence
from orthoscribe.trace.guided.learning.adaptation import Adaptation
from orthoscribe.trace.guided.learning.examples import LONGEST_LESSON, learn_accepted
from orthoscribe.trace.guided.prior import PriorView
from orthoscribe.trace.guided.settings import GuidedSettings
from orthoscribe.trace.sketch import Sketch, Snapshot
from orthoscribe.trace.stroke import Stroke

_FAMILY = "cells"  # with which this method's layouts begin. Released projects have just this word, and other features
_RELEARNT_LINES = 4


class Memory:
    """Writes the default method's snapshots, and reads them as beliefs.

    Support vectors mean something only for the network whose features they hold. Where the latest snapshot was made
    with another network, the learner is taught again from the lines that the snapshots name.
    """

    def __init__(self, evidence: Evidence, settings: GuidedSettings) -> None:
        self._evidence, self._settings = evidence, settings
        self.usual = PriorView.usual(evidence.imagery)
        self._untaught = Belief(self.usual)
        # The evidence caches its tiles by the belief's identity.
        self._restored = lru_cache(32)(self._restore)
        self._relearnt = lru_cache(4)(self._relearn)

    def belief(self, sketch: Sketch) -> Belief:
        """Return how the image is read after the sketch's latest lesson, or by the prior alone if it has none."""
        snapshots = _snapshots(sketch)
        if not snapshots:
            return self._untaught
        if snapshots[-1].layout == self._layout:
            return self._restored(snapshots[-1])
        taught = {snapshot.line: snapshot for snapshot in snapshots if snapshot.line in sketch.lines}
        lessons = [(sketch.lines[number], snapshot.taught_until) for number, snapshot in taught.items()]
        return self._relearnt(snapshots[-1], *lessons[-_RELEARNT_LINES:])

    def adaptation(self, sketch: Sketch) -> Adaptation:
        """Return the view and the fits after the sketch's latest lesson."""
        snapshots = _snapshots(sketch)
        return self._adaptation_in(snapshots[-1]) if snapshots else Adaptation(self.usual.scale)

    def saved(self, sketch: Sketch, number: int, learner: KernelClassifier, adaptation: Adaptation) -> Sketch:
        """Return the sketch with a snapshot of what has just been learned on line `number`."""
        # The scale is relative to the usual one, since a project may be opened on a finer image.
        context = asdict(replace(adaptation, scale=adaptation.scale / self.usual.scale))
        return sketch.with_session(number, self._layout, learner, context)

    def earlier_predictors(self, sketch: Sketch, view: PriorView) -> list[KernelClassifier]:
        """Return the last predictor of each earlier line: those of one line are too alike to be worth asking."""
        earlier = sketch.sessions_with(self._layout)[:-1]
        beliefs = map(self._restored, {snapshot.line: snapshot for snapshot in earlier}.values())
        return [belief.learner for belief in beliefs if belief.learner and belief.view == view]

    def taught_on(self, lines: Sequence[np.ndarray], view: PriorView) -> KernelClassifier:
        """Return a new learner that has been taught the start of each of these lines of (N, 2) pixels."""
        learner = self._settings.learner()
        for line in lines:
            learn_accepted(learner, self._evidence, view, polyline.resample(view.to_cells(line), 2, 0, LONGEST_LESSON))
        return learner

    @cached_property
    def _layout(self) -> str:
        """Names the network by its features for a fixed picture, rounded so that processors mostly agree on them."""
        picture = (np.arange(16 * 16 * 3).reshape(16, 16, 3) ** 2 % 251).astype(np.uint8)
        features = self._evidence.network(picture).quarter[0]
        return f"{_FAMILY} {zlib.crc32(np.rint(20 * features).astype('<i4').tobytes()):08x}"

    def _adaptation_in(self, snapshot: Snapshot) -> Adaptation:
        adaptation = Adaptation(**snapshot.context)
        adaptation = replace(adaptation, scale=adaptation.scale * self.usual.scale)
        return adaptation if snapshot.layout == self._layout else adaptation.doubted()

    def _restore(self, snapshot: Snapshot) -> Belief:
        learner = self._settings.learner()
        learner.restore(snapshot.support_vectors, snapshot.coefficients)
        adaptation = self._adaptation_in(snapshot)
        return Belief(adaptation.view, learner, adaptation.share(self._settings))

    def _relearn(self, snapshot: Snapshot, *lessons: tuple[Stroke, float]) -> Belief:
        adaptation = self._adaptation_in(snapshot)
        lines = [line.until(length).points for line, length in lessons]
        lines = [points for points in lines if len(points) > 1]
        if not lines:
            return Belief(adaptation.view)
        return Belief(adaptation.view, self.taught_on(lines, adaptation.view), adaptation.share(self._settings))


def _snapshots(sketch: Sketch) -> list[Snapshot]:
    return [snapshot for snapshot in sketch.sessions if snapshot.layout.startswith(_FAMILY)]
