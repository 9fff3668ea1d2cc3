import json
from pathlib import Path
from typing import Annotated

import typer

from orthoscribe.cli.options import Bands, Json, band_names


def info(
    path: Annotated[Path, typer.Argument(metavar="IMAGE|FOLDER|PROJECT")], bands: Bands = None, as_json: Json = False
) -> None:
    """Describe an image, as orthoscribe reads it, or a project."""
    from orthoscribe.jobs.image_summary import describe_image
    from orthoscribe.project.database import is_project
    from orthoscribe.project.summary import describe_project

    facts = describe_project(path) if is_project(path) else describe_image(path, band_names(bands))
    text = "\n".join(f"{name.replace('_', ' '):<18}{_worded(value)}" for name, value in facts.items())
    typer.echo(json.dumps(facts) if as_json else text)


def _worded(value: object) -> str:
    match value:
        case None:
            return "none"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.9g}"
        case list():
            return ", ".join(map(_worded, value))
        case _:
            return str(value)
