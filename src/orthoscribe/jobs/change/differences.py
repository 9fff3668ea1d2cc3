"""Which of the pixels that differ between two years' maps are change, one block at a time."""

from collections.abc import Iterator
from math import ceil, floor, log2
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from orthoscribe.jobs.assess.mask_set import MaskWindow
from orthoscribe.jobs.change.alignment import shift_between
from orthoscribe.jobs.change.options import Limits, pixel_metres
from orthoscribe.jobs.change.photo_check import PhotoCheck
from orthoscribe.jobs.change.years import Years
from orthoscribe.legend import NODATA
from orthoscribe.windows import Box, warp

_MARGIN, _MOST_MARGIN = 20.0, 512  # metres around a block that are looked at with it, and the most pixels
_LEAST_SIDE = 768  # pixels that are looked at with a thin block at the end of a file
_FRINGE_WIDTHS = 2  # times the least width, below which a patch may be a fringe
_FRINGE_CONTACT = 0.15  # of a patch's rim, along which a fringe meets its own class
_PIXELS_IN_A_WIDTH = 3.5  # at least, of those on which patches are judged


class BlockChange(NamedTuple):
    """The two years in a `window` around a block. Its (rows, cols) classes are NODATA unless both have data."""

    block: MaskWindow
    window: Box
    shift: np.ndarray  # the x and y by which the later year lay off, in whole pixels
    before: np.ndarray
    mapped_after: np.ndarray  # the later map, moved onto the earlier
    changed: np.ndarray  # where the difference is change
    unconfirmed: np.ndarray  # where it would be, but for the photos
    own: np.ndarray  # the pixels that both years have, and that count for this block

    @property
    def after(self) -> np.ndarray:
        """The earlier map with the changes made."""
        return np.where(self.changed, self.mapped_after, self.before)

    @property
    def core(self) -> tuple[slice, slice]:
        """The rows and columns of the block itself."""
        return self.block.box.within(self.window)


