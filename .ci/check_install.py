"""Check that the installed command serves the demo's page and all that the page links to."""

import re
import subprocess
import sys
import urllib.request
from pathlib import Path

folder = sys.argv[1]
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
command = [Path(sys.executable).with_name("orthoscribe"), "demo", "--no-browser", "--folder", folder]
with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
    try:
        url = server.stdout.readline().strip()
        assets = re.findall(r'"\./(assets/[^"]+)"', fetch(url).read().decode())
        assert any(asset.endswith(".js") for asset in assets), "the page has no script"
        for path in [*assets, "api/tiles/0/0/0"]:
            assert fetch(url + path).read(), f"{path} is empty"
    finally:
        server.kill()
print("The installed package serves its page.")
