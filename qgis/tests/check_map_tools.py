"""The map tools, by mouse events. The photo, the project and the layer each have another coordinate system."""

from pathlib import Path

from desktop import LEFT, NO_KEYS, RIGHT, SHIFT, Desktop, canvas, messages, project, shapes, wait_for
from qgis.core import Qgis, QgsEditFormConfig, QgsGeometry, QgsPointXY
from qgis.gui import QgsFilterLineEdit
from qgis.PyQt.QtCore import QEvent, Qt
from qgis.PyQt.QtTest import QTest
from qgis.utils import iface, plugins

toolbar = plugins["orthoscribe"].toolbar


def iou(first, second):
    return first.intersection(second).area() / first.combine(second).area()


def show_form(layer, suppression):
    form = layer.editFormConfig()
    form.setSuppress(suppression)
    layer.setEditFormConfig(form)


class Digitizing(Desktop):
    def setUp(self):
        super().setUp()
        self.road, _, self.street, _ = shapes("roads")
        self.roofs = shapes("houses")

    def take(self, tool, kind, crs, box, holding=()):
        layer = self.layer(kind, crs, holding)
        show_form(layer, QgsEditFormConfig.FeatureFormSuppress.SuppressOn)
        self.look_at(box, "EPSG:3857")
        tool.action().trigger()
        self.settle()
        assert canvas.mapTool() is tool
        return layer

    def tracing(self, holding=()):
        return self.take(toolbar.trace, "MultiLineStringZ", "EPSG:4326", self.photo.extent(), holding)

    def outlining(self, holding=()):
        return self.take(toolbar.outline, "Polygon", "EPSG:32633", self.roofs[2].boundingBox().buffered(50), holding)

    def settle(self):
        wait_for(lambda: toolbar.server.is_idle)

    def hover(self, place):
        self.mouse(QEvent.Type.MouseMove, place)
        self.settle()

    def click(self, place, button=LEFT, keys=NO_KEYS):
        self.mouse(QEvent.Type.MouseButtonPress, place, button, keys)
        self.mouse(QEvent.Type.MouseButtonRelease, place, button, keys)
        self.settle()

    def press(self, key):
        QTest.keyClick(canvas, key)
        self.settle()


