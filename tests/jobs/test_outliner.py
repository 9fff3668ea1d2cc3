"""Outlining generated objects through the library."""

import subprocess
import sys

import numpy as np
import pyproj
import pytest
import rasterio.features
import rasterio.warp
import shapely
from affine import Affine
from orchards import orchard, place
from rasterio.control import GroundControlPoint
from scenery import UTM, on_map, write_image
from shapely.affinity import rotate

from orthoscribe import Outliner
from orthoscribe.errors import UsageError
from orthoscribe.geo.raster.reading import Raster

HERE = place()
GRASS, ROOF, WATER, CROP = (96, 128, 70), (170, 84, 60), (40, 62, 84), (196, 178, 130)


def iou(first, second):
    return (first & second).area / (first | second).area


def middle(shape):
    return shape.centroid.coords[0]


def mapped(shape, transform=HERE):
    return shapely.transform(shape, lambda pixels: on_map(pixels, transform))


def painted(size, *shapes):
    """Noisy grass with pairs of a shape in pixels and its colour."""
    colours = np.array([GRASS, *(colour for _, colour in shapes)], np.int16)
    numbers = rasterio.features.rasterize([(shape, k) for k, (shape, _) in enumerate(shapes, 1)], (size, size))
    noise = np.random.default_rng(0).integers(-9, 10, (size, size), np.int16)
    return (np.moveaxis(colours[numbers], -1, 0) + noise).astype(np.uint8)


@pytest.fixture
def outliner_of(tmp_path):
    opened = []

    def outliner_of(rgb, **options):
        opened.append(Outliner(write_image(tmp_path / f"{len(opened)}.tif", rgb, **{"transform": HERE, **options})))
        return opened[-1]

    yield outliner_of
    for outliner in opened:
        outliner.close()


@pytest.fixture
def plot(outliner_of):
    crowns = orchard(1).outlines(HERE)
    return outliner_of(orchard(1).rgb), crowns[shapely.contains(mapped(shapely.box(0, 0, 256, 256)), crowns)]


HOUSE = rotate(shapely.box(100, 110, 160, 146), 25)


@pytest.fixture
def house(outliner_of):
    return outliner_of(painted(256, (HOUSE, ROOF))), mapped(HOUSE)


def test_a_click_outlines_a_crown(plot):
    outliner, crowns = plot
    assert np.median([iou(outliner.start(middle(crown)).polygon, crown) for crown in crowns[:8]]) > 0.75


@pytest.mark.parametrize(
    ("shape", "colour", "size"),
    [
        (rotate(shapely.box(120, 120, 132, 132), 20), ROOF, 256),
        (shapely.box(80, 80, 150, 110) | shapely.box(120, 80, 150, 160), ROOF, 256),
        (shapely.MultiPoint([(300, 300), (400, 360)]).buffer(110), WATER, 700),
        (rotate(shapely.box(300, 400, 1500, 1300), 12), CROP, 1800),
    ],
    ids=["a shed of 3 m", "a house with a wing", "a pond", "a field of 300 m"],
)
def test_one_click_outlines_a_plain_object_of_any_size(outliner_of, shape, colour, size):
    truth = mapped(shape)
    polygon = outliner_of(painted(size, (shape, colour))).start(middle(truth.point_on_surface())).polygon
    assert polygon.geom_type == "Polygon" and polygon.is_valid
    assert iou(polygon, truth) > 0.8
    assert (polygon ^ truth).area / truth.length < 0.6 + 0.002 * truth.area**0.5  # the mean offset, in metres


def test_every_click_ends_on_its_own_side(plot):
    outliner, crowns = plot
    random = np.random.default_rng(0)
    for crown in crowns[:4]:
        shape = outliner.start(middle(crown))
        for inside in random.random(5) < 0.5:
            point = middle(crown) + random.uniform(-3.5, 3.5, 2)
            (shape.add if inside else shape.remove)(point)
            assert shape.polygon.is_valid
            assert shape.polygon.contains(shapely.Point(point)) == inside


def test_a_click_adds_a_wing_and_another_takes_it_away(outliner_of):
    main, wing = shapely.box(90, 100, 140, 140), shapely.box(140, 104, 176, 136)
    shape = outliner_of(painted(256, (main, ROOF), (wing, (200, 200, 205)))).start(middle(mapped(main)))
    shape.add(middle(mapped(wing)))
    assert iou(shape.polygon, mapped(main | wing)) > 0.85
    shape.remove(middle(mapped(wing)))
    assert iou(shape.polygon, mapped(main)) > 0.85


def test_clicks_on_pieces_that_lie_apart_keep_both(outliner_of):
    first, second = shapely.box(40, 100, 80, 140), shapely.box(150, 100, 190, 140)
    shape = outliner_of(painted(256, (first, ROOF), (second, ROOF))).start(middle(mapped(first)))
    shape.add(middle(mapped(second)))
    assert iou(shape.polygon, mapped(first | second)) > 0.75


