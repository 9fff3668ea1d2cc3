"""A layer put on the disk whole or not at all. In a GeoPackage, all else that the file holds is kept."""

import shutil
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from orthoscribe.files import CUT_SHORT, check_free, drafted_with_sidecars, writing_to
from orthoscribe.geo.vector import geopackage, shapefile
from orthoscribe.geo.vector.formats import format_of, layer_name
from orthoscribe.geo.vector.paths import folder_for_writing, for_reading
from orthoscribe.geo.vector.styles import Style


@dataclass(frozen=True)
class NewLayer:
    """Features to be written. All the `batches` have the `schema`, in which the column `geometry_name` holds WKB."""

    name: str
    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]
    geometry_name: str
    geometry_type: str
    crs: str | None
    options: Mapping[str, str] = field(default_factory=dict)  # GDAL's, for the format
    metadata: dict[str, str] | None = None  # which only a GeoPackage keeps
    qml: str | None = None  # its style in a GeoPackage; by default a plain `Style`


def write_layer(path: Path, layer: NewLayer, *others: NewLayer, overwrite: bool) -> int:
    """Write a layer in the format that the suffix names, and return how many features it has.

    Only a GeoPackage takes `others`, which are written after it. With `overwrite` they take the place of an earlier
    file or, in a GeoPackage, only of the layers of their names.
    """
    check_free(path, format_of(path).sidecars, overwrite=overwrite)
    return _write(path, [layer, *others], earlier=path)[0]


def with_other_contents(draft: Path, path: Path, merged: Path) -> Path:
    """Return the file that may take the place of `path`, for a `draft` that was written elsewhere.

    That is the draft itself, unless `path` is a GeoPackage that holds more. Then both are joined in `merged`.
    """
    if path.suffix.lower() != ".gpkg" or not path.exists():
        return draft
    names = [name for name, geometry_type in pyogrio.list_layers(for_reading(draft)) if geometry_type]
    if not geopackage.holds_more_than(path, *names):
        return draft
    with ExitStack() as stack:
        _write(merged, [stack.enter_context(_opened_layer(draft, name)) for name in names], earlier=path)
    return merged


@contextmanager
def _opened_layer(path: Path, name: str) -> Iterator[NewLayer]:
    source = for_reading(path)
    metadata = pyogrio.read_info(source, layer=name)["layer_metadata"]
    with pyogrio.raw.open_arrow(source, layer=name, use_pyarrow=True, datetime_as_string=True) as (meta, reader):
        layer = NewLayer(name, reader.schema, reader, meta["geometry_name"], meta["geometry_type"], meta["crs"])
        yield replace(layer, metadata=metadata, qml=geopackage.style_of(path, name))


def _write(path: Path, layers: Sequence[NewLayer], earlier: Path) -> list[int]:
    with writing_to(earlier), drafted_with_sidecars(path, format_of(path).sidecars) as draft:
        try:
            return _write_draft(draft, layers, earlier)
        except (DataSourceError, DataLayerError) as error:
            cause = str(error).rpartition(" failed: ")[2]  # GDAL may quote a page of SQL before it
            raise OSError(f"{cause.rstrip('.')}. Check that the disk has room.") from error


def _write_draft(draft: Path, layers: Sequence[NewLayer], earlier: Path) -> list[int]:
    """GDAL does not always report a full disk, so what it has written is checked."""
    driver, names = format_of(draft).driver, [layer_name(layer.name, draft) for layer in layers]
    counts = []
    with folder_for_writing(draft.parent) as folder:
        written = folder / draft.name
        if driver == "GPKG" and geopackage.holds_more_than(earlier, *names):
            geopackage.copy(earlier, written)
        for name, layer in zip(names, layers, strict=True):
            counts.append(_stream(written, driver, name, layer))
            if not _is_whole(written, driver, name, counts[-1]):
                raise OSError(CUT_SHORT)
            if driver == "GPKG":
                geopackage.set_style(written, name, layer.qml or Style().qml(layer.geometry_type))
        for part in list(folder.iterdir()):
            shutil.move(part, draft.parent)
    return counts


def _is_whole(path: Path, driver: str, name: str, count: int) -> bool:
    if driver == "GPKG":
        return geopackage.is_whole(path, name, count)
    if driver == "ESRI Shapefile":
        return shapefile.is_whole(path, count)
    if driver == "GeoJSON":
        return _has_all_rows(path, count)
    _, last, _, _ = pyogrio.raw.read(for_reading(path), columns=[], skip_features=max(count - 1, 0), return_fids=True)
    return len(last) == min(count, 1)


def _has_all_rows(path: Path, count: int) -> bool:
    """GDAL gives each GeoJSON feature a line of text, and each of the two brackets that close the file."""
    features, last = 0, [b"", b""]
    with path.open("rb") as file:
        for line in file:
            features += line.startswith(b"{") and b'"Feature"' in line
            last = [last[1], line.strip()]
    return features == count and last == [b"]", b"}"]


def _stream(target: Path, driver: str, name: str, layer: NewLayer) -> int:
    counts = []
    faults: list[BaseException] = []

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            for batch in layer.batches:
                if driver == "ESRI Shapefile":
                    shapefile.check_limits(batch.drop_columns(layer.geometry_name))
                counts.append(len(batch))
                yield batch
        except BaseException as fault:  # Arrow would reduce it to text
            faults.append(fault)

    if driver == "ESRI Shapefile":  # before GDAL warns that it shortens the names
        shapefile.check_limits(layer.schema.empty_table().drop_columns(layer.geometry_name))
    # For good: filters belong to the process, so putting them back would undo another thread's.
    warnings.filterwarnings("ignore", "'crs' was not provided")
    pyogrio.write_arrow(
        pa.RecordBatchReader.from_batches(layer.schema, batches()),
        target,
        layer=name,
        driver=driver,
        geometry_name=layer.geometry_name,
        geometry_type=layer.geometry_type,
        crs=layer.crs,
        layer_metadata=layer.metadata,
        # pyogrio would miss an earlier layer whose name differs only in case.
        **({"OVERWRITE": "YES"} if driver == "GPKG" else {}),
        **layer.options,
    )
    if faults:
        raise faults[0]
    return sum(counts)
