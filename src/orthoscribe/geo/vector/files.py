"""A layer put on the disk whole or not at all. In a GeoPackage, all else that the file holds is kept."""

import io
import shutil
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from orthoscribe.files import CUT_SHORT, check_free, drafted_with_sidecars, writing_to
from orthoscribe.geo.vector import geopackage, shapefile
from orthoscribe.geo.vector.formats import format_of, layer_name
from orthoscribe.geo.vector.paths import folder_for_writing, for_reading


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


def write_layer(path: Path, layer: NewLayer, *, overwrite: bool) -> int:
    """Write a layer in the format that the suffix names, and return how many features it has.

    With `overwrite` it takes the place of an earlier file or, in a GeoPackage, only of the layer of its name.
    """
    check_free(path, format_of(path).sidecars, overwrite=overwrite)
    return _write(path, layer, earlier=path)


def with_other_contents(draft: Path, path: Path, merged: Path) -> Path:
    """Return the file that may take the place of `path`, for a `draft` of one layer that was written elsewhere.

    That is the draft itself, unless `path` is a GeoPackage that holds more. Then both are joined in `merged`.
    """
    name = layer_name(draft.stem, draft)
    if path.suffix.lower() != ".gpkg" or not geopackage.holds_more_than(path, name):
        return draft
    metadata = pyogrio.read_info(for_reading(draft))["layer_metadata"]
    with pyogrio.raw.open_arrow(for_reading(draft), use_pyarrow=True, datetime_as_string=True) as (meta, reader):
        layer = NewLayer(name, reader.schema, reader, meta["geometry_name"], meta["geometry_type"], meta["crs"])
        _write(merged, replace(layer, metadata=metadata), earlier=path)
    return merged


def _write(path: Path, layer: NewLayer, earlier: Path) -> int:
    with writing_to(earlier), drafted_with_sidecars(path, format_of(path).sidecars) as draft:
        try:
            return _write_draft(draft, layer, earlier)
        except (DataSourceError, DataLayerError) as error:
            cause = str(error).rpartition(" failed: ")[2]  # GDAL may quote a page of SQL before it
            raise OSError(f"{cause.rstrip('.')}. Check that the disk has room.") from error


def _write_draft(draft: Path, layer: NewLayer, earlier: Path) -> int:
    """GDAL does not always report a full disk. So Python writes the bytes where it can, and the rest is checked."""
    driver, name = format_of(draft).driver, layer_name(layer.name, draft)
    if driver in ("GeoJSON", "FlatGeobuf"):
        content = io.BytesIO()
        count = _stream(content, driver, name, layer)
        draft.write_bytes(content.getbuffer())
        return count
    with folder_for_writing(draft.parent) as folder:
        written = folder / draft.name
        if driver == "GPKG" and geopackage.holds_more_than(earlier, name):
            geopackage.copy(earlier, written)
        count = _stream(written, driver, name, layer)
        if not (geopackage.is_whole(written, name, count) if driver == "GPKG" else shapefile.is_whole(written, count)):
            raise OSError(CUT_SHORT)
        for part in list(folder.iterdir()):
            shutil.move(part, draft.parent)
    return count


def _stream(target: Path | io.BytesIO, driver: str, name: str, layer: NewLayer) -> int:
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
