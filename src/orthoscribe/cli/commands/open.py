"""The command `orthoscribe open`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from orthoscribe.cli.importing import lasting_imports
from orthoscribe.cli.options import AreaLayer, Bands, Height, NoBrowser, Port, ServiceArea, band_names
from orthoscribe.errors import MissingAddressError, MissingImageError


def open_in_app(
    source: Annotated[
        str, typer.Argument(metavar="IMAGE|FOLDER|URL|PROJECT", help="A folder of tiles opens as one image.")
    ],
    project: Annotated[
        Path | None, typer.Option(show_default="IMAGE.orthoscribe", help="Where the work is kept.")
    ] = None,
    area: ServiceArea = None,
    area_layer: AreaLayer = None,
    method: Annotated[str, typer.Option(help="How to trace: default, paper or nearest.")] = "default",
    model: Annotated[
        Path | None, typer.Option(help="A road model or a model of areas; or trees, buildings or landcover.")
    ] = None,
    height: Height = None,
    points: Annotated[Path | None, typer.Option(help="A sample's points, to answer.")] = None,
    later: Annotated[str | None, typer.Option(help="For a sample of change: the later image, folder or URL.")] = None,
    bands: Bands = None,
    port: Port = 0,
    no_browser: NoBrowser = False,
) -> None:
    """Trace, edit and teach on an image, in the browser."""
    with lasting_imports():
        from orthoscribe.cli.serving import serve
    from orthoscribe.geo.locations import location_of
    from orthoscribe.jobs.run.areas import around_area
    from orthoscribe.project import checking, linked_rasters
    from orthoscribe.project.project import Project

    image = around_area(location_of(source), area, area_layer)
    try:
        opened = Project(image, project, method=method, bands=band_names(bands))
    except MissingImageError as error:
        if not sys.stdin.isatty():
            raise
        if isinstance(error, MissingAddressError):
            answer = typer.prompt(f"Paste the address of the imagery of {source}", hide_input=True, err=True)
        else:
            answer = typer.prompt(f"The image of {source} has moved. Where is it now?", err=True)
        image = location_of(answer.strip(" '\"")).expanduser()
        opened = Project(image, Path(source), method=method, bands=band_names(bands))
    with opened:
        if height:
            linked_rasters.attach(opened.journal, "heights", height)
        if model:
            from orthoscribe.project.any_model import load_any_model

            load_any_model(opened, model)
        if later:
            linked_rasters.attach(opened.journal, "later image", location_of(later))
        if points:
            checking.load_points(opened.journal, points)
        serve(opened, port, browser=not no_browser)
