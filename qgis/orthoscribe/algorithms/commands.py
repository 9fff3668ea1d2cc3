"""The algorithms, one for each command."""

from pathlib import Path
from typing import ClassVar

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingDestinationParameter,
    QgsProcessingFeedback,
    QgsProcessingOutputFile,
    QgsProcessingOutputHtml,
    QgsProcessingOutputRasterLayer,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterVectorDestination,
)

from ..imagery import is_remote, with_setting
from .algorithm import Algorithm, Values, layer_source
from .arguments import (
    LINES,
    POINTS,
    POLYGONS,
    RASTER,
    Argument,
    choice,
    features,
    field,
    file,
    layer,
    model,
    number,
    raster,
    switch,
    text,
)
from .running import run

_EFFORTS = ("low", "normal", "high")


def _bands() -> Argument:
    return text("BANDS", "Bands, where the file's tags are wrong (such as blue,green,red,nir)", "--bands").advanced()


def _heights() -> Argument:
    return raster("HEIGHT", "Canopy height model", "--height").advanced()


def _class_arguments() -> list[Argument]:
    return [
        text("CLASS_FIELD", "Field that has each polygon's class", "--class-field"),
        file("CLASSES", "JSON file that names a mask's values", "--classes").advanced(),
    ]


def _plots() -> Argument:
    return features("AREA", "Plots in which every object is labelled", [POLYGONS], "--area", "--area-layer")


def _zone_arguments() -> list[Argument]:
    return [
        features("ZONES", "Zones, such as wards", [POLYGONS], "--zones", "--layer"),
        field("ZONE_NAME", "Field that names the zones", "--zone-name", "ZONES"),
    ]


def _survey_arguments() -> list[Argument]:
    return [
        features("AREA", "Only within this area (a web service needs one)", [POLYGONS], "--area", "--area-layer"),
        number("PIXEL_SIZE", "Pixel size in metres, if the imagery does not state it", "--pixel-size").advanced(),
        number("RESOLUTION", "Metres a pixel at which a web service is read", "resolution").advanced(),
        _bands(),
        number("WORKERS", "Workers (by default one for each core)", "--workers", whole=True).advanced(),
    ]


class _Survey(Algorithm):
    """A command that works through imagery."""

    def words(self) -> list[str]:
        """A service's resolution is no option, but a part of its address."""
        setting, (source,) = self._given.pop("RESOLUTION"), self._given["INPUT"]
        if setting and is_remote(source):
            self._given["INPUT"] = [with_setting(source, "=".join(setting))]
        return super().words()

    def output_for(self, chosen: Path) -> Path:
        """A folder of tiles gives a folder, to whose name Processing has added a suffix."""
        source = self._given["INPUT"][0]
        return chosen.with_suffix("") if not is_remote(source) and Path(source).is_dir() else chosen


class Segment(_Survey):
    """Finds trees, buildings or land cover in imagery, and writes a mask and polygons.

    Choose a ready-made model, which needs no labels, or a model file that "Teach a model" has made. The polygons are
    written beside the mask, to a GeoPackage of the same name.

    If you cancel, the work so far is kept, and a run with the same output resumes it.
    """

    title = "Segment imagery"
    figures: ClassVar = {"cover": "Cover, from 0 to 1", "target_area": "Covered area", "objects": "Objects"}

    def arguments(self) -> list[Argument]:
        return [
            raster("INPUT", "Imagery"),
            choice("READY_MADE", "Find", None, ("trees", "buildings", "landcover"), "trees"),
            model("Or use this model file", None),
            switch("WITH_POLYGONS", "Also write each object as a polygon", "--objects", default=True),
            *_survey_arguments(),
            choice("SHAPE", "Outlines (by default square for buildings)", "--shape", ("smooth", "square")).advanced(),
            switch("WITH_PROBABILITY", "Also write each pixel's probability", "--probability").advanced(),
            _heights(),
            number("MIN_HEIGHT", "Leave out what is lower, in metres", "--min-height").advanced(),
            choice("EFFORT", "Effort (by default as taught)", "--effort", _EFFORTS).advanced(),
        ]

    def destination(self) -> QgsProcessingDestinationParameter:
        return QgsProcessingParameterRasterDestination("OUTPUT", "Mask")

    def initAlgorithm(self, configuration: Values | None = None) -> None:
        super().initAlgorithm(configuration)
        self.addOutput(QgsProcessingOutputVectorLayer("POLYGONS", "Polygons", POLYGONS))
        self.addOutput(QgsProcessingOutputRasterLayer("PROBABILITY", "Probability"))

    def words(self) -> list[str]:
        ready_made, own = self._given.pop("READY_MADE"), self._given.pop("MODEL")
        self._given = {"MODEL": own or ready_made, **self._given}
        return super().words()

    def results(self, output: Path, files: list[Path], context: QgsProcessingContext) -> Values:
        found = Path(self._given["MODEL"][0]).stem
        polygons = output / "merged.gpkg" if output.is_dir() else output.with_suffix(".gpkg")
        possible = {
            "OUTPUT": (output, f"{found} mask", ""),
            "PROBABILITY": (output.with_stem(f"{output.stem}-probability"), f"{found} probability", ""),
            "POLYGONS": (polygons, found, " polygons"),
        }
        results = {"OUTPUT": str(output)}
        for name, (path, layer_name, ending) in possible.items():
            if path in files:
                self.show(path, layer_name, context, ending)
                results[name] = layer_source(path)
        return results


