"""The U-Net as a graph of 8-bit operators, with channels last from end to end.

ONNX Runtime's own quantiser gives a tensor one step for all its channels, and rounds each weight alone. Here each
channel is divided by its range, which the weights on both sides make up for, and each layer is rounded and has its
bias corrected on calibration photos. No ReLU is needed, since a uint8 whose zero point is 0 cannot be negative.
"""

from dataclasses import dataclass

import numpy as np
import torch
from network import RGB_CENTRE, RGB_SPREAD, Merge, Residual, UNet
from torch import Tensor, nn
from torch.nn import functional

from distillation.graph import Graph
from distillation.rounding import round_weights

_PATCHES = 16_000  # about how many of a layer's inputs its rounding is fitted to
_RANGE_QUANTILE = 0.95  # of the photos, which a channel's range holds without clipping


@dataclass
class Activation:
    """A uint8 tensor of the graph, which stands for `(stored - zero) * step * gains`."""

    name: str
    step: float
    zero: int
    gains: Tensor  # (channels, 1, 1)
    exact: Tensor  # (N, channels, rows, cols): what the float network has here, on the calibration photos

    @property
    def encoding(self) -> tuple[np.float32, np.uint8]:
        return np.float32(self.step), np.uint8(self.zero)

    @property
    def inputs(self) -> tuple[str, np.float32, np.uint8]:
        return self.name, *self.encoding


def _upper_range(values: Tensor) -> Tensor:
    """Return (channels, 1, 1): how high each channel goes in all but a few of the photos."""
    return values.amax((2, 3), keepdim=True).quantile(_RANGE_QUANTILE, dim=0).clamp(min=0)


def _gains(values: Tensor) -> Tensor:
    ranges = _upper_range(values)
    # A channel that hardly fires on the calibration photos may fire on others.
    return ranges.clamp(min=0.2 * float(ranges.mean()) + 1e-6)


def _activation(exact: Tensor, gains: Tensor, floor: float = 0.0) -> Activation:
    """Return a nameless activation that holds `exact`, but no less than `floor` times the gains."""
    high = float(_upper_range(exact / gains).max())
    low = max(-float(_upper_range(-exact / gains).max()), floor)
    step = max(high - low, 1e-6) / 255
    return Activation("", step, round(-low / step), gains, exact)


def _shared_gains(network: UNet, rgb: Tensor) -> dict[int, Tensor]:
    """Return gains for each resolution, by its rows, since tensors that are added must have the same gains."""
    shared: dict[int, Tensor] = {}

    def widen(values: Tensor) -> None:
        rows, gains = values.shape[2], _gains(values)
        shared[rows] = torch.maximum(gains, shared.get(rows, gains))

    hooks = []
    for part in network.modules():
        if isinstance(part, nn.ReLU | Residual):
            hooks.append(part.register_forward_hook(lambda _part, _inputs, output: widen(output)))
        if isinstance(part, Merge):
            hooks.append(part.mix.register_forward_pre_hook(lambda _part, inputs: widen(inputs[0])))
    network(rgb)
    for hook in hooks:
        hook.remove()
    return shared


