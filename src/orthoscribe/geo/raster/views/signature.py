"""What a model records of its imagery, and how other imagery is brought to the same bands and values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from orthoscribe.errors import ImageError, ModelError
from orthoscribe.geo.frame import Frame
from orthoscribe.geo.raster.bands import COLOURS, Rendering, stored_range, tone_range
from orthoscribe.geo.raster.reading import Raster

_TOPS = (255.0, 1.0, 4095.0, 65535.0, 1023.0, 2047.0, 16383.0, 10000.0)  # of stored values, the commonest first
_LEEWAY, _LOYALTY = 1.4, 3.0  # factors by which an image may be lighter or darker: than any taught, and in their type
_THINNED = 20_000  # samples of a file


class RasterSample(NamedTuple):
    """What is kept of a file while the others are looked at."""

    colours: np.ndarray  # (3, N) stored values
    extras: np.ndarray  # (bands, N)
    names: tuple[str, ...]  # of the extras
    as_stored: bool  # whether it is bytes already, or a palette
    metres: float | None
    map_units: float | None  # a pixel, where a world file names no unit
    colour_names: tuple[str, ...]

    @classmethod
    def of(cls, raster: Raster) -> "RasterSample":
        """Keep a sample of the values of a raster, and the names and size of its pixels."""
        sample, extras = thinned(raster.sample), _extra_bands(raster)
        colours = sample[list(_colour_bands(raster))]
        if raster.natural.palette is not None and sample.size:
            colours = raster.natural.of_sample(sample).T
        names = tuple(raster.roles[band] for band in extras)
        frame, as_stored = Frame(raster.grid), raster.natural.tones is None
        sizes = frame.metres_per_pixel, frame.unknown_units_per_pixel
        return cls(colours, sample[extras], names, as_stored, *sizes, _colour_names(raster))


def thinned(sample: np.ndarray) -> np.ndarray:
    """Return at most about 20,000 evenly spaced columns of a (bands, N) sample."""
    return sample[:, :: sample.shape[1] // _THINNED | 1]


def _colour_bands(raster: Raster) -> tuple[int, ...]:
    return (raster.natural.shown * 3)[:3]


def _colour_names(raster: Raster) -> tuple[str, ...]:
    """Grey and palettes stand for true colour."""
    shown = raster.natural.shown
    return tuple(raster.roles[band] for band in shown) if len(shown) == 3 else COLOURS


def _extra_bands(raster: Raster, colours: Sequence[int] | None = None) -> list[int]:
    """Those beside the colours. Infrared comes first, since files differ in where they keep it."""
    colours = colours or raster.natural.shown
    data = [band for band, role in enumerate(raster.roles) if role != "alpha" and band not in colours]
    return [] if raster.natural.palette is not None else sorted(data, key=lambda band: raster.roles[band] != "nir")


def _median(sizes: Sequence[float | None]) -> float | None:
    known = sorted(size for size in sizes if size)
    return known[len(known) // 2] if known else None


@dataclass(frozen=True)
class Signature:
    """A model's bands are three colours (all alike, for grey imagery), and then the `extras`."""

    colour: Literal["colour", "grey", "both"]
    extras: tuple[str, ...]
    dtype: str
    ranges: tuple[float, ...]  # the stored values taken as 0 and 255: a pair for the colours, and one for each extra
    levels: tuple[float, float]  # the geometric means of the darkest and of the lightest taught image
    metres_per_pixel: float | None
    heights: bool  # whether it looks at a height model too
    colour_names: tuple[str, ...] = COLOURS  # others for a camera that lacks one, such as infrared, red and green
    map_units_per_pixel: float | None = None  # if it was taught on world files that name no unit
    any_resolution: bool = False  # whether it works on coarser pixels too, so that an image is at most doubled in size
    optional_heights: bool = False  # whether it uses heights where there are any, without needing them

    @classmethod
    def of(cls, profiles: Sequence[RasterSample], *, heights: bool = False) -> Self:
        """Describe the bands that all the images have, in the commonest data type and at the median resolution."""
        shown = [each for each in profiles if each.colours.size] or profiles
        dtype = Counter(each.colours.dtype.name for each in shown).most_common(1)[0][0]
        usual = [each for each in shown if each.colours.dtype.name == dtype]
        extras = min((each.names for each in profiles), key=len)
        ranges = [0.0, 255.0] * (1 + len(extras))
        if not all(each.as_stored for each in usual):
            lows, highs = np.transpose([stored_range(each.colours) for each in usual]).tolist()
            low, high = ranges[:2] = min(lows), max(highs)
            for band in range(len(extras)):
                own = tone_range(values := np.concatenate([each.extras[band] for each in usual]))
                alike = low <= own[0] and own[1] <= high and own[1] - own[0] > (high - low) / 8
                ranges[2 * band + 2 : 2 * band + 4] = (low, high) if alike else stored_range(values)
        levels = [_level(each.colours, *ranges[:2]) for each in usual]
        greys = {bool((each.colours == each.colours[0]).all()) for each in shown}
        metres = _median([each.metres for each in profiles])
        return cls(
            "both" if len(greys) > 1 else "grey" if True in greys else "colour",
            extras,
            dtype,
            tuple(ranges),
            (min(levels), max(levels)),
            metres,
            heights,
            Counter(each.colour_names for each in shown).most_common(1)[0][0],
            None if metres else _median([each.map_units for each in profiles]),
        )

    @property
    def bands(self) -> list[str]:
        """The names of the model's bands, in order."""
        return [*(["gray"] if self.colour == "grey" else self.colour_names), *self.extras]

    def ranges_for(self, colours: np.ndarray) -> tuple[float, ...]:
        """Return the taught ranges if these stored values suit them, or else the depth that makes them as light."""
        taught = np.reshape(self.ranges, (-1, 2))
        shared = (taught == taught[0]).all(axis=1, keepdims=True)
        options = [np.where(shared, [0, top], taught) for top in _TOPS]
        if colours.dtype.name == self.dtype or (colours.dtype.kind == "f" and self.dtype.startswith("float")):
            options.insert(0, taught)
        elif taught[0, 0] or taught[0, 1] not in _TOPS:
            options.append(taught)
        least, most, highlight = self.levels[0] / _LEEWAY, self.levels[1] * _LEEWAY, tone_range(colours)[1]

        def misfit(option: np.ndarray) -> float:
            level, (low, high) = _level(colours, *option[0]), option[0]
            clipped = (highlight - low) / (high - low) / 1.2
            return float(
                max(least / level, level / most, clipped, 1) / (_LOYALTY if option is options[0] is taught else 1)
            )

        return tuple(min(options, key=misfit).ravel().tolist())

    def rendering(self, raster: Raster, ranges: tuple[float, ...]) -> Rendering:
        """Return the way from a raster's stored values to the model's bands. One that lacks a band is refused."""
        if raster.pages > 1 and not raster.grid.georeferenced:
            raise ImageError(
                f"{raster.path} is a stack of {raster.pages} pages. Save each as an image or, if they are channels of "
                "one picture, as the bands of one page."
            )
        colours, missing = self._colours_of(raster)
        extras = _extra_bands(raster, colours)
        if "alpha" in raster.roles and not raster.has_data:  # blank infrared cannot be told from it
            extras.append(raster.roles.index("alpha"))
        lacks_infrared = raster.names_bands and not {"nir", "alpha"} & set(raster.roles)
        first = 2 if self.colour == "grey" else 4
        missing += [
            f"band {first + k} (infrared)" if name == "nir" else f"band {first + k}"
            for k, name in enumerate(self.extras)
            if k >= len(extras) or (name == "nir" and lacks_infrared)
        ]
        if missing:
            raise ModelError(
                f"{raster.path} lacks {', '.join(missing)}, which the model was taught with; it has "
                f"{', '.join(raster.roles)}. Teach a model on such images. "
                "If those names are wrong, give --bands instead."
            )
        if raster.natural.palette is not None:
            return raster.natural
        tones = None if raster.natural.tones is None else (*ranges[:2] * 3, *ranges[2:])
        return Rendering((*colours, *extras[: len(self.extras)]), None, tones)

    def _colours_of(self, raster: Raster) -> tuple[tuple[int, ...], list[str]]:
        """The bands that are the model's three colours, and the names of any that the raster lacks."""
        own, is_grey = _colour_bands(raster), len(raster.natural.shown) == 1 and raster.natural.palette is None
        if is_grey:
            return own, list(self.colour_names) if self.colour == "colour" else []
        if self.colour == "grey" or _colour_names(raster) == self.colour_names:
            return own, []
        if lacking := [name for name in self.colour_names if name not in raster.roles]:
            return own, lacking
        return tuple(map(raster.roles.index, self.colour_names)), []


def _level(colours: np.ndarray, low: float, high: float) -> float:
    """The geometric mean, from 1 to 256. It follows the background, so a field with no bright objects has it too."""
    scaled = (colours[np.isfinite(colours)].astype(float) - low) * (255 / (high - low))
    return float(np.exp(np.log1p(np.maximum(scaled, 0)).mean())) if scaled.size else 128.0
