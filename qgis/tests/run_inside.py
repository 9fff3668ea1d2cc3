"""What `qgis --code` runs: the tests beside it, in QGIS's own Python and window. tests/qgis_plugin starts it.

QGIS_TESTS lists the folder of these tests and then their modules. The working folder has the generated files.
"""

import json
import os
import sys
import unittest
from pathlib import Path

from qgis.core import QgsProject
from qgis.PyQt.QtCore import QTimer
from qgis.utils import iface


def run_tests():
    folder, *names = json.loads(os.environ["QGIS_TESTS"])
    sys.path.insert(0, folder)
    try:
        with Path("tests.log").open("w", encoding="utf-8", buffering=1) as log:
            unittest.TextTestRunner(log, verbosity=2).run(unittest.defaultTestLoader.loadTestsFromNames(names))
    finally:
        QgsProject.instance().setDirty(False)
        iface.actionExit().trigger()


QTimer.singleShot(0, run_tests)