def _patches(values: Tensor, conv: nn.Conv2d) -> Tensor:
    """Return a random sample, (samples, K), of the patches that the convolution sees."""
    samples = []
    for image in values:
        patches = functional.unfold(image, conv.kernel_size, conv.dilation, conv.padding, conv.stride).T
        samples.append(patches[torch.randperm(len(patches))[: _PATCHES // len(values)]])
    return torch.cat(samples)


class Quantiser:
    """Writes a U-Net's layers into a graph, calibrated on (N, 3, H, W) photos in 0..255."""

    def __init__(self, graph: Graph, network: UNet, rgb: Tensor) -> None:
        self.graph = graph
        self.network = network
        self.rgb = rgb
        self.shared_gains = _shared_gains(network, rgb)

    def decode(self) -> tuple[str, str]:
        """Return the names of the logits and of the features at a quarter, both float32 with channels last."""
        network = self.network
        exact = (self.rgb - RGB_CENTRE) / RGB_SPREAD
        half = self._encode(network.down2, Activation("rgb", 1 / RGB_SPREAD, RGB_CENTRE, torch.ones(3, 1, 1), exact))
        quarter = self._encode(network.down4, half)
        eighth = self._encode(network.down8, quarter)
        sixteenth = self._encode(network.down16, eighth)
        eighth = self._residual(network.up8.mix, self._merge(network.up8, sixteenth, eighth))
        quarter = self._conv_relu(network.up4.mix, self._merge(network.up4, eighth, quarter))
        half = self._conv_relu(network.up2.mix, self._merge(network.up2, quarter, half))

        # The head stays in float32, since rounded logits would make steps in the likelihoods.
        head = (network.head.weight * half.gains).flatten(1).T
        logits = self.graph.add("MatMul", self.graph.add("DequantizeLinear", *half.inputs), head.numpy())
        logits = self.graph.add("Add", logits, network.head.bias.detach().numpy())
        features = self.graph.add("DequantizeLinear", *quarter.inputs)
        return logits, self.graph.add("Mul", features, quarter.gains.flatten().numpy())

    def _encode(self, layers: nn.Sequential, x: Activation) -> Activation:
        strided, _relu, *blocks = layers
        exact = strided(x.exact).relu()
        x = self._conv(strided, x, _activation(exact, self.shared_gains[exact.shape[2]]))
        for block in blocks:
            x = self._residual(block, x)
        return x

    def _residual(self, block: Residual, x: Activation) -> Activation:
        return self._add_relu(x, self._branch(block.second, self._conv_relu(block.first, x), x))

    def _merge(self, merge: Merge, coarse: Activation, fine: Activation) -> Activation:
        exact = merge.narrow(coarse.exact)
        # Values far below zero count here, since they are blended with their neighbours before the ReLU.
        narrow = self._conv(merge.narrow, coarse, _activation(exact, fine.gains, floor=-np.inf))
        return self._add_relu(fine, self._upsample(narrow))

    def _upsample(self, x: Activation) -> Activation:
        exact = functional.interpolate(x.exact, scale_factor=2.0, mode="bilinear")
        channels = exact.shape[1]
        # Repeating each pixel and blurring by (1, 2, 1) is bilinear upsampling. Resize is slower, and rounds down.
        repeated = self.graph.add("Resize", x.name, "", np.float32([1, 2, 2, 1]), mode="nearest")
        padded = self.graph.add("Pad", repeated, np.int64([0, 1, 1, 0, 0, 1, 1, 0]), mode="edge")
        blur = np.tile(np.outer([1, 2, 1], [1, 2, 1]).astype(np.int8), (channels, 1, 1, 1))
        inputs = padded, *x.encoding, blur, np.float32(1 / 16), np.int8(0), *x.encoding
        name = self.graph.add("QLinearConv", *inputs, domain="com.microsoft", channels_last=1, group=channels)
        return Activation(name, x.step, x.zero, x.gains, exact)

    def _branch(self, layer: nn.Sequential, x: Activation, skip: Activation) -> Activation:
        # Below minus the largest value of the skip connection, the sum is cut off by the ReLU anyway.
        return self._conv(layer, x, _activation(layer(x.exact), skip.gains, floor=-255 * skip.step))

    def _conv_relu(self, layer: nn.Sequential, x: Activation) -> Activation:
        exact = layer(x.exact).relu()
        return self._conv(layer, x, _activation(exact, _gains(exact)))

    def _add_relu(self, a: Activation, b: Activation) -> Activation:
        result = _activation((a.exact + b.exact).relu(), a.gains)
        result.name = self.graph.add("QLinearAdd", *a.inputs, *b.inputs, *result.encoding, domain="com.microsoft")
        return result

    def _conv(self, layer: nn.Sequential, x: Activation, result: Activation) -> Activation:
        conv = nn.utils.fuse_conv_bn_eval(*layer)
        weights = (conv.weight * x.gains / result.gains[..., None]).flatten(1)
        patches = _patches(x.exact / x.gains, conv)
        whole, steps = round_weights(weights, patches)
        bias = conv.bias / result.gains.flatten() + (weights - whole * steps[:, None]) @ patches.mean(0)
        result.name = self.graph.add(
            "QLinearConv",
            *x.inputs,
            whole.reshape(conv.weight.shape).to(torch.int8).numpy(),
            steps.numpy(),
            np.int8(0),
            *result.encoding,
            (bias / (steps * x.step)).round().int().numpy(),
            domain="com.microsoft",
            channels_last=1,
            strides=conv.stride,
            dilations=conv.dilation,
            pads=conv.padding * 2,
        )
        return result
