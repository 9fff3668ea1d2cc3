import numpy as np
import pytest
import rasterio
import rasterio.shutil
import shapely
from affine import Affine
from orchards import iou, orchard, park, place, read_band, read_objects
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT
from scenery import write_image

import orthoscribe
from orthoscribe.errors import ImageError, ModelError, UsageError

PARK, HEIGHTS, TOPS = park(9)


def write_lidar(path, heights, seed=0, **options):
    """At 0.5 m, in the next zone."""
    plain = write_image(path.with_name(f".{path.name}"), heights[None], transform=place(seed))
    with rasterio.open(plain) as own:
        fine = WarpedVRT(own, crs="EPSG:32633")
        grid = {
            "transform": fine.transform @ Affine.scale(2),
            "width": fine.width // 2 + 1,
            "height": fine.height // 2 + 1,
        }
        with WarpedVRT(own, crs="EPSG:32633", nodata=-9999, resampling=Resampling.average, **grid) as warped:
            rasterio.shutil.copy(warped, path, **options)
    return path


@pytest.fixture(scope="module")
def parks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parks")
    for part in ("images", "labels", "lidar"):
        (folder / part).mkdir()
    for seed in range(5):
        plot, heights, _ = park(seed)
        write_image(folder / "images" / f"{seed}.tif", plot.rgb, transform=place(seed))
        write_image(folder / "labels" / f"{seed}.tif", plot.numbers[None], transform=place(seed))
        write_lidar(folder / "lidar" / f"{seed}.tif", heights, seed)
    return folder


@pytest.fixture(scope="module")
def seeing(parks):
    orthoscribe.teach(parks / "images", parks / "labels", height=parks / "lidar", effort="low").save(parks / "model")
    return orthoscribe.load_model(parks / "model")


@pytest.fixture
def image(tmp_path):
    return write_image(tmp_path / "park.tif", PARK.rgb, transform=place())


def test_height_tells_crowns_from_a_lawn_of_their_colour_and_splits_them(parks, seeing, image, tmp_path):
    blind = orthoscribe.teach(parks / "images", parks / "labels", effort="low")
    assert iou(blind.predict(PARK.rgb) == 1, PARK.mask) < 0.45
    done = seeing.segment(image, tmp_path / "m.tif", objects=True, height=write_lidar(tmp_path / "chm.tif", HEIGHTS))
    assert iou(read_band(tmp_path / "m.tif") == 1, PARK.mask) > 0.9
    assert iou(seeing.predict(PARK.rgb, height=HEIGHTS) == 1, PARK.mask) > 0.9
    crowns, fields = read_objects(tmp_path / "m.gpkg")
    assert len(shapely.get_parts(shapely.union_all(PARK.outlines(place())))) < 0.8 * done.objects
    assert done.objects == pytest.approx(len(PARK.crowns), rel=0.1)
    nearest = shapely.STRtree(shapely.centroid(PARK.outlines(place()))).nearest(shapely.centroid(crowns))
    assert np.median(np.abs(fields["height_m"] - TOPS[nearest])) < 0.4


def test_a_least_height_leaves_shrubs_out_of_the_mask_and_the_count(seeing, image, tmp_path, cli):
    seeing.save(tmp_path / "model")
    chm = write_lidar(tmp_path / "chm.tif", HEIGHTS)
    assert cli("segment", "model", image, "-o", "m.tif", "--objects", "--height", chm, "--min-height", 3)[0] == 0
    tall, mask = np.append(False, TOPS > 3)[PARK.numbers], read_band(tmp_path / "m.tif") == 1
    assert (iou(mask, tall) > 0.88, mask[PARK.mask & ~tall].mean() < 0.05) == (True, True)
    heights = read_objects(tmp_path / "m.gpkg")[1]["height_m"]
    assert (heights.min() > 3, len(heights)) == (True, pytest.approx(np.count_nonzero(TOPS > 3), rel=0.15))


