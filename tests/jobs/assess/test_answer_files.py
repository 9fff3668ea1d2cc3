"""A sample's answers, as GIS programs and spreadsheets give them back."""

import numpy as np
import pyogrio.raw
import pytest
import shapely
from orchards import orchard, place, read_objects
from scenery import UTM, on_map, write_image

import orthoscribe
from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import reprojection
from orthoscribe.geo.raster.mosaics.mosaic import grid_of
from orthoscribe.jobs.assess.samples.sample_points import SamplePoints

TRUTH = orchard(0).mask


@pytest.fixture
def mask(tmp_path):
    return write_image(tmp_path / "mask.tif", np.roll(TRUTH, 2, axis=0)[None].astype("uint8"), transform=place())


def drawn(mask, name):
    """The points, their fields, and the true answers."""
    points, fields = read_objects(orthoscribe.sample(mask, mask.with_name(name), points=300).file)
    cols, rows = on_map(shapely.get_coordinates(points), ~place()).astype(int).T
    return points, fields, TRUTH[rows, cols].astype("int32")


def saved(path, points, fields):
    pyogrio.raw.write(path, shapely.to_wkb(points), list(fields.values()), list(fields), geometry_type="Point", crs=UTM)
    return path


def test_a_shapefiles_answers_are_text_so_that_blanks_stay_blank(mask):
    points, fields, answers = drawn(mask, "points.shp")
    assert fields["reference"].dtype == object
    fields["reference"][:150], fields["reference"][150:] = answers[:150].astype(str), " "
    statement = orthoscribe.score(mask, saved(mask.with_name("answered.shp"), points, fields))["statement"]
    assert statement["points"] == 150
    assert statement["cover"]["low"] < TRUTH.mean() < statement["cover"]["high"]


@pytest.mark.parametrize(
    ("name", "blank"), [("a.shp", np.s_[150:]), ("a.gpkg", np.s_[270:]), ("a.shp", np.s_[::2]), ("a.shp", np.s_[:])]
)
def test_blanks_that_became_0_are_refused(mask, name, blank):
    points, fields, answers = drawn(mask, "points.gpkg")
    whole = saved(mask.with_name("whole.shp"), points, fields | {"reference": answers})
    assert orthoscribe.score(mask, whole)["statement"]["points"] == 300
    answers[blank] = 0
    with pytest.raises(LabelError, match="Shapefile turns blanks into 0"):
        orthoscribe.score(mask, saved(mask.with_name(name), points, fields | {"reference": answers}))


LAYOUTS = {
    "QGIS": ("X,Y,point,reference,draw\n", '{x},{y},"{point}","{answer}",{draw}\n', UTM),
    "degrees": ("X,Y,point,reference,draw\n", "{x},{y},{point},{answer},{draw}\n", "EPSG:4326"),
    "another system": ("X,Y,point,reference,draw\n", "{x},{y},{point},{answer},{draw}\n", "EPSG:3857"),
    "WKT": ("WKT,point,reference,draw\n", '"POINT ({x} {y})",{point},{answer},{draw}\n', UTM),
    "no coordinates": ("fid,point,reference,draw\n", "{point},{point},{answer},{draw}\n", UTM),
    "Excel": ("Prüfung\r\n\r\nPoint;Reference;Draw;Note\r\n", "{point};{answer};{draw};schön\r\n;;;\r\n", UTM),
    "no codes": ("x\ty\treference\n", "{x}\t{y}\t{answer}\n", UTM),
}


def write_csv(path, layout, points, fields, answers):
    header, row, crs = LAYOUTS[layout]
    places = reprojection(UTM, crs)(shapely.get_coordinates(points))
    rows = [
        row.format(x=x, y=y, point=point, answer=answer, draw=draw)
        for (x, y), point, answer, draw in zip(places, fields["point"], answers, fields["draw"], strict=True)
    ]
    path.write_bytes((header + "".join(rows)).encode("cp1252" if layout == "Excel" else "utf-8-sig"))
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
def test_answers_as_csv_give_the_same_statement(mask, layout):
    points, fields, answers = drawn(mask, "points.gpkg")
    expected = orthoscribe.score(mask, saved(mask.with_name("a.gpkg"), points, fields | {"reference": answers}))
    found = orthoscribe.score(mask, write_csv(mask.with_name("a.csv"), layout, points, fields, answers))
    assert found["statement"] | {"notes": []} == expected["statement"] | {"notes": []}


def test_a_csv_with_no_coordinates_is_still_checked(mask):
    points, fields, answers = drawn(mask, "points.gpkg")
    path = write_csv(mask.with_name("a.csv"), "no coordinates", points, fields, answers)
    with pytest.raises(LabelError, match="was not drawn from"):
        orthoscribe.score(write_image(mask.with_name("b.tif"), ~TRUTH[None] * np.uint8(1), transform=place()), path)
    with pytest.raises(LabelError, match="columns X and Y"):
        SamplePoints.read(path, [grid_of(mask)])
    west = shapely.get_x(points) < np.median(shapely.get_x(points))
    write_csv(path, "no coordinates", points, fields, np.where(west, answers.astype(str), ""))
    with pytest.raises(LabelError, match="many blanks"):
        orthoscribe.score(mask, path)
