"""The user's own layer: what it has in view, and adding a shape to it as QGIS's own tools do."""

from qgis.analysis import QgsGeometrySnapper
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsProject,
    QgsRectangle,
    QgsUnitTypes,
    QgsVectorLayer,
    QgsVectorLayerUtils,
)
from qgis.gui import QgisInterface

_MOST_SHAPES = 3000
_ROUNDING = 0.02  # metres. A gap this small at a junction comes from rounding, and from changing coordinate systems


def moved(
    shape: QgsGeometry, source: QgsCoordinateReferenceSystem, target: QgsCoordinateReferenceSystem
) -> QgsGeometry:
    """Return a shape in another system, by the project's datum shifts. It may raise `QgsCsException`."""
    copy = QgsGeometry(shape)
    copy.transform(QgsCoordinateTransform(source, target, QgsProject.instance()))
    return copy


def shapes_in(layer: QgsVectorLayer, box: QgsRectangle, crs: QgsCoordinateReferenceSystem) -> list[QgsGeometry]:
    """Return the layer's shapes in a box, with unsaved edits and without curves. They and the box are in `crs`."""
    request = QgsFeatureRequest().setDestinationCrs(crs, QgsProject.instance().transformContext())
    request.setFilterRect(box).setNoAttributes().setLimit(_MOST_SHAPES)
    shapes = [feature.geometry() for feature in layer.getFeatures(request) if feature.hasGeometry()]
    for shape in shapes:
        shape.convertToStraightSegment()
        shape.get().dropMValue()
        shape.get().dropZValue()
    return shapes


def add(iface: QgisInterface, layer: QgsVectorLayer, shape: QgsGeometry) -> bool:
    """Add a shape in the layer's system as one step of its undo history, and return whether anything was left to add.

    It follows the project's settings for overlaps, topology and the attribute form.
    """
    project = QgsProject.instance()
    if layer.geometryType() == Qgis.GeometryType.Line:
        shape = _joined(shape, layer)
    elif project.avoidIntersectionsMode() == Qgis.AvoidIntersectionsMode.AvoidIntersectionsCurrentLayer:
        shape.avoidIntersectionsV2([layer])
    elif project.avoidIntersectionsMode() == Qgis.AvoidIntersectionsMode.AvoidIntersectionsLayers:
        shape.avoidIntersectionsV2(project.avoidIntersectionsLayers())
    if shape.isEmpty():
        return False
    feature = QgsFeature()
    feature.setGeometry(shape)
    layer.beginEditCommand("Add a feature with orthoscribe")
    added = False
    for part in QgsVectorLayerUtils.makeFeatureCompatible(feature, layer):  # in its type, and with any Z or M
        if iface.vectorLayerTools().addFeature(layer, {}, part.geometry())[0]:
            added = True
            if project.topologicalEditing():
                layer.addTopologicalPoints(part.geometry())
    if added:
        layer.endEditCommand()
    else:
        layer.destroyEditCommand()
    layer.triggerRepaint()
    return True


def _joined(line: QgsGeometry, layer: QgsVectorLayer) -> QgsGeometry:
    """Return the line with each vertex that lies on another of the layer, but for rounding, exactly there."""
    tolerance = _ROUNDING * QgsUnitTypes.fromUnitToUnitFactor(Qgis.DistanceUnit.Meters, layer.crs().mapUnits())
    others = shapes_in(layer, line.boundingBox().buffered(tolerance), layer.crs())
    return QgsGeometrySnapper.snapGeometry(
        line, tolerance, others, QgsGeometrySnapper.SnapMode.PreferNodesNoExtraVertices
    )
