"""From images with a road layer to a road model."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from orthoscribe.errors import LabelError, UsageError
from orthoscribe.jobs.roads.model import RoadModel
from orthoscribe.jobs.teach.options import TeachOptions
from orthoscribe.jobs.teach.roads import repair
from orthoscribe.jobs.teach.roads.layer import MappedImage, mapped_images
from orthoscribe.jobs.teach.roads.patches import Patch, choose_patches
from orthoscribe.pretrained.road_tuning import DETAIL, RoadPhoto, Schedule, tuned_weights
from orthoscribe.trace.guided.prior import CELL

_MOST_PIXELS = {"low": 8e6, "normal": 20e6, "high": 80e6}  # that the network is shown in all
_FEWEST_PIXELS = 4e6
_MOST_PASSES, _FEWEST_PASSES = 20, 4  # over the known ground
_SHORTEST_LAYER = 100  # cells
_NOTABLE_SHIFT, _NOTABLE_GAP, _POORLY_SEEN = 2.0, 0.1, 0.5  # metres, and two shares of the roads


def teach_roads(images: Any, labels: Any, options: TeachOptions, progress: Callable[[str, float], None]) -> RoadModel:
    """Teach a road model from the files of images and of their lines, which are given as to `teach`."""
    if options.height is not None:
        raise UsageError("The labels are lines, and a road model uses no heights. Leave out --height.")
    if options.class_field or options.classes or options.background is not None:
        raise UsageError("The labels are lines, and a road model has no classes. Leave out the options for those.")
    notes: list[str] = []
    model = fit_road_model(list(mapped_images(images, labels, options, notes)), options.effort, options.seed, progress)
    model.summary["notes"][:0] = notes
    return model


def fit_road_model(
    images: Sequence[MappedImage], effort: str, seed: int, progress: Callable[[str, float], None]
) -> RoadModel:
    """Tune the road network to the lines on these images. Too little line raises `LabelError`.

    `progress` is told the name of the stage and each share of the work as it is done.
    """

    def stage(name: str, part: float) -> Callable[[float], None]:
        return lambda share: progress(name, part * share)

    most = _MOST_PIXELS[effort]
    with threadpool_limits(1, "blas"):  # more threads only spin, and would change the last bits
        patches, share = choose_patches(
            images, most / _FEWEST_PASSES / CELL**2, np.random.default_rng(seed), stage("Reading the images", 0.1)
        )
        length = sum(len(repair.stations(patch)[0]) for patch in patches)
        if length < _SHORTEST_LAYER:
            raise LabelError(
                "There is too little to learn from: a road model needs at least 200 m of lines on the images' data, "
                "and within the area if one is given."
            )
        patches, shifts = repair.aligned(patches)
        weights, completeness = repair.cell_weights(patches)
        seen = repair.share_seen(patches, [patch.evidence for patch in patches])
        schedule = _schedule(sum(int(patch.known.sum()) for patch in patches), length, seen, most)
        tuned = tuned_weights(list(map(_photo, patches, weights)), schedule, seed, stage("Learning the roads", 0.87))
        model = RoadModel(tuned, {})
        progress("Checking the model", 0.03)
        model.summary = {"effort": effort, **_figures(patches, shifts, completeness, seen, model)}
    model.summary["notes"] = _notes(model.summary, share)
    return model


def _schedule(known: int, length: int, seen: float, most_pixels: float) -> Schedule:
    """Plan for so many cells of known ground and of line, of which the network has `seen` a share.

    The less it sees, the more it has to change. Where it sees well, a short layer would do more harm than good if all
    that it taught were kept.
    """
    familiarity = np.interp(seen, (0.15, 0.4), (0, 1))
    return Schedule(
        pixels=min(max(_MOST_PASSES * CELL**2 * known, _FEWEST_PIXELS), most_pixels),
        rate=float(np.interp(familiarity, (0, 1), (0.004, 0.001))),
        kept=float(1 - familiarity * np.interp(length, (1000, 8000), (0.55, 0))),
    )


def _photo(patch: Patch, weight: np.ndarray) -> RoadPhoto:
    fine = CELL * DETAIL
    lines = [line * fine - patch.rgb_corner for line in patch.lines]
    coarse = [np.vstack([line[:-1:2], line[-1]]) for line in lines]
    segments = np.vstack([np.empty((0, 2, 2)), *(np.stack([line[:-1], line[1:]], axis=1) for line in coarse)])
    to_fine = np.column_stack([fine * np.eye(2), fine / 2 - 0.5 - patch.rgb_corner])
    return RoadPhoto(
        patch.rgb, segments, cv2.warpAffine(weight, to_fine, patch.rgb.shape[1::-1], flags=cv2.INTER_NEAREST)
    )


def _figures(
    patches: list[Patch], shifts: np.ndarray, completeness: float, seen: float, model: RoadModel
) -> dict[str, Any]:
    """They name no file, since models are passed around. A pixel of unknown size counts as a metre."""
    metres = np.array([patch.image.plane.metres_per_pixel or 1.0 for patch in patches])
    cells = metres * [patch.view.cell for patch in patches]
    lengths = cells * [len(repair.stations(patch)[0]) for patch in patches]
    after = []
    for patch in patches:
        with patch.image.plane.image:
            after.append(patch.seen_by(model.network))
    return {
        "metres_per_pixel": float(f"{np.median(metres):.4g}"),
        "length_km": round(float(lengths.sum()) / 1000, 2),
        "offset_m": round(float(np.average(cells * np.hypot(*shifts.T), weights=lengths)), 1),
        "completeness": round(completeness, 2),
        "seen_before": round(seen, 2),
        "seen_after": round(repair.share_seen(patches, after), 2),
    }


def _notes(figures: dict[str, Any], share: float) -> list[str]:
    notes = []
    if figures["offset_m"] >= _NOTABLE_SHIFT:
        notes.append(f"The lines lie about {figures['offset_m']:.0f} m off the roads, and were taught where those are.")
    if (missing := 1 - figures["completeness"]) >= _NOTABLE_GAP:
        notes.append(f"About {missing:.0%} of the roads among the lines seem to be missing, and were not taught.")
    if figures["seen_after"] < _POORLY_SEEN:
        notes.append("The model finds few of the lines. Check that they are roads, and lie on those of these images.")
    if share < 1:
        notes.append(f"There were more lines than this effort needs, so about {share:.0%} of them were used.")
    return notes
