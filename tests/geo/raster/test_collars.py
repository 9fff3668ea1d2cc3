"""Ground that is not imagery, in files that do not say so."""

import tracemalloc

import cv2
import numpy as np
import pyogrio.raw
import pytest
import shapely
from orchards import orchard, place, read_band
from scenery import UTM, write_image

from orthoscribe.errors import ImageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.heights import Heights
from orthoscribe.geo.raster.mosaics.mosaic import open_image
from orthoscribe.geo.raster.nodata.collars import find_collars

RGB = orchard(9, 384).rgb
ROWS, COLS = np.indices((384, 384))
PICTURES = {
    "one side": COLS < 250,
    "a corner": ROWS + COLS > 220,
    "tilted": cv2.warpAffine(np.ones((384, 384)), cv2.getRotationMatrix2D((192, 192), 8, 0.885), (384, 384)) > 0.5,
    "a drone's flight": np.hypot(ROWS - 190, COLS - 200) < 150 + 15 * np.sin(9 * np.arctan2(ROWS - 190, COLS - 200)),
}


def data_of(path):
    with open_image(path) as image:
        return image.read(0, 0, *image.grid.size).valid


def tile(folder, name, left, top, bands=RGB):
    return write_image(folder / name, bands[:, top : top + 128, left : left + 128], transform=place(0, left, top))


def vrt(path, sources, count=3, dtype="Byte"):
    """`sources` are a file's name, and the left, top, width and height of its place."""
    source = (
        '<SimpleSource><SourceFilename relativeToVRT="1">{1}</SourceFilename><SourceBand>{0}</SourceBand>'
        '<SrcRect xOff="0" yOff="0" xSize="{4}" ySize="{5}"/><DstRect xOff="{2}" yOff="{3}" xSize="{4}" ySize="{5}"/>'
        "</SimpleSource>"
    )
    bands = "".join(
        f'<VRTRasterBand dataType="{dtype}" band="{band}">{"".join(source.format(band, *s) for s in sources)}'
        "</VRTRasterBand>"
        for band in range(1, count + 1)
    )
    grid = f"<SRS>{UTM}</SRS><GeoTransform>{', '.join(map(str, place().to_gdal()))}</GeoTransform>"
    path.write_text(f'<VRTDataset rasterXSize="384" rasterYSize="384">{grid}{bands}</VRTDataset>')
    return path


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("shape", PICTURES)
def test_a_plain_collar_is_nodata_to_the_pixel(tmp_path, shape, level):
    path = write_image(tmp_path / "a.tif", np.where(PICTURES[shape], RGB, np.uint8(level)), transform=place())
    np.testing.assert_array_equal(data_of(path), PICTURES[shape])


STORED = {
    "JPEG": lambda rgb: (rgb, {"compress": "jpeg", "photometric": "ycbcr", "jpeg_quality": 70, "tiled": True}),
    "16 bits": lambda rgb: (rgb.astype("u2") * 257, {}),
    "floats": lambda rgb: (rgb.astype("f4") / 255, {}),
    "grey": lambda rgb: (rgb[1:2], {}),
    "another nodata value": lambda rgb: (rgb, {"nodata": 128}),
    "opaque alpha": lambda rgb: (np.vstack([rgb, np.full_like(rgb[:1], 255)]), {"tags": "red green blue alpha"}),
    "no georeferencing": lambda rgb: (rgb, {"crs": None, "transform": None}),
}


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("stored", STORED)
def test_a_collar_is_found_however_it_is_stored(tmp_path, stored, level):
    picture = PICTURES["a drone's flight"]
    bands, options = STORED[stored](np.where(picture, RGB, np.uint8(level)))
    assert np.mean(data_of(write_image(tmp_path / "a.tif", bands, **options)) != picture) < 0.005


def test_a_large_image_has_a_thin_collar_and_a_missing_tile(tmp_path):
    picture = np.ones((768, 3072), bool)
    picture[-30:], picture[150:600, 1500:2000] = False, False
    path = write_image(tmp_path / "a.tif", np.tile(RGB, (2, 8)) * picture, transform=place(), tiled=True)
    np.testing.assert_array_equal(data_of(path), picture)


