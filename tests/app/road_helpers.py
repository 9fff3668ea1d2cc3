"""What the app's tests of lines share: a layer to revise, and ways to read lines and findings back."""

import datetime
import io
import zipfile
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyogrio
import pyproj
import shapely
from scenery import UTM, on_map

FAR = [(-9000, 100), (-8000, 100)]
LINES = [
    [(100, 100), (150.123, 101.456), (200, 100), (700, 100)],
    [(200, 100), (200, 200)],
    [(300, 50), (300, 150)],  # it crosses the first with no junction
    [(100, 300), (200, 300)],
    FAR,
]
FIELDS = {
    "NAME": pa.array(["Ж <b>", None, "=1+1", "d", "e"]),
    "lanes": pa.array([2, None, 4, 1, 1], pa.int32()),
    "osm_id": pa.array([2**53 + 1, 2, None, 4, 5], pa.int64()),
    "speed": pa.array([0.1, 0.25, None, 3.0, 5.0]),
    "built": pa.array([datetime.date(1999, 1, 2), None, None, None, None]),
}


def write_layer(path, lines=LINES, crs="EPSG:4326", fields=FIELDS, kind="LineString", shapes=None, **options):
    to_file = pyproj.Transformer.from_crs(UTM, crs, always_xy=True).transform
    shapes = shapes or [shapely.LineString(np.column_stack(to_file(*on_map(line).T))) for line in lines]
    table = pa.table({**fields, "shape": shapely.to_wkb(shapes, flavor="iso").tolist()})
    pyogrio.write_arrow(table, path, geometry_name="shape", geometry_type=kind, crs=crs, **options)
    return path


def read_layer(path):
    meta, table = pyogrio.read_arrow(path, layer=0)
    geometry = meta["geometry_name"] or "wkb_geometry"
    ids = pyogrio.raw.read(path, layer=0, return_fids=True, read_geometry=False)[1].tolist()
    return table.drop_columns(geometry), shapely.from_wkb(table[geometry].to_numpy()), ids, meta["crs"]


def exported(client, folder, suffix):
    if suffix != "shp":
        return read_layer(client.save(f"export/{suffix}", folder / f"out.{suffix}"))
    zipfile.ZipFile(io.BytesIO(client.get("api/export/shp").content)).extractall(folder / "out")
    return read_layer(folder / "out" / "roads.shp")


def points(client, number):
    return client.lines()[number]["points"]


def unnoded(client):
    """The places where two lines meet with no vertex in common."""
    found = []
    for first, second in combinations((line["points"] for line in client.lines().values()), 2):
        shared = shapely.MultiPoint([point for point in first if point in second])
        met = shapely.get_coordinates(shapely.LineString(first) & shapely.LineString(second))
        found += [place.round().tolist() for place in met if not shapely.dwithin(shared, shapely.Point(place), 0.2)]
    return found


def findings(client, **options):
    found, place = [], None
    while place := (answer := client.ask("review", after=place, **options))["place"]:
        found += [answer["finding"] | {"place": place}] if answer["finding"] else []
    return found