def test_an_island_is_a_hole(outliner_of):
    pond = shapely.Point(200, 200).buffer(120) - shapely.Point(220, 200).buffer(35)
    shape = outliner_of(painted(400, (pond, WATER))).start(on_map((140, 200), HERE))
    shape.remove(on_map((220, 200), HERE))
    assert len(shape.polygon.interiors) == 1
    assert iou(shape.polygon, mapped(pond)) > 0.9


def test_a_box_finds_an_object_or_narrows_it_down(house):
    outliner, truth = house
    assert iou(outliner.start(box=truth.buffer(1).bounds).polygon, truth) > 0.85
    left, bottom, right, top = truth.buffer(1).bounds
    half = shapely.box(left, bottom, (left + right) / 2, top)
    shape = outliner.start(middle(truth & half))
    shape.narrow(half.bounds)
    assert half.buffer(1e-6).contains(shape.polygon)
    assert iou(shape.polygon, truth & half) > 0.8
    shape.add(beyond := middle(truth - half))
    assert shape.polygon.contains(shapely.Point(beyond))


def test_previews_show_what_a_click_gives_and_change_nothing(outliner_of, plot):
    def clicked(outliner, hovering):
        polygons = []
        for point in map(middle, plot[1][:3]):
            seen = [outliner.preview(np.add(point, offset)) for offset in (2, -1, 0) if hovering]
            shape = outliner.start(point)
            assert seen[-1:] in ([], [shape.polygon])
            seen = [shape.preview(np.add(point, 2), inside=inside) for inside in (True, False) if hovering]
            shape.remove(np.add(point, 2))
            assert seen[-1:] in ([], [shape.polygon])
            shape.accept()
            polygons.append(shape.polygon)
        return polygons

    assert clicked(plot[0], True) == clicked(outliner_of(orchard(1).rgb), False)


def test_discarding_an_outline_takes_back_what_it_taught(plot):
    outliner, crowns = plot
    before, shape = outliner.preview(middle(crowns[1])), outliner.start(middle(crowns[0]))
    shape.accept()
    assert outliner.outlines == [shape] and outliner.preview(middle(crowns[1])) != before
    shape.discard()
    assert outliner.outlines == [] and outliner.preview(middle(crowns[1])) == before


def test_an_outline_stops_at_an_accepted_one_unless_it_is_clicked_on(house):
    outliner, truth = house
    left, bottom, right, top = truth.buffer(1).bounds
    first = outliner.start(box=(left, bottom, (left + right) / 2, top))
    first.accept()
    second = outliner.start(middle(truth - first.polygon)).polygon
    assert (first.polygon & second).area < 1e-6
    assert (first.polygon | second).geom_type == "Polygon" and iou(first.polygon | second, truth) > 0.8
    assert iou(outliner.preview(middle(first.polygon)), first.polygon) > 0.4


def test_more_like_these_are_found_and_others_are_not(outliner_of):
    places = [(x, y) for x in range(50, 400, 100) for y in range(50, 400, 100)]
    roofs = [rotate(shapely.box(x - 22, y - 14, x + 22, y + 14), x + 3 * y) for x, y in places[::2]]
    ponds = [shapely.Point(each).buffer(20) for each in places[1::2]]
    outliner = outliner_of(painted(400, *((each, ROOF) for each in roofs), *((each, WATER) for each in ponds)))
    with pytest.raises(UsageError, match="Accept at least one"):
        outliner.find_similar()
    outliner.start(middle(mapped(roofs[0]))).accept()
    found = outliner.find_similar()
    assert len(found) == 7 and len(outliner.outlines) == 1
    assert all(max(iou(each.polygon, mapped(roof)) for each in found) > 0.8 for roof in roofs[1:])
    assert len(outliner.find_similar(mapped(shapely.box(0, 0, 200, 400)).bounds)) == 3
    found[0].remove(middle(found[0].polygon))
    assert found[0].polygon.area < mapped(roofs[0]).area


def test_an_outline_ends_at_nodata_and_at_the_edge_of_the_image(outliner_of):
    at_edge, at_nodata = shapely.box(-20, -20, 40, 30), shapely.box(160, 100, 230, 140)
    mask = np.broadcast_to(np.arange(256) < 200, (256, 256))
    outliner = outliner_of(painted(256, (at_edge, ROOF), (at_nodata, ROOF)), mask=mask)
    data = mapped(shapely.box(0, 0, 200, 256))
    for shape, point in ((at_edge, (20, 15)), (at_edge, (3, 3)), (at_nodata, (180, 120))):
        polygon = outliner.preview(on_map(point, HERE))
        assert data.buffer(0.25).contains(polygon)
        assert iou(polygon, mapped(shape) & data) > 0.85
    shape = outliner.start(on_map((230, 200), HERE))
    assert shape.polygon.is_empty
    with pytest.raises(UsageError, match="nothing to accept"):
        shape.accept()