class Roads(_Survey):
    """Extracts the whole road network from imagery, as lines that are split at junctions.

    Give the roads that are mapped already to get only the new ones. A second layer then flags the mapped stretches that
    have moved or are not seen. A road model from "Teach a model" helps with tracks that the usual one misses.
    """

    title = "Find roads"
    figures: ClassVar = {"roads": "Roads", "length": "Length"}

    def arguments(self) -> list[Argument]:
        return [
            raster("INPUT", "Imagery"),
            model("Road model", "--model"),
            features("EXISTING", "Roads that are mapped already", [LINES], "--existing", "--layer"),
            number("TOLERANCE", "Metres within which a road counts as mapped", "--tolerance").advanced(),
            *_survey_arguments(),
        ]

    def destination(self) -> QgsProcessingDestinationParameter:
        return QgsProcessingParameterVectorDestination("OUTPUT", "Roads", LINES)

    def initAlgorithm(self, configuration: Values | None = None) -> None:
        super().initAlgorithm(configuration)
        self.addOutput(QgsProcessingOutputVectorLayer("FLAGGED", "Mapped roads to check", LINES))

    def results(self, output: Path, files: list[Path], context: QgsProcessingContext) -> Values:
        network = output / "merged.gpkg" if output.is_dir() else output
        results = {"OUTPUT": str(output)}
        if network in files:
            self.show(network, "roads", context)
        if (flagged := network.with_stem(f"{network.stem}-flagged")) in files:
            self.show(flagged, "roads to check", context)
            results["FLAGGED"] = str(flagged)
        return results


class Teach(Algorithm):
    """Learns to find what your labels mark, and writes a model.

    Polygons or a mask make a model for "Segment imagery", with a report on its accuracy. Lines make a road model, for
    "Find roads" and the tracing tool. Edits that are not saved yet count too.
    """

    title = "Teach a model"
    figures: ClassVar = {"iou": "Cross-validated IoU"}

    def arguments(self) -> list[Argument]:
        return [
            raster("INPUT", "Imagery"),
            layer("LABELS", "Labels: polygons, a mask, or lines", [POLYGONS, LINES, RASTER], "--layer"),
            _plots(),
            *_class_arguments(),
            choice("EFFORT", "Effort", "--effort", _EFFORTS, "normal"),
            switch("ONE_TARGET", "All that is labelled is one target", "--one-target").advanced(),
            _heights(),
            _bands(),
            number("SEED", "Seed", "--seed", whole=True).advanced(),
        ]

    def destination(self) -> QgsProcessingDestinationParameter:
        return QgsProcessingParameterFileDestination("OUTPUT", "Model", "Models (*.model)")

    def initAlgorithm(self, configuration: Values | None = None) -> None:
        super().initAlgorithm(configuration)
        self.addOutput(QgsProcessingOutputHtml("REPORT", "Report"))

    def results(self, output: Path, files: list[Path], context: QgsProcessingContext) -> Values:
        return {"OUTPUT": str(output)} | ({"REPORT": self.summary["report"]} if "report" in self.summary else {})


class _Report(Algorithm):
    """A command that writes a report by zone into a folder."""

    def destination(self) -> QgsProcessingDestinationParameter:
        return QgsProcessingParameterFolderDestination("OUTPUT", "Folder for the report")

    def initAlgorithm(self, configuration: Values | None = None) -> None:
        super().initAlgorithm(configuration)
        self.addOutput(QgsProcessingOutputVectorLayer("ZONE_FIGURES", "Zones with their figures", POLYGONS))
        self.addOutput(QgsProcessingOutputFile("TABLE", "Table"))
        self.addOutput(QgsProcessingOutputHtml("REPORT", "Report"))

    def results(self, output: Path, files: list[Path], context: QgsProcessingContext) -> Values:
        self.show(output / "zones.gpkg", f"{self.name()} by zone", context)
        named = {"ZONE_FIGURES": "zones.gpkg", "TABLE": "zones.csv", "REPORT": "zones.html"}
        return {"OUTPUT": str(output)} | {
            key: str(output / name) for key, name in named.items() if output / name in files
        }