class MapTools(Digitizing):
    def test_a_road_is_traced_into_the_layer_and_undone(self):
        layer = self.tracing()
        self.click(self.road.interpolate(20), keys=SHIFT)
        self.hover(self.road.interpolate(90))
        assert toolbar.trace.preview.numberOfVertices() > 2
        self.click(self.road.interpolate(90))
        self.click(self.road.interpolate(90), RIGHT)
        (line,) = self.on_photo(layer)
        assert line.length() > 100, "it did not run ahead"
        assert line.intersection(self.road.buffer(3, 8)).length() > 0.95 * line.length()
        assert next(layer.getFeatures()).geometry().wkbType() == layer.wkbType()
        self.rendered("traced", layer)
        iface.mainWindow().findChild(type(iface.actionExit()), "mActionUndo").trigger()
        assert (layer.featureCount(), messages()) == (0, [])
        assert not list(Path().glob("*.orthoscribe"))

    def test_a_click_snaps_exactly_and_a_junction_is_one_undo(self):
        start, end = (self.road.interpolate(distance) for distance in (40, 120))
        crossing = QgsGeometry.fromPolylineXY([start.asPoint(), start.asPoint().project(60, 0)])
        layer = self.tracing([crossing])
        snapping = project.snappingConfig()
        snapping.setEnabled(True)
        snapping.setMode(Qgis.SnappingMode.AllLayers)
        snapping.setTypeFlag(Qgis.SnappingType.Segment)
        snapping.setUnits(Qgis.MapToolUnit.Pixels)
        snapping.setTolerance(12)
        project.setSnappingConfig(snapping)
        project.setTopologicalEditing(True)
        canvas.snappingUtils().snapToMap(canvas.center())  # which waits for its index, as a hover does not
        self.click(QgsGeometry.fromPointXY(start.asPoint().project(30, 10)), keys=SHIFT)
        self.click(end, keys=SHIFT)
        self.press(Qt.Key.Key_Return)
        old, new = (
            list(map(QgsPointXY, layer.getGeometry(fid).vertices())) for fid in sorted(layer.allFeatureIds())[::-1]
        )
        assert (len(old), len(new)) == (3, 2)
        assert (old[1].x(), old[1].y()) == (new[0].x(), new[0].y())
        layer.undoStack().undo()
        assert [shape.constGet().nCoordinates() for shape in self.on_photo(layer)] == [2]

    def test_backspace_takes_back_a_click_and_escape_all(self):
        layer = self.tracing()
        for distance in (20, 60, 100):
            self.click(self.road.interpolate(distance), keys=SHIFT)
        self.press(Qt.Key.Key_Backspace)
        assert toolbar.trace.draft.numberOfVertices() == 2
        self.press(Qt.Key.Key_Escape)
        self.click(self.road.interpolate(20), RIGHT)
        assert (toolbar.trace.draft.numberOfVertices(), layer.featureCount()) == (0, 0)

    def test_a_roof_is_outlined_with_square_walls_and_undone(self):
        layer, roof = self.outlining(), self.roofs[2]
        toolbar.square.setChecked(True)
        self.addCleanup(toolbar.square.setChecked, False)
        self.hover(roof.centroid())
        assert toolbar.outline.preview.numberOfVertices() > 3
        box = roof.boundingBox().buffered(1)
        corners = [QgsPointXY(box.xMinimum(), box.yMinimum()), QgsPointXY(box.xMaximum(), box.yMaximum())]
        self.mouse(QEvent.Type.MouseButtonPress, QgsGeometry.fromPointXY(corners[0]), LEFT)
        self.mouse(QEvent.Type.MouseButtonRelease, QgsGeometry.fromPointXY(corners[1]), LEFT)
        self.click(roof.centroid())
        self.click(roof.centroid(), RIGHT)
        (outline,) = self.on_photo(layer)
        assert iou(outline, roof) > 0.6, (outline.asWkt(1), roof.asWkt(1))
        assert outline.constGet().nCoordinates() < 12
        self.rendered("outlined", layer)
        layer.undoStack().undo()
        assert layer.featureCount() == 0

    def test_the_attribute_form_opens_and_may_be_cancelled(self):
        layer = self.outlining()
        show_form(layer, QgsEditFormConfig.FeatureFormSuppress.SuppressOff)
        names = ["Town hall", None]

        def fill_in(dialog):
            if names and (name := names.pop(0)):
                dialog.findChild(QgsFilterLineEdit).setValue(name)
                dialog.accept()
            else:
                dialog.reject()

        self.on_dialog = fill_in
        for roof in self.roofs[2:4]:
            self.click(roof.centroid())
            self.click(roof.centroid(), RIGHT)
        self.assertEqual((names, [feature["name"] for feature in layer.getFeatures()]), ([], ["Town hall"]))
        layer.undoStack().undo()
        assert layer.featureCount() == 0

    def test_an_outline_avoids_overlaps_if_the_project_does(self):
        roof = self.roofs[2]
        neighbour = roof.interpolate(0).buffer(4, 4)
        layer = self.outlining([neighbour])
        project.setAvoidIntersectionsMode(Qgis.AvoidIntersectionsMode.AvoidIntersectionsCurrentLayer)
        self.click(roof.centroid())
        self.click(roof.centroid(), RIGHT)
        old, *new = self.on_photo(layer)
        assert QgsGeometry.unaryUnion(new).intersection(old).area() < 0.01 < new[0].area()

    def test_a_dead_server_gives_a_plain_message_and_a_click_starts_another(self):
        layer = self.outlining()
        toolbar.server.process.kill()
        wait_for(messages)
        assert "stopped unexpectedly" in messages()[0]
        for button in (LEFT, LEFT, RIGHT):
            self.click(self.roofs[2].centroid(), button)
        assert layer.featureCount() == 1

    def test_the_buttons_follow_the_layer_that_is_being_edited(self):
        layer = self.outlining()
        assert (toolbar.outline.action().isEnabled(), toolbar.trace.action().isEnabled()) == (True, False)
        layer.rollBack()
        assert not toolbar.outline.action().isEnabled()
        assert canvas.mapTool() is not toolbar.outline