@pytest.mark.parametrize("size", [1, 5, 300])
def test_a_blank_image_gives_a_valid_outline_within_it(outliner_of, size):
    outliner = outliner_of(np.full((3, size, size), 90, np.uint8))
    shape = outliner.start(on_map((size / 2, size / 2), HERE))
    assert shape.polygon.is_valid and mapped(shapely.box(0, 0, size, size)).buffer(1e-6).contains(shape.polygon)
    shape.accept()
    assert all(each.polygon.is_valid for each in outliner.find_similar())


def warped(rgb, crs, size=(None, None)):
    bounds = rasterio.transform.array_bounds(256, 256, HERE)
    sides = {"dst_width": size[0], "dst_height": size[1]}
    transform, width, height = rasterio.warp.calculate_default_transform(UTM, crs, 256, 256, *bounds, **sides)
    bands = np.zeros((3, height, width), "u1")
    rasterio.warp.reproject(rgb, bands, HERE, None, None, UTM, dst_transform=transform, dst_crs=crs, resampling=1)
    return bands, {"crs": crs, "transform": transform, "nodata": 0}


CORNERS = [GroundControlPoint(row, col, *on_map((col, row), HERE)) for col in (0, 256) for row in (0, 256)]
PLACINGS = {
    "degrees": lambda rgb: warped(rgb, "EPSG:4326"),
    "feet": lambda rgb: warped(rgb, "+proj=tmerc +lon_0=8 +datum=WGS84 +units=us-ft"),
    "oblong pixels": lambda rgb: warped(rgb, UTM, (600, 200)),
    "south up": lambda rgb: (rgb[:, ::-1], {"transform": HERE @ Affine(1, 0, 0, 0, -1, 256)}),
    "control points": lambda rgb: (rgb, {"transform": None, "gcps": CORNERS}),
    "16-bit grey": lambda rgb: (rgb[:1].astype("u2") * 16, {}),
}


@pytest.mark.parametrize("placing", PLACINGS)
def test_the_outline_is_in_the_images_own_coordinates(outliner_of, placing):
    rgb, options = PLACINGS[placing](painted(256, (HOUSE, ROOF)))
    to_image = pyproj.Transformer.from_crs(UTM, options.get("crs", UTM), always_xy=True).transform
    truth, outliner = shapely.transform(mapped(HOUSE), to_image, interleaved=False), outliner_of(rgb, **options)
    assert iou(outliner.preview(middle(truth)), truth) > 0.88
    assert iou(outliner.start(box=truth.bounds).polygon, truth) > 0.85


def test_without_georeferencing_places_are_pixels(outliner_of):
    outliner = outliner_of(painted(256, (HOUSE, ROOF)), crs=None, transform=None)
    assert iou(outliner.preview(middle(HOUSE)), HOUSE) > 0.88


def test_a_roof_on_a_seam_is_whole_and_far_tiles_are_not_read(tmp_path, monkeypatch):
    rgb = painted(256, (HOUSE, ROOF))
    for name, left, part in (("west", 0, rgb[..., :128]), ("east", 128, rgb[..., 128:])):
        write_image(tmp_path / f"{name}.tif", part, transform=place(0, left))
    for k in range(1, 30):
        write_image(tmp_path / f"{k}.tif", rgb, transform=place(0, 256 * k))
    with Outliner(tmp_path) as outliner:
        read, stored = set(), Raster.stored
        monkeypatch.setattr(Raster, "stored", lambda self, *rest: read.add(self.path.stem) or stored(self, *rest))
        assert iou(outliner.preview(middle(mapped(HOUSE))), mapped(HOUSE)) > 0.88
        assert {"west", "east"} <= read <= {"west", "east", "1", "2", "3"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give a point"),
        ({"point": (10, 60)}, "outside the image"),
        ({"point": (np.nan, 0)}, "outside the image"),
        ({"point": "here"}, "two numbers"),
        ({"box": (0, 0, 10, 10)}, "outside the image"),
        ({"box": (0, 0, 10)}, "four numbers"),
        ({"box": (0, 0, np.inf, 1)}, "four numbers"),
        ({"box": (500_010, 0, 500_010, 7e6)}, "no area"),
    ],
)
def test_a_wrong_place_is_refused(house, options, message):
    with pytest.raises(UsageError, match=message):
        house[0].start(**options)


def test_the_first_outline_waits_for_neither_pytorch_nor_numba(tmp_path):
    path = write_image(tmp_path / "roof.tif", painted(256, (HOUSE, ROOF)), transform=HERE)
    program = f"""
import sys, orthoscribe
assert orthoscribe.Outliner(sys.argv[1]).start({middle(mapped(HOUSE))}).polygon.area
assert not {{"torch", "numba"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", program, path], check=True)