@pytest.mark.parametrize("level", [0, 255])
def test_roofs_and_shadows_stay_data_even_beside_a_collar_or_the_edge(tmp_path, level):
    bands = np.where(PICTURES["one side"], RGB, np.uint8(level))
    bands[:, 100:220, 110:240] = bands[:, 280:340, :60] = bands[:, :50, 90:170] = level
    path = write_image(tmp_path / "a.tif", bands, transform=place())
    np.testing.assert_array_equal(data_of(path), PICTURES["one side"])


def test_overexposure_and_a_microscopes_dark_ground_stay_data(tmp_path):
    snow = np.clip(RGB + (COLS - 100.0).clip(0), 0, 255).astype("u1")
    assert data_of(write_image(tmp_path / "snow.tif", snow)).all()
    cells = RGB * orchard(9, 384).mask
    assert data_of(write_image(tmp_path / "cells.tif", cells, crs=None, transform=None)).all()


def test_cover_leaves_out_collars_and_blank_tiles(model, tmp_path):
    tiles = tmp_path / "tiles"
    tiles.mkdir()
    write_image(tiles / "a.tif", np.where(PICTURES["one side"], RGB, np.uint8(255)), transform=place())
    write_image(tiles / "b.tif", np.full_like(RGB, 255), transform=place(0, 384))
    done = model.segment(tiles, tmp_path / "out")
    assert done.imaged_area == pytest.approx(384 * 250 / 16, rel=0.002)
    assert done.cover == pytest.approx(orchard(9, 384).mask[:, :250].mean(), abs=0.02)
    assert (read_band(tmp_path / "out/b.tif") == 255).all()


def test_ground_that_no_tile_of_a_vrt_covers_is_nodata(tmp_path):
    around = [(left, top) for left in (0, 128, 256) for top in (0, 128, 256) if (left, top) != (128, 128)]
    inner = vrt(
        tmp_path / "inner.vrt", [(tile(tmp_path, f"{x}-{y}.tif", x, y).name, x, y, 128, 128) for x, y in around]
    )
    outer = vrt(tmp_path / "outer.vrt", [("inner.vrt", 0, 0, 384, 384)])
    for path in (inner, outer):
        np.testing.assert_array_equal(data_of(path), (ROWS // 128 != 1) | (COLS // 128 != 1))
    (tmp_path / "128-0.tif").unlink()
    for path in (inner, outer):
        with pytest.raises(ImageError, match=r"128-0\.tif, which cannot be found"):
            open_image(path)


def test_so_is_ground_that_no_tile_of_an_index_covers(tmp_path):
    corners = [(0, 0), (256, 0), (0, 128), (128, 128), (256, 128)]
    names = np.array([tile(tmp_path, f"{x}-{y}.tif", x, y).name for x, y in corners], object)
    boxes = [shapely.box(*(place() @ (x, y + 128)), *(place() @ (x + 128, y))) for x, y in corners]
    index = tmp_path / "all.gti.gpkg"
    pyogrio.raw.write(index, shapely.to_wkb(boxes), [names], ["location"], geometry_type="Polygon", crs=UTM)
    np.testing.assert_array_equal(data_of(index), ((ROWS >= 128) | (COLS // 128 != 1))[:256])
    (tmp_path / names[3]).unlink()
    with pytest.raises(ImageError, match=names[3]):
        open_image(index)


def test_heights_are_unknown_where_no_tile_covers_and_bare_ground_is_no_collar(tmp_path):
    heights = (RGB[:1] / np.float32(10)) * (COLS > 64)
    mosaic = vrt(tmp_path / "h.vrt", [(tile(tmp_path, "h.tif", 0, 0, heights).name, 0, 0, 128, 128)], 1, "Float32")
    with open_image(write_image(tmp_path / "a.tif", RGB, transform=place())) as image:
        read = Heights(mosaic).over(image.grid).read(image.grid, 0, 0, 384, 384)
    np.testing.assert_allclose(read, np.where((ROWS < 128) & (COLS < 128), heights[0], np.nan))


def test_the_search_of_a_vast_mosaic_takes_no_more_memory_for_more_white_tiles():
    grid = Grid(40_000, 40_000, tuple(place())[:6], UTM)
    cells = np.random.default_rng(0).integers(40, 200, (3, 2048, 2048), np.uint8)
    white = np.logical_and.outer(*[np.arange(2048) % 200 < 40] * 2)  # 121 squares, each of 195 m
    cells[:, white] = 255
    tracemalloc.start()
    (collar,) = find_collars(lambda *_: (cells, np.ones(white.shape, bool)), grid, overview_factor=32)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert collar.near[white].all()
    assert peak < 150e6
