"""The command `orthoscribe info`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from orthoscribe.cli.options import AreaLayer, Bands, Json, ServiceArea, band_names


def info(
    source: Annotated[str, typer.Argument(metavar="IMAGE|FOLDER|URL|PROJECT|MODEL")],
    area: ServiceArea = None,
    area_layer: AreaLayer = None,
    bands: Bands = None,
    as_json: Json = False,
) -> None:
    """Describe an image, as orthoscribe reads it, a project or a model."""
    from orthoscribe.geo.locations import location_of
    from orthoscribe.jobs.image_summary import describe_image
    from orthoscribe.jobs.model_archive import is_model
    from orthoscribe.jobs.models import load_model
    from orthoscribe.jobs.run.areas import around_area
    from orthoscribe.jobs.segment.ready_made import is_ready_made
    from orthoscribe.project.storage.database import is_project

    if isinstance(path := around_area(location_of(source), area, area_layer), Path) and is_project(path):
        from orthoscribe.project.summary import describe_project  # which brings Numba

        description = describe_project(path)
    elif isinstance(path, Path) and (is_model(path) or (is_ready_made(path) and not path.exists())):
        description = load_model(path).describe()
    else:
        description = describe_image(path, band_names(bands))
    text = "\n".join(f"{name.replace('_', ' '):<18}{_format_value(value)}" for name, value in description.items())
    typer.echo(json.dumps(description) if as_json else text)


def _format_value(value: object) -> str:
    match value:
        case None | []:
            return "none"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.9g}"
        case [str(first), *_] if " " in first:
            return ("\n" + " " * 18).join(map(str, value))
        case list():
            return ", ".join(map(_format_value, value))
        case _:
            return str(value)
