"""The variables with which QGIS's programs run offscreen, apart from this Python and from the user's own settings."""

import json
import os
import shlex
import subprocess
import sys


def qgis_environment(prefix):
    """`prefix` is the command that runs a program in QGIS's environment."""
    own = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    show = [sys.executable, "-I", "-c", "import json, os; print(json.dumps(dict(os.environ)))"]
    printed = subprocess.check_output([*shlex.split(prefix), *show], env=own, text=True)
    return json.loads(printed.splitlines()[-1]) | {"QT_QPA_PLATFORM": "offscreen", "DISPLAY": ""}  # QGIS wants it set


def own_variables(folder):
    """They keep QGIS's profiles, settings and caches in a folder."""
    homes = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"), str(folder / "home"))
    return homes | {"QGIS_CUSTOM_CONFIG_PATH": str(folder)}
