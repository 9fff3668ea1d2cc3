"""What a mask's values mean, judged from all of its pixels."""

import numpy as np

from orthoscribe.geo.raster.masks.pixels import MaskPixels, Pixels

VOIDS = (255, 65535)  # the customary marks for unlabelled ground, in 8 and 16 bits
_BRIGHTEST_CLASS = 100 / 255  # of such a mark. Greys that were chosen to be seen are brighter than this
_KEPT_LEVELS = 256
_LEAST_SOFT_TOP = 32  # whole numbers that stay below it are classes, however they are scattered
_SPECKLED = 0.4  # the share of faint runs that are one pixel long
_STRAY = 0.02  # the share of pixels up to which specks are flaws, and not labels
# Brightness is tallied as float16, which has few enough values to list, and keeps bytes exact.
_BRIGHTNESS_BINS = np.arange(np.float16(np.inf).view(np.uint16), dtype=np.uint16).view(np.float16).astype(float)


class MaskValues:
    """A tally of a mask, and what follows from it."""

    def __init__(self, pixels: MaskPixels) -> None:
        self.levels = np.empty(0)  # the highest of its values above 0, in order
        self.has_clear = self.has_nodata = False
        self.zeros = 0  # opaque pixels that are 0
        self._void_pixels = 0  # those that have one of the VOIDS
        self._top = 0.0  # the greatest brightness
        # By brightness, for the other pixels above 0: how many there are, their runs, and the runs of one pixel.
        self._counts, self._runs, self._specks = np.zeros((3, len(_BRIGHTNESS_BINS)))
        for stored, lengths in pixels.runs():
            self._add(pixels.decoded(stored), lengths)

    @property
    def void(self) -> float | None:
        """The value that marks unlabelled ground: 255 or 65535, if it stands far above the other numbers."""
        if len(self.levels) < 2 or self.levels[-1] not in VOIDS:
            return None
        second, top = self.levels[-2:].tolist()
        numbered = second < min(2 * len(self.levels), 240)  # objects, counted from 1 on
        strays = self._is_speckled(self._top) and self._counts.sum() < _STRAY * min(self.zeros, self._void_pixels)
        return top if (second < _BRIGHTEST_CLASS * top or numbered) and not strays else None

    @property
    def threshold(self) -> float | None:
        """The brightness above which a pixel is the target, if the mask has soft edges, noise or probabilities."""
        if len(self.levels) < 2:
            return None
        top = float(_BRIGHTNESS_BINS[self._counts > 0].max(initial=0)) if self.void else self._top
        if (self.levels % 1).any():
            soft = self._is_speckled(max(top, 1)) or not self.zeros or (len(self.levels) > 8 and top > 0.5)
        else:
            soft = top >= _LEAST_SOFT_TOP and self._is_speckled(top)
        return max(top, 1) / 2 if soft else None

    @property
    def middling_share(self) -> float:
        """The share of the pixels that are neither dark nor bright, as most of a photograph's are."""
        middling = np.abs(_BRIGHTNESS_BINS - self._top / 2) < 0.35 * self._top
        return float(self._counts[middling].sum() / max(self._counts.sum() + self._void_pixels + self.zeros, 1))

    def _add(self, runs: Pixels, lengths: np.ndarray) -> None:
        above = runs.values > 0
        is_void = np.isin(runs.values, VOIDS)
        self.levels = np.union1d(self.levels, runs.values[above])[-_KEPT_LEVELS:]
        self.has_clear |= bool(runs.clear.any())
        self.has_nodata |= not (runs.values >= 0).all()
        self.zeros += int(lengths[(runs.values == 0) & ~runs.clear].sum())
        self._void_pixels += int(lengths[is_void].sum())
        self._top = max(self._top, float(runs.brightness[above].max(initial=0)))
        lengths = lengths[above & ~is_void]
        bins = runs.brightness[above & ~is_void].clip(0, _BRIGHTNESS_BINS[-1]).astype(np.float16).view(np.uint16)
        for tally, weights in ((self._counts, lengths), (self._runs, None), (self._specks, lengths == 1)):
            tally += np.bincount(bins, weights, len(tally))

    def _is_speckled(self, top: float) -> bool:
        """Whether the pixels that a cut halfway would remove change from one to the next, unlike those of objects."""
        faint = top / 2 > _BRIGHTNESS_BINS
        return bool(self._specks[faint].sum() > _SPECKLED * self._runs[faint].sum())
