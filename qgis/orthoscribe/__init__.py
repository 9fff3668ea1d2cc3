"""The QGIS plug-in. It needs only QGIS's own Python, and runs the program orthoscribe as a child process."""

from qgis.gui import QgisInterface

from .plugin import Plugin


def classFactory(iface: QgisInterface | None) -> Plugin:
    """Make the plug-in. `qgis_process` gives no interface."""
    return Plugin(iface)
