"""Scoring lines, by how much of each side's length lies near the other."""

from collections.abc import Sequence
from pathlib import Path

from orthoscribe.geo.vector.reading import Features
from orthoscribe.jobs.assess.comparison.common_ground import on_common_ground
from orthoscribe.jobs.assess.options import ScoreOptions
from orthoscribe.scores.agreement import Agreement
from orthoscribe.scores.lines import line_agreement


def lines_against_layer(path: Path, reference: Path, limits: Sequence[Features], options: ScoreOptions) -> Agreement:
    """Return the agreement of two files of lines that are both cut to each of the `limits`.

    It is in metres, or in the result's own units if that has no coordinate system.
    """
    ours, theirs = on_common_ground(path, reference, "line", limits, options)
    return line_agreement(ours, theirs, options.tolerance)
