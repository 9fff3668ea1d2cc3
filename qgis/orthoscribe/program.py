"""Starting the program orthoscribe in its own environment, with none of QGIS's libraries."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from qgis.core import QgsProcessingException, QgsSettings
from qgis.PyQt.QtCore import QProcess, QProcessEnvironment

PYTHON_SETTING = "ORTHOSCRIBE_PYTHON"
_RECORD = Path(__file__).with_name("environment.json")  # which `orthoscribe qgis` writes
_ADVICE = (
    "Install it, and run `orthoscribe qgis` in a terminal. Or name its Python under Settings, Options, Processing, "
    "Providers, orthoscribe."
)
# QGIS's launchers point these at its own libraries and their data.
_QGIS_VARIABLES = (
    *("PYTHONHOME", "PYTHONPATH", "PYTHONEXECUTABLE", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "__PYVENV_LAUNCHER__"),
    *("GDAL_DATA", "GDAL_DRIVER_PATH", "GDAL_PAM_PROXY_DIR", "GEOTIFF_CSV", "PROJ_DATA", "PROJ_LIB"),
    *("LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_LIBRARY_PATH", "DYLD_FRAMEWORK_PATH"),
)
# What the user is told in plain words. Processing would show a traceback for any other class, even a subclass.
Problem = QgsProcessingException


def start(process: QProcess, arguments: Sequence[str]) -> None:
    """Start `orthoscribe ARGUMENTS` without waiting for it. It ends by itself if QGIS does, even by a crash."""
    python, variables = _environment()
    environment = QProcessEnvironment.systemEnvironment()
    for name in _QGIS_VARIABLES:
        environment.remove(name)
    for name, value in variables.items():
        environment.insert(name, value)
    process.setProcessEnvironment(environment)
    process.start(python, ["-P", "-m", "orthoscribe.cli.hosted"])
    process.write(json.dumps({"host": os.getpid(), "arguments": list(arguments)}).encode() + b"\n")
    process.closeWriteChannel()


def _environment() -> tuple[str, dict[str, str]]:
    """Return the Python that has orthoscribe, and the variables that it needs. The user's setting comes first."""
    python, variables = QgsSettings().value(f"Processing/Configuration/{PYTHON_SETTING}", "", str), {}
    if not python and _RECORD.exists():
        recorded = json.loads(_RECORD.read_bytes())
        python, variables = recorded["python"], recorded["variables"]
    if not python:
        raise Problem(f"The plug-in does not know where the program orthoscribe is. {_ADVICE}")
    if not Path(python).is_file():
        raise Problem(f"The program orthoscribe was not found, since {python} does not exist. {_ADVICE}")
    return python, variables


def failure(process: QProcess, said: Sequence[str]) -> str:
    """Return why a process ended badly, given the lines of its standard error."""
    text = "\n".join(said)
    if process.error() == QProcess.ProcessError.FailedToStart:
        return f"{process.program()} could not be started. {_ADVICE}"
    if "No module named 'orthoscribe" in text or "No module named orthoscribe" in text or "option: -P" in text:
        return f"{process.program()} does not have orthoscribe, or has too old a version. {_ADVICE}"
    if message := f"\n{text}".partition("\nError: ")[2]:
        return message
    last = next((line for line in reversed(said) if line.strip("│╰─╯ ")), "").strip("│ ")
    is_killed = process.exitStatus() == QProcess.ExitStatus.CrashExit
    return "orthoscribe stopped unexpectedly." + ("" if is_killed else f" {last}")
