"""What the user's lines say about how to read this image: at which scale, in which tone, and whom to trust."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from orthoscribe.trace import polyline
from orthoscribe.trace.feature_maps import ROAD_PIXELS
from orthoscribe.trace.guided.evidence import Evidence, EvidenceWindow
from orthoscribe.trace.guided.prior import PriorView, Tone, likelihoods
from orthoscribe.trace.guided.settings import GuidedSettings

_MEMORY = 1500.0  # cells of line over which a fit is averaged
_PIECE, _PIECES = 50.0, 5  # a view is tried on so many pieces of line, each so many cells long
_TRIAL_GROWTH = 3  # by which the length traced must grow from one trial to the next
_OCTAVE_COST, _TONE_COST, _CHANGE_COST = 0.14, 0.1, 0.04
_TONE_CHANGES = {Tone.PLAIN: 0, Tone.GREY: 1, Tone.NEGATIVE: 1, Tone.DESPECKLED: 1.5}  # blurring also costs precision
_FAILING = 0.24  # the fit at the usual scale below which others are tried
_LEAST_GAIN = 0.05  # by which another tone must fit better, where all fit poorly
_MASTERED = 0.56  # the learner's fit at which no other tone is needed
_WELL_TRIED = 400.0  # cells of line, after which a good fit is enough for that
_OPTIMISM = 25.0  # cells
_FINEST = 0.5


@dataclass(frozen=True)
class Adaptation:
    """The view in which the image is read, and how well the prior and the learner fit the user's lines.

    A fit is the evidence on those lines less that beside them, before they were learned from. Projects store these
    fields by name.
    """

    scale: float
    tone: str = Tone.PLAIN
    prior_fit: float = 0.45
    learner_fit: float = 0.3
    seen: float = 20.0  # cells of line behind the fits; at first, the weight of the guesses above
    next_trial: float = 20.0  # cells of line at which another view may be looked for

    @property
    def view(self) -> PriorView:
        """The scale and tone in which the prior is shown the image."""
        return PriorView(self.scale, Tone(self.tone))

    @property
    def proven_fit(self) -> float:
        """The learner's fit, less an allowance while little has been seen: one road is more alike than the next is."""
        return self.learner_fit - _OPTIMISM / self.seen

    def share(self, settings: GuidedSettings) -> float:
        """Return the learner's share in the evidence, from 0 to 1 in tenths.

        It is 0 until the learner has foreseen the user's lines clearly better than the prior. Lines that neither can
        see, as under a forest, give it none.
        """
        # In another tone the prior is itself on trial, so the learner need not wait.
        lead = ((self.proven_fit if self.tone == Tone.PLAIN else self.learner_fit) - self.prior_fit) / settings.lead
        shortfall = (settings.good_fit - self.prior_fit) / (settings.good_fit - settings.poor_fit)
        need = np.clip(min(max(shortfall, lead - 1), lead - 0.5), 0, 1)
        learner, prior = max(self.learner_fit, 0.01), max(self.prior_fit, 0.01)
        return round(float(need * learner / (learner + prior)), 1)

    def doubted(self) -> Self:
        """Return the adaptation for another network than it was made with. Its fits are now only a first guess."""
        return replace(self, seen=Adaptation.seen, next_trial=Adaptation.next_trial)

    def updated(self, length: float, prior_fit: float, learner_fit: float) -> Self:
        """Average in the fits of a further `length` cells of line."""
        weight = length / (length + self.seen)
        return replace(
            self,
            prior_fit=self.prior_fit + weight * (prior_fit - self.prior_fit),
            learner_fit=self.learner_fit + weight * (learner_fit - self.learner_fit),
            seen=min(self.seen + length, _MEMORY),
        )


def cross_sections(points: np.ndarray) -> np.ndarray:
    """Return (N, 7, 2) places across a line: for each of its points, three on the road and four beside it."""
    sideways = polyline.unit_vectors(polyline.headings(points) + np.pi / 2)
    return np.asarray(points[:, None] + np.array([0, -1, 1, -4, 4, -7, 7])[:, None] * sideways[:, None])


