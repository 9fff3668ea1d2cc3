"""Progress, notes and the wording of numbers."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import typer

from orthoscribe.errors import OrthoscribeError, PartlyDoneError

Result = TypeVar("Result")
progress_as_lines = False  # for a program that runs the command and shows a bar of its own


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Yield a function that takes the share of the work just done, and perhaps a new title.

    Without a terminal there is no bar, and only new titles are printed.
    """
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(title, total=1)

        def advance(share: float, title: str | None = None) -> None:
            if not console.is_terminal and title != progress.tasks[0].description:
                note(title)
            progress.update(task, advance=share, description=title)
            if progress_as_lines:
                note(f"progress {progress.tasks[0].completed:.4f}")

        yield advance


def run_batch(
    title: str, output: Path, run: Callable[[Callable[..., None]], Result], show: Callable[[Result], None]
) -> None:
    """Run a job with a progress bar, and show what it did, even if some files failed."""
    try:
        with progress_bar(title) as advance:
            result = run(advance)
    except PartlyDoneError as error:
        show(error.result)
        raise
    except (KeyboardInterrupt, OrthoscribeError) as error:
        from orthoscribe.jobs.run.checkpoints import WorkFolder
        from orthoscribe.jobs.run.locks import OutputInUseError

        folder = WorkFolder.of(output, is_folder=os.path.isdir(output)).folder  # noqa: PTH112
        if os.path.isdir(folder) and not isinstance(error, OutputInUseError):  # noqa: PTH112
            note(f"The work so far is in {folder}. The same command resumes it.")
        raise
    show(result)


def note(text: str | None) -> None:
    """Print a remark to the standard error, unless it is None or empty."""
    if text:
        typer.echo(text, err=True)


def show_road_model(summary: dict[str, Any], output: Path, *, as_json: bool) -> None:
    """Print the notes and the figures of a road model that was just taught and written."""
    for text in summary["notes"]:
        note(text)
    text = (
        f"Taught on {summary['length_km']:g} km of roads. The model sees {summary['seen_after']:.0%} of them, "
        f"and the untaught network {summary['seen_before']:.0%}.\nWrote {output}"
    )
    typer.echo(json.dumps({"model": str(output), **summary}) if as_json else text)


def format_count(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 road" or "1,200 roads"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_length(length: float, unit: str) -> str:
    """Return a length with its unit, in whole units from 100 on and to three figures below that."""
    return f"{length:,.0f} {unit}" if length >= 100 else f"{length:.3g} {unit}"
