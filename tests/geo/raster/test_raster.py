import gc

import numpy as np
import psutil
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from scenery import PIXEL, TRANSFORM, on_map, write_image

from orthoscribe.errors import ImageError, UsageError
from orthoscribe.geo.raster.mosaics.mosaic import open_image
from orthoscribe.geo.raster.views.plane import Plane


def whole(path, bands=None):
    with open_image(path, bands) as image:
        return image.read(0, 0, image.grid.width, image.grid.height)


@pytest.fixture(scope="module")
def odd_sized(scene, tmp_path_factory):
    rgb = scene.rgb[:, :301, :523]
    with open_image(write_image(tmp_path_factory.mktemp("odd") / "odd.tif", rgb)) as image:
        yield image, rgb


@given(left=st.integers(-300, 600), top=st.integers(-300, 400), width=st.integers(1, 400), height=st.integers(1, 400))
def test_any_window_has_its_pixels_mask_and_place(odd_sized, left, top, width, height):
    image, rgb = odd_sized
    patch = image.read(left, top, width, height)
    padded = np.pad(rgb.transpose(1, 2, 0), ((300, 500), (300, 500), (0, 0)))
    expected = padded[top + 300 : top + 300 + height, left + 300 : left + 300 + width]
    np.testing.assert_array_equal(patch.rgb, expected)
    np.testing.assert_array_equal(patch.valid, expected.any(axis=2))
    np.testing.assert_allclose(patch.grid.to_map([0, 0]), on_map([left, top]), rtol=1e-12)


def test_a_coarse_window_is_the_mean_of_its_pixels(odd_sized):
    image, rgb = odd_sized
    patch = image.read(0, 0, 130, 75, step=4)
    np.testing.assert_allclose(
        patch.rgb, rgb[:, :300, :520].reshape(3, 75, 4, 130, 4).mean((2, 4)).transpose(1, 2, 0), atol=1
    )
    assert patch.grid.pixel_size() == pytest.approx((4 * PIXEL, 4 * PIXEL), rel=1e-3)