def compare(years: Years, block: MaskWindow, limits: Limits) -> BlockChange:
    """Align the years around one of the earlier map's blocks, and sort their differences there."""
    _, grid, box = block
    pixel = np.array(pixel_metres(grid))
    step = 2 ** floor(log2(max(limits.min_width / _PIXELS_IN_A_WIDTH / pixel.max(), 1)))
    reach = min(ceil(limits.max_shift / pixel.min() / step), _MOST_MARGIN // step)
    window = _window_around(box, min(ceil(_MARGIN / pixel.min()), _MOST_MARGIN) + reach * step).aligned(step)
    before, after = (each.read(grid, window) for each in (years.before, years.after))
    coarse = np.s_[step // 2 :: step, step // 2 :: step]
    count = len(years.legend.classes)
    coarse_grid = grid.scaled(step, step)
    photos = [each.read(coarse_grid, window.coarsened(step)) for each in years.photos or ()]
    shift = np.zeros(2, int)
    if reach and (before != after).any():
        exact = shift_between([before[coarse], after[coarse]], photos, count, reach)
        shift = np.rint(exact * step).astype(int)
        after = _moved(after, shift, cv2.INTER_NEAREST, NODATA)
        photos[1:] = [_moved(photo, exact, cv2.INTER_LINEAR, 0) for photo in photos[1:]]
    lacking = (before == NODATA) | (after == NODATA)
    before[lacking] = after[lacking] = NODATA
    own = np.zeros(window.shape, bool)
    own[box.within(window)] = years.before.own(block) != NODATA
    changed, unconfirmed = np.zeros((2, *window.shape), bool)
    width, least_pixels = limits.min_width / (pixel * step), limits.min_area / pixel.prod()
    disc, least_core = _disc(width), least_pixels / step**2 / 2
    for number, confirmed, doubted in _judged(before[coarse], after[coarse], photos, count, width, least_core):
        differs = (before == number) & (after != number)
        changed |= _regrown(confirmed, differs, disc, step, least_pixels)
        unconfirmed |= _regrown(doubted, differs & ~changed, disc, step, least_pixels)
    return BlockChange(block, window, shift, before, after, changed, unconfirmed, own & ~lacking)


def _window_around(box: Box, margin: int) -> Box:
    left, top = (max(min(start, end - _LEAST_SIDE), 0) for start, end in zip(box[:2], box[2:], strict=True))
    return Box(left, top, box.right, box.bottom).grown(margin)


def _moved(values: np.ndarray, shift: np.ndarray, interpolation: int, outside: int) -> np.ndarray:
    return warp(values, np.column_stack([np.eye(2), shift]), values.shape[1::-1], interpolation, outside=outside)


def _disc(size: np.ndarray) -> np.ndarray:
    """Return a disc of about this width and height in pixels. Both are odd, so that it has a middle."""
    across, down = (2 * np.floor(size / 2 + 0.01) + 1).astype(int).tolist()
    rows, cols = np.indices((down, across))
    return np.asarray(np.hypot((rows - down // 2) / down, (cols - across // 2) / across) <= 0.5, np.uint8)


def _judged(
    before: np.ndarray, after: np.ndarray, photos: list[np.ndarray], count: int, width: np.ndarray, least: float
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Yield each earlier class's number, the cores of its patches that are change, and those that the photos judged.

    `width` is the least of a patch, in pixels across and down, and `least` is the fewest pixels of its core.
    """
    disc, fringe_disc = _disc(width), _disc(_FRINGE_WIDTHS * width)
    wide = np.zeros(before.shape, bool)
    for number in range(1, count + 1):
        for first, second in ((before, after), (after, before)):
            wide |= _opened((first == number) & (second != number), disc)
    check = PhotoCheck(photos, before, after) if photos and wide.any() else None
    likely = _opened(wide & ~check.same_pattern(), disc) if check else wide
    for number in np.unique(before[wide]).tolist():
        mapped = _without_fringes(wide & (before == number), before, after, fringe_disc, least)
        if check is None:
            yield number, mapped, np.zeros_like(mapped)
            continue
        confirmed = np.zeros_like(mapped)
        for place, patch in _patches(_without_fringes(likely & mapped, before, after, fringe_disc, least), least):
            confirmed[place] |= patch & check.confirms(place, patch)
        yield number, confirmed, mapped


def _opened(chosen: np.ndarray, disc: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.morphologyEx(chosen.view(np.uint8), cv2.MORPH_OPEN, disc, borderValue=(0,)) > 0)


def _patches(chosen: np.ndarray, least: float) -> Iterator[tuple[tuple[slice, slice], np.ndarray]]:
    """Yield the place, with a margin, and the mask of each patch of at least so many of the chosen pixels."""
    labels, _ = ndimage.label(chosen)
    frame = Box(0, 0, *chosen.shape[::-1])
    for label, (rows, cols) in enumerate(ndimage.find_objects(labels), 1):
        place = (Box(cols.start, rows.start, cols.stop, rows.stop).grown(2) & frame).within(frame)
        patch = labels[place] == label
        if patch.sum() >= least:
            yield place, patch


def _without_fringes(
    chosen: np.ndarray, before: np.ndarray, after: np.ndarray, disc: np.ndarray, least: float
) -> np.ndarray:
    """Return the patches of the chosen pixels, which are all of one earlier class, without specks and fringes.

    A model draws a border a little farther out in one year than in another. So of a patch that lies along the unchanged
    part of its old or its new class, only as much is kept as this wider disc fits into.
    """
    kept = np.zeros(chosen.shape, bool)
    for place, patch in _patches(chosen, least):
        old, new = before[place], after[place]
        rim = (cv2.dilate(patch.view(np.uint8), np.ones((5, 5), np.uint8)) > 0) & ~patch
        own = {int(np.bincount(each[patch]).argmax()) for each in (old, new)} - {0}
        contact = np.count_nonzero(rim & (old == new) & np.isin(old, list(own)))
        kept[place] |= _opened(patch, disc) if contact > _FRINGE_CONTACT * rim.sum() else patch
    return kept


def _regrown(cores: np.ndarray, differs: np.ndarray, disc: np.ndarray, step: int, least: float) -> np.ndarray:
    """Return the patches of at least so many pixels that differ near the coarse cores, whose corners were worn off."""
    if not cores.any():
        return np.zeros(differs.shape, bool)
    near = cv2.dilate(cores.view(np.uint8), disc).repeat(step, axis=0).repeat(step, axis=1)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(near & differs, connectivity=4)
    large = boxes[:, cv2.CC_STAT_AREA] >= least
    large[0] = False
    return np.asarray(large[labels])
