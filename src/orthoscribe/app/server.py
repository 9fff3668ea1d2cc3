"""Serving a project to this machine alone."""

import socket
import threading
from contextlib import closing
from pathlib import Path

import uvicorn

from orthoscribe.app.api import PAGE, create_api
from orthoscribe.app.guard import Guard
from orthoscribe.app.preferences import Preferences
from orthoscribe.app.workspaces import Workspaces
from orthoscribe.errors import UsageError
from orthoscribe.project.project import Project
from orthoscribe.trace.methods import warm_up


class Server:
    """The app's server. It listens from the start, so `url` may be opened before `run` is called.

    Port 0 is any free one. Without a project, it begins on the start page. It closes its projects when it stops.
    """

    def __init__(
        self,
        project: Project | None,
        port: int = 0,
        first_click: tuple[float, float] | None = None,
        preferences: Path | None = None,
    ) -> None:
        if not (PAGE / "index.html").exists():
            raise UsageError("The page is not built. Install orthoscribe again, with Node.js 20.19 or later at hand.")
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise UsageError(
                f"Port {port} cannot be used: {error.strerror}. Leave out --port for a free one."
            ) from error
        # asyncio sets this only on sockets of its own making; without it each answer waits 40 ms.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._workspaces = Workspaces(Preferences(preferences), project, first_click)
        guard = Guard(create_api(self._workspaces), self._socket.getsockname()[1])
        self.url, self.launch_url = guard.url, guard.launch_url
        config = uvicorn.Config(guard, lifespan="off", ws="none", log_level="warning", timeout_keep_alive=600)
        self._server = uvicorn.Server(config)
        self._warming = threading.Thread(target=warm_up, args=[project and project.editor], daemon=True)

    def run(self) -> None:
        """Serve until Ctrl-C or `stop`."""
        self._warming.start()
        with self._socket, closing(self._workspaces):
            self._server.run([self._socket])

    def stop(self) -> None:
        """Make `run` return soon. It may be called from any thread."""
        self._server.should_exit = True
