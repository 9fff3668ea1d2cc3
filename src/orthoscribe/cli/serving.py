"""Running the app from a terminal."""

import threading
import webbrowser
from contextlib import suppress

import typer

from orthoscribe.app.server import Server
from orthoscribe.cli.options import note
from orthoscribe.jobs.export import georeferencing_note
from orthoscribe.project.project import Project


def serve(project: Project, port: int, *, browser: bool, first_click: list[float] | None = None) -> None:
    with project, suppress(KeyboardInterrupt):
        server = Server(project, port, first_click)
        note(georeferencing_note(project.image.grid))
        note(f"Every action is saved to {project.path}. Press Ctrl-C to stop.")
        typer.echo(server.url)
        if browser:
            threading.Thread(target=webbrowser.open, args=[server.launch_url], daemon=True).start()
        server.run()
