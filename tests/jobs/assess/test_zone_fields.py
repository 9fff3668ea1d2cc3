"""Zones and labels in the odd forms that sound vector files take."""

import csv
import json
import sqlite3
from contextlib import closing

import numpy as np
import pyogrio.raw
import pytest
import shapely
from affine import Affine
from orchards import orchard, place, write_polygons
from scenery import UTM, write_image

import orthoscribe
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.jobs.assess.zones import Zones
from orthoscribe.jobs.report.zone_report import write_zones
from orthoscribe.legend import TARGET

GRID = Grid(256, 256, tuple(place())[:6], UTM)
WARDS = shapely.box([500_000, 500_032], 6_649_936, [500_032, 500_064], 6_650_000)


def reported(path):
    """The types and values of the fields in the zones' layer, and the rows of their CSV."""
    paths = [path.with_name(f"zones.{suffix}") for suffix in ("gpkg", "csv", "html")]
    write_zones(paths, Zones.read(path, [GRID], None, None), TARGET, np.ones((4, 2)), np.ones((4, 1), int), GRID, [])
    meta, table = pyogrio.raw.read_arrow(paths[0], layer=0, datetime_as_string=True)
    with paths[1].open(encoding="utf-8-sig", newline="") as file:
        return dict(zip(meta["fields"], meta["ogr_types"], strict=True)), table.to_pydict(), list(csv.DictReader(file))


def write_wards(path, name, values, **options):
    pyogrio.raw.write(path, shapely.to_wkb(WARDS), [values], [name], geometry_type="Polygon", crs=UTM, **options)
    return path


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.mark.parametrize("codes", [[1, 2], [1, 9]])
def test_a_field_with_a_coded_domain_keeps_its_codes(tmp_path, codes):
    run_sql(
        path := write_wards(tmp_path / "wards.gpkg", "use", np.array(codes, "int32")),
        """
        CREATE TABLE gpkg_data_columns (table_name, column_name, name, title, description, mime_type, constraint_name);
        CREATE TABLE gpkg_data_column_constraints (
            constraint_name, constraint_type, value, min, min_is_inclusive, max, max_is_inclusive, description);
        INSERT INTO gpkg_data_columns (table_name, column_name, constraint_name) VALUES ('wards', 'use', 'uses');
        INSERT INTO gpkg_data_column_constraints (constraint_name, constraint_type, value, description)
            VALUES ('uses', 'enum', '1', 'Housing'), ('uses', 'enum', '2', 'Park');
        """,
    )
    types, values, rows = reported(path)
    assert (types["use"], values["use"], [int(row["use"]) for row in rows]) == ("OFTInteger", codes, codes)


def test_dates_and_times_keep_their_types_and_offsets(tmp_path):
    seen = ["2020-01-02T03:04:05.500+01:00", "2020-06-02T03:04:05.120+02:00"]
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(shapely.transform(ward, reprojection(UTM, "EPSG:4326"))),
            "properties": {
                "seen": moment,
                "objects": "2021-03-04T05:06:07.250",
                "day": "1999-01-02",
                "hour": "12:30:01",
            },
        }
        for ward, moment in zip(WARDS, seen, strict=True)
    ]
    (path := tmp_path / "wards.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    types, values, rows = reported(path)
    assert [types[name] for name in ("seen", "input_objects", "day")] == ["OFTDateTime", "OFTDateTime", "OFTDate"]
    assert values["seen"] == [row["seen"] for row in rows] == seen
    assert (values["input_objects"][0], values["hour"][0]) == ("2021-03-04T05:06:07.250", "12:30:01")
    assert (rows[0]["day"], rows[0]["hour"]) == ("1999-01-02", "12:30:01")


def test_a_shapefile_with_no_cpg_is_read_as_latin_1(tmp_path):
    path = write_wards(tmp_path / "wards.shp", "straße", np.array(["Süd", "Öst"], object), encoding="CP1252")
    path.with_suffix(".cpg").unlink()
    assert reported(path)[1]["straße"] == ["Süd", "Öst"]


@pytest.mark.parametrize("number", [0, -1])
@pytest.mark.parametrize("placed", [True, False])
def test_a_geopackage_with_an_undefined_system_has_none(tmp_path, number, placed):
    plot, where = orchard(0), {"transform": place()} if placed else {"transform": None, "crs": None}
    mask = write_image(tmp_path / "mask.tif", plot.mask[None].astype("uint8"), **where)
    path = write_polygons(tmp_path / "crowns.gpkg", plot.outlines(place() if placed else Affine.identity()), None)
    run_sql(path, f"UPDATE gpkg_geometry_columns SET srs_id = {number}; UPDATE gpkg_contents SET srs_id = {number}")
    assert orthoscribe.score(mask, path)["masks"]["iou"] > 0.95
