"""The command `orthoscribe open`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from orthoscribe.cli.options import Bands, Height, NoBrowser, Port, band_names
from orthoscribe.errors import MissingImageError, UsageError


def open_in_app(
    source: Annotated[
        Path, typer.Argument(metavar="IMAGE|FOLDER|PROJECT", help="A folder of tiles opens as one image.")
    ],
    project: Annotated[
        Path | None, typer.Option(show_default="IMAGE.orthoscribe", help="Where the work is kept.")
    ] = None,
    method: Annotated[str, typer.Option(help="How to trace: default, paper or nearest.")] = "default",
    model: Annotated[
        Path | None, typer.Option(help="A road model or a model of areas; or trees, buildings or landcover.")
    ] = None,
    height: Height = None,
    points: Annotated[Path | None, typer.Option(help="A sample's points, to answer.")] = None,
    later: Annotated[Path | None, typer.Option(help="For a sample of change: the later image, or folder.")] = None,
    bands: Bands = None,
    port: Port = 0,
    no_browser: NoBrowser = False,
) -> None:
    """Trace, edit and teach on an image, in the browser."""
    from orthoscribe.cli.serving import serve
    from orthoscribe.project import checking, linked_rasters
    from orthoscribe.project.project import Project

    if source.as_posix().lower().startswith(("http:/", "https:/")):
        raise UsageError("The app works on local files. Download the image, or wrap its URL with gdalbuildvrt.")
    try:
        opened = Project(source, project, method=method, bands=band_names(bands))
    except MissingImageError:
        if not sys.stdin.isatty():
            raise
        answer = typer.prompt(f"The image of {source} has moved. Where is it now?", err=True)
        opened = Project(Path(answer.strip(" '\"")).expanduser(), source, method=method, bands=band_names(bands))
    with opened:
        if height:
            linked_rasters.attach(opened.journal, "heights", height)
        if model:
            from orthoscribe.project.any_model import load_any_model

            load_any_model(opened, model)
        if later:
            linked_rasters.attach(opened.journal, "later image", later)
        if points:
            checking.load_points(opened.journal, points)
        serve(opened, port, browser=not no_browser)
