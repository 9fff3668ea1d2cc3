"""A mask means the same however it is stored."""

import cv2
import numpy as np
import pytest
import rasterio
from orchards import iou, orchard, place
from rasterio.enums import Resampling
from scenery import write_image

from orthoscribe.errors import LabelError
from orthoscribe.geo.raster.masks.reading import UNLABELLED, Mask
from orthoscribe.geo.raster.reading import Raster

PLOT = orchard(0)
TARGET = PLOT.mask.astype("uint8")
VOID = np.broadcast_to(np.arange(256) >= 200, (256, 256))
SOFT = cv2.GaussianBlur(255 * TARGET, (0, 0), 0.8)
PICTURE = {"driver": "PNG", "crs": None, "transform": None}
RED, BLACK, CLEAR = (200, 0, 0, 255), (0, 0, 0, 255), (0, 0, 0, 0)
SHUFFLED = np.random.default_rng(0).permutation(256).astype("uint8")


def meant(path, step=1):
    with Raster(path) as raster:
        return Mask(raster).read(step * np.eye(2, 3), raster.grid.width // step, raster.grid.height // step)


def written(tmp_path, bands, options):
    return write_image(tmp_path / "mask.tif", bands[None] if bands.ndim == 2 else bands, **options)


def with_void(values, void, dtype="uint8"):
    return np.where(VOID, void, values).astype(dtype)


WITH_VOID = {
    "one class": (with_void(15 * TARGET, 255), {}),
    "classes": (with_void(np.array([0, 7, 33, 90])[PLOT.numbers % 3 + 1] * TARGET, 255), {}),
    "three bands": (with_void(15 * TARGET, 255)[None].repeat(3, 0), PICTURE),
    "palette": (with_void(2 * TARGET, 255), {"palette": {0: BLACK, 2: RED, 255: (224, 224, 192, 255)}, **PICTURE}),
    "16 bits": (with_void(15 * TARGET, 255, "uint16"), {}),
    "65535": (with_void(9 * PLOT.numbers, 65535, "uint16"), {}),
    "floats": (with_void(15 * TARGET, 255, "float32"), {}),
    "background tagged nodata": (with_void(15 * TARGET, 255), {"nodata": 0}),
    "mask band": (TARGET, {"mask": ~VOID}),
    "warped with alpha": (np.stack([TARGET, ~VOID * np.uint8(255)]), {"alpha": "yes"}),
}
WHOLE = {
    "two greys": ((np.where(PLOT.numbers % 2, 128, 255) * TARGET).astype("uint8"), {}),
    "blue and dark blue": (
        np.stack([0 * TARGET, 0 * TARGET, np.where(PLOT.numbers % 2, 60, 255) * TARGET]).astype("uint8"),
        PICTURE,
    ),
    "soft edges": (SOFT, {}),
    "soft edges in 16 bits": (SOFT * np.uint16(257), {}),
    "soft edges in a shuffled palette": (
        SHUFFLED[SOFT],
        {"palette": {int(k): (0, grey, 0, 255) for grey, k in enumerate(SHUFFLED)}, **PICTURE},
    ),
    "stray pixels": (np.where(np.arange(256**2).reshape(256, 256) % 9001 == 5, 3, 255 * TARGET).astype("uint8"), {}),
    "two probabilities": (np.where(TARGET, 0.9, 0.1).astype("float32"), {}),
    "red on a clear entry": (1 - TARGET, {"palette": {0: RED, 1: CLEAR}, **PICTURE}),
    "black on a clear entry": (1 - TARGET, {"palette": {0: BLACK, 1: CLEAR}, **PICTURE}),
    **{f"JPEG at {q}": (255 * TARGET, {**PICTURE, "driver": "JPEG", "quality": q}) for q in (20, 50, 98, 100)},
    "JPEG in TIFF": (255 * TARGET[None].repeat(3, 0), {"compress": "jpeg", "photometric": "ycbcr"}),
    "WebP": (255 * TARGET[None].repeat(3, 0), {"compress": "webp"}),
}


@pytest.mark.parametrize("name", WITH_VOID)
def test_unlabelled_ground_is_found_however_it_is_stored(tmp_path, name):
    values = meant(written(tmp_path, *WITH_VOID[name]))
    assert ((values == UNLABELLED) == VOID).all()
    assert ((values > 0) == PLOT.mask & ~VOID).all()


@pytest.mark.parametrize("name", WHOLE)
def test_the_target_is_found_however_it_is_stored(tmp_path, name):
    values = meant(written(tmp_path, *WHOLE[name]))
    assert UNLABELLED not in values
    assert iou(values > 0, PLOT.mask) > 0.99


def test_numbered_objects_with_gaps_of_a_pixel_are_not_soft_edges(tmp_path):
    rows, cols = np.indices((256, 256))
    numbers = np.where((rows % 16 > 0) & (cols % 16 > 0), rows // 16 * 16 + cols // 16 + 1, 0).astype("uint16")
    assert ((meant(written(tmp_path, numbers, {})) > 0) == (numbers > 0)).all()


def test_overviews_that_were_averaged_are_not_used(tmp_path):
    large = with_void(TARGET, 255).repeat(17, 0).repeat(17, 1)
    path = written(tmp_path, large, {"tiled": True, "compress": "deflate"})
    with rasterio.open(path, "r+") as dataset:
        dataset.build_overviews([2, 4, 8], Resampling.average)
    values = meant(path, 17)
    assert ((values == UNLABELLED) == VOID).all()
    assert ((values > 0) == PLOT.mask & ~VOID).all()


def test_one_thin_stroke_on_a_large_mask_is_seen(tmp_path):
    large = np.full((4096, 4096), 255, "uint8")
    large[3000, 100:200], large[3002, 100:200] = 1, 0
    with Raster(written(tmp_path, large, {"transform": place(), "compress": "deflate"})) as raster:
        mask = Mask(raster)
        assert (mask.void, mask.plots(raster.grid, raster.grid).bounds) == (255, (96, 2976, 224, 3008))


def test_a_photograph_is_no_mask(tmp_path):
    with pytest.raises(LabelError, match="looks like a photograph"):
        meant(written(tmp_path, PLOT.rgb, {}))


def test_ground_that_no_tile_of_a_mosaic_covers_is_unlabelled(tmp_path):
    written(tmp_path, TARGET[:, :200], {})
    at = '<SrcRect xOff="0" yOff="0" xSize="200" ySize="256"/><DstRect xOff="0" yOff="0" xSize="200" ySize="256"/>'
    (tmp_path / "all.vrt").write_text(
        '<VRTDataset rasterXSize="256" rasterYSize="256"><VRTRasterBand dataType="Byte" band="1"><SimpleSource>'
        f'<SourceFilename relativeToVRT="1">mask.tif</SourceFilename>{at}</SimpleSource></VRTRasterBand></VRTDataset>'
    )
    assert ((meant(tmp_path / "all.vrt") == UNLABELLED) == VOID).all()
