"""The command line as the child of another program, such as QGIS: `python -m orthoscribe.cli.hosted`.

It reads one line of JSON, with the `arguments` and the process id of the `host`. That keeps the keys in an address out
of the list of processes. It reports progress as lines such as `progress 0.25`, and ends when the host does.
"""

import io
import json
import sys

from orthoscribe.cli import output
from orthoscribe.cli.main import main
from orthoscribe.jobs.run.watchdog import exit_with_parent

if __name__ == "__main__":
    if line := sys.stdin.buffer.readline():  # unless the host gave up first
        request = json.loads(line)
        exit_with_parent(request["host"])
        for stream in (sys.stdout, sys.stderr):
            assert isinstance(stream, io.TextIOWrapper)
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        output.progress_as_lines = True
        sys.argv[1:] = request["arguments"]
        main()
