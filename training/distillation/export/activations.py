"""How a tensor between two layers is held in 8 bits."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from torch import Tensor

_RANGE_QUANTILE = 0.98  # the share of the photos that a range holds without clipping


def _highest(values: Tensor) -> Tensor:
    return values.amax((2, 3), keepdim=True).quantile(_RANGE_QUANTILE, dim=0).clamp(min=0)


def channel_ranges(values: Tensor) -> Tensor:
    """Return (channels, 1, 1): how high each channel of (N, channels, rows, cols) goes in all but a few photos."""
    ranges = _highest(values)
    # A channel that hardly fires on the calibration photos may fire on others.
    return ranges.clamp(min=0.2 * float(ranges.mean()) + 1e-6)


@dataclass(frozen=True)
class Activation:
    """A uint8 tensor of the graph, which stands for `(stored - zero) * step * gains`."""

    exact: Tensor  # (N, channels, rows, cols): what the float network has here, on the calibration photos
    gains: Tensor  # (channels, 1, 1)
    step: float
    zero: int
    name: str = ""  # empty until the tensor is written into the graph

    @classmethod
    def holding(cls, exact: Tensor, gains: Tensor | None = None, floor: float = -np.inf) -> Self:
        """Return an activation whose range holds `exact`, down to `floor` times the gains at the lowest.

        The gains are the channels' own ranges unless they are given.
        """
        if gains is None:
            gains = channel_ranges(exact)
        high = float(_highest(exact / gains).max())
        low = max(-float(_highest(-exact / gains).max()), floor)
        step = max(high - low, 1e-6) / 255
        return cls(exact, gains, step, round(-low / step))

    @property
    def encoding(self) -> tuple[np.float32, np.uint8]:
        """The scale and the zero point, as ONNX takes them."""
        return np.float32(self.step), np.uint8(self.zero)

    @property
    def inputs(self) -> tuple[str, np.float32, np.uint8]:
        """The three inputs by which an ONNX operator reads this tensor."""
        return self.name, *self.encoding
