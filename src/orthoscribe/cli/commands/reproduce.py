"""The command `orthoscribe reproduce`."""

import json
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orthoscribe.cli.options import Area, Json, Overwrite
from orthoscribe.cli.output import note, progress_bar
from orthoscribe.errors import UsageError

if TYPE_CHECKING:
    from orthoscribe.experiments.options import ExperimentOptions
    from orthoscribe.experiments.reporting import ExperimentReport

reproduce = typer.Typer(no_args_is_help=True, help="Run the papers' experiments, and check their claims.")

_RESULTS = Path("reproduced")
Output = Annotated[Path, typer.Option("--output", "-o", help="The folder for NAME.md and NAME.png.")]
Seed = Annotated[int, typer.Option(min=0, max=1_000_000, help="The same seed and inputs give the same results.")]
Quick = Annotated[bool, typer.Option("--quick", help="A small form, which takes seconds and proves nothing.")]
RoadSet = Annotated[
    Path | None,
    typer.Argument(metavar="[SET]", show_default="generated scenes", help="A folder of images/ and labels/."),
]


@reproduce.command()
def streams(
    output: Output = _RESULTS, seed: Seed = 0, quick: Quick = False, overwrite: Overwrite = False, as_json: Json = False
) -> None:
    """The online learner against NNMA on drifting series, and against River on real streams."""
    _require_matplotlib()
    from orthoscribe.experiments.interactive import streams

    _run(streams.reproduce, output / "streams", seed, quick, overwrite, as_json)


@reproduce.command()
def tracking(
    roads: RoadSet = None,
    output: Output = _RESULTS,
    seed: Seed = 0,
    quick: Quick = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Road tracking against NNMA, over eight virtual users."""
    _require_matplotlib()
    from orthoscribe.experiments.interactive import tracking

    _run(lambda running: tracking.reproduce(roads, running), output / "tracking", seed, quick, overwrite, as_json)


@reproduce.command()
def features(
    roads: RoadSet = None,
    output: Output = _RESULTS,
    seed: Seed = 0,
    quick: Quick = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Road tracking with each of the eight features, and the feature maps."""
    _require_matplotlib()
    from orthoscribe.experiments.interactive import features

    _run(lambda running: features.reproduce(roads, running), output / "features", seed, quick, overwrite, as_json)


@reproduce.command()
def leveraging(
    images: Annotated[Path | None, typer.Argument(show_default="generated scenes", help="As for teach.")] = None,
    labels: Annotated[Path | None, typer.Argument(help="As for teach.")] = None,
    area: Area = None,
    output: Output = _RESULTS,
    seed: Seed = 0,
    quick: Quick = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """ResLev, SquareLev.R and ValueLev round by round, leaving one image out; and Friedman's problems."""
    _require_matplotlib()
    from orthoscribe.experiments.leveraging import policies

    if (images or area) and not labels:
        raise UsageError("Give both IMAGES and LABELS, or neither for generated scenes.")
    _run(
        lambda running: policies.reproduce(images, labels, running, area),
        output / "leveraging",
        seed,
        quick,
        overwrite,
        as_json,
    )


def _require_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise UsageError('`reproduce` draws its figures with Matplotlib. Install the extra: pip install ".[reproduce]"')


def _run(
    experiment: "Callable[[ExperimentOptions], ExperimentReport]",
    stem: Path,
    seed: int,
    quick: bool,
    overwrite: bool,
    as_json: bool,
) -> None:
    from orthoscribe.experiments.options import ExperimentOptions
    from orthoscribe.jobs.run.outputs import reserve_outputs

    text, picture = stem.with_suffix(".md"), stem.with_suffix(".png")
    with reserve_outputs([text, picture], [], overwrite=overwrite):
        with progress_bar("Starting") as advance:
            report = experiment(ExperimentOptions(seed, quick, advance))
        if quick:
            report.notes.append("This is the quick form: its figures and verdicts mean little.")
        typer.echo(json.dumps(report.as_json()) if as_json else report.markdown())
        report.write(text, picture)
    note(f"Wrote {text} and {picture}")
