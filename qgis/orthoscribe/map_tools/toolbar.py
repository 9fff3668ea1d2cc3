"""The toolbar: the tools' buttons, the choice of imagery, and the road model."""

from functools import partial

from qgis.core import QgsMapLayerProxyModel, QgsRasterLayer
from qgis.gui import QgisInterface, QgsMapLayerComboBox
from qgis.PyQt.QtWidgets import QAction, QFileDialog

from ..icons import icon
from ..imagery import is_service
from .server import Server
from .tool import Tool
from .tools import OutlineTool, TraceTool

_MENU = "orthoscribe"


class Toolbar:
    """Adds the map tools to QGIS's window, until `remove` is called."""

    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface
        self.server = Server()
        self.trace = TraceTool(iface, self.server, self._imagery)
        self.outline = OutlineTool(iface, self.server, self._imagery)
        self._bar = iface.addToolBar("orthoscribe")
        self._bar.setObjectName("orthoscribe")
        self._buttons: dict[Tool, QAction] = {}
        for tool, title, kind in ((self.trace, "Trace a Road", "line"), (self.outline, "Outline an Object", "polygon")):
            button = self._buttons[tool] = self._action(tool.kind, title)
            button.setToolTip(f"<b>{title}</b><br>Into the current {kind} layer, while you edit it. {tool.hint}")
            button.triggered.connect(partial(self._choose, tool))
            tool.setAction(button)
            self._bar.addAction(button)
        self.square = self._action("square", "Square the Outlines, as for Buildings")
        self.square.toggled.connect(partial(setattr, self.outline, "square"))
        self._bar.addAction(self.square)
        self._model = self._action("trace", "Trace with a Road Model…")
        self._model.triggered.connect(self._choose_model)

        self.imagery = QgsMapLayerComboBox()
        self.imagery.setFilters(QgsMapLayerProxyModel.Filter.RasterLayer)
        self.imagery.setAllowEmptyLayer(True, "The top imagery in view")
        self.imagery.setLayer(None)
        self.imagery.setMinimumContentsLength(20)
        self.imagery.setToolTip("The imagery that orthoscribe's map tools work on")
        self.imagery.activated.connect(self._reopen)
        self._bar.addWidget(self.imagery)

        self._edit_toggle = iface.actionToggleEditing()
        self._signals = (iface.currentLayerChanged, self._edit_toggle.changed)
        for signal in self._signals:
            signal.connect(self._update)
        self._update()

    def remove(self) -> None:
        """Take everything out of the window, and end the server."""
        for signal in self._signals:
            signal.disconnect(self._update)
        for tool in self._buttons:
            tool.remove()
        self.server.stop()
        for action in (*self._buttons.values(), self.square, self._model):
            self._iface.removePluginMenu(_MENU, action)
        self._iface.mainWindow().removeToolBar(self._bar)
        self._bar.deleteLater()

    def _action(self, icon_name: str, title: str) -> QAction:
        action = QAction(icon(icon_name), title, self._bar)
        action.setCheckable(True)
        self._iface.addPluginToMenu(_MENU, action)
        return action

    def _choose(self, tool: Tool, *_: object) -> None:
        self._iface.mapCanvas().setMapTool(tool)
        self._buttons[tool].setChecked(True)

    def _choose_model(self, wanted: bool) -> None:
        window = self._iface.mainWindow()
        self.trace.model = (
            QFileDialog.getOpenFileName(window, "Road Model", "", "Models (*.model)")[0] if wanted else ""
        )
        self._model.setChecked(bool(self.trace.model))
        self._reopen()

    def _reopen(self, *_: object) -> None:
        for tool in self._buttons:
            if tool.isActive():
                tool.open()

    def _update(self, *_: object) -> None:
        for tool, button in self._buttons.items():
            button.setEnabled(tool.fits(self._iface.activeLayer()))
            if tool.isActive() and not button.isEnabled():
                self._iface.mapCanvas().unsetMapTool(tool)

    def _imagery(self) -> QgsRasterLayer | None:
        """The chosen layer, or else the top one in view. Masks may lie on top of a photo, so colour comes first."""
        if (chosen := self.imagery.currentLayer()) is not None:
            return chosen
        canvas = self._iface.mapCanvas()
        settings = canvas.mapSettings()
        rasters = [
            layer
            for layer in canvas.layers()
            if isinstance(layer, QgsRasterLayer) and layer.isValid()
            if is_service(layer)
            or settings.layerExtentToOutputExtent(layer, layer.extent()).intersects(canvas.extent())
        ]
        in_colour = [layer for layer in rasters if layer.bandCount() >= 3 or is_service(layer)]
        unclassified = [layer for layer in rasters if layer.renderer().type() == "singlebandgray"]
        return next(iter(in_colour or unclassified or rasters), None)
