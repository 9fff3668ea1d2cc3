"""Each algorithm, with its results drawn over the photo."""

import json
from pathlib import Path

import processing
from desktop import Desktop, file, project, run_batch, shapes, wait_for
from orthoscribe.imagery import location_of
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from qgis.core import (
    QgsApplication,
    QgsGeometry,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelOutput,
    QgsRasterLayer,
    QgsSettings,
)
from qgis.core import QgsProcessingModelChildParameterSource as Source
from qgis.PyQt.QtCore import Qt

registry = QgsApplication.processingRegistry()
TEMPORARY = "TEMPORARY_OUTPUT"


class Algorithms(Desktop):
    def load(self, name, **values):
        """Run an algorithm, and return its results and the layers that it added, by name."""
        before = set(project.mapLayers())
        self.feedback = QgsProcessingFeedback()
        results = processing.runAndLoadResults(f"orthoscribe:{name}", values, feedback=self.feedback)
        return results, {layer.name(): layer for key, layer in project.mapLayers().items() if key not in before}

    def share_drawn(self, layer):
        """The share of the photo that a layer changes, and of that, how much the photo still shows through."""
        bare, drawn = self.rendered("photo"), self.rendered(layer.name(), layer)
        places = [(x, y) for x in range(0, bare.width(), 3) for y in range(0, bare.height(), 3)]
        changed = [drawn.pixel(*place) for place in places if drawn.pixel(*place) != bare.pixel(*place)]
        assert len(set(changed)) > 20, "it is opaque"
        return len(changed) / len(places)

    def wards(self):
        box = self.photo.extent().buffered(-20)
        halves = [QgsGeometry.fromRect(box), QgsGeometry.fromRect(box)]
        for half, side in zip(halves, (-1, 1), strict=True):
            half.translate(side * box.width() / 2, 0)
        return self.layer("Polygon", "EPSG:4326", [half.clipped(box) for half in halves])

    def test_segment_adds_a_clear_mask_and_outlines(self):
        results, layers = self.load("segment", INPUT=self.photo, MODEL="trees", WITH_PROBABILITY=True, OUTPUT=TEMPORARY)
        assert set(layers) == {"trees mask", "trees polygons", "trees probability"}
        assert abs(self.share_drawn(layers["trees mask"]) - results["COVER"]) < 0.01
        assert all(0.05 < self.share_drawn(layer) < 0.3 for layer in layers.values())
        assert layers["trees polygons"].featureCount() == results["OBJECTS"] > 20
        assert [each.label for each in layers["trees mask"].renderer().classes()] == ["background", "trees"]
        assert self.feedback.progress() > 99

    def test_classes_are_named_in_the_legend(self):
        _, layers = self.load("segment", INPUT=self.photo, READY_MADE="landcover", OUTPUT=file("lånd cover.tif"))
        mask, polygons = QgsRasterLayer(file("lånd cover.tif"), "classes"), layers["lånd cover polygons"]
        names = ["building", "tree", "low vegetation", "bare ground", "paving", "water"]
        assert [each.label for each in mask.renderer().classes()] == names
        assert [each.label() for each in polygons.renderer().categories()] == names
        assert min(self.share_drawn(mask), self.share_drawn(polygons)) > 0.95

    def test_a_file_beside_the_output_is_not_replaced_unasked(self):
        Path("mine.gpkg").write_text("a day's work")
        with self.assertRaisesRegex(QgsProcessingException, "mine.gpkg exists already"):
            processing.run("orthoscribe:segment", {"INPUT": self.photo, "OUTPUT": file("mine.tif")})
        assert Path("mine.gpkg").read_text() == "a day's work"

    def test_a_model_teaches_from_unsaved_labels_and_then_segments(self):
        model = QgsProcessingModelAlgorithm("both")
        labels = self.layer("Polygon", "EPSG:4326", shapes("houses"))
        steps = {
            "teach": {"INPUT": self.photo.id(), "LABELS": labels.id(), "EFFORT": "low"},
            "segment": {"INPUT": self.photo.id(), "WITH_POLYGONS": False},
        }
        for name, values in steps.items():
            child = QgsProcessingModelChildAlgorithm(f"orthoscribe:{name}")
            child.setChildId(name)
            for key, value in values.items():
                child.addParameterSources(key, [Source.fromStaticValue(value)])
            if name == "segment":
                child.addParameterSources("MODEL", [Source.fromChildOutput("teach", "OUTPUT")])
                output = QgsProcessingModelOutput("roofs")
                output.setChildId(name)
                output.setChildOutputName("OUTPUT")
                child.setModelOutputs({"roofs": output})
            model.addChildAlgorithm(child)
        model.updateDestinationParameters()
        (destination,) = model.destinationParameterDefinitions()
        processing.runAndLoadResults(model, {destination.name(): file("roofs.tif")})
        (mask,) = project.mapLayersByName("roofs")
        assert 0.005 < self.share_drawn(mask) < 0.05

    def test_roads_are_found_beside_existing_ones(self):
        false_road = QgsGeometry(shapes("roads")[2])
        false_road.translate(-70, 0)
        existing = self.layer("LineString", "EPSG:3857", [shapes("roads")[0], false_road])
        results, layers = self.load("roads", INPUT=self.photo, EXISTING=existing, OUTPUT=TEMPORARY)
        assert layers["roads"].featureCount() == results["ROADS"] >= 2
        assert 0.005 < self.share_drawn(layers["roads"]) < 0.1
        assert layers["roads to check"].renderer().classAttribute() == "status"
        assert self.share_drawn(layers["roads to check"]) > 0

    def test_cover_by_zone(self):
        results, layers = self.load("cover", INPUT=file("before.tif"), ZONES=self.wards(), OUTPUT=TEMPORARY)
        (zones,) = layers.values()
        assert all(1 < zone["cover_percent"] < 50 for zone in zones.getFeatures())
        assert (zones.featureCount(), zones.labelsEnabled(), Path(results["REPORT"]).exists()) == (2, True, True)
        assert self.share_drawn(zones) < 0.1

    def test_change_by_zone(self):
        values = {"INPUT": file("before.tif"), "LATER": file("after.tif"), "ZONES": self.wards()}
        _, layers = self.load("change", **values, OUTPUT=file("change"))
        assert sum(zone["loss_area_m2"] for zone in layers["zones"].getFeatures()) > 100
        assert [each.label() for each in layers["change"].renderer().categories()] == ["gain", "loss"]
        raster = QgsRasterLayer(file("change/change.tif"), "change raster")
        assert 0.01 < self.share_drawn(layers["change"]) < self.share_drawn(raster) < 0.3

    def test_sample_and_score(self):
        _, layers = self.load("sample", INPUT=file("before.tif"), POINTS=60, OUTPUT=TEMPORARY)
        assert layers["sample points"].featureCount() == 60
        assert self.share_drawn(layers["sample points"]) < 0.05
        values = {"INPUT": file("after.tif"), "REFERENCE": file("before.tif"), "OUTPUT": file("scores.json")}
        scores = json.loads(Path(processing.run("orthoscribe:score", values)["OUTPUT"]).read_text())
        assert scores["masks"]["precision"] == 1 > scores["masks"]["recall"]

    def test_a_task_is_cancelled_while_it_runs(self):
        context, feedback, ended = QgsProcessingContext(), QgsProcessingFeedback(), []
        context.setProject(project)
        values = {"INPUT": file("endless.vrt"), "OUTPUT": file("never.tif"), "WORKERS": 1}
        task = QgsProcessingAlgRunnerTask(registry.algorithmById("orthoscribe:segment"), values, context, feedback)
        feedback.progressChanged.connect(feedback.cancel, Qt.ConnectionType.DirectConnection)
        task.executed.connect(lambda succeeded, _: ended.append(succeeded))
        QgsApplication.taskManager().addTask(task)
        wait_for(lambda: ended)
        assert (ended, feedback.isCanceled(), Path("never.tif").exists()) == ([False], True, False)

    def test_a_missing_environment_gives_a_plain_message(self):
        setting = "Processing/Configuration/ORTHOSCRIBE_PYTHON"
        self.addCleanup(QgsSettings().remove, setting)
        for python, words in ((file("gone"), "was not found"), (file("photo.tif"), "could not be started")):
            QgsSettings().setValue(setting, python)
            with self.assertRaises(QgsProcessingException) as caught:
                processing.run("orthoscribe:sample", {"INPUT": file("before.tif"), "OUTPUT": TEMPORARY})
            assert words in str(caught.exception) and "Traceback" not in str(caught.exception), caught.exception

    def test_every_algorithm_has_help_a_dialog_and_a_batch_dialog(self):
        algorithms = registry.providerById("orthoscribe").algorithms()
        assert {each.name() for each in algorithms} == {
            "segment",
            "teach",
            "roads",
            "cover",
            "change",
            "sample",
            "score",
        }
        for algorithm in algorithms:
            assert len(algorithm.shortHelpString()) > 50
            for dialog in (processing.createAlgorithmDialog(algorithm), BatchAlgorithmDialog(algorithm.create())):
                dialog.show()
                dialog.grab().save(f"dialog-{algorithm.name()}-{type(dialog).__name__}.png")
                dialog.close()

    def test_a_batch_runs_each_row(self):
        log = run_batch(
            "cover", *({"INPUT": file(f"{year}.tif"), "OUTPUT": file(year)} for year in ("before", "after"))
        )
        covers = [next(each.getFeatures())["cover_percent"] for each in project.mapLayersByName("zones")]
        assert len(set(covers)) == 2, log

    def test_a_services_key_goes_to_the_program_but_not_to_the_history(self):
        address = "https://tiles.example/{z}/{x}/{y}.png?key=SECRET"  # the layer is never drawn, so nothing is fetched
        source = f"type=xyz&url={address.replace('=', '%3D')}&zmax=19&username=me&password=SECRET/2"
        tiles = project.addMapLayer(QgsRasterLayer(source, "tiles", "wms"), False)
        assert location_of(tiles) == address.replace("://", "://me:SECRET%2F2@") + "#max_zoom=19"
        context = QgsProcessingContext()
        context.setProject(project)
        for name in ("segment", "change"):
            algorithm = registry.createAlgorithmById(f"orthoscribe:{name}")
            for value in (tiles, tiles.id(), address):
                values = {"INPUT": value, "OUTPUT": file("out.tif")}
                records = algorithm.asPythonCommand, algorithm.asMap, algorithm.asQgisProcessCommand
                assert "SECRET" not in repr([record(values, context) for record in records])