class Cover(_Report):
    """Reports the cover of a mask or of polygons, for the whole or for each zone, as a layer, a table and a page."""

    title = "Report cover"

    def arguments(self) -> list[Argument]:
        return [
            layer("INPUT", "Mask or polygons", [RASTER, POLYGONS], "--polygon-layer"),
            *_zone_arguments(),
            text("CLASS", "Only this class", "--class").advanced(),
            text("CLASS_FIELD", "Field that has each polygon's class", "--class-field").advanced(),
            features("POINTS", "Answered sample points, for an interval", [POINTS], "--points").advanced(),
            text("TITLE", "Title of the page", "--title").advanced(),
        ]


class Change(_Report):
    """Reports what was gained and lost between the maps of two dates, for the whole or for each zone."""

    title = "Report change"

    def arguments(self) -> list[Argument]:
        return [
            layer("INPUT", "Earlier photo, mask or polygons", [RASTER, POLYGONS]),
            layer("LATER", "Later photo, mask or polygons", [RASTER, POLYGONS]),
            *_zone_arguments(),
            model("For photos: a model file, or trees (the default), buildings or landcover", "--model"),
            raster("BEFORE_IMAGE", "For masks or polygons: the earlier photo, to check by", "--before-image"),
            raster("AFTER_IMAGE", "And the later photo", "--after-image"),
            number("MIN_AREA", "Least area of a change, in square metres", "--min-area").advanced(),
            number("MIN_WIDTH", "Least width of a change, in metres", "--min-width").advanced(),
            number("MAX_SHIFT", "Greatest shift between the years, in metres", "--max-shift").advanced(),
            text("CLASS_FIELD", "Field that has each polygon's class", "--class-field").advanced(),
            text("CLASS", "Only this class", "--class").advanced(),
            features("POINTS", "Answered sample points, for an interval", [POINTS], "--points").advanced(),
            text("TITLE", "Title of the page", "--title").advanced(),
        ]

    def initAlgorithm(self, configuration: Values | None = None) -> None:
        super().initAlgorithm(configuration)
        self.addOutput(QgsProcessingOutputVectorLayer("CHANGES", "Gains and losses", POLYGONS))

    def results(self, output: Path, files: list[Path], context: QgsProcessingContext) -> Values:
        self.show(changes := output / "change.gpkg", "change", context)
        return super().results(output, files, context) | {"CHANGES": str(changes)}


class Sample(Algorithm):
    """Draws random points on a mask, for you to check by eye.

    Fill in their field "reference", or for change "before" and "after". "Score a result" then gives the true cover with
    a confidence interval.
    """

    title = "Draw sample points"

    def arguments(self) -> list[Argument]:
        return [
            raster("INPUT", "Mask"),
            raster("LATER", "Mask of a later year, for change", "--later"),
            number("PRECISION", "Precision, in percentage points either way (by default 2)", "--precision"),
            number("POINTS", "Or the number of points", "--points", whole=True),
            number("SEED", "Seed", "--seed", whole=True).advanced(),
        ]

    def destination(self) -> QgsProcessingDestinationParameter:
        return QgsProcessingParameterVectorDestination("OUTPUT", "Points", POINTS)

    def results(self, output: Path, files: list[Path], context: QgsProcessingContext) -> Values:
        self.show(output, "sample points", context)
        return {"OUTPUT": str(output)}


class Score(Algorithm):
    """Measures how well a mask, polygons or lines agree with a reference that you trust.

    If the reference is a sample's answered points, it gives the true cover with a confidence interval. The scores are
    shown in the log, and written as text or, if the output ends in .json, as JSON.
    """

    title = "Score a result"

    def arguments(self) -> list[Argument]:
        return [
            layer("INPUT", "Result", [RASTER, POLYGONS, LINES]),
            layer("REFERENCE", "Reference, or answered points", [RASTER, POLYGONS, LINES, POINTS], "--layer"),
            _plots(),
            *_class_arguments(),
            raster("LATER", "Mask of a later year, for a sample of change", "--later").advanced(),
            number("TOLERANCE", "Metres within which two lines agree", "--tolerance").advanced(),
        ]

    def destination(self) -> QgsProcessingDestinationParameter:
        return QgsProcessingParameterFileDestination("OUTPUT", "Scores", "Text (*.txt);;JSON (*.json)")

    def processAlgorithm(
        self, values: Values, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Values:
        output = Path(self.parameterAsFileOutput(values, "OUTPUT", context))
        if output.suffix.lower() not in (".txt", ".json"):  # so that it cannot replace an input
            output = output.with_name(f"{output.name}.txt")
        scores = run(self.words() + (["--json"] if output.suffix.lower() == ".json" else []), feedback)
        feedback.pushConsoleInfo(scores)
        output.write_text(scores, "utf-8")
        return {"OUTPUT": str(output)}


ALGORITHMS = (Segment, Teach, Roads, Cover, Change, Sample, Score)
