"""The U-Net as a graph of 8-bit operators, with channels last from end to end.

ONNX Runtime's own quantiser gives a tensor one step for all its channels, and rounds each weight alone. Here each
channel is divided by its range, which the weights on both sides make up for, and each layer is rounded and has its
bias corrected on calibration photos. No ReLU is needed, since a uint8 whose zero point is 0 cannot be negative.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from distillation.export.activations import Activation, channel_ranges
from distillation.export.graph import Graph
from distillation.export.rounding import IntegerConv, round_conv
from distillation.unet import Merge, Residual, UNet
from orthoscribe.pretrained.backpropagation import RGB_CENTRE, RGB_SPREAD


def _side_by_side(conv: IntegerConv) -> IntegerConv:
    """Return a 4 x 4 convolution of stride 2 rewritten to read four pixels as one, and to give two as one.

    ONNX Runtime's quick kernel needs a multiple of four input channels, which RGB alone does not have.
    """
    outputs, inputs = conv.weights.shape[:2]
    # The axes are: which of the two results, its channel, the input's channel, the row, and twelve columns.
    wide = np.zeros((2, outputs, inputs, 4, 12), np.int8)
    wide[0, ..., 3:7] = conv.weights
    wide[1, ..., 5:9] = conv.weights
    weights = wide.reshape(2 * outputs, inputs, 4, 3, 4).transpose(0, 4, 1, 2, 3).reshape(2 * outputs, 4 * inputs, 4, 3)
    return replace(conv, weights=weights, steps=np.tile(conv.steps, 2), bias=np.tile(conv.bias, 2), strides=(2, 1))


def _twice(conv: IntegerConv) -> IntegerConv:
    """Return the convolution with all its output channels given twice over."""
    weights = np.concatenate([conv.weights, conv.weights])
    return replace(conv, weights=weights, steps=np.tile(conv.steps, 2), bias=np.tile(conv.bias, 2))


class Quantiser:
    """Writes a U-Net's layers into a graph, calibrated on (N, 3, H, W) photos in 0..255."""

    def __init__(self, graph: Graph, network: UNet, rgb: Tensor) -> None:
        self.graph = graph
        self.network = network
        self.rgb = rgb

    def decode(self) -> tuple[str, str, str]:
        """Return the names of the logits and of the features at a quarter and an eighth: float32, channels last."""
        network = self.network
        half = self._first_layer(network.down2[0])
        quarter = self._encode(network.down4, half)
        eighth = self._encode(network.down8, quarter)
        sixteenth = self._encode(network.down16, eighth)
        eighth = self._residual(network.up8.mix, self._merge(network.up8, sixteenth, eighth))
        quarter = self._conv_relu(network.up4.mix, self._merge(network.up4, eighth, quarter))
        half = self._conv_relu(network.up2.mix, self._merge(network.up2, quarter, half))

        # The head stays in float32, since rounded logits would make steps in the likelihoods.
        head = (network.head.weight * half.gains).flatten(1).T
        hidden = self.graph.add("DequantizeLinear", *half.inputs)
        logits = self.graph.linear(hidden, head.numpy(), network.head.bias.detach().numpy())
        return logits, self._as_floats(quarter), self._as_floats(eighth)

    def _as_floats(self, x: Activation) -> str:
        return self.graph.add("Mul", self.graph.add("DequantizeLinear", *x.inputs), x.gains.flatten().numpy())

    def _first_layer(self, layer: nn.Sequential) -> Activation:
        exact = (self.rgb - RGB_CENTRE) / RGB_SPREAD
        in_fours = self.graph.add("Reshape", "rgb", np.int64([0, 0, -1, 12]))
        rgb = Activation(exact, torch.ones(3, 1, 1), 1 / RGB_SPREAD, RGB_CENTRE, in_fours)
        result = Activation.holding(layer(exact).relu())
        in_twos = self._write(_side_by_side(round_conv(layer, rgb, result)), rgb, result)
        return replace(result, name=self.graph.add("Reshape", in_twos.name, np.int64([0, 0, -1, len(result.gains)])))

    def _encode(self, layers: nn.Sequential, x: Activation) -> Activation:
        strided, _relu, *blocks = layers
        exact = strided(x.exact).relu()
        # The residual blocks add to this tensor, so all their results must have its gains.
        gains = torch.maximum(channel_ranges(exact), channel_ranges(layers(x.exact)))
        x = self._conv(strided, x, Activation.holding(exact, gains))
        for block in blocks:
            x = self._residual(block, x)
        return x

    def _residual(self, block: Residual, x: Activation) -> Activation:
        hidden = self._conv_relu(block.first, x)
        # Below minus the largest value of x, the sum is cut off by the ReLU anyway.
        branch = Activation.holding(block.second(hidden.exact), x.gains, floor=-255 * x.step)
        return self._add_relu(x, self._conv(block.second, hidden, branch))

    def _merge(self, merge: Merge, coarse: Activation, fine: Activation) -> Activation:
        exact = merge.narrow(coarse.exact)
        enlarged = functional.interpolate(exact, scale_factor=2.0, mode="bilinear")
        merged = (fine.exact + enlarged).relu()
        gains = channel_ranges(merged)
        if isinstance(merge.mix, Residual):
            gains = torch.maximum(gains, channel_ranges(merge.mix(merged)))
        narrow = Activation.holding(exact, gains)

        # Repeating each pixel and blurring by (1, 2, 1) is bilinear upsampling, and is quicker than Resize.
        in_twos = self._write(_twice(round_conv(merge.narrow, coarse, narrow)), coarse, narrow).name
        in_fours = self.graph.add("Concat", in_twos, in_twos, axis=2)
        repeated = self.graph.add("Reshape", in_fours, self.graph.add("Shape", fine.name))
        padded = self.graph.add("Pad", repeated, np.int64([0, 1, 1, 0, 0, 1, 1, 0]), mode="edge")
        blur = IntegerConv.depthwise(np.outer([1, 2, 1], [1, 2, 1]), np.full(len(gains), 1 / 16))
        upsampled = self._write(blur, replace(narrow, name=padded), replace(narrow, exact=enlarged))

        rescale = IntegerConv.depthwise(np.ones((1, 1)), (fine.gains / gains).flatten().numpy())
        return self._add_relu(self._write(rescale, fine, Activation.holding(fine.exact, gains)), upsampled)

    def _conv_relu(self, layer: nn.Sequential, x: Activation) -> Activation:
        return self._conv(layer, x, Activation.holding(layer(x.exact).relu()))

    def _add_relu(self, a: Activation, b: Activation) -> Activation:
        result = Activation.holding((a.exact + b.exact).relu(), a.gains)
        name = self.graph.add("QLinearAdd", *a.inputs, *b.inputs, *result.encoding, domain="com.microsoft")
        return replace(result, name=name)

    def _conv(self, layer: nn.Sequential, x: Activation, result: Activation) -> Activation:
        return self._write(round_conv(layer, x, result), x, result)

    def _write(self, conv: IntegerConv, x: Activation, result: Activation) -> Activation:
        name = self.graph.add(
            "QLinearConv",
            *x.inputs,
            conv.weights,
            conv.steps,
            np.int8(0),
            *result.encoding,
            conv.bias,
            domain="com.microsoft",
            channels_last=1,
            strides=conv.strides,
            dilations=conv.dilations,
            pads=conv.padding * 2,
            group=conv.groups,
        )
        return replace(result, name=name)