ENCODINGS = {
    "12 bits in 16": lambda rgb: (rgb.astype("u2") * 16, {}),
    "floats to 1": lambda rgb: (rgb.astype("f4") / 255, {}),
    "floats to 255": lambda rgb: (rgb.astype("f8"), {}),
    "signed with an offset": lambda rgb: (rgb.astype("i2") * 10 - 1000, {}),
    "BGR": lambda rgb: (rgb[::-1], {"tags": "blue green red"}),
    "infrared tagged alpha": lambda rgb: (np.vstack([rgb, rgb[:1] // 8 * 8 - 40]), {"tags": "red green blue alpha"}),
    "opaque alpha": lambda rgb: (np.vstack([rgb, np.full_like(rgb[:1], 255)]), {"tags": "red green blue alpha"}),
    "nodata in single bands": lambda rgb: (rgb, {"nodata": int(rgb[1].max())}),
    "JPEG 2000": lambda rgb: (rgb, {"driver": "JP2OpenJPEG", "reversible": "YES", "quality": 100}),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_the_engines_see_one_picture_however_it_is_stored(scene, photo, tmp_path, encoding):
    bands, options = ENCODINGS[encoding](scene.rgb)
    other = write_image(tmp_path / "other.jp2" if "driver" in options else tmp_path / "other.tif", bands, **options)
    (expected, _), (seen, valid) = (Plane(open_image(path)).read(0, 0, 640, 640, 1) for path in (photo, other))
    assert valid.mean() > 0.9999
    assert np.abs(seen.astype(int) - expected)[valid].max() <= 2


def test_a_palette_is_looked_up_before_it_is_averaged(tmp_path):
    stripes = np.tile(np.array([0, 2], "u1"), (1, 8, 4))
    palette = {0: (200, 0, 0, 255), 1: (0, 255, 0, 255), 2: (0, 0, 100, 255)}
    image = open_image(write_image(tmp_path / "map.tif", stripes, palette=palette))
    assert image.read(0, 0, 1, 1, step=2).rgb.tolist() == [[[100, 0, 50]]]


@pytest.mark.parametrize("kind", ["nodata", "nan", "alpha", "mask band"])
def test_a_collar_is_not_data(scene, tmp_path, kind):
    valid = np.indices((640, 640)).sum(axis=0) > 500
    bands, options = {
        "nodata": (scene.rgb * valid, {"nodata": 0}),
        "nan": (np.where(valid, scene.rgb, np.nan).astype("f4"), {}),
        "alpha": (np.vstack([scene.rgb, valid[None] * np.uint8(255)]), {"tags": "red green blue alpha"}),
        "mask band": (scene.rgb, {"mask": valid}),
    }[kind]
    np.testing.assert_array_equal(whole(write_image(tmp_path / "collar.tif", bands, **options)).valid, valid)


def test_naming_the_bands_overrides_their_tags(scene, tmp_path):
    path = write_image(
        tmp_path / "bgr.tif", np.vstack([scene.rgb[::-1], scene.rgb[:1] * 0]), tags="red green blue alpha"
    )
    patch = whole(path, ["blue", "green", "red", "nir"])
    np.testing.assert_array_equal(patch.rgb, scene.rgb.transpose(1, 2, 0))
    with pytest.raises(UsageError, match="has 4 bands"):
        open_image(path, ["red", "green", "blue"])


def test_a_folder_of_overlapping_tiles_is_one_image(scene, tmp_path):
    folder = tmp_path / "Лист 1"
    folder.mkdir()
    for name, left, top in [("a.TIF", 300, 300), ("b.tif", 0, 0), ("c.tiff", 300, 0), ("d.tif", 0, 300)]:
        transform = Affine(PIXEL, 0, TRANSFORM.c + left * PIXEL, 0, -PIXEL, TRANSFORM.f - top * PIXEL)
        write_image(folder / name, scene.rgb[:, top : top + 340, left : left + 340], transform=transform)
    for stray in ("._a.TIF", "b.tif.ovr.txt", "Thumbs.db"):
        (folder / stray).write_text("not an image")
    patch = whole(folder)
    np.testing.assert_array_equal(patch.rgb, scene.rgb.transpose(1, 2, 0))
    np.testing.assert_allclose(patch.grid.transform, TRANSFORM[:6])
    write_image(folder / "e.tif", scene.rgb, crs="EPSG:32633")
    with pytest.raises(ImageError, match=r"e\.tif is in .*33N"):
        open_image(folder)


@pytest.mark.parametrize("level", [0, 40], ids=["collar", "sea"])
def test_a_flat_first_tile_does_not_set_a_mosaics_tones(scene, tmp_path, level):
    beside = Affine(PIXEL, 0, TRANSFORM.c + 640 * PIXEL, 0, -PIXEL, TRANSFORM.f)
    write_image(tmp_path / "0.tif", np.full((3, 640, 640), level, "u2"), nodata=0, transform=beside)
    write_image(tmp_path / "1.tif", scene.rgb.astype("u2") * 16, nodata=0)
    assert np.corrcoef(whole(tmp_path).rgb[:, :640].ravel(), scene.rgb.transpose(1, 2, 0).ravel())[0, 1] > 0.99


def test_a_vast_mosaic_is_read_by_the_window(scene, photo, tmp_path):
    source = (
        '<VRTRasterBand dataType="Byte" band="{0}"><NoDataValue>0</NoDataValue><SimpleSource>'
        '<SourceFilename relativeToVRT="1">photo.tif</SourceFilename><SourceBand>{0}</SourceBand>'
        '<SrcRect xOff="0" yOff="0" xSize="640" ySize="640"/>'
        '<DstRect xOff="90000" yOff="90000" xSize="640" ySize="640"/>'
        "</SimpleSource></VRTRasterBand>"
    )
    bands = "".join(source.format(band) for band in (1, 2, 3))
    (tmp_path / "vast.vrt").write_text(f'<VRTDataset rasterXSize="100000" rasterYSize="100000">{bands}</VRTDataset>')
    with open_image(tmp_path / "vast.vrt") as image:
        np.testing.assert_array_equal(image.read(90_000, 90_000, 640, 640).rgb, scene.rgb.transpose(1, 2, 0))


@pytest.mark.parametrize(
    ("name", "driver"), [("a.tif", "GTiff"), ("a.jpg", "JPEG"), ("a.png", "PNG"), ("a.jp2", "JP2OpenJPEG")]
)
def test_a_truncated_image_is_named(scene, tmp_path, name, driver):
    path = write_image(tmp_path / name, scene.rgb, driver=driver)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ImageError, match=f"{name} is .*damaged"):
        open_image(path)


@pytest.mark.parametrize(
    ("name", "cause"), [("notes.tif", "not an image"), ("county.SID", "MrSID.*gdal_translate"), ("a.ecw", "ECW")]
)
def test_a_file_that_cannot_be_read_is_explained(tmp_path, name, cause):
    (tmp_path / name).write_text("some text")
    with pytest.raises(ImageError, match=f"{name}.*{cause}"):
        open_image(tmp_path / name)


def test_every_real_raster_opens_with_data(real_data):
    patches = {path.name: whole(path) for path in (real_data / "rasters").iterdir()}
    assert [name for name, patch in patches.items() if not patch.rgb.any()] == ["inverted_lat.tif"]  # all nodata
    assert patches["bishop_2020_6.tif"].valid.all()
    assert patches["OSBS_029.tif"].valid.mean() > 0.995
    assert patches["RGBA.uint16.tif"].valid.mean() == pytest.approx(0.49, abs=0.01)
    assert not patches["cog_rgb_mask.tif"].valid.all()


def test_a_jpeg_compressed_image_reads_the_same_while_the_caller_has_it_open(scene, tmp_path):
    path = write_image(tmp_path / "photo.tif", np.tile(scene.rgb, (2, 2)), compress="jpeg", tiled=True)
    with open_image(path) as image:
        alone = image.sample
    with rasterio.open(path), open_image(path) as image:
        np.testing.assert_array_equal(image.sample, alone)


def test_a_mosaic_of_many_tiles_holds_few_files_open(tmp_path):
    tile = np.random.default_rng(0).integers(30, 200, (3, 16, 16), np.uint8)
    for number in range(120):
        write_image(tmp_path / f"{number}.tif", tile, transform=Affine(1, 0, 5e5 + 16 * number, 0, -1, 6e6))

    def open_tiles():
        return sum(tmp_path.name in file.path for file in psutil.Process().open_files())

    gc.disable()  # which may not come by for hundreds of files
    try:
        with open_image(tmp_path) as mosaic:
            assert mosaic.read(0, 0, *mosaic.grid.size).valid.all()
            assert open_tiles() < 50
        assert not open_tiles()
    finally:
        gc.enable()
