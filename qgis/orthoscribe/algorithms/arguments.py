"""The kinds of parameter, and how each becomes words of a command."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsMapLayer,
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterMapLayer,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameters,
    QgsProcessingParameterString,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ..imagery import is_remote, location_of
from ..program import Problem

Values = dict[str, Any]
Word = str | Callable[[], str]  # a function does slow work, such as saving a layer, which must not hold up QGIS
RASTER = QgsProcessing.SourceType.TypeRaster
POINTS = QgsProcessing.SourceType.TypeVectorPoint
LINES = QgsProcessing.SourceType.TypeVectorLine
POLYGONS = QgsProcessing.SourceType.TypeVectorPolygon


class Argument(NamedTuple):
    """A parameter, and the function that gives its words. That is called only if the parameter has a value."""

    definition: QgsProcessingParameterDefinition
    words: Callable[[QgsProcessingParameterDefinition, Values, QgsProcessingContext], list[Word]]

    def advanced(self) -> "Argument":
        """Return the argument, folded away under "Advanced Parameters"."""
        self.definition.setFlags(self.definition.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
        return self


class _Discreet:
    """Takes a path or an address as well as a layer, and keeps any address out of Processing's log and history."""

    def checkValueIsAcceptable(self, value: Any, context: QgsProcessingContext | None = None) -> bool:
        return _is_location(value) or super().checkValueIsAcceptable(value, context)

    def valueAsPythonString(self, value: Any, context: QgsProcessingContext) -> str:
        return repr(name) if (name := _stand_in(value, context)) else super().valueAsPythonString(value, context)

    def valueAsJsonObject(self, value: Any, context: QgsProcessingContext) -> Any:
        return _stand_in(value, context) or super().valueAsJsonObject(value, context)

    def valueAsString(self, value: Any, context: QgsProcessingContext) -> tuple[str, bool]:
        return (name, True) if (name := _stand_in(value, context)) else super().valueAsString(value, context)

    def valueAsStringList(self, value: Any, context: QgsProcessingContext) -> tuple[list[str], bool]:
        return ([name], True) if (name := _stand_in(value, context)) else super().valueAsStringList(value, context)


class _RasterParameter(_Discreet, QgsProcessingParameterRasterLayer):
    pass


class _LayerParameter(_Discreet, QgsProcessingParameterMapLayer):
    pass


class _ModelParameter(QgsProcessingParameterFile):
    def checkValueIsAcceptable(self, value: Any, context: QgsProcessingContext | None = None) -> bool:
        return isinstance(value, str) or super().checkValueIsAcceptable(value, context)


def _is_location(value: Any) -> bool:
    """Whether it is for orthoscribe to open, and not QGIS: a folder or an address."""
    if not isinstance(value, str) or not value:
        return False
    return value.lower().startswith(("http://", "https://")) or (not is_remote(value) and Path(value).is_dir())


def _stand_in(value: Any, context: QgsProcessingContext) -> str | None:
    """Return what to record in place of a remote layer: its id, by which it can be run again in its project."""
    if isinstance(value, str) and is_remote(value):
        return "(an address)"
    layer = QgsProcessingUtils.mapLayerFromString(value, context, False) if isinstance(value, str) else value
    return layer.id() if isinstance(layer, QgsMapLayer) and is_remote(layer.source()) else None


def _flagged(flag: str | None, word: Word) -> list[Word]:
    return [flag, word] if flag else [word]


def raster(name: str, label: str, flag: str | None = None) -> Argument:
    """A raster layer, a folder or an address. With a `flag` it is optional."""

    def words(definition: Any, values: Values, context: QgsProcessingContext) -> list[Word]:
        if _is_location(values[name]):
            return _flagged(flag, values[name])
        if (found := QgsProcessingParameters.parameterAsRasterLayer(definition, values, context)) is None:
            raise Problem(f"'{label}' could not be opened.")
        return _flagged(flag, location_of(found))

    return Argument(_RasterParameter(name, label, optional=bool(flag)), words)


def layer(name: str, label: str, types: Sequence[Any], layer_flag: str | None = None) -> Argument:
    """A raster layer, a vector layer or a folder. `layer_flag` is the option that picks a layer from its file."""

    def words(definition: Any, values: Values, context: QgsProcessingContext) -> list[Word]:
        if _is_location(values[name]):
            return [values[name]]
        found = QgsProcessingParameters.parameterAsLayer(definition, values, context)
        if found is None:  # such as labels in COCO's format
            return [QgsProcessingParameters.parameterAsString(definition, values, context)]
        if isinstance(found, QgsRasterLayer):
            return [location_of(found)]
        source = QgsProcessingParameters.parameterAsSource(definition, {name: found}, context)
        return _as_it_is(found, layer_flag) or [_saving(source, name, context)]

    return Argument(_LayerParameter(name, label, types=list(types)), words)