def test_a_model_taught_without_heights_can_still_measure_and_limit_by_them(model, tmp_path):
    plot = orchard(9)
    image = write_image(tmp_path / "new.tif", plot.rgb, transform=place())
    chm = write_image(tmp_path / "chm.tif", np.float32([[[0, 0], [7, 7]]]), transform=place() @ Affine.scale(128))
    done = model.segment(image, tmp_path / "m.tif", objects=True, height=chm, min_height=3.5)
    mask = read_band(tmp_path / "m.tif")
    assert (mask[:126].any(), iou(mask[130:] == 1, plot.mask[130:]) > 0.85) == (False, True)
    assert (set(read_objects(tmp_path / "m.gpkg")[1]["height_m"]), "without heights" in done.notes[0]) == ({7}, True)


@pytest.mark.parametrize("kind", ["centimetres", "feet", "ground as nodata", "zero as nodata", "pits", "undeclared"])
def test_heights_mean_the_same_however_they_are_stored(seeing, image, tmp_path, kind):
    pits = np.random.default_rng(0).random(HEIGHTS.shape) < 0.01
    values, nodata, tags = {
        "centimetres": ((HEIGHTS * 100).astype("uint16"), None, {"scales": [0.01]}),
        "feet": (HEIGHTS / 0.3048, None, {"units": ["US survey foot"]}),
        "ground as nodata": (np.where(HEIGHTS < 1, np.nan, HEIGHTS), None, {}),
        "zero as nodata": (np.where(HEIGHTS < 0.1, 0, HEIGHTS), 0, {}),
        "undeclared": (np.where(pits, 3.4e38, HEIGHTS), None, {}),
        "pits": (np.where(pits, -9999, HEIGHTS), -9999, {}),
    }[kind]
    with rasterio.open(write_image(tmp_path / "chm.tif", values[None], transform=place(), nodata=nodata), "r+") as chm:
        for name, value in tags.items():
            setattr(chm, name, value)
    seeing.segment(image, tmp_path / "m.tif", height=tmp_path / "chm.tif")
    assert (read_band(tmp_path / "m.tif") == seeing.predict(PARK.rgb, height=HEIGHTS)).mean() > 0.985


def test_ground_without_heights_is_nodata_and_unfit_heights_are_refused(seeing, image, tmp_path):
    def segment(values, **options):
        chm = write_image(tmp_path / "chm.tif", values, **{"transform": place(), **options})
        return seeing.segment(image, tmp_path / "m.tif", height=chm, overwrite=True)

    assert "no heights" in segment(HEIGHTS[None, :128]).notes[0]
    assert ((read_band(tmp_path / "m.tif") == 255) == (np.arange(256)[:, None] >= 128)).all()
    segment(np.where(np.arange(256) < 128, HEIGHTS + 5, np.nan)[None])  # closed forest, flown in part
    assert (read_band(tmp_path / "m.tif")[:, 130:] == 255).all()
    for cause, values, options in [
        ("surface model", HEIGHTS[None] + 40, {}),
        ("surface model", HEIGHTS[None] + 300, {}),
        ("misses the image", HEIGHTS[None], {"transform": place(4)}),
        ("may be in feet", HEIGHTS[None], {"crs": "EPSG:2263"}),
        ("one plain band", PARK.rgb, {}),
        ("cannot be aligned", HEIGHTS[None, :99], {"crs": None, "transform": None}),
    ]:
        with pytest.raises(ImageError, match=cause):
            segment(values, **options)
    with pytest.raises(ModelError, match="--height"):
        seeing.predict(PARK.rgb)
    with pytest.raises(UsageError, match="--height"):
        seeing.predict(PARK.rgb, min_height=2)


def test_one_tiles_collar_does_not_hide_anothers_heights(seeing, image, tmp_path):
    (tmp_path / "lidar").mkdir()
    for name, own in (("a", np.arange(256) < 128), ("b", np.arange(256) >= 128)):
        write_image(tmp_path / "lidar" / f"{name}.tif", (HEIGHTS * own)[None], transform=place(), nodata=0)
    seeing.segment(image, tmp_path / "m.tif", height=tmp_path / "lidar")
    assert (read_band(tmp_path / "m.tif") == seeing.predict(PARK.rgb, height=HEIGHTS)).mean() > 0.995
