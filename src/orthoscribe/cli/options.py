"""What the commands share."""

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


def band_names(bands: str | None) -> list[str] | None:
    return None if bands is None else bands.split(",")


def note(text: str | None) -> None:
    if text:
        typer.echo(text, err=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def measured(length: float, unit: str) -> str:
    return f"{length:,.0f} {unit}" if length >= 100 else f"{length:.3g} {unit}"
