"""What an image's bands mean, and how their values become 8-bit colour."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader

from orthoscribe.errors import UsageError

ROLES = ("red", "green", "blue", "gray", "nir", "palette", "alpha", "other")
COLOURS = ("red", "green", "blue")
_FALSE_COLOURS = ("nir", "red", "green")
# What a band's description may say. The first that fits counts.
_DESCRIPTIONS = {
    "other": r"red ?edge|^re$|coastal|aerosol|deep ?blue|yellow|[sml]wir|thermal|(short ?wave|mid|far) infra ?red",
    "nir": r"nir|^ir$|(near ?)?infra ?red",
    "red": r"red|^r$",
    "green": r"green|^g$",
    "blue": r"blue|^b$",
    "gray": r"pan|panchromatic|gr[ae]y",
    "alpha": r"alpha",
}
_CUSTOMARY_TOPS = (1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0)
_CLIPPED_PERCENT = 0.3


def band_roles(dataset: DatasetReader, sample: np.ndarray, given: Sequence[str] | None = None) -> tuple[str, ...]:
    """Name each band by the user's word, or else by its description, its tag and a (bands, N) sample of its values."""
    if given is not None:
        return _checked_roles(dataset, given)
    roles = [tag.name if tag.name in ROLES else "other" for tag in dataset.colorinterp]
    data = [index for index, role in enumerate(roles) if role != "alpha"]
    if len(data) >= 3 and all(roles[index] in ("gray", "other") for index in data[:3]):
        # GDAL tags the bands of most 16-bit and float files as grey, then undefined.
        for index, colour in zip(data, COLOURS, strict=False):
            roles[index] = colour
    named = named_roles(dataset)
    for index, name in enumerate(named):
        if roles[index] == "palette" or (name == "alpha" and dataset.count == 1):
            continue
        if name:
            roles[index] = name
        elif roles[index] in named:  # GDAL gives any three bands of bytes the tags of RGB
            roles[index] = "other"
        elif roles[index] == "alpha" and not _is_mask(sample[index]):
            roles[index] = "nir"
    return tuple(roles)


def named_roles(dataset: DatasetReader) -> list[str | None]:
    """Return the role that each band's description gives it, or a tag that GDAL never sets unasked; or else None."""
    named = [
        _role_in(description) or (_role_in(tag.name) if tag.value > ColorInterp.Cr else None)
        for description, tag in zip(dataset.descriptions, dataset.colorinterp, strict=True)
    ]
    # A word that all the bands share is of the whole picture, such as its file's name.
    return [None] * len(named) if len(named) > 1 and len(set(named)) == 1 else named


def _role_in(description: str | None) -> str | None:
    words = re.sub(r"[\W_]+", " ", description or "").strip().lower()
    return next((role for role, names in _DESCRIPTIONS.items() if re.search(rf"\b({names})\d*\b", words)), None)


def _checked_roles(dataset: DatasetReader, given: Sequence[str]) -> tuple[str, ...]:
    roles = tuple(role.strip().lower().replace("grey", "gray") for role in given)
    if len(roles) != dataset.count or not set(roles) <= set(ROLES) or set(roles) == {"alpha"}:
        raise UsageError(
            f"{dataset.name} has {dataset.count} bands, and '{','.join(given)}' does not describe them. "
            f"Name each band in order, from: {', '.join(ROLES)}."
        )
    if "palette" in roles and dataset.colorinterp[roles.index("palette")] != ColorInterp.palette:
        raise UsageError(f"Band {roles.index('palette') + 1} of {dataset.name} has no palette. Name it gray.")
    return roles


def _is_mask(values: np.ndarray) -> bool:
    """Real alpha is opaque almost wherever it is not clear. Infrared has all values."""
    shown = values[values > 0]
    return not shown.size or bool(np.mean(shown == shown.max()) > 0.5 and not 1 < shown.max() < 255)


def tone_range(values: np.ndarray) -> tuple[float, float]:
    """Return the darkest and lightest of these values, outliers aside. The range is never empty.

    With no finite values, it is 0 to 255.
    """
    values = values[np.isfinite(values)]
    if not values.size:
        return 0.0, 255.0
    for clipped in (_CLIPPED_PERCENT, 0):
        low, high = np.percentile(values, [clipped, 100 - clipped]).tolist()
        if high > low:
            return low, high
    return min(low, 0.0), max(high, 1.0)


