"""What the algorithms have in common: making a command's words, running it, and adding its results to the map."""

import json
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    NULL,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingDestinationParameter,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingOutputNumber,
    QgsProcessingUtils,
)
from qgis.PyQt.QtGui import QIcon

from ..icons import icon
from .arguments import Argument, Values, Word
from .running import run


class _OwnStyle(QgsProcessingLayerPostProcessorInterface):
    """Processing loads a result without the style that its GeoPackage holds."""

    kept: ClassVar[list["_OwnStyle"]] = []  # QGIS owns each, but Python would collect the method that it calls

    def postProcessLayer(self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: Any) -> None:
        layer.loadDefaultStyle()
        layer.triggerRepaint()


class Algorithm(QgsProcessingAlgorithm):
    """One of orthoscribe's commands. A subclass is named as its command, and its docstring is its help."""

    title: ClassVar[str]
    figures: ClassVar[dict[str, str]] = {}  # the labels of the numbers in the command's JSON that a model can use

    def arguments(self) -> list[Argument]:
        """Return the parameters in the order of the command's words."""
        raise NotImplementedError

    def destination(self) -> QgsProcessingDestinationParameter:
        """Return the parameter OUTPUT."""
        raise NotImplementedError

    def results(self, output: Path, files: list[Path], context: QgsProcessingContext) -> Values:
        """Return the outputs, given all the files that the command wrote, and `show` those that are layers."""
        raise NotImplementedError

    def name(self) -> str:
        return type(self).__name__.lower()

    def displayName(self) -> str:
        return self.title

    def shortHelpString(self) -> str:
        return "\n".join(" ".join(paragraph.split()) for paragraph in self.__doc__.split("\n\n"))

    def icon(self) -> QIcon:
        return icon()

    def createInstance(self) -> "Algorithm":
        return type(self)()

    def initAlgorithm(self, configuration: Values | None = None) -> None:
        self._words_of = {}
        for definition, words in self.arguments():
            self._words_of[definition.name()] = words
            self.addParameter(definition)
        self.addParameter(self.destination())
        for name, label in self.figures.items():
            self.addOutput(QgsProcessingOutputNumber(name.upper(), label))

    def prepareAlgorithm(self, values: Values, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> bool:
        """Layers may be touched only here, on the thread that they belong to."""
        self._given = {name: self._words_for(name, values, context) for name in self._words_of}
        return True

    def _words_for(self, name: str, values: Values, context: QgsProcessingContext) -> list[Word]:
        definition = self.parameterDefinition(name)
        value = definition.defaultValue() if _is_blank(values.get(name)) else values[name]
        words = [] if _is_blank(value) else self._words_of[name](definition, {name: value}, context)
        return [] if "" in words else words  # an expression or a model's input may give nothing

    def words(self) -> list[str]:
        """Return the command up to its output."""
        given = [word for words in self._given.values() for word in words]
        return [self.name(), *(word() if callable(word) else word for word in given)]

    def processAlgorithm(
        self, values: Values, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Values:
        kind = self.parameterDefinition("OUTPUT").type()
        is_folder, is_layer = kind == "folderDestination", kind in ("rasterDestination", "vectorDestination")
        chosen = (self.parameterAsOutputLayer if is_layer else self.parameterAsFileOutput)(values, "OUTPUT", context)
        self._shows = is_folder or context.willLoadLayerOnCompletion(chosen)
        self._is_temporary = Path(chosen).is_relative_to(QgsProcessingUtils.tempFolder(context))
        words = self.words()
        output = self.output_for(Path(chosen))
        if self._shows and not is_folder:  # `show` adds it again, by the name of its layer
            planned = context.layersToLoadOnCompletion()
            self._project = planned.pop(chosen).project
            context.setLayersToLoadOnCompletion(planned)
        else:
            self._project = context.project()
        # QGIS has asked before replacing the output, but not about any file beside it.
        overwrite = ["--overwrite"] if output.exists() else []
        self.summary = summary = json.loads(run([*words, "--output", str(output), "--json", *overwrite], feedback))
        figures = {name: summary[name] for name in self.figures if summary.get(name) is not None}
        for name, figure in figures.items():
            feedback.pushInfo(f"{self.figures[name]}: {figure:.6g}")
        results = self.results(output, [Path(file) for file in summary.get("files", [])], context)
        return results | {name.upper(): figure for name, figure in figures.items()}

    def output_for(self, chosen: Path) -> Path:
        """Return what the command is given as its output."""
        return chosen

    def show(self, path: Path, name: str, context: QgsProcessingContext, ending: str = "") -> None:
        """Add a result to the map in its own style, if the user wants that.

        It is called `name` if the file is a temporary one, and otherwise after the file. The `ending` follows.
        """
        if not self._shows or self._project is None:
            return
        shown = (name if self._is_temporary else path.stem) + ending
        hints = QgsProcessingUtils.LayerHint
        kind = hints.Raster if path.suffix.lower() in (".tif", ".tiff") else hints.Vector
        details = QgsProcessingContext.LayerDetails(shown, self._project, "OUTPUT", kind)
        details.forceName = True
        _OwnStyle.kept.append(styler := _OwnStyle())
        details.setPostProcessor(styler)
        context.addLayerToLoadOnCompletion(layer_source(path), details)


def layer_source(path: Path) -> str:
    """Return a result as QGIS must be given it. A GeoPackage may hold the user's layers beside that of its own name."""
    return f"{path}|layername={path.stem}" if path.suffix.lower() == ".gpkg" else str(path)


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | type(NULL)) and not value)
