"""Photographs the right way up. A camera stores the pixels as its sensor lay, and notes how to turn them."""

from contextlib import suppress
from pathlib import Path

import PIL.ExifTags
import PIL.Image
from affine import Affine
from rasterio.io import DatasetReader
from rasterio.vrt import WarpedVRT

# By orientation: whether the stored pixels are transposed, and then mirrored left to right and top to bottom.
_TURNS = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


def upright(dataset: DatasetReader, path: Path) -> DatasetReader:
    """Return the picture as viewers and labelling tools show it. Closing the result closes the dataset."""
    with suppress(OSError, PIL.Image.DecompressionBombError), PIL.Image.open(path) as picture:
        exif = PIL.Image.Image.getexif(picture)  # a PNG's own method would decode all its pixels
        if turn := _TURNS.get(exif.get(PIL.ExifTags.Base.Orientation, 1)):
            return Upright(dataset, *turn)
    return dataset


class Upright(WarpedVRT):  # type: ignore[misc]
    """A view of a photograph that is transposed, mirrored left to right, and flipped top to bottom, as asked."""

    def __init__(self, stored: DatasetReader, transposed: bool, mirrored: bool, flipped: bool) -> None:
        width, height = stored.shape if transposed else stored.shape[::-1]
        turn = Affine.permutation() if transposed else Affine.identity()
        if mirrored:
            turn = Affine(-1, 0, width, 0, 1, 0) @ turn
        if flipped:
            turn = Affine(1, 0, 0, 0, -1, height) @ turn
        super().__init__(stored, src_transform=turn, transform=Affine.identity(), width=width, height=height)

    def close(self) -> None:
        super().close()
        self.src_dataset.close()

    def __exit__(self, *_: object) -> None:
        self.close()
