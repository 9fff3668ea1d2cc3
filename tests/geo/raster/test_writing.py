"""What makes a result open well in a GIS. The plug-in's tests draw the same files with QGIS."""

from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
from scenery import TRANSFORM, UTM, write_image

import orthoscribe
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.masks.legends import change_legend, read_legend
from orthoscribe.geo.raster.masks.pixels import MaskPixels
from orthoscribe.geo.raster.masks.reading import Mask
from orthoscribe.geo.raster.mosaics.strays import strays_among_images
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.writing import geotiff
from orthoscribe.jobs.labels.files import LabelFiles
from orthoscribe.legend import NODATA, TARGET, Legend


def write_mask(path, values, legend=None):
    grid = Grid(*values.shape[::-1], tuple(TRANSFORM)[:6], UTM)
    with geotiff(path, grid, 1, "uint8", nodata=NODATA, legend=legend, colours=TARGET) as write:
        write(values[None].astype(np.uint8), 0, 0)
    return path


def rows_of(xml):
    return [[cell.text for cell in row] for row in ElementTree.fromstring(xml).iter("Row")]


def test_the_sidecar_names_each_class_and_makes_the_background_clear(tmp_path):
    legend = Legend.of({3: "Bäume <&>", 20: "water"}, background=True)
    write_mask(tmp_path / "mask.tif", np.eye(8) * 3, legend)
    rows = rows_of((tmp_path / "mask.tif.aux.xml").read_bytes())
    assert [row[:2] for row in rows] == [["0", "background"], ["3", "Bäume <&>"], ["20", "water"]]
    assert [int(row[-1]) > 0 for row in rows] == [False, True, True]


@pytest.mark.parametrize("choices", [[0], [1], [255], [0, 1], [0, 255], [1, 255], [0, 1, 255]], ids=str)
def test_a_mask_of_one_target_reads_as_it_would_without_colours(choices, tmp_path):
    values = np.random.default_rng(0).choice(choices, (32, 32)).astype(np.uint8)
    paths = write_mask(tmp_path / "ours.tif", values), write_image(tmp_path / "plain.tif", values[None], nodata=NODATA)
    ours, plain = (Mask(Raster(path, collars=False)).read(np.eye(2, 3), 32, 32) for path in paths)
    np.testing.assert_array_equal(ours, plain)
    with rasterio.open(paths[0]) as dataset:
        assert (read_legend(dataset), dataset.colormap(1)[1][:3]) == (None, TARGET.classes[0].rgb)


def test_our_colours_cost_no_pass_over_the_mask(tmp_path, monkeypatch):
    monkeypatch.delattr(MaskPixels, "runs")
    assert MaskPixels(Raster(write_mask(tmp_path / "mask.tif", np.eye(8)), collars=False)).are_bytes


def test_a_mask_and_its_sidecar_are_taken_for_neither_an_image_nor_labels(photo, tmp_path):
    mask = write_mask(tmp_path / "mask.tif", np.tri(640))
    assert list(strays_among_images([photo, mask])) == [mask]
    photo.unlink()
    assert LabelFiles(tmp_path, []).files == [mask]


def test_only_a_large_mask_has_overviews_and_they_hold_only_its_values(tmp_path):
    legend = Legend.of({10: "tree", 20: "water"}, background=False)
    values = np.random.default_rng(0).choice([10, 20, NODATA], (64, 5000))
    with rasterio.open(write_mask(tmp_path / "small.tif", values[:, :4000], legend)) as dataset:
        assert dataset.overviews(1) == []
    with rasterio.open(write_mask(tmp_path / "large.tif", values, legend)) as dataset:
        assert dataset.overviews(1) == [4, 8, 16]
        assert np.unique(dataset.read(1, out_shape=(8, 625))).tolist() == [10, 20, NODATA]
        np.testing.assert_array_equal(dataset.read(1), values)


def test_a_mask_that_travels_alone_has_its_table_inside(tmp_path):
    alone = write_mask(tmp_path / "mask.tif", np.tri(64)).rename(tmp_path / "alone.tif")
    change_legend(alone, lambda _: Legend.of({1: "Äpfel"}, background=True))
    table = alone.read_bytes().partition(b'role="rat">')[2].partition(b"</Item>")[0]
    assert [row[1] for row in rows_of(table)] == ["background", "Äpfel"]
    assert (
        orthoscribe.score(alone, write_image(tmp_path / "truth.tif", np.tri(64, dtype="u1")[None]))["masks"]["iou"] == 1
    )
