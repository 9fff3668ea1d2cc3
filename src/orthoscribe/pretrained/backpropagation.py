"""The U-Net of both networks in NumPy, forwards and backwards, so that it can be fine-tuned without PyTorch.

Every batch norm is folded into its convolution. Pictures and features are (N, rows, cols, channels) float32.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

RGB_CENTRE = 128
RGB_SPREAD = 64
_DEPTHS = 2, 3  # residual blocks at an eighth and at a sixteenth of the resolution


class _Features:
    """The values between two layers, and the gradient of the loss by them once it is known."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.gradient = np.empty(0, np.float32)

    def add_gradient(self, part: np.ndarray) -> None:
        self.gradient = self.gradient + part if self.gradient.size else part


class ForwardPass:
    """One run of the network on RGB in 0..255, whose sides are multiples of 16. `logits` has half the resolution.

    `weights` are the (size, size, inputs, outputs) filters and then the bias of each convolution, in running order.
    """

    def __init__(self, weights: Sequence[np.ndarray], rgb: np.ndarray) -> None:
        self._layers = zip(weights[::2], weights[1::2], strict=True)
        self._backward_steps: list[Callable[[], None]] = []
        self._gradients: list[np.ndarray] = []
        self._picture = _Features((rgb.astype(np.float32) - RGB_CENTRE) / RGB_SPREAD)

        half = self._encode(self._picture, [])
        quarter = self._encode(half, [1])
        eighth = self._encode(quarter, [1] * _DEPTHS[0])
        sixteenth = self._encode(eighth, [1 + block % 2 for block in range(_DEPTHS[1])])
        eighth = self._residual(self._merge(sixteenth, eighth), 1)
        quarter = self._relu(self._conv(self._merge(eighth, quarter)))
        half = self._relu(self._conv(self._merge(quarter, half)))
        self._output = self._conv(half)
        self.logits = self._output.values

    def gradients(self, by_logits: np.ndarray) -> list[np.ndarray]:
        """Return the gradient of a loss by each of the weights, given that by the logits. It works only once."""
        self._output.add_gradient(by_logits)
        while self._backward_steps:
            self._backward_steps.pop()()
        return self._gradients[::-1]

    def _encode(self, x: _Features, dilations: list[int]) -> _Features:
        x = self._relu(self._halving_conv(x))
        for dilation in dilations:
            x = self._residual(x, dilation)
        return x

    def _residual(self, x: _Features, dilation: int) -> _Features:
        return self._relu(self._conv(self._relu(self._conv(x)), dilation), plus=x)

    def _merge(self, coarse: _Features, fine: _Features) -> _Features:
        return self._relu(self._doubled(self._conv(coarse)), plus=fine)

    def _relu(self, x: _Features, plus: _Features | None = None) -> _Features:
        """It overwrites the values of `x`, which nothing else may need."""
        if plus:
            x.values += plus.values
        y = _Features(np.maximum(x.values, 0, out=x.values))

        def backward() -> None:
            gradient = y.gradient * (y.values > 0)
            x.add_gradient(gradient)
            if plus:
                plus.add_gradient(gradient)

        self._backward_steps.append(backward)
        return y

    def _conv(self, x: _Features, dilation: int = 1) -> _Features:
        filters, bias = next(self._layers)
        size, _, inputs, outputs = filters.shape
        values = _windows(x.values, size, 1, dilation) @ filters.reshape(-1, outputs)
        values += bias
        y = _Features(values.reshape(*x.values.shape[:3], outputs))

        def backward() -> None:
            # The windows of the gradient serve both products, so those of the input need not be kept.
            windows = _windows(y.gradient, size, 1, dilation)
            by_filters = (windows.T @ x.values.reshape(-1, inputs)).reshape(size, size, outputs, inputs)
            self._gradients += [_summed(y.gradient), _mirrored(by_filters)]
            x.add_gradient((windows @ _mirrored(filters).reshape(-1, inputs)).reshape(x.values.shape))

        self._backward_steps.append(backward)
        return y

    def _halving_conv(self, x: _Features) -> _Features:
        filters, bias = next(self._layers)
        size, _, inputs, outputs = filters.shape
        count, rows, cols, _ = x.values.shape
        windows = _windows(x.values, size, 2, 1)
        y = _Features((windows @ filters.reshape(-1, outputs) + bias).reshape(count, rows // 2, cols // 2, outputs))

        def backward() -> None:
            gradient = y.gradient.reshape(-1, outputs)
            self._gradients += [_summed(gradient), (windows.T @ gradient).reshape(filters.shape)]
            if x is self._picture:
                return
            margin = size // 2 - 1
            padded = np.zeros((count, rows + 2 * margin, cols + 2 * margin, inputs), np.float32)
            for top, left in np.ndindex(size, size):
                part = (gradient @ filters[top, left].T).reshape(count, rows // 2, cols // 2, inputs)
                padded[:, top : top + rows : 2, left : left + cols : 2] += part
            x.add_gradient(padded[:, margin : margin + rows, margin : margin + cols])

        self._backward_steps.append(backward)
        return y

    def _doubled(self, x: _Features) -> _Features:
        down, across = map(_doubling, x.values.shape[1:3])
        y = _Features(_resampled(x.values, down, across))
        self._backward_steps.append(lambda: x.add_gradient(_resampled(y.gradient, down.T, across.T)))
        return y


def _windows(values: np.ndarray, size: int, stride: int, dilation: int) -> np.ndarray:
    """Return what a filter sees at each of its places, as the rows of a matrix."""
    count, rows, cols, channels = values.shape
    margin = dilation * (size - stride) // 2
    padded = values
    if margin:
        padded = np.zeros((count, rows + 2 * margin, cols + 2 * margin, channels), np.float32)
        padded[:, margin:-margin, margin:-margin] = values
    picture, row, col, channel = padded.strides
    shape = count, rows // stride, cols // stride, size, size, channels
    strides = picture, stride * row, stride * col, dilation * row, dilation * col, channel
    return as_strided(padded, shape, strides).reshape(-1, size * size * channels)


def _mirrored(filters: np.ndarray) -> np.ndarray:
    """Return the filters that lead from a convolution's outputs back to its inputs."""
    return filters[::-1, ::-1].swapaxes(2, 3)


def _summed(gradient: np.ndarray) -> np.ndarray:
    """Sum each channel, by a product: `sum` is slow on so short an axis."""
    pixels = gradient.reshape(-1, gradient.shape[-1])
    return np.asarray(np.ones(len(pixels), np.float32) @ pixels)


@cache
def _doubling(side: int) -> np.ndarray:
    """Return the (2 * side, side) matrix that enlarges an axis bilinearly."""
    centres = np.clip(np.arange(2 * side) / 2 - 0.25, 0, side - 1)
    return np.asarray(np.maximum(1 - np.abs(centres[:, None] - np.arange(side)), 0), np.float32)


def _resampled(values: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    count, rows, cols, channels = values.shape
    return np.asarray(across @ (down @ values.reshape(count, rows, -1)).reshape(count, -1, cols, channels))
