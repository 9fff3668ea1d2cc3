"""Running the command as a user does, and talking to it as the page does."""

import subprocess
import sys
from contextlib import contextmanager

import httpx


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
