"""What the commands share."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from orthoscribe.errors import OrthoscribeError, PartlyDoneError

Result = TypeVar("Result")
Port = Annotated[int, typer.Option(min=0, max=65535, show_default="any free one", help="The port to listen on.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the address.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
Bands = Annotated[
    str | None,
    typer.Option(help="Name each band in order, where the file's tags are wrong: blue,green,red,nir for example."),
]
PixelSize = Annotated[float | None, typer.Option(help="In metres, for an image that does not state it.")]
Area = Annotated[Path | None, typer.Option(help="Polygons of the plots in which every object is labelled.")]
AreaLayer = Annotated[str | None, typer.Option(help="Which layer of --area, if it has several.")]
Layer = Annotated[str | None, typer.Option(help="Which layer of the vector file, if it has several.")]
Height = Annotated[Path | None, typer.Option(help="A canopy height model: a file or a folder, on any grid.")]
Later = Annotated[Path | None, typer.Option(help="The mask, or folder, of a later year: for change.")]
Source = Annotated[str, typer.Argument(metavar="IMAGE|FOLDER|URL")]
Workers = Annotated[int | None, typer.Option(min=1, show_default="one for each core", help="How many work at once.")]
Scheduler = Annotated[str | None, typer.Option(help="The address of a Dask scheduler, to use its workers.")]


class Effort(StrEnum):
    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Gives a function of the share just done, and perhaps a new title. Without a terminal, only new titles show."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(title, total=1)

        def advance(share: float, title: str | None = None) -> None:
            if not console.is_terminal and title != progress.tasks[0].description:
                note(title)
            progress.update(task, advance=share, description=title)

        yield advance


def unattended(
    title: str, output: Path, run: Callable[[Callable[..., None]], Result], show: Callable[[Result], None]
) -> None:
    """Run a job with a progress bar, and show what it did, even if some files failed."""
    try:
        with progress_bar(title) as advance:
            result = run(advance)
    except PartlyDoneError as error:
        show(error.result)
        raise
    except (KeyboardInterrupt, OrthoscribeError):
        from orthoscribe.jobs.unfinished import Unfinished

        if os.path.isdir(folder := Unfinished.of(output, is_folder=os.path.isdir(output)).folder):  # noqa: PTH112
            note(f"The work so far is in {folder}. The same command resumes it.")
        raise
    show(result)


def band_names(bands: str | None) -> list[str] | None:
    return None if bands is None else bands.split(",")


def note(text: str | None) -> None:
    if text:
        typer.echo(text, err=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def measured(length: float, unit: str) -> str:
    return f"{length:,.0f} {unit}" if length >= 100 else f"{length:.3g} {unit}"
