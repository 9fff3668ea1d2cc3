"""Folders and masks as they really come."""

import os
import sys

import numpy as np
import pytest
from affine import Affine
from orchards import orchard, place, read_band
from scenery import write_image

import orthoscribe
from orthoscribe.errors import LabelError, PartlyDoneError
from orthoscribe.geo.raster.mosaics.mosaic import open_image

PLOT, LARGE = orchard(9), orchard(7, 640)


@pytest.fixture
def tiles(tmp_path):
    (tmp_path / "tiles").mkdir()
    return tmp_path / "tiles"


def test_a_tile_off_the_grid_by_half_a_pixel_is_not_blurred(tiles):
    write_image(tiles / "a.tif", PLOT.rgb, transform=place())
    write_image(tiles / "b.tif", PLOT.rgb, transform=place(left=255.5, top=0.5))
    with open_image(tiles) as mosaic:
        windows = [mosaic.read(left + 5, top + 5, 200, 200).rgb for left in (255, 256) for top in (0, 1)]
    assert any((window == PLOT.rgb[:, 5:205, 5:205].transpose(1, 2, 0)).all() for window in windows)


@pytest.mark.parametrize("kind", ["within its neighbour", "complementary collars"])
def test_tiles_of_one_picture_count_once_however_much_they_overlap(model, tiles, tmp_path, kind):
    if kind == "within its neighbour":
        for left in (0, 300, 600):
            write_image(tiles / f"{left}.tif", LARGE.rgb[..., left : left + 384], transform=place(left=left))
    else:
        for name, own in (("a", np.arange(640) < 340), ("b", np.arange(640) >= 300)):
            write_image(tiles / f"{name}.tif", LARGE.rgb * own, transform=place(), nodata=0)
    done = model.segment(tiles, tmp_path / "out", objects=True)
    assert (done.notes, done.imaged_area) == ([], pytest.approx(160**2, rel=0.002))
    assert done.objects == pytest.approx(len(LARGE.crowns), rel=0.1)
    assert orthoscribe.sample(tmp_path / "out", tmp_path / "points.gpkg", points=50).points == 50
    truth = write_image(tmp_path / "truth.tif", LARGE.numbers[None], transform=place())
    # The score leaves out any speck of under ten pixels.
    assert done.objects - 2 <= orthoscribe.score(tmp_path / "out", truth)["objects"]["result"] <= done.objects


def test_pixels_that_are_coarse_along_one_axis_are_said_to_be(model, tmp_path):
    image = write_image(
        tmp_path / "a.tif", PLOT.rgb[:, ::2].repeat(2, axis=2), transform=place() @ Affine.scale(0.5, 2)
    )
    assert "coarser" in model.segment(image, tmp_path / "mask.tif").notes[0]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf8_is_one_bad_file(model, tiles, tmp_path):
    write_image(tiles / "b.tif", PLOT.rgb, transform=place(1)).rename(tiles / os.fsdecode(b"G\xf6ttingen.tif"))
    write_image(tiles / "a.tif", PLOT.rgb, transform=place())
    with pytest.raises(PartlyDoneError, match="Rename it"):
        model.segment(tiles, tmp_path / "out")
    assert read_band(tmp_path / "out" / "a.tif").any()


def test_a_palettes_black_is_the_background_and_what_is_no_mask_is_refused(tmp_path):
    mask = write_image(tmp_path / "mask.tif", PLOT.mask[None].astype("uint8"), transform=place())
    colours = {0: (255, 255, 255, 255), 1: (0, 0, 0, 255)}
    inverted = write_image(
        tmp_path / "white.tif", (~PLOT.mask)[None].astype("uint8"), palette=colours, transform=place()
    )
    assert orthoscribe.score(mask, inverted)["masks"]["iou"] == 1
    with pytest.raises(LabelError, match="photograph"):
        orthoscribe.score(mask, write_image(tmp_path / "photo.tif", PLOT.rgb, transform=place()))
    hidden = write_image(tmp_path / "255.tif", PLOT.mask[None] * np.uint8(255), transform=place(), nodata=255)
    with pytest.raises(LabelError, match="none of the target"):
        orthoscribe.score(write_image(tmp_path / "all.tif", np.ones((1, 256, 256), "uint8"), transform=place()), hidden)
