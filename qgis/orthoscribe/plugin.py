"""What QGIS loads and unloads."""

from qgis.core import QgsApplication
from qgis.gui import QgisInterface

from .algorithms.provider import Provider
from .map_tools.toolbar import Toolbar


class Plugin:
    """The Processing provider and, where QGIS has a window, the toolbar."""

    def __init__(self, iface: QgisInterface | None) -> None:
        self._iface = iface
        self._provider: Provider | None = None
        self.toolbar: Toolbar | None = None

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        self.initProcessing()
        self.toolbar = Toolbar(self._iface)

    def unload(self) -> None:
        if self.toolbar:
            self.toolbar.remove()
        if self._provider:
            QgsApplication.processingRegistry().removeProvider(self._provider)
        self.toolbar = self._provider = None
