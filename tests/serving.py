"""Running the command as a user does, and talking to it as the page does."""

import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx

from orthoscribe.app.server import Server


@contextmanager
def running(*arguments):
    """The process and the address that it printed."""
    command = [sys.executable, "-m", "orthoscribe", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            yield process, url
        finally:
            process.kill()


class Client(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, trust_env=False, timeout=60)

    def state(self):
        return self.get("api/state").raise_for_status().json()

    def act(self, action, **details):
        message = {"revision": self.state()["revision"], **details}
        return self.post(f"api/{action}", json=message).raise_for_status().json()

    def ask(self, route, **message):
        return self.post(f"api/{route}", json=message).raise_for_status().json()

    def refusal(self, action, **details):
        """Why the action was not done."""
        before = self.state()
        answer = self.post(f"api/{action}", json={"revision": before["revision"], **details})
        assert (answer.status_code, self.state()) == (400, before)
        return answer.json()["message"]

    def lines(self):
        return {line["number"]: line for line in self.state()["lines"]}

    def draw(self, *points):
        """A line of straight segments. Returns its number."""
        for point in points:
            number = self.act("click", point=list(point), straight=True)["active"]
        self.act("finish")
        return number

    def save(self, route, path):
        path.write_bytes(self.get(f"api/{route}").raise_for_status().content)
        return path


@contextmanager
def served(project, **options):
    """In this process, which is quicker."""
    server = Server(project, **options)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        with Client(server.url) as client:
            client.server = server
            yield client
    finally:
        server.stop()
        thread.join()
