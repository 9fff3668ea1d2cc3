"""Vector files that open in QGIS, written whole or not at all."""

import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyogrio
import pyproj
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from orthoscribe.errors import OutputError
from orthoscribe.files import put_in_place
from orthoscribe.geo.vector_formats import check_output, format_of

_SHAPEFILE_NAME_BYTES, _SHAPEFILE_TEXT_BYTES = 10, 254
_SHAPE = "orthoscribe:shape"
Kind = Literal["Point", "LineString", "Polygon", "MultiPolygon"]


class Rows(NamedTuple):
    """Features in a form that is quick to pass between processes."""

    wkb: np.ndarray
    attributes: Mapping[str, np.ndarray | pa.Array]  # NaN and None are written as null

    def batch(self) -> pa.RecordBatch:
        columns = {
            name: values
            if isinstance(values, pa.Array)
            else pa.array(values, pa.string() if values.dtype == object else None, from_pandas=True)
            for name, values in self.attributes.items()
        }
        return pa.record_batch({**columns, _SHAPE: pa.array(self.wkb, pa.binary())})


def write_shapes(
    path: Path,
    shapes: np.ndarray,
    kind: Kind,
    attributes: Mapping[str, np.ndarray],
    crs: str | None,
    *,
    overwrite: bool = False,
) -> None:
    """In the format that the suffix names. GeoJSON is turned to WGS 84 where `crs` is known."""
    write_rows(path, [Rows(shapely.to_wkb(shapes), attributes)], kind, crs, overwrite=overwrite)


def write_rows(path: Path, parts: Iterable[Rows], kind: Kind, crs: str | None, *, overwrite: bool = False) -> int:
    """As `write_shapes`, holding one part at a time. There is at least one, and all have the same fields.

    Returns how many features there were.
    """
    chosen = format_of(path)
    if chosen.driver == "GeoJSON" and crs and pyproj.CRS(crs).geodetic_crs is None:
        raise OutputError(
            f"GeoJSON demands WGS 84, and {pyproj.CRS(crs).name} is a local system. Write a .gpkg instead."
        )
    options = {name: value for name, value in chosen.options.items() if crs or name != "RFC7946"}
    parts, faults = iter(parts), list[BaseException]()
    first = next(parts)
    opening, counts = first.batch(), [len(first.wkb)]

    def batches() -> Iterator[pa.RecordBatch]:
        yield opening
        try:
            for rows in parts:
                counts.append(len(rows.wkb))
                yield rows.batch()
        except BaseException as fault:  # Arrow would reduce it to text
            faults.append(fault)

    with drafted_vectors(path, first.attributes, overwrite=overwrite) as draft:
        pyogrio.write_arrow(
            pa.RecordBatchReader.from_batches(opening.schema, batches()),
            draft,
            geometry_name=_SHAPE,
            layer="features" if chosen.driver == "GPKG" and path.stem.lower().startswith("gpkg") else path.stem,
            driver=chosen.driver,
            geometry_type=kind,
            crs=crs,
            **options,
        )
        if faults:
            raise faults[0]
    return sum(counts)


@contextmanager
def drafted_vectors(path: Path, attributes: Mapping[str, np.ndarray], *, overwrite: bool) -> Iterator[Path]:
    """Where to write a file of these attributes. With its sidecars, it takes the place of `path` if all goes well."""
    check_output(path, overwrite=overwrite)
    chosen = format_of(path)
    if chosen.driver == "ESRI Shapefile":
        _check_shapefile_limits(attributes)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".orthoscribe-") as folder:
            draft = Path(folder, path.stem + path.suffix.lower()).absolute()
            # For good: filters belong to the process, so putting them back would undo another thread's.
            warnings.filterwarnings("ignore", "'crs' was not provided")
            yield draft
            put_in_place(draft, path, chosen.sidecars)
    except (OSError, DataSourceError, DataLayerError) as error:
        raise OutputError(f"{path} could not be written: {getattr(error, 'strerror', None) or error}") from error


def _check_shapefile_limits(attributes: Mapping[str, np.ndarray]) -> None:
    for name, values in attributes.items():
        too_long = any(isinstance(text, str) and len(text.encode()) > _SHAPEFILE_TEXT_BYTES for text in values.tolist())
        if too_long or len(name.encode()) > _SHAPEFILE_NAME_BYTES:
            raise OutputError(
                f"A Shapefile would cut the field '{name}' short: it allows {_SHAPEFILE_NAME_BYTES} bytes for a "
                f"field's name and {_SHAPEFILE_TEXT_BYTES} for its text. Write a GeoPackage (.gpkg) instead."
            )
