"""The `orthoscribe` command."""

import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from orthoscribe import __version__
from orthoscribe.cli.commands.change import change
from orthoscribe.cli.commands.cover import cover
from orthoscribe.cli.commands.demo import demo
from orthoscribe.cli.commands.export import export
from orthoscribe.cli.commands.info import info
from orthoscribe.cli.commands.open import open_in_app
from orthoscribe.cli.commands.qgis import qgis
from orthoscribe.cli.commands.reproduce import reproduce
from orthoscribe.cli.commands.roads import roads
from orthoscribe.cli.commands.sample import sample
from orthoscribe.cli.commands.score import score
from orthoscribe.cli.commands.segment import segment
from orthoscribe.cli.commands.teach import teach
from orthoscribe.cli.importing import lasting_imports
from orthoscribe.cli.options import NoBrowser, Port
from orthoscribe.errors import OrthoscribeError, UsageError
from orthoscribe.geo.locations import without_addresses


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """A complaint about a misplaced argument quotes it, and it may be an address with a key."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            if isinstance(getattr(error, "message", None), str):
                vars(error)["message"] = without_addresses(vars(error)["message"])
            raise


commands = typer.Typer(cls=_Commands, add_completion=False, pretty_exceptions_enable=False)
commands.command("demo")(demo)
commands.command("open")(open_in_app)
commands.command("export")(export)
commands.command("roads")(roads)
commands.command("teach")(teach)
commands.command("segment")(segment)
commands.command("cover")(cover)
commands.command("change")(change)
commands.command("sample")(sample)
commands.command("score")(score)
commands.command("info")(info)
commands.command("qgis")(qgis)
commands.add_typer(reproduce, name="reproduce")


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"orthoscribe {__version__}")
        raise typer.Exit


@commands.callback(invoke_without_command=True)
def _orthoscribe(
    context: typer.Context,
    port: Port = 0,
    no_browser: NoBrowser = False,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Turn aerial images into map data. With no command, start the app on a page that opens an image."""
    if context.invoked_subcommand is None:
        with lasting_imports():
            from orthoscribe.cli.serving import serve

        serve(None, port, browser=not no_browser)
    elif port or no_browser:
        raise UsageError(f"Give --port and --no-browser after '{context.invoked_subcommand}', not before it.")


def main() -> None:
    """Run the command line. A deliberate error is printed as one message, and the exit status is then 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, redirected output cannot hold every letter of a name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        commands(prog_name="orthoscribe")
    except OrthoscribeError as error:
        typer.echo(f"Error: {without_addresses(str(error))}", err=True)
        sys.exit(2)
