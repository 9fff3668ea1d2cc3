"""Telling a folder's tiles from the other rasters that lie among them.

Each function gives the strays among some files, and what each of them seems to be. A file is a stray only beside
better ones, so some always remain. One that cannot be read is no stray: whoever opens it next names its fault.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from rasterio.enums import ColorInterp
from rasterio.errors import RasterioError
from rasterio.windows import Window

from orthoscribe.errors import ImageError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.raster.datasets import open_dataset
from orthoscribe.geo.raster.masks.legends import has_display_colours
from orthoscribe.geo.raster.mosaics.overlaps import outlines_of

Strays = dict[Path, str]
_SAMPLE_SIDE = 128
_MOST_CLASSES = 16  # of a mask. A photograph has more values than that
_NEARLY_ALL = 0.9
_COARSER, _FAR_COARSER = 1.5, 4.0  # times as large a pixel


class _Candidate:
    """A file's header. Its pixels are read only if they are asked for."""

    outline: shapely.Polygon | None = None  # in a coordinate system that all the candidates share

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_dataset(path) as dataset:
            self.grid = Grid.of(dataset)
            self.bands = sum(tag != ColorInterp.alpha for tag in dataset.colorinterp)
            has_palette = ColorInterp.palette in dataset.colorinterp and not has_display_colours(dataset)
            self.is_colour = self.bands >= 3 or has_palette
            self.is_continuous = not self.is_colour and np.dtype(dataset.dtypes[0]).kind != "u"
            self.sources = {Path(name).resolve() for name in dataset.files[1:]} if dataset.driver == "VRT" else set()

    @property
    def pixel_size(self) -> float:
        return float(np.sqrt(shapely.area(self.outline) / (self.grid.width * self.grid.height)))

    @cached_property
    def is_mask(self) -> bool:
        """Whether it has only a few values. Its middle is quick to read, and settles that for most photographs."""
        width, height = (min(side, _SAMPLE_SIDE) for side in self.grid.size)
        middle = Window((self.grid.width - width) // 2, (self.grid.height - height) // 2, width, height)
        with suppress(RasterioError):
            fewest = 2 if self.bands >= 3 else 1  # a blank tile of a survey has one colour
            return (
                _distinct_pixels(self.sample(middle)) <= _MOST_CLASSES
                and fewest <= _distinct_pixels(self.sample()) <= _MOST_CLASSES
            )
        return False

    def shown_points(self) -> np.ndarray:
        """(N, 2) places on its map, spread over the ground that is not black, white or nodata."""
        with suppress(RasterioError):
            values = self.sample()
            blank = np.ma.getmaskarray(values) | (values.data <= 8) | ((values.data >= 247) & (values.data <= 255))
            rows, cols = np.nonzero(~blank.all(axis=0))
            _, height, width = values.shape
            return self.grid.to_map((np.column_stack([cols, rows]) + 0.5) * self.grid.size / (width, height))
        return np.empty((0, 2))

    def sample(self, window: Window | None = None) -> np.ma.MaskedArray:
        """The first three bands of a window, or of all of it, read coarsely."""
        shape = min(self.grid.height, _SAMPLE_SIDE), min(self.grid.width, _SAMPLE_SIDE)
        with open_dataset(self.path) as dataset:
            values: np.ma.MaskedArray = dataset.read(window=window, out_shape=shape, masked=True)
        return values[:3]


def _distinct_pixels(values: np.ma.MaskedArray) -> int:
    """How many different pixels there are."""
    return len(np.unique(np.nan_to_num(values.data).astype(float).T @ (1000.0 ** np.arange(len(values)))))


class _Selection:
    """The files that remain, and the strays that were taken from among them. VRTs are sorted out at once."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.files: list[_Candidate] = []
        self.strays: Strays = {}
        if len(paths) > 1:  # a single file is no stray, and need not be opened
            for path in paths:
                with suppress(ImageError):
                    self.files.append(_Candidate(path))
        self.crs = next((file.grid.crs for file in self.files if file.grid.crs), None)
        for file, outline in zip(self.files, outlines_of([file.grid for file in self.files]), strict=True):
            file.outline = outline
        self._all = self.files
        self._tree = shapely.STRtree([file.outline for file in self.files])
        self._remove_vrts_or_parts({path.resolve() for path in paths})
        stems = {(path.parent, path.stem + "-probability") for path in paths}
        self.remove(
            "an earlier result", lambda file: file.is_continuous and (file.path.parent, file.path.stem) in stems
        )

    def remove(self, what: str, is_stray: Callable[[_Candidate], bool]) -> None:
        """Take out the files that pass the test, unless all do."""
        found = {file.path: what for file in self.files if is_stray(file)}
        if len(found) < len(self.files):
            self.strays |= found
            self.files = [file for file in self.files if file.path not in found]

    def sharing(self, file: _Candidate, least: float) -> list[_Candidate]:
        """The other remaining files that share more than this part of the smaller one's ground with it."""
        near = [self._all[k] for k in self._tree.query(file.outline)]
        return [
            other
            for other in near
            if other is not file and other.path not in self.strays and bool(other.grid.crs) == bool(file.grid.crs)
            if shapely.intersection(file.outline, other.outline).area
            > least * shapely.area([file.outline, other.outline]).min()
        ]

    def lies_on(self, file: _Candidate, is_better: Callable[[_Candidate], bool]) -> bool:
        return any(map(is_better, self.sharing(file, 0.5)))

    def _remove_vrts_or_parts(self, listed: set[Path]) -> None:
        """One that stacks bands, or that places files on the map, is the image. One that only joins tiles is not."""
        by_path = {file.path.resolve(): file for file in self.files}
        parts = set()
        for vrt in self.files:
            sources = [by_path[path] for path in vrt.sources if path in by_path]
            stacks_bands = any(vrt.bands > each.bands for each in sources)
            georeferences = vrt.grid.georeferenced and any(not each.grid.georeferenced for each in sources)
            if stacks_bands or georeferences:
                parts.update(sources)
        self.remove("a part of a VRT", lambda file: file in parts)
        listed -= {path.resolve() for path in self.strays}

        def joins_tiles(file: _Candidate) -> bool:
            rasters = {path for path in file.sources if path.suffix.lower() not in (".ovr", ".xml", ".msk")}
            return bool(rasters) and rasters <= listed

        self.remove("a VRT of the other files", joins_tiles)


def is_photograph(path: Path) -> bool:
    """Tell whether a raster is a picture in colour, and no mask. A grey one cannot be told from numbered objects."""
    file = _Candidate(path)
    return file.bands >= 3 and not file.is_mask


def is_height_model(path: Path) -> bool:
    """Tell whether a raster is one band of fractions that are no probabilities, from 0 to 1 or to 255."""
    file = _Candidate(path)
    if file.is_continuous:
        with suppress(RasterioError):
            values = np.ma.masked_invalid(file.sample()).compressed()
            return bool((values % 1).any() and values.max() > 1.5 and not 254 < values.max() <= 255)
    return False


def strays_among_images(paths: Sequence[Path]) -> Strays:
    """Find masks, height models, overviews, VRTs of the other files, and earlier results."""
    return _select_images(paths).strays


def strays_among_tiles(paths: Sequence[Path]) -> Strays:
    """Find those of `strays_among_images`, and the previews and logos that come with georeferenced tiles."""
    selection = _select_images(paths)
    placed = [file.path for file in selection.files if file.grid.georeferenced]
    suffixes, stems = {path.suffix.lower() for path in placed}, {path.stem for path in placed}
    most_are_placed = len(placed) > len(selection.files) / 2
    # One in the tiles' own format may be a tile that has lost its world file.
    selection.remove(
        "a picture that is not georeferenced",
        lambda file: file.path.suffix.lower() not in suffixes and (most_are_placed or file.path.stem in stems),
    )
    return selection.strays


def strays_among_heights(paths: Sequence[Path]) -> Strays:
    """Find pictures, masks, hillshades, overviews, and VRTs of the other files."""
    selection = _Selection(paths)
    selection.remove("a picture", lambda file: file.is_colour)
    # A tile of bare ground has few values too, but it lies on no other.
    selection.remove("a mask", lambda file: selection.lies_on(file, lambda other: file.is_mask and not other.is_mask))
    selection.remove(
        "a picture", lambda file: not file.is_continuous and selection.lies_on(file, lambda o: o.is_continuous)
    )
    selection.remove("an overview", lambda file: _is_overview(file, selection))
    return selection.strays


def strays_among_masks(paths: Sequence[Path]) -> Strays:
    """Find the images and height models of the masks' ground, overviews, and VRTs of the other files."""
    selection = _Selection(paths)
    selection.remove("an image", lambda file: file.bands >= 3 and not file.is_mask)
    selection.remove("no mask", lambda file: selection.lies_on(file, lambda other: other.is_mask and not file.is_mask))
    selection.remove("an overview", lambda file: _is_overview(file, selection))
    return selection.strays


def _select_images(paths: Sequence[Path]) -> _Selection:
    selection = _Selection(paths)

    def is_mask(file: _Candidate) -> bool:
        in_doubt = file.bands < 3 or not file.grid.georeferenced or bool(selection.sharing(file, _NEARLY_ALL))
        return in_doubt and file.is_mask

    def is_plain_layer(file: _Candidate) -> bool:
        """Whether it is a continuous layer among pictures, or is grey and has most of its ground in colour too."""
        if file.is_colour:
            return False
        others = [each for each in selection.sharing(file, 0) if each.pixel_size < _FAR_COARSER * file.pixel_size]
        if file.is_continuous:
            among_colours = finest_colour < _FAR_COARSER * file.pixel_size
            return among_colours or selection.lies_on(file, lambda other: other in others and not other.is_continuous)
        in_colour = shapely.union_all([each.outline for each in others if each.is_colour])
        return bool(shapely.area(shapely.intersection(in_colour, file.outline)) > shapely.area(file.outline) / 2)

    selection.remove("a mask", is_mask)
    finest_colour = min(
        (file.pixel_size for file in selection.files if file.is_colour and file.outline), default=np.inf
    )
    selection.remove("a height model or another layer of one band", is_plain_layer)
    selection.remove("an overview", lambda file: _is_overview(file, selection))
    return selection


def _is_overview(file: _Candidate, selection: _Selection) -> bool:
    """Whether it is a coarse picture of ground that finer files show. A wide survey with fine insets is not."""
    finer = [each for each in selection.sharing(file, _NEARLY_ALL) if each.pixel_size * _COARSER <= file.pixel_size]
    # Of just one other file, it may be another year's.
    is_preview = any(
        each.path.stem == file.path.stem or each.pixel_size * _FAR_COARSER <= file.pixel_size for each in finer
    )
    if len(finer) < 2 and not is_preview:
        return False
    points = reprojection(file.grid.crs, selection.crs)(file.shown_points())
    shown = shapely.intersects_xy(shapely.union_all([each.outline for each in finer]), points)
    return bool(np.count_nonzero(shown) >= 0.97 * len(points))