def stored_range(values: np.ndarray) -> tuple[float, float]:
    """Return the range that the values were meant to fill, such as 12 bits, if they come near to it; else their own."""
    low, high = tone_range(values)
    top = next((top for top in _CUSTOMARY_TOPS if top >= high), np.inf)
    return (0.0, top) if low >= 0 and high - low > top / 2 else (low, high)


@dataclass(frozen=True)
class Rendering:
    """The way from stored values to 8-bit RGB. Bytes are shown as they are."""

    shown: tuple[int, ...]  # one band, or three or more, from 0
    palette: np.ndarray | None  # (entries, 4): RGBA
    tones: tuple[float, ...] | None  # the values shown as black and white: one pair, or one for each shown band

    @classmethod
    def of(cls, dataset: DatasetReader, roles: tuple[str, ...], sample: np.ndarray) -> Self:
        """Choose the natural rendering for bands with these roles, from a (bands, N) sample of valid pixels."""
        if "palette" in roles:
            entries = dataset.colormap(roles.index("palette") + 1)
            return cls((roles.index("palette"),), np.array([entries[i] for i in range(len(entries))], np.uint8), None)
        data = [index for index, role in enumerate(roles) if role != "alpha"]
        if colours := next((each for each in (COLOURS, _FALSE_COLOURS) if set(each) <= set(roles)), None):
            shown = [roles.index(colour) for colour in colours]
        elif "gray" in roles:
            shown = [roles.index("gray")]
        else:
            shown = data[:3] if len(data) >= 3 else data[:1]
        full_bytes = sample.dtype == np.uint8 and "NBITS" not in dataset.tags(shown[0] + 1, ns="IMAGE_STRUCTURE")
        return cls(tuple(shown), None, None if full_bytes else stored_range(sample[shown]))

    def colours(self, bands: np.ndarray) -> np.ndarray:
        """Return the shown ones of these (bands, rows, cols), with their stored values or else a palette's RGB."""
        if self.palette is None:
            return bands[list(self.shown)]
        return np.asarray(self.palette[:, :3].T.take(bands[self.shown[0]], axis=1, mode="clip"))

    def of_sample(self, sample: np.ndarray) -> np.ndarray:
        """Turn (bands, N) stored values into (N, 3 or more) bytes. N must not be 0."""
        return self.rgba(sample[:, None], np.ones((1, sample.shape[1]), bool))[0, :, :-1]

    def rgba(self, bands: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """Turn (bands, rows, cols) stored values into (rows, cols, 4) bytes, black and clear where not `valid`."""
        channels, valid = self.channels(bands, valid)
        return np.asarray(cv2.merge([*channels, valid * np.uint8(255)]))

    def channels(self, bands: np.ndarray, valid: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Return what `rgba` does as a list of (rows, cols) channels, and the mask apart as booleans."""
        channels = [bands[band] for band in self.shown]
        if self.palette is not None:
            *channels, alpha = cv2.split(self.palette.take(channels[0], axis=0, mode="clip"))
            valid = valid & (alpha > 0)
        elif self.tones is not None:
            ranges = np.broadcast_to(np.reshape(self.tones, (-1, 2)), (len(channels), 2)).tolist()
            channels = [_to_bytes(channel, *tones) for channel, tones in zip(channels, ranges, strict=True)]
        if not valid.all():
            channels = [channel * valid for channel in channels]
        if len(channels) == 1:
            grey = channels[0]
            channels = [grey, grey, grey]
        return channels, valid


def _to_bytes(values: np.ndarray, low: float, high: float) -> np.ndarray:
    if values.dtype == np.uint16 and values.size > 2**17:  # a table is quicker
        return _to_bytes(np.arange(2**16), low, high).take(values)
    values = np.clip(np.nan_to_num(values.astype(np.float64), nan=low), low, high)
    return np.asarray(np.rint((values - low) * (255 / (high - low))), np.uint8)