def fit(values: np.ndarray) -> float:
    """Return the mean evidence on a road less that beside it, from (N, 7) values at its `cross_sections`."""
    return float(values[:, :3].max(axis=1).mean() - values[:, 3:].mean())


def prior_fit(window: EvidenceWindow, points: np.ndarray) -> float:
    """Return the `fit` of a window's evidence to a line of (N, 2) cells."""
    return fit(window.at(cross_sections(points), polyline.headings(points)[:, None]))


def choose_view(
    adaptation: Adaptation, evidence: Evidence, lines: list[np.ndarray], width: float, settings: GuidedSettings
) -> Adaptation:
    """Return the adaptation with the view in which the prior best fits these lines.

    The lines and the road's `width` are in pixels. If the prior fits in no view, the usual scale is taken.
    """
    imagery = evidence.imagery
    present, usual = adaptation.view, PriorView.usual(imagery)
    own = max(usual.scale * 2 ** round(np.log2(width / ROAD_PIXELS / usual.scale)), _FINEST)
    # A ground resolution says more than a width measured on a few roads, unless it is far too coarse for them.
    if imagery.metres_per_pixel and imagery.metres_per_pixel < 2:
        own = float(np.clip(own, usual.scale / 2, usual.scale * 2))
    else:
        usual = PriorView(own)
    starts = np.cumsum([0, *map(polyline.length, lines)])
    count = int(np.clip(starts[-1] / (_PIECE * present.cell), 1, _PIECES))
    middles = (np.arange(count) + 0.5) * starts[-1] / count
    owners = np.searchsorted(starts, middles) - 1

    @cache
    def fit_in(view: PriorView) -> float:
        fits = []
        for owner, middle in zip(owners, (middles - starts[owners]) / view.cell, strict=True):
            points = polyline.resample(view.to_cells(lines[owner]), 2.0, middle - _PIECE / 2, middle + _PIECE / 2)
            corner = (points.min(axis=0) // 8).astype(int) * 8 - 8
            size = (points.max(axis=0) // 8).astype(int) * 8 + 16 - corner
            found = likelihoods(imagery, view, *corner, *size, margin=8, network=evidence.network)
            fits.append(prior_fit(EvidenceWindow(found, corner), points))
        return float(np.mean(fits)) if settings.prior else 0.0

    def merit(view: PriorView) -> float:
        penalty = _OCTAVE_COST * abs(np.log2(view.scale / usual.scale))
        # On little line, some tone may show a hidden road by chance.
        penalty += _TONE_COST * _TONE_CHANGES[view.tone] * (1 + 1 / count)
        score = float(fit_in(view) - penalty)
        return score if view == present else score - _CHANGE_COST

    best = max((PriorView(usual.scale, tone) for tone in Tone), key=merit)
    # One motorway would fit better at a coarser scale, but the streets traced after it would not.
    if fit_in(best) < _FAILING:
        scales = (own, usual.scale * 2**0.5, max(usual.scale / 2**0.5, _FINEST))
        best = max([present, best, *(PriorView(scale, best.tone) for scale in scales)], key=merit)
    enough = settings.good_fit if present == usual and adaptation.seen > _WELL_TRIED else _MASTERED
    if best.tone != Tone.PLAIN and adaptation.proven_fit > enough:
        best = usual  # on a map, another tone shows the contours as roads too, while the learner tells them apart
    elif fit_in(best) < settings.poor_fit:
        # The learner will lead. Even so, it learns more from a tone in which the prior sees a little than nothing.
        faint = max((PriorView(usual.scale, tone) for tone in Tone), key=fit_in)
        best = PriorView(usual.scale, present.tone)
        if count == _PIECES and fit_in(faint) > _LEAST_GAIN + fit_in(best):
            best = faint
    due = _TRIAL_GROWTH * max(adaptation.next_trial, float(starts[-1]) / present.cell)
    if best == present:
        return replace(adaptation, next_trial=due)
    return Adaptation(best.scale, best.tone, fit_in(best), adaptation.learner_fit, seen=count * _PIECE, next_trial=due)
