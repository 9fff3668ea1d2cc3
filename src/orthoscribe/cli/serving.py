"""Running the app from a terminal."""

import sys
import threading
import webbrowser
from contextlib import nullcontext, suppress
from pathlib import Path

import typer

from orthoscribe.app.server import Server
from orthoscribe.cli.output import note
from orthoscribe.jobs.roads.export import georeferencing_note
from orthoscribe.project.project import Project


def serve(project: Project | None, port: int, *, browser: bool, first_click: tuple[float, float] | None = None) -> None:
    """Serve the app until Ctrl-C, and then close the project. Without a project it opens on the start page.

    Port 0 is any free one. `first_click` is a place in the image's pixels that the page points out.
    """
    # Each time that a click calls into a library, a thread in the background may keep it waiting this long.
    sys.setswitchinterval(0.0005)
    with project or nullcontext(), suppress(KeyboardInterrupt):
        server = Server(project, port, first_click, Path(typer.get_app_dir("orthoscribe"), "preferences.json"))
        note(georeferencing_note(project.image.grid) if project else None)
        note(f"Every action is saved to {project.path if project else 'its project'}. Press Ctrl-C to stop.")
        typer.echo(server.url)
        if browser:
            threading.Thread(target=webbrowser.open, args=[server.launch_url], daemon=True).start()
        server.run()
