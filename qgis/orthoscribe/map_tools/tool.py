"""What the map tools have in common: a session on the server, the preview, and the keys."""

import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCsException,
    QgsGeometry,
    QgsMapLayer,
    QgsPointLocator,
    QgsPointXY,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface, QgsMapMouseEvent, QgsMapTool, QgsRubberBand, QgsSnapIndicator
from qgis.PyQt.QtCore import QEvent, QObject, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QKeyEvent

from ..imagery import is_service, location_of, within
from ..program import Problem
from . import layers
from .server import Request, Server

Message = dict[str, Any]
_SURROUNDINGS = 3  # views across, since a line runs on beyond the view
_SERVICE_REACH = 0.02  # degrees from the middle of the view, about 2 km, within which a web service is opened
_WGS84 = QgsCoordinateReferenceSystem("EPSG:4326")
_KEYS = {
    Qt.Key.Key_Return: "finish",
    Qt.Key.Key_Enter: "finish",
    Qt.Key.Key_Escape: "cancel",
    Qt.Key.Key_Backspace: "back",
    Qt.Key.Key_Delete: "back",
}


class Session:
    """One opening of some imagery on the server. It has a number and a coordinate system once that has answered."""

    def __init__(self, message: Message, ground: QgsRectangle | None) -> None:
        self.message = message
        self.ground = ground  # of a web service, in WGS 84
        self.number = 0
        self.crs = QgsCoordinateReferenceSystem()


