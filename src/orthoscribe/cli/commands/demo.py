"""The command `orthoscribe demo`."""

from pathlib import Path
from typing import Annotated

import typer

from orthoscribe.cli.importing import lasting_imports
from orthoscribe.cli.options import NoBrowser, Port
from orthoscribe.cli.output import note


def demo(
    folder: Annotated[
        Path | None,
        typer.Option(show_default="your application data", help="Where the scene and its project are kept."),
    ] = None,
    port: Port = 0,
    no_browser: NoBrowser = False,
) -> None:
    """Try the app on a generated scene."""
    note("Preparing the demo...")
    with lasting_imports():
        from orthoscribe.cli.serving import serve
    from orthoscribe.jobs.roads.demo import prepare_demo
    from orthoscribe.project.project import Project

    image, first_click = prepare_demo(folder or Path(typer.get_app_dir("orthoscribe"), "demo"))
    serve(Project(image), port, browser=not no_browser, first_click=first_click)
