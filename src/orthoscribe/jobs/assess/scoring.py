"""A result set against a reference: masks, objects or lines, or the points of a sample."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.vector.reading import holds_points
from orthoscribe.jobs.assess.comparison.comparison import Comparison
from orthoscribe.jobs.assess.options import ScoreOptions
from orthoscribe.jobs.assess.samples.accuracy import accuracy_statement
from orthoscribe.jobs.assess.samples.sample_csv import is_sample_csv


def score(
    result: str | PathLike[str],
    reference: str | PathLike[str],
    *,
    area: str | PathLike[str] | None = None,
    layer: str | None = None,
    area_layer: str | None = None,
    class_field: str | None = None,
    classes: str | PathLike[str] | Mapping[Any, Any] | None = None,
    tolerance: float = 5.0,
    later: str | PathLike[str] | None = None,
) -> dict[str, Any]:
    """Return figures for each of "masks", "objects" and "lines" that the result holds, and the stems "left_out".

    `result` is a file or a folder, as `segment` and `roads` write them. `reference` is like the labels for `teach`,
    or lines. `area` limits masks and objects to some plots. Lines agree within `tolerance` metres, or pixels.
    A result of several classes is scored by class, and `class_field` and `classes` say which the reference has.

    If `reference` is the answered points of `sample`, it gives a "statement" on the masks, or their change to `later`.
    """
    options = ScoreOptions(
        area=Path(area) if area else None,
        layer=layer,
        area_layer=area_layer,
        class_field=class_field,
        classes=classes,
        tolerance=tolerance,
        later=Path(later) if later else None,
    )
    result, reference = Path(result), Path(reference)
    if not result.exists():
        raise LabelError(f"{result} does not exist.")
    if is_sample_csv(reference) or holds_points(reference, options.layer):
        if options.area:
            raise UsageError("A sample speaks for the whole of its mask, so it takes no --area.")
        if class_field is not None or classes is not None:
            raise UsageError("A sample's classes are those of its mask, so it takes no --class-field or --classes.")
        return {"statement": accuracy_statement(result, reference, options), "left_out": []}
    if options.later:
        raise UsageError(f"Change is scored against the points of `orthoscribe sample`, and {reference} has none.")
    return Comparison(result, reference, options).run()
