"""Which classes a result has, and how its reference is read as those."""

from pathlib import Path

from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.vector.reading import kind_in, layer_named, read_fields
from orthoscribe.jobs.assess.options import ScoreOptions
from orthoscribe.jobs.assess.result_files import legend_of_masks
from orthoscribe.jobs.labels.class_key import ONE_TARGET, ClassKey
from orthoscribe.jobs.labels.class_names import BACKGROUND, UNLABELLED_NAMES, folded, read_class_names
from orthoscribe.legend import Legend

PICKING_ONE = 'Give --classes a file that names the one to score, and calls the others "background".'


def reference_key(legend: Legend, options: ScoreOptions) -> ClassKey:
    """Return the key by which the reference is read, for a result with this legend.

    For a single target, the options may pick one of the reference's classes. If they leave several, that is refused.
    """
    if legend.several:
        return ClassKey.of(legend, classes=options.classes, class_field=options.class_field)
    if options.classes is None and options.class_field is None:
        return ONE_TARGET
    names = {} if options.classes is None else read_class_names(options.classes)
    picked = set(map(folded, names.values())) - {BACKGROUND, *UNLABELLED_NAMES}
    if len(picked) != 1:
        raise UsageError(f"The result has no legend of classes, so it is a single target. {PICKING_ONE}")
    return ClassKey(Legend.of({1: picked.pop()}, background=True), names, options.class_field)


def mask_with_classes_of(layer: Path) -> Path | None:
    """Return the mask that lies beside a layer and has its several classes, or None if the layer has just one.

    A layer of several classes that `segment` wrote raises `LabelError` without its mask, which has their values.
    """
    if kind_in(layer) != "polygon":
        return None
    _, _, fields, _ = read_fields(layer, layer_named(layer, "polygon", None, "--layer"))
    if "class" not in fields.column_names:
        return None
    mask = layer.with_suffix(".tif")
    if mask.is_file() and legend_of_masks([mask]).several:
        return mask
    if "confidence" in fields.column_names and len(fields["class"].unique()) > 1:
        raise LabelError(
            f"{layer} has several classes, and their legend is in its mask. Put that beside it as {mask.name}, or "
            "score the whole folder that `segment` wrote."
        )
    return None
