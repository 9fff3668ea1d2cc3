"""Table 1 and figure 4 of the first paper: tracking with each feature alone, and the feature maps."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from orthoscribe.experiments.interactive.road_sets import ActionCount, RoadImage, Tool, by_user, road_set, work_of
from orthoscribe.experiments.options import ExperimentOptions
from orthoscribe.experiments.reporting import Claim, ExperimentReport, Table
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.trace import polyline
from orthoscribe.trace.feature_maps import grey, scale_for
from orthoscribe.trace.profile.features import FEATURES
from orthoscribe.trace.profile.profiles import PROFILE_NAMES
from orthoscribe.trace.road_width import RoadMeasurer

_MIX, _OURS = "intensity: 1.0 across, 0.2 along", "the mix that `paper` ships with"
_TOOLS = {name: Tool("paper", {name: 1}) for name in PROFILE_NAMES} | {
    _MIX: Tool("paper", {"intensity_across": 1, "intensity_along": 0.2}),
    _OURS: Tool("paper"),
}
_EFFICIENCIES = ("0.775", "0.737", "0.690", "0.633", "0.773", "0.755", "0.520", "0.480", "0.794", None)  # the paper's
_OFFSETS = ("2.05", "2.09", "2.51", "2.70", "1.83", "1.79", "2.49", "2.38", "2.13", None)
_SIDE, _MARGIN = 256, 128


def reproduce(folder: Path | None, options: ExperimentOptions) -> ExperimentReport:
    """Trace a road set with each feature alone and report the efficiency. With no `folder`, one is generated."""
    with road_set(folder, options) as images:
        work = work_of(_TOOLS, images, 1 if options.quick else 3, options)
        figure = _figure(images[0])
    means = {name: ActionCount(*by_user(each).mean(axis=0).tolist()) for name, each in work.items()}
    rows = [
        (name, mean.efficiency, their_efficiency, mean.offset, their_offset, mean.actions)
        for (name, mean), their_efficiency, their_offset in zip(means.items(), _EFFICIENCIES, _OFFSETS, strict=True)
    ]
    return ExperimentReport(
        "Features for road tracking",
        f"{len(work[_MIX])} virtual user(s) trace the roads of {len(images)} image(s) by the method `paper`. Its other "
        "settings stay as they were tuned for its own mix. Efficiency is the share of the clicks of careful drawing by "
        "hand that is saved. The paper has another photograph and gives no formula, so compare only the order.",
        [
            Table(
                "Table 1",
                ("Features", "Efficiency", "In the paper", "Offset, px", "In the paper, px", "Actions for 1000 px"),
                rows,
            )
        ],
        _claims(means),
        figure,
    )


def _claims(means: dict[str, ActionCount]) -> list[Claim]:
    efficiency = {name: mean.efficiency for name, mean in means.items()}
    leads = {name: efficiency[f"{name}_across"] - efficiency[f"{name}_along"] for name in FEATURES}
    across = {name: efficiency[f"{name}_across"] for name in FEATURES}
    offsets = {name: means[f"{name}_across"].offset for name in FEATURES}
    best = max(PROFILE_NAMES, key=efficiency.__getitem__)

    def listed(values: dict[str, float]) -> str:
        return ", ".join(f"{name} {value:.3f}" for name, value in values.items())

    return [
        Claim.that(
            "Each feature does better across the road than along it", min(leads.values()) > 0, f"by: {listed(leads)}"
        ),
        Claim.that(
            "Intensity and direction are more efficient than gradient and saliency",
            min(across["intensity"], across["direction"]) > max(across["gradient"], across["saliency"]),
            f"across: {listed(across)}",
        ),
        Claim.that(
            "Direction is the most accurate", offsets["direction"] == min(offsets.values()), f"px: {listed(offsets)}"
        ),
        Claim.that(
            "The 1.0 / 0.2 mix is more efficient than any one feature",
            efficiency[_MIX] > efficiency[best],
            f"{efficiency[_MIX]:.3f} against {efficiency[best]:.3f} for {best}",
        ),
    ]


def _figure(image: RoadImage) -> Figure:
    """Around the middle of the longest road, at the scale at which the tracker sees it."""
    with Raster(image.path) as raster:
        plane = Plane(raster)
        road = plane.frame.from_pixels(max(image.roads, key=polyline.length))
        scale = scale_for(RoadMeasurer(plane)(road).width)
        middle = polyline.points_at(road, polyline.length(road) / 2) / scale
        left, top = np.clip(middle - _SIDE / 2, 0, np.maximum(plane.size / scale - _SIDE, 0)).astype(int).tolist()
        rgb, _ = plane.read(left - _MARGIN, top - _MARGIN, _SIDE + 2 * _MARGIN, _SIDE + 2 * _MARGIN, scale)
    maps = {"photograph": rgb} | {name: feature.compute(grey(rgb)) for name, feature in FEATURES.items()}
    figure = Figure((15, 3.4), layout="constrained")
    for axes, (name, values) in zip(figure.subplots(1, len(maps)), maps.items(), strict=True):
        axes.imshow(values[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN], cmap="gray")
        axes.set(title=name.capitalize(), xticks=[], yticks=[])
    return figure