class Tool(QgsMapTool):
    """Makes shapes in the current layer, from the imagery that `choose_imagery` gives."""

    previewed = pyqtSignal()  # the answer to a hover is on the map
    kind: ClassVar[str]  # as the server calls it
    geometry_type: ClassVar[Qgis.GeometryType]
    hint: ClassVar[str]

    def __init__(
        self, iface: QgisInterface, server: Server, choose_imagery: Callable[[], QgsRasterLayer | None]
    ) -> None:
        super().__init__(iface.mapCanvas())
        self.model = ""
        self.clicks = 0  # of the unfinished shape
        self._iface, self._server, self._choose_imagery = iface, server, choose_imagery
        self._session: Session | None = None
        self._seen: object = None  # the view and the edits at which the server last saw the layer
        self._layer_id = ""  # of the layer that the unfinished shape is for
        self._snap_indicator = QgsSnapIndicator(self.canvas())
        self.preview = self._rubber_band("#00d0ff", 2)
        self.draft = self._rubber_band("#ffd23f", 3)
        self.setCursor(Qt.CursorShape.CrossCursor)
        server.failed.connect(self._on_failure)

    def gesture(self, event: QgsMapMouseEvent) -> Message:
        """Return what the mouse asks for, in the imagery's coordinates."""
        raise NotImplementedError

    def adjusted(self, shape: QgsGeometry) -> QgsGeometry:
        """Return a shape on the canvas as it is to be shown and added."""
        return shape

    @property
    def is_ready(self) -> bool:
        """Whether the imagery is open."""
        return bool(self._session and self._session.number)

    def fits(self, layer: QgsMapLayer | None) -> bool:
        """Tell whether shapes can be added to this layer now."""
        return isinstance(layer, QgsVectorLayer) and layer.isEditable() and layer.geometryType() == self.geometry_type

    def flags(self) -> Any:
        return QgsMapTool.Flag.EditTool

    def activate(self) -> None:
        super().activate()
        self.canvas().installEventFilter(self)
        self._seen = None
        self.open()

    def deactivate(self) -> None:
        self.canvas().removeEventFilter(self)
        self.cancel()
        self._snap_indicator.setMatch(QgsPointLocator.Match())
        self._iface.statusBarIface().clearMessage()
        super().deactivate()

    def remove(self) -> None:
        """Take the tool off the canvas for good."""
        self.canvas().unsetMapTool(self)
        for band in (self.preview, self.draft):
            self.canvas().scene().removeItem(band)

    def open(self) -> None:
        """Open the chosen imagery, unless it is open already."""
        with self._problems_told():
            if (imagery := self._choose_imagery()) is None:
                raise Problem("There is no imagery in view. Add a raster layer, or choose one on the toolbar.")
            message = {"image": location_of(imagery), "tool": self.kind, "model": self.model or None}
            ground = self._ground_in_view() if is_service(imagery) else None
            if self._session and self._session.message == message and self._covers(ground):
                self._iface.statusBarIface().showMessage(self.hint)
                return
            if self.is_ready:
                self._ask("close")
            self._clear()
            self._session = session = Session(message, ground)
            if ground is not None:
                message = {**message, "image": within(message["image"], ground)}
            # The user may have given a file the system that it lacks, or have corrected it.
            stated = QgsCoordinateReferenceSystem() if is_service(imagery) else imagery.crs()
            self._iface.statusBarIface().showMessage(f"orthoscribe is opening {imagery.name()}…")
            self._server.ask(
                Request("open", message, lambda facts: self._opened(session, facts, stated), self._not_opened)
            )

    def _ground_in_view(self) -> QgsRectangle:
        middle = layers.moved(QgsGeometry.fromPointXY(self.canvas().center()), self._canvas_crs, _WGS84)
        return middle.boundingBox().buffered(_SERVICE_REACH)

    def _covers(self, ground: QgsRectangle | None) -> bool:
        """A service is opened anew once the view has moved halfway to the edge of what is open."""
        return ground is None or self._session.ground.scaled(0.5).contains(ground.center())

    def _opened(self, session: Session, facts: Message, stated: QgsCoordinateReferenceSystem) -> None:
        if not facts["georeferenced"]:
            self._not_opened("This imagery has no place on the map. Give it one with QGIS's Georeferencer.")
            return
        session.number, self._seen = facts["session"], None
        session.crs = stated if stated.isValid() else QgsCoordinateReferenceSystem.fromWkt(facts["wkt"] or "")
        if self.isActive():
            self._iface.statusBarIface().showMessage(self.hint)

    def _not_opened(self, message: str) -> None:
        self._session = None
        self._iface.statusBarIface().clearMessage()
        self._tell(message)

    def _on_failure(self, message: str) -> None:
        self._session = None
        self._clear()
        if self.isActive():
            self._not_opened(f"{message} Your layer is as it was. A click on the map tries again.")

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self.is_ready and self.fits(self.canvas().currentLayer()):
            with suppress(QgsCsException):
                self._show_layer()
                self._ask("hover", self.gesture(event), self._show_preview)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            self.finish()
        elif event.button() == Qt.MouseButton.LeftButton and self.fits(layer := self.canvas().currentLayer()):
            if not self.clicks:
                self.open()
            if not self.is_ready:
                return
            with self._problems_told():
                self._show_layer()
                self._layer_id = layer.id()
                self._ask("click", self.gesture(event), self._show_draft)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """While a shape is unfinished, Backspace and Delete must not delete QGIS's selected features."""
        if event.type() == QEvent.Type.ShortcutOverride and self.clicks and event.key() in _KEYS:
            event.accept()
            return True
        return False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.is_ready and (action := _KEYS.get(event.key())) and (self.clicks or not self._server.is_idle):
            getattr(self, action)()
            event.ignore()  # which is how a tool tells QGIS that it has used a key

    def finish(self) -> None:
        """Add the unfinished shape to the layer."""
        self._ask("finish", on_answer=self._add)

    def back(self) -> None:
        """Take back the last click."""
        self._ask("back", on_answer=self._show_draft)

    def cancel(self) -> None:
        """Drop the unfinished shape."""
        self._ask("cancel", on_answer=self._show_draft)
        self._clear()

    def in_imagery(self, point: QgsPointXY) -> list[float]:
        """Return a point of the canvas in the imagery's coordinates."""
        there = layers.moved(QgsGeometry.fromPointXY(point), self._canvas_crs, self._session.crs).asPoint()
        return [there.x(), there.y()]

    def snapped(self, event: QgsMapMouseEvent) -> QgsPointXY | None:
        """Return the place that QGIS's snapping gives, if any, and mark it."""
        point = event.snapPoint()
        self._snap_indicator.setMatch(event.mapPointMatch())
        return point if event.isSnapped() else None

    @property
    def _canvas_crs(self) -> QgsCoordinateReferenceSystem:
        return self.canvas().mapSettings().destinationCrs()

    def _ask(self, action: str, message: Message | None = None, on_answer: Callable[[Any], None] | None = None) -> None:
        if not self.is_ready:
            return
        session = self._session

        def answered(answer: Any) -> None:
            if on_answer and session is self._session:
                with self._problems_told():
                    on_answer(answer)

        is_hover = action == "hover"
        on_refusal = self._iface.statusBarIface().showMessage if is_hover else self._tell
        self._server.ask(Request(f"{session.number}/{action}", message or {}, answered, on_refusal, is_hover))

    def _show_layer(self) -> None:
        """Tell the server what the layer has around the view, if that may have changed. So undoing is followed."""
        layer, view = self.canvas().currentLayer(), self.canvas().extent()
        state = (layer.id(), layer.undoStack().index(), layer.undoStack().count(), view.toString())
        if self.clicks or state == self._seen:
            return
        view.scale(_SURROUNDINGS)
        box = layers.moved(QgsGeometry.fromRect(view), self._canvas_crs, self._session.crs).boundingBox()
        shapes = [bytes(shape.asWkb()).hex() for shape in layers.shapes_in(layer, box, self._session.crs)]
        self._ask("layer", {"box": [box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum()], "shapes": shapes})
        self._seen = state

    def _show_preview(self, answer: Message) -> None:
        if self.isActive():
            self._draw(self.preview, answer)
            self.previewed.emit()

    def _show_draft(self, answer: Message) -> None:
        self._clear()
        if self.isActive():
            self.clicks = answer["clicks"]
            self._draw(self.draft, answer)

    def _draw(self, band: QgsRubberBand, answer: Message) -> None:
        shape = _shape_of(answer)
        if shape.isEmpty():
            band.reset(self.geometry_type)
        else:
            band.setToGeometry(self.adjusted(layers.moved(shape, self._session.crs, self._canvas_crs)), None)

    def _add(self, answer: Message) -> None:
        self._clear()
        if (shape := _shape_of(answer)).isEmpty():
            return
        if not self.fits(layer := QgsProject.instance().mapLayer(self._layer_id)):
            raise Problem("The layer is no longer being edited, so the shape was not added.")
        on_canvas = self.adjusted(layers.moved(shape, self._session.crs, self._canvas_crs))
        self._draw(self.draft, answer)  # for as long as the attribute form is open
        is_added = layers.add(self._iface, layer, layers.moved(on_canvas, self._canvas_crs, layer.crs()))
        self._clear()
        self._seen = None
        if not is_added:
            raise Problem("The shape lies under others, and the project avoids overlaps, so it was not added.")

    def _clear(self) -> None:
        self.clicks = 0
        for band in (self.preview, self.draft):
            band.reset(self.geometry_type)

    def _rubber_band(self, colour: str, width: int) -> QgsRubberBand:
        band = QgsRubberBand(self.canvas(), self.geometry_type)
        tint = QColor(colour)
        tint.setAlpha(40)
        band.setStrokeColor(QColor(colour))
        band.setFillColor(tint)
        band.setWidth(width)
        return band

    @contextmanager
    def _problems_told(self) -> Iterator[None]:
        try:
            yield
        except Problem as problem:
            self._tell(str(problem))
        except QgsCsException:
            self._tell("This place cannot be brought into the coordinate system of the imagery or of the layer.")

    def _tell(self, message: str) -> None:
        self._iface.messageBar().pushMessage("orthoscribe", html.escape(message, False), Qgis.MessageLevel.Warning, 15)


def _shape_of(answer: Message) -> QgsGeometry:
    shape = QgsGeometry()
    shape.fromWkb(bytes.fromhex(answer["shape"]))
    return shape