def features(name: str, label: str, types: Sequence[Any], flag: str, layer_flag: str | None = None) -> Argument:
    """An optional vector layer, or its selected features."""

    def words(definition: Any, values: Values, context: QgsProcessingContext) -> list[Word]:
        if (source := QgsProcessingParameters.parameterAsSource(definition, values, context)) is None:
            raise Problem(f"'{label}' could not be opened.")
        is_whole = not isinstance(values[name], QgsProcessingFeatureSourceDefinition)
        found = QgsProcessingParameters.parameterAsVectorLayer(definition, values, context) if is_whole else None
        own = [] if found is None else _as_it_is(found, layer_flag)
        return [flag, *(own or [_saving(source, name, context)])]

    return Argument(QgsProcessingParameterFeatureSource(name, label, list(types), optional=True), words)


def _as_it_is(found: QgsVectorLayer, layer_flag: str | None) -> list[Word]:
    """Return the words for a layer's own file, or none if that is not what QGIS shows."""
    parts = QgsProviderRegistry.instance().decodeUri(found.providerType(), found.source())
    path, name = Path(parts.get("path") or ""), parts.get("layerName")
    is_plain = found.providerType() == "ogr" and path.suffix.lower() in (".gpkg", ".shp", ".geojson", ".fgb")
    differs = found.isModified() or found.subsetString() or found.crs() != found.dataProvider().crs()
    if not is_plain or differs or not path.is_file() or found.fields() != found.dataProvider().fields():
        return []
    if name and layer_flag:
        return [str(path), layer_flag, name]
    return [str(path)] if len(found.dataProvider().subLayers()) == 1 else []


def _saving(source: Any, name: str, context: QgsProcessingContext) -> Callable[[], str]:
    """Return a function that saves the features as they are now to a temporary file, and returns its path."""
    path = QgsProcessingUtils.generateTempFilename(f"{name.lower()}.gpkg", context)
    crs = QgsCoordinateReferenceSystem(source.sourceCrs())
    transforms = context.transformContext()
    source.setInvalidGeometryCheck(
        QgsFeatureRequest.InvalidGeometryCheck.GeometryNoCheck
    )  # orthoscribe mends shapes itself

    def save() -> str:
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName = "GPKG"
        if (key := source.fields().lookupField("fid")) >= 0:
            keys = source.uniqueValues(key)
            if len(keys) != source.featureCount() or not all(isinstance(each, int) for each in keys):
                options.layerOptions = ["FID=orthoscribe_fid"]  # unsaved features have no key yet
        writer = QgsVectorFileWriter.create(path, source.fields(), source.wkbType(), crs, transforms, options)
        if not writer.addFeatures(source.getFeatures()) or writer.errorMessage():
            raise Problem(f"'{source.sourceName()}' could not be saved for orthoscribe: {writer.errorMessage()}")
        return path

    return save


def _text(flag: str | None) -> Callable[..., list[Word]]:
    return lambda *given: _flagged(flag, QgsProcessingParameters.parameterAsString(*given))


def file(name: str, label: str, flag: str) -> Argument:
    """An optional file."""
    return Argument(QgsProcessingParameterFile(name, label, optional=True), _text(flag))


def model(label: str, flag: str | None) -> Argument:
    """The optional parameter MODEL: a file, or the name of a ready-made model."""
    return Argument(_ModelParameter("MODEL", label, optional=True), _text(flag))


def text(name: str, label: str, flag: str) -> Argument:
    """Optional text."""
    return Argument(QgsProcessingParameterString(name, label, optional=True), _text(flag))


def field(name: str, label: str, flag: str, parent: str) -> Argument:
    """An optional field of the layer in the parameter `parent`."""
    definition = QgsProcessingParameterField(name, label, parentLayerParameterName=parent, optional=True)
    return Argument(definition, _text(flag))


def number(name: str, label: str, flag: str, *, whole: bool = False) -> Argument:
    """An optional number that is not negative."""
    kinds, parse = QgsProcessingParameterNumber.Type, QgsProcessingParameters
    kind, read = (kinds.Integer, parse.parameterAsInt) if whole else (kinds.Double, parse.parameterAsDouble)
    definition = QgsProcessingParameterNumber(name, label, kind, optional=True, minValue=0)
    return Argument(definition, lambda *given: [flag, str(read(*given))])


def switch(name: str, label: str, flag: str, *, default: bool = False) -> Argument:
    """A check box."""
    definition = QgsProcessingParameterBoolean(name, label, default)
    return Argument(definition, lambda *given: [flag] if QgsProcessingParameters.parameterAsBoolean(*given) else [])


def choice(name: str, label: str, flag: str | None, options: Sequence[str], default: str | None = None) -> Argument:
    """One of some words. Without a `default` it is optional."""
    definition = QgsProcessingParameterEnum(
        name, label, list(options), defaultValue=default, optional=default is None, usesStaticStrings=True
    )
    return Argument(definition, _text(flag))
