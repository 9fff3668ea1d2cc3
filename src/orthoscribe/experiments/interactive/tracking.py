"""Section 5 of the first paper: interactive road tracking against NNMA, over eight users."""

from pathlib import Path

from matplotlib.figure import Figure

from orthoscribe.experiments.interactive.road_sets import (
    ActionCount,
    RoadImage,
    Tool,
    TracingWork,
    by_user,
    road_set,
    work_of,
)
from orthoscribe.experiments.interactive.tuning import NNMA, PAPER
from orthoscribe.experiments.options import ExperimentOptions
from orthoscribe.experiments.reporting import Claim, ExperimentReport, Table
from orthoscribe.geo.raster.reading import Raster

_TOOLS = {PAPER: Tool("paper"), NNMA: Tool("nearest")}
_PAPER_EFFICIENCY = {PAPER: "0.70", NNMA: "0.64"}
_PAPER_OFFSET = {PAPER: "1.95", NNMA: "1.85"}  # pixels
_SIMILAR = 0.25  # pixels
_LARGEST_SHOWN = 2000


def reproduce(folder: Path | None, options: ExperimentOptions) -> ExperimentReport:
    """Trace a road set by both methods and compare their efficiency. With no `folder`, one is generated."""
    with road_set(folder, options) as images:
        work = work_of(_TOOLS, images, 2 if options.quick else 8, options)
        figure = _figure(work, images[0])
    tallies = {name: by_user(each) for name, each in work.items()}
    means = {name: ActionCount(*each.mean(axis=0).tolist()) for name, each in tallies.items()}
    leads = tallies[PAPER] - tallies[NNMA]
    return ExperimentReport(
        "Interactive road tracking",
        f"{len(leads)} virtual users each trace {sum(len(image.roads) for image in images)} roads in {len(images)} "
        "image(s). Efficiency is the share of the clicks of careful drawing by hand that is saved. The paper has "
        "another photograph and gives no formula, so its figures are context. The users differ only in their aim: the "
        "interval says how far that matters, and not how far other images would.",
        [
            Table(
                "Means over the users",
                ("Method", "Efficiency", "In the paper", "Offset, px", "In the paper, px", "Actions for 1000 px"),
                [
                    (name, mean.efficiency, _PAPER_EFFICIENCY[name], mean.offset, _PAPER_OFFSET[name], mean.actions)
                    for name, mean in means.items()
                ],
            ),
            Table(
                "Efficiency of each user",
                ("User", *_TOOLS),
                [(user + 1, *(float(each[user, 0]) for each in tallies.values())) for user in range(len(leads))],
            ),
        ],
        [
            Claim.of_lead("It needs fewer interactions than NNMA", leads[:, 0], "more efficient"),
            Claim.that(
                f"The two are about as accurate (within {_SIMILAR} px)",
                abs(leads[:, 1].mean()) <= _SIMILAR,
                f"{means[PAPER].offset:.2f} against {means[NNMA].offset:.2f} px",
            ),
        ],
        figure,
    )


def _figure(work: dict[str, TracingWork], image: RoadImage) -> Figure:
    figure = Figure((15, 5.4), layout="constrained")
    plot, *maps = figure.subplots(1, 3)
    width, height = image.grid.width, image.grid.height
    step = 1 << (max(width, height) // _LARGEST_SHOWN).bit_length()
    with Raster(image.path) as raster:
        photo = raster.read(0, 0, width // step, height // step, step=step).rgb
    for (name, each), axes, marker in zip(work.items(), maps, "os", strict=True):
        efficiencies, offsets, _ = by_user(each).T
        plot.plot(offsets, efficiencies, marker, label=name)
        axes.imshow(photo, extent=(0, width, height, 0))
        for road in each[0][0]:
            axes.plot(*road.points.T, color="yellow", linewidth=1)
            axes.plot(*road.clicks.T, "o", color="white", markeredgecolor="black", markersize=4)
        clicks = sum(len(road.clicks) for road in each[0][0])
        axes.set(
            title=f"{name}: {clicks} clicks on the first image", xticks=[], yticks=[], xlim=(0, width), ylim=(height, 0)
        )
    plot.set(title="Each user; better is up and to the right", xlabel="Mean offset, px", ylabel="Efficiency")
    plot.invert_xaxis()
    plot.legend()
    return figure
