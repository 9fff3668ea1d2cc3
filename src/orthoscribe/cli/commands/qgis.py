"""The command `orthoscribe qgis`."""

from pathlib import Path
from typing import Annotated

import typer

from orthoscribe.cli.options import Overwrite
from orthoscribe.errors import UsageError


def qgis(
    profile: Annotated[
        Path | None, typer.Option(metavar="FOLDER", show_default="QGIS's default one", help="A QGIS profile.")
    ] = None,
    archive: Annotated[
        Path | None, typer.Option("--zip", metavar="FILE", help="Write the plug-in as a zip, and install nothing.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Install the plug-in into QGIS, and tell it where this orthoscribe is."""
    from orthoscribe.cli import qgis_profiles

    if archive and profile:
        raise UsageError("Give --profile to install the plug-in or --zip to pack it, but not both.")
    if archive:
        qgis_profiles.write_zip(archive, overwrite=overwrite)
        typer.echo(f"Wrote {archive}")
        return
    for folder in [profile] if profile else qgis_profiles.default_profiles():
        typer.echo(f"Installed the plug-in in {qgis_profiles.install(folder)}")
    typer.echo("Start QGIS anew. The tools are on the orthoscribe toolbar, and in the Processing Toolbox.")
