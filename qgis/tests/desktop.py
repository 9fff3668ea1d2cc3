"""Using QGIS's window as a user does."""

import json
import sys
import time
import traceback
import unittest
from pathlib import Path

from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFeature,
    QgsGeometry,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QEvent, QEventLoop, QPointF, QSize, Qt, QTimer
from qgis.PyQt.QtGui import QMouseEvent
from qgis.PyQt.QtWidgets import QTextEdit
from qgis.utils import iface

TRUTH = json.loads(Path("truth.json").read_text())  # lists of WKT by name, in the photo's system
project, canvas = QgsProject.instance(), iface.mapCanvas()
LEFT, RIGHT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton, Qt.MouseButton.NoButton
NO_KEYS, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier


def wait_for(condition, seconds=120):
    """Let QGIS run until something is so. The limit is only there so that a fault ends."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        QgsApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)  # each test has a timer


def shapes(name):
    return [QgsGeometry.fromWkt(text) for text in TRUTH[name]]


def moved(shape, source, target):
    shape = QgsGeometry(shape)
    shape.transform(QgsCoordinateTransform(source, target, project))
    return shape


def file(name):
    return str(Path(name).absolute())


def messages():
    return [item.text() for item in iface.messageBar().items()]


def run_batch(name, *rows):
    """Fill in an algorithm's batch dialog and run it. Return its log."""
    dialog = BatchAlgorithmDialog(QgsApplication.processingRegistry().createAlgorithmById(f"orthoscribe:{name}"))
    dialog.loadHtmlResults = lambda *_: None  # QGIS 3.44's own raises an error, whatever the algorithm
    panel = dialog.mainWidget()
    panel.addRow(len(rows) - panel.batchRowCount())
    for row, values in enumerate(rows):
        for key, value in values.items():
            column = panel.parameter_to_column[key]
            if key == "OUTPUT":
                panel.tblParameters.cellWidget(row + 1, column).setValue(value)
            else:
                panel.wrappers[row][column].setParameterValue(value, dialog.processingContext())
    panel.checkLoadLayersOnCompletion.setChecked(True)
    dialog.runAlgorithm()
    log = dialog.findChild(QTextEdit, "txtLog").toPlainText
    wait_for(lambda: "Batch execution completed" in log() or dialog.messageBar().items())
    dialog.close()
    return log()


class Desktop(unittest.TestCase):
    """Each test begins with a new project that shows the photo, and fails if a slot raises an error."""

    def setUp(self):
        self.errors = []
        hook, sys.excepthook = sys.excepthook, lambda *error: self.errors.extend(traceback.format_exception(*error))
        self.addCleanup(setattr, sys, "excepthook", hook)
        watcher = QTimer()
        watcher.timeout.connect(lambda: (dialog := QgsApplication.activeModalWidget()) and self.on_dialog(dialog))
        watcher.start(50)
        self.addCleanup(watcher.stop)
        self.photo = project.addMapLayer(QgsRasterLayer(file("photo.tif"), "photo"))
        wait_for(lambda: self.photo in canvas.layers())
        iface.messageBar().clearWidgets()

    def on_dialog(self, dialog):
        self.errors.append(f"Nobody expected the dialog '{dialog.windowTitle()}'.")
        dialog.reject()

    def tearDown(self):
        for layer in project.mapLayers().values():
            if layer.isEditable():
                layer.rollBack()
        project.clear()
        assert not self.errors, "".join(self.errors)

    def layer(self, kind, crs, holding=()):
        """A new layer in memory, which is being edited. What it holds is given in the photo's system, and not saved."""
        layer = project.addMapLayer(QgsVectorLayer(f"{kind}?crs={crs}&field=name:string", kind, "memory"))
        layer.startEditing()
        for shape in holding:
            feature = QgsFeature(layer.fields())
            feature.setGeometry(moved(shape, self.photo.crs(), layer.crs()))
            layer.addFeature(feature)
        iface.setActiveLayer(layer)
        return layer

    def on_photo(self, layer):
        """The layer's shapes in the photo's system, oldest first."""
        features = sorted(layer.getFeatures(), key=lambda feature: abs(feature.id()))
        return [moved(feature.geometry(), layer.crs(), self.photo.crs()) for feature in features]

    def look_at(self, box, crs):
        project.setCrs(QgsCoordinateReferenceSystem(crs))
        wait_for(lambda: canvas.mapSettings().destinationCrs() == project.crs())
        canvas.setExtent(moved(QgsGeometry.fromRect(box), self.photo.crs(), project.crs()).boundingBox())

    def mouse(self, kind, place, button=NO_BUTTON, keys=NO_KEYS):
        """Send an event to the map, at a point that is a geometry in the photo's system."""
        pixel = canvas.getCoordinateTransform().transform(moved(place, self.photo.crs(), project.crs()).asPoint())
        at = QPointF(round(pixel.x()), round(pixel.y()))
        held = button if kind == QEvent.Type.MouseButtonPress else NO_BUTTON
        QgsApplication.sendEvent(canvas.viewport(), QMouseEvent(kind, at, at, button, held, keys))

    def rendered(self, name, *layers):
        """The photo under these layers, a pixel for a pixel. It is saved, for a person to look at."""
        settings = QgsMapSettings()
        settings.setLayers([*layers, self.photo])
        settings.setDestinationCrs(self.photo.crs())
        settings.setOutputSize(QSize(self.photo.width(), self.photo.height()))
        settings.setExtent(self.photo.extent())
        job = QgsMapRendererSequentialJob(settings)
        job.start()
        job.waitForFinished()
        job.renderedImage().save(f"rendered-{name}.png")
        return job.renderedImage()
