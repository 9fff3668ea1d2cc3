"""The tool that traces a road, and the one that outlines an object."""

import math

from qgis.core import Qgis, QgsGeometry, QgsPointXY, QgsRectangle
from qgis.gui import QgsMapMouseEvent
from qgis.PyQt.QtCore import Qt

from .tool import Message, Tool

_REACH = 6  # screen pixels within which the mouse is on a line
_DRAG = 8  # screen pixels, both ways, from which a press and a release are a box


def _has_shift(event: QgsMapMouseEvent) -> bool:
    return bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)


class TraceTool(Tool):
    """Traces a road. Clicks follow QGIS's snapping."""

    kind = "trace"
    geometry_type = Qgis.GeometryType.Line
    hint = "Click on a road. Click on the line to cut it back. Shift: straight. Right click: finish. Esc: cancel."

    def gesture(self, event: QgsMapMouseEvent) -> Message:
        if (snapped := self.snapped(event)) is not None:
            return {"point": self.in_imagery(snapped), "straight": _has_shift(event)}
        here = event.mapPoint()
        point = self.in_imagery(here)
        beside = self.in_imagery(QgsPointXY(here.x() + _REACH * self.canvas().mapUnitsPerPixel(), here.y()))
        return {"point": point, "reach": math.dist(point, beside), "straight": _has_shift(event)}


class OutlineTool(Tool):
    """Outlines an object. The outline's vertices follow QGIS's snapping."""

    kind = "outline"
    geometry_type = Qgis.GeometryType.Polygon
    hint = "Click on an object, or drag a box around it. Click: add. Shift-click: remove. Right click: finish."
    square = False
    _pressed: QgsPointXY | None = None

    def gesture(self, event: QgsMapMouseEvent) -> Message:
        message = {"point": self.in_imagery(event.mapPoint()), "inside": not _has_shift(event), "square": self.square}
        if self._is_dragged(event):
            message["dragged_from"] = self.in_imagery(self._pressed)
        return message

    def canvasPressEvent(self, event: QgsMapMouseEvent) -> None:
        self._pressed = event.mapPoint() if event.button() == Qt.MouseButton.LeftButton else None

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._is_dragged(event):
            self.preview.setToGeometry(QgsGeometry.fromRect(QgsRectangle(self._pressed, event.mapPoint())), None)
        else:
            super().canvasMoveEvent(event)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        super().canvasReleaseEvent(event)
        self._pressed = None

    def adjusted(self, shape: QgsGeometry) -> QgsGeometry:
        snapping = self.canvas().snappingUtils()
        if not snapping.config().enabled():
            return shape
        snapped = QgsGeometry(shape)
        for number, vertex in enumerate(shape.vertices()):
            if (match := snapping.snapToMap(QgsPointXY(vertex), None, True)).isValid():
                snapped.moveVertex(match.point().x(), match.point().y(), number)
        snapped.removeDuplicateNodes()
        return snapped if snapped.isGeosValid() else shape

    def _is_dragged(self, event: QgsMapMouseEvent) -> bool:
        if self._pressed is None:
            return False
        moved = event.pixelPoint() - self.toCanvasCoordinates(self._pressed)
        return min(abs(moved.x()), abs(moved.y())) >= _DRAG
