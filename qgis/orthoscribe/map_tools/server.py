"""The map tools' server: a child process that is asked over HTTP, and never waited for."""

import json
from collections import deque
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from threading import Thread
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from qgis.PyQt.QtCore import QObject, QProcess, pyqtSignal, pyqtSlot

from .. import program

_PATIENCE = 180  # seconds. The very first tracing compiles its code, and a web service may be slow


class Request(NamedTuple):
    """A request to a route below `api/map/`."""

    route: str
    message: dict[str, Any]
    on_answer: Callable[[Any], None]
    on_refusal: Callable[[str], None]
    is_passing: bool = False  # whether any later request makes it pointless, as with a hover


class Server(QObject):
    """Starts with the first request, and answers them one at a time in their order."""

    failed = pyqtSignal(str)  # it has stopped, with all its sessions, and the next request starts another
    _replied = pyqtSignal(object, int, object)  # the request, the status or 0, and the content

    def __init__(self) -> None:
        super().__init__()
        self.process: QProcess | None = None
        self._address = ""
        self._waiting: deque[Request] = deque()
        self._sent: Request | None = None
        self._replied.connect(self._answered)

    @property
    def is_idle(self) -> bool:
        """Whether every request has been answered."""
        return self._sent is None and not self._waiting

    def ask(self, request: Request) -> None:
        """Send a request once those before it are answered."""
        if self._waiting and self._waiting[-1].is_passing:
            self._waiting.pop()
        self._waiting.append(request)
        if self.process is None:
            self._start()
        self._send_next()

    def stop(self) -> None:
        """End the process, which has nothing to save, and drop all requests."""
        process = self.process
        self.process, self._sent, self._address = None, None, ""
        self._waiting.clear()
        if process is not None:
            process.blockSignals(True)
            process.kill()
            process.waitForFinished(1000)
            process.deleteLater()

    def _start(self) -> None:
        self.process = process = QProcess(self)
        process.readyReadStandardOutput.connect(self._read_address)
        process.finished.connect(self._ended)
        process.errorOccurred.connect(self._ended)
        try:
            program.start(process, ["--no-browser"])
        except program.Problem as problem:
            self._fail(str(problem))

    def _read_address(self) -> None:
        if not self._address and self.process.canReadLine():
            self._address = bytes(self.process.readLine()).decode().strip()
            self._send_next()

    def _ended(self, *_: object) -> None:
        said = bytes(self.process.readAllStandardError()).decode(errors="replace").splitlines()
        self._fail(program.failure(self.process, said))

    def _fail(self, message: str) -> None:
        self.stop()
        self.failed.emit(message)

    def _send_next(self) -> None:
        if self._address and self._sent is None and self._waiting:
            self._sent = self._waiting.popleft()
            Thread(target=self._post, args=[self._address, self._sent], daemon=True).start()

    def _post(self, address: str, request: Request) -> None:
        """Not by Qt, which lets each request wait 40 ms for TCP, nor by QGIS, which would log the address's secret."""
        parts = urlsplit(address)
        try:
            with closing(HTTPConnection(parts.netloc, timeout=_PATIENCE)) as connection:
                body, headers = json.dumps(request.message).encode(), {"Content-Type": "application/json"}
                connection.request("POST", f"{parts.path}api/map/{request.route}", body, headers)
                reply = connection.getresponse()
                status, content = reply.status, reply.read()
        except (OSError, HTTPException):
            status, content = 0, b""
        self._replied.emit(request, status, content)

    @pyqtSlot(object, int, object)
    def _answered(self, request: Request, status: int, content: bytes) -> None:
        if request is not self._sent:
            return
        if not status:
            self._fail("orthoscribe stopped answering.")
            return
        try:
            if status < 400:
                request.on_answer(json.loads(content or "null"))
            else:
                request.on_refusal(json.loads(content)["message"] if status < 500 else "orthoscribe had a fault.")
        finally:
            # Only now, so that nothing more is done while an answer holds an attribute form open.
            if request is self._sent:
                self._sent = None
                self._send_next()
