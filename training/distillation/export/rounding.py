"""Rounding a layer's weights so that their errors cancel on real inputs (GPTQ; Frantar and others, 2023)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from distillation.export.activations import Activation

# Processors without VNNI add two products of a uint8 and a weight in 16 bits, and 2 * 255 * 64 still fits.
LARGEST_WEIGHT = 64
_SMALLEST_STEP = 1e-4  # With less, the bias of a filter that has died would not fit in 32 bits.
_DAMPING = 3e-4
_PATCHES = 40_000  # about how many of a layer's inputs its rounding is fitted to


@dataclass(frozen=True)
class IntegerConv:
    """A convolution as ONNX's QLinearConv takes it."""

    weights: np.ndarray  # (outputs, inputs of a group, rows, cols) int8
    steps: np.ndarray  # (outputs,) float32: what a weight of 1 stands for
    bias: np.ndarray  # (outputs,) int32, in these steps times the input's step
    strides: tuple[int, ...] = (1, 1)
    dilations: tuple[int, ...] = (1, 1)
    padding: tuple[int, ...] = (0, 0)
    groups: int = 1

    @classmethod
    def depthwise(cls, kernel: np.ndarray, steps: np.ndarray) -> Self:
        """Return the convolution of each channel alone with a kernel of whole numbers times that channel's step."""
        channels = len(steps)
        weights = np.tile(kernel.astype(np.int8), (channels, 1, 1, 1))
        return cls(weights, steps.astype(np.float32), np.zeros(channels, np.int32), groups=channels)


def _round_weights(weights: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """Return (outputs, K) whole numbers within ±LARGEST_WEIGHT, and the (outputs,) steps that they count.

    `weights` is (outputs, K), and `inputs` is (samples, K) of what they multiply. Each column's error is made up for
    by the columns that are not yet rounded. The error in the mean is left for the bias to take.
    """
    steps = (weights.abs().amax(1) / LARGEST_WEIGHT).clamp(min=_SMALLEST_STEP)
    covariance = torch.cov(inputs.T).double()
    covariance.diagonal().add_(_DAMPING * covariance.diagonal().mean() + 1e-12)
    order = covariance.diagonal().argsort(descending=True, stable=True)
    factor = torch.linalg.cholesky(torch.linalg.inv(covariance[order][:, order]), upper=True).float()
    columns = (weights / steps[:, None]).T[order]
    for k, column in enumerate(columns):
        rounded = column.round().clamp(-LARGEST_WEIGHT, LARGEST_WEIGHT)
        columns[k + 1 :].addr_(factor[k, k + 1 :], (rounded - column) / factor[k, k])
        columns[k] = rounded
    return columns[order.argsort()].T, steps


def _patches(values: Tensor, conv: nn.Conv2d) -> Tensor:
    """Return a random sample, (samples, K), of the patches that the convolution sees."""
    samples = []
    for image in values:
        patches = functional.unfold(image, conv.kernel_size, conv.dilation, conv.padding, conv.stride).T
        samples.append(patches[torch.randperm(len(patches))[: 1 + _PATCHES // len(values)]])
    return torch.cat(samples)


def round_conv(layer: nn.Sequential, x: Activation, result: Activation) -> IntegerConv:
    """Return a convolution and its batch norm as one in integers, which leads from `x` to `result`."""
    conv = nn.utils.fuse_conv_bn_eval(*layer)
    weights = (conv.weight * x.gains / result.gains[..., None]).flatten(1)
    patches = _patches(x.exact / x.gains, conv)
    whole, steps = _round_weights(weights, patches)
    mean_error = (weights - whole * steps[:, None]) @ patches.mean(0)
    bias = conv.bias / result.gains.flatten() + mean_error
    return IntegerConv(
        whole.reshape(conv.weight.shape).to(torch.int8).numpy(),
        steps.numpy(),
        (bias / (steps * x.step)).round().int().numpy(),
        conv.stride,
        conv.dilation,
        conv.padding,
    )
