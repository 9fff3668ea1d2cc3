"""The options that commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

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
JobArea = Annotated[
    Path | None,
    typer.Option("--area", help="Polygons, such as a town's border: work only within them. A service needs that."),
]
ServiceArea = Annotated[
    Path | None, typer.Option("--area", help="For a web service: polygons around the ground to open.")
]
AreaLayer = Annotated[str | None, typer.Option(help="Which layer of --area, if it has several.")]
Layer = Annotated[str | None, typer.Option(help="Which layer of the vector file, if it has several.")]
Height = Annotated[Path | None, typer.Option(help="A canopy height model: a file or a folder, on any grid.")]
Later = Annotated[Path | None, typer.Option(help="The mask, or folder, of a later year: for change.")]
Zones = Annotated[Path | None, typer.Option(help="Polygons, such as wards: report on each.")]
ZoneName = Annotated[str | None, typer.Option(help="The field that names the zones.")]
ZoneLayer = Annotated[str | None, typer.Option(help="Which layer of --zones, if it has several.")]
ReportFolder = Annotated[Path, typer.Option("--output", "-o", help="A folder for the report.")]
ClassName = Annotated[
    str | None, typer.Option("--class", metavar="NAME", help="One of several classes, or a name for a single target.")
]
ClassField = Annotated[str | None, typer.Option(metavar="NAME", help="The field that has each polygon's class.")]
PolygonLayer = Annotated[str | None, typer.Option(help="Which layer of the polygons' file, if it has several.")]
Points = Annotated[Path | None, typer.Option(help="An answered sample, to correct the figures by.")]
Title = Annotated[str | None, typer.Option(help="The title of the page.")]
Date = Annotated[str | None, typer.Option(help="When the photos were taken, for the page.")]
Photos = Annotated[str | None, typer.Option(help="The photo, or folder, that the map was made from.")]
Source = Annotated[str, typer.Argument(metavar="IMAGE|FOLDER|URL")]
Workers = Annotated[int | None, typer.Option(min=1, show_default="one for each core", help="How many work at once.")]
Scheduler = Annotated[str | None, typer.Option(help="The address of a Dask scheduler, to use its workers.")]


class Effort(StrEnum):
    """The levels that --effort takes."""

    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"


def band_names(bands: str | None) -> list[str] | None:
    """Return the names in a value of --bands, or None if it was not given."""
    return None if bands is None else bands.split(",")
