import numpy as np
import pytest
import rasterio
from orchards import iou, orchard, place, read_band
from scenery import write_image

import orthoscribe
from orthoscribe.errors import ModelError
from orthoscribe.geo.raster.mosaics.mosaic import open_image

PLOT = orchard(9)
RED, GREEN, BLUE = PLOT.rgb
BANDS = {"Red": RED, "Green": GREEN, "Blue": BLUE, "NIR": 255 - RED, "RedEdge": 200 - RED // 2}


def stack(path, names, descriptions=None):
    write_image(path, np.array([BANDS[name] for name in names.split()]), transform=place())
    with rasterio.open(path, "r+") as dataset:
        dataset.descriptions = descriptions or names.split()
    return path


@pytest.mark.parametrize(
    ("descriptions", "roles"),
    [
        (["Green", "Red", "RedEdge", "NIR"], "green red other nir"),
        (["Band 1 - Blue", "GREEN (560 nm)", "red_band", "Near infrared"], "blue green red nir"),
        (["NIR1", "R", "G", "Red edge"], "nir red green other"),
        (["Coastal blue", "Blue", "Green", "Red"], "other blue green red"),
        (["B1", "B2", "B3", "B4"], "red green blue nir"),
        ([f"red_river.tif band {k}" for k in range(4)], "red green blue nir"),
        (["NIR", "", "", ""], "nir green blue nir"),
    ],
)
def test_descriptions_count_before_the_tags_that_gdal_gives_any_bytes(tmp_path, descriptions, roles):
    with open_image(stack(tmp_path / "a.tif", "Red Green Blue NIR", descriptions)) as image:
        assert image.roles == tuple(roles.split())


def test_a_model_takes_named_bands_in_any_order_and_names_one_that_is_missing(model, tmp_path):
    model.segment(stack(tmp_path / "a.tif", "Blue Green Red RedEdge NIR"), tmp_path / "mask.tif")
    np.testing.assert_array_equal(read_band(tmp_path / "mask.tif"), model.predict(PLOT.rgb))
    with pytest.raises(ModelError, match="lacks blue"):
        model.segment(stack(tmp_path / "b.tif", "Green Red RedEdge NIR"), tmp_path / "other.tif")


def test_a_model_of_a_camera_without_blue_finds_its_bands_by_name(tmp_path):
    taught = orthoscribe.teach(stack(tmp_path / "a.tif", "Green Red NIR"), PLOT.numbers, effort="low")
    taught.save(tmp_path / "a.model")
    model = orthoscribe.load_model(tmp_path / "a.model")
    assert model.describe()["bands"] == ["nir", "red", "green"]
    model.segment(stack(tmp_path / "b.tif", "Blue Green Red RedEdge NIR"), tmp_path / "mask.tif")
    assert iou(read_band(tmp_path / "mask.tif") == 1, PLOT.mask) > 0.85
    with pytest.raises(ModelError, match="lacks nir"):
        model.predict(PLOT.rgb)
