"""Finding the files that `segment` and `roads` wrote, in a folder or in the zip of one that the app saves."""

import zipfile
import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from orthoscribe.errors import LabelError
from orthoscribe.geo.folders import distinct_stems, files_under
from orthoscribe.geo.raster.datasets import open_dataset
from orthoscribe.geo.raster.masks.codes import ClassMask, MaskCodes
from orthoscribe.geo.raster.masks.legends import read_legend
from orthoscribe.geo.raster.masks.reading import MASK_SUFFIXES, UNLABELLED, LabelRaster, Mask
from orthoscribe.geo.raster.mosaics.strays import is_height_model, strays_among_masks
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.result_marks import marked_masks
from orthoscribe.geo.vector.reading import VECTOR_SUFFIXES, is_folder
from orthoscribe.jobs.assess.choices import Choices
from orthoscribe.jobs.run.earlier_results import JOINT_LAYERS
from orthoscribe.legend import NODATA, TARGET, Legend


def result_files(result: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """Find the masks and the vector files of a result, by stem. Those in subfolders are a part of it."""
    result = unzipped(result)
    if not is_folder(result):
        return ({result.stem: result}, {}) if result.suffix.lower() in MASK_SUFFIXES else ({}, {result.stem: result})
    files = files_under(result, MASK_SUFFIXES | VECTOR_SUFFIXES)
    files = [path for path in files if path.name not in JOINT_LAYERS]
    files = [path for path in files if not path.stem.endswith(("-probability", "-flagged"))]
    strays = strays_among_masks([path for path in files if path.suffix.lower() in MASK_SUFFIXES])
    stems = distinct_stems(result, [path for path in files if path not in strays])
    masks = {stem: path for path, stem in stems.items() if path.suffix.lower() in MASK_SUFFIXES}
    vectors = {stem: path for path, stem in stems.items() if path.suffix.lower() in VECTOR_SUFFIXES}
    for _, together in groupby(masks.values(), lambda path: path.parent):
        _check_one_result(list(together))
    return masks, vectors


def _check_one_result(masks: list[Path]) -> None:
    """A mask that was edited may have lost its mark. So one without is foreign only if the result is whole already."""
    marks = {path: marked_masks(path) for path in masks}
    foreign = [path for path, mark in marks.items() if mark is None]
    if foreign and set(marks.values()) == {None, len(masks) - len(foreign)}:
        raise LabelError(
            f"{foreign[0]} is not one of the masks that `segment` last wrote to that folder. Move it away or, if it "
            "is to count with them, into a subfolder."
        )


def refuse_heights(masks: Iterable[Path]) -> None:
    """Raise `LabelError` if what was taken for a mask is a height model, as in a folder of photos that has one."""
    if heights := next(filter(is_height_model, masks), None):
        raise LabelError(f"{heights} seems to be a height model, and not a mask. `orthoscribe segment` writes masks.")


def legend_of_masks(masks: Sequence[Path]) -> Legend:
    """Return the several classes that all the masks share, or else TARGET. Masks that differ raise `LabelError`."""
    legends = []
    for path in masks:
        with open_dataset(path, placed=False) as dataset:
            own = read_legend(dataset)
        legends.append(own if own and own.several else TARGET)
        if Choices.of(legends[-1]) != Choices.of(legends[0]):
            first, other = (
                f"the classes {', '.join(each.names)}" if each.several else "no legend of classes"
                for each in (legends[0], legends[-1])
            )
            raise LabelError(
                f"{masks[0]} has {first}, but {path} has {other}. The masks of one result need the same classes with "
                "the same values. A program that edited one may have dropped its legend."
            )
    return legends[0] if legends else TARGET


def open_result_mask(path: Path, legend: Legend) -> LabelRaster:
    """Open a mask whose legend is this. Its `classes_of` gives the numbers of the classes in what it reads."""
    raster = Raster(path, single_pass=True, collars=False)
    if not legend.several:
        return Mask(raster)
    codes = MaskCodes(raster)
    numbers: dict[float, int] = {0: 0 if legend.background else UNLABELLED, NODATA: UNLABELLED}
    numbers |= {value: number for number, value in enumerate(legend.values, 1)}
    if strays := sorted(codes.counts.keys() - numbers.keys()):
        raise LabelError(
            f"{path} has the value {strays[0]:g}, which is none of the classes in its legend. If it was resampled, do "
            "that again by the nearest neighbour."
        )
    return ClassMask(codes, {value: numbers[value] for value in codes.counts})


def unzipped(path: Path) -> Path:
    """Give a temporary folder with the content of a zip of masks. Any other path is given back as it is."""
    if path.suffix.lower() != ".zip" or not path.is_file():
        return path
    status = path.stat()
    folder = _extracted(path.absolute(), status.st_size, status.st_mtime_ns)
    return Path(folder.name, path.name) if folder else path


@cache  # which holds each folder until the program ends
def _extracted(path: Path, *_state: int) -> TemporaryDirectory[str] | None:
    try:
        with zipfile.ZipFile(path) as archive:
            suffixes = {Path(name).suffix.lower() for name in archive.namelist()}
            if ".shp" in suffixes or not suffixes & MASK_SUFFIXES:
                return None
            folder = TemporaryDirectory(prefix="orthoscribe-", ignore_cleanup_errors=True)
            archive.extractall(Path(folder.name, path.name))
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise LabelError(f"{path} could not be unzipped: {error}") from error
    return folder
